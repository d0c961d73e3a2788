"""Results with named entries."""

import re
from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ._columns import text
from ._native.calls import Handle
from ._native.reports import Axes, Axis, Entries, Estimate, read

if TYPE_CHECKING:
    import pandas as pd

_LONGEST_LIST = 6
_LONGEST_TABLE = 12


class Report(Mapping[str, Any]):
    """Named facts, which are attributes and keys alike: `report.auc` is `report["auc"]`.

    Attributes
    ----------
    axes
        For each entry that is an array, the name and the labels of each of its axes.
    """

    # The entries that `repr` shows, where it should not show all.
    _shown: ClassVar[tuple[str, ...]] = ()

    def __init__(self, entries: Entries, axes: Axes) -> None:
        self._entries, self.axes = entries, axes

    @classmethod
    def _read(
        cls, report: Handle, names: list[Any] | None = None, lists: Container[str] = ()
    ) -> Self:
        """`names` are the caller's own ids of the bags, of which the report may have only some."""
        entries, axes = read(report, lists)
        if names is not None:
            own = dict(zip(map(text, names), names, strict=True))
            for entry in {"names", "left_out_names"} & set(entries):
                entries[entry] = [own[name] for name in entries[entry]]
        bags = entries.get("names", names)
        for entry, shape in axes.items():
            axes[entry] = tuple(
                Axis(name, bags if name in ("bag", "other_bag") else labels)
                for name, labels in shape
            )
        return cls(entries, axes)

    def __getitem__(self, name: str) -> Any:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __getattr__(self, name: str) -> Any:
        entries = vars(self).get("_entries", {})
        if name not in entries:
            raise AttributeError(f"there is no entry {name!r} among {', '.join(entries)}")
        return entries[name]

    def __eq__(self, other: object) -> bool:
        return self is other

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def to_pandas(self, name: str | None = None) -> "pd.DataFrame | pd.Series[Any]":
        """The main table, or one entry with its labels and its last axis as the columns."""
        import pandas as pd

        if name is None:
            return self._table()
        values, axes = np.asarray(self[name]), self.axes.get(name, ())
        if not axes:
            return pd.Series(np.atleast_1d(values), name=name)
        shape = values.shape if values.ndim == len(axes) else (1, *values.shape)
        *rows, last = (
            pd.Index(axis.labels or range(length), name=axis.name)
            for axis, length in zip(axes, shape, strict=True)
        )
        if not rows:
            return pd.Series(values, last, name=name)
        index = rows[0] if len(rows) == 1 else pd.MultiIndex.from_product(rows)
        return pd.DataFrame(values.reshape(len(index), len(last)), index, last)

    def _table(self) -> "pd.DataFrame | pd.Series[Any]":
        raise TypeError(f"name the entry to make a table of, among {', '.join(self)}")

    def __repr__(self) -> str:
        return self._summary(type(self).__name__, self._shown or tuple(self))

    def _summary(self, title: str, names: tuple[str, ...]) -> str:
        rows = [(name, line) for name in names if name in self for line in self._lines(name)]
        width = max((len(name) for name, _ in rows), default=0)
        lines = (
            f"  {'' if row and rows[row - 1][0] == name else name:{width}}  {line}"
            for row, (name, line) in enumerate(rows)
        )
        return "\n".join([title, *lines])

    def _lines(self, name: str) -> list[str]:
        """A short table has a line for each row. An empty list has none."""
        value, labels = self[name], [axis.labels for axis in self.axes.get(name, ())]
        if isinstance(value, list | np.ndarray) and not len(value):
            return []
        if isinstance(value, Estimate) and "level" in self:
            return [f"{value.estimate:.3g} ({interval(self.level)} {span(*value[1:])})"]
        if not (isinstance(value, np.ndarray) and value.ndim > 1 and all(labels)):
            return [brief(value)]
        if value.size > _LONGEST_TABLE * min(value.shape[-1], _LONGEST_LIST):
            return [brief(value)]
        *rows, columns = (each or [] for each in labels)
        estimates = columns == list(Estimate._fields) and "level" in self
        table = [["", *(("estimate", interval(self.level)) if estimates else map(str, columns))]]
        for index in np.ndindex(value.shape[:-1]):
            cells = ["" if np.isnan(each) else brief(each) for each in value[index]]
            if estimates:
                cells[1:] = [span(*value[index][1:])]
            row = ", ".join(str(names[at]) for names, at in zip(rows, index, strict=True))
            table.append([row, *cells])
        if [axis.name for axis in self.axes[name]] == ["observed", "predicted"]:
            table[0][0] = "observed \\ predicted"
        return aligned(table)


def aligned(table: list[list[str]]) -> list[str]:
    """The lines of a table whose first column has the rows' names."""
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return [
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in table
    ]


def interval(level: float) -> str:
    return f"{100 * level:g}% interval"


def span(lower: float, upper: float) -> str:
    return f"{lower:.3g} to {upper:.3g}"


def brief(value: object) -> str:
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return f"array of {' × '.join(map(str, value.shape))}"
    if isinstance(value, list | np.ndarray):
        if len(value) <= _LONGEST_LIST:
            return ", ".join(map(brief, value))
        return f"{brief(value[:4])}, …, {brief(value[-1])} ({len(value):,} in all)"
    if isinstance(value, float):
        return f"{value:.4g}"
    # A kernel's text has every digit, so that it reads back exactly.
    return re.sub(r"(?<==)\d+\.\d{5,}", lambda digits: f"{float(digits[0]):.4g}", str(value))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
