"""What a call means to the compiler: a built-in, a routine, a function to inline, or a call of NumPy."""

import math
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from . import intrinsics, routines
from .generators import is_generator, is_pythons_generator

get_item = operator.getitem

OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "matmul": operator.matmul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "left_shift": operator.lshift,
    "right_shift": operator.rshift,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_and": operator.and_,
    "invert": operator.invert,
    "positive": operator.pos,
    "negative": operator.neg,
    "absolute": abs,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "in": lambda item, items: item in items,
    "not in": lambda item, items: item not in items,
}


def prange(*bounds: int) -> range:
    """A `range` whose iterations run on all cores, in a function that is compiled with `parallel=True`."""
    return range(*bounds)


_MATH = {
    **{name: name for name in "sqrt exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan sinh cosh tanh".split()},
    **{name: name for name in "hypot copysign fmod fabs erf isnan isinf isfinite degrees radians".split()},
    **{name: "arc" + name[1:] for name in "asin acos atan atan2 asinh acosh atanh".split()},
    "pow": "power",
}
_BUILT_IN = (range, enumerate, zip, reversed, len, abs, pow, min, max, int, float, bool, complex, tuple, list, slice)
_SAME_NAME = """zeros ones full zeros_like ones_like full_like eye identity array copy asarray astype arange linspace
    ndim shape size result_type transpose reshape ravel expand_dims flip diag trace real imag concatenate append roll
    hstack where clip outer diff round sum prod amax amin any all count_nonzero mean var std cumsum cumprod argmax
    argmin dot searchsorted ascontiguousarray ndenumerate swapaxes atleast_1d atleast_2d"""
_ROUTINES: dict[Any, Any] = {
    **{getattr(np, name): getattr(routines, name) for name in _SAME_NAME.split()},
    np.empty: routines.zeros,
    np.ndarray: routines.zeros,
    np.empty_like: routines.zeros_like,
    np.max: routines.amax,
    np.min: routines.amin,
    np.around: routines.round,
    np.linalg.norm: routines.norm,
    sum: routines.python_sum,
    any: routines.python_any,
    all: routines.python_all,
    round: routines.python_round,
    sorted: routines.python_sorted,
    divmod: routines.python_divmod,
    math.floor: routines.math_floor,
    math.ceil: routines.math_ceil,
}
_DRAWS = {
    **{name: getattr(routines, "draw_" + name) for name in "random uniform randn normal exponential randint".split()},
    **dict.fromkeys(("rand", "random_sample"), routines.draw_random),
    "standard_normal": routines.draw_randn,
}
_KINDS: dict[Any, tuple[str, Any]] = {
    **{
        function: (function.__name__, function)
        for function in (*_BUILT_IN, isinstance, type, print, prange, np.ndindex)
    },
    **{getattr(math, name): ("math", ufunc) for name, ufunc in _MATH.items()},
    **{function: ("routine", routine) for function, routine in _ROUTINES.items()},
    math.trunc: ("int", int),
}
_PURE = {len, abs, pow, min, max, int, float, bool, complex, isinstance, round, divmod, str}
_PURE |= {np.dtype, np.finfo, np.iinfo, np.issubdtype, np.promote_types, np.result_type, np.can_cast}
_HAVE_EFFECTS = {np.save, np.savez, np.savez_compressed, np.savetxt, np.load, np.loadtxt, np.fromfile, np.seterr}
_HAVE_EFFECTS |= {np.ndarray.tofile, np.ndarray.resize, np.ndarray.setflags, np.set_printoptions}


def classify(function: Any) -> tuple[str, Any, bool]:
    """How a call is compiled, a detail for that, and whether Python may make it at once, given constants."""
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    home = getattr(function, "__module__", None) or type(getattr(function, "__objclass__", owner)).__module__
    is_hashable = type(function).__hash__ is not None
    is_pure = is_hashable and function in _PURE or home in ("math", "cmath") or isinstance(owner, str | np.dtype)
    if is_hashable and function in _KINDS:
        return *_KINDS[function], is_pure
    if isinstance(function, np.ufunc):
        return "ufunc" if function.nout == 1 and getattr(np, name, None) is function else "numpy", function, True
    if isinstance(owner, np.ufunc) and hasattr(routines, "ufunc_" + name):
        return "bound", (getattr(routines, "ufunc_" + name), owner), False
    if hasattr(type(function), "_dtypes_for"):
        return "bound", (routines.vectorized, function), False
    if hasattr(type(owner), "_dtypes_for"):
        return "numpy", function, name == "_dtypes_for"
    if isinstance(function, type) and issubclass(function, np.number | np.bool):
        return "cast", function, True
    if isinstance(function, type) and issubclass(function, tuple) and hasattr(function, "_fields"):
        return "record", function, False
    if isinstance(owner, str) or function is str or isinstance(function, type) and issubclass(function, BaseException):
        return "deferred", function, is_pure
    if home == intrinsics.__name__:
        return "intrinsic", name, False
    if home == routines.__name__:
        return "routine", function, False
    if name in _DRAWS and is_generator(owner):
        # A `Generator` has other algorithms for all but its uniform numbers.
        if type(owner) is np.random.RandomState or (type(owner) is np.random.Generator and name == "random"):
            return "bound", (_DRAWS[name], owner), False
    if is_pythons_generator(owner):
        return ("bound", (_DRAWS[name], owner), False) if name in ("random", "uniform") else ("numpy", function, False)
    is_of_arrays = getattr(function, "__objclass__", None) is np.ndarray
    if (
        home.partition(".")[0] in ("numpy", "scipy", "math", "cmath") or is_of_arrays
    ) and function not in _HAVE_EFFECTS:
        return "numpy", function, is_pure
    if isinstance(function, types.FunctionType):
        return "function", function, False
    return "refused", f"`{name_of(function)}`", is_pure


def method(is_of_list: bool, name: str) -> Any:
    """The function that takes the receiver as its first argument, or `None`."""
    if is_of_list:
        return intrinsics.append if name == "append" else getattr(routines, "list_" + name, getattr(list, name, None))
    name = "conjugate" if name == "conj" else name
    function = getattr(np, name, None)
    is_the_same = hasattr(np.ndarray, name) and function in _ROUTINES and name != "clip"
    return getattr(routines, "array_" + name, function if is_the_same else getattr(np.ndarray, name, None))


def name_of(function: Any) -> str:
    return str(getattr(function, "__qualname__", None) or getattr(function, "__name__", function))
