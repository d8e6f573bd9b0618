"""Ordinary Python functions with seeded inputs, on which `jit.py` races `swath.jit` against Numba.

Each is written as people write for Numba, and with no regard to what Swath compiles well.
"""

from . import in_loops, in_numpy
from .program import PROGRAMS, Program, assert_close

STYLES = {"NumPy's style": in_numpy.__name__, "the style of loops": in_loops.__name__}

__all__ = ["PROGRAMS", "STYLES", "Program", "assert_close"]
