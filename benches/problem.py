"""What every contestant is given, and what it hands back."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]

# A container or taskset may allow fewer cores than the machine has.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Work(Enum):
    GRAM = "Gram"
    LOSS = "loss and gradient"
    STEP = "training step"
    SLICED1 = "sliced_wasserstein1"
    SLICED2 = "sliced_wasserstein2"


@dataclass(frozen=True)
class Training:
    """One short fit. The field names are distkern's option names."""

    batch_bags: int
    batch_points: int
    steps: int = 50
    hidden: int = 64
    outputs: int = 10
    bandwidth: float = 1.0
    outer_bandwidth: float = 0.316
    logdet: float = 0.01
    learning_rate: float = 0.001
    seed: int = 1

    @property
    def batch_sizes(self) -> Ints:
        return np.full(self.batch_bags, self.batch_points, dtype=np.int64)


@dataclass(frozen=True)
class Problem:
    work: Work
    points: Floats
    sizes: Ints
    bandwidth: float = 1.0
    outer_bandwidth: float = 1.0
    training: Training | None = None
    kernel: str = "gaussian"
    directions: Floats | None = None
    precision: str = "auto"
    # If set, only the distances or Gram among this many bags are checked.
    checked_bags: int | None = None

    @property
    def offsets(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @property
    def pairs(self) -> int:
        """Point pairs in one run, over the upper triangle of bags with the diagonal.

        A sliced distance pairs each point with one of the other bag for each direction.
        """
        if self.directions is not None:
            return len(self.directions) * len(self.points) * (len(self.sizes) + 1) // 2
        sizes = self.training.batch_sizes if self.training else self.sizes
        steps = self.training.steps if self.training else 1
        return steps * int(sizes.sum() ** 2 + (sizes**2).sum()) // 2


@dataclass(frozen=True)
class Answer:
    gram: Floats | None = None
    loss: float | None = None
    gradient: Floats | None = None
    history: Floats | None = None


Run = Callable[[], Answer]
# Each way that a peer can solve a problem, by name. Calling one prepares it.
Forms = dict[str, Callable[[], Run]]
