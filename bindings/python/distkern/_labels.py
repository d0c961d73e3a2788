"""Labels, with their groups, weights, folds and covariates, for the library."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _columns as columns
from ._columns import Column, Table, text
from ._native.calls import Handle, call
from ._points import listed, texts

if TYPE_CHECKING:
    from ._bags import Bags


@dataclass(frozen=True)
class Survival:
    """Labels that are survival times with right censoring.

    Each part is given as labels are, so it may also name a column of `data`. scikit-survival's
    structured arrays serve as such labels too.

    Attributes
    ----------
    time
        When each bag's event was seen, or when it was censored. Durations count as days.
    event
        True or 1 if the event was seen, and False or 0 if the bag was censored.
    """

    time: str | Column
    event: str | Column


def as_survival(y: object) -> Survival | None:
    if not (isinstance(y, np.ndarray) and y.dtype.names):
        return y if isinstance(y, Survival) else None
    flags = [name for name in y.dtype.names if y.dtype[name].kind == "b"]
    if len(y.dtype.names) != 2 or len(flags) != 1:
        raise TypeError("structured labels need one field of flags for events, and one of times")
    return Survival(y[next(name for name in y.dtype.names if name not in flags)], y[flags[0]])


class Joiner:
    """Finds the values that an argument stands for, and the id of each, if they have ids."""

    def __init__(self, bags: "Bags", data: Table = None, ids: str | Column | None = None) -> None:
        self.bags, self.data, self.ids = bags, data, ids

    def _id_column(self, table: Table) -> Any:
        """`ids` speaks for `data`, while another table may still have the bags' own column."""
        names: list[Any] = [self.ids] if columns.is_name(self.ids) else []
        if self.ids is None or table is not self.data:
            names.append(self.bags._id_column)
        present = () if table is None else columns.column_names(table)
        return next((name for name in names if name is not None and name in present), None)

    def keyed(self, given: object, what: str, table: Table = None) -> tuple[Column, Column | None]:
        """`table` is where `given` was taken from, if that is not `data`."""
        if isinstance(given, Mapping):
            return list(given.values()), list(given)
        named = (
            isinstance(given, list) and self.data is not None and _names_columns(given, self.data)
        )
        values = self.data[given] if named else columns.resolved(given, self.data)
        if not hasattr(values, "__len__"):
            raise TypeError(f"the {what} must have a value for each bag, not {values!r}")
        if table is None and (named or columns.is_name(given)):
            table = self.data
        elif table is None and columns.is_frame(values):
            table = values
            if (name := self._id_column(table)) is not None:
                values = table[[other for other in table.columns if other != name]]
        # A level of a table's index has no index of its own.
        index = columns.index_of(table if columns.is_frame(table) else values)
        if (name := self._id_column(table)) is not None:
            return values, self._beside(index, table[name], table, what)
        if self.ids is not None:
            source = table if self.data is None else self.data
            return values, self._beside(index, columns.resolved(self.ids, source), source, what)
        ids = self._index(index, what, self.bags.names)
        # A table's rows are seldom in the order of bags that have names, as a vector's are.
        rows_of_table = table is not None and table is not values and columns.is_frame(table)
        if ids is None and rows_of_table and self.bags.names is not None:
            raise ValueError(
                f"the bags have names, so say with ids= which column has the ids for the {what}: "
                f"{columns.listing(table.columns)}"
            )
        if ids is None and self.bags._by_id:
            raise ValueError(
                f"the bags were grouped by id, so by position the {what} could misalign: give a "
                "dict, or a pandas series whose named index holds the ids. A fit also takes a "
                "column of data=, or ids=, which scikit-learn passes on as params={'ids': y.index}"
            )
        return values, ids

    def _beside(self, index: Column | None, ids: Column, source: Table, what: str) -> Column:
        """The ids of values with this index, given `ids` for the rows of `source`."""
        rows = columns.index_of(source if columns.index_of(ids) is None else ids)
        if index is None or (rows is not None and index.equals(rows)):
            return ids
        own = self._index(index, what, ids if rows is None else None)
        if own is not None and not set(_keys(own)).isdisjoint(_keys(self.bags.names or ())):
            return own
        if rows is not None:
            raise ValueError(
                f"the index of the {what} differs from that of the ids, so their rows may not "
                "match; take both from one table, give it a named index of the bags' ids, or "
                "give .to_numpy() to go by position"
            )
        return ids

    def _index(self, index: Column | None, what: str, by_position: Column | None) -> Column | None:
        """The ids in an index, if any. Without them, its rows would get those `by_position`."""
        if index is None or (names := self.bags.names) is None:
            return None
        for name in (self.ids, self.bags._id_column):
            if isinstance(name, str) and name in index.names:
                return index.get_level_values(name)
        if not columns.numbers_rows(index):
            return index
        if by_position is None or (rows := _keys(index)) == _keys(by_position):
            return None
        shared = set(rows).intersection(keys := _keys(names))
        # 0, 1, 2 and so on meet some ids by chance, so they are in doubt only if they hold all.
        if shared == set(keys) if rows == _keys(range(len(rows))) else shared:
            raise ValueError(
                f"the index of the {what} could hold the bags' ids or only row numbers; name it "
                "with .rename_axis('id') to join by id, or give .to_numpy() to go by position"
            )
        return None

    def in_order(self, given: object, what: str) -> NDArray[Any]:
        values, ids = self.keyed(given, what)
        array = columns.array_of(values)
        if ids is None:
            return array
        if (names := self.bags.names) is None:
            raise ValueError(f"the {what} have ids, but the bags have no names to match them to")
        return array[columns.positions(names, columns.items(ids), f"ids of the {what}")]

    def aligned(self, given: object, what: str) -> NDArray[Any]:
        """`in_order`, except that a bare array, such as the bags' sizes, is in order already."""
        joined = columns.is_tabular(given) or isinstance(given, Mapping)
        return self.in_order(given, what) if joined else columns.array_of(given)

    def check_order(self, given: object, what: str) -> None:
        """For values that others will pair with the bags by position."""
        ids = self.keyed(given, what)[1] if columns.is_tabular(given) else None
        if ids is not None and _keys(ids) != _keys(self.bags.names or ()):
            raise ValueError(
                f"scikit-learn pairs the {what} with the bags by position, but their ids are not "
                "the bags' in the same order; give y.loc[x.names] or x.align(y)"
            )

    def labels(self, given: object, what: str, categories: bool = False) -> Handle:
        return native_labels(*self.keyed(given, what), what, categories)

    def spells(self, given: Survival) -> tuple[NDArray[Any], Column | None]:
        """A row with the time and the event of each label, and their ids."""
        (times, ids), (events, own) = (
            self.keyed(given.time, "times"),
            self.keyed(given.event, "events"),
        )
        columns.check_length(events, len(times), "events", "times")
        if ids is not own and (ids is None or own is None or texts(ids) != texts(own)):
            raise ValueError("the times and the events must have the same ids, in the same order")
        parts = columns.floats(in_days(times), "the times"), columns.floats(events, "the events")
        return np.column_stack(parts), ids

    def covariates(self, given: Table | Iterable[str]) -> Iterator[tuple[str, Handle]]:
        if columns.is_frame(given) or isinstance(given, Mapping):
            table: Table = given
            names = [name for name in columns.column_names(table) if name != self._id_column(table)]
        elif self.data is not None and all(isinstance(name, str) for name in listed(given)):
            table, names = self.data, list(listed(given))
        else:
            raise TypeError("give a table, such as {'age': ages}, or column names with data=")
        for name in names:
            what, column = f"values of {name!r}", columns.column_of(table, name)
            values, ids = self.keyed(column, what, table)
            categories = columns.is_categorical(values)
            yield text(name), native_labels(in_days(values), ids, what, categories)


def _keys(ids: Column) -> list[str]:
    """Ids as the library compares them, for which 007 and 7.0 are 7."""
    return [re.sub(r"^0+(?=\d)|\.0+$", "", text(each)) for each in columns.items(ids)]


def _names_columns(given: list[object], table: Table) -> bool:
    names = columns.column_names(table)
    return bool(given) and all(isinstance(name, str) and name in names for name in given)


def times_in_days(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with those that are survival times in the unit that labels get."""
    return {
        name: in_days(value) if name in ("times", "horizon") else value
        for name, value in options.items()
    }


def in_days(values: Column) -> Column:
    """As categories, no two dates would be alike. The unit and the origin are R's."""
    if values is None:
        return None
    array = columns.array_of(values)
    if array.dtype.kind == "O" and columns.holds_only(datetime.date, array):
        days = [None if columns.is_missing(day) else day.isoformat()[:19] for day in array.flat]
        array = np.array(days, dtype="datetime64[s]").reshape(array.shape)
    elif array.dtype.kind == "O" and columns.holds_only(datetime.timedelta | np.timedelta64, array):
        spans = [None if columns.is_missing(span) else span for span in array.flat]
        array = np.array(spans, dtype="timedelta64[us]").reshape(array.shape)
    if array.dtype.kind == "M":
        array = array - np.datetime64("1970-01-01")
    return array / np.timedelta64(1, "D") if array.dtype.kind == "m" else values


def native_labels(values: Column, ids: Column | None, what: str, categories: bool) -> Handle:
    """Flags, numbers or texts, by the values' type. With `categories`, always texts."""
    array = columns.array_of(values)
    if array.ndim == 2 and array.shape[1] == 1:
        values = array = array[:, 0]
    flags = array.dtype.kind == "b" or (
        array.dtype.kind == "O" and columns.holds_only(bool | np.bool_, array)
    )
    if array.ndim == 1 and flags and not categories:
        signs = np.nan_to_num(columns.floats(array, f"the {what}"), nan=-1)
        labels = call("dk_labels_flags", signs, len(array))
    elif array.ndim != 1 or (columns.holds_numbers(array) and not categories):
        labels = call("dk_labels_numbers", columns.matrix(array, f"the {what}"))
    else:
        labels = call("dk_labels_texts", columns.distinct(values, what)[1], len(array))
    return with_ids(labels, ids, len(array), what)


def with_ids(labels: Handle, ids: Column | None, count: int, what: str) -> Handle:
    if ids is not None:
        columns.check_length(ids, count, "ids", what)
        call("dk_labels_set_ids", labels, columns.distinct(ids, "ids")[1], count)
    return labels


def class_texts(classes: Iterable[object], values: Column) -> list[str]:
    """The classes as the library spells the labels that equal them, as True equals 1."""
    array = columns.array_of(values).ravel()
    labels = {each: each for each in columns.items(array) if not columns.is_missing(each)}
    own = [labels.get(each, each) for each in columns.items(listed(classes))]
    if not columns.holds_numbers(array):
        return list(map(text, own))
    return [
        np.format_float_positional(each + 0.0, trim="-") if isinstance(each, float) else text(each)
        for each in own
    ]


def stored_classes(facts: Mapping[str, Any]) -> NDArray[Any] | None:
    """The classes as a file records them: text, flags or numbers."""
    if "classes" not in facts:
        return None
    names = np.array(facts["classes"])
    if facts["label_type"] == "logical":
        return np.asarray(names == "true")
    if facts["label_type"] != "number":
        return names
    numbers = names.astype(np.float64)
    whole = (numbers == numbers.round()).all() and np.abs(numbers).max() <= 2**53
    return numbers.astype(np.int64) if whole else numbers


def own_classes(facts: Mapping[str, Any], values: Column) -> NDArray[Any] | None:
    """The caller's own value for each class of a model that was fitted to `values`."""
    if "classes" not in facts:
        return None
    # Labels may come with a row for every cell.
    values = values.drop_duplicates() if columns.has(values, "drop_duplicates") else values
    array, key = (
        columns.array_of(values).ravel(),
        float if facts["label_type"] == "number" else text,
    )
    first: dict[object, int] = {}
    for row, value in enumerate(every := columns.items(array)):
        if not columns.is_missing(value) and every[first.setdefault(key(value), row)] != value:
            raise ValueError(f"the label {value!r} cannot be told from another; give them as text")
    own = array[[first[key(name)] for name in facts["classes"]]]
    plain = own.dtype.kind == "O" and {type(value) for value in own} in ({str}, {bool}, {int})
    return np.array(own.tolist()) if plain else own
