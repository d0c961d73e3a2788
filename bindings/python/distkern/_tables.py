"""The columns of tables as points. Text travels as codes, of which the library makes features."""

from collections.abc import Iterable, Sequence

import numpy as np

from . import _columns as columns
from ._columns import Column, Floats, Table, text
from ._points import Points, listed


def from_tables(
    tables: list[Table],
    features: Iterable[object] | None,
    taken: Sequence[object],
    coded: list[str],
    bag_names: Sequence[str] | None = None,
) -> Points:
    """Without `features`, every column that is not `taken` for another job is offered.

    The columns named in `coded` are categories even if they hold numbers.
    """
    offered = dict.fromkeys(name for table in tables for name in columns.column_names(table))
    used = {text(name) for name in taken if name is not None}
    names = [name for name in offered if text(name) not in used]
    names = names if features is None else list(listed(features))
    if not names:
        raise ValueError("there are no columns left to be the features")
    columns.positions(coded, names, "text features")
    if bag_names is None or len(bag_names) != len(tables):
        owners = [f"bag {bag}" for bag in range(len(tables))]
    else:
        owners = [f'bag "{name}"' for name in bag_names]
    if tables[1:]:
        columns.check_columns(tables, owners, () if features is None else names)
    parts = []
    for owner, table in zip(owners, tables, strict=True):
        try:
            parts.append(columns.columns_of(table, names))
        except ValueError as failure:
            raise ValueError(f"in {owner}, {failure}" if tables[1:] else str(failure)) from None
    points = Points([], names, "drop" if features is None else "keep")
    sizes, stacked = [len(part[0]) for part in parts], []
    for name, pieces in zip(map(text, names), zip(*parts, strict=True), strict=True):
        for piece, size in zip(pieces, sizes, strict=True):
            columns.check_length(piece, size, f"values of {name!r}", "rows")
        numbers = None if name in coded else _numbers(name, pieces)
        stacked.append(_codes(name, pieces, points) if numbers is None else numbers)
    # Column by column is the quickest copy, and the library reads either order.
    whole = np.array(stacked, dtype=np.result_type(np.float32, *stacked)).T
    points.matrices = np.split(whole, np.cumsum(sizes)[:-1]) if sizes[1:] else [whole]
    return points


def with_columns(
    points: Points, prefix: str, table: Table, names: list[object], coded: list[str]
) -> Points:
    """The points with some columns of a table after their own, which `prefix` names if need be."""
    (matrix,) = points.matrices
    own = points.features
    own = [f"{prefix}{column}" for column in range(matrix.shape[1])] if own is None else list(own)
    columns.positions(names, every := [*own, *names], "features")
    joined = dict(zip(every, [*matrix.T, *columns.columns_of(table, names)], strict=True))
    wider = from_tables([joined], every, [], coded)
    wider.rule = points.rule
    return wider


def _numbers(name: str, pieces: Sequence[Column]) -> Floats | None:
    if any(map(columns.is_categorical, pieces)):
        return None
    arrays = [columns.array_of(piece) for piece in pieces]
    if not all(map(columns.holds_numbers, arrays)):
        return None
    numbers = [columns.floats(array, name) for array in arrays]
    return np.concatenate(numbers) if numbers[1:] else numbers[0]


def _codes(name: str, pieces: Sequence[Column], points: Points) -> Floats:
    """Each value's position in the list of texts that all columns share."""
    points.text_features.append(name)
    parts = []
    for piece in pieces:
        own, (texts, codes) = columns.distinct(piece, f"values of {name!r}")
        places = np.arange(len(texts)) + len(points.text_levels)
        parts.append(np.where([bool(each) for each in texts], places, np.nan)[codes])
        points.text_levels += texts
        if any(isinstance(value, columns.TIMES) for value in own):
            points.times.add(name)
    # Single precision holds these exactly, and leaves features of that type as they are.
    return np.concatenate(
        parts, dtype=np.float32 if len(points.text_levels) < 2**24 else np.float64
    )


def columns_behind(features: list[str], table: Table) -> tuple[list[str], list[str]]:
    """The columns that give a fit's `features`, and those whose levels are named column=level."""
    present = list(map(text, columns.column_names(table)))

    def column(feature: str) -> str:
        owners = (name for name in present if feature.startswith(f"{name}="))
        return feature if feature in present else max(owners, key=len, default=feature)

    behind = list(dict.fromkeys(map(column, features)))
    return behind, [name for name in behind if name not in features]
