"""The programs of the benchmark against Numba, at a tiny size, against plain Python."""

import sys
from pathlib import Path

import pytest

import swath

sys.path.append(str(Path(__file__).parents[3] / "bench"))

from programs import PROGRAMS, Program, assert_close  # noqa: E402


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=list(PROGRAMS))
def test_a_program_gives_the_answer_of_plain_python(program: Program) -> None:
    wanted = program.answer(program.function, program.tiny)
    assert_close(program.answer(program.compiled(swath.jit), program.tiny), wanted)
