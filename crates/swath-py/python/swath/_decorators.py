"""`swath.jit`, and the functions that it makes."""

import functools
import linecache
import pickle
import sys
import types
from collections.abc import Callable
from typing import Any, Self

from ._swath import Dispatcher

_WITHOUT_EFFECT = {"nopython", "nogil", "cache", "boundscheck", "error_model", "inline", "locals", "debug"}


class Function(Dispatcher):
    """A Python function that is compiled for the arguments that it meets. `py_func` is the original."""

    __module__ = "swath"
    __name__: str
    __qualname__: str
    _options: tuple[bool, bool]

    def __new__(cls, function: types.FunctionType, fastmath: bool, parallel: bool) -> Self:
        self = super().__new__(cls, function, fastmath, parallel)
        self._options = (fastmath, parallel)
        # The file is read now, while it is still the one that the function came from.
        linecache.checkcache(function.__code__.co_filename)
        linecache.getlines(function.__code__.co_filename, function.__globals__)
        functools.update_wrapper(self, function)
        return self

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """What was fused, vectorized, allocated or handed to NumPy on each line, for these arguments or the latest."""
        by_line: dict[tuple[str, int], dict[str, None]] = {}
        for code, number, remark in self._inspect("remarks", args, kwargs):
            by_line.setdefault((code.co_filename, number), {})[remark] = None
        paragraphs = []
        for (file, number), remarks in sorted(by_line.items()):
            heading = f"{file}:{number}: {linecache.getline(file, number).strip()}"
            paragraphs.append("\n    ".join([heading, *remarks]))
        return "\n".join(paragraphs)

    def ir(self, /, *args: Any, **kwargs: Any) -> str:
        """The optimized IR. It takes arguments as `explain` does."""
        return str(self._inspect("ir", args, kwargs))

    def asm(self, /, *args: Any, **kwargs: Any) -> str:
        """The machine code. It takes arguments as `explain` does."""
        return str(self._inspect("asm", args, kwargs))

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        return pickled(self, Function, self._options)

    def __repr__(self) -> str:
        return f"<swath.jit function {self.__qualname__}>"


def pickled(decorated: Any, make: Any, options: tuple[Any, ...]) -> Any:
    """It goes by its name, as a plain function does. Where Dask or joblib would send code, its source goes too."""
    function, cloudpickle = decorated.py_func, sys.modules.get("cloudpickle")
    is_named = getattr(sys.modules.get(function.__module__), decorated.__qualname__, None) is decorated
    if cloudpickle is None or (is_named and function.__module__ != "__main__"):
        return decorated.__qualname__
    return _unpickled, (make, cloudpickle.dumps(function), options, linecache.getlines(function.__code__.co_filename))


def _unpickled(make: Any, code: bytes, options: tuple[Any, ...], lines: list[str]) -> Any:
    function = pickle.loads(code)
    file = function.__code__.co_filename
    linecache.cache.setdefault(file, (0, None, lines, file))
    return make(function, *options)


def jit(function: Any = None, /, *, fastmath: Any = False, parallel: Any = False, **options: Any) -> Any:
    """Compiles a function of numbers and NumPy arrays at its first call with each combination of types.

    A call does what the undecorated function does, or raises an error that shows the line. It takes the arguments of
    Numba's `jit`, of which `fastmath` and `parallel` have an effect. Types come from the call, not from a signature.
    """
    if unknown := options.keys() - _WITHOUT_EFFECT:
        raise TypeError(f"`jit` has no option `{min(unknown)}`")

    def decorate(function: Callable[..., Any]) -> Function:
        function = getattr(function, "py_func", function)
        if not isinstance(function, types.FunctionType):
            raise TypeError(f"`jit` takes a Python function, not a `{type(function).__name__}`")
        return Function(function, bool(fastmath), bool(parallel))

    return decorate(function) if isinstance(function, types.FunctionType | type | Function) else decorate


njit = jit
