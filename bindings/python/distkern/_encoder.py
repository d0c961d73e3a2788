"""Maps of the points that are learned without labels."""

from typing import TYPE_CHECKING, Any, Self

from ._bags import Bags, BagsLike, as_bags
from ._kernel import Kernel
from ._native.calls import call, compute
from ._objects import Saved
from ._report import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Encoder(Saved):
    """A map of points to the unit sphere, from `fit_encoder`. `details` has its training curves."""

    _kind = "encoder"
    _shown = ("features", "transform", "kernel", "outer", "steps", "loss")

    def encode(self, x: BagsLike, **options: Any) -> Bags:
        """The same bags with their points encoded."""
        x = as_bags(x, self)
        return x._like(compute("dk_encode", options, self, x))

    def resume(self, x: BagsLike, **options: Any) -> Self:
        """A copy that is trained on, until it has had `steps` in all or the number last asked for.

        On the same bags, that equals one run that was never stopped.
        """
        return self._wrap(compute("dk_resume_encoder", options, self, as_bags(x, self)))

    @property
    def kernel(self) -> Kernel:
        """The kernel between encoded points that it was trained for."""
        return Kernel._wrap(call("dk_encoder_kernel", self))

    @property
    def items(self) -> Bags:
        """A table's items, each as a bag of one point that has the item's name.

        Their `points` are the items' vectors, and their `gram` under `kernel` is the learned kernel
        between items.
        """
        return Bags._wrap(call("dk_encoder_items", self))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the loss and the entropy of each step of training."""
        from . import plot

        return plot.training(self, ax)

    def _title(self) -> str:
        facts = self._facts
        inputs = counted(facts["items"], "item") if "items" in facts else facts["dim"]
        return " → ".join(map(str, [inputs, *facts["hidden"], facts["outputs"]]))


def fit_encoder(x: BagsLike, **options: Any) -> Encoder:
    """Learn, without labels, a map of the points under which the bags are most distinct.

    Points get a network, and count bags a table. With `when_stopped="keep"`, Ctrl-C returns the
    encoder so far, which `Encoder.resume` can train further.
    """
    return Encoder._wrap(compute("dk_fit_encoder", options, as_bags(x)))
