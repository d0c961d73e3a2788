"""Bags of items from a fixed set."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _columns as columns
from ._bags import Bags
from ._columns import Column
from ._native.calls import compute
from ._native.library import lib
from ._points import anndata_matrix, is_anndata, listed, texts


def count_bags(
    data: Any = None,
    bag: str | Column | None = None,
    item: str | Column | None = None,
    count: str | Column | None = None,
    *,
    names: Iterable[object] | None = None,
    item_names: Iterable[object] | None = None,
    coordinates: ArrayLike | None = None,
    item_kernel: ArrayLike | None = None,
    layer: str | None = None,
    **options: Any,
) -> Bags:
    """Make bags of counted items, such as words or species.

    Parameters
    ----------
    data
        A matrix of bags × items: an array, a SciPy sparse matrix, a data frame or an AnnData.
        With `bag` and `item`, a long table.
    bag, item, count
        The columns of a long table, or their names. Without `count`, each row counts 1.
    names, item_names
        A name for each bag and each item, where `data` has none. Named items are matched by name.
    coordinates, item_kernel
        A row of features for each item, or a matrix of items × items. Without either, an item is
        alike only to itself. A pandas index that holds the items' names is matched to them.
    layer
        The matrix of an AnnData to use in place of `X`.

    Examples
    --------
    >>> count_bags([[3, 0, 1], [0, 2, 2]], item_names=["cat", "dog", "fish"]).sizes
    array([2, 2])
    """
    about = coordinates if coordinates is not None else item_kernel
    known = columns.index_ids(about)
    options["feature_names"] = texts(
        options.get("feature_names", getattr(coordinates, "columns", None))
    )
    own: list[Any] | None
    if bag is not None or item is not None:
        name, inputs, own = _long(*(columns.resolved(each, data) for each in (bag, item, count)))
        item_names = known if item_names is None else item_names
    else:
        row_names, column_names = columns.index_ids(data), getattr(data, "columns", None)
        if is_anndata(data):
            row_names, (data, column_names) = data.obs_names, anndata_matrix(data, layer, None)
        names = row_names if names is None else names
        item_names = column_names if item_names is None else item_names
        name, inputs = _wide(data)
        own = None if names is None else columns.items(listed(names))
    options.update(item_names=texts(item_names), bag_names=texts(names))
    rows: Any = slice(None)
    if known is not None and options["item_names"] is not None:
        rows = columns.positions(options["item_names"], known, "items")
    if coordinates is not None:
        coordinates = columns.matrix(coordinates, "the coordinates")[rows]
    if item_kernel is not None:
        item_kernel = columns.matrix(item_kernel, "the item kernel")[rows][:, rows]
    handle = compute(name, options, *inputs, coordinates, item_kernel)
    return Bags._wrap(handle, _names=own, _id_column=bag if isinstance(bag, str) else None)


def _long(bags: Column, items: Column, counts: Column) -> tuple[str, tuple[object, ...], list[Any]]:
    if bags is None or items is None:
        raise TypeError("a long table needs both bag and item")
    columns.check_length(items, len(bags), "item ids", "bag ids")
    if counts is not None:
        columns.check_length(
            counts := columns.floats(counts, "the counts"), len(bags), "counts", "rows"
        )
    own, bag_texts = columns.distinct(bags, "bag ids")
    numbers = columns.exact_numbers(items)
    item_texts = columns.distinct(items, "item ids")[1] if numbers is None else None
    return "dk_count_bags_from_ids", (len(bags), bag_texts, None, item_texts, numbers, counts), own


def _wide(counts: Any) -> tuple[str, tuple[object, ...]]:
    if np.ndim(counts) != 2:
        raise ValueError("the counts must be a matrix of bags × items")
    if not hasattr(counts, "tocoo"):
        return "dk_count_bags_dense", (columns.matrix(counts, "the counts"),)
    if counts.format == "csr":
        layout, bags, items = lib.DK_SPARSE_CSR, counts.indptr, counts.indices
    elif counts.format == "csc":
        layout, bags, items = lib.DK_SPARSE_CSC, counts.indices, counts.indptr
    else:
        counts = counts.tocoo()
        layout, bags, items = lib.DK_SPARSE_TRIPLETS, counts.row, counts.col
    # The library reads as far as the shape and the number of entries say, so those must be true.
    if counts.format != "coo":
        counts.check_format(full_check=False)
    values = columns.floats(counts.data, "the counts")
    return "dk_count_bags_sparse", (layout, *counts.shape, counts.nnz, bags, items, values)
