"""The forms in which users hold their points, each as a call that makes bags."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _columns as columns
from ._columns import Column, Floats, text
from ._native import loans
from ._native.calls import Handle, call, compute
from ._native.library import ffi
from ._native.reports import read, read_one

_BORROWING = {
    "dk_bags_new": "dk_bags_borrow",
    "dk_bags_from_text_ids": "dk_bags_borrow_text_ids",
    "dk_bags_from_number_ids": "dk_bags_borrow_number_ids",
    "dk_bags_from_matrices": "dk_bags_borrow_matrices",
}


@dataclass
class Points:
    """A matrix with a row for each point, or one for each bag, and what is known of its columns."""

    matrices: list[Floats]
    features: Sequence[object] | None = None
    # The option `bag_level_features`: which columns the library may leave out.
    rule: str = "drop_time"
    text_features: list[str] = field(default_factory=list)
    text_levels: list[str] = field(default_factory=list)
    # Those of the `text_features` that hold dates or durations.
    times: set[str] = field(default_factory=set)

    def make(self, name: str, given: Mapping[str, Any], *arguments: object) -> Handle:
        options = {"bag_level_features": self.rule, **given}
        options["feature_names"] = texts(given.get("feature_names", self.features))
        if self.text_features:
            options.update(text_features=self.text_features, text_levels=self.text_levels)
        if options.pop("copy", True):
            handle = compute(name, options, *arguments)
        else:
            handle = compute(_BORROWING[name], options, *arguments, ffi.NULL, ffi.NULL)
            if read_one(call("dk_bags_describe", handle), "storage") == "borrowed":
                loans.lend(handle, self.matrices)
        # A date that describes whole bags has been left out, but one for each point is no category.
        if self.times:
            categories = read(call("dk_bags_describe", handle))[0].get("categories", ())
            if kept := self.times.intersection(categories):
                raise TypeError(f"these columns hold times, not numbers: {columns.listing(kept)}")
        return handle


def texts(names: Iterable[object] | None) -> list[str] | None:
    return None if names is None else list(map(text, columns.items(listed(names))))


def listed(names: Iterable[object]) -> Iterable[object]:
    return [names] if isinstance(names, str) else names


def is_anndata(data: object) -> bool:
    return columns.has(data, "obsm")


def anndata_matrix(data: Any, layer: str | None, obsm: str | None) -> tuple[Any, Any]:
    """The chosen matrix, and the names of its columns."""
    if layer is not None and obsm is not None:
        raise TypeError("give either layer or obsm, not both")
    if obsm is not None:
        columns.positions([obsm], data.obsm, "keys of obsm")
        return data.obsm[obsm], getattr(data.obsm[obsm], "columns", None)
    if layer is not None:
        columns.positions([layer], data.layers, "layers")
        return data.layers[layer], data.var_names
    if data.X is None:
        raise ValueError("the AnnData has no X; choose a layer or a key of obsm")
    # A backed X is still on the disk.
    return data.X[:] if data.isbacked else data.X, data.var_names


def from_matrix(values: Any, names: Any, features: Iterable[object] | None) -> Points:
    if features is None:
        return Points([columns.matrix(values, "the points")], names)
    if names is None:
        raise TypeError("features picks columns by name; to name them, give feature_names")
    wanted = list(listed(features))
    chosen = columns.positions(wanted, names, "features")
    values = values.tocsc() if hasattr(values, "tocsc") else columns.array_of(values)
    return Points([columns.matrix(values[:, chosen], "the points")], wanted, "keep")


def from_matrices(bags: list[Any]) -> Points:
    matrices = [columns.matrix(bag, f"bag {index}") for index, bag in enumerate(bags)]
    if len({matrix.dtype for matrix in matrices}) > 1:
        matrices = [matrix.astype(np.float64, copy=False) for matrix in matrices]
    return Points(matrices)


def _weights(weights: Column, count: int) -> Floats | None:
    if weights is None:
        return None
    numbers = columns.floats(weights, "the weights")
    columns.check_length(numbers, count, "weights", "points")
    return numbers


def by_list(points: Points, weights: Sequence[Column] | None, options: Mapping[str, Any]) -> Handle:
    flat = None
    if weights is not None:
        if len(weights) != len(points.matrices):
            raise ValueError(f"give weights for each of the {len(points.matrices)} bags")
        for bag, (part, matrix) in enumerate(zip(weights, points.matrices, strict=True)):
            columns.check_length(part, len(matrix), f"weights of bag {bag}", "points")
        flat = np.concatenate([columns.floats(part, "the weights") for part in weights])
    matrices = points.matrices
    return points.make("dk_bags_from_matrices", options, matrices, len(matrices), flat)


def by_sizes(points: Points, sizes: Column, weights: Column, options: Mapping[str, Any]) -> Handle:
    (matrix,), counts = points.matrices, np.asarray(sizes)
    if counts.ndim != 1 or counts.dtype.kind not in "iu" or (counts < 0).any():
        raise ValueError("sizes must be a list of whole numbers that are not negative")
    offsets = np.zeros(len(counts) + 1, dtype=np.uint64)
    np.cumsum(counts, dtype=np.uint64, out=offsets[1:])
    if offsets[-1] != len(matrix):
        raise ValueError(f"the sizes add up to {offsets[-1]}, but there are {len(matrix)} points")
    arguments = (matrix, offsets, len(counts), _weights(weights, len(matrix)))
    return points.make("dk_bags_new", options, *arguments)


def by_ids(
    points: Points, ids: Column, weights: Column, options: Mapping[str, Any]
) -> tuple[Handle, list[Any]]:
    """The bags, and the caller's own id of each."""
    (matrix,) = points.matrices
    columns.check_length(ids, len(matrix), "bag ids", "points")
    flat = _weights(weights, len(matrix))
    if (numbers := columns.exact_numbers(ids)) is not None:
        handle = points.make("dk_bags_from_number_ids", options, matrix, numbers, flat)
        return handle, list(map(int, read_one(call("dk_bags_describe", handle), "names")))
    own, coded = columns.distinct(ids, "bag ids")
    return points.make("dk_bags_from_text_ids", options, matrix, coded, flat), own
