import os
from pathlib import Path

import pytest

import distkern as dk
from support import cohort

# For the workers that joblib and Dask start.
os.environ["PYTHONPATH"] = os.pathsep.join(
    [str(Path(dk.__file__).parents[1]), str(Path(__file__).parent)]
)


@pytest.fixture
def cells():
    return cohort()[0]


@pytest.fixture
def samples():
    return cohort()[1]


@pytest.fixture
def x(cells):
    return dk.Bags(cells, "id")


@pytest.fixture
def status(samples):
    return samples.set_index("id")["status"]


@pytest.fixture
def model(x, status):
    return dk.fit_model(x, status)
