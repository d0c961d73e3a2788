"""Bags of points."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _columns as columns
from . import _points as points
from ._columns import Column, Floats, Table
from ._labels import Joiner
from ._native.calls import Handle, call, compute
from ._native.library import lib
from ._objects import Native
from ._report import Report, counted
from ._tables import columns_behind, from_tables, with_columns


class Bags(Native):
    """Examples that are each a set of points, such as each patient's cells.

    `x[i]` is the points of one bag. A slice, a mask, a list of positions or a list of names in
    text gives bags again, which share the points. A mask that is a series is joined as labels are.

    Parameters
    ----------
    data
        A list, a dict or a grouped table with a matrix or a data frame for each bag, or an array
        of bags × points × features. Or all points together, as a matrix, a pandas or Polars table,
        or an AnnData; those need `bag` or `sizes`.
    bag
        Each point's bag: its ids, or the name of a column of the table or of `obs`. Bags come in
        order of first appearance and are named by their ids, so their labels need ids too.
    sizes
        Instead of `bag`, the number of consecutive rows in each bag.
    features
        The columns to use. Without it, a table or an AnnData loses the columns that vary between
        bags but never within one, its row numbers and a clock named time, with a warning. Text and
        categoricals give a 0/1 feature for each level, named `column=level`.
    weights
        The points' weights, which are scaled to sum to 1 in each bag: numbers, or the name of a
        column. For a list or a dict, one vector for each bag.
    names
        A name for each bag. The keys of a dict and the ids of `bag` are names already.
    layer, obsm
        The matrix of an AnnData to use in place of `X`.
    obs
        The columns of an AnnData's `obs` to use as features too, such as the cell type.
    copy
        Whether the bags keep a copy of the points. By default they borrow a list or a dict of
        arrays, and copy all else. Borrowed arrays are kept alive, and a call that finds one changed
        raises a ValueError.
    **options
        Such as `missing`, which says what to do about NaN, `text_features`, which names columns
        of numbers that are categories, and `feature_names`, which names the columns of arrays.
        Named features are matched by name in every later call.

    Examples
    --------
    >>> len(Bags([np.zeros((5, 2)), np.ones((3, 2))]))
    2
    >>> Bags({"id": ["a", "b", "a"], "cd4": [0.1, 0.5, 0.2]}, bag="id").names
    ['a', 'b']
    """

    _kind = "bags"
    _shown = ("sizes", "names", "features", "item_names", "panels", "covariates", "confounders")
    # The names in the caller's own types, and the column that they came from.
    _names: list[Any] | None = None
    _id_column: str | None = None
    # Whether they came from a grouped table, of which the library saw only a list.
    _from_groups = False

    def __init__(
        self,
        data: Any,
        bag: str | Column | None = None,
        *,
        sizes: ArrayLike | None = None,
        features: Iterable[object] | None = None,
        weights: str | Column | None = None,
        names: Iterable[object] | None = None,
        layer: str | None = None,
        obsm: str | None = None,
        obs: Iterable[str] | None = None,
        copy: bool | None = None,
        **options: Any,
    ) -> None:
        if isinstance(data, Bags):
            raise TypeError("these are bags already")
        if not points.is_anndata(data) and not (layer is None and obsm is None and obs is None):
            raise TypeError("layer, obsm and obs are for an AnnData")
        if bag is not None and not (sizes is None and names is None):
            raise TypeError("the ids of bag give the sizes and the names; leave those out")
        coded = points.texts(options.get("text_features")) or []
        if bag is None and sizes is None:
            keys, bags = _each_bag(data, borrow=copy is False)
            self._note_grouping(data)
            options = self._named(keys if names is None else names, options)
            options["copy"] = any(map(columns.is_frame, bags)) if copy is None else copy
            taken = [weights] if columns.is_name(weights) else []
            if taken:
                weights = [columns.resolved(weights, table) for table in bags]
            elif isinstance(weights, Mapping):
                weights = columns.columns_of(weights, keys or ())
            rows = _from_list(bags, features, taken, coded, options.get("bag_names"))
            self._handle = points.by_list(rows, weights, options)
            return

        options["copy"] = copy is None or copy
        table: Table = data if columns.is_frame(data) or isinstance(data, Mapping) else None
        table = data.obs if points.is_anndata(data) else table
        # `Bags(table, table["id"])` is the same request as `Bags(table, "id")`.
        taken = [columns.name_in(table, each) for each in (bag, weights)]
        if points.is_anndata(data):
            rows = points.from_matrix(*points.anndata_matrix(data, layer, obsm), features)
            # Named columns are a table's, as they are for a reader.
            if features is None and rows.features is not None:
                rows.rule = "drop"
            if obs is not None:
                rows = with_columns(rows, obsm or "X", table, list(points.listed(obs)), coded)
        elif table is not None:
            rows = from_tables([table], features, taken, coded)
        else:
            rows = points.from_matrix(data, None, features)
        weights = columns.resolved(weights, table)
        if bag is None:
            self._handle = points.by_sizes(rows, sizes, weights, self._named(names, options))
        else:
            ids = columns.resolved(bag, table)
            self._handle, self._names = points.by_ids(rows, ids, weights, options)
            self._id_column = taken[0] if isinstance(taken[0], str) else None

    def _named(self, names: Iterable[object] | None, options: dict[str, Any]) -> dict[str, Any]:
        self._names = None if names is None else columns.items(points.listed(names))
        return options if names is None else options | {"bag_names": points.texts(self._names)}

    def _note_grouping(self, data: object) -> None:
        if _is_grouped(data):
            # pandas' name for what it grouped by, and that of Polars.
            by = vars(data).get("keys", vars(data).get("by"))
            by = by[0] if isinstance(by, list | tuple) and len(by) == 1 else by
            self._from_groups, self._id_column = True, by if isinstance(by, str) else None

    @property
    def _by_id(self) -> bool:
        """Whether grouping gave the bags their order, which the caller may then not know."""
        return self._from_groups or bool(self._fact("grouped_by_id"))

    def _like(self, handle: Handle) -> Self:
        """Another form of the same bags."""
        return self._wrap(
            handle, _names=self._names, _id_column=self._id_column, _from_groups=self._from_groups
        )

    def __len__(self) -> int:
        return int(lib.dk_bags_count(self._handle))

    @property
    def shape(self) -> tuple[int]:
        """`(len(self),)`, by which scikit-learn knows that it can index bags like an array."""
        return (len(self),)

    @property
    def n_points(self) -> int:
        """The number of points in all bags together."""
        return int(lib.dk_bags_point_count(self._handle))

    @property
    def n_features(self) -> int:
        """The number of features, which is 0 for panels, and for counts without coordinates."""
        return int(lib.dk_bags_dim(self._handle))

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of points in each bag."""
        return np.asarray(self._fact("sizes"))

    @property
    def names(self) -> list[Any] | None:
        """Each bag's name or id, as it was given."""
        names = self._facts.get("names") if self._names is None else self._names
        return None if names is None else list(names)

    @property
    def features(self) -> list[str] | None:
        """The names of the features, if they have any."""
        return list(self._facts["features"]) if "features" in self._facts else None

    @property
    def points(self) -> Floats:
        """A copy of all points: in the rows that they came in, or bag after bag for a subset."""
        out = self._like_points()
        call("dk_bags_points", self, out)
        return out

    def _like_points(self) -> Floats:
        dtype = np.float64 if self._fact("dtype") == "f64" else np.float32
        return np.empty((self.n_points, self.n_features), dtype)

    @property
    def entries(self) -> Report:
        """The `bag`, `item` and `weight` of each entry of count bags, as the columns of a table.

        Results with a row for each point, such as those of `Model.explain`, have these rows.
        """
        table = np.empty((self.n_points, 2))
        call("dk_bags_entries", self, table)
        item, names = table[:, 0].astype(np.intp), self._facts.get("item_names")
        bag = np.fromiter(self.names or range(len(self)), object).repeat(self.sizes)
        item = item if names is None else np.array(names)[item]
        return Report({"bag": bag, "item": item, "weight": table[:, 1]}, {})

    @overload
    def __getitem__(self, key: int | np.integer[Any] | str) -> Floats: ...
    @overload
    def __getitem__(self, key: slice | Sequence[Any] | NDArray[Any]) -> Self: ...
    def __getitem__(self, key: Any) -> Floats | Self:
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:
            key = key[0]
        if isinstance(key, str | int | np.integer):
            return self[[key]].points
        if isinstance(key, slice):
            return self._subset(np.arange(*key.indices(len(self))))
        index = columns.array_of(key)
        if isinstance(key, tuple) or index.ndim != 1:
            raise IndexError("bags have one axis, so they take a slice, a mask or a list")
        if index.dtype.kind in "OUT":
            return self.select(index)
        if index.dtype.kind == "b":
            index = Joiner(self).aligned(key, "flags of the mask")
        if index.dtype.kind in "iu" and ((-len(self) <= index) & (index < len(self))).all():
            return self._subset(index.astype(np.intp) % len(self))
        return self._subset(np.arange(len(self))[index] if len(index) else np.arange(0))

    def __contains__(self, name: object) -> bool:
        return name in (self.names or ())

    def __iter__(self) -> Iterator[Floats]:
        return (self[position] for position in range(len(self)))

    def select(self, names: Iterable[object]) -> Self:
        """The bags with these names or ids. Unlike in `x[...]`, a number is an id here."""
        if (own := self.names) is None:
            raise ValueError("the bags have no names")
        found = columns.positions(columns.items(points.listed(names)), own, "bags")
        return self._subset(np.array(found, dtype=np.intp))

    def _subset(self, positions: NDArray[np.intp]) -> Self:
        subset = self._like(compute("dk_bags_subset", {}, self, positions, len(positions)))
        if self._names is not None:
            subset._names = [self._names[position] for position in positions.tolist()]
        return subset

    def panel(self, name: str) -> Self:
        """One panel of bags from `join_panels`, for a call that takes just one, such as `gram`."""
        return self._like(call("dk_bags_panel", self, columns.text(name)))

    def align(self, values: Column) -> NDArray[Any]:
        """The values of a dict or a pandas series by id, in the order of the bags.

        A list or an array is taken to be in that order already.
        """
        return Joiner(self).aligned(values, "values")

    def with_covariates(
        self,
        covariates: Table | Iterable[str],
        *,
        data: Table = None,
        ids: str | Column | None = None,
    ) -> Self:
        """The same bags with facts about each as a whole, such as age or site.

        A model that is fitted to them uses these too, and needs them again to predict.

        Parameters
        ----------
        covariates
            A table with a column for each covariate, or the names of columns of `data`. Dates count
            as days, and text and pandas' categoricals are categories.
        data, ids
            As in `fit_model`, which says how rows are matched to bags.
        """
        return self._with("dk_bags_with_covariate", covariates, Joiner(self, data, ids))

    def with_confounders(
        self,
        confounders: Table | Iterable[str],
        *,
        data: Table = None,
        ids: str | Column | None = None,
    ) -> Self:
        """The same bags with nuisances such as the batch, given as for `with_covariates`.

        Tests, the map and populations remove their effect, and a model is kept from relying on
        them. New bags need not have them.
        """
        return self._with("dk_bags_with_confounder", confounders, Joiner(self, data, ids))

    def _completed(self, fitted: Native | None, given: Any, data: Table, ids: Column) -> Self:
        """With the covariates that are `given`, or else those of `data` that a model needs."""
        if given is None and data is not None and fitted is not None:
            needed = fitted._facts.get("covariates", ())
            own = set(self._facts.get("covariates", ())) - set(columns.column_names(data))
            given = [name for name in needed if name not in own]
        return self if given is None else self.with_covariates(given, data=data, ids=ids)

    def _with(self, function: str, given: Table | Iterable[str], joiner: Joiner) -> Self:
        bags = self
        for name, values in joiner.covariates(given):
            bags = self._like(compute(function, {}, bags, name, values))
        return bags

    def _title(self) -> str:
        items = self._facts.get("items")
        parts = [counted(len(self), "bag")]
        parts += [counted(self.n_points, "point") if items is None else counted(items, "item")]
        return ", ".join(parts + [counted(self.n_features, "feature")] * bool(self.n_features))


# Bags, or a list, a dict or a three-dimensional array that holds a matrix for each.
BagsLike: TypeAlias = Bags | Sequence[Any] | Mapping[Any, Any] | NDArray[Any]


def _is_grouped(data: object) -> bool:
    return type(data).__name__.endswith("GroupBy")


def _each_bag(data: Any, borrow: bool = False) -> tuple[Column | None, list[Any]]:
    if isinstance(data, Mapping):
        # Grouping by one column gives keys that are tuples of one.
        keys = [key[0] if isinstance(key, tuple) and len(key) == 1 else key for key in data]
        return keys, list(data.values())
    if _is_grouped(data):
        return _each_bag(dict(iter(data)))
    flat = getattr(data, "ndim", 1) == 2 or columns.is_frame(data) or points.is_anndata(data)
    if flat:
        raise TypeError(
            "these points need the bag of each row: make distkern.Bags(data, bag=...) first; "
            "one bag alone is [data]"
        )
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise TypeError(f"expected bags or a list of matrices, not {type(data).__name__}")
    # A generator may fill the same buffer for each bag.
    kept = borrow or isinstance(data, Collection)
    return columns.index_ids(data), list(data if kept else map(deepcopy, data))


def _from_list(
    bags: list[Any],
    features: Iterable[object] | None,
    taken: Sequence[object],
    coded: list[str],
    names: list[str] | None,
) -> points.Points:
    if not bags:
        raise ValueError("there are no bags")
    if any(map(points.is_anndata, bags)):
        raise TypeError("join the AnnData objects with anndata.concat, and give its column as bag=")
    if any(frames := list(map(columns.is_frame, bags))):
        if not all(frames):
            raise TypeError(f"bag {frames.index(False)} is no data frame, but others are")
        return from_tables(bags, features, taken, coded, names)
    if features is not None:
        raise TypeError("features picks columns by name; to name them, give feature_names")
    return points.from_matrices(bags)


def as_bags(data: BagsLike, fitted: Native | None = None) -> Bags:
    """Data frames give the columns that the `fitted` object takes, whatever else they hold."""
    if isinstance(data, Bags):
        return data
    names, bags = _each_bag(data)
    known = None if fitted is None else fitted._facts.get("features")
    features, categories = None, None
    if known and bags and columns.is_frame(bags[0]):
        features, categories = columns_behind(known, bags[0])
    made = Bags(bags, names=names, features=features, text_features=categories or None)
    made._note_grouping(data)
    return made


def compared(data: BagsLike, method: object, fitted: Native | None = None) -> Bags:
    """A precomputed kernel matrix travels as a bag of one point for each row."""
    if method != "precomputed" or isinstance(data, Bags):
        return as_bags(data, fitted)
    matrix, names = columns.matrix(data, "a precomputed kernel"), columns.index_ids(data)
    training = None if names is None else getattr(data, "columns", None)
    sizes = np.ones(len(matrix), dtype=np.intp)
    return Bags(matrix, sizes=sizes, names=names, feature_names=training, bag_level_features="keep")
