"""`swath.vectorize` and `swath.guvectorize`. Each makes real ufuncs of NumPy, whose loops `swath.jit` compiles."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ._decorators import Function, jit, pickled
from ._jit import prange
from ._swath import make_ufunc

# Numba's names that NumPy lacks, or takes for another type.
_TYPE_NAMES = {"boolean": "bool", "b1": "bool", "float_": "float32", "uintc": "uint32", "intc": "int32"}
# NumPy's codes.
_IDENTITIES: dict[Any, int] = {0: 0, 1: 1, None: -1, "reorderable": -2}

Types = tuple[tuple[np.dtype[Any], bool], ...]
"""For each operand, with the outputs last: its dtype, and whether the function takes it as an array."""


def _types(signature: Any) -> Types:
    """Reads `"f8(f8, i8)"` or `"void(f8[:], f8[:])"`, or what Numba's own types print as."""
    text = str(signature).replace(" ", "")
    text = re.sub(r"[aA]rray\((\w+),[^)]*\)", r"\1[]", text)
    if "->" not in text:
        text = re.sub(r"^(\w+)(\(.*)", r"\2\1", text)
    parts = [part for part in re.findall(r"(\w+)(\[[^]]*\])?", text) if part[0] not in ("void", "none")]
    try:
        return tuple((np.dtype(_TYPE_NAMES.get(name, name)), bool(axes)) for name, axes in parts)
    except TypeError as error:
        raise TypeError(f"the signature `{signature}` has a type that is no number: {error}") from None


def _dtype(operand: Any) -> np.dtype[Any]:
    return np.asarray(operand).dtype.newbyteorder("=")


@jit
def _result(kernel: Any, operands: Any, is_called: bool) -> Any:
    """A number of the type of the kernel's result, which a variable takes on both of its paths."""
    result = False
    if is_called:
        result = kernel(*operands)
    return result


def _loop(kernel: Function, are_arrays: tuple[bool, ...], returns: bool, is_parallel: bool) -> Any:
    def loop(*operands: Any) -> None:
        for i in prange(len(operands[0])):
            arguments: Any = ()
            for operand, is_array in zip(operands, are_arrays):  # noqa: B905
                arguments += (operand[i, None] if is_array and operand.ndim == 1 else operand[i],)
            if returns:
                operands[-1][i] = np.astype(kernel(*arguments), operands[-1].dtype)
            else:
                kernel(*arguments)

    return jit(loop, parallel=is_parallel)


class Ufunc:
    """A function that broadcasts as NumPy's ufuncs do. `py_func` is the original."""

    __module__ = "swath"
    __name__: str
    __qualname__: str

    def __init__(self, function: Any, signatures: Any, layout: str | None, options: dict[str, Any]) -> None:
        self._recipe, options = (signatures, layout, options), dict(options)
        target, self.identity = options.pop("target", "cpu"), options.pop("identity", None)
        if target not in ("cpu", "parallel") or self.identity not in _IDENTITIES:
            raise ValueError('`target` must be "cpu" or "parallel", and `identity` 0, 1, None or "reorderable"')
        options.pop("writable_args", None)
        self._kernel, self._is_parallel = jit(**options)(function), target == "parallel"
        self.py_func, self.signature = self._kernel.py_func, layout and layout.replace(" ", "")
        functools.update_wrapper(self, self.py_func)
        count = self.py_func.__code__.co_argcount
        sides = [re.findall(r"\((.*?)\)", side) for side in (self.signature or "()" * count + "->()").split("->")]
        self.nin, self.nout, self.nargs = len(sides[0]), sum(map(len, sides[1:])), sum(map(len, sides))
        self._cores = [re.findall(r"\w+", core) for side in sides for core in side]
        self._loops = [_types(one) for one in (signatures if isinstance(signatures, list) else [signatures]) if one]
        if (layout and count != self.nargs) or any(len(types) not in (count, self.nargs) for types in self._loops):
            raise TypeError(f"`{self.__name__}` has {count} parameters, and a signature or its layout does not")
        self._ufuncs: dict[Any, Any] = {}
        self._compiled: list[Function] = []

    def _completed(self, types: Types) -> Types:
        """With the type of the result, if that is left out."""
        if len(types) == self.nargs:
            return types
        example = _result(self._kernel, tuple(dtype.type() for dtype, _ in types), False)
        return (*types, (_dtype(example), False))

    def _ufunc(self, operands: Any) -> Any:
        """Without signatures, each combination of dtypes has a ufunc of its own."""
        may_write = bool(self.signature) and all(a.flags.writeable for a in operands if isinstance(a, np.ndarray))
        dtypes = () if self._loops else tuple(map(_dtype, operands))
        if (dtypes, may_write) not in self._ufuncs:
            if not self._loops and len(dtypes) != (self.nargs if self.signature else self.nin):
                raise TypeError(f"`{self.__name__}` has no signature, so it takes exactly its function's arguments")
            names, loops = list(dict.fromkeys(name for core in self._cores for name in core)), []
            for types in map(self._completed, self._loops or [tuple((dtype, False) for dtype in dtypes)]):
                described = [
                    (dtype, [names.index(name) for name in core], may_write or number >= self.nin)
                    for number, ((dtype, _), core) in enumerate(zip(types, self._cores, strict=True))
                ]
                are_arrays = tuple(is_array or number >= self.nin for number, (_, is_array) in enumerate(types))
                taken = are_arrays if self.signature else are_arrays[:-1]
                self._compiled.append(_loop(self._kernel, taken, not self.signature, self._is_parallel))
                loops.append((self._compiled[-1], described))
            made = make_ufunc(self.__name__, self.signature, self.nin, _IDENTITIES[self.identity], loops)
            self._ufuncs[dtypes, may_write] = made
        return self._ufuncs[dtypes, may_write]

    @property
    def types(self) -> list[str]:
        """Those of its loops, as NumPy writes them."""
        ufuncs = [self._ufunc(())] if self._loops else self._ufuncs.values()
        return list(dict.fromkeys(types for ufunc in ufuncs for types in ufunc.types))

    @property
    def ntypes(self) -> int:
        return len(self.types)

    def _run(self, method: str, operands: tuple[Any, ...], *args: Any, **kwargs: Any) -> Any:
        for operand in operands:
            # Dask and xarray get this object, which pickles, and not the ufunc inside.
            if not isinstance(operand, np.ndarray) and hasattr(operand, "__array_ufunc__"):
                result = operand.__array_ufunc__(self, method, *args, **kwargs)
                if result is not NotImplemented:
                    return result
        return getattr(self._ufunc(operands), method)(*args, **kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        out = kwargs.get("out", ()) if self.signature else ()
        operands = args + (out if isinstance(out, tuple) else (out,)) if self.signature else args[: self.nin]
        return self._run("__call__", operands, *args, **kwargs)

    def reduce(self, array: Any, *args: Any, **kwargs: Any) -> Any:
        return self._run("reduce", (array, array), array, *args, **kwargs)

    def accumulate(self, array: Any, *args: Any, **kwargs: Any) -> Any:
        return self._run("accumulate", (array, array), array, *args, **kwargs)

    def reduceat(self, array: Any, *args: Any, **kwargs: Any) -> Any:
        return self._run("reduceat", (array, array), array, *args, **kwargs)

    def outer(self, a: Any, b: Any, **kwargs: Any) -> Any:
        return self._run("outer", (a, b), a, b, **kwargs)

    def at(self, array: Any, indices: Any, *others: Any) -> None:
        self._run("at", (array, *others), array, indices, *others)

    def _dtypes_for(self, *dtypes: Any) -> tuple[Any, ...]:
        """Those of the loop that operands of these dtypes run in, for a compiled caller."""
        ufunc = self._ufunc([np.dtype(dtype).type() for dtype in dtypes])
        return tuple(ufunc.resolve_dtypes((*dtypes, None)))

    def explain(self) -> str:
        """What `Function.explain` says of each loop that has run."""
        return "\n\n".join(loop.explain() for loop in self._compiled if loop._is_compiled())

    def __reduce__(self) -> Any:
        return pickled(self, Ufunc, self._recipe)

    def __repr__(self) -> str:
        return f"<swath ufunc {self.__qualname__}>"


def vectorize(signatures: Any = None, /, **options: Any) -> Any:
    """Makes a ufunc of a function of numbers. It takes Numba's arguments, and without signatures any dtypes."""
    if callable(signatures) and hasattr(signatures, "__name__"):
        return Ufunc(signatures, None, None, options)
    return lambda function: Ufunc(function, signatures, None, options)


def guvectorize(*arguments: Any, **options: Any) -> Callable[[Any], Ufunc]:
    """Makes a generalized ufunc of a function that writes its last arguments. Give it signatures and a layout."""
    *signatures, layout = arguments
    return lambda function: Ufunc(function, signatures[0] if signatures else None, layout, options)
