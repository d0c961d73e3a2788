"""Any report as Python values, by its shapes and the names of its dimensions."""

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .calls import Handle, check
from .library import decoded, ffi, lib


class Estimate(NamedTuple):
    """A measure with the ends of its interval."""

    estimate: float
    lower: float
    upper: float

    def __repr__(self) -> str:
        return f"{self.estimate:.4g} ({self.lower:.4g} to {self.upper:.4g})"


class Axis(NamedTuple):
    """What runs along one axis of an entry, and each position's label, if they have labels."""

    name: str
    labels: list[Any] | None


Entries = dict[str, Any]
Axes = dict[str, tuple[Axis, ...]]

# A report has only doubles and texts, and gives a plain list no shape. These say what is more.
_LISTS = {
    *("sizes", "totals", "names", "features", "classes", "output_names", "hidden", "views"),
    *("kernel_weight", "spectrum", "item_names", "covariates", "null", "diagnostic_steps"),
    *("importance", "covariate_importance", "categories", "imputed", "panels"),
    *("confounders", "times", "left_out", "left_out_names", "reason", "bag_classes"),
}
_COUNTS = {
    *("bags", "points", "dim", "sizes", "hidden", "outputs", "threads", "items", "bytes", "seed"),
    *("reference_bags", "rounds", "permutations", "dimensions", "directions", "components"),
    *("landmarks", "steps", "planned_steps", "diagnostic_steps", "batch_bags", "batch_points"),
    *("runs", "blocks", "confusion", "left_out", "populations", "item"),
}
_FLAGS = {
    "weighted",
    "grouped_by_id",
    "encoder",
    "debiased",
    "fitted",
    "ordered",
    "has_classes",
    "flagged",
}


def _texts(pointer: Any, count: int) -> list[str]:
    return [decoded(text) for text in pointer[0:count]]


def _value(name: str, entry: Any, dimensions: list[Any], lists: Container[str]) -> object:
    single = entry.count == 1 and not dimensions and name not in _LISTS and name not in lists
    if entry.texts != ffi.NULL:
        texts = _texts(entry.texts, entry.count)
        return texts[0] if single else texts
    dtype = np.int64 if name in _COUNTS else np.bool_ if name in _FLAGS else np.float64
    numbers: NDArray[Any] = np.frombuffer(ffi.buffer(entry.numbers, 8 * entry.count)).astype(dtype)
    if single:
        return numbers.item()
    axes = [decoded(dimension.name) for dimension in dimensions]
    if entry.count == 3 and axes in (["statistic"], ["output", "statistic"]):
        return Estimate(*numbers.tolist())
    return numbers.reshape([dimension.len for dimension in dimensions] or entry.count)


def read(report: Handle, lists: Container[str] = ()) -> tuple[Entries, Axes]:
    """Every entry, and the axes of those that are arrays. `lists` are lists in this report."""
    entries: Entries = {}
    axes: Axes = {}
    entry, shape = ffi.new("dk_entry *"), ffi.new("dk_shape *")
    for index in range(lib.dk_report_count(report)):
        check(lib.dk_report_entry(report, index, entry))
        check(lib.dk_report_shape(report, entry.name, shape))
        name, dimensions = decoded(entry.name), [shape.dimensions[i] for i in range(shape.rank)]
        entries[name] = _value(name, entry, dimensions, lists)
        if dimensions:
            axes[name] = tuple(
                Axis(decoded(each.name), _texts(each.labels, each.len) if each.labels else None)
                for each in dimensions
            )
    return entries, axes


def read_one(report: Handle, name: str) -> Any:
    """One entry that has no shape, without the cost of the others."""
    entry = ffi.new("dk_entry *")
    check(lib.dk_report_find(report, name.encode(), entry))
    return _value(name, entry, [], ())
