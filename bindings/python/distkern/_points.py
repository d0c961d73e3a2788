"""The forms in which users hold their points, each as a call that makes bags."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _columns as columns
from ._columns import Column, Floats, Table, text
from ._native.calls import Handle, call, compute
from ._native.reports import read_one


@dataclass
class Points:
    """A matrix with a row for each point, or one for each bag, and what is known of its columns."""

    matrices: list[Floats]
    features: Sequence[object] | None = None
    # The option `bag_level_features`: which columns the library may leave out.
    rule: str = "drop_time"
    text_features: list[str] = field(default_factory=list)

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        options = {"bag_level_features": self.rule, "text_features": self.text_features or None}
        names = given.get("feature_names", self.features)
        return {**options, **given, "feature_names": texts(names)}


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


def from_tables(tables: list[Table], features: Iterable[object] | None, taken: list[str]) -> Points:
    """Without `features`, every column that has no other job is offered to the library."""
    offered = dict.fromkeys(name for table in tables for name in columns.column_names(table))
    names = [name for name in offered if name not in taken]
    names = names if features is None else list(listed(features))
    points = Points([], names, "drop" if features is None else "keep")
    if not names:
        raise ValueError("there are no columns left to be the features")
    parts = []
    for bag, table in enumerate(tables):
        try:
            parts.append(columns.columns_of(table, names))
        except ValueError as failure:
            raise ValueError(f"in bag {bag}, {failure}" if tables[1:] else str(failure)) from None
    sizes = [len(part[0]) for part in parts]
    stacked = []
    for name, pieces in zip(names, zip(*parts, strict=True), strict=True):
        for piece, size in zip(pieces, sizes, strict=True):
            columns.check_length(piece, size, f"values of {name!r}", "rows")
        stacked.append(_feature(text(name), pieces, points, features is None))
    # Column by column is the quickest copy, and the library reads either order.
    whole = np.array(stacked, dtype=np.result_type(np.float32, *stacked)).T
    points.matrices = np.split(whole, np.cumsum(sizes)[:-1]) if sizes[1:] else [whole]
    return points


def _feature(name: str, pieces: Sequence[Column], points: Points, offered: bool) -> Floats:
    """Text becomes codes, by which the library sees whether the column varies within a bag."""
    if not any(map(columns.is_categorical, pieces)):
        arrays = [columns.array_of(piece) for piece in pieces]
        if all(map(columns.holds_numbers, arrays)):
            numbers = [columns.floats(array, name) for array in arrays]
            return np.concatenate(numbers) if numbers[1:] else numbers[0]
    if not offered:
        raise TypeError(f"features must be numbers, but the column {name!r} is not; recode it")
    points.text_features.append(name)
    whole = [text(v) for piece in pieces for v in columns.items(piece)] if pieces[1:] else pieces[0]
    return columns.distinct(whole, f"values of {name!r}")[1].codes.astype(np.float32)


def from_list(bags: list[Any], features: Iterable[object] | None, taken: list[str]) -> Points:
    if not bags:
        raise ValueError("there are no bags")
    if any(frames := list(map(columns.is_frame, bags))):
        if not all(frames):
            raise TypeError(f"bag {frames.index(False)} is no data frame, but others are")
        return from_tables(bags, features, taken)
    if features is not None:
        raise TypeError("features picks columns by name; to name them, give feature_names")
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
    return compute("dk_bags_from_matrices", points.options(options), matrices, len(matrices), flat)


def by_sizes(points: Points, sizes: Column, weights: Column, options: Mapping[str, Any]) -> Handle:
    (matrix,), counts = points.matrices, np.asarray(sizes)
    if counts.ndim != 1 or counts.dtype.kind not in "iu" or (counts < 0).any():
        raise ValueError("sizes must be a list of whole numbers that are not negative")
    offsets = np.zeros(len(counts) + 1, dtype=np.uint64)
    np.cumsum(counts, dtype=np.uint64, out=offsets[1:])
    if offsets[-1] != len(matrix):
        raise ValueError(f"the sizes add up to {offsets[-1]}, but there are {len(matrix)} points")
    arguments = (matrix, offsets, len(counts), _weights(weights, len(matrix)))
    return compute("dk_bags_new", points.options(options), *arguments)


def by_ids(
    points: Points, ids: Column, weights: Column, options: Mapping[str, Any]
) -> tuple[Handle, list[Any]]:
    """The bags, and the caller's own id of each."""
    (matrix,), settings = points.matrices, points.options(options)
    columns.check_length(ids, len(matrix), "bag ids", "points")
    flat = _weights(weights, len(matrix))
    if (numbers := columns.exact_numbers(ids)) is not None:
        handle = compute("dk_bags_from_number_ids", settings, matrix, numbers, flat)
        return handle, list(map(int, read_one(call("dk_bags_describe", handle), "names")))
    own, coded = columns.distinct(ids, "bag ids")
    return compute("dk_bags_from_text_ids", settings, matrix, coded, flat), own
