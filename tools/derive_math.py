#!/usr/bin/env python3
"""Derives the math library's constants and polynomials, and rewrites the end of each library file with them.

Usage: tools/derive_math.py [FILE ...], where FILE is a name such as `exp`. Needs mpmath and NumPy.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mpmath as m
import numpy as np
from minimax import fit, rounded
from mpmath import mpf

LIBRARY = Path(__file__).resolve().parent.parent / "crates/swath-lang/library/math"
MARKER = "// tools/derive_math.py writes the rest of this file.\n"

Function = Callable[[mpf], mpf]


@dataclass(frozen=True)
class Float:
    name: str
    digits: int

    def literal(self, value: mpf) -> str:
        value = float(rounded(value, self.digits))
        return str(np.float32(value)) if self.digits == 24 else repr(value)


F32, F64 = Float("f32", 24), Float("f64", 53)


def generic(doc: str, signature: str, body: Callable[[Float], list[str]]) -> str:
    single, double = ("".join(f"        {line}\n" for line in body(kind)) for kind in (F32, F64))
    return f"/// {doc}\nfn {signature} {{\n    if T::BITS == 32 {{\n{single}    }} else {{\n{double}    }}\n}}\n"


def constant(doc: str, definition: str) -> str:
    return f"/// {doc}\nconst {definition};\n"


def pieces(value: mpf, widths: list[int]) -> list[mpf]:
    """Positive numbers of these many bits whose sum is just below `value`."""
    found = []
    for width in widths:
        unit = m.ldexp(1, m.frexp(value)[1] - width)
        found.append(m.floor(value / unit) * unit)
        value -= found[-1]
    return found


def split(name: str, doc: str, value: mpf, single: list[int], double: list[int]) -> str:
    def body(kind: Float) -> list[str]:
        return [f"({', '.join(map(kind.literal, pieces(value, single if kind is F32 else double)))})"]

    return generic(doc, f"{name}<T>() -> ({', '.join('T' * len(single))})", body)


@dataclass(frozen=True)
class Series:
    """A polynomial for `function`. Its error times `weight` is the relative error of the caller's result."""

    name: str
    doc: str
    function: Function
    weight: Function
    interval: tuple[mpf, mpf]

    def lines(self, kind: Float, tolerance: float, result: Float) -> list[str]:
        """`tolerance` counts half ULPs of 1.0 in the type `result`."""
        unit = m.ldexp(1, -result.digits)
        found = fit(self.function, self.weight, self.interval, tolerance * unit, kind.digits)
        print(f"{self.name}, {kind.name}: {len(found.coefficients)} terms, error {found.error / float(unit):.3f}")
        last, *others = map(kind.literal, reversed(found.coefficients))
        steps = [f"mad({last if k == 0 else 'p'}, x, {c})" for k, c in enumerate(others)]
        return [f"let p = {step};" for step in steps[:-1]] + steps[-1:]

    def both(self, single: float, double: float) -> str:
        tolerances = {F32: single, F64: double}
        return generic(self.doc, f"{self.name}<T>(x: T) -> T", lambda kind: self.lines(kind, tolerances[kind], kind))

    def only(self, kind: Float, tolerance: float, result: Float) -> str:
        body = "".join(f"    {line}\n" for line in self.lines(kind, tolerance, result))
        return f"/// {self.doc}\nfn {self.name}(x: {kind.name}) -> {kind.name} {{\n{body}}}\n"


def around_zero(limit: mpf) -> tuple[mpf, mpf]:
    return -mpf(limit), mpf(limit)


def odd(name: str, called: str, function: Function, limit: mpf) -> Series:
    """For function(r) = r + r^3 p(r^2)."""
    return Series(
        name,
        f"({called}(r) - r) / r^3, where x = r^2 and |r| <= {float(limit):.3}.",
        lambda z: (function(m.sqrt(z)) / m.sqrt(z) - 1) / z,
        lambda z: z * m.sqrt(z) / function(m.sqrt(z)),
        (mpf(0), mpf(limit) ** 2),
    )


def even(name: str, called: str, function: Function, limit: mpf) -> Series:
    """For function(r) = 1 + r^2 p(r^2)."""
    return Series(
        name,
        f"({called}(r) - 1) / r^2, where x = r^2 and |r| <= {float(limit):.3}.",
        lambda z: (function(m.sqrt(z)) - 1) / z,
        lambda z: z / function(m.sqrt(z)),
        (mpf(0), mpf(limit) ** 2),
    )


HALF_LN2 = m.ln2 / 2 * mpf("1.001")
MANTISSA = (m.sqrt(0.5) - 1, m.sqrt(2) - 1)
LARGEST_ATANH = 3 - 2 * m.sqrt(2)
EIGHTH_TURN = m.pi / 4 * mpf("1.03")
QUARTER_TURN = m.pi / 2 * mpf("1.03")


def common() -> list[str]:
    return [
        split("ln_2", "ln(2). The first piece times any exponent is exact.", m.ln2, [15, 24], [42, 53]),
        split("quarter_pi", "pi / 4. The first piece times 1 to 4 is exact.", m.pi / 4, [22, 24], [51, 53]),
    ]


def exp() -> list[str]:
    def series(name: str) -> Series:
        doc = "(e^x - 1 - x) / x^2 for |x| <= ln(2) / 2."
        return Series(name, doc, lambda r: (m.expm1(r) - r) / r**2, lambda r: r**2 / m.exp(r), around_zero(HALF_LN2))

    return [series("series").both(0.1, 0.1), series("quick_series").both(2, 3)]


def exp2() -> list[str]:
    def series(name: str, doc: str, less: float) -> Series:
        return Series(name, doc, lambda r: (2**r - 1) / r - less, lambda r: abs(r) / 2**r, around_zero(mpf(0.5)))

    return [
        series("series", "(2^x - 1) / x - 1 / 2 for |x| <= 1 / 2.", 0.5).both(0.1, 0.1),
        series("quick_series", "(2^x - 1) / x for |x| <= 1 / 2.", 0).both(2, 3),
    ]


def exp_m1() -> list[str]:
    def series(name: str, doc: str, power: int) -> Series:
        def function(r: mpf) -> mpf:
            return (m.exp(r) - sum(r**k / m.factorial(k) for k in range(power))) / r**power

        return Series(name, doc, function, lambda r: abs(r**power / m.expm1(r)), around_zero(HALF_LN2))

    return [
        series("series", "(e^x - 1 - x - x^2 / 2) / x^3 for |x| <= ln(2) / 2.", 3).both(0.05, 0.05),
        series("quick_series", "(e^x - 1 - x) / x^2 for |x| <= ln(2) / 2.", 2).both(0.4, 0.4),
    ]


def sinh() -> list[str]:
    return [
        odd("odd_series", "sinh", m.sinh, HALF_LN2).both(0.1, 0.1),
        even("even_series", "cosh", m.cosh, HALF_LN2).both(0.03, 0.03),
    ]


def log_series(name: str, skipped: int) -> Series:
    """For 2 atanh(s), less its first terms."""
    power = 2 * skipped + 1

    def function(z: mpf) -> mpf:
        s = m.sqrt(z)
        return (2 * m.atanh(s) - sum(2 * s**k / k for k in range(1, power, 2))) / s**power

    first = " - ".join(["2 s", "2 s^3 / 3"][:skipped])
    doc = f"(ln((1 + s) / (1 - s)) - {first}) / s^{power}, where x = s^2 and |s| <= 0.172."
    return Series(name, doc, function, lambda z: z**skipped / 2, (mpf(0), LARGEST_ATANH**2))


def ln() -> list[str]:
    direct = Series(
        "direct_series",
        "(ln(1 + x) - x) / x^2 for 1 + x from sqrt(1 / 2) to sqrt(2).",
        lambda f: (m.log1p(f) - f) / f**2,
        lambda f: f**2 / m.ldexp(1, m.frexp(m.log1p(f))[1]),  # In ULPs, which saves a term.
        MANTISSA,
    )
    return [log_series("series", 1).both(0.05, 0.05), direct.only(F32, 3, F32)]


def log2() -> list[str]:
    return [split("log2_e", "1 / ln(2).", 1 / m.ln2, [24, 24], [53, 53])]


def log10() -> list[str]:
    return [
        split("log10_2", "log10(2). The first piece times any exponent is exact.", m.log10(2), [15, 24], [42, 53]),
        split("log10_e", "1 / ln(10).", 1 / m.ln10, [24, 24], [53, 53]),
    ]


def power() -> list[str]:
    short_log = Series(
        "short_log2",
        "log2((1 + s) / (1 - s)) / s, where x = s^2 and |s| <= 0.172.",
        lambda z: 2 * m.atanh(m.sqrt(z)) / m.sqrt(z) / m.ln2,
        lambda _: 150 * m.ln2**2 / 2,  # The power magnifies the error by up to ln(2^150).
        (mpf(0), LARGEST_ATANH**2),
    )
    short_exp = Series("short_exp2", "2^x for |x| <= 1 / 2.", lambda r: 2**r, lambda r: 2**-r, around_zero(mpf(0.5)))
    high, low = map(F64.literal, pieces(mpf(2) / 3, [53, 53]))
    return [
        constant("As a pair.", f"TWO_THIRDS: (f64, f64) = ({high}, {low})"),
        log_series("long_series", 2).only(F64, 0.02 / 745, F64),
        short_log.only(F64, 0.1, F32),
        short_exp.only(F64, 0.1, F32),
    ]


def angle() -> list[str]:
    words = 21
    with m.workprec(64 * words + 64):
        inverse = int(m.ldexp(1 / (2 * m.pi), 64 * (words - 1)))
    table = [f"0x{inverse >> 64 * k & (1 << 64) - 1:016x}," for k in reversed(range(words))]
    rows = "".join(f"    {' '.join(table[k : k + 5])}\n" for k in range(0, words, 5))
    short = ", ".join(map(F64.literal, pieces(m.pi / 2, [32, 32, 32, 53])))
    return [
        split("half_pi", "pi / 2.", m.pi / 2, [24] * 3, [53] * 3),
        constant(
            "pi / 2. The first three pieces times an integer below 2^21 are exact.",
            f"SHORT_HALF_PI: (f64, f64, f64, f64) =\n    ({short})",
        ),
        constant(
            "1 / (2 pi), most significant word first. The first word is the integer part.",
            f"INVERSE_TURN: [u64; {words}] = [\n{rows}]",
        ),
    ]


def sin() -> list[str]:
    cosine = Series(
        "cos_series",
        "(cos(r) - 1 + r^2 / 2) / r^4, where x = r^2 and |r| <= 0.786.",
        lambda z: (m.cos(m.sqrt(z)) - 1 + z / 2) / z**2,
        lambda z: z**2 / m.cos(m.sqrt(z)),
        (mpf(0), mpf("0.786") ** 2),
    )
    return [
        odd("sin_series", "sin", m.sin, mpf("0.786")).only(F64, 0.05, F64),
        cosine.only(F64, 0.05, F64),
        odd("short_series", "sin", m.sin, mpf("1.571")).only(F64, 0.15, F32),
        odd("quick_series", "sin", m.sin, QUARTER_TURN).both(0.3, 0.3),
    ]


def tan() -> list[str]:
    return [
        odd("short_sin", "sin", m.sin, mpf("0.786")).only(F64, 0.1, F32),
        even("short_cos", "cos", m.cos, mpf("0.786")).only(F64, 0.1, F32),
        odd("quick_sin", "sin", m.sin, EIGHTH_TURN).both(0.15, 0.15),
        even("quick_cos", "cos", m.cos, EIGHTH_TURN).both(0.15, 0.15),
    ]


def asin() -> list[str]:
    return [odd("series", "asin", m.asin, mpf(0.5)).both(0.1, 0.15)]


def atan() -> list[str]:
    return [
        odd("series", "atan", m.atan, mpf(0.5)).both(0.1, 0.1),
        odd("quick_series", "atan", m.atan, mpf(1)).both(0.5, 0.5),
    ]


def erf() -> list[str]:
    border = mpf("0.8125")
    small = Series(
        "small_series",
        "erf(r) / r - 1 + 3 r^2 / 8, where x = r^2 and |r| <= BORDER.",
        lambda z: m.erf(m.sqrt(z)) / m.sqrt(z) - 1 + 3 * z / 8,
        lambda z: m.sqrt(z) / m.erf(m.sqrt(z)),
        (mpf(0), border**2),
    )

    def large(kind: Float) -> list[str]:
        least = m.ldexp(16, -kind.digits)  # Keeps the error of the logarithm small enough to act linearly.
        interval = (mpf(0), (4 if kind is F32 else 6) - border)
        series = Series(
            "large_series", "", lambda t: m.log(4 * m.erfc(border + t)), lambda t: m.erfc(border + t) + least, interval
        )
        return series.lines(kind, 0.1, kind)

    return [
        small.both(0.1, 0.1),
        generic("ln(4 erfc(BORDER + x)), as exact as 1 - erfc needs it.", "large_series<T>(x: T) -> T", large),
    ]


def cbrt() -> list[str]:
    doc = "cbrt(1 + x) to 15 bits, for 1 + x from sqrt(1 / 2) to sqrt(2)."
    return [Series("guess", doc, lambda f: m.cbrt(1 + f), lambda f: 1 / m.cbrt(1 + f), MANTISSA).both(2**9, 2**38)]


FILES = {f.__name__: f for f in (common, exp, exp2, exp_m1, sinh, ln, log2, log10, angle, sin, tan, asin, atan, erf)}
FILES |= {"cbrt": cbrt, "pow": power}


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in FILES]:
        sys.exit(f"nothing is derived for {', '.join(unknown)}; the files are {', '.join(FILES)}")
    for name in names or FILES:
        print(f"== {name}")
        path = LIBRARY / f"{name}.swath"
        written = path.read_text().partition(MARKER)[0].rstrip()
        path.write_text("\n".join([f"{written}\n\n{MARKER}", *FILES[name]()]))


if __name__ == "__main__":
    main(sys.argv[1:])
