"""The arguments of `evaluate`, its refusals, and what it promises about memory."""

import math
import tracemalloc
import weakref
from collections import ChainMap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import swath
from swath import evaluate

GLOBAL = 100


def test_names_come_from_the_dicts_or_the_caller() -> None:
    a = np.arange(3)
    assert_array_equal(evaluate("a + GLOBAL"), a + 100)
    assert evaluate("a + GLOBAL", {"a": 1}) == 101
    assert evaluate("a + b", local_dict={"a": 1}, global_dict={"a": 5, "b": 2}) == 3
    assert evaluate("a + b", ChainMap({"a": [1]}, {"b": np.int8(2)})).tolist() == [3]
    with pytest.raises(KeyError, match="`a`"):
        evaluate("a", {})


def test_the_callers_variables_are_neither_kept_nor_lost() -> None:
    a = np.arange(3)
    alive = weakref.ref(a)
    evaluate("a + 1")
    del a
    assert alive() is None
    mine = locals()
    evaluate("1")
    assert "alive" in mine


def test_python_numbers_follow_python_until_they_meet_an_array() -> None:
    names = {"a": np.ones(2, np.float32), "n": 2**70, "k": -1, "flag": True}
    assert_array_equal(evaluate("a * (n // 2**69) * 2**k", names), names["a"], strict=True)
    assert_array_equal(evaluate("(a > 0) & ~flag", names), [False, False], strict=True)
    assert_array_equal(evaluate(" a.real + a.imag + 0x10 + 1_0  # text\n", names), np.float32([27, 27]), strict=True)
    assert_array_equal(evaluate("7 // 2"), np.array(3), strict=True)


@pytest.mark.parametrize("size", [10, 200_001])
def test_out_may_overlap_the_operands(size: int) -> None:
    whole, head, tail = slice(None), slice(None, -1), slice(1, None)
    for to, source in [
        (whole, whole),
        (tail, head),
        (head, tail),
        (whole, slice(None, None, -1)),
        (whole, slice(1, 2)),
    ]:
        x = np.arange(float(size))
        want = 2 * x[source] + x[to]
        evaluate("2*a + b", {"a": x[source], "b": x[to]}, out=x[to])
        assert_array_equal(x[to], want)


def test_out_may_be_another_view_of_an_operand() -> None:
    a = np.arange(9.0).reshape(3, 3)
    want = a + a.T
    assert_array_equal(evaluate("a + t", {"a": a, "t": a.T}, out=a), want)
    assert_array_equal(evaluate("sum(a, axis=0)", out=a[1]), want.sum(axis=0))
    b = np.arange(4)
    assert evaluate("b / 2", out=b.view(float)).tolist() == [0, 0.5, 1, 1.5]


def test_casting() -> None:
    names = {"a": np.array([1.5, -2.5, 300.7])}
    assert evaluate("a", names, out=np.empty(3, np.int16), casting="unsafe").tolist() == [1, -2, 300]
    assert evaluate("a", names, out=np.empty(3, complex)).tolist() == [1.5, -2.5, 300.7]
    assert evaluate("max(a)", names, out=np.empty(1, np.float32)) == np.float32(300.7)
    with pytest.raises(TypeError, match="from float64 to float32"):
        evaluate("a", names, out=np.empty(3, np.float32), casting="safe")


def test_the_result_is_laid_out_like_the_operands() -> None:
    a = np.ones((2, 3, 4)).transpose(1, 2, 0)
    assert evaluate("a + 1").strides == (a + 1).strides
    assert evaluate("a + 1", order="C").flags.c_contiguous and evaluate("a + 1", order="F").flags.f_contiguous


def test_nothing_is_materialized() -> None:
    column, row = np.arange(1000.0)[:, None], np.arange(2000.0)[::2]
    out = np.zeros((1000, 1000))
    for text, to in [
        ("sum((column - row)**2)", None),
        ("max(column * row, axis=0)", None),
        ("out + column * row", out),
    ]:
        tracemalloc.start()
        evaluate(text, out=to)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < out.nbytes // 20
    assert_array_equal(out, column * row)


def test_sums_are_accurate_and_the_same_on_any_number_of_threads() -> None:
    for dtype, error in [("float32", 1e-7), ("float64", 3e-14)]:
        a = np.full(3_000_001, 0.1, dtype)
        sums = {(swath.set_num_threads(count), evaluate("sum(a)", {"a": a}).item())[1] for count in [1, 2, 5]}
        assert len(sums) == 1 and math.isclose(sums.pop(), float(a[0]) * len(a), rel_tol=error)


def test_a_product_keeps_its_order() -> None:
    assert_allclose(evaluate("prod(a)", {"a": np.tile([2.0**600, 2.0**-600], 50_000)}), 1)


def test_reductions_nest() -> None:
    a = np.arange(6.0).reshape(2, 3)
    assert_array_equal(evaluate("sum((a - min(a, 0)) / max(a)) + 1"), ((a - a.min(0)) / a.max()).sum() + 1)


def test_moderate_optimization_leaves_powers_to_pow() -> None:
    a = np.random.default_rng(3).uniform(1, 2, 1000)
    np.testing.assert_array_max_ulp(evaluate("a**16", optimization="moderate"), a**16, 1)


def test_long_expressions_and_many_operands() -> None:
    names = {f"x{k}": np.full(40, k) for k in range(200)}
    assert_array_equal(evaluate(" + ".join([*names] * 3), names), np.full(40, 3 * sum(range(200))))


def test_threads_evaluate_at_once() -> None:
    a = np.arange(100_000)
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda k: evaluate(f"sum(a + {k % 5})", {"a": a}), range(40))
    assert list(sums) == [(a + k % 5).sum() for k in range(40)]


@pytest.mark.parametrize("text", ["a*b + 1", "sum(a*b)", "max(a, axis=0)", "sum(a, axis=1)", "where(a > b, sin(a), b)"])
def test_loops_are_vectorized_and_parallel(text: str) -> None:
    names = {"a": np.ones((400, 400)), "b": np.ones(400)}
    remarks = swath.explain(text, names)
    assert "loop vectorized" in remarks and "loop is parallel" in remarks
    assert swath.explain(text, names, show="ir") != swath.explain(text, names, show="asm")


NAMES = {"a": np.arange(3), "b": np.ones((2, 2)), "z": np.ones(3, complex), "s": np.array(["x"]), "w": 1j, "d": {}}
REFUSALS: list[tuple[str, dict[str, Any], type[Exception], str]] = [
    ("floor(z)", {}, TypeError, "`floor` does not take complex128"),
    ("a // w", {}, TypeError, "`floor_divide` does not take int64 and complex128"),
    ("complex(z, a)", {}, TypeError, "`complex` takes a real and an imaginary part"),
    ("z", {"out": np.zeros(3)}, TypeError, "from complex128 to float64"),
    ("s == s", {}, TypeError, "`s` holds strings"),
    ("a == 'x'", {}, TypeError, "strings are not supported"),
    ("contains(s, s)", {}, TypeError, "strings are not supported"),
    ("a + d", {}, TypeError, "`d` is a `dict`"),
    ("a + b", {}, ValueError, r"`a` \(3,\), `b` \(2, 2\)"),
    ("a +", {}, SyntaxError, "invalid syntax"),
    ("", {}, SyntaxError, "invalid syntax"),
    ("a[0]", {}, ValueError, r"`a\[0\]` is not supported"),
    ("a.__class__", {}, ValueError, "not supported"),
    ("a and a", {}, TypeError, "use `&`"),
    ("0 < a < 2", {}, TypeError, "chain of comparisons"),
    ("sine(a)", {}, TypeError, "did you mean `sin`"),
    ("sqtr(a)", {}, TypeError, "did you mean `sqrt`"),
    ("asinh(a)", {}, TypeError, "did you mean `arcsinh`"),
    *[(f"{name}(a)", {}, TypeError, f"unknown function `{name}`$") for name in ("nansum", "exp2", "cumsum", "fmax")],
    ("sin(a, a)", {}, TypeError, "`sin` takes 1"),
    ("b & b", {}, TypeError, "`bitwise_and` does not take float64 and float64"),
    ("a ** -1", {}, ValueError, "negative integer powers"),
    ("2 ** -a", {}, ValueError, "negative integer powers"),
    ("a + 2**63", {}, OverflowError, "out of bounds for int64"),
    ("a + 9**9**9", {}, OverflowError, "more than 65536 bits"),
    ("a + (1 << 10**12)", {}, OverflowError, "more than 65536 bits"),
    ("-" * 100_000 + "a", {}, ValueError, "nested too deeply"),
    ("sum(" * 50 + "a" + ")" * 50, {}, ValueError, "nested more than"),
    ("sum(a, axis=1)", {}, np.exceptions.AxisError, "axis 1 is out of bounds"),
    ("max(a, a)", {}, TypeError, "`maximum` takes two arrays"),
    ("sum(a, axis=a)", {}, TypeError, "`axis` must be"),
    ("a", {"out": np.zeros(1, int)}, ValueError, r"`out` has the shape \(1,\), but the result has \(3,\)"),
    ("sum(b, 0)", {"out": np.zeros(3)}, ValueError, "`out` has the shape"),
    ("a", {"out": np.broadcast_to(0, 3)}, ValueError, "`out` is read-only"),
    ("a", {"out": [0, 0, 0]}, TypeError, "`out` must be a NumPy array"),
    ("a / 2", {"out": np.zeros(3, int)}, TypeError, "from float64 to int64"),
    ("a", {"casting": "loose"}, ValueError, "`casting` must be one of"),
]


@pytest.mark.parametrize(("text", "options", "kind", "message"), REFUSALS, ids=lambda value: str(value)[:20])
def test_refusals(text: str, options: dict[str, Any], kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message):
        evaluate(text, NAMES, **options)


def test_re_evaluate_repeats_the_last_call_of_its_thread() -> None:
    a, out = np.arange(3.0), np.zeros(3, np.int8)
    evaluate("a * 1.5", out=out, casting="unsafe")
    a = a + 1
    assert swath.re_evaluate() is out and out.tolist() == [1, 3, 4]
    with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeError, match="earlier `evaluate`"):
        pool.submit(swath.re_evaluate).result()
    del out
    assert swath.re_evaluate({"a": 3}) == 4.5
    assert swath.validate("a - 1") is None
    assert isinstance(swath.validate("a +"), SyntaxError) and isinstance(swath.validate("missing"), KeyError)
    assert swath.re_evaluate().tolist() == [0, 1, 2]


def test_the_text_is_never_run(tmp_path: Path) -> None:
    marker = tmp_path / "marker"
    with pytest.raises(ValueError, match="not supported"):
        evaluate("marker.touch()")
    assert not marker.exists()


def test_the_thread_count() -> None:
    assert (swath.set_num_threads(2), swath.get_num_threads()) == (3, 2)
    with pytest.raises(ValueError, match="at least 1"):
        swath.set_num_threads(0)
