"""Grams and embeddings in pieces, on the workers of a Dask cluster.

The library plans the pieces. Their points stay with the scheduler until the call ends, so Dask
gives the work of a worker that dies to another. Each worker needs distkern installed.

The workers on one machine share its cores, unless the call or the worker sets `threads`.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from distributed import Client, Future, as_completed, get_worker
from distributed.comm import get_address_host

from . import _gram
from ._bags import Bags, BagsLike, as_bags
from ._columns import Floats
from ._kernel import KernelLike, kernel_for
from ._landmarks import Embeddings, Landmarks
from ._native import calls
from ._native.callbacks import Listener, Progress
from ._native.reports import read
from ._settings import info

__all__ = ["embed", "embed_chunks", "gram"]

Submit = Callable[..., Future]


@contextmanager
def _session(client: Client) -> Iterator[Submit]:
    """Lends a `submit` whose tasks are cancelled when the call ends, as by an error or Ctrl-C."""
    futures: list[Future] = []

    def submit(function: Callable[..., object], *arguments: object) -> Future:
        with warnings.catch_warnings():
            # Dask advises to scatter large data instead, but that would die with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures.append(client.submit(function, *arguments, pure=False))
        return futures[-1]

    try:
        yield submit
    finally:
        client.cancel(futures)


def _gather(futures: Sequence[Future], stage: str, progress: Progress | bool | None) -> list[Any]:
    results = {}
    with Listener(progress) as listener:
        for future in as_completed(futures):
            results[future.key] = future.result()
            if listener.progress:
                listener.progress(stage, len(results) / len(futures))
    return [results[future.key] for future in futures]


def _on_share(
    work: Callable[..., object], slots: dict[str, int], *arguments: object, **options: Any
) -> object:
    """Runs on a worker. `slots` says how many tasks each worker runs at once."""
    if not options.get("threads") and not calls.context_defaults.get("threads"):
        worker = get_worker()
        own, host = worker.state.nthreads, get_address_host(worker.address)
        slots = slots | {worker.address: own}
        here = sum(count for address, count in slots.items() if get_address_host(address) == host)
        # The tasks of a process share one pool, and each works on its own thread too.
        options["threads"] = max(1, int(info()["threads"]) * own // here - (own - 1))
    return work(*arguments, **options)


def _sharing(client: Client, work: Callable[..., object], **options: Any) -> Callable[..., object]:
    return partial(_on_share, work, client.nthreads(), **options)


def _plan(client: Client, name: str, entry: str, *bags: Bags | None) -> list[list[int]]:
    # A cluster that scales itself has no workers until it has work.
    workers = max(1, sum(client.nthreads().values()))
    return list(read(calls.call(name, *bags, workers))[0][entry].tolist())


def _same(value: object) -> object:
    return value


def gram(
    client: Client,
    x: BagsLike,
    other: BagsLike | None = None,
    *,
    kernel: KernelLike | None = None,
    progress: Progress | bool | None = None,
    **options: Any,
) -> Floats:
    """The exact `distkern.gram`, in blocks. A worker receives only the bags of its blocks."""
    if options.get("tolerance"):
        raise ValueError("blocks would not meet a tolerance together; use distkern.dask.embed")
    x, other = _gram.both(x, other)
    work = _sharing(client, _gram.gram, kernel=kernel_for(kernel, x, other, {}), **options)
    out, blocks = (
        _gram.matrix_between(x, other),
        _plan(client, "dk_plan_blocks", "blocks", x, other),
    )
    with _session(client) as submit:
        sent: dict[tuple[Bags, int, int], Future] = {}

        def run(bags: Bags, start: int, end: int) -> Future:
            if (bags, start, end) not in sent:
                sent[bags, start, end] = submit(_same, bags[start:end])
            return sent[bags, start, end]

        futures = []
        for top, bottom, left, right in blocks:
            rows, columns = run(x, top, bottom), run(x if other is None else other, left, right)
            futures.append(submit(work, rows, None if columns is rows else columns))
        results = _gather(futures, "gram", progress)
    for (top, bottom, left, right), block in zip(blocks, results, strict=True):
        out[top:bottom, left:right] = block
        if other is None:
            out[left:right, top:bottom] = block.T
    return out


def embed(
    client: Client,
    landmarks: Landmarks,
    x: BagsLike,
    *,
    progress: Progress | bool | None = None,
    **options: Any,
) -> Floats:
    """`Landmarks.embed`, with a run of the bags for each of the workers' threads."""
    x, work = as_bags(x, landmarks), _sharing(client, landmarks.embed, **options)
    with _session(client) as submit:
        runs = _plan(client, "dk_plan_runs", "runs", x)
        futures = [submit(work, x[start:end]) for start, end in runs]
        return np.concatenate(_gather(futures, "embed", progress))


def embed_chunks(
    client: Client,
    landmarks: Landmarks,
    sources: Iterable[Any],
    load: Callable[[Any], Any] | None = None,
    *,
    progress: Progress | bool | None = None,
    **options: Any,
) -> Embeddings:
    """`Landmarks.embed_chunks`. The workers call `load`, so no points travel."""
    work = _sharing(client, landmarks._embed_chunk, load=load, **options)
    with _session(client) as submit:
        futures = [submit(work, source) for source in sources]
        return landmarks._merge(_gather(futures, "embed", progress))
