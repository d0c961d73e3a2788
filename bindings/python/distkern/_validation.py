"""How well a model predicts bags that it has not seen."""

from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from . import _columns as columns
from ._bags import BagsLike
from ._columns import Column, Floats
from ._native.calls import call
from ._native.reports import Estimate
from ._problem import Problem
from ._report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RocCurve(Report):
    """The rates of calling a bag positive when its rank reaches each threshold."""

    threshold: Floats
    false_positive_rate: Floats
    true_positive_rate: Floats


class CrossValidation(Report):
    """The result of `cross_validate`.

    Attributes
    ----------
    accuracy, balanced_accuracy, auc, rmse
        Each measure that suits the outcome, as `(estimate, lower, upper)`. With several outputs,
        `rmse` has such a row for each.
    baselines, differences
        Each measure of each simpler model, and the model's own minus that.
    predictions
        The held-out probabilities or outputs, as rounds × bags × classes or outputs.
    observed
        The labels, in the order of the bags.
    """

    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate
    rmse: Estimate | Floats
    baselines: Floats
    differences: Floats
    predictions: Floats
    observed: NDArray[Any]

    def roc_curve(self, positive: object = None, round: int = 0) -> RocCurve:
        """The held-out ROC curve of one class against the rest. The default is the last class."""
        if "classes" not in self:
            raise ValueError("a ROC curve needs classes")
        column = (
            -1 if positive is None else columns.positions([positive], self.classes, "classes")[0]
        )
        scores, wanted = self.ranks[round, :, column], self.observed == self.classes[column]
        return RocCurve._read(call("dk_roc_curve", scores, wanted, len(scores)))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the ROC curves of the first round, or its predicted against the observed values."""
        from . import plot

        return plot.validation(self, ax)

    def _names_shown(self) -> tuple[str, ...]:
        measures = [name for name, axes in self.axes.items() if axes[-1].name == "statistic"]
        own = [name for name in measures if not name.startswith("baseline_")]
        return ("bags", "rounds", "level", *own, "confusion", "p_value")


def cross_validate(
    x: BagsLike, y: str | Column, *, folds: int | str | Column | None = None, **options: Any
) -> CrossValidation:
    """Estimate how well `fit_model` with the same arguments would predict new bags.

    Everything is fitted afresh in each fold, `groups` stay whole, and simpler models are validated
    on the same folds.

    Parameters
    ----------
    folds
        Their number. Or the fold that tests each bag, matched to the bags as labels are: one
        column, one for each round, or flags for a single split that tests the bags that are true.
    **options
        Those of `fit_model`, and `repeats`, `permutations`, `level`, `baselines` and `share`.
    """
    return Problem(x, y, options | {"folds": folds}).report(CrossValidation, "dk_cross_validate")
