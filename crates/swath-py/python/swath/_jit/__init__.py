"""What the compiler of `swath.jit` asks of Python."""

from . import routines
from .callables import OPERATORS, classify, get_item, method, name_of, prange
from .constants import can_change, constant, is_fixed
from .examples import Unknown, probe
from .generators import bit_generator, give_back, swap_spare
from .lists import arrays, numpy_numbers, python_numbers, tuples
from .reports import located, throw, warn_of_serial_loop
from .source import arity, binder, defaults, parse

__all__ = [
    "OPERATORS",
    "Unknown",
    "arity",
    "arrays",
    "binder",
    "bit_generator",
    "can_change",
    "classify",
    "constant",
    "defaults",
    "get_item",
    "give_back",
    "is_fixed",
    "located",
    "method",
    "name_of",
    "numpy_numbers",
    "parse",
    "prange",
    "probe",
    "python_numbers",
    "routines",
    "swap_spare",
    "throw",
    "tuples",
    "warn_of_serial_loop",
]
