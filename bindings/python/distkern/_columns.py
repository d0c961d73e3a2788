"""The columns of NumPy, pandas and Polars as the numbers and texts that the library takes.

Neither pandas nor Polars is imported: a table is whatever has `columns`.
"""

import datetime
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native.arguments import Coded, readable
from ._native.calls import call

Floats = NDArray[np.floating[Any]]
# A pandas or Polars data frame, or a dictionary of columns.
Table = Any
# A list, an array or a series.
Column = Any

TIMES = datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64
_REAL = numbers.Real | np.bool_ | Decimal


def has(value: object, attribute: str) -> bool:
    """Asks the type, since pandas also finds attributes among a table's labels, and slowly."""
    return hasattr(type(value), attribute)


def is_frame(value: object) -> bool:
    return has(value, "columns")


def is_tabular(value: object) -> bool:
    """A data frame or a series, whose rows are in the order of some table."""
    return is_frame(value) or has(value, "to_frame")


def is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves, and pandas' NA does not know.
    same = value == value
    return value is None or not (same is True or same is np.True_)


def text(value: object) -> str:
    """The one spelling of an id or a class. A missing value is empty."""
    if type(value) is str or type(value) is int:
        return str(value)
    if is_missing(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime.date | np.datetime64) and not getattr(value, "tzinfo", None):
        return str(np.datetime_as_string(np.datetime64(value), unit="auto"))
    return value.decode() if isinstance(value, bytes) else str(value)


def listing(values: Iterable[object], most: int = 10) -> str:
    shown = [repr(value) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if shown[most:] else "")


def column_names(table: Table) -> list[Any]:
    if not (is_frame(table) or isinstance(table, Mapping)):
        raise TypeError(f"expected a data frame or a dict of columns, not {type(table).__name__}")
    return list(table.columns if is_frame(table) else table)


def positions(wanted: Iterable[object], present: Iterable[object], what: str) -> list[int]:
    """Where each wanted name is. It must be there once."""
    names, keys = list(map(text, present)), list(map(text, wanted))
    counts, found = Counter(names), {name: position for position, name in enumerate(names)}
    if absent := [key for key in keys if key not in found]:
        raise ValueError(f"these {what} are missing: {listing(absent)}; there are {listing(names)}")
    if repeated := [key for key in dict.fromkeys(keys) if counts[key] > 1]:
        raise ValueError(f"these {what} are repeated: {listing(repeated)}")
    return [found[key] for key in keys]


def check_columns(
    tables: Sequence[Table], owners: Sequence[str], wanted: Iterable[object] = ()
) -> None:
    """Each table must have the `wanted` columns, or else the same ones as the others."""
    names, keys = [list(map(text, column_names(each))) for each in tables], list(map(text, wanted))
    offsets, flat = np.cumsum([0, *map(len, names)]), [name for own in names for name in own]
    call("dk_check_columns", flat, offsets, owners, len(tables), keys, len(keys))


def columns_of(table: Table, wanted: Iterable[object]) -> list[Column]:
    names, wanted = column_names(table), list(wanted)
    if not set(map(text, wanted)) <= set(map(text, names)):
        check_columns([table], ["the table"], wanted)
    return [table[names[position]] for position in positions(wanted, names, "columns")]


def is_name(value: object) -> bool:
    """Whether an argument names a column. Those of a table without a header are numbers."""
    return isinstance(value, str | int | np.integer) and not isinstance(value, bool)


def name_in(table: Table, given: Column) -> Any:
    """The name that `given` is or has, unless it only inherited that from a column of the table."""
    if is_name(given):
        return given
    name = getattr(given, "name", None)
    if table is None or name not in column_names(table):
        return name
    (column,) = columns_of(table, [name])
    if type(column) is type(given) and has(given, "equals") and given.equals(column):
        return name
    pairs = zip(items(given), items(column), strict=False)
    return name if all(text(one) == text(other) for one, other in pairs) else None


def resolved(value: object, table: Table) -> Column:
    """An argument that is the name of a column, or holds the values itself."""
    if not is_name(value) or (table is None and not isinstance(value, str)):
        return value
    if table is None:
        raise TypeError(f"{value!r} names a column, but no table was given as data=")
    return column_of(table, value)


def column_of(table: Table, name: object) -> Column:
    """A column, or else the level of a pandas index that has this name."""
    index = index_of(table)
    if name not in column_names(table) and index is not None and name in index.names:
        return index.get_level_values(name)
    return columns_of(table, [name])[0]


def is_categorical(column: Column) -> bool:
    return getattr(getattr(column, "dtype", None), "name", None) == "category"


def category_order(column: Column) -> Column | None:
    """The levels of an ordered pandas categorical, or of a Polars enum."""
    dtype = getattr(column, "dtype", None)
    is_ordered = type(dtype).__name__ == "Enum" or getattr(dtype, "ordered", False)
    return getattr(dtype, "categories", None) if is_ordered else None


def array_of(values: Column) -> NDArray[Any]:
    """Like `np.asarray`, but masked values are missing, and a list keeps each item's type."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    if has(values, "toarray"):
        values = values.toarray()
    array = np.asarray(values.to_numpy() if has(values, "to_numpy") else values)
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.array(values, dtype=object)
    return array


def holds_only(kind: Any, array: NDArray[Any]) -> bool:
    """Whether all that is not missing is of this kind."""
    return all(isinstance(value, kind) or is_missing(value) for value in array.flat)


def holds_numbers(array: NDArray[Any]) -> bool:
    if array.dtype.kind == "O":
        return holds_only(_REAL, array)
    return array.dtype.kind in "biuf" or array.dtype.name == "bfloat16"


def floats(values: Column, what: str) -> Floats:
    """Real numbers of any shape. An array of floats is not copied."""
    array = values if type(values) is np.ndarray else array_of(values)
    if not holds_numbers(array):
        stray = next((each for each in array.flat if not isinstance(each, _REAL)), array.dtype)
        raise TypeError(f"{what} must hold real numbers, not {stray!r:.60}")
    if array.dtype.kind == "O":
        flat = [np.nan if is_missing(value) else float(value) for value in array.flat]
        return np.array(flat).reshape(array.shape)
    return readable(array)


def matrix(values: Column, what: str) -> Floats:
    """A matrix of real numbers. A vector is one column."""
    array = floats(values, what)
    if array.ndim not in (1, 2):
        raise ValueError(f"{what} must be a matrix, but has {array.ndim} dimensions")
    return array if array.ndim == 2 else array[:, None]


def check_length(values: Column, count: int, what: str, per: str) -> None:
    shape = values.shape if hasattr(values, "shape") else (len(values),)
    if len(shape) != 1:
        raise ValueError(f"the {what} must be one column, not of shape {tuple(shape)}")
    if shape[0] != count:
        raise ValueError(f"there are {shape[0]} {what} for {count} {per}")


def items(values: Column) -> list[Any]:
    """Python's own values, except for NumPy's times, which `tolist` can turn into integers."""
    array = array_of(values) if hasattr(values, "dtype") else None
    if array is None:
        return list(values)
    return list(array) if array.dtype.kind in "mM" else list(array.tolist())


def distinct(values: Column, what: str) -> tuple[list[Any], Coded]:
    """The distinct values in order of first appearance, and the whole column as text."""
    if has(values, "factorize"):
        codes, uniques = values.factorize()
        # A missing value has the code -1.
        own = items(uniques) + [None] * bool((codes < 0).any())
    else:
        every = items(values)
        try:
            own = list(dict.fromkeys(every))
        except TypeError:
            raise TypeError(f"each of the {what} must be one value, not a collection") from None
        code_of = {value: code for code, value in enumerate(own)}
        codes = np.fromiter(map(code_of.__getitem__, every), np.intp, len(every))
    texts = list(map(text, own))
    if twins := [name for name, count in Counter(texts).items() if name and count > 1]:
        raise ValueError(f"different {what} are spelled alike: {listing(twins)}")
    return own, Coded(texts, codes)


def exact_numbers(ids: Column) -> NDArray[Any] | None:
    """The ids, if doubles hold them exactly. Others travel as text, so that no two merge."""
    if not has(ids, "dtype") or getattr(ids.dtype, "kind", "i") not in "iu":
        return None
    array = array_of(ids)
    exact = (
        array.dtype.kind in "iu" and array.size and -(2**53) < array.min() <= array.max() < 2**53
    )
    return array if exact else None


def index_of(values: object) -> Column | None:
    """The index of a pandas object. That of a list is a method."""
    index = getattr(values, "index", None)
    return None if callable(index) else index


def numbers_rows(index: Column) -> bool:
    return index.name is None and index.dtype.kind in "iu"


def index_ids(values: object) -> Column | None:
    """A pandas index, unless it is only row numbers, which are whole numbers without a name."""
    index = index_of(values)
    return None if index is None or numbers_rows(index) else index
