"""Puts the items of a list together from its columns."""

import math
from typing import Any

import numpy as np

python_numbers, numpy_numbers = np.ndarray.tolist, list


def tuples(kind: Any, *columns: list[Any]) -> list[Any]:
    return [tuple.__new__(kind, items) for items in zip(*columns, strict=True)]


def arrays(starts: Any, *columns: Any) -> list[Any]:
    *extents, pool = (*(column.tolist() for column in columns[:-1]), columns[-1])
    rows = zip(starts.tolist(), *extents, strict=True)
    return [pool[start : start + math.prod(shape)].reshape(shape) for start, *shape in rows]
