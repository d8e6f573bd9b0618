"""What the compiler of `swath.jit` asks of Python: source, what a callable means, examples, and tracebacks."""

import ast
import copy
import enum
import functools
import linecache
import math
import operator
import re
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from . import _intrinsics
from . import _routines as routines
from ._errors import CompileError, CompileWarning

get_item = operator.getitem

OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "matmul": operator.matmul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "left_shift": operator.lshift,
    "right_shift": operator.rshift,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_and": operator.and_,
    "invert": operator.invert,
    "positive": operator.pos,
    "negative": operator.neg,
    "absolute": abs,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "in": lambda item, items: item in items,
    "not in": lambda item, items: item not in items,
}


def prange(*bounds: int) -> range:
    """A `range` whose iterations run on all cores, in a function that is compiled with `parallel=True`."""
    return range(*bounds)


# Source


def parse(function: types.FunctionType) -> tuple[ast.AST, int]:
    """The definition of `function`, and what its line numbers lack."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename, function.__globals__)
    found = _parse(code, "".join(lines) if code.co_name == "<lambda>" else _definition(code, lines))
    if found is None:
        raise CompileError(f"the source of `{function.__name__}` cannot be found: define it in a file or a notebook")
    return found


def _definition(code: types.CodeType, lines: list[str]) -> str:
    """Its lines, which go on while they are indented more than the first. Tokenizing would take a millisecond."""
    first, last = code.co_firstlineno - 1, max(end or 0 for _, end, _, _ in code.co_positions())
    if first >= len(lines):
        return ""
    indent = len(lines[first]) - len(lines[first].lstrip())
    while last < len(lines) and (not lines[last][: indent + 1].strip() or lines[last].lstrip()[0] in "#)]"):
        last += 1
    return ("if 1:\n" if indent else "\n") + "".join(lines[first:last])


@functools.lru_cache(maxsize=1024)
def _parse(code: types.CodeType, text: str) -> tuple[ast.AST, int] | None:
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return None
    if code.co_name == "<lambda>":
        places = [place for place in code.co_positions() if place[0] and place[2] is not None and place[3]]
        on_line = (
            node for node in ast.walk(tree) if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
        )
        around = [node for node in on_line if all(_holds(node.body, place) for place in places)]
        return (around[-1], 0) if around else None
    node = tree.body[0] if tree.body else None
    node = node.body[0] if isinstance(node, ast.If) else node
    if not isinstance(node, ast.FunctionDef) or node.name != code.co_name:
        return None
    return ast.increment_lineno(node, -1) if code.co_firstlineno == 1 else node, max(code.co_firstlineno - 2, 0)


def _holds(node: Any, place: Any) -> bool:
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    return bool(start <= (place[0], place[2]) and (place[1], place[3]) <= end)


# Parameters

_HAS_REST, _HAS_KEYWORDS = 4, 8


def arity(function: types.FunctionType) -> int | None:
    """How many parameters it has, if all can be given by position."""
    code = function.__code__
    return None if code.co_kwonlyargcount or code.co_flags & (_HAS_REST | _HAS_KEYWORDS) else code.co_argcount


def _names(code: types.CodeType) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The positional parameters, the one with `*` if there is one, and those that only keywords give."""
    names, count, named = code.co_varnames, code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    return names[:count], names[named : named + 1] if code.co_flags & _HAS_REST else (), names[count:named]


@functools.lru_cache(maxsize=256)
def binder(function: types.FunctionType) -> Callable[..., tuple[Any, ...]]:
    """A function with the same parameters, which returns them. Python so binds arguments, with its own errors."""
    positional, rest, named = _names(function.__code__)
    parameters = [*positional, *(["*" + "".join(rest)] if rest or named else []), *named]
    bind = eval(f"lambda {', '.join(parameters)}: ({''.join(name + ',' for name in positional + rest + named)})")
    bind.__defaults__, bind.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    bind.__qualname__ = function.__qualname__
    return bind  # type: ignore[no-any-return]


def defaults(function: types.FunctionType) -> list[tuple[Any, int | None] | None]:
    """For each parameter that has one: its default, and the place of that in `__defaults__` if it can change."""
    (positional, rest, named), keywords = _names(function.__code__), function.__kwdefaults__ or {}
    if any(map(can_change, keywords.values())):
        raise CompileError(f"`{function.__name__}` has an array or a list as a keyword's default: make it a global")
    given = [(value, place if can_change(value) else None) for place, value in enumerate(function.__defaults__ or ())]
    others = [(keywords[name], None) if name in keywords else None for name in rest + named]
    return [*[None] * (len(positional) - len(given)), *given, *others]


# Constants


def constant(value: Any, known: dict[Any, Any]) -> Any:
    """An argument that is neither a number, an array, a tuple nor a list. Code is compiled for the very object."""
    if isinstance(value, str | bytes | np.dtype):
        if len(known) > 1024:
            known.clear()
        return known.setdefault((type(value), value), value)
    if callable(value) or isinstance(value, enum.Enum | types.ModuleType) or _is_generator(value):
        return value
    cure = "convert it with `np.asarray`" if hasattr(value, "__array__") else "pass numbers, arrays or tuples of those"
    raise TypeError(f"a compiled function cannot take a `{type(value).__name__}`: {cure}")


def _is_generator(value: Any) -> bool:
    return type(value).__module__.startswith("numpy.random") or _is_pythons_generator(value)


def _is_pythons_generator(value: Any) -> bool:
    return (type(value).__module__, type(value).__name__) == ("random", "Random")


def can_change(value: Any) -> bool:
    """Whether its content can differ between two calls, though it stays the same object."""
    if isinstance(value, tuple):
        return any(map(can_change, value))
    return isinstance(value, np.ndarray | list | dict | set | bytearray) or (
        hasattr(value, "__array__") and not isinstance(value, np.generic | type)
    )


def is_fixed(holder: Any, attribute: Any) -> bool:
    """Whether an attribute needs no check on each call."""
    home = holder.__name__ if isinstance(holder, types.ModuleType) else type(holder).__module__
    if home.partition(".")[0] in ("numpy", "math", "cmath", "operator", "random", "scipy", "swath"):
        return not can_change(attribute)
    return isinstance(holder, str | int | float | complex) or isinstance(attribute, types.MethodType)


# Callables

_MATH = {
    **{name: name for name in "sqrt exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan sinh cosh tanh".split()},
    **{name: name for name in "hypot copysign fmod fabs erf isnan isinf isfinite degrees radians".split()},
    **{name: "arc" + name[1:] for name in "asin acos atan atan2 asinh acosh atanh".split()},
    "pow": "power",
}
_BUILT_IN = (range, enumerate, zip, reversed, len, abs, pow, min, max, int, float, bool, complex, tuple, list, slice)
_SAME_NAME = """zeros ones full zeros_like ones_like full_like eye identity array copy asarray astype arange linspace
    ndim shape size result_type transpose reshape ravel expand_dims flip diag trace real imag concatenate append roll
    hstack where clip outer diff round sum prod amax amin any all count_nonzero mean var std cumsum cumprod argmax
    argmin dot searchsorted ascontiguousarray ndenumerate swapaxes atleast_1d atleast_2d"""
_ROUTINES: dict[Any, Any] = {
    **{getattr(np, name): getattr(routines, name) for name in _SAME_NAME.split()},
    np.empty: routines.zeros,
    np.ndarray: routines.zeros,
    np.empty_like: routines.zeros_like,
    np.max: routines.amax,
    np.min: routines.amin,
    np.around: routines.round,
    np.linalg.norm: routines.norm,
    sum: routines.python_sum,
    any: routines.python_any,
    all: routines.python_all,
    round: routines.python_round,
    sorted: routines.python_sorted,
    divmod: routines.python_divmod,
    math.floor: routines.math_floor,
    math.ceil: routines.math_ceil,
}
_DRAWS = {
    **{name: getattr(routines, "draw_" + name) for name in "random uniform randn normal exponential randint".split()},
    **dict.fromkeys(("rand", "random_sample"), routines.draw_random),
    "standard_normal": routines.draw_randn,
}
_KINDS: dict[Any, tuple[str, Any]] = {
    **{
        function: (function.__name__, function)
        for function in (*_BUILT_IN, isinstance, type, print, prange, np.ndindex)
    },
    **{getattr(math, name): ("math", ufunc) for name, ufunc in _MATH.items()},
    **{function: ("routine", routine) for function, routine in _ROUTINES.items()},
    math.trunc: ("int", int),
}
_PURE = {len, abs, pow, min, max, int, float, bool, complex, isinstance, round, divmod, str}
_PURE |= {np.dtype, np.finfo, np.iinfo, np.issubdtype, np.promote_types, np.result_type, np.can_cast}
_HAVE_EFFECTS = {np.save, np.savez, np.savez_compressed, np.savetxt, np.load, np.loadtxt, np.fromfile, np.seterr}
_HAVE_EFFECTS |= {np.ndarray.tofile, np.ndarray.resize, np.ndarray.setflags, np.set_printoptions}


def classify(function: Any) -> tuple[str, Any, bool]:
    """How a call is compiled, a detail for that, and whether Python may make it at once, given constants."""
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    home = getattr(function, "__module__", None) or type(getattr(function, "__objclass__", owner)).__module__
    is_hashable = type(function).__hash__ is not None
    is_pure = is_hashable and function in _PURE or home in ("math", "cmath") or isinstance(owner, str | np.dtype)
    if is_hashable and function in _KINDS:
        return *_KINDS[function], is_pure
    if isinstance(function, np.ufunc):
        return "ufunc" if function.nout == 1 and getattr(np, name, None) is function else "numpy", function, True
    if isinstance(owner, np.ufunc) and hasattr(routines, "ufunc_" + name):
        return "bound", (getattr(routines, "ufunc_" + name), owner), False
    if hasattr(type(function), "_dtypes_for"):
        return "bound", (routines.vectorized, function), False
    if hasattr(type(owner), "_dtypes_for"):
        return "numpy", function, name == "_dtypes_for"
    if isinstance(function, type) and issubclass(function, np.number | np.bool):
        return "cast", function, True
    if isinstance(function, type) and issubclass(function, tuple) and hasattr(function, "_fields"):
        return "record", function, False
    if isinstance(owner, str) or function is str or isinstance(function, type) and issubclass(function, BaseException):
        return "deferred", function, is_pure
    if home == _intrinsics.__name__:
        return "intrinsic", name, False
    if home == routines.__name__:
        return "routine", function, False
    if name in _DRAWS and _is_generator(owner):
        # A `Generator` has other algorithms for all but its uniform numbers.
        if type(owner) is np.random.RandomState or (type(owner) is np.random.Generator and name == "random"):
            return "bound", (_DRAWS[name], owner), False
    if _is_pythons_generator(owner):
        return ("bound", (_DRAWS[name], owner), False) if name in ("random", "uniform") else ("numpy", function, False)
    is_of_arrays = getattr(function, "__objclass__", None) is np.ndarray
    if (
        home.partition(".")[0] in ("numpy", "scipy", "math", "cmath") or is_of_arrays
    ) and function not in _HAVE_EFFECTS:
        return "numpy", function, is_pure
    if isinstance(function, types.FunctionType):
        return "function", function, False
    return "refused", f"`{name_of(function)}`", is_pure


def method(is_of_list: bool, name: str) -> Any:
    """The function that takes the receiver as its first argument, or `None`."""
    if is_of_list:
        return _intrinsics.append if name == "append" else getattr(routines, "list_" + name, getattr(list, name, None))
    name = "conjugate" if name == "conj" else name
    function = getattr(np, name, None)
    is_the_same = hasattr(np.ndarray, name) and function in _ROUTINES and name != "clip"
    return getattr(routines, "array_" + name, function if is_the_same else getattr(np.ndarray, name, None))


def name_of(function: Any) -> str:
    return str(getattr(function, "__qualname__", None) or getattr(function, "__name__", function))


# Lists, from their columns

python_numbers, numpy_numbers = np.ndarray.tolist, list


def tuples(kind: Any, *columns: list[Any]) -> list[Any]:
    return [tuple.__new__(kind, items) for items in zip(*columns, strict=True)]


def arrays(starts: Any, *columns: Any) -> list[Any]:
    *extents, pool = (*(column.tolist() for column in columns[:-1]), columns[-1])
    rows = zip(starts.tolist(), *extents, strict=True)
    return [pool[start : start + math.prod(shape)].reshape(shape) for start, *shape in rows]


# Random numbers


def bit_generator(source: Any) -> Any:
    """Python's generator is the same twister as NumPy's, but has no C interface. So its state is copied."""
    if not _is_pythons_generator(source):
        return source._bit_generator
    *key, position = source.getstate()[1]
    twister = np.random.MT19937(0)
    twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(key, np.uint32), "pos": position}}
    return twister


def give_back(source: Any, twister: Any) -> None:
    if _is_pythons_generator(source):
        (version, _, spare), state = source.getstate(), twister.state["state"]
        source.setstate((version, (*state["key"].tolist(), state["pos"]), spare))


def swap_spare(source: Any, spare: float | None) -> float | None:
    """Exchanges the normal number that a `RandomState` keeps for its next draw."""
    state = source.get_state(legacy=False)
    if state["has_gauss"] or spare is not None:
        source.set_state({**state, "has_gauss": spare is not None, "gauss": spare or 0.0})
    return state["gauss"] if state["has_gauss"] else None


# Examples


class Unknown(NamedTuple):
    """A number of this class, or an array of this dtype. An extent is `None` where it is known only at run time."""

    kind: Any
    shape: Any


def probe(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, bool, bool]:
    """The result of a call on examples, whether that writes an array, and whether it gives a view of one."""
    if function is operator.setitem:
        return None, True, False
    owner = getattr(function, "__self__", None)
    if _is_generator(owner):
        # The user's stream must not move.
        function = getattr(copy.deepcopy(owner), function.__name__)
    elif getattr(np.random, name := getattr(function, "__name__", ""), None) is function:
        function = getattr(np.random.RandomState(), name, function)

    def attempt(size: int, number: int, writes: bool, order: Any) -> tuple[Any, bool]:
        arrays: list[Any] = []
        given, named = _example((arguments, tuple(keywords.values())), size, number, (writes, order), arrays)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            result = function(*given, **dict(zip(keywords, named, strict=True)))
        parts = [part for part in (result if isinstance(result, tuple) else (result,)) if isinstance(part, np.ndarray)]
        return result, any(np.may_share_memory(part, array) for part in parts for array in arrays)

    failures = []
    for size, number in ((3, 1), (2, 1), (3, 3), (1, 1), (4, 2), (3, 0)):
        for writes in (False, True):
            try:
                result, views = attempt(size, number, writes, "C")
                return result, writes, views or attempt(size, number, writes, "F")[1]
            except Exception as failure:
                failures.append(failure)
    raise failures[0]


def _example(value: Any, size: int, number: int, kind: tuple[bool, Any], arrays: list[Any]) -> Any:
    """`kind` says whether its arrays may be written, and their order."""

    def each(parts: Any) -> Iterator[Any]:
        return (_example(part, size, number, kind, arrays) for part in parts)

    if isinstance(value, Unknown) and value.shape is None:
        return value.kind(number if issubclass(value.kind, int | np.integer) else 0.5)
    if isinstance(value, Unknown):
        shape = [size if extent is None else extent for extent in value.shape]
        # A matrix is positive definite, a list of floats is one of probabilities, and integers are valid indexes.
        array = np.zeros(shape, value.kind) + (
            np.eye(shape[-2], shape[-1]) if len(shape) > 1 else 1 / max(*shape, 1, 1)
        )
        arrays.append(array.astype(value.kind, kind[1]))
        arrays[-1].flags.writeable = kind[0]
        return arrays[-1]
    if isinstance(value, slice):
        return slice(*each((value.start, value.stop, value.step)))
    return type(value)(each(value)) if type(value) in (tuple, list) else value


# Exceptions and warnings


def throw(exception: BaseException) -> NoReturn:
    raise exception


def located(exception: BaseException, lines: list[tuple[types.CodeType, int]]) -> BaseException:
    """Gives `exception` a traceback through these lines of the user's functions, from the innermost on."""
    traceback = None
    for code, number in lines:
        stand_in = _RAISE.replace(co_filename=code.co_filename, co_name=code.co_name, co_firstlineno=number)
        try:
            exec(stand_in, {})
        except NameError as caught:
            own = caught.__traceback__ and caught.__traceback__.tb_next
            assert own
            # With no instruction, Python marks no columns.
            traceback = types.TracebackType(traceback, own.tb_frame, -1, number)
    if lines and isinstance(exception, CompileError):
        exception.location = (lines[0][0].co_filename, lines[0][1], 1)
    return exception.with_traceback(traceback)


_RAISE = compile("undefined", "", "eval")


def warn_of_serial_loop(error: str, lines: list[tuple[types.CodeType, int]]) -> None:
    """`error` is the optimizer's, whose line `k` is `lines[k - 1]`."""
    places = [lines[int(number) - 1] for number in re.findall(r"(?:^|\s):(\d+):\d+", error) if int(number)]
    cause = error.partition("\n")[0].removeprefix("error: ").replace("`#[parallel]`", "`prange`")
    shown = "".join(
        f"\n  line {number}: {linecache.getline(code.co_filename, number).strip()}" for code, number in places
    )
    code, number = places[0] if places else lines[0]
    warnings.warn_explicit(f"a `prange` loop runs in order: {cause}{shown}", CompileWarning, code.co_filename, number)
