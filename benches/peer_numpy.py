"""Sliced Wasserstein in NumPy at its fastest, for bags of one size.

Each bag is sorted once for each direction, in f32. Groups of directions stay in cache and go to
all cores. Order 2 is then a matrix product.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from problem import CORES, Answer, Floats, Forms, Problem, Run, Work
from reference import squared_distances

POOL = ThreadPoolExecutor(CORES)


def absolute_gaps(values: Floats) -> Floats:
    """|x - y| = 2 max(x, y) - x - y saves a pass, and the product with ones is the fastest sum."""
    ones, room = np.ones(values.shape[1], np.float32), np.empty_like(values)
    maxima = np.zeros((len(values),) * 2)
    for i in range(1, len(values)):
        maxima[i, :i] = np.maximum(values[:i], values[i], out=room[:i]) @ ones
    sums = values @ ones
    half = np.tril(2 * maxima - sums[:, None] - sums, -1)
    return np.asarray(half + half.T)


def sliced_run(problem: Problem, group: int) -> Run:
    assert problem.directions is not None
    directions, bags = problem.directions.astype(np.float32), len(problem.sizes)
    groups = [directions[start : start + group] for start in range(0, len(directions), group)]

    def costs(points: Floats, some: Floats) -> Floats:
        values = some @ points
        values.sort()
        values = values.reshape(bags, -1)
        if problem.work is Work.SLICED1:
            return absolute_gaps(values)
        return squared_distances((values @ values.T).astype(np.float64))

    def run() -> Answer:
        points = np.ascontiguousarray(problem.points.reshape(bags, -1, directions.shape[1]).mT)
        total = np.sum(list(POOL.map(partial(costs, points), groups)), axis=0)
        return Answer(gram=total / (len(directions) * problem.sizes[0]))

    return run


def forms(problem: Problem) -> Forms:
    sizes = (2, 4, 8, 16, 64)
    return {f"{size} directions at a time": partial(sliced_run, problem, size) for size in sizes}
