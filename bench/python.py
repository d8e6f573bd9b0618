"""Races the Python package against Numba, numexpr and OpenBLAS. `src/python.rs` runs this, and lays out its tables.

A table is printed as its caption, then rows of cells with tabs between them, then an empty line.
"""

import math
import os
import subprocess
import sys
import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import permutations, product
from typing import Any

import numba
import numexpr
import numpy as np

import swath

SIZES = [10_000, 10_000_000]
EXPRESSIONS = [
    "2*a + 3*b",
    "a*b - 4.1*a > 2.5*b",
    "2*a + b**10",
    "0.25*a**3 + 0.75*a**2 - 1.5*a - 2",
    "sqrt(a**2 + b**2)",
    "where(a > b, a - b, c)",
    "exp(-(a - b)**2 / 2)",
    "sin(a)**2 + cos(b)**2",
    "sin(a) + arcsinh(a / b)",
    "sum((a - b)**2)",
    "sum(m, axis=0)",
    "max(m, axis=0)",
    "sum(m, axis=1)",
    "z*w + 2*z",
    "z / w",
    "abs(z)",
    "exp(1j*a) * z",
    "sum(z * conj(w))",
]
SOURCES = {
    "fold": """
        fn fold<T>(xs: &[T], op: fn(T, T) -> T) -> T {
            let mut acc = splat(identity(op));
            for i in (0..xs.len()).step_by(lanes::<T>()) { acc = op(acc, load_or(xs, i, identity(op))); }
            reduce(acc, op)
        }""",
    "saxpy": "fn saxpy(ys: &mut [f32], xs: &[f32], a: f32) { for i in 0..xs.len() { ys[i] += a * xs[i]; } }",
}
PRODUCT = """
    #[fp(contract)]
    fn {}<T>(c: &mut [T], a: &[T], b: &[T], n: usize) {{
        for {} in 0..n {{ for {} in 0..n {{ for {} in 0..n {{ c[i * n + j] += a[i * n + k] * b[k * n + j]; }} }} }}
    }}"""


def fold(xs: Any) -> Any:
    total = np.float32(0)
    for i in range(xs.size):
        total += xs[i]
    return total


def saxpy(ys: Any, xs: Any, a: Any) -> None:
    for i in range(xs.size):
        ys[i] += a * xs[i]


def prepare(contender: str, name: str) -> partial[Any]:
    """From the source to a call of the kernel on eight elements."""
    xs, ys = np.arange(8, dtype=np.float32), np.zeros(8, np.float32)
    arguments = (xs,) if name == "fold" else (ys, xs, 0.5)
    if contender == "numba":
        return partial(numba.njit(fastmath=True)(globals()[name]), *arguments)
    return partial(swath.compile(SOURCES[name])[name], *arguments, *["add"] * (name == "fold"))


def first_call(contender: str, name: str) -> float:
    start = time.thread_time()
    prepare(contender, name)()
    return time.thread_time() - start


def race(contenders: Sequence[Callable[[], Any]], rounds: int, calls: int, threads: int = 1) -> list[float]:
    """The best seconds a call of each, from samples that alternate. Only one thread can be timed by its CPU time."""
    clock = time.thread_time if threads == 1 else time.perf_counter
    samples = [[timeit.timeit(each, timer=clock, number=calls) / calls for each in contenders] for _ in range(rounds)]
    return [min(column) for column in zip(*samples, strict=True)]


def print_table(caption: str, rows: list[list[Any]]) -> None:
    print(caption, *("\t".join(map(str, row)) for row in rows), "", sep="\n", flush=True)


def calls(rounds: int) -> None:
    # For each contender, kernel and place in a new process, the seconds of its first call.
    firsts: dict[tuple[str, str, int], list[float]] = defaultdict(list)
    for _, order, contender in product(range(1 + rounds // 50), permutations(SOURCES), ["swath", "numba"]):
        times = subprocess.check_output([sys.executable, __file__, "first", contender, *order]).split()
        for place, name in enumerate(order):
            firsts[contender, name, place].append(float(times[place]))
    rows: list[list[Any]] = [["calls", "cached", "Numba", "first kernel", "× Numba", "second kernel", "× Numba"]]
    for name in SOURCES:
        pair = [prepare("swath", name), prepare("numba", name)]
        np.testing.assert_equal((pair[0](), pair[0].args[0]), (pair[1](), pair[1].args[0]))
        rows.append([name, *(seconds * 1e6 for seconds in race(pair, rounds, 2000))])
        for place in range(2):
            ours, theirs = (min(firsts[contender, name, place]) for contender in ["swath", "numba"])
            rows[-1] += [ours * 1e6, theirs / ours]
    print_table("Microseconds for a call from Python, and how many times sooner than Numba's a first call ends.", rows)


def expressions(rounds: int, threads: int) -> None:
    swath.set_num_threads(threads)
    numexpr.set_num_threads(threads)
    rows: list[list[Any]] = [[f"{threads} thread{'s' * (threads > 1)}"], *([f"`{text}`"] for text in EXPRESSIONS)]
    rows += [["geometric mean"], ["lowest"]]
    for size in SIZES:
        names = dict(zip("abc", np.random.default_rng(1).uniform(0.1, 2, (3, size)), strict=True))
        a, b, c = names.values()
        names |= {"m": a.reshape(-1, 100 if size < 1e6 else 2000), "z": a + 1j * b, "w": c - 1j * a}
        rows[0] += [f"µs at {size:,}", "× numexpr", "× NumPy"]
        ratios = []
        for row, text in zip(rows[1:], EXPRESSIONS, strict=False):
            peers: list[Callable[[], Any]] = [partial(module.evaluate, text, names) for module in (swath, numexpr)]
            peers.append(partial(eval, compile(text, text, "eval"), vars(np), names))
            for peer in peers[1:]:
                np.testing.assert_allclose(peers[0](), peer(), rtol=1e-11, atol=1e-14)
            ours, *theirs = race(peers, *((rounds, 10) if size < 1e6 else (2 + rounds // 50, 1)), threads)
            ratios.append([seconds / ours for seconds in theirs])
            row += [ours * 1e6, *ratios[-1]]
        columns = list(zip(*ratios, strict=True))
        rows[-2] += ["", *(math.prod(column) ** (1 / len(column)) for column in columns)]
        rows[-1] += ["", *map(min, columns)]
    print_table("Microseconds for `evaluate`, and its speed as a multiple of numexpr's and of NumPy's.", rows)


def products(rounds: int) -> None:
    """The plain matrix product with its loops in each order, against the OpenBLAS inside NumPy."""
    orders = ["".join(order) for order in permutations("ijk")]
    rows: list[list[Any]] = [["products", "OpenBLAS GFLOPS", *(f"`{order}`" for order in orders)]]
    module = swath.compile("".join(PRODUCT.format(order, *order) for order in orders))
    for dtype, n in product(["float32", "float64"], [200, 1000, 1024]):
        a, b = np.random.default_rng(1).random((2, n, n)).astype(dtype)
        c = np.zeros_like(a)
        kernels = [partial(module[order], c.ravel(), a.ravel(), b.ravel(), n) for order in orders]
        for kernel in kernels:
            c.fill(0)
            kernel()
            np.testing.assert_allclose(c, a @ b, rtol=1e-4)
        theirs, *ours = race([partial(np.matmul, a, b, out=c), *kernels], rounds if n < 500 else 2 + rounds // 30, 1)
        rows.append([f"{dtype}, {n:,}", 2 * n**3 / theirs / 1e9, *(theirs / seconds for seconds in ours)])
    print_table("The speed of three plain loops, in each order, as a multiple of one-thread OpenBLAS's.", rows)


def main() -> None:
    if sys.argv[1] == "first":
        print(*[first_call(sys.argv[2], name) for name in sys.argv[3:]])
        return
    rounds = int(sys.argv[1])
    versions = [f"{module.__name__} {module.__version__}" for module in (np, numba, numexpr)]
    print_table(f"Python {sys.version.split()[0]}, {', '.join(versions)}.", [])
    calls(rounds)
    products(rounds)
    for threads in sorted({1, len(os.sched_getaffinity(0))}):
        expressions(rounds, threads)


if __name__ == "__main__":
    main()
