"""Models of classes, numbers and survival times."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._bags import Bags, BagsLike, compared
from ._columns import Column, Floats, Table
from ._encoder import Encoder
from ._labels import own_classes, stored_classes, times_in_days
from ._native.calls import call, compute
from ._objects import Saved
from ._problem import Problem, responses, with_classes
from ._report import Report, counted

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Importance(Report):
    """The `importance` of the `features`, and the `covariate_importance` of the `covariates`."""

    _shown = ("features", "importance", "covariates", "covariate_importance")

    importance: Floats
    importance_interval: Floats
    covariate_importance: Floats
    covariates: list[str]

    def to_pandas(self, name: str | None = None) -> "pd.DataFrame | pd.Series[Any]":
        """The importance of the features, or of the covariates, by their names."""
        name = name or "importance"
        names = self.get(
            {"importance": "features", "covariate_importance": "covariates"}.get(name, "")
        )
        return super().to_pandas(name) if names is None else super().to_pandas(name).set_axis(names)

    def plot(self, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
        """Draw a bar for each of the `top` features and covariates."""
        from . import plot

        return plot.importance(self, ax, top=top)


class Model(Saved):
    """A model of classes, numbers or survival times, from `fit_model` or `Model.load`.

    A file from `save` holds no ids, labels or fitted values. A pickle holds everything.
    """

    _kind = "model"
    _shown = (
        *("classes", "output_names", "features", "panels", "covariates", "confounders"),
        *("contributions", "size_cap", "learner", "selection_loss"),
    )
    # The training bags' names in the caller's own types.
    _names: list[Any] | None = None

    @cached_property
    def _classes(self) -> NDArray[Any] | None:
        return stored_classes(self._facts)

    @property
    def classes(self) -> NDArray[Any] | None:
        """The classes, in the order of the columns of `predict_proba`, if it has any."""
        return None if self._classes is None else self._classes.copy()

    @property
    def features(self) -> list[str] | None:
        """The names of the features that it takes, if they have any."""
        return list(self._facts["features"]) if "features" in self._facts else None

    @property
    def encoder(self) -> Encoder | None:
        """The encoder that it was fitted with, if any."""
        return Encoder._wrap(call("dk_model_encoder", self)) if self._fact("encoder") else None

    @property
    def details(self) -> Report:
        """What it was fitted to, and what the fit chose."""
        return with_classes(Report._read(self._description, self._names), self._classes)

    def _bags(self, x: BagsLike, options: dict[str, Any]) -> Bags:
        """Takes the keywords that describe the bags out of `options`."""
        given = (options.pop(name, None) for name in ("covariates", "data", "ids"))
        return compared(x, self._fact("method"), self)._completed(self, *given)

    def _room(self, rows: int, type: str, times: object = None) -> Floats:
        width = np.zeros(1, dtype=np.uintp)
        compute("dk_prediction_width", {"type": type, "times": times}, self, width)
        return np.empty((rows, width.item()))

    def _present(self, values: Floats, type: str) -> NDArray[Any]:
        if type == "interval" and values.shape[1] > 3:
            return values.reshape(len(values), -1, 3)
        if type == "survival":
            return values
        return responses(self._classes if type == "response" else None, values)

    def predict(self, x: BagsLike, type: str = "response", **options: Any) -> NDArray[Any]:
        """A prediction for each bag. A warning names bags far outside the training data.

        Parameters
        ----------
        x
            New bags. Named features are matched by name.
        type
            `"response"` is a class in the type of the labels, a number, or a row of outputs.
            `"prob"` and `"score"` have a column for each of `classes`. `"interval"` has a last axis
            with the value and its lower and upper end, at the option `level`. `"novelty"` is above
            1 for a bag that is unlike those in training. A survival model's response is its
            `"risk"`, and `"survival"` has the chance of outlasting each of the option `times`.
            Durations count as days there, as they do in `Survival`.
        **options
            `covariates`, `data` and `ids` give the model's covariates as in `fit_model`, unless the
            bags have them. `data` alone is enough. `explain` and `feature_importance` take
            these too.
        """
        options = times_in_days(options)
        out = self._room(len(x := self._bags(x, options)), type, options.get("times"))
        compute("dk_predict", options | {"type": type}, self, x, out)
        return self._present(out, type)

    def predict_proba(self, x: BagsLike, **options: Any) -> Floats:
        """The probability of each of `classes`, for each bag."""
        return self.predict(x, "prob", **options)

    def fitted(self, type: str = "response", **options: Any) -> NDArray[Any]:
        """What `predict` gives for the training bags, without computing it again.

        With `held_out=True`, each bag is predicted by a fit that left it out.
        """
        options = times_in_days(options)
        out = self._room(self._fact("bags"), type, options.get("times"))
        compute("dk_model_fitted", options | {"type": type}, self, out)
        return self._present(out, type)

    def explain(self, x: BagsLike, **options: Any) -> Floats:
        """A score for each point, whose weighted mean over a bag is the bag's own score.

        The rows are those of `x.points`. For bags made from a table or an AnnData they are its own
        rows, but for a subset such as `x[mask]` they run bag after bag, even if it has every bag.
        There is a column for each class or output, and one output gives a vector.
        """
        x = self._bags(x, options)
        out = self._room(x.n_points, "response" if self._classes is None else "score")
        compute("dk_explain", options, self, x, out)
        return responses(None, out)

    def feature_importance(self, x: BagsLike, **options: Any) -> Importance:
        """How much of the spread of the scores for `x` is lost when each feature is shuffled."""
        x = self._bags(x, options)
        return Importance._read(compute("dk_feature_importance", options, self, x))

    def _title(self) -> str:
        return f"{self._fact('task')}, fitted to {counted(self._fact('bags'), 'bag')}"


def fit_model(
    x: BagsLike,
    y: str | Column,
    *,
    data: Table = None,
    ids: str | Column | None = None,
    groups: str | Column | None = None,
    covariates: Table | Iterable[str] | None = None,
    adjust: Table | Iterable[str] | None = None,
    order: Iterable[object] | None = None,
    bag_weights: str | Column | None = None,
    class_weights: Mapping[Any, float] | Iterable[float] | None = None,
    encoder: Encoder | None = None,
    **options: Any,
) -> Model:
    """Fit a model of classes, numbers or survival times, choosing its settings from these bags.

    Parameters
    ----------
    x
        The bags. With `method="precomputed"`, a kernel matrix.
    y
        The labels. Numbers regress, unless they are all 0 or 1, are a pandas categorical, or come
        with `task="classify"`. Other values classify. A matrix has a column for each output, or
        for each yes/no label if it holds only 0 and 1. `Survival` gives times and events.
        A bag whose label is missing is left out, with a warning.
        A list or an array goes by position. A dict, or a pandas series for named bags, is joined
        by id, so it may be in any order, repeat, and cover other bags too.
    data
        A table whose columns `y` and the other arguments about bags may name. Its
        ids are the column that made the bags, or else its index.
    ids
        The bag of each row of `data`, or of each label. A pandas series whose index differs from
        that of those rows is joined by its own ids.
    groups
        Each bag's group, such as its patient. No split inside the fit separates a group.
    covariates, adjust
        Facts about whole bags that the model uses, and confounders that it must not rely on, as
        for `Bags.with_covariates` and `Bags.with_confounders`.
    order
        The classes from the lowest, if they have an order. An ordered categorical has its own.
    bag_weights, class_weights
        A weight in the loss for each bag, and a dict or a pandas series of weights by class.
    encoder
        An encoder whose points become one more view.
    **options
        Such as `views`, `kernel`, `learner` and `seed`.
    """
    options.update(data=data, ids=ids, groups=groups, covariates=covariates, encoder=encoder)
    options.update(bag_weights=bag_weights, class_weights=class_weights, adjust=adjust, order=order)
    problem = Problem(x, y, options)
    model = Model._wrap(problem.run("dk_fit_model"), _names=problem.bags._names)
    model._classes = own_classes(model._facts, problem.values)
    return model
