"""PyTorch at its fastest.

Products go through oneDNN, which beats `torch.mm` on AMD processors, and one Python thread a core
often beats OpenMP on cache-sized blocks. In few dimensions `torch.compile` can fuse the whole
pair sum into one loop. The backward pass is written by hand, so no exponential is taken twice.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import torch
from torch import Tensor

from batches import batches, initial_weights
from layout import Layout, chunked, tiled
from problem import CORES, Answer, Forms, Problem, Run, Work

# Narrow kernels underflow, and subnormal arithmetic is slow.
torch.set_flush_denormal(True)
POOL = ThreadPoolExecutor(CORES)

FUSED_DIMS = 12
# At their defaults these limits make the compiler store the pair matrix half way through.
FUSION_LIMITS = dict.fromkeys(
    ["realize_reads_threshold", "realize_opcount_threshold", "realize_acc_reads_threshold"], 1000
)

# From G to the loss and its gradient in G.
Objective = Callable[[Tensor], tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Form:
    layout: Layout
    threaded: bool = False
    onednn: bool = True
    fused: bool = False

    def __str__(self) -> str:
        method = "compiled" if self.fused else "oneDNN" if self.onednn else "mm"
        return f"tiles of {self.layout}, {method}, {'threads' if self.threaded else 'OpenMP'}"


def fused_sums(left: Tensor, right: Tensor, i: Tensor, j: Tensor) -> Tensor:
    a, b = left[i], right[j]
    exponent = a[:, :, -1, None] + b[:, None, -2]
    for column in range(left.shape[2] - 2):
        exponent = exponent + a[:, :, column, None] * b[:, None, column]
    return exponent.exp2().sum(dim=1)


class PairSums:
    def __init__(self, form: Form, bandwidth: float) -> None:
        torch.set_num_threads(1 if form.threaded else CORES)
        self.form, self.layout = form, form.layout
        self.scale = math.sqrt(math.log2(math.e)) / bandwidth
        self.owner = torch.from_numpy(self.layout.owner)
        self.mask = torch.from_numpy(self.layout.mask)[:, None]
        self.pair_counts = torch.from_numpy(np.outer(self.layout.sizes, self.layout.sizes)).float()
        self.pairs = list(combinations_with_replacement(range(self.layout.tiles), 2))
        self.i, self.j = torch.triu_indices(self.layout.tiles, self.layout.tiles)
        if form.fused:
            # Past a few shapes of one function the compiler silently falls back to eager mode.
            torch.compiler.reset()
            self.fused_sums = torch.compile(fused_sums, dynamic=False, options={**FUSION_LIMITS})

    def each(self, body: Callable[[int], None], count: int) -> None:
        """Bodies write to buffers made beforehand: results kept one by one fragment the heap."""

        def share(core: int, cores: int) -> None:
            for item in range(core, count, cores):
                body(item)

        if self.form.threaded:
            list(POOL.map(partial(share, cores=CORES), range(CORES)))
        else:
            share(0, 1)

    def times_transpose(self, a: Tensor, b: Tensor) -> Tensor:
        if not self.form.onednn:
            return a @ b.T
        product: Tensor = torch.ops.mkldnn._linear_pointwise(a, b, None, "none", [], "")
        return product

    def pack(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Tiles with the norms as extra columns, so that left @ right.T is the whole exponent."""
        if self.layout.padded:
            points = points.index_select(0, torch.from_numpy(self.layout.source))
        z = points * self.scale
        norm = self.mask - 0.5 * (z * z).sum(dim=1, keepdim=True)
        one = torch.ones_like(norm)
        shape = (self.layout.tiles, -1, z.shape[1] + 2)
        return torch.cat([z, one, norm], 1).view(shape), torch.cat([z, norm, one], 1).view(shape)

    def pool(self, sums: Tensor) -> Tensor:
        """G from the chunk sums of each tile pair."""
        tiles, group, bags = self.layout.tiles, self.layout.group, len(self.layout.sizes)
        blocks = torch.zeros(tiles, tiles, group, group)
        blocks[self.i, self.j] = sums.view(-1, group, group)
        blocks.diagonal().mul_(0.5)
        half = blocks.transpose(1, 2).reshape(tiles * group, -1)
        if not np.array_equal(self.layout.owner, np.arange(bags)):
            for _ in range(2):
                half = torch.zeros(bags, half.shape[1]).index_add_(0, self.owner, half).T
        return (half + half.T) / self.pair_counts

    def gram(self, points: Tensor) -> Tensor:
        left, right = self.pack(points)
        group, rows = self.layout.group, self.layout.rows
        if self.form.fused:
            return self.pool(self.fused_sums(left, right.mT.contiguous(), self.i, self.j).sum(1))
        lefts, rights = left.unbind(), right.unbind()
        sums = torch.empty(len(self.pairs), group, group * rows)
        outputs = sums.unbind()

        def column_sums(pair: int) -> None:
            i, j = self.pairs[pair]
            block = self.times_transpose(lefts[i], rights[j]).exp2_()
            torch.sum(block.view(group, rows, -1), dim=1, out=outputs[pair])

        self.each(column_sums, len(self.pairs))
        return self.pool(sums.view(-1, rows).sum(dim=1))

    def loss_and_gradient(self, points: Tensor, objective: Objective) -> tuple[Tensor, Tensor]:
        left, right = self.pack(points)
        values = left[..., :-1].mT.contiguous()
        passes = self.weigh_moments if self.layout.group == 1 else self.weigh_kernel
        loss, total = passes(left, right, values, objective)
        pull = total[:, :-1] - values[:, :-1] * total[:, -1:]
        gradient = pull.mT.reshape(-1, points.shape[1]) * (self.scale * math.log(2))
        if self.layout.padded:
            gradient = gradient.index_select(0, torch.from_numpy(self.layout.slot))
        return loss, gradient

    def chunk_weights(self, sums: Tensor, objective: Objective) -> tuple[Tensor, Tensor]:
        loss, by_gram = objective(self.pool(sums))
        return loss, (2 * by_gram / self.pair_counts)[self.owner][:, self.owner]

    def strip(self, left: Tensor, right: Tensor, i: int) -> Tensor:
        """Kernel values: the slots of tile i and all later ones × the slots of tile i."""
        return self.times_transpose(right[i:].flatten(0, 1), left[i]).exp2_()

    def weigh_moments(
        self, left: Tensor, right: Tensor, values: Tensor, objective: Objective
    ) -> tuple[Tensor, Tensor]:
        """For large bags: keep each tile pair's sums of k [z, 1], and weigh them afterwards."""
        tiles, width, rows = values.shape
        lengths = list(range(tiles, 0, -1))
        of_own = torch.empty(len(self.pairs), width, rows)
        own_strips = of_own.split_with_sizes(lengths)
        later_strips = torch.empty(len(self.pairs), rows * width).split_with_sizes(lengths)

        def moments(i: int) -> None:
            block = self.strip(left, right, i)
            later_strips[i].view(-1, width).copy_(self.times_transpose(block, values[i]))
            torch.bmm(values[i:], block.view(-1, rows, rows), out=own_strips[i])

        self.each(moments, tiles)
        sums = of_own[:, -1].sum(dim=1)
        loss, weights = self.chunk_weights(sums, objective)
        weights.diagonal().mul_(0.5)
        own, later = torch.empty(tiles, width * rows), torch.zeros(tiles, rows * width)
        for i in range(tiles):
            torch.mv(own_strips[i].flatten(1).T, weights[i, i:], out=own[i])
            later[i:].addcmul_(later_strips[i], weights[i, i:, None])
        return loss, own.view_as(values) + later.view(tiles, rows, width).mT

    def weigh_kernel(
        self, left: Tensor, right: Tensor, values: Tensor, objective: Objective
    ) -> tuple[Tensor, Tensor]:
        """For small bags, whose moments outweigh the kernel values: keep those instead."""
        tiles, group, rows = self.layout.tiles, self.layout.group, self.layout.rows
        strips = [self.strip(left, right, i).view(-1, rows, group * rows) for i in range(tiles)]
        sums = torch.cat([block.sum(dim=1) for block in strips]).view(-1, group, group, rows)
        loss, weights = self.chunk_weights(sums.sum(dim=3).mT.contiguous(), objective)
        weights = weights.repeat_interleave(rows, dim=1).view(tiles * group, 1, tiles, -1)
        flat = left[..., :-1].flatten(0, 1).contiguous()
        total = torch.zeros_like(flat)
        for i, block in enumerate(strips):
            start, end = i * group * rows, (i + 1) * group * rows
            block = block.mul_(weights[i * group :, :, i]).flatten(0, 1)
            total[start:end].addmm_(block.T, flat[start:])
            if i + 1 < tiles:
                total[end:] += self.times_transpose(block[end - start :], values[i])
        return loss, total.view(tiles, group * rows, -1).mT


def entropy_loss(gram: Tensor, bandwidth: float, logdet: float = 0.0) -> tuple[Tensor, Tensor]:
    rate, norms = 1 / (2 * bandwidth**2), gram.diagonal()
    outer = ((2 * gram - norms[:, None] - norms) * rate).exp_() / len(gram)
    purity = (outer * outer).sum()
    loss, by_outer = purity.log(), 2 * outer / purity
    if logdet:
        factor = torch.linalg.cholesky(outer)
        loss -= 2 * logdet * factor.diagonal().log().sum()
        by_outer -= logdet * torch.cholesky_inverse(factor)
    by_gram = 2 * rate * by_outer * outer
    return loss, by_gram - torch.diag(by_gram.sum(dim=1))


def encode(weights: list[Tensor], points: Tensor) -> Tensor:
    hidden = torch.addmm(weights[1], points, weights[0]).relu_()
    code = torch.addmm(weights[3], hidden, weights[2])
    return code * (code * code).sum(dim=1, keepdim=True).rsqrt()


def gram_run(problem: Problem, form: Form) -> Run:
    sums, points = PairSums(form, problem.bandwidth), torch.from_numpy(problem.points)
    return lambda: Answer(gram=sums.gram(points).numpy())


def loss_run(problem: Problem, form: Form) -> Run:
    sums, points = PairSums(form, problem.bandwidth), torch.from_numpy(problem.points)
    objective = partial(entropy_loss, bandwidth=problem.outer_bandwidth)

    def run() -> Answer:
        loss, gradient = sums.loss_and_gradient(points, objective)
        return Answer(loss=float(loss), gradient=gradient.numpy())

    return run


def fit_run(problem: Problem, form: Form) -> Run:
    training = problem.training
    assert training is not None
    sums = PairSums(form, training.bandwidth)
    objective = partial(entropy_loss, bandwidth=training.outer_bandwidth, logdet=training.logdet)

    def backward(code: Tensor) -> Tensor:
        loss, by_code = sums.loss_and_gradient(code.detach(), objective)
        torch.autograd.backward(code, by_code)
        return loss

    return training_run(problem, backward)


def training_run(problem: Problem, backward: Callable[[Tensor], Tensor]) -> Run:
    """`backward` gives the loss of the encoded points, and sends its gradient through them."""
    training = problem.training
    assert training is not None
    start = initial_weights(problem.points.shape[1], training)

    def run() -> Answer:
        weights, history = [torch.tensor(w, requires_grad=True) for w in start], []
        adam = torch.optim.Adam(weights, lr=training.learning_rate, fused=True)
        for points in batches(problem, training):
            adam.zero_grad()
            loss = backward(encode(weights, torch.from_numpy(points)))
            adam.step()
            history.append(float(loss))
        return Answer(history=np.array(history))

    return run


def forms(problem: Problem) -> Forms:
    sizes = problem.training.batch_sizes if problem.training else problem.sizes
    if problem.work is Work.GRAM:
        medium, large = tiled(sizes, 512), tiled(sizes, 1100)
        choices = [Form(medium, threaded=True), Form(large, threaded=True), Form(large)]
        choices.append(Form(medium, threaded=True, onednn=False))
        if problem.points.shape[1] <= FUSED_DIMS:
            choices.append(Form(chunked(sizes, 512), fused=True))
    else:
        choices = [Form(chunked(sizes, 256), threaded=threaded) for threaded in (False, True)]
        if problem.work is Work.LOSS:
            choices += [Form(tiled(sizes, most)) for most in (256, 512)]
    prepare = {Work.GRAM: gram_run, Work.LOSS: loss_run, Work.STEP: fit_run}[problem.work]
    return {str(form): partial(prepare, problem, form) for form in choices}
