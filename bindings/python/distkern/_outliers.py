"""Bags that are unlike the others."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._bags import BagsLike, as_bags
from ._columns import Floats
from ._native.calls import compute
from ._report import Report, counted

if TYPE_CHECKING:
    import pandas as pd


class Outliers(Report):
    """Each bag's `score` and `p_adjusted`, whether it is `flagged`, and the `reason` if it is."""

    score: Floats
    p_adjusted: Floats
    flagged: NDArray[np.bool_]
    reason: list[str]

    def to_pandas(self, name: str | None = None) -> "pd.DataFrame | pd.Series[Any]":
        """A row for each bag, or one entry with its labels."""
        if name is not None:
            return super().to_pandas(name)
        others = {name: self[name] for name in ("p_adjusted", "flagged", "reason")}
        return super().to_pandas("score").to_frame().assign(**others)

    def __repr__(self) -> str:
        names, flagged = self.get("names", range(self.bags)), np.flatnonzero(self.flagged)
        title = f"Outliers({len(flagged)} of {counted(self.bags, 'bag')})"
        return "\n".join([title, *(f"  {names[bag]}: {self.reason[bag]}" for bag in flagged)])


def outliers(x: BagsLike, **options: Any) -> Outliers:
    """Find the bags that are unlike the others, without labels.

    The option `alpha` is the chance of any flag in a cohort that has no bad bag.
    """
    return Outliers._read(compute("dk_outliers", options, x := as_bags(x)), x.names)
