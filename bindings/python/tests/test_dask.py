"""Work on a cluster of local processes."""

import os

import pytest
from distributed import Client, WorkerPlugin
from numpy.testing import assert_allclose

import distkern as dk
from support import UNIT, normal_bags

X = dk.Bags(normal_bags([200, 3, 1, 90, 40, 7, 150, 60, 20]))


@pytest.fixture(scope="module")
def client():
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as made:
        yield made


class DiesOnce(WorkerPlugin):
    """Ends the first worker that starts a second task, so that it takes a result with it."""

    def __init__(self, marker):
        self.marker, self.started = marker, 0

    def transition(self, key, start, finish, **others):
        self.started += finish == "executing"
        if self.started == 2 and not self.marker.exists():
            self.marker.touch()
            os._exit(1)


def test_blocks_make_the_whole_gram(client):
    seen = []
    found = dk.dask.gram(client, X, progress=lambda stage, fraction: seen.append(fraction))
    assert_allclose(found, dk.gram(X), atol=2e-6)
    assert len(seen) > 2 and seen[-1] == 1
    for other in (X[:4], X):
        found = dk.dask.gram(client, X, other, kernel=UNIT, precision="double")
        assert_allclose(found, dk.gram(X, other, kernel=UNIT, precision="double"), atol=1e-12)


def test_runs_and_chunks_make_the_whole_embedding(client):
    landmarks = dk.fit_landmarks(X, landmarks=16)
    assert_allclose(dk.dask.embed(client, landmarks, X), landmarks.embed(X), atol=1e-5)

    def load(start):
        return {"a": X[0][start::2], "b": X[3][start::2]}

    embeddings, names = dk.dask.embed_chunks(client, landmarks, [0, 1], load)
    assert names == ["a", "b"]
    assert_allclose(embeddings, landmarks.embed(X[[0, 3]]), atol=1e-5)


def test_a_worker_s_error_arrives_as_itself(client):
    with pytest.raises(ValueError, match="precision"):
        dk.dask.gram(client, X, precision="great")
    with pytest.raises(ValueError, match="tolerance"):
        dk.dask.gram(client, X, tolerance=0.1)


@pytest.mark.parametrize("work", ["gram", "embed"])
def test_the_work_of_a_worker_that_dies_is_done_again(client, tmp_path, work):
    client.wait_for_workers(2)
    client.register_plugin(DiesOnce(tmp_path / "died"), name="dies")
    if work == "gram":
        assert_allclose(dk.dask.gram(client, X), dk.gram(X), atol=2e-6)
    else:
        landmarks = dk.fit_landmarks(X, landmarks=16)
        for _ in range(3):
            assert_allclose(dk.dask.embed(client, landmarks, X), landmarks.embed(X), atol=1e-5)
    assert (tmp_path / "died").exists()
    client.unregister_worker_plugin("dies")


@pytest.mark.parametrize(
    ("workers", "tasks_each", "options", "expected"),
    [(1, 1, {}, 12), (3, 1, {}, 4), (2, 2, {}, 5), (2, 8, {}, 1), (3, 1, {"threads": 7}, 7)],
)
def test_workers_share_their_machine_s_cores(monkeypatch, workers, tasks_each, options, expected):
    used, embed = set(), dk.Landmarks.embed

    def watched(*arguments, **given):
        used.add(given["threads"])
        return embed(*arguments, **given)

    # Workers in this process see both patches.
    monkeypatch.setattr(dk.dask, "info", lambda: {"threads": 12})
    monkeypatch.setattr(dk.Landmarks, "embed", watched)
    shape = {"n_workers": workers, "threads_per_worker": tasks_each, "processes": False}
    with Client(**shape, host="tcp://127.0.0.1", dashboard_address="127.0.0.1:0") as local:
        dk.dask.embed_chunks(local, dk.fit_landmarks(X, landmarks=4), [X[:2], X[2:]], **options)
    assert used == {expected}
