"""Bags that stay in their files."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from . import _columns as columns
from . import _points as points
from ._bags import Bags
from ._columns import Floats
from ._native import loans
from ._native.calls import compute
from ._native.library import ffi

File = TypeVar("File")


def stream_bags(
    files: Iterable[File] | Mapping[Any, File],
    read: Callable[[File], Any],
    *,
    features: Iterable[object] | None = None,
    names: Iterable[object] | None = None,
    **options: Any,
) -> Bags:
    """Bags that need not fit in memory, since each is read when it is needed.

    Each file is read once here, twice by a fit, three times by a validation and once by a
    prediction; `docs/large-data.md` has the details. If `read` raises, so does the call that is
    reading, with an OSError that names the bag.

    Parameters
    ----------
    files
        A path, or anything else that `read` takes, for each bag. The keys of a dict name the bags,
        or else the paths do.
    read
        Gives a matrix, a data frame of numbers or an AnnData, with a row for each point, the same
        each time and with no missing values. It runs on the thread that called the library.
    features
        The columns of data frames to use. Without it, columns that never vary within a bag, row
        numbers and a clock named time are left out, with a warning.
    names
        A name for each bag.

    Examples
    --------
    >>> stream_bags([3, 5], lambda size: np.ones((size, 2))).n_points
    8
    """
    if isinstance(files, str | bytes):
        raise TypeError("give a list of files, with one for each bag")
    items: list[Any] = list(files.values() if isinstance(files, Mapping) else files)
    if names is None and isinstance(files, Mapping):
        names = list(files)
    elif names is None and all(isinstance(item, str | os.PathLike) for item in items):
        names = list(map(os.fsdecode, items))
    own = None if names is None else columns.items(points.listed(names))
    wanted = None if features is None else list(points.listed(features))
    # As in `Bags`, these name the first table's columns in order, and the others are matched to it.
    renamed = points.texts(options.pop("feature_names", None))
    first: dict[str, list[str]] = {}

    def read_bag(bag: int) -> tuple[Floats, list[str] | None]:
        values, found = _with_names(read(items[bag]), wanted)
        if not (renamed and found):
            return values, renamed or found
        owner = f"bag {bag}" if own is None else f'bag "{columns.text(own[bag])}"'
        if not first:
            first[owner] = found
        ((first_owner, order),) = first.items()
        if found != order:
            tables = [dict.fromkeys(order), dict.fromkeys(found)]
            columns.check_columns(tables, [first_owner, owner])
            values = values[:, columns.positions(order, found, "columns")]
        return values, renamed

    reader = ffi.new_handle(read_bag)
    settings = {"bag_level_features": "keep" if wanted else "drop_named", **options}
    settings["bag_names"] = points.texts(own)
    handle = compute("dk_bags_from_reader", settings, len(items), loans.ON_READ, ffi.NULL, reader)
    loans.lend(handle, reader)
    return Bags._wrap(handle, _names=own)


def _with_names(data: Any, features: list[object] | None) -> tuple[Floats, list[str] | None]:
    if points.is_anndata(data):
        return _with_names(data.to_df(), features)
    if not columns.is_frame(data):
        return points.from_matrix(data, None, features).matrices[0], None
    names = features or columns.column_names(data)
    pairs = list(zip(names, columns.columns_of(data, names), strict=True))
    if coded := [name for name, column in pairs if columns.is_categorical(column)]:
        raise TypeError(
            f"a reader gives numbers, but these columns are categorical: {columns.listing(coded)}; "
            "have it give a 0/1 column for each level, or name the features"
        )
    values = [columns.floats(column, f"the column {name!r}") for name, column in pairs]
    return np.array(values, np.result_type(np.float32, *values)).T, points.texts(names)
