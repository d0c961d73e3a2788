"""Matrices between bags, the training loss, and their gradients."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _columns as columns
from ._bags import Bags, BagsLike, as_bags
from ._columns import Floats
from ._kernel import KernelLike, as_kernel, kernel_for
from ._native.calls import compute
from ._native.reports import read
from ._report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def compute_reported(name: str, options: dict[str, Any], *arguments: object) -> None:
    """A dict under the keyword `report` receives how the work was done."""
    wanted = options.pop("report", None)
    report = compute(name, options, *arguments)
    if wanted is not None:
        wanted.update(read(report)[0])


def both(x: BagsLike, other: BagsLike | None) -> tuple[Bags, Bags | None]:
    return as_bags(x), None if other is None else as_bags(other)


def matrix_between(x: Bags, other: Bags | None) -> Floats:
    return np.empty((len(x), len(x if other is None else other)))


def _between(
    name: str, x: Bags, other: Bags | None, kernel: KernelLike | None, options: dict[str, Any]
) -> Floats:
    out = matrix_between(x, other)
    compute_reported(name, options, kernel_for(kernel, x, other, options), x, other, out)
    return out


def gram(
    x: BagsLike, other: BagsLike | None = None, *, kernel: KernelLike | None = None, **options: Any
) -> Floats:
    """The mean of the kernel over the pairs of points of each two bags.

    Parameters
    ----------
    x, other
        The bags of the rows and of the columns. Without `other`, both are `x`.
    kernel
        The kernel between points. Without `other`, what it lacks comes from `fit_kernel`.
    **options
        `precision`, or a `tolerance`, without which the sums are exact. A dict given as `report`
        receives how the work was done.
    """
    return _between("dk_gram", *both(x, other), kernel, options)


def distances(
    x: BagsLike, other: BagsLike | None = None, *, kernel: KernelLike | None = None, **options: Any
) -> Floats:
    """The maximum mean discrepancy between each two bags.

    It takes the arguments of `gram`, and the options `squared` and `debiased`. The energy distance
    is `distances(x, kernel="energy", squared=True)`.
    """
    return _between("dk_distances", *both(x, other), kernel, options)


def grams(
    x: BagsLike, other: BagsLike | None = None, *, kernels: Iterable[KernelLike], **options: Any
) -> list[Floats]:
    """`gram` for each of several kernels, in one pass over the pairs of points."""
    x, other = both(x, other)
    fitted = [kernel_for(kernel, x, other, options) for kernel in kernels]
    outs = [matrix_between(x, other) for _ in fitted]
    compute_reported("dk_grams", options, fitted, len(fitted), x, other, outs)
    return outs


def self_terms(x: BagsLike, *, kernel: KernelLike | None = None, **options: Any) -> Floats:
    """The diagonal of `gram`, without the work for the rest."""
    out = np.empty((len(x := as_bags(x)), 1))
    compute_reported("dk_self_terms", options, kernel_for(kernel, x, None, options), x, out)
    return out[:, 0]


@overload
def gram_backward(
    upstream: ArrayLike, x: BagsLike, other: None = None, *, kernel: KernelLike, **options: Any
) -> Floats: ...
@overload
def gram_backward(
    upstream: ArrayLike, x: BagsLike, other: BagsLike, *, kernel: KernelLike, **options: Any
) -> tuple[Floats, Floats]: ...
def gram_backward(
    upstream: ArrayLike,
    x: BagsLike,
    other: BagsLike | None = None,
    *,
    kernel: KernelLike,
    **options: Any,
) -> Floats | tuple[Floats, Floats]:
    """The gradient of `sum(upstream * gram(x, other))` in the points, laid out like `x.points`.

    With `other`, there is a gradient for each of the two. The kernel needs its bandwidth.
    """
    x, other = both(x, other)
    in_x, in_other = x._like_points(), None if other is None else other._like_points()
    inputs = (as_kernel(kernel), x, other, columns.matrix(upstream, "upstream"))
    compute_reported("dk_gram_backward", options, *inputs, in_x, in_other)
    return in_x if in_other is None else (in_x, in_other)


@overload
def entropy_loss(
    x: BagsLike,
    *,
    inner: KernelLike,
    outer: KernelLike,
    gradient: Literal[False] = False,
    **options: Any,
) -> float: ...
@overload
def entropy_loss(
    x: BagsLike, *, inner: KernelLike, outer: KernelLike, gradient: Literal[True], **options: Any
) -> tuple[float, Floats]: ...
def entropy_loss(
    x: BagsLike, *, inner: KernelLike, outer: KernelLike, gradient: bool = False, **options: Any
) -> float | tuple[float, Floats]:
    """The loss that trains an encoder, which is lower where the bags are more distinct.

    `inner` is the kernel between points and `outer` that between bags. With `gradient`, the result
    is the loss and its gradient in the points. `distkern.torch` has the same loss for autograd.
    """
    x, loss = as_bags(x), np.empty(1)
    slopes = x._like_points() if gradient else None
    kernels = as_kernel(inner), as_kernel(outer)
    compute_reported("dk_entropy_loss", options, *kernels, x, loss, slopes)
    return loss.item() if slopes is None else (loss.item(), slopes)


class Diagnostics(Report):
    """The result of `diagnostics`."""

    _shown = ("spectrum", "orders", "entropy", "von_neumann_entropy", "variance", "outer")

    spectrum: Floats
    von_neumann_entropy: float
    variance: float
    bag_variances: Floats

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the spectrum."""
        from . import plot

        return plot.spectrum(self, ax)


def diagnostics(
    x: BagsLike, *, inner: KernelLike | None = None, outer: KernelLike = "gaussian", **options: Any
) -> Diagnostics:
    """How distinct the bags are, with `inner` between points and `outer` between bags."""
    x = as_bags(x)
    kernels = kernel_for(inner, x, None, options), as_kernel(outer)
    return Diagnostics._read(compute("dk_diagnostics", options, *kernels, x), x.names)
