"""Fused Triton kernels for the Gram and its gradient, in each product that keeps f32 accuracy."""

import math
from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from gpu_common import DEVICE, mirrored, prepare
from problem import Forms, Problem, Work

TILES = [(64, 64, 4), (128, 64, 4), (128, 128, 8), (32, 32, 2)]
CONFIGS = [
    triton.Config({"ROWS": rows, "COLUMNS": columns}, num_warps=warps)
    for rows, columns, warps in (TILES if DEVICE == "cuda" else TILES[:1])
]
tuned = triton.autotune(CONFIGS, key=["size", "WIDTH", "PRODUCT"])
SMALLEST_TILE = min(rows for rows, _, _ in TILES)


@triton.jit
def load(
    points: tl.tensor, norms: tl.tensor, bag: int, lanes: tl.tensor, size: int, WIDTH: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """Lanes past the bag's end get a norm that makes their kernel values 0."""
    rows, inside = bag * size + lanes, lanes < size
    values = points + rows[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    return tl.load(values, inside[:, None], 0.0), tl.load(norms + rows, inside, -1e4)


@triton.jit
def product(a: tl.tensor, b: tl.tensor, PRODUCT: tl.constexpr) -> tl.tensor:
    if PRODUCT == "f16x3":
        a_high, b_high = a.to(tl.float16), b.to(tl.float16)
        a_low, b_low = (a - a_high).to(tl.float16), (b - b_high).to(tl.float16)
        result = tl.dot(a_high, b_high, tl.dot(a_low, b_high, tl.dot(a_high, b_low)))
    else:
        result = tl.dot(a, b, input_precision=PRODUCT)
    return result


@tuned
@triton.jit
def sums_kernel(
    points: tl.tensor,
    norms: tl.tensor,
    sums: tl.tensor,
    bags: int,
    size: int,
    slots: int,
    WIDTH: tl.constexpr,
    PRODUCT: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """One tile of bag i's rows against bag j, for j >= i. Its sum goes to the pair's slot."""
    tile, j, i = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    if j >= i:
        x, x_norms = load(points, norms, i, tile * ROWS + tl.arange(0, ROWS), size, WIDTH)
        total = tl.zeros((ROWS, COLUMNS), tl.float32)
        for first in range(0, size, COLUMNS):
            y, y_norms = load(points, norms, j, first + tl.arange(0, COLUMNS), size, WIDTH)
            total += tl.exp2(product(x, tl.trans(y), PRODUCT) + y_norms[None, :])
        tl.store(sums + (i * bags + j) * slots + tile, tl.sum(tl.sum(total, 1) * tl.exp2(x_norms)))


@tuned
@triton.jit
def pulls_kernel(
    points: tl.tensor,
    norms: tl.tensor,
    upstream: tl.tensor,
    pulls: tl.tensor,
    bags: int,
    size: int,
    WIDTH: tl.constexpr,
    PRODUCT: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    lanes, i = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.program_id(1)
    x, x_norms = load(points, norms, i, lanes, size, WIDTH)
    moments, total = tl.zeros((ROWS, WIDTH), tl.float32), tl.zeros((ROWS, COLUMNS), tl.float32)
    for j in range(bags):
        factor = tl.load(upstream + i * bags + j)
        for first in range(0, size, COLUMNS):
            y, y_norms = load(points, norms, j, first + tl.arange(0, COLUMNS), size, WIDTH)
            kernel = tl.exp2(product(x, tl.trans(y), PRODUCT) + y_norms[None, :])
            moments += factor * product(kernel, y, PRODUCT)
            total += factor * kernel
    pull = (moments - tl.sum(total, 1)[:, None] * x) * tl.exp2(x_norms)[:, None]
    out = pulls + (i * size + lanes)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    tl.store(out, pull, (lanes < size)[:, None])


class FusedGram(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor, kind: str) -> Tensor:  # noqa: ANN401
        bags, size, dim = points.shape
        width, slots = max(16, triton.next_power_of_2(dim)), triton.cdiv(size, SMALLEST_TILE)
        padded = torch.nn.functional.pad(points, (0, width - dim)).contiguous()
        norms, sums = -0.5 * padded.square().sum(2), points.new_zeros(bags, bags, slots)
        ctx.saved = padded, norms, dim, kind

        def grid(meta: dict[str, int]) -> tuple[int, ...]:
            return triton.cdiv(size, meta["ROWS"]), bags, bags

        sums_kernel[grid](padded, norms, sums, bags, size, slots, WIDTH=width, PRODUCT=kind)
        return mirrored(sums.sum(2)) / size**2

    @staticmethod
    def backward(ctx: Any, *by_gram: Tensor) -> tuple[Tensor, None]:  # noqa: ANN401
        padded, norms, dim, kind = ctx.saved
        (bags, size, width), pulls = padded.shape, torch.empty_like(padded)
        upstream = ((by_gram[0] + by_gram[0].T) * (math.log(2) / size**2)).contiguous()

        def grid(meta: dict[str, int]) -> tuple[int, ...]:
            return triton.cdiv(size, meta["ROWS"]), bags

        pulls_kernel[grid](padded, norms, upstream, pulls, bags, size, WIDTH=width, PRODUCT=kind)
        return pulls[..., :dim], None


def gram(points: Tensor, kind: str) -> Tensor:
    result: Tensor = FusedGram.apply(points, kind)
    return result


def forms(problem: Problem) -> Forms:
    graphs = [False, True] if problem.work is Work.STEP and DEVICE == "cuda" else [False]
    return {
        f"{kind}{', CUDA graph' * graph}": partial(
            prepare, problem, partial(gram, kind=kind), graph
        )
        for graph in graphs
        for kind in ("f16x3", "tf32x3", "ieee")
    }
