"""Arrays of other libraries, which may mean more than their memory says.

Swath reads an argument as a plain NumPy array. That is wrong if the argument hides elements, is paired with others by
labels, or has arithmetic of its own. These functions refuse such a use, and name the cure. They import no library, and
the native part calls them only for arguments that are not plain arrays.
"""

import itertools
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._syntax import Expression, Node

LIBRARIES = ["numpy", "pandas", "xarray", "polars", "pyarrow", "dask.array"]
"""Those whose differences from plain arrays this module knows."""
ARITHMETIC = ["__array_ufunc__", "__add__", "__sub__", "__mul__", "__truediv__", "__pow__"]
DIVISIONS = {"divide", "floor_divide", "remainder", "fmod"}
PARTIAL_FUNCTIONS = {*DIVISIONS, *"power sqrt log log2 log10 tan arcsin arccos arccosh arctanh".split()}
"""A masked array masks their results where an argument lies outside the domain."""
SKIPPING_NAN = {
    "add": {"pandas", "xarray"},
    "multiply": {"pandas", "xarray"},
    "minimum": {"pandas", "xarray", "polars", "pyarrow"},
    "maximum": {"pandas", "xarray", "polars", "pyarrow"},
}
"""For each reduction, the libraries in which it skips NaN."""


class Axis(NamedTuple):
    """How the variable `owner` labels an axis: with xarray's name for the dimension, and with a pandas index."""

    owner: str
    dimension: Hashable | None
    labels: Any


class Term(NamedTuple):
    """What is known of a part of an expression without computing it."""

    axes: tuple[Axis | None, ...]
    matrix: str | None = None
    """The name of an `np.matrix` that makes it one too."""
    masked: str | None = None
    """The same for a masked array."""
    number: Any = None
    """Its value, if it is a single number."""


def plain(name: str, value: Any) -> NDArray[Any]:
    """The elements of `value`, without a copy where there is a view. None may be missing."""
    if isinstance(value, list | tuple):
        if not all(issubclass(kind, int | float | complex | np.generic) for kind in set(map(type, value))):
            value = [plain(name, item) for item in value]
        return np.asarray(value)
    if _library(value) == "xarray" and hasattr(value, "dims") and hasattr(value, "data"):
        return plain(name, value.data)
    if _library(value) == "dask.array":
        return plain(name, value.compute())
    _refuse_units(name, value)
    if fill := _cure_for_nulls(value):
        raise ValueError(f"`{name}` has missing values, which an array cannot hold: drop them, or pass `{name}.{fill}`")
    array = np.asanyarray(value)
    # The mask of a structured array is structured too, and a record array may have a field called `mask`.
    mask = getattr(array, "mask", None) if array.dtype.names is None or hasattr(type(array), "mask") else None
    if mask is not None and np.any(np.frombuffer(mask.tobytes(), bool) if array.dtype.names else mask):
        raise ValueError(
            f"`{name}` has masked elements, whose hidden values would be used: "
            f"pass `{name}.filled(VALUE)`, or `{name}.compressed()` for the others alone"
        )
    return np.asarray(array)


def check_arguments(values: Mapping[str, Any]) -> None:
    """A kernel can pair any elements, so its labelled arguments must agree as far as the shorter one goes."""
    for first, second in itertools.combinations([_axes(*item) for item in values.items()], 2):
        fewer, more = sorted([first, second], key=len)
        for at, axis in enumerate(fewer):
            # A series may go with the rows of a frame, or with its columns.
            partners = [more[at]] if len(fewer) == len(more) else more
            if axis and all(other and not _begin_alike(axis.labels, other.labels) for other in partners):
                raise _misaligned(axis, next(filter(None, partners)))


def check_expression(expression: Expression, values: Mapping[str, Any]) -> None:
    """Refuses an expression to which the libraries of `values` would give another meaning than NumPy's."""
    for name, value in values.items():
        data = value.data if _library(value) == "xarray" else value
        if _has_own_arithmetic(data):
            raise TypeError(
                f"`{name}` is a `{type(data).__name__}`, which has arithmetic of its own: "
                f"pass `np.asarray({name})` to compute with its bare numbers"
            )
    _term(expression, values)


def check_reduction(reduction: str, values: Mapping[str, Any], result: NDArray[Any]) -> None:
    """A NaN among the elements shows in the result, so they need not be searched."""
    for name, value in values.items():
        if _library(value) in SKIPPING_NAN[reduction] and np.isnan(result).any():
            raise ValueError(
                f"a reduction of `{name}` has met NaN, which {_library(value)} would skip: "
                f"replace it with `where(isnan({name}), VALUE, {name})`, or pass `np.asarray({name})` to get NaN"
            )


def check_division_by_zero(values: Mapping[str, Any]) -> None:
    """An integer has been divided by zero, which has given NumPy's 0."""
    for name, value in values.items():
        if _library(value) in ("pandas", "polars", "pyarrow"):
            raise ZeroDivisionError(
                f"an integer was divided by zero, which in {_library(value)} does not give 0: "
                f"compute in floats, or pass `np.asarray({name})` to get NumPy's answer"
            )


def _library(value: Any) -> str | None:
    """The known library that defines the class of `value`, or the nearest class that it inherits from."""
    return next(filter(None, map(_definer, type(value).__mro__)), None)


def _definer(kind: type) -> str | None:
    return next((library for library in LIBRARIES if f"{kind.__module__}.".startswith(f"{library}.")), None)


def _is_masked_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and any(base.__name__ == "MaskedArray" for base in type(value).__mro__)


def _has_own_arithmetic(value: Any) -> bool:
    kind = type(value)
    if not isinstance(value, np.ndarray):
        return _library(value) is None and getattr(kind, "__array_ufunc__", None) is not None
    others = (base for base in kind.__mro__ if _definer(base) is None)
    return any(method in vars(base) for base in others for method in ARITHMETIC)


def _refuse_units(name: str, value: Any) -> None:
    if _has_own_arithmetic(value) and (hasattr(value, "unit") or hasattr(value, "units")):
        raise TypeError(f"`{name}` has a unit, which would be lost: convert it, and pass its bare numbers")


def _cure_for_nulls(value: Any) -> str | None:
    """The method that fills the nulls of `value`, if it has any. NumPy would get NaN for them, and floats for all."""
    match _library(value):
        case "pyarrow":
            columns = getattr(value, "columns", [value])
            return "fill_null(VALUE)" if any(map(_has_arrow_nulls, columns)) else None
        case "polars" if hasattr(value, "null_count") and hasattr(value, "__array__"):
            columns = value.get_columns() if hasattr(value, "get_columns") else [value]
            flat = (column.reshape((-1,)) if hasattr(column.dtype, "shape") else column for column in columns)
            return "fill_null(VALUE)" if any(column.null_count() for column in flat) else None
        case "pandas" if hasattr(value, "isna"):
            # In a column with one of NumPy's own types, NaN is a number like any other.
            columns = [column for _, column in value.items()] if value.ndim == 2 else [value]
            nullable = (column for column in columns if not isinstance(column.dtype, np.dtype))
            return "fillna(VALUE)" if any(np.any(column.isna()) for column in nullable) else None
    return None


def _has_arrow_nulls(column: Any) -> bool:
    if not hasattr(column, "null_count"):
        return False
    # An encoded array does not count the nulls among the values that it refers to.
    is_encoded = hasattr(column.type, "value_type")
    return bool(np.any(column.is_null()) if is_encoded else column.null_count)


def _axes(name: str, value: Any) -> tuple[Axis | None, ...]:
    match _library(value):
        case "pandas" if hasattr(value, "axes"):
            return tuple(Axis(name, None, labels) for labels in value.axes)
        case "xarray" if hasattr(value, "dims"):
            indexes = getattr(value, "indexes", {})
            return tuple(Axis(name, dimension, indexes.get(dimension)) for dimension in value.dims)
    return (None,) * (len(value.shape) if hasattr(value, "shape") else np.ndim(value))


def _term(expression: Expression, values: Mapping[str, Any]) -> Term:
    terms: list[Term] = []
    for node in expression.nodes:
        match node:
            case Node("variable", _, name):
                value = values[name]
                matrix = name if isinstance(value, np.matrix) else None
                masked = name if _is_masked_array(value) else None
                number = value if isinstance(value, int | float | np.number) else None
                terms.append(Term(_axes(name, value), matrix, masked, number))
            case Node("constant", _, number):
                terms.append(Term((), number=number))
            case Node("reduction", _, inner):
                terms.append(_term(inner, values))
            case Node(function, operands, _):
                terms.append(_apply(function, [terms[index] for index in operands]))
    result = terms[-1]
    if expression.reduction is None:
        return result
    if expression.axis is None or not result.axes:
        return Term((), masked=result.masked)
    if result.matrix:
        raise _not_by_element(result.matrix, "keeps two dimensions in a reduction")
    reduced = expression.axis % len(result.axes)
    return Term(result.axes[:reduced] + result.axes[reduced + 1 :], masked=result.masked)


def _apply(function: str, operands: list[Term]) -> Term:
    matrix = next((operand.matrix for operand in operands if operand.matrix), None)
    masked = next((operand.masked for operand in operands if operand.masked), None)
    if matrix and (function == "power" or (function == "multiply" and all(operand.axes for operand in operands))):
        raise _not_by_element(matrix, "takes `*` and `**` for matrix products")
    if masked and function in PARTIAL_FUNCTIONS and not _is_defined_everywhere(function, operands[-1].number):
        raise TypeError(
            f"`{masked}` is a masked array, which would mask the results of `{function}` that are not defined: "
            f"pass `np.asarray({masked})` to get NaN or infinity there"
        )
    # Broadcasting lines the axes up from the last.
    columns = itertools.zip_longest(*(reversed(operand.axes) for operand in operands))
    return Term(tuple(reversed([_common_axis(column) for column in columns])), matrix, masked)


def _is_defined_everywhere(function: str, right: Any) -> bool:
    """True for `a / 2` and `a ** 2`. `right` is the last operand, if that is a single number."""
    if right is None:
        return False
    return bool(right != 0 if function in DIVISIONS else function == "power" and right >= 0 and right % 1 == 0)


def _common_axis(axes: tuple[Axis | None, ...]) -> Axis | None:
    common = None
    for axis in filter(None, axes):
        if common is None:
            common = axis
            continue
        if None not in (common.dimension, axis.dimension) and common.dimension != axis.dimension:
            raise ValueError(
                f"the dimension {common.dimension!r} of `{common.owner}` would be paired with {axis.dimension!r} of "
                f"`{axis.owner}`: use `xarray.broadcast` first, or pass `np.asarray({axis.owner})` to pair by position"
            )
        if common.labels is None:
            common = axis
        elif axis.labels is not None and not common.labels.equals(axis.labels):
            raise _misaligned(common, axis)
    return common


def _begin_alike(first: Any, second: Any) -> bool:
    return first is None or second is None or bool(first[: len(second)].equals(second[: len(first)]))


def _misaligned(first: Axis, second: Axis) -> ValueError:
    return ValueError(
        f"`{first.owner}` and `{second.owner}` have different labels where their elements would be paired: "
        f"use `align` first, or pass `np.asarray({second.owner})` to pair by position"
    )


def _not_by_element(name: str, difference: str) -> TypeError:
    return TypeError(f"`{name}` is an `np.matrix`, which {difference}: pass `np.asarray({name})` to work by element")
