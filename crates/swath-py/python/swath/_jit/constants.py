"""Which objects code can be compiled for, and which must be checked or passed at each call."""

import enum
import types
from typing import Any

import numpy as np

from .generators import is_generator


def constant(value: Any, known: dict[Any, Any]) -> Any:
    """An argument that is neither a number, an array, a tuple nor a list. Code is compiled for the very object."""
    if isinstance(value, str | bytes | np.dtype):
        if len(known) > 1024:
            known.clear()
        return known.setdefault((type(value), value), value)
    if callable(value) or isinstance(value, enum.Enum | types.ModuleType) or is_generator(value):
        return value
    cure = "convert it with `np.asarray`" if hasattr(value, "__array__") else "pass numbers, arrays or tuples of those"
    raise TypeError(f"a compiled function cannot take a `{type(value).__name__}`: {cure}")


def can_change(value: Any) -> bool:
    """Whether its content can differ between two calls, though it stays the same object."""
    if isinstance(value, tuple):
        return any(map(can_change, value))
    return isinstance(value, np.ndarray | list | dict | set | bytearray) or (
        hasattr(value, "__array__") and not isinstance(value, np.generic | type)
    )


def is_fixed(holder: Any, attribute: Any) -> bool:
    """Whether an attribute needs no check on each call."""
    home = holder.__name__ if isinstance(holder, types.ModuleType) else type(holder).__module__
    if home.partition(".")[0] in ("numpy", "math", "cmath", "operator", "random", "scipy", "swath"):
        return not can_change(attribute)
    return isinstance(holder, str | int | float | complex) or isinstance(attribute, types.MethodType)
