"""KeOps on the GPU."""

from functools import partial
from typing import Any

import pykeops
import torch
from pykeops.torch import LazyTensor
from torch import Tensor

from gpu_common import DEVICE, mirrored, prepare, scale
from problem import Forms, Problem

# The batched form stores a sum for each point and bag.
MOST_STORED_SUMS = 1 << 28


def kernel_sums(x: Tensor, y: Tensor) -> Tensor:
    """For each point of x, the sum over y. Leading dimensions are batches."""
    kernel: Any = (-LazyTensor(x.unsqueeze(-2)).sqdist(LazyTensor(y.unsqueeze(-3)))).exp()
    sums: Tensor = kernel.sum(x.dim() - 1, backend="GPU" if DEVICE == "cuda" else "CPU")
    return sums


def natural(points: Tensor) -> Tensor:
    """Points for which the kernel is exp(-r²)."""
    return points / scale(0.5**0.5)


def by_bag(points: Tensor) -> Tensor:
    points, (bags, size, _) = natural(points), points.shape
    gram = points.new_zeros(bags, bags)
    for i in range(bags):
        gram[i, i:] = kernel_sums(points[i:].flatten(0, 1), points[i]).view(-1, size).sum(1)
    return mirrored(gram) / size**2


def batched(points: Tensor) -> Tensor:
    points, (bags, size, _) = natural(points), points.shape
    sums = kernel_sums(points.flatten(0, 1)[None], points)
    return torch.sum(sums.view(bags, bags, size), dim=2) / size**2


def forms(problem: Problem) -> Forms:
    # KeOps falls back to the CPU with only a warning.
    if DEVICE == "cuda" and not pykeops.config.gpu_available:
        raise RuntimeError("KeOps cannot use the GPU")
    choices = {"a bag at a time": by_bag}
    if len(problem.points) * len(problem.sizes) <= MOST_STORED_SUMS:
        choices["batched"] = batched
    return {name: partial(prepare, problem, gram) for name, gram in choices.items()}
