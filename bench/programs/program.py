"""What a program is, and when two of its answers agree."""

import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
Function: TypeAlias = Callable[..., Any]
Inputs: TypeAlias = Callable[[np.random.Generator, int], tuple[Any, ...]]


@dataclass
class Program:
    function: Function
    inputs: Inputs
    tiny: int
    size: int

    def arguments(self, size: int) -> tuple[Any, ...]:
        return self.inputs(np.random.default_rng(1), size)

    def compiled(self, jit: Callable[[Function], Function]) -> Function:
        """A new copy of the function, as if it and the functions that it calls were decorated with `jit`."""
        scope = dict(self.function.__globals__)

        def decorate(function: Function) -> Function:
            for name in function.__code__.co_names:
                if isinstance(scope.get(name), types.FunctionType):
                    scope[name] = decorate(scope[name])
            return jit(types.FunctionType(function.__code__, scope, argdefs=function.__defaults__))

        return decorate(self.function)

    def answer(self, function: Function, size: int) -> tuple[Any, Any]:
        """What `function` returns, and what it leaves in its arguments."""
        arguments = self.arguments(size)
        return function(*arguments), [each for each in arguments if isinstance(each, np.ndarray)]


PROGRAMS: dict[str, Program] = {}


def program(inputs: Inputs, *, tiny: int, size: int) -> Callable[[Function], Function]:
    """Lists a function. `inputs` makes its arguments for `tiny`, which tests use, or `size`, which is timed."""

    def register(function: Function) -> Function:
        PROGRAMS[function.__name__] = Program(function, inputs, tiny, size)
        return function

    return register


def assert_close(got: Any, wanted: Any) -> None:
    """Dtypes, shapes and integers must be equal. Floats must share half of their digits, since sums may regroup."""
    if isinstance(wanted, tuple | list):
        for own, other in zip(got, wanted, strict=True):
            assert_close(own, other)
        return
    got, wanted = np.asarray(got), np.asarray(wanted)
    if wanted.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, wanted, strict=True)
        return
    tolerance = float(np.finfo(wanted.dtype).eps) ** 0.5
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * scale, strict=True)
