"""Embeddings of a fixed length, of whole bags or of their chunks."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _columns as columns
from ._bags import Bags, BagsLike, as_bags
from ._columns import Floats
from ._gram import compute_reported
from ._kernel import Kernel, KernelLike, kernel_for
from ._native.calls import call, compute
from ._native.reports import read_one
from ._objects import Saved
from ._points import texts
from ._report import counted


class Embeddings(NamedTuple):
    """A row for each bag, and the bags' names if they have any."""

    embeddings: Floats
    names: list[Any] | None


# The embeddings of one chunk, and what each of its parts counts for.
Part = tuple[Embeddings, Floats | None]


class Landmarks(Saved):
    """A map from bags to vectors of one length, from `fit_landmarks`. `len` gives that length."""

    _kind = "landmarks"
    _shown = ("features", "kernel")

    def __len__(self) -> int:
        return int(self._fact("landmarks"))

    @property
    def kernel(self) -> Kernel:
        """The kernel whose Gram the embeddings approximate."""
        return Kernel(self._fact("kernel"))

    def embed(self, x: BagsLike, **options: Any) -> Floats:
        """A row for each bag. Their inner products approximate `gram`, and suit any learner."""
        out = np.empty((len(x := as_bags(x, self)), len(self)))
        compute_reported("dk_embed", options, self, x, out)
        return out

    def embed_chunks(
        self, chunks: Iterable[Any], load: Callable[[Any], Any] | None = None, **options: Any
    ) -> Embeddings:
        """`embed` for a cohort that is never in memory at once.

        Parameters
        ----------
        chunks
            Bags, a few at a time. Those with one name are parts of one bag. Where weighted bags or
            count bags span chunks, each chunk is a tuple of `Bags` and each part's total weight.
        load
            A function that makes such a chunk from each item of `chunks`, such as a file's name.
        """
        return self._merge(self._embed_chunk(chunk, load, **options) for chunk in chunks)

    def _embed_chunk(self, source: Any, load: Callable[[Any], Any] | None, **options: Any) -> Part:
        chunk = source if load is None else load(source)
        totals: Floats | None
        if isinstance(chunk, tuple) and len(chunk) == 2 and isinstance(chunk[0], Bags):
            x, totals = chunk[0], columns.floats(chunk[0].align(chunk[1]), "the totals")
            columns.check_length(totals, len(x), "totals", "bags")
        else:
            totals = (x := as_bags(chunk, self))._facts.get("totals")
        return Embeddings(self.embed(x, **options), x.names), totals

    def _merge(self, parts: Iterable[Part]) -> Embeddings:
        merged = call("dk_chunks_new")
        own: dict[float, Any] = {}
        for (embedded, names), totals in parts:
            rows = np.empty((len(embedded), 1))
            call("dk_chunks_add", merged, embedded, texts(names), totals, rows)
            own.update(zip(rows[:, 0].tolist(), names or (), strict=False))
        out = np.empty((read_one(call("dk_chunks_describe", merged), "bags"), len(self)))
        if len(out):
            call("dk_chunks_embeddings", merged, out)
        return Embeddings(out, list(own.values()) or None)

    def _title(self) -> str:
        return counted(len(self), "point")


def fit_landmarks(x: BagsLike, *, kernel: KernelLike | None = None, **options: Any) -> Landmarks:
    """Choose landmark points that cover the points of `x`, rare populations included.

    The option `landmarks` is their number. What `kernel` lacks comes from `fit_kernel`.
    """
    x = as_bags(x)
    fitted = kernel_for(kernel, x, None, options)
    return Landmarks._wrap(compute("dk_fit_landmarks", options, fitted, x))
