"""Races `swath.jit` against Numba's `njit` on one thread, on the functions in `programs/`.

Every answer is checked against the undecorated function's. Times are the thread's CPU time.
"""

import argparse
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numba
import numpy as np
from programs import PROGRAMS, STYLES, Program, assert_close
from python import fold, print_table, race, saxpy

import swath

JITS: list[Callable[..., Any]] = [swath.jit, numba.njit]
IMPORT = "import time, numpy; start = time.thread_time(); import {}; print(time.thread_time() - start)"


@dataclass
class Times:
    first_call: float
    run: float


def first_call(program: Program, jit: Callable[..., Any]) -> tuple[Callable[..., Any], float]:
    """The inputs are tiny, so that the time is nearly all compilation. `main` has paid for each one's start-up."""
    arguments = program.arguments(program.tiny)
    start = time.thread_time()
    function = program.compiled(jit)
    function(*arguments)
    return function, time.thread_time() - start


def run(function: Callable[..., Any], arguments: tuple[Any, ...]) -> float:
    fresh = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    start = time.thread_time()
    function(*fresh)
    return time.thread_time() - start


def measure(program: Program, jits: list[Callable[..., Any]], wanted: Any, rounds: int) -> list[Times]:
    """The times of each contender, from runs that alternate."""
    functions, firsts = zip(*(first_call(program, jit) for jit in jits), strict=True)
    for function in functions:
        assert_close(program.answer(function, program.size), wanted)
    arguments = program.arguments(program.size)
    samples = [[run(function, arguments) for function in functions] for _ in range(rounds)]
    return [Times(first, min(runs)) for first, *runs in zip(firsts, *samples, strict=True)]


def race_program(name: str, rounds: int, saved: Path | None) -> tuple[Times, Times]:
    """Swath's times and Numba's. Numba's times and the right answer come from the folder `saved`, once it has them."""
    program = PROGRAMS[name]
    file = saved and saved / f"{name}.pickle"
    if file and file.exists():
        wanted, *times = pickle.loads(file.read_bytes())
        (ours,) = measure(program, [swath.jit], wanted, rounds)
        return ours, Times(*times)
    wanted = program.answer(program.function, program.size)
    ours, theirs = measure(program, JITS, wanted, rounds)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps((wanted, theirs.first_call, theirs.run)))
    return ours, theirs


def race_style(style: str, names: list[str], rounds: int, saved: Path | None) -> bool:
    """Prints a table, a row at a time. A program that fails is reported, and makes the result false."""
    print(f"Milliseconds for programs in {style}, and how many times as fast as Numba's each is.")
    print("program", "run", "× Numba", "first call", "× Numba", sep="\t")
    ratios = []
    for name in names:
        try:
            ours, theirs = race_program(name, rounds, saved)
        except Exception as error:
            print(f"{name}: {type(error).__name__}: {error}", file=sys.stderr)
            continue
        speed, sooner = theirs.run / ours.run, theirs.first_call / ours.first_call
        ratios.append((speed, sooner))
        figures = (ours.run * 1e3, speed, ours.first_call * 1e3, sooner)
        print(f"`{name}`", *(f"{figure:.4g}" for figure in figures), sep="\t", flush=True)
    columns = list(zip(*ratios, strict=True))
    print("geometric mean", *(f"\t{geometric_mean(column):.4g}" for column in columns), sep="\t")
    print("lowest", *(f"\t{min(column):.4g}" for column in columns), sep="\t", end="\n\n")
    return len(ratios) == len(names)


def import_time(module: str, rounds: int) -> float:
    command = [sys.executable, "-c", IMPORT.format(module)]
    return min(float(subprocess.check_output(command)) for _ in range(2 + rounds // 20))


def overheads(rounds: int) -> None:
    xs, ys = np.arange(8, dtype=np.float32), np.zeros(8, np.float32)
    times = {}
    calls: list[partial[Any]] = [partial(fold, xs), partial(saxpy, ys, xs, 0.5)]
    for call in calls:
        pair = [partial(jit(call.func), *call.args) for jit in JITS]
        times[f"a cached call of `{call.func.__name__}`"] = race(pair, rounds, 2000)
    times["`import`, beyond NumPy's"] = [import_time(module, rounds) for module in ("swath", "numba")]
    rows = [[label, *(f"{seconds * 1e6:.4g}" for seconds in pair)] for label, pair in times.items()]
    print_table("Microseconds that do not depend on the work.", [["overheads", "Swath", "Numba"], *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the programs whose names hold one of these, or `overheads`")
    parser.add_argument("--rounds", type=int, default=20, help="how many runs each time is the least of")
    parser.add_argument("--saved", type=Path, help="a folder that keeps Numba's times, to reuse them while tuning")
    options = parser.parse_args()
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        parser.error("set OPENBLAS_NUM_THREADS=1, since only one thread's time is counted")
    chosen = [name for name in [*PROGRAMS, "overheads"] if any(word in name for word in options.words or [""])]
    if not chosen:
        parser.error(f"no program has such a name. There are {', '.join(PROGRAMS)}")

    swath.set_num_threads(1)
    for jit in JITS:
        jit(fold)(np.ones(3))
    passed = True
    for style, module in STYLES.items():
        if names := [name for name in chosen if name in PROGRAMS and PROGRAMS[name].function.__module__ == module]:
            passed &= race_style(style, names, options.rounds, options.saved)
    if "overheads" in chosen:
        overheads(options.rounds)
    sys.exit(0 if passed else "Some programs failed, and are missing from the tables.")


if __name__ == "__main__":
    main()
