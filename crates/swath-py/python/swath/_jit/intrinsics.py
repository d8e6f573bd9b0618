"""What `routines.py` is written in, besides what any compiled function can do. Only the compiler runs these."""

from typing import Any, NoReturn


def decline() -> NoReturn:
    """Leaves the call of the routine to NumPy."""
    raise NotImplementedError


def allocate(shape: Any, dtype: Any) -> Any:
    """A new array of zeros."""


def as_array(value: Any) -> Any:
    """`np.asarray(value)`"""


def converted(value: Any, dtype: Any) -> Any:
    """`np.array(value, dtype)`, which is a new array."""


def scalar_or_array(value: Any, dtype: Any) -> Any:
    """`dtype.type(value)`"""


def positions(length: Any) -> Any:
    """`np.arange(length)`"""


def where(condition: Any, x: Any, y: Any) -> Any:
    """`np.where(condition, x, y)`"""


def common_type(*values: Any) -> Any:
    """`np.result_type(*values)`"""


def permuted(array: Any, order: Any) -> Any:
    """`array.transpose(order)`"""


def reshaped(array: Any, shape: Any) -> Any:
    """`array.reshape(shape)`"""


def contiguous(array: Any) -> Any:
    """`array` if it lies in C order, and otherwise a copy."""


def diagonal(matrix: Any) -> Any:
    """A view of the diagonal that may be written."""


def reduced(ufunc: Any, array: Any, axis: Any, working: Any, dtype: Any) -> Any:
    """`ufunc.reduce(array, axis, working).astype(dtype)`"""


def accumulated(ufunc: Any, array: Any, axis: Any, working: Any, dtype: Any) -> Any:
    """`ufunc.accumulate(array, axis, working).astype(dtype)`"""


def draw_uniform(source: Any) -> Any:
    """`source.random()`"""


def draw_normal(source: Any) -> Any:
    """`source.randn()`"""


def draw_up_to(source: Any, most: Any) -> Any:
    """`source.randint(most + 1)`"""


def append(items: Any, item: Any) -> None:
    """`items.append(item)`"""


def truncate(items: Any, length: Any) -> None:
    """`del items[length:]`"""


def in_numpy(function: Any, *arguments: Any) -> Any:
    """Has Python make the call."""
