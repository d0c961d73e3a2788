"""Data and naive references that the suites share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

import distkern

UNIT = "gaussian(1)"
FEATURES = ["a", "b", "c"]


def normal_bags(sizes, dim=3, seed=0, shifts=0.0):
    rng = np.random.default_rng(seed)
    shifts = np.broadcast_to(shifts, len(sizes))
    return [rng.normal(shift, size=(size, dim)) for size, shift in zip(sizes, shifts, strict=True)]


def naive_gram(rows, columns=None, bandwidth=1.0):
    def mean(a, b):
        squares = ((np.float64(a)[:, None] - np.float64(b)) ** 2).sum(axis=2)
        return np.exp(-squares / (2 * bandwidth**2)).mean()

    return np.array([[mean(a, b) for b in columns or rows] for a in rows])


def auc(scores, positive):
    gaps = scores[positive][:, None] - scores[~positive]
    return (gaps > 0).mean() + (gaps == 0).mean() / 2


def cohort(count=16, size=25, seed=0):
    """Interleaved cells, and a shuffled table of samples. Feature a tells the status."""
    rng = np.random.default_rng(seed)
    ill = np.arange(count) % 2
    samples = pd.DataFrame(
        {
            "id": [f"Zoë-{bag}" for bag in range(count)],
            "status": np.where(ill, "ill", "healthy"),
            "score": 3.0 * ill + rng.normal(size=count) / 10,
            "patient": np.arange(count) // 4 * 2 + ill,
            "age": rng.uniform(20, 80, count),
        }
    )
    cells = pd.DataFrame(rng.normal(size=(count * size, 3)), columns=FEATURES)
    cells["a"] += 3 * np.tile(ill, size)
    cells["id"] = np.tile(samples["id"], size)
    return cells, samples.sample(frac=1, random_state=seed)


def run_python(code, *arguments):
    """The output of a script in a new process."""
    environment = os.environ | {"PYTHONPATH": str(Path(distkern.__file__).parents[1])}
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout
