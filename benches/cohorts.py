"""Large simulated and real cohorts, and distkern's calls on them."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import distkern
import reference
from ours import bags_of
from problem import Floats, Ints, Problem

CLUSTERS = 10


def clustered(sizes: Ints, dim: int, varied: bool = True, seed: int = 0) -> Floats:
    """Clusters of unit spread whose centres have spread 2. Their shares vary between bags."""
    rng = np.random.default_rng(seed)
    centres = 2 * rng.standard_normal((CLUSTERS, dim), dtype=np.float32)
    points = rng.standard_normal((int(sizes.sum()), dim), dtype=np.float32)
    for bag in np.split(points, np.cumsum(sizes)[:-1]):
        shares = rng.dirichlet(np.full(CLUSTERS, 5.0)) if varied else None
        bag += centres[rng.choice(CLUSTERS, len(bag), p=shares)]
    return points


def plant(bag: Floats, share: float, rng: np.random.Generator) -> None:
    """Moves the first points to a cluster of spread 0.3, centred at 3 in three features."""
    rows = np.arange(round(share * len(bag)))
    bag[rows] = 0.3 * rng.standard_normal((len(rows), bag.shape[1]))
    bag[rows, :3] += 3


def read(folder: Path) -> tuple[Floats, Ints]:
    """The standardised points of `points.csv`, bag after bag, and the bags' sizes."""
    table = np.loadtxt(folder / "points.csv", delimiter=",", skiprows=1, dtype=str)
    _, bags, sizes = np.unique(table[:, 0], return_inverse=True, return_counts=True)
    columns = table[np.argsort(bags, kind="stable"), 1:].astype(np.float64)
    return ((columns - columns.mean(axis=0)) / columns.std(axis=0)).astype(np.float32), sizes


def distance_error(gram: Floats, exact: Floats) -> float:
    """The relative Frobenius error of D."""
    found, wanted = (reference.squared_distances(g.astype(np.float64)) for g in (gram, exact))
    return float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))


@dataclass(frozen=True)
class Gram:
    values: Floats
    landmarks: int
    estimated_error: float
    seconds: float


def gram(problem: Problem, tolerance: float = 0, seed: int = 0) -> Gram:
    """The time runs from the caller's array to the answer."""
    report: dict[str, float] = {}
    kernel, start = distkern.Kernel.gaussian(problem.bandwidth), time.perf_counter()
    values = distkern.gram(
        bags_of(problem), kernel=kernel, tolerance=tolerance, seed=seed, report=report
    )
    seconds = time.perf_counter() - start
    return Gram(values, int(report["landmarks"]), report["estimated_error"], seconds)


def embeddings(problem: Problem, count: int) -> Floats:
    bags, kernel = bags_of(problem), distkern.Kernel.gaussian(problem.bandwidth)
    return distkern.fit_landmarks(bags, kernel=kernel, landmarks=count).embed(bags)
