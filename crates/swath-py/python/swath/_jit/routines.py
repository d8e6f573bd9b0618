"""NumPy's and Python's functions, in the Python that `swath.jit` compiles. Each is inlined where it is called.

A routine stands for the function of NumPy that has its name, unless `callables.py` says otherwise. If a call has
arguments that the routine lacks, or reaches `decline()`, NumPy makes it instead. Tests on ranks, dtypes and `None` cost
nothing at run time.

An array expression is fused into a routine that reads its parameter once, apart from `shape`, `ndim`, `size` and
`dtype` in earlier statements.
"""

import operator
from typing import Any

import numpy as np

from . import intrinsics as core

AXES = tuple(range(16))

# Making arrays


def zeros(shape: Any, dtype: Any = float) -> Any:
    return core.allocate(shape, dtype)


def ones(shape: Any, dtype: Any = float) -> Any:
    out = core.allocate(shape, dtype)
    out[...] = 1
    return out


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    out = core.allocate(shape, core.common_type(fill_value) if dtype is None else dtype)
    out[...] = fill_value
    return out


def zeros_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    a = core.as_array(a)
    return core.allocate(a.shape if shape is None else shape, a.dtype if dtype is None else dtype)


def ones_like(a: Any, dtype: Any = None) -> Any:
    return full_like(a, 1, dtype)


def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    out = zeros_like(a, dtype)
    out[...] = fill_value
    return out


def eye(N: Any, M: Any = None, *, dtype: Any = float) -> Any:
    out = core.allocate((N, N if M is None else M), dtype)
    core.diagonal(out)[:] = 1
    return out


def identity(n: Any, dtype: Any = float) -> Any:
    return eye(n, dtype=dtype)


def array(object: Any, dtype: Any = None) -> Any:
    return core.converted(object, dtype)


def copy(a: Any) -> Any:
    return core.converted(a, None)


def asarray(a: Any, dtype: Any = None) -> Any:
    a = core.as_array(a) if dtype is None or isinstance(a, np.ndarray) else core.converted(a, dtype)
    own = a.dtype
    return a if dtype is None or own == dtype else core.converted(a, dtype)


def astype(x: Any, dtype: Any, *, copy: Any = True) -> Any:
    return core.scalar_or_array(x, dtype) if copy or x.dtype != dtype else x


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = 0, start
    if core.common_type(start, stop, step).kind != "i":
        core.decline()
    numbers = int(start) + core.positions(len(range(start, stop, step))) * int(step)
    return numbers if dtype is None else core.converted(numbers, dtype)


def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, dtype: Any = None) -> Any:
    if np.ndim(start) or np.ndim(stop) or core.common_type(start, stop, 1.0) != np.float64:
        core.decline()
    if dtype is not None and np.dtype(dtype).kind != "f":
        core.decline()
    if num < 0:
        raise ValueError("the number of samples must not be negative")
    steps = num - 1 if endpoint else num
    out = core.positions(num) * ((np.float64(stop) - start) / max(steps, 1)) + start
    if endpoint and num > 1:
        out[-1] = stop
    return out if dtype is None else out.astype(dtype)


# Shapes and views


def ndim(a: Any) -> Any:
    return 0 if isinstance(a, (int, float, complex)) else core.as_array(a).ndim


def shape(a: Any) -> Any:
    return () if isinstance(a, (int, float, complex)) else core.as_array(a).shape


def size(a: Any) -> Any:
    return core.as_array(a).size


def result_type(*values: Any) -> Any:
    return core.common_type(*values)


def transpose(a: Any, axes: Any = None) -> Any:
    rank = a.ndim
    return core.permuted(a, AXES[:rank][::-1] if axes is None else axes)


def array_transpose(a: Any, *axes: Any) -> Any:
    return transpose(a, None if len(axes) == 0 else axes[0] if len(axes) == 1 and a.ndim > 1 else axes)


def swapaxes(a: Any, axis1: Any, axis2: Any) -> Any:
    order: Any = ()
    first, second = AXES[: a.ndim][axis1], AXES[: a.ndim][axis2]
    for axis in AXES[: a.ndim]:
        order += (second if axis == first else first if axis == second else axis,)
    return core.permuted(a, order)


def atleast_1d(a: Any) -> Any:
    a = core.as_array(a)
    return a if a.ndim else a[None]


def atleast_2d(a: Any) -> Any:
    a = atleast_1d(a)
    return a if a.ndim > 1 else a[None]


def reshape(a: Any, shape: Any) -> Any:
    return core.reshaped(a, shape)


def array_reshape(a: Any, *shape: Any) -> Any:
    return core.reshaped(a, shape[0] if len(shape) == 1 else shape)


def ravel(a: Any) -> Any:
    return core.reshaped(core.contiguous(a), -1)


def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    return core.contiguous(asarray(a, dtype)) if np.ndim(a) else ravel(asarray(a, dtype))


def ndenumerate(arr: Any) -> Any:
    return zip(np.ndindex(arr.shape), arr.flat)  # noqa: B905


def array_flatten(a: Any) -> Any:
    return core.reshaped(core.converted(a, None), -1)


def array_fill(a: Any, value: Any) -> None:
    a[...] = value


def array_item(a: Any) -> Any:
    kind = core.common_type(a).kind
    return float(a) if kind == "f" else complex(a) if kind == "c" else bool(a) if kind == "b" else int(a)


def expand_dims(a: Any, axis: Any) -> Any:
    return a[(slice(None, None),) * (axis % (a.ndim + 1)) + (None,)]


def flip(m: Any, axis: Any = None) -> Any:
    backward = (slice(None, None, -1),)
    return m[backward * m.ndim if axis is None else (slice(None, None),) * (axis % m.ndim) + backward]


def diag(v: Any) -> Any:
    if v.ndim == 2:
        return core.diagonal(v)
    out = core.allocate((len(v), len(v)), v.dtype)
    core.diagonal(out)[:] = v
    return out


def trace(a: Any) -> Any:
    return np.sum(core.diagonal(a))


def real(val: Any) -> Any:
    return val.real


def imag(val: Any) -> Any:
    return val.imag


def array_conjugate(x: Any) -> Any:
    if core.common_type(x).kind != "c":
        return x
    return np.conjugate(x) if isinstance(x, (np.ndarray, np.generic)) else type(x)(np.conjugate(x))


def no_imaginary_part(x: Any) -> Any:
    return zeros_like(x) if isinstance(x, np.ndarray) else type(x)(0)


def concatenate(arrays: Any, axis: Any = 0) -> Any:
    if not isinstance(arrays, (tuple, list)) or axis is None:
        core.decline()
    first, total = core.as_array(arrays[0]), 0
    axis, dtype = axis % first.ndim, first.dtype
    for part in arrays:
        if not isinstance(part, np.ndarray) or part.ndim != first.ndim:
            core.decline()
        if part.shape[:axis] != first.shape[:axis] or part.shape[axis + 1 :] != first.shape[axis + 1 :]:
            raise ValueError("all the input array dimensions except for the concatenation axis must match exactly")
        total, dtype = total + part.shape[axis], np.promote_types(dtype, part.dtype)
    out, start = core.allocate(first.shape[:axis] + (total,) + first.shape[axis + 1 :], dtype), 0
    for part in arrays:
        out[(slice(None, None),) * axis + (slice(start, start + part.shape[axis]),)] = part
        start += part.shape[axis]
    return out


def append(arr: Any, values: Any) -> Any:
    return concatenate((ravel(arr), ravel(values)))


def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if not isinstance(shift, (int, np.integer)) or not isinstance(axis, int) and (axis is not None or a.ndim != 1):
        core.decline()
    axis = (axis or 0) % a.ndim
    before, cut = (slice(None, None),) * axis, a.shape[axis] - int(shift) % max(a.shape[axis], 1)
    return concatenate((a[before + (slice(cut, None),)], a[before + (slice(None, cut),)]), axis)


def hstack(tup: Any) -> Any:
    return concatenate(tup, 0 if np.ndim(tup[0]) == 1 else 1)


# Element by element


def where(condition: Any, x: Any, y: Any) -> Any:
    return core.where(condition, x, y)


def clip(a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    if core.common_type(a).kind in "iu" and core.common_type(a).itemsize < 8:
        core.decline()
    raised = a if a_min is None else np.maximum(a, a_min)
    return +raised if a_max is None else np.minimum(raised, a_max)


def outer(a: Any, b: Any) -> Any:
    return (a if np.ndim(a) == 1 and isinstance(a, np.ndarray) else ravel(a))[:, None] * ravel(b)


def ufunc_outer(ufunc: Any, a: Any, b: Any) -> Any:
    return ufunc(a[(...,) + (None,) * b.ndim], b)


def vectorized(ufunc: Any, *operands: Any) -> Any:
    """A function of `swath.vectorize` is inlined if it is called on numbers."""
    dtypes: Any = ()
    for operand in operands:
        if ufunc.signature or not isinstance(operand, (int, float, complex, np.generic)):
            core.decline()
        dtypes += (core.common_type(operand),)
    dtypes = ufunc._dtypes_for(*dtypes)
    converted: Any = ()
    for operand, dtype in zip(operands, dtypes):  # noqa: B905
        converted += (astype(operand, dtype),)
    return astype(ufunc._kernel(*converted), dtypes[-1])


def diff(a: Any, *, axis: Any = -1) -> Any:
    before = (slice(None, None),) * (axis % a.ndim)
    later, earlier = a[before + (slice(1, None),)], a[before + (slice(None, -1),)]
    return later != earlier if a.dtype == bool else later - earlier


def round(a: Any) -> Any:
    return np.rint(a) if core.common_type(a).kind == "f" else core.decline()


# Reductions


def total_type(a: Any, dtype: Any) -> Any:
    if dtype is not None:
        return np.dtype(dtype)
    return np.dtype(np.uint64) if a.kind == "u" else np.dtype(np.int64) if a.kind in "ib" else a


def kept(result: Any, shape: Any, axis: Any, keepdims: Any) -> Any:
    """Puts back the axes of `shape` that a reduction has removed."""
    if not keepdims:
        return result
    for number in (axis,) if isinstance(axis, int) else AXES[: len(shape)] if axis is None else axis:
        shape = shape[: number % len(shape)] + (1,) + shape[number % len(shape) + 1 :]
    return core.reshaped(result, shape)


def sum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    a = core.as_array(a)
    shape, total = a.shape, total_type(a.dtype, dtype)
    # NumPy's pairwise sum is far more accurate than a running one of the same type.
    working = np.promote_types(total, np.float64) if total.kind in "fc" else total
    return kept(core.reduced(np.add, a, axis, working, total), shape, axis, keepdims)


def prod(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    a = core.as_array(a)
    shape, total = a.shape, total_type(a.dtype, dtype)
    return kept(core.reduced(np.multiply, a, axis, total, total), shape, axis, keepdims)


def extreme(ufunc: Any, a: Any, axis: Any, keepdims: Any) -> Any:
    a = core.as_array(a)
    shape, dtype = a.shape, a.dtype
    return kept(core.reduced(ufunc, a, axis, dtype, dtype), shape, axis, keepdims)


def amax(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return extreme(np.maximum, a, axis, keepdims)


def amin(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return extreme(np.minimum, a, axis, keepdims)


def any(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = core.as_array(a)
    shape = a.shape
    return kept(core.reduced(np.add, a, axis, bool, bool), shape, axis, keepdims)


def all(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = core.as_array(a)
    shape = a.shape
    return kept(core.reduced(np.multiply, a, axis, bool, bool), shape, axis, keepdims)


def count_nonzero(a: Any, axis: Any = None) -> Any:
    return sum(core.as_array(a) != 0, axis)


def count_along(shape: Any, axis: Any) -> Any:
    count = 1
    for number in (axis,) if isinstance(axis, int) else AXES[: len(shape)] if axis is None else axis:
        count *= shape[number]
    return count


def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    a = core.as_array(a)
    count, total = count_along(a.shape, axis), np.dtype(dtype or (a.dtype if a.dtype.kind in "fc" else np.float64))
    if total.kind not in "fc":
        core.decline()
    return sum(a, axis, total, keepdims=keepdims) / count


def var(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    a = core.as_array(a)
    if a.dtype.kind == "c":
        core.decline()
    count = max(count_along(a.shape, axis) - ddof, 0)
    center = mean(a, axis, keepdims=axis is not None)
    return sum(np.square(a - center), axis, keepdims=keepdims) / count


def std(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    return np.sqrt(var(a, axis, ddof=ddof, keepdims=keepdims))


def norm(x: Any, *, axis: Any = None, keepdims: Any = False) -> Any:
    if x.dtype.kind != "f":
        core.decline()
    return np.sqrt(sum(np.square(x), axis, keepdims=keepdims))


def running(ufunc: Any, a: Any, axis: Any, dtype: Any) -> Any:
    a = core.as_array(a)
    rank, total = a.ndim, total_type(a.dtype, dtype)
    return core.accumulated(ufunc, ravel(a) if axis is None and rank != 1 else a, axis or 0, total, total)


def cumsum(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return running(np.add, a, axis, dtype)


def cumprod(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return running(np.multiply, a, axis, dtype)


def ufunc_accumulate(ufunc: Any, array: Any, axis: Any = 0) -> Any:
    dtype = array.dtype
    return running(ufunc, array, axis, dtype if ufunc in (np.minimum, np.maximum) else None)


def place_of_best(a: Any, axis: Any, is_max: Any) -> Any:
    a = core.as_array(a)
    if a.dtype.kind == "c" or (axis is not None and a.ndim > 2):
        core.decline()
    if axis is not None and a.ndim == 2:
        rows = a if axis % 2 else a.T
        places = core.allocate(len(rows), np.intp)
        for i in range(len(rows)):
            places[i] = place_of_best(rows[i], None, is_max)
        return places
    flat = a if a.ndim == 1 else a.flatten()
    if len(flat) == 0:
        raise ValueError("attempt to get argmax or argmin of an empty sequence")
    best, place, has_nan = flat[0], 0, False
    for i in range(len(flat)):
        has_nan |= bool(flat[i] != flat[i])
        if (flat[i] > best) if is_max else (flat[i] < best):
            best, place = flat[i], i
    if has_nan:
        place = 0
        while flat[place] == flat[place]:
            place += 1
    return np.intp(place)


def argmax(a: Any, axis: Any = None) -> Any:
    return place_of_best(a, axis, True)


def argmin(a: Any, axis: Any = None) -> Any:
    return place_of_best(a, axis, False)


# Products


def matmul(a: Any, b: Any) -> Any:
    if not isinstance(a, np.ndarray) or not isinstance(b, np.ndarray) or a.ndim == 0 or b.ndim == 0:
        return core.in_numpy(np.matmul, a, b)
    dtype = np.promote_types(a.dtype, b.dtype)
    if a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0]:
        raise ValueError("matmul: the last axis of the first operand does not match the second")
    if a.ndim == 1 and b.ndim == 1:
        return core.scalar_or_array(sum(a * b), dtype)
    if b.ndim == 1:
        return core.reduced(np.add, a * b, -1, dtype, dtype)
    if a.ndim == 1:
        return core.reduced(np.add, a[:, None] * b, -2, dtype, dtype)
    # Large complex products are faster in BLAS, and real ones here.
    if dtype.kind == "c" and a.size * b.shape[-1] > 20_000:
        return core.in_numpy(np.matmul, a, b)
    return core.reduced(np.add, a[..., None] * b[..., None, :, :], -2, dtype, dtype)


def dot(a: Any, b: Any) -> Any:
    rank = np.ndim(b)
    if np.ndim(a) == 0 or rank == 0:
        return np.multiply(a, b)
    return core.decline() if rank > 2 else matmul(core.as_array(a), core.as_array(b))


# Masks, searching and sorting


def where_true(a: Any, mask: Any) -> Any:
    if a.ndim == 0:
        return core.in_numpy(operator.getitem, a, mask)
    elements, chosen = (a, mask) if a.ndim == 1 else (a.flatten(), mask.flatten())
    out, count = core.allocate(len(elements), a.dtype), 0
    for i in range(len(elements)):
        if chosen[i]:
            out[count] = elements[i]
            count += 1
    return out[:count]


def set_items(a: Any, index: Any, values: Any) -> None:
    core.in_numpy(operator.setitem, a, index, values)


def searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    if np.ndim(v) > 1 or core.common_type(a, v).kind == "c" or side not in ("left", "right"):
        core.decline()
    if np.ndim(v) == 1:
        places = core.allocate(len(v), np.intp)
        for i in range(len(v)):
            places[i] = searchsorted(a, v[i], side)
        return places
    low, high = 0, len(a)
    while low < high:
        middle = low + (high - low) // 2
        first, second = (a[middle], v) if side == "left" else (v, a[middle])
        # A NaN sorts last.
        if bool((first < second) | ((second != second) & (first == first))) == (side == "left"):
            low = middle + 1
        else:
            high = middle
    return np.intp(low)


# Single random numbers. `source` is the generator.


def scaled(drawn: Any, start: Any, scale: Any) -> Any:
    if np.ndim(start) or np.ndim(scale):
        core.decline()
    if float(scale) < 0:
        raise ValueError("scale < 0")
    return float(start) + float(scale) * drawn()


def draw_random(source: Any) -> Any:
    return core.draw_uniform(source)


def draw_uniform(source: Any, low: Any = 0.0, high: Any = 1.0) -> Any:
    if np.ndim(low) or np.ndim(high):
        core.decline()
    return float(low) + (float(high) - float(low)) * core.draw_uniform(source)


def draw_randn(source: Any) -> Any:
    return core.draw_normal(source)


def draw_normal(source: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return scaled(lambda: core.draw_normal(source), loc, scale)


def draw_exponential(source: Any, scale: Any = 1.0) -> Any:
    return scaled(lambda: -float(np.log(1.0 - core.draw_uniform(source))), 0.0, scale)


def draw_randint(source: Any, low: Any, high: Any = None) -> Any:
    if high is None:
        low, high = 0, low
    if np.ndim(low) or np.ndim(high):
        core.decline()
    if int(low) >= int(high):
        raise ValueError("low >= high")
    if int(low) < np.iinfo(np.long).min or int(high) - 1 > np.iinfo(np.long).max:
        raise ValueError("low or high is out of bounds for C's long")
    return int(low) + core.draw_up_to(source, int(high) - 1 - int(low))


# Python's own functions


def python_sum(items: Any, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


def python_any(items: Any) -> Any:
    for item in items:
        if item:
            return True
    return False


def python_all(items: Any) -> Any:
    for item in items:
        if not item:
            return False
    return True


def best_of_sequence(items: Any, better: Any) -> Any:
    """`better` is `min` or `max`."""
    if len(items) == 0:
        raise ValueError(f"{better.__name__}() arg is an empty sequence")
    best = items[0]
    for item in items:
        best = better(best, item)
    return best


def python_round(number: Any) -> Any:
    return int(np.rint(number)) if core.common_type(number).kind == "f" else int(number)


def python_divmod(a: Any, b: Any) -> Any:
    return a // b, a % b


def math_floor(x: Any) -> Any:
    return int(np.floor(x)) if core.common_type(x).kind == "f" else int(x)


def math_ceil(x: Any) -> Any:
    return int(np.ceil(x)) if core.common_type(x).kind == "f" else int(x)


def contains(item: Any, items: Any) -> Any:
    if isinstance(items, np.ndarray):
        return bool(any(items == item))
    found = False
    for other in items:
        found |= bool(item == other)
    return found


def lacks(item: Any, items: Any) -> Any:
    return not contains(item, items)


def equal_items(a: Any, b: Any) -> Any:
    equal = len(a) == len(b) and isinstance(a, tuple) == isinstance(b, tuple)
    for x, y in zip(a, b):  # noqa: B905
        equal &= bool(x == y)
    return equal


def picked(items: Any, index: Any) -> Any:
    """An item of a tuple of arrays or tuples, by an index that is known only at run time."""
    if not -len(items) <= index < len(items):
        raise IndexError("tuple index out of range")
    chosen = items[0]
    for number, item in enumerate(items):
        if number == index % len(items):
            chosen = item
    return chosen


# Lists


def repeated(items: Any, count: Any) -> Any:
    if isinstance(items, tuple):
        core.decline()
    out: Any = []
    for _ in range(count):
        list_extend(out, items)
    return out


def part_of_list(items: Any, part: Any) -> Any:
    return [items[i] for i in core.positions(len(items))[part]]


def list_copy(items: Any) -> Any:
    return [item for item in items]


def list_add(items: Any, others: Any) -> Any:
    items = list_copy(items)
    list_extend(items, others)
    return items


def list_extend(items: Any, others: Any) -> None:
    for item in others:
        core.append(items, item)


def list_pop(items: Any, index: Any = -1) -> Any:
    item = items[index]
    for i in range(index % len(items) + 1, len(items)):
        items[i - 1] = items[i]
    core.truncate(items, len(items) - 1)
    return item


def list_clear(items: Any) -> None:
    core.truncate(items, 0)


def list_reverse(items: Any) -> None:
    for i in range(len(items) // 2):
        items[i], items[-1 - i] = items[-1 - i], items[i]


def list_insert(items: Any, index: Any, item: Any) -> None:
    place = min(index, len(items)) if index >= 0 else max(index + len(items), 0)
    core.append(items, item)
    for i in range(len(items) - 1, place, -1):
        items[i] = items[i - 1]
    items[place] = item


def list_index(items: Any, item: Any) -> Any:
    for i in range(len(items)):
        if items[i] == item:
            return i
    raise ValueError("the item is not in the list")


def list_remove(items: Any, item: Any) -> None:
    list_pop(items, list_index(items, item))


def list_count(items: Any, item: Any) -> Any:
    return len([0 for other in items if other == item])


def list_sort(items: Any) -> None:
    for i, item in enumerate(python_sorted(items)):
        items[i] = item


def python_sorted(items: Any) -> Any:
    items = list_copy(items)
    for item in items:
        if not isinstance(item, (int, float, np.integer, np.floating)):
            core.decline()
    return [items[i] for i in np.argsort(np.array(items), kind="stable")]


def array_tolist(a: Any) -> Any:
    return [array_item(x) for x in a] if a.ndim == 1 else core.decline()
