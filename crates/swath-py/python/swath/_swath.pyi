from collections.abc import Callable, Mapping
from typing import Any, Literal, ParamSpec, Self, TypeVar, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Canceller",
    "Kernel",
    "Program",
    "__version__",
    "evaluate",
    "explain",
    "get_num_threads",
    "re_evaluate",
    "set_num_threads",
    "validate",
]
__version__: str

_P = ParamSpec("_P")
_R = TypeVar("_R")

@final
class Canceller:
    def __new__(cls) -> Self: ...
    def run(self, function: Callable[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...
    def cancel(self) -> None: ...
    def reset(self) -> None: ...

@final
class Program:
    def __new__(
        cls, source: str | bytes, name: str, target: str, files: dict[str, str], may_read: bool, externs: dict[str, Any]
    ) -> Self: ...
    def check(self) -> list[str]: ...
    def to_bitcode(self) -> bytes: ...
    def kernels(self) -> dict[str, Kernel]: ...

@final
class Kernel:
    def __new__(cls, program: Program, name: str, target: str, bindings: dict[str, Any]) -> Self: ...
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def bind(self, /, **constants: Any) -> Kernel: ...
    def for_target(self, target: str) -> Kernel: ...
    def explain(self, /, *args: Any, **kwargs: Any) -> str: ...
    def ir(self, /, *args: Any, after: str | None = None, **kwargs: Any) -> str: ...
    def asm(self, /, *args: Any, **kwargs: Any) -> str: ...
    def dtype(self, name: str, /, **generics: Any) -> np.dtype[Any]: ...
    @property
    def __name__(self) -> str: ...
    @property
    def parameters(self) -> list[str]: ...

def evaluate(
    ex: str,
    local_dict: Mapping[str, Any] | None = None,
    global_dict: Mapping[str, Any] | None = None,
    out: NDArray[Any] | None = None,
    order: Literal["K", "C", "F", "A"] = "K",
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "same_kind",
    *,
    optimization: Literal["none", "moderate", "aggressive"] = "aggressive",
) -> NDArray[Any]: ...
def validate(
    ex: str,
    local_dict: Mapping[str, Any] | None = None,
    global_dict: Mapping[str, Any] | None = None,
    out: NDArray[Any] | None = None,
    order: Literal["K", "C", "F", "A"] = "K",
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "same_kind",
    *,
    optimization: Literal["none", "moderate", "aggressive"] = "aggressive",
) -> Exception | None: ...
def re_evaluate(
    local_dict: Mapping[str, Any] | None = None, global_dict: Mapping[str, Any] | None = None
) -> NDArray[Any]: ...
def explain(
    ex: str,
    local_dict: Mapping[str, Any] | None = None,
    global_dict: Mapping[str, Any] | None = None,
    *,
    show: Literal["remarks", "ir", "asm"] = "remarks",
) -> str: ...
def get_num_threads() -> int: ...
def set_num_threads(count: int) -> int: ...
