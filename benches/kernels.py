"""Each kernel as distkern's text and as a formula for NumPy or JAX."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Kernel:
    """`formula` takes the array module, and r²/σ² if the kernel is radial or else the product."""

    text: str
    formula: Callable[[Any, Any], Any]
    radial: bool = True

    @property
    def has_bandwidth(self) -> bool:
        return "{}" in self.text


def matern(xp: Any, s: Any, square_weight: float) -> Any:  # noqa: ANN401
    return (1 + s + square_weight * s * s if square_weight else 1 + s) * xp.exp(-s)


KERNELS = {
    "gaussian": Kernel("gaussian({})", lambda xp, u: xp.exp(-0.5 * u)),
    "laplacian": Kernel("laplacian({})", lambda xp, u: xp.exp(-xp.sqrt(u))),
    "cauchy": Kernel("cauchy({})", lambda _, u: 1 / (1 + u)),
    "student 1": Kernel("student({}, 1)", lambda xp, u: 1 / (1 + xp.sqrt(u))),
    "student 1.3": Kernel("student({}, 1.3)", lambda xp, u: 1 / (1 + xp.exp(0.65 * xp.log(u)))),
    "inverse multiquadric": Kernel("inverse_multiquadric({})", lambda xp, u: 1 / xp.sqrt(1 + u)),
    "matern 3/2": Kernel("matern32({})", lambda xp, u: matern(xp, xp.sqrt(3 * u), 0)),
    "matern 5/2": Kernel("matern52({})", lambda xp, u: matern(xp, xp.sqrt(5 * u), 1 / 3)),
    # The norms are added to the sums.
    "energy": Kernel("energy", lambda xp, u: -xp.sqrt(u)),
    "linear": Kernel("linear", lambda _, t: t, radial=False),
    "polynomial 3": Kernel("polynomial(3, 1)", lambda _, t: (t + 1) * (t + 1) * (t + 1), False),
    "exponential": Kernel("exponential(1)", lambda xp, t: xp.exp(t), radial=False),
    "binomial 1": Kernel("binomial(0.5, 1)", lambda _, t: 1 / (1 - 0.5 * t), radial=False),
    "binomial 1.3": Kernel(
        "binomial(0.5, 1.3)", lambda xp, t: xp.exp(-1.3 * xp.log(1 - 0.5 * t)), radial=False
    ),
}
