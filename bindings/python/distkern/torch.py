"""The Gram and the entropy loss as functions that PyTorch can differentiate once.

Points are a tensor of points × features with the `sizes` of its consecutive bags, a tensor of bags
× points × features, or a list with a tensor for each bag. They pass through the host's memory, and
results have their device and type. Tensors of doubles get `precision="double"` by default.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import _gram
from ._bags import Bags
from ._kernel import Kernel, KernelLike, as_kernel

__all__ = ["entropy_loss", "gram"]

Points = Tensor | Sequence[Tensor]
Sizes = Sequence[int] | NDArray[np.integer[Any]] | Tensor | None

# What `fit_encoder` trains a network with. They suit points on the unit sphere.
_INNER, _OUTER = Kernel.gaussian(1.0), Kernel.gaussian(0.316)


def _stacked(points: Points, sizes: Sizes) -> tuple[Tensor, NDArray[Any]]:
    if sizes is None and isinstance(points, Tensor) and points.ndim == 3:
        points, sizes = points.flatten(0, 1), [points.shape[1]] * len(points)
    elif sizes is None and not isinstance(points, Tensor):
        points, sizes = torch.cat(list(points)), [len(bag) for bag in points]
    if sizes is None or not isinstance(points, Tensor) or points.ndim != 2:
        raise ValueError("give points × features with sizes, or else a matrix for each bag")
    if not points.is_floating_point():
        raise TypeError(f"the points must be floats, not {points.dtype}")
    return points, sizes.numpy(force=True) if isinstance(sizes, Tensor) else np.asarray(sizes)


def _array(values: Tensor) -> NDArray[Any]:
    return (values if values.dtype == torch.float64 else values.float()).numpy(force=True)


def _options(points: Tensor, given: dict[str, Any]) -> dict[str, Any]:
    return {"precision": "double" if points.dtype == torch.float64 else None} | given


class _Gram(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        points: Tensor,
        other: Tensor | None,
        bags: tuple[Bags, Bags | None],
        options: dict[str, Any],
    ) -> Tensor:
        ctx.bags, ctx.options = bags, options
        # The backward pass is exact, so it would not be that of an approximate Gram.
        if options.get("tolerance"):
            raise ValueError("a Gram with a tolerance has no gradient")
        ctx.devices = points.device, None if other is None else other.device
        return torch.from_numpy(_gram.gram(*bags, **options)).to(points)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        slopes = _gram.gram_backward(_array(upstream), *ctx.bags, **ctx.options)
        in_points, in_other = (
            None if slope is None else torch.from_numpy(slope).to(device)
            for slope, device in zip(
                slopes if isinstance(slopes, tuple) else (slopes, None), ctx.devices, strict=True
            )
        )
        return in_points, in_other, None, None


class _EntropyLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor, bags: Bags, options: dict[str, Any]) -> Tensor:
        # One pass over the pairs gives both the loss and its gradient.
        loss, gradient = _gram.entropy_loss(bags, gradient=True, **options)
        ctx.save_for_backward(torch.from_numpy(gradient).to(points.device))
        return points.new_tensor(loss)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        return upstream * ctx.saved_tensors[0], None, None


def _bags(points: Points, sizes: Sizes, options: dict[str, Any]) -> tuple[Tensor, Bags]:
    rows, counts = _stacked(points, sizes)
    return rows, Bags(_array(rows), sizes=counts, threads=options.get("threads"))


def gram(
    points: Points,
    sizes: Sizes = None,
    other: Points | None = None,
    other_sizes: Sizes = None,
    *,
    kernel: KernelLike = _INNER,
    **options: Any,
) -> Tensor:
    """The mean of `kernel` over the pairs of points of each two bags.

    The columns are the bags of `other`, or those of `points` again. The kernel needs its
    bandwidth, since one that moved with the points would be missing from the gradient.
    """
    if not (kernel := as_kernel(kernel))._fact("fitted"):
        raise ValueError(f"the kernel {kernel} needs a bandwidth, as in 'gaussian(1)'")
    rows, bags = _bags(points, sizes, options)
    columns, others = (None, None) if other is None else _bags(other, other_sizes, options)
    options = _options(rows, options | {"kernel": kernel})
    result: Tensor = _Gram.apply(rows, columns, (bags, others), options)
    return result


def entropy_loss(
    points: Points,
    sizes: Sizes = None,
    *,
    inner: KernelLike = _INNER,
    outer: KernelLike = _OUTER,
    **options: Any,
) -> Tensor:
    """The loss that trains an encoder, which is lower where the bags are more distinct.

    Parameters
    ----------
    inner, outer
        The kernels between points and between bags. The defaults suit points of length 1.
    **options
        `precision`, `objective`, and `logdet`, the weight of a term that keeps bags from merging.
    """
    rows, bags = _bags(points, sizes, options)
    options = _options(rows, options | {"inner": inner, "outer": outer})
    if not (rows.requires_grad and torch.is_grad_enabled()):
        return rows.new_tensor(_gram.entropy_loss(bags, **options))
    loss: Tensor = _EntropyLoss.apply(rows, bags, options)
    return loss
