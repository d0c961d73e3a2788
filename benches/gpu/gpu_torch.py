"""PyTorch on the GPU: f32 products with the norms folded in, over the upper triangle of blocks."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from gpu_common import DEVICE, mirrored, prepare
from problem import Forms, Problem, Work

BlockSums = Callable[[Tensor, Tensor], Tensor]


def block_sums(left: Tensor, right: Tensor) -> Tensor:
    """Each side is pieces × points × columns. The result is pieces × pieces."""
    block = (left.flatten(0, 1) @ right.flatten(0, 1).T).exp2()
    return block.view(*left.shape[:2], *right.shape[:2]).sum(3).sum(1)


def gram(points: Tensor, side: int, sums_of: BlockSums) -> Tensor:
    """Blocks have about `side` points: several bags, or one piece of a bag."""
    bags, size, _ = points.shape
    piece = max(length for length in range(1, min(size, side) + 1) if size % length == 0)
    norm = -0.5 * points.square().sum(2, keepdim=True)
    one = torch.ones_like(norm)
    left, right = (
        torch.cat([points, *extra], 2).view(-1, piece, points.shape[2] + 2)
        for extra in [(one, norm), (norm, one)]
    )
    count, group = len(left), side // piece
    sums = points.new_zeros(count, count)
    for i in range(0, count, group):
        for j in range(i, count, group):
            sums[i : i + group, j : j + group] = sums_of(left[i : i + group], right[j : j + group])
    return mirrored(sums).view(bags, size // piece, bags, -1).sum((1, 3)) / size**2


def forms(problem: Problem) -> Forms:
    choices: dict[str, BlockSums] = {"eager": block_sums}
    if DEVICE == "cuda":
        torch.compiler.reset()
        choices["compiled"] = torch.compile(block_sums, dynamic=False)
    graphs = [False, True] if problem.work is Work.STEP and DEVICE == "cuda" else [False]
    return {
        f"{name}, blocks of {side}{', CUDA graph' * graph}": partial(
            prepare, problem, partial(gram, side=side, sums_of=sums_of), graph
        )
        for graph in graphs
        for name, sums_of in choices.items()
        for side in (2500, 10_000)
    }
