"""`evaluate` gives NumPy's values, types, shapes and errors: for each function, and for seeded random expressions."""

import itertools
import os
import random
import warnings
from decimal import Decimal
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import swath
from swath._syntax import BINARY_FUNCTIONS, UNARY_FUNCTIONS

IS_FULL = os.environ.get("SWATH_FULL") == "1"
DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
OPERATORS = "+ - * / // % << >> & | ^ < <= == != > >=".split()
INEXACT = """
    arccos arccosh arcsin arcsinh arctan arctan2 arctanh cos cosh exp expm1 hypot log log10 log1p log2 sin sinh tan tanh
""".split()
NUMBERS = [0, 1, 2, -1, 3, 7, -128, 255, 1000, 2**31, 2**63, 0.0, 0.1, -2.5, 1e300, float("nan"), True]
FUNCTIONS = {
    name: getattr(np, name) for name in [*UNARY_FUNCTIONS, *BINARY_FUNCTIONS, "where", "sum", "prod", "min", "max"]
}


def check(text: str, names: dict[str, Any], ulps: float = 0, zeros_have_signs: bool = True) -> None:
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        try:
            want = np.asarray(eval(text, FUNCTIONS, names))
        except (TypeError, ValueError, OverflowError):
            with pytest.raises((TypeError, ValueError, OverflowError)):
                swath.evaluate(text, names)
            return
        got = swath.evaluate(text, names)
        context = text, {name: (np.shape(x), getattr(x, "dtype", x)) for name, x in names.items()}
        assert (got.dtype, got.shape) == (want.dtype.newbyteorder("="), want.shape), context
        right = got == want
        if want.dtype.kind == "f":
            right |= abs(got.astype("g") - want) <= ulps * np.spacing(abs(want))
            right &= (np.signbit(got) == np.signbit(want)) | (not zeros_have_signs)
            right |= np.isnan(got) & np.isnan(want)
        if want.dtype.kind == "c":
            right |= abs(got - want) <= ulps * np.spacing(abs(want))
            right |= ~np.isfinite(got) & ~np.isfinite(want)
        assert right.all(), (context, np.argwhere(~right)[:3].tolist(), got[~right][:3], want[~right][:3])


def edge_values(dtype: str) -> NDArray[Any]:
    if dtype == "bool":
        return np.array([False, True])
    if "int" in dtype:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        values = [low, low + 1, high, high - 1, high // 2 + 1, -65, -7, -2, -1, 0, 1, 2, 3, 7, 8, 16, 31, 32, 63, 64]
        return np.array([x for x in values if low <= x <= high], dtype)
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 1e-3, 0.1, 0.5, 1 - info.epsneg, 1, 1.5, 2, 2.5, 7, 999.9, info.max]
    return np.array([*sizes, np.inf, *(-x for x in map(float, sizes)), -np.inf, np.nan], dtype)


def some_dtypes(seed: str) -> list[str]:
    return DTYPES if IS_FULL else ["float64", *random.Random(seed).sample(DTYPES[:-1], 4)]


@pytest.mark.parametrize("function", ["-", "+", "~", *UNARY_FUNCTIONS])
def test_each_function_of_one_operand(function: str) -> None:
    for dtype in some_dtypes(function):
        values = edge_values(dtype)
        if "float" in dtype:
            rng = np.random.default_rng(2)
            values = np.concatenate([values, rng.normal(size=2000) * 10 ** rng.uniform(-4, 4, 2000)], dtype=dtype)
        check(
            f"{function}(a)",
            {"a": values[~np.isnan(values)] if function == "signbit" else values},
            4 * (function in INEXACT),
        )


@pytest.mark.parametrize("function", ["**", *OPERATORS, *BINARY_FUNCTIONS])
def test_each_function_of_two_operands(function: str) -> None:
    text = f"{function}(a, b)" if function.isidentifier() else f"a {function} b"
    ulps, zeros_have_signs = 4 * (function in [*INEXACT, "**"]), function not in ["minimum", "maximum"]
    rng = random.Random(function)
    for first in some_dtypes(function):
        for second in DTYPES if IS_FULL else [first, rng.choice(DTYPES)]:
            a, b = edge_values(first), edge_values(second)
            b = b[b >= 0] if function == "**" and "float" not in first + second else b
            check(text, {"a": a.repeat(len(b)), "b": np.tile(b, len(a))}, ulps, zeros_have_signs)
        for number in NUMBERS if IS_FULL else rng.sample(NUMBERS, 4):
            check(text, {"a": edge_values(first), "b": number}, ulps, zeros_have_signs)
            check(text, {"a": number, "b": edge_values(first)}, ulps, zeros_have_signs)


def complex_values(dtype: str) -> NDArray[Any]:
    """Both sides of each axis, and so of each branch cut; numbers near 1; and a sample of sizes from 1e-6 to 30."""
    rng, parts = np.random.default_rng(5), [0.0, 1e-9, 0.5, 1, 2, 7]
    grid = [complex(x, y) for x, y in itertools.product([*parts, *(-float(x) for x in parts)], repeat=2)]
    sample = 10 ** rng.uniform(-6, 1.5, 600) * np.exp(2j * np.pi * rng.random(600))
    return np.concatenate([grid, sample, 1 + sample]).astype(dtype)


@pytest.mark.parametrize("function", ["-", "+", "~", *UNARY_FUNCTIONS])
def test_each_function_of_a_complex_number(function: str) -> None:
    for dtype in ["complex64", "complex128"]:
        a = complex_values(dtype)
        if function == "log1p":  # NumPy's loses the small real parts, unless it has more bits to lose.
            a = a[(abs(a) > 1e-3) & (a != -1)]
            want = np.log1p(a.astype("G"))
            allowed = 8 * np.finfo(dtype).eps * abs(want) + 3 * np.finfo("G").eps  # The last is NumPy's own error.
            assert list(a[~(abs(swath.evaluate("log1p(a)") - want) <= allowed)]) == []
        else:
            check(f"{function}(a)", {"a": a}, 8 * (function in [*INEXACT, "abs", "sign", "sqrt"]))


@pytest.mark.parametrize("function", ["**", *OPERATORS, "minimum", "maximum", "hypot"])
def test_each_function_of_two_with_a_complex_number(function: str) -> None:
    text = f"{function}(a, b)" if function.isidentifier() else f"a {function} b"
    rng, ulps = np.random.default_rng(6), {"*": 2, "/": 3, "**": 600}.get(function, 0)
    for dtype in ["complex64", "complex128"]:
        a = rng.permutation(complex_values(dtype))
        a = a[(abs(a) < 8) & (abs(a) > 1e-3)]
        others = [a[::-1], a.conj(), a.real.astype(float), a.imag.astype(np.int8), 2 - 1j, 3, -2, 0.5, 1.5]
        for b in others if IS_FULL or dtype == "complex128" else others[::2]:
            check(text, {"a": a, "b": b}, ulps)
        check(text, {"a": 1j, "b": a.real}, ulps)


def test_magnitudes_at_the_ends_of_the_range() -> None:
    for dtype in ["float32", "float64"]:
        parts = edge_values(dtype)
        a = np.stack(np.broadcast_arrays(parts[:, None], parts), axis=-1).view(np.result_type(dtype, 1j))
        check("abs(a)", {"a": a}, 2)


def test_complex_numbers_in_every_kind_of_nest() -> None:
    rng = np.random.default_rng(7)
    for dtype, shape in [("complex64", (301, 257)), ("complex128", (20, 5003)), ("complex128", (9, 3))]:
        a = rng.choice(np.array([1, -1, 1j, -1j], dtype), shape)
        names = {"a": a, "b": a[::-1, ::-1], "x": a.real[0]}
        texts = ["sum(a * b)", "sum(a, axis=0)", "prod(a, axis=1)", "max(a + x, axis=0)", "min(b)", "where(x, a, 2j)"]
        for text in [*texts, "where(a, x, 1j).imag", "a**3 + 1j**2 * b**-2"]:
            check(text, names)
        np.testing.assert_array_equal(swath.evaluate("complex(x, 2)", names), a.real[0] + 2j, strict=True)
        want = a * a + 1
        np.testing.assert_array_equal(swath.evaluate("a * a + 1", names, out=a), want)


def test_integers_of_both_signs_compare_exactly() -> None:
    names = {"a": edge_values("int64")[:, None], "b": edge_values("uint64"), "c": edge_values("uint8"), "n": -(2**70)}
    for text in ["a < b", "b <= a", "a == b", "c > n", "n >= b", "c != 256", "c < 256", "-1 == b"]:
        check(text, names)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 5, 16, 17, -1, -2, -3, -16, -2.5, 0.5, -0.5, 1.5, 2.5, 2.0, 0.3])
def test_small_powers(exponent: float) -> None:
    for dtype in some_dtypes(str(exponent)):
        values = edge_values(dtype)
        for text in [f"a ** {exponent}", "a ** n"]:
            check(text, {"a": values, "n": exponent}, 1 + abs(exponent))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_small_powers_keep_their_error_bound(dtype: str) -> None:
    rng, info = np.random.default_rng(4), np.finfo(dtype)
    for n in np.arange(-16, 16.5, 0.5).tolist() if IS_FULL else [-16, -15.5, -11, -3, -2, -1.5, -0.5, 1.5, 15, 16]:
        # Some results lie at each end of the range, subnormal ones included.
        ends = np.concatenate([rng.uniform(-info.nmant, 3, 200) + info.minexp, info.maxexp - rng.uniform(0.1, 4, 100)])
        bases = 2 ** np.concatenate([rng.uniform(-1, 1, 1500), ends / n if abs(n) > 1.1 else []])
        a = bases.astype(dtype)
        for base, got in zip(a.tolist(), swath.evaluate("a ** n").tolist(), strict=True):
            want = Decimal(base) ** int(n // 1) * (Decimal(base).sqrt() if n % 1 else 1)
            ulps = abs(Decimal(got) - want) / Decimal(float(np.spacing(a.dtype.type(want))))
            assert ulps <= abs(n) + (n < 0 and n % 1 != 0), (base, n)


def test_an_integer_divided_by_zero_warns_as_in_numpy() -> None:
    def messages(compute: Any, *arguments: Any) -> list[tuple[type, str, str]]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            compute(*arguments)
        return sorted({(warning.category, str(warning.message), warning.filename) for warning in caught}, key=str)

    texts = ["a // b", "a % b", "fmod(a, b)", "a // b + a % b", "sum(a // b)", "1 + max(a % b, axis=0)", "a // 0"]
    for dtype in DTYPES[:9] if IS_FULL else ["int8", "int64", "uint32"]:
        for size, pair in itertools.product([1, 70, 300_001], [(7, 2), (7, 0), (0, 0)]):
            names = {"a": np.ones((size, 2), dtype), "b": np.ones((size, 2), dtype)}
            names["a"][size // 2, 1], names["b"][size // 2, 1] = pair
            for text in [*texts, "a / b"]:
                want = messages(eval, compile(text, __file__, "eval"), dict(FUNCTIONS), names)
                assert messages(swath.evaluate, text, names) == want, (text, dtype, size, pair)
    a = np.arange(3)
    assert messages(swath.evaluate, "a // 0", {"a": a[:0]}) == []
    with np.errstate(divide="ignore"):
        assert messages(swath.evaluate, "a // a", {"a": a}) == []
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError, match="divide by zero .* floor_divide"):
        swath.evaluate("a // a")


def test_every_float16_survives_and_rounds_as_in_numpy() -> None:
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    for text in ["a", "a * 0.7", "a + 65000", "a / 3000"]:
        check(text, {"a": halves})
    finite = np.sort(halves[np.isfinite(halves)]).astype(float)
    ties = (finite[1:] + finite[:-1]) / 2
    doubles = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), [65519.9, 65520, 1e300]])
    with np.errstate(all="ignore"):
        want = doubles.astype(np.float16)
    assert swath.evaluate("doubles", out=np.empty_like(want)).tobytes() == want.tobytes()


def random_array(rng: random.Random, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    """Its values include the edge cases, and its layout is any that NumPy has."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    steps = [rng.choice([1, 1, 1, 1, -1, 2, 3, -2, 5]) for _ in shape]
    order = rng.sample(range(len(shape)), len(shape)) if rng.random() < 0.4 else list(range(len(shape)))
    outer = [shape[axis] * abs(steps[axis]) for axis in order]
    stored = np.dtype(dtype).newbyteorder() if rng.random() < 0.1 else np.dtype(dtype)
    offset = int(rng.random() < 0.1)
    memory = np.zeros(offset + int(np.prod(outer)) * stored.itemsize, np.uint8)[offset:].view(stored).reshape(outer)
    array = memory.transpose(np.argsort(order).tolist())[(*(slice(None, None, step) for step in steps), ...)]
    ordinary = numbers.normal(0, 9, shape) if "float" in dtype else numbers.integers(-20, 20, shape)
    array[...] = np.where(
        numbers.random(shape) < 0.1, numbers.choice(edge_values(dtype), shape), ordinary.astype(dtype)
    )
    return array


def random_shape(rng: random.Random) -> tuple[int, ...]:
    if rng.random() < 0.15:
        return rng.choice([(70_001,), (301, 257), (3, 30_011), (30_011, 3), (41, 9, 211)])
    return tuple(rng.choice([0, 1, 1, 2, 2, 3, 3, 5, 5, 8, 8, 9, 17, 33, 70]) for _ in range(rng.randint(0, 3)))


def random_operands(rng: random.Random, shape: tuple[int, ...], dtypes: list[str]) -> dict[str, Any]:
    def part() -> tuple[int, ...]:
        return tuple(rng.choice([1, n, n]) for n in shape[rng.randint(0, len(shape)) :])

    return {name: random_array(rng, rng.choice([shape, part()]), rng.choice(dtypes)) for name in "abc"}


def random_text(rng: random.Random, depth: int) -> str:
    """Each operation has an array among its operands and is rounded correctly, so there is one right answer."""
    if depth == 0:
        return rng.choice("abc")
    first, second = random_text(rng, depth - 1), random_text(rng, rng.randrange(depth))
    pair = rng.sample([first, rng.choice([second, second, second, "x", "(x * 2 - 1)", "3", "0.25"])], 2)
    match rng.randrange(10):
        case 0:
            return f"{rng.choice('- ~ abs sqrt floor ceil round trunc sign isnan isinf copy'.split())}({first})"
        case 1:
            return f"where({second} > 1, {first}, {rng.choice(['1', '0.5', random_text(rng, depth - 1)])})"
        case 2:
            return f"{rng.choice(['fmod', 'nextafter'])}({pair[0]}, {pair[1]})"
    return f"({pair[0]} {rng.choice([*OPERATORS, *'+-*+-*/'])} {pair[1]})"


@pytest.mark.parametrize("seed", range(100 if IS_FULL else 8))
def test_random_expressions(seed: int) -> None:
    rng = random.Random(seed)
    for _ in range(25):
        names = random_operands(rng, random_shape(rng), rng.sample(DTYPES, 2))
        check(random_text(rng, rng.randint(1, 3)), {**names, "x": rng.choice([2, -3, 100, 1.5])})


@pytest.mark.parametrize("seed", range(50 if IS_FULL else 6))
def test_random_reductions(seed: int) -> None:
    rng = random.Random(seed)
    for _ in range(25):
        shape, dtype, function = random_shape(rng), rng.choice(DTYPES), rng.choice(["sum", "prod", "min", "max"])
        if (dtype, function) == ("float16", "sum") and max(shape, default=0) > 2048:
            dtype = "float32"  # NumPy's running sum would stop growing.
        names = random_operands(rng, shape, [dtype])
        if "float" in dtype and function in ["sum", "prod"]:
            # With these values every order gives the same result.
            for array in names.values():
                array[...] = np.where(array > 0, 1, -1)
        axis = rng.choice([None, *range(-len(shape), len(shape))])
        check(f"{function}({rng.choice(['a', 'a * b', 'a > b', 'where(a, b, c)'])}, axis={axis})", names, 0, False)


@pytest.mark.parametrize("seed", range(30 if IS_FULL else 3))
def test_random_outputs(seed: int) -> None:
    rng = random.Random(seed)
    for _ in range(25):
        shape, dtype = random_shape(rng), rng.choice(DTYPES)
        names = random_operands(rng, shape, [dtype])
        out = random_array(rng, shape, rng.choice([dtype, dtype, "float64", "float16"]))
        if out.dtype == dtype:
            names["c"] = rng.choice([out, out, np.flip(out), out[:1] if shape else out])
        with np.errstate(all="ignore"):
            want = np.broadcast_to(names["a"] * names["b"] + names["c"], shape).astype(out.dtype)
        assert swath.evaluate("a * b + c", names, out=out) is out
        np.testing.assert_array_equal(out, want)
