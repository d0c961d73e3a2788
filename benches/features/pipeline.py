"""distkern's kernel view, written for speed with PyTorch, NumPy, LAPACK and libsvm.

It does less: quantiles and moments ignore bag size, no single transform or bandwidth is tried by
itself, and nothing is calibrated or checked.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.linalg
import scipy.special
import torch
from sklearn.svm import _libsvm
from torch import Tensor

from layout import Layout, cut, tiled
from peer_torch import POOL
from problem import CORES, Floats, Ints
from reference import squared_distances

SCORES = np.linspace(-3.5, 3.5, 257)
# 1/σ² of the four bandwidths, in units of the median distance.
RATES = (1.0, 4.0, 16.0, 64.0)
TILE = 512
FOLDS = 5
# Threads cost more than they save below this many values.
FEWEST_SHARED = 1 << 16

Transform = Callable[[Floats], Floats]


def share(work: Callable[[int], None], count: int, size: float = math.inf) -> None:
    """Runs `work` on each index, with one Python thread a core if the `size` makes that pay."""

    def stride(first: int, step: int = CORES) -> None:
        for index in range(first, count, step):
            work(index)

    if size < FEWEST_SHARED or count == 1:
        stride(0, 1)
    else:
        list(POOL.map(stride, range(CORES)))


def by_column(points: Floats, function: Callable[[int, Floats], Floats]) -> Floats:
    out = np.empty(points.shape[::-1], np.float32)

    def fill(feature: int) -> None:
        out[feature] = function(feature, points[:, feature])

    share(fill, len(out), points.size)
    return out.T


def standardise(points: Floats) -> Transform:
    moments = np.empty((points.shape[1], 2))

    def fit(feature: int) -> None:
        column = points[:, feature]
        mean = column.mean()
        moments[feature] = mean, (column @ column / len(column) - mean**2) ** -0.5

    share(fit, len(moments), points.size)
    return lambda new: by_column(new, lambda f, column: (column - moments[f, 0]) * moments[f, 1])


def rank(points: Floats) -> Transform:
    knots = np.empty((points.shape[1], len(SCORES)))
    places = (scipy.special.ndtr(SCORES) * len(points)).astype(np.int64)

    def fit(feature: int) -> None:
        knots[feature] = np.sort(points[:, feature].astype(np.float32))[places]

    share(fit, len(knots), points.size)
    return lambda new: by_column(new, lambda f, column: np.interp(column, knots[f], SCORES))


def median_distance(points: Floats) -> float:
    sample = np.ascontiguousarray(points[:: max(1, len(points) // 512)][:512], np.float32)
    return math.sqrt(upper_median(squared_distances(sample @ sample.T)))


def upper_median(values: Floats) -> float:
    return float(np.partition(values.ravel(), values.size // 2)[values.size // 2])


@cache
def _layout(sizes: bytes) -> Layout:
    counts = np.frombuffer(sizes, np.int64)
    if counts.max() == 1:
        return cut(counts, 1, min(len(counts), TILE))
    return tiled(counts, min(TILE, int(counts.sum())))


class Tiles:
    """Bags padded to tiles, with the norms as extra columns. Their layout is planned only once."""

    def __init__(self, points: Floats, sizes: Ints, bandwidth: float) -> None:
        self.layout, self.sizes = _layout(sizes.tobytes()), sizes
        z = torch.from_numpy(points[self.layout.source]).float()
        z *= math.sqrt(math.log2(math.e)) / bandwidth
        norm = torch.from_numpy(self.layout.mask)[:, None] - 0.5 * (z * z).sum(1, keepdim=True)
        one, shape = torch.ones_like(norm), (self.layout.tiles, -1, z.shape[1] + 2)
        self.left = torch.cat([z, one, norm], 1).view(shape).unbind()
        self.right = torch.cat([z, norm, one], 1).view(shape).unbind()

    def means(self, by_chunk: Tensor, axis: int) -> Tensor:
        """Adds each bag's chunks along an axis, and divides by its size."""
        shape = list(by_chunk.shape)
        shape[axis] = len(self.sizes)
        sums = torch.zeros(shape).index_add_(axis, torch.from_numpy(self.layout.owner), by_chunk)
        return (sums.movedim(axis, -1) / torch.from_numpy(self.sizes)).movedim(-1, axis)


def times_transpose(a: Tensor, b: Tensor) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(a, b, None, "none", [], "")
    return product


def grams(
    a: Tiles, b: Tiles | None = None, rates: Sequence[float] = RATES, own: bool = False
) -> Floats:
    """G at each rate, over one triangle of tiles if there is no `b`. `own` needs only G_ii."""
    other = b or a
    rows, columns = a.layout, other.layout
    sums = torch.zeros(rows.tiles, columns.tiles, len(rates), rows.group, columns.group)
    bags = rows.owner.reshape(rows.tiles, -1)
    pairs = [
        (i, j)
        for i in range(rows.tiles)
        for j in range(columns.tiles if b else i + 1)
        if not own or bags[j].max() >= bags[i, 0]
    ]

    def tile(pair: int) -> None:
        i, j = pairs[pair]
        exponents = times_transpose(a.left[i], other.right[j]).view(rows.group, rows.rows, -1)
        values = torch.empty_like(exponents) if len(rates) > 1 else exponents
        pooled = torch.empty(len(rates), rows.group, exponents.shape[2])
        for rate, last, out in zip(rates, (1.0, *rates), pooled, strict=False):
            if rate != last:
                exponents.mul_(rate / last)
            torch.sum(torch.exp2(exponents, out=values), 1, out=out)
        torch.sum(pooled.view(*pooled.shape[:2], columns.group, -1), 3, out=sums[i, j])

    share(tile, len(pairs))
    if not b:
        sums.diagonal().mul_(0.5)
    by_chunk = sums.permute(2, 0, 3, 1, 4).flatten(3).flatten(1, 2)
    found = other.means(a.means(by_chunk, 1), 2)
    return (found if b else found + found.mT).numpy()


@dataclass(frozen=True)
class View:
    transform: Transform
    bandwidth: float
    references: Tiles
    weights: Floats

    def tiles(self, points: Floats, sizes: Ints) -> Tiles:
        return Tiles(self.transform(points), sizes, self.bandwidth)

    def gram(self, a: Tiles, b: Tiles | None, own: bool = False) -> Floats:
        return np.tensordot(self.weights, grams(a, b, RATES[: len(self.weights)], own), 1)


def represent(points: Floats, sizes: Ints, plain: bool = False) -> tuple[list[View], Floats]:
    """The sum over two transforms and four bandwidths, or one of each if `plain`."""
    views, total = [], np.zeros((len(sizes),) * 2)
    for fit in (rank,) if plain else (standardise, rank):
        moved = (transform := fit(points))(points)
        tiles = Tiles(moved, sizes, bandwidth := median_distance(moved))
        parts = grams(tiles, None, RATES[:1] if plain else RATES)
        weights = np.array([1 / upper_median(squared_distances(part)) for part in parts], "f") / 8
        views.append(View(transform, bandwidth, tiles, weights))
        total += np.tensordot(weights, parts, 1)
    return views, total


def outer_kernels(views: list[View], gram: Floats) -> list[Floats]:
    """Linear and Gaussian. As in distkern, small bags rule narrow ones out, so there are fewer."""
    distances = squared_distances(gram)
    noise = sum(view.weights.sum() for view in views) / views[0].references.sizes
    variances = np.maximum(upper_median(distances) * np.array([4, 1, 0.25]), 100 * noise.std())
    return [gram, *(np.exp(distances * (-0.5 / variance)) for variance in set(variances))]


def svm(kernel: Floats, signs: Floats, cost: float, tolerance: float) -> tuple[Floats, float]:
    """libsvm without scikit-learn's checks."""
    found = _libsvm.fit(kernel, signs, kernel="precomputed", C=cost, tol=tolerance)
    coefficients = np.zeros(len(signs))
    coefficients[found[0]] = -found[3][0]
    return coefficients, -float(found[4][0])


def search_costs(kernels: Sequence[Floats], outcomes: Floats) -> Floats:
    """Eight costs on five folds for each kernel, and the best one's coefficients."""
    _libsvm.set_verbosity_wrap(0)
    signs, fold_of = np.sign(outcomes), np.arange(len(outcomes)) // 2 % FOLDS
    costs = [10 ** (np.arange(8) / 2 - 1) / (k.diagonal().mean() - k.mean()) for k in kernels]
    losses = np.zeros((len(kernels), FOLDS, 8))

    def fold(task: int) -> None:
        index, tested = task // FOLDS, fold_of == task % FOLDS
        columns = kernels[index].compress(~tested, axis=1)
        inner, across = columns[~tested], columns[tested]
        for step, cost in enumerate(costs[index]):
            coefficients, intercept = svm(inner, signs[~tested], cost, 1e-3)
            margins = signs[tested] * (across @ coefficients + intercept)
            losses[index, task % FOLDS, step] = np.logaddexp(0, -margins).sum()

    share(fold, len(kernels) * FOLDS, 16 * kernels[0].size)
    index, step = divmod(int(losses.sum(axis=1).argmin()), 8)
    return svm(kernels[index], signs, costs[index][step], 1e-6)[0]


def centred(kernel: Floats) -> Floats:
    means = kernel.mean(axis=0)
    return np.asarray(kernel - means - (means - means.mean())[:, None])


def search_penalties(kernels: Sequence[Floats], outcomes: Floats) -> Floats:
    """Leave-one-out errors at 15 penalties from one eigendecomposition, as `RidgeCV` does."""
    fits: dict[float, Floats] = {}

    def search(index: int) -> None:
        values, vectors = np.linalg.eigh(centred(kernels[index]))
        gains = 1 / (values[:, None].clip(0) + values.mean() * 10 ** (3 - np.arange(15) / 2))
        coefficients = vectors @ (gains * (vectors.T @ (outcomes - outcomes.mean()))[:, None])
        losses = ((coefficients / (vectors**2 @ gains)) ** 2).sum(axis=0)
        fits[losses.min()] = coefficients[:, losses.argmin()]

    share(search, len(kernels), 16 * kernels[0].size)
    return fits[min(fits)]


def leading_axes(gram: Floats) -> Floats:
    count = len(gram)
    return np.asarray(scipy.linalg.eigh(centred(gram), subset_by_index=(count - 2, count - 1))[1])


def p_value(gram: Floats, outcomes: Floats) -> float:
    """999 permutations, as one matrix product."""
    signs = np.tile(np.sign(outcomes).astype(np.float32), (1000, 1))
    np.random.default_rng(0).permuted(signs[1:], axis=1, out=signs[1:])
    statistics = np.einsum("ij,ij->i", signs @ centred(gram).astype(np.float32), signs)
    return float(np.mean(statistics >= statistics[0]))


class Classifier:
    """Predicts through a Gaussian outer kernel, whichever the search chose."""

    def __init__(self, points: Floats, sizes: Ints, outcomes: Floats, plain: bool = False) -> None:
        self.views, gram = represent(points, sizes, plain)
        self.self_terms = gram.diagonal()
        self.coefficients = search_costs(outer_kernels(self.views, gram), outcomes)

    def kernel(self, points: Floats, sizes: Ints) -> Floats:
        distances = np.tile(self.self_terms, (len(sizes), 1))
        for view in self.views:
            tiles = view.tiles(points, sizes)
            distances += view.gram(tiles, None, own=True).diagonal()[:, None]
            distances -= 2 * view.gram(tiles, view.references)
        return np.asarray(np.exp(-0.5 * distances))

    def predict(self, points: Floats, sizes: Ints) -> Floats:
        return self.kernel(points, sizes) @ self.coefficients

    def explain(self, points: Floats, sizes: Ints) -> Floats:
        """One pass of single points against the references gives their bags' kernel rows too."""
        ones, starts = np.ones(len(points), np.int64), np.cumsum(sizes) - sizes
        values = sum(view.gram(view.references, view.tiles(points, ones)) for view in self.views)
        products = np.add.reduceat(values, starts, axis=1) / sizes
        own = sum(view.gram(view.tiles(points, sizes), None, own=True) for view in self.views)
        distances = self.self_terms[:, None] + np.diagonal(own) - 2 * products
        slopes = np.exp(-0.5 * distances) * self.coefficients[:, None]
        return np.asarray(np.einsum("ij,ij->j", values, np.repeat(slopes, sizes, axis=1)))
