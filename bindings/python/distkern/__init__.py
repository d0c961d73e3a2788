"""Learning from data in which each example is a bag of samples, such as a patient's cells.

Make `Bags`, then `cross_validate`, `fit_model` or take their `distances`. `BagClassifier`,
`BagRegressor` and `BagEmbedding` follow scikit-learn. `distkern.torch`, `distkern.dask` and
`distkern.plot` need PyTorch, Dask and matplotlib.

Further keywords of a call are the library's options, and a wrong one is an error that lists those
that are valid. Every call also takes `threads`, `device`, and `progress`, which is True for a bar
or a function of a stage and the fraction done.
"""

import importlib
from typing import TYPE_CHECKING

from ._bags import Bags
from ._comparison import Comparison, fit_comparison
from ._counts import count_bags
from ._encoder import Encoder, fit_encoder
from ._exploration import BagMap, PermutationTest, map_bags, test_bags, test_groups
from ._gram import (
    Diagnostics,
    diagnostics,
    distances,
    entropy_loss,
    gram,
    gram_backward,
    grams,
    self_terms,
)
from ._kernel import Kernel, fit_kernel
from ._labels import Survival
from ._landmarks import Embeddings, Landmarks, fit_landmarks
from ._model import Importance, Model, fit_model
from ._native.callbacks import DistkernWarning
from ._native.library import VERSION
from ._native.reports import Axis, Estimate
from ._outliers import Outliers, outliers
from ._panels import join_panels
from ._populations import Populations, find_populations
from ._reader import stream_bags
from ._report import Report
from ._settings import configure, info
from ._validation import Assessment, CrossValidation, RocCurve, assess, cross_validate

__version__ = VERSION
load_model, load_encoder, load_landmarks = Model.load, Encoder.load, Landmarks.load
load_populations = Populations.load

# These import other packages, which are slow to load or may be absent, so they load on first use.
if TYPE_CHECKING:
    from . import dask as dask
    from . import plot as plot
    from . import torch as torch
    from ._estimators import BagClassifier, BagEmbedding, BagRegressor
else:

    def __getattr__(name: str) -> object:
        if name in ("BagClassifier", "BagEmbedding", "BagRegressor"):
            return getattr(importlib.import_module("._estimators", __name__), name)
        if name in ("dask", "plot", "torch"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Assessment",
    "Axis",
    "BagClassifier",
    "BagEmbedding",
    "BagMap",
    "BagRegressor",
    "Bags",
    "Comparison",
    "CrossValidation",
    "Diagnostics",
    "DistkernWarning",
    "Embeddings",
    "Encoder",
    "Estimate",
    "Importance",
    "Kernel",
    "Landmarks",
    "Model",
    "Outliers",
    "PermutationTest",
    "Populations",
    "Report",
    "RocCurve",
    "Survival",
    "assess",
    "configure",
    "count_bags",
    "cross_validate",
    "diagnostics",
    "distances",
    "entropy_loss",
    "find_populations",
    "fit_comparison",
    "fit_encoder",
    "fit_kernel",
    "fit_landmarks",
    "fit_model",
    "gram",
    "gram_backward",
    "grams",
    "info",
    "join_panels",
    "load_encoder",
    "load_landmarks",
    "load_model",
    "load_populations",
    "map_bags",
    "outliers",
    "self_terms",
    "stream_bags",
    "test_bags",
    "test_groups",
]
