"""Each peer in a process of its own, so that its threads and allocator settings stay its own."""

import importlib
import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

import timing
from problem import Answer, Forms, Problem, Run

MODULES = {"JAX": "peer_jax", "PyTorch": "peer_torch", "NumPy": "peer_numpy"}
# Stops glibc from returning every large temporary to the system and faulting it in again.
ALLOCATOR = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 31),
}
# Some machines pin OpenBLAS to an older, slower kernel.
PINS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

_chosen: Run | None = None


def _choose(module: str, problem: Problem) -> tuple[dict[str, float], Answer]:
    global _chosen
    forms: Forms = importlib.import_module(module).forms(problem)
    seconds = {}
    for name, prepare in forms.items():
        run = prepare()
        run()
        first = timing.burst(run)
        # A long run has already averaged out what a second burst would.
        seconds[name] = first if first > timing.BURST_SECONDS * 2 else min(first, timing.burst(run))
    # Preparing a form sets the process's thread count, so the winner must be prepared last.
    _chosen = forms[min(seconds, key=seconds.__getitem__)]()
    return seconds, _chosen()


def _burst() -> float:
    assert _chosen is not None
    return timing.burst(_chosen)


class Peer:
    def __init__(self, name: str, module: str, process: ProcessPoolExecutor) -> None:
        self.name, self._module, self._process = name, module, process

    def choose(self, problem: Problem) -> tuple[dict[str, float], Answer]:
        """Tries every form and keeps the fastest. Returns their times, and its answer."""
        return self._process.submit(_choose, self._module, problem).result()

    def burst(self) -> float:
        return self._process.submit(_burst).result()


def environment() -> dict[str, str]:
    """This process's variables, as a peer should have them."""
    return {name: value for name, value in os.environ.items() if name not in PINS} | ALLOCATOR


@contextmanager
def start(name: str, module: str | None = None) -> Iterator[Peer]:
    """The `module` with the `forms` of a problem, for a name that `MODULES` lacks."""
    # These are read when a process starts, so they reach the peers and not this process.
    os.environ.update(ALLOCATOR)
    # Only JAX's small Cholesky uses OpenBLAS, whose idle threads would spin through the next step.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for pin in PINS:
        os.environ.pop(pin, None)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield Peer(name, module or MODULES[name], process)
