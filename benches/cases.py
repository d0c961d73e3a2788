"""The benchmark's rows: their data and the ratio each should reach."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

import reference
from kernels import KERNELS
from problem import Floats, Ints, Problem, Training, Work

COHORT_BAGS = 24
CHECKED_BAGS = 6


@dataclass(frozen=True)
class Shape:
    """Bags of `points` points each, or of `fewest` to `points` if that is given."""

    bags: int
    points: int
    dim: int
    fewest: int | None = None

    def __str__(self) -> str:
        points = f"{self.fewest}..{self.points}" if self.fewest else self.points
        return f"{self.bags} × {points} × {self.dim}"


@dataclass(frozen=True)
class Case:
    name: str
    target: float
    build: Callable[[], Problem]
    peers: tuple[str, ...] = ("JAX", "PyTorch")


@dataclass(frozen=True)
class Variation:
    """distkern against itself: `target` is the least rate of the varied run over the plain one."""

    name: str
    target: float
    build: Callable[[], Problem]
    threads: tuple[int, int] | None = None
    column_major_f64: bool = False
    fast: bool = False


# A neighbouring or ragged shape takes the target of the nearest round one.
SYNTHETIC = [
    (Work.GRAM, Shape(24, 1000, 2), 3.0),
    (Work.GRAM, Shape(50, 200, 10), 3.0),
    (Work.GRAM, Shape(500, 20, 32), 3.0),
    (Work.GRAM, Shape(24, 1000, 10), 2.5),
    (Work.GRAM, Shape(24, 1000, 32), 1.6),
    (Work.GRAM, Shape(16, 1000, 128), 1.3),
    (Work.LOSS, Shape(16, 200, 10), 4.0),
    (Work.LOSS, Shape(50, 200, 10), 4.0),
    (Work.LOSS, Shape(50, 20, 32), 2.5),
    (Work.STEP, Shape(16, 200, 10), 4.0),
    (Work.STEP, Shape(50, 200, 10), 4.0),
    (Work.GRAM, Shape(23, 1025, 3), 3.0),
    (Work.GRAM, Shape(53, 193, 11), 3.0),
    (Work.GRAM, Shape(500, 17, 33), 3.0),
    (Work.GRAM, Shape(24, 1900, 10, fewest=100), 2.5),
    (Work.GRAM, Shape(500, 38, 32, fewest=2), 3.0),
    (Work.LOSS, Shape(17, 193, 11), 4.0),
    (Work.LOSS, Shape(50, 350, 10, fewest=50), 4.0),
]
FAST = [(Shape(24, 1000, 32), 2.0), (Shape(16, 1000, 128), 1.7)]


def median_distance(points: Floats) -> float:
    sample = np.random.default_rng(0).permutation(points)[:1000].astype(np.float64)
    squared = reference.squared_distances(sample @ sample.T)
    return float(np.sqrt(np.median(squared[np.triu_indices(len(sample), 1)])))


def standard_normal(shape: Shape) -> tuple[Floats, Ints]:
    rng = np.random.default_rng(0)
    sizes = rng.integers(shape.fewest or shape.points, shape.points + 1, shape.bags)
    return rng.standard_normal((int(sizes.sum()), shape.dim), dtype=np.float32), sizes


def synthetic(work: Work, shape: Shape) -> Problem:
    if work is Work.STEP:
        # More bags and points than a batch holds, so that every step has to sample.
        points, sizes = standard_normal(Shape(2 * shape.bags, 1000, shape.dim))
        return Problem(work, points, sizes, training=Training(shape.bags, shape.points))
    points, sizes = standard_normal(shape)
    problem = Problem(work, points, sizes, median_distance(points) / 2)
    if work is Work.GRAM:
        return problem
    distances = reference.squared_distances(reference.gram(problem))
    median = np.median(distances[np.triu_indices(shape.bags, 1)])
    return replace(problem, outer_bandwidth=float(np.sqrt(median)))


def fast(shape: Shape) -> Problem:
    return replace(synthetic(Work.GRAM, shape), precision="fast")


def cohort(folder: Path, divisor: int) -> Problem:
    """The first bags of `points.csv`, standardised, at a fraction of the median distance."""
    table = np.loadtxt(folder / "points.csv", delimiter=",", skiprows=1, dtype=str)
    ids, columns = table[:, 0], table[:, 1:].astype(np.float64)
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0, ddof=1)
    bags = [columns[ids == name] for name in list(dict.fromkeys(ids))[:COHORT_BAGS]]
    points = np.concatenate(bags).astype(np.float32)
    sizes = np.array([len(bag) for bag in bags])
    return Problem(Work.GRAM, points, sizes, median_distance(points) / divisor)


def with_kernel(name: str, shape: Shape) -> Problem:
    """Kernels of the inner product get points on the unit sphere."""
    points, sizes = standard_normal(shape)
    if not KERNELS[name].radial:
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    bandwidth = median_distance(points) / 2 if KERNELS[name].has_bandwidth else 1.0
    return Problem(Work.GRAM, points, sizes, bandwidth, kernel=name, checked_bags=CHECKED_BAGS)


def sliced(work: Work, shape: Shape, directions: Floats) -> Problem:
    return Problem(work, *standard_normal(shape), directions=directions)


def other_comparisons(directions: Callable[[int], Floats]) -> Iterator[Case]:
    """`directions` gives those that distkern draws for a sliced distance in a dimension."""
    shape = Shape(50, 1000, 10)
    for name in KERNELS:
        yield Case(f"kernel {name}, {shape}", 2.0, partial(with_kernel, name, shape), ("JAX",))
    for work in (Work.SLICED1, Work.SLICED2):
        build = partial(sliced, work, shape, directions(shape.dim))
        yield Case(f"{work.value}, {shape}", 2.0, build, ("NumPy",))


def against_peers(data: Path | None) -> Iterator[Case]:
    for work, shape, target in SYNTHETIC:
        yield Case(f"{work.value}, {shape}", target, partial(synthetic, work, shape))
    for shape, target in FAST:
        yield Case(f"fast Gram, {shape}", target, partial(fast, shape))
    if data:
        for divisor in (4, 8):
            name = f"Gram, {data.resolve().name}, median distance / {divisor}"
            yield Case(name, 1.5, partial(cohort, data, divisor))


def against_itself() -> Iterator[Variation]:
    for work, shape in [
        (Work.GRAM, Shape(24, 1000, 10)),
        (Work.GRAM, Shape(500, 20, 32)),
        (Work.LOSS, Shape(50, 200, 10)),
    ]:
        name, build = f"{work.value}, {shape}", partial(synthetic, work, shape)
        yield Variation(f"two threads over one: {name}", 1.8, build, threads=(1, 2))
        yield Variation(
            f"column-major f64 over row-major f32: {name}", 1 / 1.1, build, column_major_f64=True
        )
    for shape, _ in FAST:
        build = partial(synthetic, Work.GRAM, shape)
        yield Variation(f"fast over auto: Gram, {shape}", 1.2, build, fast=True)
