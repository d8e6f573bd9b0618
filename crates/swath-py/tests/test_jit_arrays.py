"""Arrays in compiled functions. NumPy gives the answers."""

import numpy as np
import pytest
from jit_oracle import assert_equal, assert_same, cases, floats, ints, signed

import swath

MATRICES = [signed(5, 7), signed(7, 5).T, ints(4, 4), signed(6, 3, dtype=np.float32), signed(1, 4)]


@cases(*[(floats(3, 2), i, j) for i, j in [(0, 1), (-1, -2), (0, 3), (3, 0), (-4, 0), (1, -3)]])
def test_each_axis_is_checked(a, i, j):
    a[i, j] += 1
    return a[i, j], a[i][j]


@cases(*[(floats(9), *ends) for ends in [(0, 9, 1), (2, -2, 2), (-20, 20, 3), (5, 2, 1), (7, 1, -2), (20, -20, -1)]])
def test_slices(a, start, stop, step):
    return a[start:stop:step].copy(), a[start:], a[:stop], a[::step], a[start:stop].sum()


@cases(*[(floats(9), np.int64(step)) for step in (2, -1, -4, 0)])
def test_a_step_whose_sign_is_not_known(a, step):
    return a[::step], a[6:1:step], a[-20:7:step]


@cases((ints(3, dtype=np.uint8), 5), (ints(3, dtype=np.uint8), -5), (ints(0, dtype=np.uint8), 300))
def test_an_int_beside_a_narrow_array(a, n):
    a[:] = np.where(a > 3, a, n)
    unused = a * n
    return a, a < n, unused.size


@cases(*MATRICES)
def test_views(a):
    return a[0], a[:, -1], a[None, ..., 1:], a.T, a[::-1, ::2], a.shape, a.ndim, a.size, len(a), np.flip(a), np.diag(a)


@cases(floats(9), ints(2), floats(1), floats(0))
def test_overlap_reads_before_it_writes(a):
    a[1:] += a[:-1]
    a[:-1] = a[1:] * 2
    a[:] = a[::-1]


@cases(floats(4, 4))
def test_transposed_overlap(a):
    a += a.T
    a[:, 0] = a[:, 1] + a[0]
    a[1:] -= a[0]
    a /= a[0]


def test_arguments_may_alias():
    def shift(out, a):
        for i in range(len(a)):
            out[i] = a[i] + 1
        out *= a

    for parts in (lambda a: (a, a), lambda a: (a[1:], a[:-1]), lambda a: (a[::2], a[1::2]), lambda a: (a[::-1], a)):
        own, other = floats(40), floats(40)
        swath.jit(shift)(*parts(own))
        shift(*parts(other))
        assert_equal(own, other)


def test_results_that_are_views_share_memory():
    a = floats(4, 4)
    same, column = swath.jit(lambda a: (a, a[:, 1]))(a)
    column[:] = 0
    assert same is a and not a[:, 1].any()


@cases(
    (floats(3, 4), floats(4)),
    (floats(3, 1), floats(1, 4)),
    (floats(3, 4), floats(3)),
    (floats(5, dtype=np.float32), 0.5),
    (ints(5, dtype=np.uint8), 3),
    (ints(5, dtype=np.int32) + 1, floats(5, dtype=np.float32)),
    (floats(4) + 1j * signed(4), floats(4)),
    (np.array(2.0), floats(2)),
)
def test_broadcasting_and_promotion(a, b):
    return a + b, a * b - a, a / b, a == b, abs(a), -a, a**2, np.where(a != b, a, b)


@cases((floats(6), 1), (floats(6), 6), (floats(6), 3))
def test_an_axis_that_has_length_one_at_run_time(a, n):
    return a + a[:n]


UFUNCS = """absolute arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil conjugate cos cosh deg2rad degrees exp exp2
expm1 fabs floor invert isfinite isinf isnan log log10 log1p log2 logical_not negative positive reciprocal rint sign
signbit sin sinh sqrt square tan tanh trunc add arctan2 bitwise_and bitwise_or bitwise_xor copysign divide equal
floor_divide fmax fmin fmod greater hypot left_shift less_equal logaddexp logical_and logical_or logical_xor maximum
minimum multiply nextafter power remainder right_shift subtract"""


@pytest.mark.parametrize("name", UFUNCS.split())
def test_ufuncs(name):
    ufunc = getattr(np, name)
    for a in (np.array([-2.5, -0.0, 0.3, 1.0, 7.0, np.inf, np.nan]), np.array([3, 0, -7, 2], np.int32), signed(3) + 2j):
        assert_same(lambda f, arguments: f(*arguments), ufunc, (a, abs(a[::-1]))[: ufunc.nin])


@cases(*MATRICES, signed(3, 4) > 0, signed(0, 3))
def test_whole_reductions(a):
    return a.sum(), np.prod(a), a.any(), np.all(a), np.count_nonzero(a), a.min(), np.max(a), a.argmax(), np.argmin(a)


@cases(*MATRICES, signed(3, 4, 5))
def test_reductions_along_axes(a):
    sums = a.sum(axis=0), np.sum(a * a, axis=-1), a.sum((0, 1)), a.max(axis=1, keepdims=True), a.min(0)
    return sums, a.mean(), a.mean(0), a.std(axis=1), np.var(a), a.cumsum(), np.cumsum(a, axis=1), a.argmax(axis=1)


@cases(np.array([1.0, np.nan, 3.0]))
def test_nan_in_reductions(a):
    return a.max(), a.min(), a.argmax(), a.sum(), np.maximum.accumulate(a)


@cases(
    (signed(5, 7), signed(7, 3)),
    (signed(5, 7), signed(7)),
    (signed(7), signed(7, 3)),
    (signed(7), signed(7)),
    (ints(3, 3), ints(3, 3)),
    (signed(5, 7), signed(5, 7)),
    (signed(90, 80), signed(70, 80).T),
    (signed(4, 4) * 1j, signed(4, 4)),
    (signed(40, 30) * 1j, signed(30, 50)),
)
def test_products(a, b):
    return a @ b, np.dot(a, b), (2 * a).dot(b) + 1


@cases(3, 0, -1)
def test_making_arrays(n):
    made = np.zeros((n, 2)), np.ones(n, np.int32), np.full((2, n), 7), np.eye(n), np.arange(n), np.arange(1, n + 5, 2)
    return (
        made,
        np.linspace(0, 1, n),
        np.array([[1, n], [2.5, 4]]),
        np.zeros_like(made[1], dtype=bool),
        np.arange(0.5, n),
    )


@cases(3)
def test_grids(n):
    rows, columns = np.mgrid[0:n, 0:2]
    return rows * columns, np.r_[1:n, 7]


@cases(floats(4, 6), floats(6, 4).T)
def test_shapes(a):
    joined = np.concatenate((a, 2 * a)), np.hstack((a, a)), np.vstack((a, a)), np.append(a, 1.0), np.stack((a, a))
    return joined, a.reshape(3, -1), a.ravel(), a.flatten(), (a + 1).reshape((2, 3, 4)).transpose(1, 0, 2)


@cases(floats(4, 6), floats(6, 4).T, floats(1, 5))
def test_what_is_a_view_only_of_a_contiguous_array(a):
    a.ravel()[0] = a[:, 1:].ravel()[1] = a[0, ::2].reshape(-1, 1)[1] = np.ascontiguousarray(a[:1])[0, -1] = 9
    return sum(i * x for (i, _), x in np.ndenumerate(a)), max(a.flat)


@cases(signed(9), signed(3, 4))
def test_masks(a):
    chosen = a[a > 0]
    a[a < -0.5] = 0
    a[a > 0] *= 2
    return chosen, np.where(a > 0), np.nonzero(a)[0]


@cases((floats(10), ints(6)), (floats(10, 3), ints(6)), (floats(10), ints(2, 3) - 5), (floats(3), ints(6)))
def test_index_arrays(a, places):
    taken = a[places] + 1
    a[places] = 0
    return taken


@cases((floats(3), ints(4), 0), (floats(3), ints(4) % 3, 1), (floats(3), ints(4) % 3, 0))
def test_an_unused_array_still_raises(a, places, less):
    for _ in range(2):
        unused = a[places] + 1
    unused = places ** (places - less)
    return unused.shape


@cases(floats(3, 3))
def test_routines_that_give_views(a):
    a.swapaxes(0, -1)[0, 1] = np.atleast_2d(a[1])[0, 1] = a.conj()[2, 2] = a.astype(float, copy=False)[0, 0] = 7
    a[a > 1] -= a.sum()


@cases(signed(9))
def test_small_routines(a):
    order = np.sort(a)
    a = np.roll(a, 2) + np.roll(a, -11) + np.append(a[1:], 5)
    return np.clip(a, -0.5, 0.5), np.diff(a), np.outer(a, a), np.round(a), np.searchsorted(order, a), a.astype(np.int8)


@cases(floats(4, 4) + 4 * np.eye(4))
def test_routines_of_numpy_itself(a):
    values, vectors = np.linalg.eigh(a @ a.T)
    counts, edges = np.histogram(a, 5)
    a[0].sort()
    solved = np.linalg.solve(a, a[0]), np.linalg.det(a), np.linalg.norm(a), np.linalg.cholesky(a @ a.T)
    return values, counts, edges, solved, np.fft.fft(a[1]), np.argsort(a[2]), np.median(a), np.triu(a)


@cases(np.zeros((2, 2)))
def test_an_exception_of_numpy(a):
    return np.linalg.inv(a)


@cases((floats(5), floats(5)), (ints(5), floats(5)))
def test_out(out, a):
    np.multiply(a, 2, out=out)
    np.add(out, a, out)
    out -= 0.5
    return out


@cases(floats(5))
def test_a_formula_is_not_changed_by_later_writes(a):
    doubled = 2 * a
    a[0] = 100
    same = doubled
    same += 1
    return doubled


@cases((floats(7, 8), 0), (floats(7, 8), 3), (floats(2, 2), 2))
def test_arrays_that_swap(a, steps):
    b = a.copy()
    for _ in range(steps):
        b[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        a, b = b, a
    return a


@cases(0, 5)
def test_an_array_that_grows(n):
    a = np.zeros(1)
    for i in range(n):
        a = np.concatenate((a, a[-2:] + i))
    return a


@cases((floats(6, 6) + 6 * np.eye(6), floats(6)))
def test_conjugate_gradients(a, b):
    a = a @ a.T
    x = np.zeros_like(b)
    r = b - a @ x
    p, old = r, r @ r
    for _ in range(4):
        ap = a @ p
        alpha = old / (p @ ap)
        x = x + alpha * p
        r = r - alpha * ap
        new = r @ r
        if np.sqrt(new) < 1e-10:
            break
        p, old = r + new / old * p, new
    return x


@cases(floats(6, 6) + 6 * np.eye(6))
def test_triangular_slices(a):
    for i in range(len(a)):
        for j in range(i):
            a[i, j] = (a[i, j] - a[i, :j] @ a[:j, j]) / a[j, j]
        a[i, i:] -= a[i, :i] @ a[:i, i:]


@cases(signed(6, 3))
def test_pairwise_forces(position):
    apart = position[:, None, :] - position[None, :, :]
    inverse = ((apart**2).sum(axis=2) + 0.01) ** -1.5
    return (apart * inverse[:, :, None]).sum(axis=1)


@cases(signed(4, 5, dtype=np.float32))
def test_softmax(x):
    e = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return e / np.sum(e, axis=-1, keepdims=True)


@cases((ints(3, dtype=np.int8), 300), (ints(3, dtype=np.int8), 2.7), (ints(3), float("nan")), (signed(3) > 0, 2))
def test_conversion_of_a_stored_number(a, x):
    a[0] = x


def test_read_only_arrays():
    a = floats(3)
    a.flags.writeable = False
    assert swath.jit(lambda a: a.sum())(a) == a.sum()
    with pytest.raises(ValueError, match="read-only"):
        swath.jit(lambda a: a.fill(0))(a)
