"""16-bit floats against NumPy and `ml_dtypes`, and 128-bit integers against Python's and Arrow's."""

import decimal
import random
import sys
from typing import Any

import ml_dtypes
import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import swath

HALVES = [np.float16, ml_dtypes.bfloat16]
M = swath.compile(
    """
    fn cast<T, U>(out: &mut [U], xs: &[T]) { for i in 0..xs.len() { out[i] = xs[i] as U; } }
    fn same<T>(x: T) -> T { x }
    fn twice<T>(x: T) -> ([T; 2], T) { ([x; 2], x) }
    fn transposed<T>(a: &Array<T, 2>) -> Array<T, 2> { a.t().to_owned() }
    fn last<T>(rows: &[&[T]]) -> T { rows[1][rows[1].len() - 1] }
    fn total(xs: &[i128]) -> i128 { let mut sum = 0; for x in xs { sum = strict_add(sum, x); } sum }
    fn divide(a: i128, b: i128) -> (i128, i128) { (a.div_euclid(b), a.rem_euclid(b)) }
    #[repr(C)] struct Entry { weight: f16, scale: bf16, cents: i128 }
    fn weigh(entries: &[Entry]) -> i128 { entries[0].weight as i128 * entries[0].scale as i128 * entries[0].cents }
    """
)


def cast(xs: Any, dtype: Any) -> Any:
    out = np.empty(len(xs), dtype)
    M.cast(out, xs)
    return out


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("half", HALVES)
def test_conversions_are_numpys(half: Any) -> None:
    every = np.arange(1 << 16, dtype=np.uint16).view(half)
    assert_array_equal(cast(every, np.float32), every.astype(np.float32))
    singles = np.random.default_rng(1).integers(1 << 32, size=1 << 20, dtype=np.uint32).view(np.float32)
    assert_array_equal(cast(singles, half).astype(np.float32), singles.astype(half).astype(np.float32))


def test_a_double_is_rounded_once() -> None:
    halves = np.arange(0x7BFF, dtype=np.uint16).view(np.float16).astype(np.float64)
    middles = (halves[1:] + halves[:-1]) / 2
    doubles = np.concatenate([middles, np.nextafter(middles, 0), np.nextafter(middles, np.inf)])
    assert_array_equal(cast(doubles, np.float16), doubles.astype(np.float16))


@pytest.mark.parametrize("half", HALVES)
def test_halves_pass_in_every_form(half: Any) -> None:
    table = np.arange(6).reshape(2, 3).astype(half)
    assert M.same(half(0.1)) == float(half(0.1))
    assert M.transposed(table).dtype == half and M.transposed(table).tolist() == table.T.tolist()
    assert M.last(table) == M.last.bind(T=half)([[1], [2, 5]]) == 5
    pair, one = M.twice(half(1.5))
    assert (pair.dtype, pair.tolist(), one) == (half, [1.5, 1.5], 1.5)
    M.cast(table[:, 1], np.array([7, 8]))
    assert table.tolist() == [[0, 7, 2], [3, 8, 5]]


def test_wide_scalars_are_ints() -> None:
    rng = random.Random(1)
    for _ in range(500):
        a, b = rng.getrandbits(rng.randint(1, 127)) * rng.choice([1, -1]), rng.getrandbits(rng.randint(1, 127)) | 1
        assert M.divide(a, b) == divmod(a, b)
    assert M.same(2**128 - 1, T="u128") == 2**128 - 1
    assert M.divide.bind(b=2**70)(-(2**100)) == (-(2**30), 0)
    pair, one = M.twice(-(2**64), T="i128")
    assert (pair.dtype, pair.tolist(), one) == (swath.int128, [(0, -1)] * 2, -(2**64))


def test_a_column_of_arrow_decimals_is_a_slice() -> None:
    cents = [10**37, -1, 5 * 2**64, -(10**20)]
    column = pa.array(map(decimal.Decimal, cents), pa.decimal128(38, 0))
    words = np.frombuffer(column.buffers()[1], swath.int128, len(column))
    assert M.total(words) == M.total(cents) == M.total.bind(xs=cents)() == sum(cents)
    assert M.total(words[::-2]) == sum(cents[::-2])
    assert M.last(words.reshape(2, 2)) == cents[3]
    assert M.transposed(words.reshape(2, 2))[0, 1] == words[2]
    assert cast(words, np.float64).tolist() == list(map(float, cents))
    with pytest.raises(swath.Trap, match="attempt to add with overflow"):
        M.total([2**126, 2**126])


def test_records_hold_them() -> None:
    assert M.weigh([{"weight": 3, "scale": -2, "cents": 2**100}]) == -6 * 2**100
    fields = {"names": ["weight", "scale", "cents"], "formats": [*HALVES, swath.int128], "offsets": [0, 2, 16]}
    assert M.weigh(np.array([(3, -2, (0, 1))], np.dtype(fields))) == -6 * 2**64


def test_a_host_function_gets_bf16() -> None:
    source = "extern fn grow(xs: &mut [bf16], by: f16) -> bf16; fn f(xs: &mut [bf16]) -> bf16 { grow(xs, 0.5) }"

    def grow(xs: Any, by: float) -> Any:
        xs += xs.dtype.type(by)
        return xs[0]

    xs = np.ones(2, ml_dtypes.bfloat16)
    assert swath.compile(source, externs={"grow": grow}).f(xs) == 1.5 and xs.tolist() == [1.5, 1.5]


def test_what_does_not_fit_is_refused(monkeypatch: pytest.MonkeyPatch) -> None:
    for number, name in [(65520.0, "f16"), (2**127, "i128"), (-1, "u128"), (2**128, "u128")]:
        with pytest.raises(OverflowError, match="does not fit"):
            M.same(number, T=name)
    with pytest.raises(TypeError, match="takes the dtype bfloat16, not uint16"):
        M.cast(np.zeros(1), np.zeros(1, np.uint16), T="bf16")
    with pytest.raises(TypeError, match="not uint64"):
        M.total(np.zeros(2, np.uint64))
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(ImportError, match="pip install ml_dtypes"):
        M.cast(np.zeros(1), [1.0], T="bf16")
