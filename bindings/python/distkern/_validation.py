"""How well a model predicts bags that it has not seen."""

from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from . import _columns as columns
from ._bags import BagsLike
from ._columns import Column, Floats
from ._model import Model
from ._native.calls import call, compute
from ._native.reports import Estimate
from ._problem import Problem, with_classes
from ._report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RocCurve(Report):
    """The rates of calling a bag positive when its rank reaches each threshold."""

    threshold: Floats
    false_positive_rate: Floats
    true_positive_rate: Floats


class _Measures(Report):
    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate
    concordance: Estimate
    rmse: Estimate | Floats
    predictions: Floats
    observed: NDArray[Any]

    def _names_shown(self) -> tuple[str, ...]:
        measures = [name for name, axes in self.axes.items() if axes[-1].name == "statistic"]
        own = [name for name in measures if not name.startswith("baseline_")]
        return (
            "bags",
            "left_out_names",
            "rounds",
            "level",
            *own,
            "horizon",
            "confusion",
            "p_value",
        )


class Assessment(_Measures):
    """The result of `assess`: the measures of a `CrossValidation`, `brier` and `calibration`."""

    brier: Estimate
    calibration: Floats

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw what happened against what was predicted, in bins of the bags."""
        from . import plot

        return plot.calibration(self, ax)


class CrossValidation(_Measures):
    """The result of `cross_validate`.

    Attributes
    ----------
    accuracy, balanced_accuracy, auc, concordance, rmse
        Each measure that suits the outcome, as `(estimate, lower, upper)`. With several outputs,
        a measure may have such a row for each.
    baselines, differences
        Each measure of each simpler model, and the model's own minus that.
    predictions
        The held-out probabilities, outputs or risks, as rounds × bags × classes or outputs.
    observed
        The labels, in the order of the bags.
    """

    baselines: Floats
    differences: Floats

    def roc_curve(
        self, positive: object = None, round: int = 0, *, baseline: str | None = None
    ) -> RocCurve:
        """The held-out ROC curve of one class against the rest. The default is the last class.

        `baseline` names a simpler model, such as "means", whose curve to give instead.
        """
        if "classes" not in self:
            raise ValueError("a ROC curve needs classes")
        column = (
            -1 if positive is None else columns.positions([positive], self.classes, "classes")[0]
        )
        ranks = self.ranks
        if baseline is not None:
            names = self.axes["baseline_ranks"][0].labels if "baseline_ranks" in self else None
            (place,) = columns.positions([baseline], names or (), "baselines")
            ranks = self.baseline_ranks[place]
        scores, wanted = ranks[round, :, column], self.observed == self.classes[column]
        return RocCurve._read(call("dk_roc_curve", scores, wanted, len(scores)))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the ROC curves of the first round, or its predicted against the observed values."""
        from . import plot

        return plot.validation(self, ax)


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


def assess(model: Model, x: BagsLike, y: str | Column, **options: Any) -> Assessment:
    """Score a model on a cohort that it was not fitted to.

    It takes `data`, `ids`, `groups` and `covariates` as `fit_model` does. For a survival model,
    the option `horizon` is the time by which the Brier score and the calibration count events.
    """
    if not isinstance(model, Model):
        raise TypeError(f"expected distkern.Model, not {type(model).__name__}")
    problem = Problem(x, y, options, model)
    report = compute("dk_assess", problem.options, model, problem.bags, problem.labels)
    return with_classes(Assessment._read(report, problem.bags.names), model.classes)
