"""Tries a call of NumPy on small examples, to learn the type of its result."""

import copy
import operator
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .generators import is_generator


class Unknown(NamedTuple):
    """A number of this class, or an array of this dtype. An extent is `None` where it is known only at run time."""

    kind: Any
    shape: Any


def probe(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, bool, bool]:
    """The result of a call on examples, whether that writes an array, and whether it gives a view of one."""
    if function is operator.setitem:
        return None, True, False
    owner = getattr(function, "__self__", None)
    if is_generator(owner):
        # The user's stream must not move.
        function = getattr(copy.deepcopy(owner), function.__name__)
    elif getattr(np.random, name := getattr(function, "__name__", ""), None) is function:
        function = getattr(np.random.RandomState(), name, function)

    def attempt(size: int, number: int, writes: bool, order: Any) -> tuple[Any, bool]:
        arrays: list[Any] = []
        given, named = _example((arguments, tuple(keywords.values())), size, number, (writes, order), arrays)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            result = function(*given, **dict(zip(keywords, named, strict=True)))
        parts = [part for part in (result if isinstance(result, tuple) else (result,)) if isinstance(part, np.ndarray)]
        return result, any(np.may_share_memory(part, array) for part in parts for array in arrays)

    failures = []
    for size, number in ((3, 1), (2, 1), (3, 3), (1, 1), (4, 2), (3, 0)):
        for writes in (False, True):
            try:
                result, views = attempt(size, number, writes, "C")
                return result, writes, views or attempt(size, number, writes, "F")[1]
            except Exception as failure:
                failures.append(failure)
    raise failures[0]


def _example(value: Any, size: int, number: int, kind: tuple[bool, Any], arrays: list[Any]) -> Any:
    """`kind` says whether its arrays may be written, and their order."""

    def each(parts: Any) -> Iterator[Any]:
        return (_example(part, size, number, kind, arrays) for part in parts)

    if isinstance(value, Unknown) and value.shape is None:
        return value.kind(number if issubclass(value.kind, int | np.integer) else 0.5)
    if isinstance(value, Unknown):
        shape = [size if extent is None else extent for extent in value.shape]
        # A matrix is positive definite, a list of floats is one of probabilities, and integers are valid indexes.
        array = np.zeros(shape, value.kind) + (
            np.eye(shape[-2], shape[-1]) if len(shape) > 1 else 1 / max(*shape, 1, 1)
        )
        arrays.append(array.astype(value.kind, kind[1]))
        arrays[-1].flags.writeable = kind[0]
        return arrays[-1]
    if isinstance(value, slice):
        return slice(*each((value.start, value.stop, value.step)))
    return type(value)(each(value)) if type(value) in (tuple, list) else value
