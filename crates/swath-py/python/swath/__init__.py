"""A JIT compiler for portable SIMD: kernels in the Swath language, and fused expressions, on NumPy arrays.

>>> import numpy as np, swath
>>> m = swath.compile("fn scale<T>(xs: &mut [T], by: T) { for i in 0..xs.len() { xs[i] *= by; } }")
>>> a = np.arange(3.0)
>>> m.scale(a, 2)
>>> swath.evaluate("sum(a**2)")
array(20.)
"""

from ._decorators import Function, jit, njit
from ._dtypes import int128, uint128
from ._errors import CompileError, CompileWarning, Error, Trap, UnavailableError, UsageError
from ._jit import prange
from ._module import Module, compile, load
from ._swath import (
    Canceller,
    Kernel,
    __version__,
    evaluate,
    explain,
    get_num_threads,
    re_evaluate,
    set_num_threads,
    validate,
)
from ._ufuncs import Ufunc, guvectorize, vectorize

__all__ = [
    "Canceller",
    "CompileError",
    "CompileWarning",
    "Error",
    "Function",
    "Kernel",
    "Module",
    "Trap",
    "Ufunc",
    "UnavailableError",
    "UsageError",
    "__version__",
    "compile",
    "evaluate",
    "explain",
    "get_num_threads",
    "guvectorize",
    "int128",
    "jit",
    "load",
    "njit",
    "prange",
    "re_evaluate",
    "set_num_threads",
    "uint128",
    "validate",
    "vectorize",
]
