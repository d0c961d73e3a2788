"""Bags that borrow arrays, and bags that are read from files."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import distkern
from distkern import Bags, stream_bags

LABELS = np.arange(12) % 2


def arrays():
    rng = np.random.default_rng(1)
    return [np.asarray(rng.normal(0, 1 + odd, (30, 3)), order="CF"[odd]) for odd in LABELS]


def scores(x):
    return distkern.fit_model(x, LABELS, seed=1).predict(x, "score")


@pytest.mark.parametrize(
    "derive",
    [
        lambda x: x[:],
        lambda x: x.with_covariates({"age": np.arange(12.0)}),
        lambda x: distkern.join_panels({"a": x, "b": x}).panel("a"),
    ],
)
def test_borrowed_arrays_live_as_long_as_any_bags_of_them(derive):
    lent = arrays()
    alive, x = weakref.ref(lent[3]), derive(Bags(lent))
    del lent
    gc.collect()
    assert alive() is not None
    assert x.details["storage"] == "borrowed"
    assert_array_equal(x.points, np.concatenate(arrays()))
    del x
    gc.collect()
    assert alive() is None


def test_a_change_reaches_no_copy_and_fails_borrowed_bags():
    lent = arrays()
    borrowed, copied = Bags(lent), Bags(lent, copy=True)
    pickled = pickle.loads(pickle.dumps(borrowed))
    expected = scores(borrowed)
    lent[4][2, 1] += 1
    assert_array_equal(scores(copied), expected)
    assert_array_equal(scores(pickled), expected)
    with pytest.raises(ValueError, match="bag 4 has changed"):
        scores(borrowed)


@pytest.mark.parametrize(
    "grouping", [{"sizes": [20, 40]}, {"bag": np.arange(60) % 3}, {"bag": ["a", "b"] * 30}]
)
def test_one_matrix_is_borrowed_on_request(grouping):
    matrix = np.random.default_rng(2).normal(size=(4, 60)).astype(np.float16).T
    copied, borrowed = Bags(matrix, **grouping), Bags(matrix, copy=False, **grouping)
    assert [x.details["storage"] for x in (copied, borrowed)] == ["owned", "borrowed"]
    assert_array_equal(borrowed[1], copied[1])


def test_files_give_the_model_of_arrays(tmp_path):
    files = [tmp_path / f"{bag}.pickle" for bag in range(12)]
    for bag, (file, array) in enumerate(zip(files, arrays(), strict=True)):
        table = pd.DataFrame(array, columns=["a", "b", "c"]).assign(site="x")
        table.iloc[:, :: 1 if bag % 3 else -1].to_pickle(file)
    x = stream_bags(files, pd.read_pickle, features=["a", "b", "c"])
    assert (x.names, x.features) == (list(map(str, files)), ["a", "b", "c"])
    assert_array_equal(scores(x[:]), scores(arrays()))
    with pytest.raises(OSError, match=r"0\.pickle.*'site'"):
        stream_bags(files, pd.read_pickle)

    files[5].unlink()
    with pytest.raises(OSError, match=r"cannot read bag .*5\.pickle") as raised:
        scores(x)
    assert isinstance(raised.value.__cause__, FileNotFoundError)


def test_a_readers_faults_name_the_bag():
    rng = np.random.default_rng(3)
    with pytest.raises(ValueError, match='bag "ann" has changed'):
        stream_bags({"ann": 4, "bo": 5}, lambda size: rng.normal(size=(size, 2)))["ann"]
    with pytest.raises(ValueError, match="bag 1, row 0, column 0 is missing"):
        stream_bags([1.0, np.nan], lambda value: np.full((3, 2), value))

    def interrupted(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stream_bags([1], interrupted)


def test_a_reader_takes_columns_as_bags_in_memory_do():
    steady = [np.c_[bag, np.full(30, index)] for index, bag in enumerate(arrays())]
    assert_array_equal(scores(stream_bags(steady, lambda bag: bag)), scores(Bags(steady)))
    frames = [pd.DataFrame(bag, columns=list("abc")) for bag in arrays()]
    renamed = stream_bags(frames, lambda frame: frame, feature_names=list("cba"))
    assert_array_equal(renamed[0], Bags(frames, feature_names=list("cba"))[0])
    with pytest.raises(OSError, match="categorical: 'kind'"):
        stream_bags(frames, lambda frame: frame.assign(kind=pd.Categorical([1, 2] * 15)))


def test_a_reader_matches_columns_by_name_before_it_renames_them():
    files = {"p": pd.DataFrame({"FL1": [1, 2], "FL2": [10, 20]})}
    files["q"] = pd.DataFrame({"FL2": [30, 40], "FL1": [3, 4]})
    x = stream_bags(list(files), files.get, feature_names=["CD4", "CD8"])
    assert (x.features, x["q"].tolist()) == (["CD4", "CD8"], [[3, 30], [4, 40]])
    files["q"].columns = ["FL2", "FL3"]
    with pytest.raises(OSError, match=r'bag "q".*FL3'):
        stream_bags(list(files), files.get, feature_names=["CD4", "CD8"])
