"""Prints NumPy's reductions for fold.rs, one a line: type, operator, elements, result, allowed error."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

NUMBERS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
BITS = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
TYPES = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"]
LENGTHS = range(131)

rng = np.random.default_rng(0)


def integers(dtype: np.dtype[Any], operator: str, length: int) -> NDArray[Any]:
    """Elements of which each is likely to matter: a product stays odd, and `and` and `or` do not saturate."""
    xs = np.frombuffer(rng.bytes(length * dtype.itemsize), dtype)
    if operator in ("and", "or"):
        bits = 8 * dtype.itemsize
        rare = rng.random(length) < bits / (2 * length + 1)
        sparse: NDArray[Any] = (rare.astype(dtype) << rng.integers(bits, size=length).astype(dtype)).astype(dtype)
        return ~sparse if operator == "and" else sparse
    return xs | dtype.type(1) if operator == "mul" else xs


def floats(dtype: np.dtype[Any], operator: str, length: int) -> Iterator[NDArray[Any]]:
    """Elements near 1 and -1, and then the same with a NaN, or for a comparison with only one sign."""
    xs = (rng.uniform(0.7, 1.4, length) * rng.choice([-1, 1], length)).astype(dtype)
    yield xs
    if length:
        yield np.where(np.arange(length) == rng.integers(length), dtype.type("nan"), xs)
    if operator in ("min", "max"):
        yield abs(xs) if operator == "min" else -abs(xs)


def reduce(xs: NDArray[Any], operator: str) -> tuple[NDArray[Any], float]:
    is_float = xs.dtype.kind == "f"
    low, high = (-np.inf, np.inf) if is_float else (np.iinfo(xs.dtype).min, np.iinfo(xs.dtype).max)
    start = {"min": {"initial": high}, "max": {"initial": low}}.get(operator, {})
    function: Any = (NUMBERS | BITS)[operator]
    result = np.array(function.reduce(xs, dtype=xs.dtype, **start), xs.dtype)
    if not is_float or operator in ("min", "max"):
        return result, 0.0
    # Any order of n roundings is within this of any other.
    scale = abs(xs).sum() if operator == "add" else abs(result)
    return result, float(len(xs) * np.finfo(xs.dtype).eps * scale)


def main() -> None:
    for name in TYPES:
        dtype = np.dtype(f"{name[0]}{int(name[1:]) // 8}")
        for operator in NUMBERS if dtype.kind == "f" else NUMBERS | BITS:
            for length in LENGTHS:
                for xs in floats(dtype, operator, length) if dtype.kind == "f" else [integers(dtype, operator, length)]:
                    result, error = reduce(xs, operator)
                    print(name, operator, xs.tobytes().hex(), int.from_bytes(result.tobytes(), "little"), error)


if __name__ == "__main__":
    main()
