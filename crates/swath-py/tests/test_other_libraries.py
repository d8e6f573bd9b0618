"""An array of another library gives that library's answer, or is refused with the cure."""

import importlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import swath
from swath import Module, evaluate


def library(name: str) -> Any:
    return importlib.import_module(name) if "CI" in os.environ else pytest.importorskip(name)


def agrees(text: str, **names: Any) -> None:
    """NumPy's functions hand the work to the operands' own library."""
    want = eval(text, dict(vars(np)), names)
    assert not np.ma.is_masked(want)
    assert_array_equal(evaluate(text, names), np.asarray(want), strict=True)


def refuses(kind: type[Exception], message: str, text: str, **names: Any) -> None:
    with pytest.raises(kind, match=message):
        evaluate(text, names)


def test_masked_elements_are_refused_everywhere(m: Module) -> None:
    a, cure = np.ma.array([1.0, 1e9, 3.0], mask=[0, 1, 0]), "has masked elements.*filled"
    for text, value in [("sum(a)", a), ("a + 1", a[::-1]), ("1 + max(a)", a), ("a", [a, a]), ("a", np.ma.masked)]:
        refuses(ValueError, f"`a` {cure}", text, a=value)
    giving = swath.compile("extern fn g() -> f64; fn f() -> f64 { g() }", externs={"g": lambda: a[1]})
    with pytest.raises(swath.Trap, match=cure):
        giving.f()
    for call in [
        lambda: evaluate("1.0", out=a),
        lambda: m.fold(a, "add"),
        lambda: m.fold(list(a), "add"),
        lambda: m.scale(2, a),
        lambda: m.same(np.ma.array(7, mask=True)),
        lambda: m.horner.bind(T="f64", coefficients=a),
        lambda: m.fold(library("dask.array").from_array(a), "add"),
    ]:
        with pytest.raises(ValueError, match=cure):
            call()
    assert a.data.tolist() == [1, 1e9, 3]
    assert evaluate("sum(a)", {"a": a.filled(0)}) == m.fold(a.compressed(), "add") == a.sum()


@pytest.mark.parametrize("mask", [np.ma.nomask, [0, 0, 0]])
def test_a_masked_array_that_hides_nothing(m: Module, mask: Any) -> None:
    a = np.ma.array([-1.0, 0.0, 4.0], mask=mask)
    for text in ["a + 1", "sum(a * a)", "a / 2", "a ** 2", "a - min(a)"]:
        agrees(text, a=a)
    # Each of these masks an element.
    for text in ["sum(sqrt(a))", "1 / a > 0", "log(a + 1)", "a ** 0.5", "a % 0"]:
        refuses(TypeError, r"`a` is a masked array.*np.asarray\(a\)", text, a=a)
    m.scale(2, a)
    assert m.fold(a, "add") == a.sum() == 6


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_never_multiplied_by_element(m: Module) -> None:
    a, b = np.matrix([[1, 2], [3, 4]]), np.ones((2, 2), int)
    for text in ["a + b", "2 * a - a / 2", "sum(a)", "a * max(a)", "b * b + a"]:
        agrees(text, a=a, b=b)
    for text in ["a * a", "b * (a + 1)", "a ** 2", "sum(a * b)", "a - sum(a, axis=1)"]:
        refuses(TypeError, r"`a` is an `np.matrix`.*np.asarray\(a\)", text, a=a, b=b)
    assert m.fold(a, "add") == 10


def test_series_and_frames_must_be_aligned() -> None:
    pd = library("pandas")
    frame = pd.DataFrame([[1.0, 2.0], [4.0, 8.0]], index=["r", "s"], columns=["x", "y"])
    names = {"f": frame, "x": frame.x, "y": frame.y, "row": frame.iloc[0], "n": np.arange(2), "turned": frame.y[::-1]}
    for text in ["x + y", "turned * n", "f * f", "f - row", "f - sum(f, axis=0)", "sum(f, axis=1) + x", "x / sum(row)"]:
        agrees(text, **names)
    assert_array_equal(evaluate("x * y", frame), frame.x * frame.y)
    names |= {"short": frame.x[:1], "long": pd.Series([1, 2, 3]), "swapped": frame[["y", "x"]], "upended": frame[::-1]}
    for text in [
        "x + turned",
        "1 + sum(x * (n + turned))",
        "where(x > 1, 0, turned)",
        "x + short",
        "x + long",
        "f + x",
        "f + swapped",
        "f + upended",
        "f - sum(f, axis=1)",
    ]:
        refuses(ValueError, "different labels.*`align`", text, **names)
    x, turned = frame.x.align(names["turned"])
    assert_array_equal(evaluate("x + turned"), frame.x + names["turned"])


def test_a_kernel_takes_only_aligned_series() -> None:
    pd = library("pandas")
    source = "fn dot(a: &[f64], b: &[f64]) -> f64 { let mut s = 0.0; for (x, y) in a.iter().zip(b) { s += x * y; } s }"
    dot, s = swath.compile(source).dot, pd.Series([1.0, 2.0, 4.0])
    frame = pd.DataFrame([[1.0, 2.0, 3.0]], index=["r"], columns=["x", "y", "z"])
    assert dot(s, s) == dot(s, s.to_numpy()) == s.dot(s)
    assert (dot(s, s[:2]), dot(frame, frame.iloc[0])) == (5, 14)
    for a, b in [(s, s[::-1]), (s[1:], s), (frame, frame.iloc[0, ::-1]), (frame, frame[["z", "y", "x"]])]:
        with pytest.raises(ValueError, match="different labels"):
            dot(a, b)


def test_dimensions_and_coordinates_must_agree() -> None:
    xr = library("xarray")
    a = xr.DataArray([[1.0, 2.0], [4.0, 8.0]], dims=["x", "y"], coords={"y": [10, 20]}, attrs={"units": "m"})
    names = {"a": a, "t": a.T, "row": a[0], "column": a[:, 0], "turned": a[0, ::-1], "bare": a[0].drop_vars("y")}
    for text in ["a * a", "a - row", "bare + turned", "sum(a, axis=1) + column", "max(t)"]:
        agrees(text, **names)
    for text in ["a + t", "a - column", "row * column", "a - sum(a, axis=1)"]:
        refuses(ValueError, "the dimension '.' of .*xarray.broadcast", text, **names)
    refuses(ValueError, "different labels", "bare + row + turned", **names)


def test_nulls_are_refused_and_integers_stay_integers(m: Module) -> None:
    pd, pa, pl = library("pandas"), library("pyarrow"), library("polars")
    large = 2**53 + 1
    for make in [
        pa.array,
        lambda values: pa.chunked_array([values[:1], values[1:]], pa.int64()),
        lambda values: pa.DictionaryArray.from_arrays([0, 1], pa.array(values)),
        lambda values: pa.RunEndEncodedArray.from_arrays([1, 2], pa.array(values)),
        lambda values: pa.table({"x": values}),
        lambda values: pd.array(values, "Int64"),
        lambda values: pd.Index(values, "Int64"),
        lambda values: pd.Series(values, dtype="Int64"),
        lambda values: pd.Series(values, dtype="int64[pyarrow]"),
        lambda values: pd.Series(values, dtype="Int64").astype("category"),
        pl.Series,
        lambda values: pl.Series([values], dtype=pl.Array(pl.Int64, 2)),
        lambda values: pl.DataFrame({"x": values}),
    ]:
        whole, gapped = make([large, 2]), make([large, None])
        assert evaluate("sum(whole)").item() == m.fold(whole, "add") == large + 2
        refuses(ValueError, r"`a` has missing values.*`a\.fill", "a + 1", a=gapped)
        with pytest.raises(ValueError, match="`xs` has missing values"):
            m.fold(gapped, "add")
    for gapped in [pa.array([1.5, None]), pl.Series([True, None]), pd.DataFrame({"x": [1, None]}, dtype="Float64")]:
        refuses(ValueError, "missing values", "a > 0", a=gapped)


def test_a_reduction_does_not_meet_nan_that_the_library_would_skip() -> None:
    pd, xr, pl = library("pandas"), library("xarray"), library("polars")
    values = [1.0, np.nan, 3.0]
    for a in [pd.Series(values), pd.DataFrame(values), xr.DataArray(values)]:
        agrees("a * 2", a=a)
        assert evaluate("sum(where(isnan(a), 0, a))") == np.sum(a) == 4
        for text in ["sum(a)", "a > min(a)", "prod(a, axis=0)"]:
            refuses(ValueError, "has met NaN", text, a=a)
    a = pl.Series(values)
    assert np.isnan(evaluate("sum(a)")) and np.isnan(a.sum())
    refuses(ValueError, "which polars would skip", "max(a)", a=a)


def test_a_division_by_zero_that_the_library_does_not_answer_with_zero() -> None:
    a = library("pandas").Series([0, 2])
    agrees("a // 2 + a % 2", a=a)
    for text in ["4 // a", "4 % a"]:
        refuses(ZeroDivisionError, "in pandas does not give 0", text, a=a)


def test_units_are_not_lost(m: Module) -> None:
    a = library("pint").Quantity(np.ones(2), "km")
    for value in [a, [a, a], library("xarray").DataArray(a)]:
        refuses(TypeError, "`a` has a unit", "a + 1", a=value)
    with pytest.raises(TypeError, match="`xs` has a unit"):
        m.fold(a, "add")


def test_a_subclass_is_plain_unless_it_has_arithmetic_of_its_own(m: Module, tmp_path: Path) -> None:
    class Tagged(np.ndarray):
        pass

    class Modular(Tagged):
        def __add__(self, other: Any) -> Any:
            return (np.asarray(self) + other) % 3

    mapped = np.memmap(tmp_path / "numbers", int, "w+", shape=3)
    for a in [mapped, np.arange(3).view(Tagged)]:
        assert evaluate("a + 1", out=a) is a
        m.scale(2, a)
        agrees("a * a + 1", a=a)
    assert mapped.tolist() == [2, 2, 2]
    modular = np.arange(3).view(Modular)
    refuses(TypeError, r"`Modular`, which has arithmetic of its own.*np.asarray\(a\)", "a + 2", a=modular)
    assert m.fold(modular, "max") == 2


@pytest.mark.parametrize(("start", "end"), [(0, 10_003), (5, 9_998), (77, 80), (9, 9)])
def test_the_example_of_query_6_agrees_with_arrow(start: int, end: int) -> None:
    pa, pc, rng, rows = library("pyarrow"), library("pyarrow.compute"), np.random.default_rng(6), 10_003
    dates = pa.array(rng.integers(8500, 9400, rows, np.int32), mask=rng.random(rows) < 0.1)
    discounts = pa.array(rng.integers(0, 11, rows), mask=rng.random(rows) < 0.3)
    quantities = pa.array(rng.integers(1, 51, rows) * 100)
    prices = pa.array(rng.integers(1, 10**7, rows), mask=rng.random(rows) < 0.1)

    buffers = []
    for column in [dates, discounts, quantities, prices]:
        valid, values = column.buffers()
        buffers += [np.frombuffer(values, column.type.to_pandas_dtype()), np.frombuffer(valid or b"", np.uint8)]
    query = swath.load(Path(__file__).parents[3] / "examples" / "tpch_q6.swath")

    date, discount, quantity = map(pc.field, ["date", "discount", "quantity"])
    table = pa.table({"date": dates, "discount": discounts, "quantity": quantities, "price": prices})[start:end]
    kept = table.filter((date >= 8766) & (date < 9131) & (discount >= 5) & (discount <= 7) & (quantity < 2400))
    products = pc.multiply(kept["price"], kept["discount"])
    assert query.revenue(start, end, *buffers) == (pc.sum(products).as_py() or 0, pc.count(products).as_py())
