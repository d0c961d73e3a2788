"""Estimators in scikit-learn's manner. Without scikit-learn they still fit and predict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ._bags import BagsLike, as_bags, compared
from ._columns import Column, Floats
from ._encoder import Encoder
from ._kernel import KernelLike
from ._labels import Joiner
from ._landmarks import fit_landmarks
from ._model import fit_model
from ._settings import info

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
    from sklearn.exceptions import NotFittedError
except ImportError:
    if not TYPE_CHECKING:
        BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin = (
            type(name, (), {}) for name in ("Estimator", "Classifier", "Regressor", "Transformer")
        )
        NotFittedError = ValueError

# The parameters that the library knows by another name. `transform` would hide a method.
_RENAMED = {"feature_transform": "transform", "n_landmarks": "landmarks"}


@dataclass(kw_only=True, eq=False, repr=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    kernel: KernelLike | None = None
    n_landmarks: int | None = None
    random_state: int | np.random.RandomState | None = None
    n_jobs: int | None = None
    device: str | None = None
    options: Mapping[str, Any] | None = None

    def _where(self) -> dict[str, Any]:
        threads = self.n_jobs
        if threads is not None and threads < 0:
            threads = max(1, info(threads=0).threads + 1 + threads)
        return {"threads": threads, "device": self.device}

    def _fit_options(self) -> dict[str, Any]:
        given = {_RENAMED.get(f.name, f.name): getattr(self, f.name) for f in fields(self)}
        del given["n_jobs"]
        seed, others = given.pop("random_state"), given.pop("options") or {}
        given["seed"] = seed.randint(2**31 - 1) if isinstance(seed, np.random.RandomState) else seed
        return given | self._where() | dict(others)

    def _fitted(self, name: str) -> Any:
        if name not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return vars(self)[name]

    def _note_features(self, facts: Mapping[str, Any]) -> None:
        self.n_features_in_ = facts["dim"]
        self.__dict__.pop("feature_names_in_", None)
        if "features" in facts:
            self.feature_names_in_ = np.array(facts["features"], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        pairwise = getattr(self, "method", None) == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.two_d_array = pairwise
        tags.input_tags.three_d_array = not pairwise
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class _Predictor(_Estimator):
    views: Sequence[str] | None = None
    method: str | None = None
    feature_transform: str | None = None
    bandwidth: float | Sequence[float] | None = None
    outer: KernelLike | Sequence[KernelLike] | None = None
    outer_bandwidth: float | Sequence[float] | None = None
    learner: str | None = None
    penalty: float | Sequence[float] | None = None
    encoder: Encoder | None = None

    def _fit(self, x: BagsLike, y: Column, options: Mapping[str, Any]) -> Self:
        self.model_ = fit_model(x, y, **options)
        self._note_features(self.model_._facts)
        return self

    def _predict(self, x: BagsLike, type: str, **options: Any) -> NDArray[Any]:
        return np.asarray(self._fitted("model_").predict(x, type, **self._where(), **options))

    def predict(self, X: BagsLike) -> NDArray[Any]:
        """The class or the value of each bag."""
        return self._predict(X, "response")

    def _aligned(self, x: BagsLike, y: Column, weights: Column) -> tuple[Any, ...]:
        """scikit-learn's scores go by position, so labels with ids are put in the bags' order."""
        bags = compared(x, self.method, self._fitted("model_"))
        join = Joiner(bags).in_order
        return bags, join(y, "labels"), None if weights is None else join(weights, "weights")


@dataclass(kw_only=True, eq=False, repr=False)
class BagClassifier(ClassifierMixin, _Predictor):  # type: ignore[misc]
    """A classifier of bags, which chooses its own settings unless they are given.

    `X` is `Bags`, or a list or a dict with a matrix or a data frame for each bag.

    Parameters
    ----------
    views, method, kernel, bandwidth, outer, outer_bandwidth, learner, penalty, cost, encoder
        As in `fit_model`.
    feature_transform, n_landmarks
        Its options `transform` and `landmarks`.
    class_weight
        A dict or a pandas series of weights by class, or `"balanced"`.
    random_state
        The seed. The default is a fixed one, so a fit can be repeated.
    n_jobs, device
        The number of threads, which is one for each core by default, and `"cpu"` or `"cuda"`.
    options
        A dict of any other options.

    Attributes
    ----------
    model_
        The fitted `Model`, which also explains and saves.
    classes_
        The sorted classes, even if `model_` has them in an order of their own.
    """

    cost: float | Sequence[float] | None = None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    def fit(
        self,
        X: BagsLike,
        y: Column,
        sample_weight: Column = None,
        groups: Column = None,
        ids: Column = None,
    ) -> Self:
        """Fit to bags and their classes. `groups` and `ids` are as in `fit_model`."""
        options = self._fit_options()
        weights = options.pop("class_weight")
        balanced = isinstance(weights, str) and weights == "balanced"
        options |= {"balance": True} if balanced else {"class_weights": weights}
        given = {"task": "classify", "bag_weights": sample_weight, "groups": groups, "ids": ids}
        self._fit(X, y, given | options)
        # scikit-learn's scorers take the columns to be sorted, even if the classes have an order.
        classes = self.model_.classes
        self._columns: NDArray[np.intp] | slice = slice(None)
        if classes is not None and self.model_._facts.get("ordered"):
            self._columns = np.argsort(classes)
        self.classes_ = None if classes is None else classes[self._columns]
        return self

    def predict_proba(self, X: BagsLike) -> Floats:
        """The probability of each of `classes_`, for each bag."""
        return self._predict(X, "prob")[:, self._columns]

    def predict_log_proba(self, X: BagsLike) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def decision_function(self, X: BagsLike) -> Floats:
        """A score for each class. With two classes, it is the log odds of the second."""
        scores = self._predict(X, "score")[:, self._columns]
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def score(self, X: BagsLike, y: Column, sample_weight: Column = None) -> float:
        """The accuracy on these bags."""
        return float(super().score(*self._aligned(X, y, sample_weight)))


@dataclass(kw_only=True, eq=False, repr=False)
class BagRegressor(RegressorMixin, _Predictor):  # type: ignore[misc]
    """A regression of one or more outputs on bags.

    It has the parameters of `BagClassifier`, except `cost` and `class_weight`, and its `model_`.
    """

    def fit(
        self,
        X: BagsLike,
        y: Column,
        sample_weight: Column = None,
        groups: Column = None,
        ids: Column = None,
    ) -> Self:
        """Fit to bags and their values. `groups` and `ids` are as in `fit_model`."""
        given = {"task": "regress", "bag_weights": sample_weight, "groups": groups, "ids": ids}
        return self._fit(X, y, given | self._fit_options())

    def predict_interval(self, X: BagsLike, level: float | None = None) -> Floats:
        """Each value, with the ends of an interval that covers the share `level` of new bags."""
        return self._predict(X, "interval", level=level)

    def score(self, X: BagsLike, y: Column, sample_weight: Column = None) -> float:
        """R² on these bags."""
        return float(super().score(*self._aligned(X, y, sample_weight)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class BagEmbedding(TransformerMixin, _Estimator):  # type: ignore[misc]
    """Turns each bag into a vector, for any estimator that takes a matrix.

    The vectors' inner products approximate `gram`. The features are not scaled first.

    Parameters
    ----------
    kernel
        The kernel between points. The default is Gaussian, with a bandwidth from the training bags.
    n_landmarks
        The length of the vectors.
    random_state, n_jobs, device, options
        As in `BagClassifier`.

    Attributes
    ----------
    landmarks_
        The fitted `Landmarks`.
    """

    def fit(self, X: BagsLike, y: Column = None) -> Self:
        """Choose the landmarks. `y` is only checked to be in the bags' order, for later steps."""
        Joiner(X := as_bags(X)).check_order(y, "labels")
        self.landmarks_ = fit_landmarks(X, **self._fit_options())
        self._note_features(self.landmarks_._facts)
        return self

    def transform(self, X: BagsLike) -> Floats:
        """A row for each bag."""
        return np.asarray(self._fitted("landmarks_").embed(X, **self._where()))

    def fit_transform(self, X: BagsLike, y: Column = None) -> Floats:
        """`fit`, then `transform`."""
        return self.fit(X := as_bags(X), y).transform(X)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """A name for each column of `transform`."""
        count = len(self._fitted("landmarks_"))
        return np.array([f"bagembedding{column}" for column in range(count)], dtype=object)
