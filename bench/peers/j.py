"""Times NumPy and numexpr for the J benchmark, on the data of `src/j.rs`.

Each line of input is a shape of three lengths, a library, an expression and a number of calls, with tabs between them.
The answer is the seconds of CPU time that the calls took, and the sum of the result.
"""

import functools
import sys
import time
from typing import Any

import numexpr
import numpy as np


@functools.cache
def names(shape: tuple[int, ...]) -> dict[str, Any]:
    k = np.arange(np.prod(shape)) * 7919 % 10007
    x, y = k / 10007, k[::-1] / 10007
    return {"k": k, "x": x, "y": y, "m": x.reshape(-1, shape[2]), "t": x.reshape(shape), "a": 2.5, "b": 1.5}


def measure(shape: str, library: str, expression: str, calls: str) -> tuple[float, float]:
    scope = names(tuple(map(int, shape.split())))
    source = expression if library == "NumPy" else f"evaluate({expression!r}, scope)"
    call = eval(f"lambda: {source}", {"np": np, "evaluate": numexpr.evaluate, "scope": scope, **scope})
    total = float(np.sum(call()))
    start = time.thread_time()
    for _ in range(int(calls)):
        call()
    return time.thread_time() - start, total


def main() -> None:
    numexpr.set_num_threads(1)
    print(f"NumPy {np.__version__} and numexpr {numexpr.__version__}", flush=True)
    for line in sys.stdin:
        print(*measure(*line.split("\t")), flush=True)


if __name__ == "__main__":
    main()
