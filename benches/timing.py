"""One way of timing, for every contestant."""

import statistics
import time
from collections.abc import Callable, Sequence

BURST_SECONDS = 0.1
# Long enough for the last contestant's idle threads to stop spinning.
PAUSE_SECONDS = 0.05
MOST_ROUNDS = 7
FEWEST_ROUNDS = 3
PATIENCE_SECONDS = 4.0


def burst(run: Callable[[], object], seconds: float = BURST_SECONDS) -> float:
    """The median time of back-to-back runs."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or not times:
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def race(bursts: Sequence[Callable[[], float]]) -> list[float]:
    """Each contestant's best burst. They take turns, so a busy spell cannot single one out."""
    rounds: list[list[float]] = []
    deadline = time.perf_counter() + PATIENCE_SECONDS
    while len(rounds) < (MOST_ROUNDS if time.perf_counter() < deadline else FEWEST_ROUNDS):
        rounds.append([])
        for contestant in bursts:
            time.sleep(PAUSE_SECONDS)
            rounds[-1].append(contestant())
    return [min(times) for times in zip(*rounds, strict=True)]
