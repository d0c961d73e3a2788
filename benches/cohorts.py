"""Large simulated and real cohorts, and distkern's calls on them."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import reference
from native import Library, view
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


@dataclass(frozen=True)
class Handles:
    context: c_void_p
    kernel: c_void_p
    bags: c_void_p


@contextmanager
def handles(library: Library, problem: Problem) -> Iterator[Handles]:
    with ExitStack() as stack:
        own, offsets = stack.enter_context, problem.offsets.astype(np.uint64)
        context = own(library.handle("context", "dk_context_new", None))
        bags = (context, view(problem.points), offsets.ctypes.data, len(problem.sizes), None, None)
        yield Handles(
            context,
            own(library.handle("kernel", "dk_kernel_gaussian", problem.bandwidth)),
            own(library.handle("bags", "dk_bags_new", *bags)),
        )


def gram(library: Library, problem: Problem, tolerance: float = 0, seed: int = 0) -> Gram:
    """The time runs from the caller's array to the answer."""
    values, start = np.empty((len(problem.sizes),) * 2), time.perf_counter()
    with (
        handles(library, problem) as on,
        library.options({"tolerance": tolerance, "seed": seed}) as options,
        library.handle(
            "report", "dk_gram", on.context, on.kernel, on.bags, None, options, view(values)
        ) as report,
    ):
        count, error = (
            library.numbers(report, name)[0] for name in ("landmarks", "estimated_error")
        )
    return Gram(values, int(count), error, time.perf_counter() - start)


def embeddings(library: Library, problem: Problem, count: int) -> Floats:
    values = np.empty((len(problem.sizes), count))
    with (
        handles(library, problem) as on,
        library.options({"landmarks": count}) as options,
        library.handle(
            "landmarks", "dk_fit_landmarks", on.context, on.kernel, on.bags, options
        ) as landmarks,
    ):
        library.call("dk_embed", on.context, landmarks, on.bags, None, view(values), None)
    return values
