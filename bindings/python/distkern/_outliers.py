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
    from matplotlib.axes import Axes


class Outliers(Report):
    """Each bag's `score` and `p_adjusted`, whether it is `flagged`, and the `reason` if it is."""

    score: Floats
    p_adjusted: Floats
    flagged: NDArray[np.bool_]
    reason: list[str]

    def _table(self) -> "pd.DataFrame":
        others = {name: self[name] for name in ("p_adjusted", "flagged", "reason")}
        return self.to_pandas("score").to_frame().assign(**others)

    def _worst(self) -> list[tuple[int, str]]:
        """The position of each flagged bag, with its name and reason."""
        names = self.get("names", range(self.bags))
        flagged = (bag for bag in np.argsort(-self.score).tolist() if self.flagged[bag])
        return [(bag, f"{names[bag]}: {self.reason[bag]}") for bag in flagged]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each bag's score, and name the worst that are flagged."""
        from . import plot

        return plot.outliers(self, ax)

    def __repr__(self) -> str:
        lines = [f"  {label} (score {self.score[bag]:.1f})" for bag, label in self._worst()]
        return "\n".join([f"Outliers({len(lines)} of {counted(self.bags, 'bag')})", *lines])


def outliers(x: BagsLike, **options: Any) -> Outliers:
    """Find the bags that are unlike the others, without labels.

    The option `alpha` is the chance of any flag in a cohort that has no bad bag.
    """
    return Outliers._read(compute("dk_outliers", options, x := as_bags(x)), x.names)
