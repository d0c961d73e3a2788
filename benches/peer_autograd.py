"""A training step whose loss PyTorch differentiates itself, as most of its users would have it.

It still takes one triangle of the bags, in strips, with the whole exponent from one product.
"""

import math
from functools import partial

import torch
from torch import Tensor

from peer_torch import training_run
from problem import CORES, Forms, Problem, Run, Training


def gram(code: Tensor, training: Training, strip: int) -> Tensor:
    bags, size = training.batch_bags, training.batch_points
    z = code * (math.sqrt(math.log2(math.e)) / training.bandwidth)
    norm = -0.5 * (z * z).sum(dim=1, keepdim=True)
    one = torch.ones_like(norm)
    left, right = torch.cat([z, one, norm], 1), torch.cat([z, norm, one], 1)
    rows = []
    for first, own in zip(range(0, bags, strip), torch.split(left, strip * size), strict=True):
        values = (own @ right[first * size :].T).exp2_().view(len(own) // size, size, -1)
        sums = values.sum(dim=1).view(len(values), -1, size).sum(dim=2)
        rows.append(torch.nn.functional.pad(sums, (first, 0)))
    upper = torch.cat(rows) / size**2
    return upper.triu() + upper.triu(1).T


def prepare(problem: Problem, strip: int) -> Run:
    training = problem.training
    assert training is not None
    torch.set_num_threads(CORES)

    def backward(code: Tensor) -> Tensor:
        inner = gram(code, training, strip)
        squares = inner.diagonal() + inner.diagonal()[:, None] - 2 * inner
        outer = (squares / (-2 * training.outer_bandwidth**2)).exp() / len(inner)
        loss = (outer * outer).sum().log() - training.logdet * outer.logdet()
        torch.autograd.backward(loss)
        return loss.detach()

    return training_run(problem, backward)


def forms(problem: Problem) -> Forms:
    return {f"strips of {strip} bags": partial(prepare, problem, strip) for strip in (1, 4, 16)}
