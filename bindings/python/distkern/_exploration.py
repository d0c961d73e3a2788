"""A first look at bags: a map, and permutation tests."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ._bags import BagsLike, as_bags, compared
from ._columns import Column, Floats, Table
from ._encoder import Encoder
from ._native.calls import compute
from ._problem import Problem
from ._report import Report

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class BagMap(Report):
    """The `coordinates` of each bag, and the share of the variance that each axis `explained`."""

    _shown = ("bags", "coordinates", "explained", "distances", "confounders")

    coordinates: Floats
    explained: Floats
    # How the bags were grouped, so that colours are joined to them as labels are.
    _by_id = False
    _id_column: str | None = None

    def _table(self) -> "pd.DataFrame | pd.Series[Any]":
        return self.to_pandas("coordinates")

    def plot(self, ax: "Axes | None" = None, *, color: Column = None) -> "Axes":
        """Draw the first two axes. `color` has a class or a number for each bag, as labels do."""
        from . import plot

        return plot.bag_map(self, ax, color=color)


class PermutationTest(Report):
    """A test's `statistic`, its `null` values under the shuffles, and its `p_value`."""

    _shown = ("p_value", "statistic", "distinct_shuffles", "covariates", "terms")

    statistic: float
    p_value: float
    null: Floats
    distinct_shuffles: float
    covariates: list[str]

    def _table(self) -> "pd.DataFrame | pd.Series[Any]":
        return self.to_pandas("terms") if "terms" in self else super()._table()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the statistic beside its values under the shuffles."""
        from . import plot

        return plot.null_distribution(self, ax)


def map_bags(
    x: BagsLike,
    *,
    adjust: Table | Iterable[str] | None = None,
    data: Table = None,
    ids: str | Column | None = None,
    encoder: Encoder | None = None,
    **options: Any,
) -> BagMap:
    """Place the bags in a few `dimensions` by kernel PCA. `distances=True` adds their distances.

    `adjust` has confounders whose effect is removed first, as for `Bags.with_confounders`.
    """
    x = compared(x, options.get("method"))
    x = x if adjust is None else x.with_confounders(adjust, data=data, ids=ids)
    found = BagMap._read(compute("dk_map_bags", options, x, encoder), x.names)
    found._by_id, found._id_column = x._by_id, x._id_column
    return found


def test_bags(pair: BagsLike, *, encoder: Encoder | None = None, **options: Any) -> PermutationTest:
    """Test whether two bags come from one distribution, taking their points as independent."""
    return PermutationTest._read(compute("dk_test_bags", options, as_bags(pair), encoder))


def test_groups(x: BagsLike, y: str | Column, **options: Any) -> PermutationTest:
    """Test whether the bags' distributions differ by their labels, which are classes or numbers.

    It takes `data`, `ids`, `groups`, `covariates`, `adjust` and `encoder` as `fit_model` does, and
    allows for covariates and confounders alike. `permutations` is the number of shuffles.
    """
    return Problem(x, y, options).report(PermutationTest, "dk_test_groups")


# pytest would collect these from any test module that imports them.
for _function in (test_bags, test_groups):
    vars(_function)["__test__"] = False
