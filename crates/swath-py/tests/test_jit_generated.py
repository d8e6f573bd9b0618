"""Random functions against plain Python. `SWATH_SEED` is the first seed, and `SWATH_FUNCTIONS` says how many."""

import linecache
import os
from collections.abc import Callable
from typing import Any

import pytest
from jit_generator import generate
from jit_oracle import assert_equal, outcome
from jit_reducer import reduce

import swath

FIRST = int(os.environ.get("SWATH_SEED", "0"))
COUNT = int(os.environ.get("SWATH_FUNCTIONS", 2000 if os.environ.get("SWATH_FULL") else 50))
# The one refusal in the manual that the generator can meet: `ravel` may give a view that only NumPy knows.
KNOWN_REFUSAL = "NumPy has made a view"
MISTAKES = (ArithmeticError, IndexError, ValueError)


def load(source: str, jit: Callable[[Any], Any]) -> dict[str, Any]:
    file = f"<generated {hash(source):x}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), module := {})
    module.update({name: jit(module[name]) for name in ("f", "blend", "larger")})
    return module


def check(source: str) -> None:
    plain, compiled = load(source, lambda function: function), load(source, swath.jit)
    for k in range(4):
        other, own = plain["arguments"](k), plain["arguments"](k)
        wanted = outcome(plain["f"], other)
        try:
            got = outcome(compiled["f"], own)
        except swath.CompileError as error:
            if KNOWN_REFUSAL in str(error) or isinstance(wanted, Exception):
                return
            raise
        # A nest may hold two mistakes, and either may raise.
        if " in range(" in source and isinstance(got, MISTAKES) and isinstance(wanted, MISTAKES):
            continue
        assert_equal(got, wanted)
        if not isinstance(wanted, Exception):
            assert_equal(own, other)


def failure(source: str) -> str | None:
    """The kind of failure, if there is one."""
    try:
        check(source)
    except Exception as error:
        return f"{type(error).__name__}: {str(error).strip()[:12]}"
    return None


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_function_does_what_plain_python_does(seed: int) -> None:
    source = generate(seed)
    if kind := failure(source):
        source = reduce(source, lambda candidate: failure(candidate) == kind)
        print(source)
        check(source)
        pytest.fail(kind)
