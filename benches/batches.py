"""The random parts of a peer's fit."""

from collections.abc import Iterator

import numpy as np

from problem import Floats, Problem, Training


def initial_weights(dim: int, training: Training) -> list[Floats]:
    """Each layer's matrix, then its bias."""
    rng = np.random.default_rng(training.seed)
    weights: list[Floats] = []
    for inputs, outputs in [(dim, training.hidden), (training.hidden, training.outputs)]:
        matrix = rng.normal(0, np.sqrt(2 / inputs), (inputs, outputs))
        weights += [matrix.astype(np.float32), np.zeros(outputs, dtype=np.float32)]
    return weights


def batches(problem: Problem, training: Training) -> Iterator[Floats]:
    """Points are drawn with replacement, which is the cheapest way and so favours the peers."""
    rng = np.random.default_rng(training.seed)
    offsets = problem.offsets
    for _ in range(training.steps):
        bags = rng.choice(len(problem.sizes), (training.batch_bags, 1), replace=False)
        shape = (training.batch_bags, training.batch_points)
        rows = rng.integers(offsets[bags], offsets[bags + 1], shape)
        yield problem.points.take(rows.ravel(), axis=0)
