"""Distances between bags that come from no kernel mean."""

from typing import Any

from ._bags import BagsLike, as_bags
from ._columns import Floats
from ._gram import matrix_between
from ._native.calls import compute
from ._objects import Native


class Comparison(Native):
    """A distance between bags, with all that `fit_comparison` chose from the data."""

    _kind = "comparison"
    _shown = ("features", "directions", "components", "width")

    def distances(self, x: BagsLike, other: BagsLike | None = None, **options: Any) -> Floats:
        """The distances between the bags of `x` and those of `other`, or those of `x` again."""
        x, other = as_bags(x, self), None if other is None else as_bags(other, self)
        out = matrix_between(x, other)
        compute("dk_compare", options, self, x, other, out)
        return out

    def _title(self) -> str:
        return str(self._fact("method"))


def fit_comparison(x: BagsLike, method: str, **options: Any) -> Comparison:
    """Fit a distance between bags, so that all the matrices that it gives agree.

    `method` is `"sliced_wasserstein1"`, `"sliced_wasserstein2"`, `"fisher"`, `"density"` or
    `"hausdorff"`.
    """
    return Comparison._wrap(compute("dk_fit_comparison", options, as_bags(x), str(method)))
