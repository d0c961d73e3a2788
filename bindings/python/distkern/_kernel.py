"""Kernels between points, or between bags."""

from collections.abc import Mapping
from typing import Any, Self, TypeAlias

from ._bags import Bags, BagsLike, as_bags
from ._native.calls import call, compute, where
from ._objects import Native


class Kernel(Native):
    """A kernel from its text, such as `"matern52(2)"`. Wherever a kernel goes, so does its text.

    Kernels can be added, and multiplied by a number that is not negative.

    Examples
    --------
    >>> 0.5 * Kernel("cauchy(2)") + Kernel.gaussian(1)
    Kernel('0.5*cauchy(bandwidth=2) + gaussian(bandwidth=1)')
    """

    _kind = "kernel"

    def __init__(self, notation: str) -> None:
        if not isinstance(notation, str):
            raise TypeError(f"a kernel is text such as 'gaussian(1)', not {notation!r}")
        self._handle = call("dk_kernel_parse", notation)

    @classmethod
    def gaussian(cls, bandwidth: float) -> Self:
        """The kernel exp(-r² / (2 bandwidth²)) at the distance r."""
        return cls._wrap(call("dk_kernel_gaussian", bandwidth))

    @property
    def notation(self) -> str:
        """The text that gives exactly this kernel."""
        return str(self._fact("kernel"))

    def __add__(self, other: "KernelLike") -> Self:
        return self._wrap(call("dk_kernel_sum", [self, as_kernel(other)], None, 2))

    def __mul__(self, weight: float) -> Self:
        return self._wrap(call("dk_kernel_sum", [self], [float(weight)], 1))

    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and self.notation == other.notation

    def __hash__(self) -> int:
        return hash(self.notation)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.notation,)

    def __str__(self) -> str:
        return self.notation

    def __repr__(self) -> str:
        return f"Kernel({self.notation!r})"


KernelLike: TypeAlias = Kernel | str


def as_kernel(kernel: KernelLike) -> Kernel:
    return kernel if isinstance(kernel, Kernel) else Kernel(kernel)


def fit_kernel(x: BagsLike, kernel: KernelLike | None = None, **options: Any) -> Kernel:
    """Give a kernel the bandwidths that it lacks: half the median distance between the points.

    The default kernel is Gaussian. Fit it to the training bags, and use the same one for new bags.
    """
    return Kernel._wrap(compute("dk_fit_kernel", options | {"kernel": kernel}, as_bags(x)))


def kernel_for(
    kernel: KernelLike | None, x: Bags, other: Bags | None, options: Mapping[str, Any]
) -> Kernel:
    """The given kernel, with whatever it lacks fitted to `x`."""
    if kernel is not None and (given := as_kernel(kernel))._fact("fitted"):
        return given
    # Count bags without coordinates have no distances to fit a kernel to, so theirs always agree.
    if other is not None and x.n_features:
        raise ValueError(
            "two sets of bags need the kernel of the training bags, or their matrices would "
            "disagree: fit it once with kernel = fit_kernel(train), and pass it to every call"
        )
    return fit_kernel(x, kernel, **where(options))
