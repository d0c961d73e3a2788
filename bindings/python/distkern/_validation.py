"""How well a model predicts bags that it has not seen."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _columns as columns
from ._bags import BagsLike
from ._columns import Column, Floats
from ._model import Model
from ._native.calls import call, compute
from ._native.reports import Estimate
from ._problem import Problem, with_classes
from ._report import Report, aligned, interval, span

if TYPE_CHECKING:
    import pandas as pd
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

    @property
    def _scores(self) -> Floats:
        """What orders the bags, as rounds × bags × classes or outputs."""
        return self.predictions[None]

    @property
    def _measures(self) -> list[str]:
        names = (name for name, axes in self.axes.items() if axes[-1].name == "statistic")
        return [name for name in names if not name.startswith(("baseline", "differences"))]

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        """Each model and measure, with its estimate, and for a simpler model the gain over it."""
        for name in self._measures:
            values = np.atleast_2d(self[name])
            outputs = self.axes[name][0].labels or range(len(values))
            for output, row in zip(outputs, values, strict=False):
                yield "model", f"{name}: {output}" if values[1:].size else name, *row, *[np.nan] * 3
        if "baselines" in self:
            models, measures, _ = (axis.labels or () for axis in self.axes["baselines"])
            for model, rows, gains in zip(models, self.baselines, self.differences, strict=True):
                for measure, row, gain in zip(measures, rows, gains, strict=True):
                    yield model, measure, *row, *gain

    def _table(self) -> "pd.DataFrame":
        import pandas as pd

        gain = ("difference", "difference_lower", "difference_upper")
        table = pd.DataFrame(self._rows(), columns=["model", "measure", *Estimate._fields, *gain])
        return table if "baselines" in self else table.drop(columns=["model", *gain])

    def __repr__(self) -> str:
        facts = ("bags", "left_out_names", "rounds", "confounders")
        lines = [
            self._summary(type(self).__name__, (*facts, *self._measures, "horizon", "p_value"))
        ]
        simpler = [row for row in self._rows() if row[0] != "model"]
        if simpler:
            listed = [row[1] for row in simpler]
            main = next((name for name in ("auc", "concordance") if name in listed), listed[0])
            table = [["", main, interval(self.level), "difference", interval(self.level)]]
            for model, measure, value, lower, upper, gain, *ends in simpler:
                if measure == main:
                    cells = [f"{value:.3g}", span(lower, upper), f"{gain:.3g}", span(*ends)]
                    table.append([f"{model} only", *cells])
            lines.append(
                "Simpler models on the same folds. A difference above 0 is the model's gain:"
            )
            lines += (f"  {line}" for line in aligned(table))
        if "confusion" in self:
            lines += ["Confusion:", *(f"  {line}" for line in self._lines("confusion"))]
        return "\n".join(lines)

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
        ranks = self._scores
        if baseline is not None:
            names = self.axes["baseline_ranks"][0].labels if "baseline_ranks" in self else None
            (place,) = columns.positions([baseline], names or (), "baselines")
            ranks = self.baseline_ranks[place]
        scores, wanted = ranks[round, :, column], self.observed == self.classes[column]
        return RocCurve._read(call("dk_roc_curve", scores, wanted, len(scores)))


class Assessment(_Measures):
    """The result of `assess`: the measures of a `CrossValidation`, `brier` and `calibration`."""

    brier: Estimate
    calibration: Floats

    def plot(
        self, ax: "Axes | None" = None, *, which: str = "calibration", risk_groups: int = 2
    ) -> "Axes":
        """Draw the calibration curve, or with `which="predictions"` what a validation draws."""
        from . import plot

        if which == "predictions":
            return plot.validation(self, ax, risk_groups=risk_groups)
        if which != "calibration":
            raise ValueError(f'which must be "calibration" or "predictions", not {which!r}')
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

    @property
    def _scores(self) -> Floats:
        # Folds train on different bags, so their ranks can be pooled, and their predictions cannot.
        return np.asarray(self.ranks)

    def plot(self, ax: "Axes | None" = None, *, risk_groups: int = 2) -> "Axes":
        """Draw ROC curves, predicted against observed values, or survival by predicted risk."""
        from . import plot

        return plot.validation(self, ax, risk_groups=risk_groups)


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

    It takes `data`, `ids`, `groups` and `covariates` as `fit_model` does, and finds the model's
    covariates in `data` as `Model.predict` does. For a survival model, the option `horizon` is the
    time by which the Brier score and the calibration count events.
    """
    if not isinstance(model, Model):
        raise TypeError(f"expected distkern.Model, not {type(model).__name__}")
    problem = Problem(x, y, options, model)
    report = compute("dk_assess", problem.options, model, problem.bags, problem.labels)
    return with_classes(Assessment._read(report, problem.bags.names), model.classes)
