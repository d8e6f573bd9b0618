"""The dtypes for the element types that NumPy lacks."""

import importlib
from typing import Any

import numpy as np

int128 = np.dtype([("low", np.uint64), ("high", np.int64)], align=True)
"""The elements of `&[i128]`, each `high * 2**64 + low`. Arrow's `decimal128` has the same bytes."""
uint128 = np.dtype([("low", np.uint64), ("high", np.uint64)], align=True)
"""The elements of `&[u128]`."""
WIDE = {"i128": int128, "u128": uint128}


def of(name: str) -> np.dtype[Any]:
    """The dtype for `bf16`, `i128` or `u128`."""
    if name in WIDE:
        return WIDE[name]
    try:
        dtype: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        raise ImportError(
            "an array of `bf16` has the dtype `ml_dtypes.bfloat16`: run `pip install ml_dtypes`"
        ) from None
    return dtype


def name(dtype: np.dtype[Any]) -> str | None:
    """Undoes `of`."""
    if dtype.name == "bfloat16" and dtype.itemsize == 2:
        return "bf16"
    return next((name for name, wide in WIDE.items() if dtype == wide), None)
