"""Views of any rank, returned arrays, records, complex numbers and rows, against NumPy."""

import gc
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import swath
from swath import Module

SOURCE = """
#[repr(C)] struct Body { id: u8, mass: f64, at: [f32; 3], is_fixed: bool }
#[repr(C)] struct Filter { last: f32, calls: u32 }
fn weigh<T>(out: &mut Array<T, 2>, a: &Array<T, 2>) {
    for i in 0..a.nrows() { for j in 0..a.ncols() { out[[i, j]] += a[[i, j]] * (i + 3 * j) as T; } }
}
fn copy<T, const N: usize>(a: &Array<T, N>) -> Array<T, N> { a.to_owned() }
fn filled(n: usize, at: usize) -> (u8, Array<u8, 1>) { let a = Array::from_elem(n, 1u8); (a[at], a) }
fn fall(bodies: &mut [Body], dt: f32) {
    for b in bodies { if !b.is_fixed { b.at[2] -= dt * b.mass as f32; } b.id += 1; }
}
fn first_column(bodies: &Array<Body, 2>) -> Array<Body, 1> { bodies.column(0).to_owned() }
fn smooth(state: &mut Filter, x: f32) -> f32 { state.last = (state.last + x) / 2.0; state.calls += 1; state.last }
fn mass(body: &Body) -> f64 { body.mass }
fn rotate<T>(zs: &mut [Complex<T>], by: Complex<T>) -> Complex<T> { for z in zs.iter_mut() { *z *= by; } zs[0] }
fn premultiply(pixels: &mut [[f32; 4]]) { for p in pixels { for c in 0..3 { p[c] *= p[3]; } } }
fn add(out: &mut [&mut [i16]], rows: &[&[i16]]) {
    for c in 0..rows.len() { for i in 0..rows[c].len() { out[c][i] += rows[c][i]; } }
}
"""

BODY = np.dtype([("id", "u1"), ("mass", "f8"), ("at", "f4", 3), ("is_fixed", "?")], align=True)

# Each gives a view with the shape (5, 37) of an array with the shape (80, 80).
VIEWS: list[Callable[[Any], Any]] = [
    lambda a: a.ravel()[:185].reshape(5, 37),
    lambda a: a[2:7, 3:40],
    lambda a: a[3:40, 2:7].T,
    lambda a: a[9:4:-1, 75:1:-2],
    lambda a: a[:74:2, 20:5:-3].T,
]


@pytest.fixture(params=["native", "interp"])
def m(request: pytest.FixtureRequest) -> Module:
    return swath.compile(SOURCE, target=request.param)


def bodies(*shape: int) -> Any:
    made = np.zeros(shape, BODY)
    count = np.arange(made.size).reshape(shape)
    made["id"], made["mass"], made["at"], made["is_fixed"] = count, count / 2, count[..., None] + [1, 2, 3], count % 3
    return made


def test_any_strides_reach_their_elements_and_no_others(m: Module) -> None:
    cells = np.arange(6400.0).reshape(80, 80)
    weights = np.arange(5)[:, None] + 3 * np.arange(37)
    repeated = [np.broadcast_to(cells[0, :37], (5, 37)), np.broadcast_to(cells[:5, :1], (5, 37))]
    for written in VIEWS:
        for a in [view(cells) for view in VIEWS] + repeated + [cells[:5, :37].astype(">f8")]:
            out, expected = cells.copy(), cells.copy()
            written(expected)[...] += a * weights
            m.weigh(written(out), a)
            assert_array_equal(out, expected)


def test_a_view_is_not_copied() -> None:
    cells, seen = np.zeros((80, 80)), []
    source = "extern fn look(); fn f(a: &mut Array<f64, 2>) { a[[4, 36]] += 1.0; look(); }"
    f = swath.compile(source, externs={"look": lambda: seen.append(cells.sum())}).f
    for view in VIEWS:
        f(view(cells))
    assert seen == [1, 2, 3, 4, 5]


def test_code_is_made_for_the_contiguous_axis() -> None:
    f = swath.compile("fn f(a: &mut Array<f32, 1>) { for i in 0..a.len() { a[i] *= 2.0; } }", target="avx2").f
    xs = np.zeros(8, np.float32)
    assert "ymm" in f.asm(xs) and f.asm(xs) != f.asm(xs[::2])


def test_wrong_views_are_refused(m: Module) -> None:
    out = np.zeros((2, 3))
    with pytest.raises(swath.Trap, match="out of range"):
        m.weigh(out, np.zeros((3, 2)))
    with pytest.raises(ValueError, match=r"takes the shape \(_, _\), not \(6\)"):
        m.weigh(out, np.zeros(6))
    with pytest.raises(TypeError, match="takes the dtype float64, not int32"):
        m.weigh(out, np.zeros((2, 3), np.int32))
    with pytest.raises(ValueError, match="must not overlap"):
        m.weigh(out, out[::-1])
    with pytest.raises(ValueError, match="may coincide"):
        m.weigh(np.lib.stride_tricks.as_strided(out, (2, 3), (8, 8)), np.zeros((2, 3)))
    with pytest.raises(ValueError, match="read-only"):
        m.weigh(np.broadcast_to(0.0, (2, 3)), out)


def test_interleaved_views_do_not_overlap(m: Module) -> None:
    cells = np.arange(160.0).reshape(2, 80)
    expected = cells.copy()
    expected[:, ::2] += cells[:, 1::2] * (np.arange(2)[:, None] + 3 * np.arange(40))
    m.weigh(cells[:, ::2], cells[:, 1::2])
    assert_array_equal(cells, expected)


@pytest.mark.parametrize("shape", [(0,), (7,), (3, 0), (2, 3, 4), (1, 2, 1, 2, 3)])
def test_ranks_and_types_follow_the_argument(m: Module, shape: tuple[int, ...]) -> None:
    for dtype in ["?", "i2", "f4"]:
        a = np.arange(np.prod(shape)).reshape(shape).astype(dtype).T
        assert_array_equal(m.copy(a), a, strict=True)
    assert_array_equal(m.copy([[1, 2.5]]), np.array([[1, 2.5]]), strict=True)


def test_a_returned_array_is_ordinary_and_outlives_its_kernel() -> None:
    one, a = swath.compile(SOURCE).filled(1000, 0)
    tail = a[990:]
    assert one == 1 and a.flags.c_contiguous and a.flags.writeable and not a.flags.owndata
    assert_array_equal(pickle.loads(pickle.dumps(a)), np.ones(1000, np.uint8), strict=True)
    del a
    gc.collect()
    tail += 1
    assert tail.sum() == 20


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_neither_results_nor_traps_leak() -> None:
    def pages() -> int:
        with open("/proc/self/statm") as numbers:
            return int(numbers.read().split()[1])

    filled, size = swath.compile(SOURCE).filled, 1 << 20
    filled(size, 0)
    before = pages()
    for _ in range(100):
        filled(size, 0)
        with pytest.raises(swath.Trap, match="out of range"):
            filled(size, size)
    assert (pages() - before) * 4096 < 20 * size
    with pytest.raises(swath.Trap, match="out of memory"):
        filled(2**62, 0)


def test_structured_arrays_are_records(m: Module) -> None:
    assert m.fall.dtype("bodies") == BODY
    for part in [slice(None), slice(None, None, -3)]:
        given, expected = bodies(50), bodies(50)
        expected[part]["at"][:, 2] -= np.where(expected[part]["is_fixed"], 0, 2 * expected[part]["mass"])
        expected[part]["id"] += 1
        m.fall(given[part], 2)
        assert_array_equal(given, expected)
    table = bodies(4, 3)
    assert_array_equal(m.first_column(table[::-1].T), table[-1], strict=True)
    assert_array_equal(m.first_column.bind(bodies=table)(), table[:, 0], strict=True)


def test_one_record_keeps_its_state(m: Module) -> None:
    for state in [np.zeros((), m.smooth.dtype("state")), np.zeros(3, m.smooth.dtype("state"))[1]]:
        assert [m.smooth(state, 4), m.smooth(state, 4), state["calls"]] == [2, 3, 2]
    assert m.mass(bodies(4)[3]) == m.mass({"id": 1, "mass": 1.5, "at": [0, 0, 0], "is_fixed": False}) == 1.5
    with pytest.raises(TypeError, match="state"):
        m.smooth({"last": 0, "calls": 0}, 1)


def test_another_layout_is_refused_with_the_cure(m: Module) -> None:
    fields = [(name, BODY[name]) for name in ["id", "mass", "at", "is_fixed"]]
    with pytest.raises(TypeError, match=r"`mass` is at byte 8 in the kernel, not 1; make the dtype with `align=True`"):
        m.fall(np.zeros(2, fields), 1)
    with pytest.raises(TypeError, match="the field `is_fixed` is missing"):
        m.fall(np.zeros(2, np.dtype(fields[:3], align=True)), 1)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_numbers(m: Module, dtype: str) -> None:
    zs = (np.arange(1, 40) * (1 - 2j)).astype(dtype)
    expected = zs * (3 + 1j)
    assert m.rotate(zs, 3 + 1j) == 5 - 5j
    assert_array_equal(zs, expected, strict=True)


def test_a_fixed_array_is_the_last_axis(m: Module) -> None:
    image = np.random.default_rng(1).random((6, 7, 4), np.float32)
    expected = image.copy()
    expected[..., :3] *= image[..., 3:]
    m.premultiply(image)
    assert_array_equal(image, expected)
    with pytest.raises(ValueError, match=r"takes the shape \(\.\.\., 4\), not \(4, 3\)"):
        m.premultiply(np.zeros((4, 3), np.float32))


def test_rows_are_a_list_of_arrays_or_a_matrix(m: Module) -> None:
    ragged, matrix = [np.zeros(n, np.int16) for n in range(40)], np.ones((3, 2), np.int16)
    m.add(ragged, [range(n) for n in range(40)])
    assert [row.tolist() for row in ragged] == [list(range(n)) for n in range(40)]
    m.add(matrix.T, [[1, 2, 3], ragged[2]])
    assert matrix.tolist() == [[2, 1], [3, 2], [4, 1]]
    for out in [ragged[5:7] * 2, [*ragged, ragged[9][4:]]]:
        with pytest.raises(ValueError, match="its rows must not overlap"):
            m.add(out, [])
