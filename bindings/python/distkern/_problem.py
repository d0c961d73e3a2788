"""The arguments that all calls with labels share."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _columns as columns
from ._bags import BagsLike, compared
from ._columns import Column
from ._labels import (
    Joiner,
    as_survival,
    class_texts,
    native_labels,
    own_classes,
    times_in_days,
    with_ids,
)
from ._native.calls import Handle, call, compute
from ._native.reports import Axis
from ._objects import Native
from ._points import texts
from ._report import Report

AnyReport = TypeVar("AnyReport", bound=Report)


class Problem:
    """Bags with their labels. What belongs to the labels is taken out of the user's keywords."""

    def __init__(
        self, x: BagsLike, y: object, keywords: Mapping[str, Any], fitted: Native | None = None
    ) -> None:
        self.options = options = times_in_days(keywords)
        self.fitted = fitted
        self.bags = compared(
            x, (options if fitted is None else fitted._facts).get("method"), fitted
        )
        data, ids = options.pop("data", None), options.pop("ids", None)
        joiner = Joiner(self.bags, data, ids)
        self.values, self.labels = self._outcome(joiner, y)
        if (groups := options.pop("groups", None)) is not None:
            call("dk_labels_set_groups", self.labels, joiner.labels(groups, "groups", True))
        if (weights := options.pop("bag_weights", None)) is not None:
            call("dk_labels_set_weights", self.labels, joiner.labels(weights, "bag weights"))
        if hasattr(options.get("folds"), "__len__"):
            call("dk_labels_set_folds", self.labels, joiner.labels(options.pop("folds"), "folds"))
        self.bags = self.bags._completed(fitted, options.pop("covariates", None), data, ids)
        if (confounders := options.pop("adjust", None)) is not None:
            self.bags = self.bags.with_confounders(confounders, data=data, ids=ids)
        # The library gets the rows one after another, and could not tell their length.
        rows, outputs = np.shape(options.get("operator_matrix", ())), np.shape(self.values)[1:]
        if rows[1:] and rows[1:] != (outputs or (1,)):
            raise ValueError(f"operator_matrix needs a column for each output, not {rows[1]}")
        if columns.has(options.get("class_weights"), "items"):
            by_class = list(options["class_weights"].items())
            options["weighted_classes"] = class_texts([key for key, _ in by_class], self.values)
            options["class_weights"] = [weight for _, weight in by_class]

    def _outcome(self, joiner: Joiner, y: object) -> tuple[Column, Handle]:
        if y is None:
            raise TypeError("the labels y are missing")
        survival = as_survival(y)
        values: Column
        values, ids = joiner.keyed(y, "labels") if survival is None else joiner.spells(survival)
        if survival is not None:
            return values, with_ids(call("dk_labels_survival", values), ids, len(values), "labels")
        if columns.is_frame(values) and len(own := columns.column_names(values)) == 1:
            values = values[own[0]]
        labels, order = native_labels(values, ids, "labels", False), self.options.pop("order", None)
        # A fitted model knows its task, and the order of its classes.
        task = "fitted" if self.fitted else self.options.get("task") or "auto"
        if order is None and task in ("auto", "ordinal"):
            order = columns.category_order(values)
        if order is None and task == "auto" and columns.is_categorical(values):
            self.options["task"] = "classify"
        if order is not None:
            classes = class_texts(order, values)
            call("dk_labels_set_order", labels, classes, len(classes))
        names = texts(self.options.pop("output_names", getattr(values, "columns", None)))
        if names is not None and len(names) > 1:
            call("dk_labels_set_output_names", labels, names, len(names))
        return values, labels

    def run(self, name: str) -> Handle:
        """Calls `name(context, bags, labels, encoder, options, out)`."""
        options = dict(self.options)
        return compute(name, options, self.bags, self.labels, options.pop("encoder", None))

    def report(self, kind: type[AnyReport], name: str) -> AnyReport:
        """`run`, with the report's ids and classes as the caller gave them."""
        report = kind._read(self.run(name), self.bags.names)
        return with_classes(report, own_classes(report, self.values))


def with_classes(report: AnyReport, classes: NDArray[Any] | None) -> AnyReport:
    if "observed" in report:
        report._entries["observed"] = responses(classes, report["observed"])
        report.axes["observed"] = report.axes["observed"][: report["observed"].ndim]
    if classes is not None:
        for entry, axes in report.axes.items():
            report.axes[entry] = tuple(
                Axis(name, columns.items(classes) if name in _CLASS_AXES else labels)
                for name, labels in axes
            )
        report._entries["classes"] = classes.copy()
    return report


_CLASS_AXES = ("class", "observed", "predicted")


def responses(classes: NDArray[Any] | None, values: NDArray[Any]) -> NDArray[Any]:
    """The classes that the library's indices stand for, or outputs. One output is a vector."""
    values = values[:, 0] if values.shape[1] == 1 else values
    return values if classes is None else classes[values.astype(np.intp)]
