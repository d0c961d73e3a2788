"""The table's rows and columns, and their data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

import cohorts
from cases import Shape
from problem import Floats, Ints

COLUMNS = ("tiny", "few large", "few large × 10", "many small", "many small × 10")


@dataclass(frozen=True)
class Cohort:
    sizes: Ints
    outcomes: Floats
    points: Floats
    shuffle: Ints

    @cached_property
    def offsets(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def write(self, path: Path) -> None:
        shape = [len(self.sizes), self.points.shape[1]]
        parts = (shape, self.sizes, self.outcomes, self.points.ravel("F"), self.shuffle)
        np.concatenate(parts, dtype=np.float64).tofile(path)


def read(path: Path) -> Cohort:
    values = np.fromfile(path)
    bags, dim = map(int, values[:2])
    sizes, outcomes, rest = np.split(values[2:], [bags, 2 * bags])
    columns = rest.reshape(dim + 1, -1)
    return Cohort(sizes.astype(np.int64), outcomes, columns[:-1].T, columns[-1].astype(np.int64))


def draw(shape: Shape) -> tuple[np.random.Generator, Ints, Floats]:
    """Ragged sizes, and outcomes of which half are positive, in turn."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(shape.fewest or shape.points, shape.points + 1, shape.bags)
    return rng, sizes, np.abs(rng.standard_normal(shape.bags)) * (-1.0) ** np.arange(shape.bags)


def points(shape: Shape) -> Cohort:
    """Clusters, with a first feature that follows the outcome and a last one that is skewed."""
    rng, sizes, outcomes = draw(shape)
    values = cohorts.clustered(sizes, shape.dim, varied=shape.bags < 5000).astype(np.float64)
    values[:, 0] += np.repeat(outcomes, sizes)
    values[:, -1] = np.exp(values[:, -1] / 2)
    return Cohort(sizes, outcomes, values, rng.permutation(len(values)))


def counts(shape: Shape) -> Cohort:
    """Each point is an item and its count. Items follow Zipf's law, and `dim` is their number."""
    rng, sizes, outcomes = draw(shape)
    ranks = np.arange(1.0, shape.dim + 1)
    items = [np.sort(np.argsort(rng.exponential(ranks))[:size]) for size in sizes]
    entries = np.column_stack([np.concatenate(items), rng.geometric(0.5, sizes.sum())])
    return Cohort(sizes, outcomes, entries.astype(np.float64), rng.permutation(len(entries)))


def kernel(shape: Shape) -> Cohort:
    """Each bag is one row of a Gaussian kernel matrix, between classes that overlap."""
    rng, sizes, outcomes = draw(shape)
    places = rng.standard_normal((shape.bags, 10)) + outcomes[:, None] / 2
    norms = (places**2).sum(axis=1)
    matrix = np.exp((2 * places @ places.T - (norms[:, None] + norms)) / 20)
    return Cohort(sizes, outcomes, matrix, np.arange(shape.bags))


@dataclass(frozen=True)
class Row:
    case: str
    name: str
    peer: str


@dataclass(frozen=True)
class Section:
    """Rows that share their data. There is a shape, or none, for each column."""

    name: str
    make: Callable[[Shape], Cohort]
    shapes: tuple[Shape | None, ...]
    rows: tuple[Row, ...]


TINY = Shape(12, 30, 3, fewest=10)
SECTIONS = (
    Section(
        "points",
        points,
        (
            TINY,
            Shape(100, 1500, 12, fewest=500),
            Shape(100, 15000, 12, fewest=5000),
            Shape(5000, 35, 12, fewest=5),
            Shape(50000, 35, 12, fewest=5),
        ),
        (
            Row("table", "bags from a table", "floor: NumPy on numbered ids; R's `split`"),
            Row(
                "shuffled",
                "bags from a shuffled table",
                "floor: NumPy on numbered ids; R's `split`",
            ),
            Row("matrices", "bags from matrices", "floor: NumPy's copy"),
            Row("standardise", "standardise", "NumPy"),
            Row("rank", "rank transform", "NumPy"),
            Row("network", "train a network, 20 steps", "PyTorch"),
            Row("encode", "encode", "PyTorch"),
            Row("landmarks", "choose 256 landmarks", "scikit-learn's k-means"),
            Row("embed", "embed", "PyTorch"),
        ),
    ),
    Section(
        "pairs",
        points,
        (
            TINY,
            Shape(24, 350, 12, fewest=50),
            Shape(24, 3500, 12, fewest=500),
            Shape(100, 35, 12, fewest=5),
            Shape(1000, 35, 12, fewest=5),
        ),
        (
            Row("gram", "Gram", "PyTorch"),
            Row("sliced", "sliced Wasserstein 2", "floor: NumPy on bags of one size"),
            Row("hausdorff", "Hausdorff distances", "PyTorch"),
            Row("fisher", "Fisher distances", "scikit-learn"),
            Row("classify", "fit a classifier", "PyTorch and libsvm"),
            Row("regress", "fit a regression", "PyTorch and LAPACK"),
            Row("validate", "cross-validate, 3 folds", "PyTorch and libsvm"),
            Row("one", "predict one bag", "PyTorch"),
            Row("many", "predict a quarter of the bags", "PyTorch"),
            Row("explain", "explain a quarter", "PyTorch"),
            Row("importance", "importance, 8 × 100 points", "PyTorch"),
            Row("map", "map", "PyTorch and LAPACK"),
            Row("groups", "test groups", "PyTorch"),
            Row("pair", "test two bags", "PyTorch"),
            Row("save", "save a model", "floor: raw bytes, CRC and `fsync`"),
            Row("load", "load a model", "floor: raw bytes and CRC; R's `readRDS`"),
        ),
    ),
    Section(
        "kernel matrix",
        kernel,
        (Shape(12, 1, 12), None, None, Shape(200, 1, 200), Shape(2000, 1, 2000)),
        (
            Row("svm", "search for the SVM's cost", "libsvm"),
            Row("ridge", "search for ridge's penalty", "LAPACK"),
        ),
    ),
    Section(
        "counts",
        counts,
        (
            Shape(12, 30, 100, fewest=10),
            Shape(100, 1500, 20000, fewest=500),
            Shape(100, 15000, 20000, fewest=5000),
            Shape(300, 90, 5000, fewest=10),
            Shape(3000, 90, 5000, fewest=10),
        ),
        (
            Row("sparse", "bags from sparse counts", "SciPy"),
            Row("dense", "bags from dense counts", "NumPy"),
            Row("overlap", "Gram of counts", "SciPy or BLAS"),
            Row("items", "train a table, 100 steps", "PyTorch"),
        ),
    ),
)
