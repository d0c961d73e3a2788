"""Every form of the same points gives the same bags."""

import datetime
import tracemalloc

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import distkern as dk
from support import FEATURES, UNIT, naive_gram, normal_bags


def polars(frame):
    return pl.DataFrame(frame.to_dict("list"))


def annotated(cells, form=np.asarray):
    points, obs = cells[FEATURES].to_numpy(), cells[["id"]].astype("category").rename(index=str)
    return anndata.AnnData(
        form(points),
        obs,
        pd.DataFrame(index=FEATURES),
        layers={"twice": form(2 * points)},
        obsm={"pca": points[:, :2]},
    )


def frames(cells):
    return {name: part[FEATURES] for name, part in cells.groupby("id", sort=False)}


FORMS = {
    "pandas": lambda cells: dk.Bags(cells, "id"),
    "pandas, ids given": lambda cells: dk.Bags(cells, cells["id"]),
    "nullable pandas": lambda cells: dk.Bags(cells.convert_dtypes(), "id"),
    "categorical ids": lambda cells: dk.Bags(cells.astype({"id": "category"}), "id"),
    "groupby": lambda cells: dk.Bags(cells.groupby("id", sort=False)[FEATURES]),
    "ids in the index": lambda cells: dk.Bags(cells.set_index("id"), "id"),
    "Polars groups": lambda cells: dk.Bags(
        polars(cells).group_by("id", maintain_order=True), features=FEATURES
    ),
    "Polars": lambda cells: dk.Bags(polars(cells), "id"),
    "categorical Polars": lambda cells: dk.Bags(polars(cells).cast({"id": pl.Categorical}), "id"),
    "columns": lambda cells: dk.Bags(cells.to_dict("list"), "id"),
    "matrix": lambda cells: dk.Bags(cells[FEATURES].values, cells["id"], feature_names=FEATURES),
    "frames": lambda cells: dk.Bags(frames(cells)),
    "Polars frames": lambda cells: dk.Bags({k: polars(v) for k, v in frames(cells).items()}),
    "AnnData": lambda cells: dk.Bags(annotated(cells), "id"),
    "sparse AnnData": lambda cells: dk.Bags(annotated(cells, sparse.csr_matrix), "id"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_agree(form, cells):
    x, expected = FORMS[form](cells), frames(cells)
    assert x.names == list(expected)
    assert x.features == FEATURES
    for found, frame in zip(x, expected.values(), strict=True):
        assert_array_equal(found, frame)


def test_anndata_gives_a_layer_a_key_of_obsm_or_some_features(cells, tmp_path):
    data, points = annotated(cells, sparse.csr_matrix), cells[FEATURES].to_numpy()
    assert_array_equal(dk.Bags(data, "id", layer="twice").points, 2 * points)
    assert_array_equal(dk.Bags(data, "id", obsm="pca").points, points[:, :2])
    assert_array_equal(dk.Bags(data, "id", features=["c", "a"]).points, points[:, [2, 0]])
    assert_array_equal(dk.Bags(data[::3], "id", obsm="pca").points, points[::3, :2])
    data.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    assert_array_equal(dk.Bags(backed, "id").points, points)
    with pytest.raises(ValueError, match="'X_pca'; there are 'pca'"):
        dk.Bags(data, "id", obsm="X_pca")


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        lambda a: a.astype(">f8"),
        lambda a: a.astype(np.float16),
        lambda a: a.astype(np.int16),
        lambda a: a.astype(np.longdouble),
        lambda a: a.astype(object),
        lambda a: np.frombuffer(b"\0" + a.tobytes(), offset=1).reshape(a.shape),
        lambda a: a.tolist(),
    ],
)
def test_any_layout_and_type_is_read(layout):
    bags = [np.round(4 * bag) for bag in normal_bags([3, 5])]
    assert_array_equal(dk.Bags(list(map(layout, bags))).points, np.concatenate(bags))
    assert_array_equal(dk.Bags([layout(bags[0]), bags[1]]).points, np.concatenate(bags))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("copy", [None, True])
def test_a_generator_may_reuse_its_buffer(form, copy):
    def read():
        buffer = np.empty((2, 1))
        for bag in range(3):
            buffer[:, 0] = bag, -bag
            yield form(buffer)

    assert dk.Bags(read(), copy=copy).points.ravel().tolist() == [0, 0, 1, -1, 2, -2]


def test_python_makes_no_copy_of_arrays():
    bags = [np.asfortranarray(bag, np.float32) for bag in normal_bags([100_000] * 3)]
    tracemalloc.start()
    x = dk.Bags(bags)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bags[0].nbytes / 10
    assert x.details.dtype == "f32"


@pytest.mark.parametrize(
    "ids",
    [
        [7, 3],
        np.array([2**62 + 1, 2**62]),
        np.array([7, 3], dtype=np.uint8),
        pd.Series([7, 3], dtype="Int64"),
        np.array([0.5, 2.0]),
        [True, False],
        ["007", "7"],
        [("a", 1), ("a", 2)],
        [datetime.date(2020, 1, 2), datetime.date(2020, 1, 1)],
        pd.Series(pd.to_datetime(["2020-01-02", "2020-01-01"])),
    ],
)
def test_ids_keep_their_own_type(ids):
    every = [*ids, ids[0]] if isinstance(ids, list) else ids.take([0, 1, 0])
    x = dk.Bags(np.arange(3.0), every)
    assert x.names == list(ids)
    assert x.sizes.tolist() == [2, 1]
    assert x.select([ids[1]]).points.tolist() == [[1]]


def test_indexing(x):
    assert_array_equal(x[-1], x["Zoë-15"])
    assert x[3:0:-2].names == x[[3, 1]].names == x[["Zoë-3", "Zoë-1"]].names == ["Zoë-3", "Zoë-1"]
    assert x[[True, False] * 8].names == x.names[::2]
    assert "Zoë-3" in x and "nobody" not in x
    assert x[np.array([1, 2]), ...].names == x.names[1:3]
    for wrong in (16, [0, -17], [True, False], (0, 1), [0.5]):
        with pytest.raises(IndexError):
            x[wrong]
    with pytest.raises(ValueError, match="nobody"):
        x["nobody"]


def test_a_mask_with_ids_is_joined_by_them(x, status):
    assert x[status == "ill"].names == x.names[1::2]


def test_a_doubled_weight_is_a_repeated_point(cells):
    bags = normal_bags([3, 4])
    weights = [[2, 1, 1], [1, 1, 1, 0]]
    expected = naive_gram([bags[0][[0, 0, 1, 2]], bags[1][:3]])
    tables = [pd.DataFrame(bag).assign(w=w) for bag, w in zip(bags, weights, strict=True)]
    for x in (
        dk.Bags(bags, weights=weights),
        dk.Bags({"p": bags[0], "q": bags[1]}, weights={"q": weights[1], "p": weights[0]}),
        dk.Bags(tables, weights="w"),
        dk.Bags(pd.concat(tables), sizes=[3, 4], weights="w"),
        dk.Bags(np.concatenate(bags), [0] * 3 + [1] * 4, weights=np.concatenate(weights)),
    ):
        assert_allclose(dk.gram(x, kernel=UNIT), expected, atol=2e-6)


def test_a_series_takes_a_column_only_if_it_is_that_column(cells):
    cells["w"] = np.exp(cells["a"])
    for table in (cells, polars(cells)):
        assert dk.Bags(table, table["id"], weights=table["w"]).features == FEATURES
        assert dk.Bags(table, "id", weights=table["a"] ** 2).features == [*FEATURES, "w"]
    assert dk.Bags(cells, cells["id"].astype("category"), weights="w").features == FEATURES
    assert dk.Bags(cells[FEATURES], pd.qcut(cells["a"], 4)).features == FEATURES


def test_a_column_may_be_named_by_a_number():
    table = pd.DataFrame([[0.5, 1, 7], [1.5, 3, 7], [2.5, 1, 8]])
    x = dk.Bags(table, bag=2, weights=1)
    assert (x.names, x.features) == ([7, 8], ["0"])
    assert_allclose(dk.gram(x, kernel="linear"), np.outer([1.25, 2.5], [1.25, 2.5]))
    assert dk.Bags([table], weights=1).features == ["0", "2"]
    assert dk.count_bags(table, 2, 0, 1).sizes.tolist() == [2, 1]


POINTS = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda: dk.Bags([]), ValueError, "no bags"),
        (lambda: dk.Bags(POINTS), TypeError, "bag of each row"),
        (lambda: dk.Bags(pd.DataFrame(POINTS)), TypeError, "bag of each row"),
        (lambda: dk.Bags("cells.csv"), TypeError, "not str"),
        (lambda: dk.Bags([POINTS, POINTS[:0]]), ValueError, "bag 1"),
        (lambda: dk.Bags([POINTS, POINTS[:, :1]]), ValueError, "bag 1"),
        (lambda: dk.Bags([POINTS, POINTS[None]]), ValueError, "bag 1.*3 dimensions"),
        (lambda: dk.Bags([POINTS, [[0, 1], [2, np.nan]]]), ValueError, "NaN|not finite"),
        (lambda: dk.Bags([[[0, 1], [2, None]]]), ValueError, "NaN|not finite"),
        (lambda: dk.Bags([np.ma.masked_equal(POINTS, 3)]), ValueError, "NaN|not finite"),
        (lambda: dk.Bags([POINTS + 1j]), TypeError, "real numbers"),
        (lambda: dk.Bags([POINTS.astype(str)]), TypeError, "real numbers"),
        (lambda: dk.Bags([POINTS], weights=[[1, -1, 1]]), ValueError, "weight"),
        (lambda: dk.Bags([POINTS], weights=[[0, 0, 0]]), ValueError, "weight"),
        (lambda: dk.Bags([POINTS], weights=[[1, 1]]), ValueError, "2 weights of bag 0 for 3"),
        (lambda: dk.Bags([POINTS], names=["a", "b"]), ValueError, "names"),
        (lambda: dk.Bags([POINTS], names=["a\0b"]), ValueError, "NUL"),
        (lambda: dk.Bags(POINTS, sizes=[1, 1]), ValueError, "add up to 2"),
        (lambda: dk.Bags(POINTS, sizes=[4, -1]), ValueError, "negative"),
        (lambda: dk.Bags(POINTS, sizes=[2**63 - 1, 2**63 - 1, 5]), ValueError, "offset"),
        (lambda: dk.Bags(POINTS, [1, 2]), ValueError, "2 bag ids for 3"),
        (lambda: dk.Bags(POINTS, [1, 1, 2], weights=[1]), ValueError, "1 weights for 3"),
        (lambda: dk.Bags(POINTS, ["a", None, "b"]), ValueError, "row 1"),
        (lambda: dk.Bags(POINTS, pd.Series([1, None, 2], dtype="Int64")), ValueError, "row 1"),
        (
            lambda: dk.Bags(POINTS, pd.Series(["a", None, "b"], dtype="category")),
            ValueError,
            "row 1",
        ),
        (lambda: dk.Bags(POINTS, [1, "1", 2]), ValueError, "spelled alike"),
        (lambda: dk.Bags({"v": [1, 2]}, "id"), ValueError, '"id"; there are "v"'),
        (lambda: dk.Bags({"v": [1, 2], "w": [1]}, sizes=[2]), ValueError, "'w'"),
        (
            lambda: dk.Bags(pd.DataFrame(POINTS, columns=["v", "v"]), sizes=[3]),
            ValueError,
            "repeated",
        ),
    ],
)
def test_bad_input_names_its_cause(make, kind, message):
    with pytest.raises(kind, match=message):
        make()


def test_frames_are_matched_by_their_columns(cells):
    first, second = list(frames(cells).values())[:2]
    assert_array_equal(dk.Bags([first, second[FEATURES[::-1]]])[1], second)
    with pytest.raises(ValueError, match=r'bag 1 differ.*lacks "c"'):
        dk.Bags([first, second[["a", "b"]]])


def test_columns_that_give_away_the_bag_are_left_out(cells, samples):
    merged = cells.merge(samples[["id", "status", "score"]])
    for table in (merged, polars(merged), merged.astype({"status": "category"})):
        with pytest.warns(dk.DistkernWarning) as caught:
            assert dk.Bags(table, "id").features == FEATURES
        assert all(name in str([each.message for each in caught]) for name in ("status", "score"))
    assert dk.Bags(merged, "id", features=["a", "score"]).features == ["a", "score"]
    with pytest.raises(ValueError, match='"status" never varies'):
        dk.fit_model(dk.Bags(merged, "id", features=["a", "status"]), "status", data=samples)
    with pytest.raises(ValueError, match="barcode"):
        dk.Bags(cells.assign(barcode=[f"cell {row}" for row in cells.index]), "id")
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(len(cells)) % 80, "D")
    with pytest.warns(dk.DistkernWarning, match="day"):
        assert dk.Bags(cells.assign(day=np.tile(days[:16], 25)), "id").features == FEATURES
    with pytest.raises(TypeError, match="times, not numbers: 'day'"):
        dk.Bags(cells.assign(day=days), "id", features=["a", "day"])


def test_an_anndata_loses_the_columns_that_a_table_does(cells, status):
    cells = cells.assign(silent=0.0, file=pd.factorize(cells["id"])[0] % 2).rename(index=str)
    data = anndata.AnnData(cells.drop(columns="id").astype(float), cells[["id"]])
    with pytest.warns(dk.DistkernWarning, match='never within one: "file"'):
        x = dk.Bags(data, "id")
    assert x.features == [*FEATURES, "silent"]
    assert dk.Bags(data, "id", features=["a", "file"]).features == ["a", "file"]
    model, alone = dk.fit_model(x, status), data[data.obs["id"] == "Zoë-1"]
    assert model.predict(dk.Bags(alone, "id", features=model.features)).tolist() == ["ill"]


def test_categories_become_a_feature_for_each_level(cells):
    cells["kind"] = np.random.default_rng(0).choice(["T", "B", "Zoë"], len(cells))
    expected = pd.get_dummies(cells.drop(columns="id"), prefix_sep="=").astype(float)
    data = annotated(cells)
    data.obs["kind"] = pd.Categorical(cells["kind"], ["unused", "Zoë", "T", "B"])
    for x in (dk.Bags(cells, "id"), dk.Bags(polars(cells), "id"), dk.Bags(data, "id", obs="kind")):
        assert x.features == list(expected)
        assert_array_equal(x.points, expected)
    listed = dk.Bags(cells.groupby("id", sort=False)[[*FEATURES, "kind"]])
    assert_array_equal(listed[3], expected[cells["id"] == "Zoë-3"])
    numbered = cells.assign(kind=pd.factorize(cells["kind"], sort=True)[0])
    x = dk.Bags(numbered, "id", features=[*FEATURES, "kind"], text_features="kind")
    assert_array_equal(x.points, expected)
    assert dk.Bags(data, "id", obsm="pca", obs=["kind"]).features[1:3] == ["pca1", "kind=B"]


def test_missing_values_are_refused_unless_told_what_to_do(cells):
    cells["kind"] = np.random.default_rng(0).choice(["T", "B"], len(cells))
    holes = cells.convert_dtypes()
    holes.loc[0, "a"] = holes.loc[1, "kind"] = pd.NA
    with pytest.raises(ValueError, match="missing"):
        dk.Bags(holes, "id")
    with pytest.warns(dk.DistkernWarning):
        kept = dk.Bags(holes, "id", missing="drop_points")
    assert kept.names == dk.Bags(cells, "id").names
    assert kept.sizes.tolist() == [24, 24] + [25] * 14
    assert_array_equal(kept["Zoë-1"], dk.Bags(cells, "id")["Zoë-1"][1:])
    with pytest.warns(dk.DistkernWarning):
        assert dk.Bags(holes, "id", missing="drop_features").features == ["b", "c"]


def test_a_clock_is_no_feature_unless_it_is_named(cells):
    timed = cells.assign(Time=np.arange(len(cells)) / 7)
    names, data = [*FEATURES, "Time"], annotated(cells)
    data = anndata.AnnData(timed[names].to_numpy(), data.obs, pd.DataFrame(index=names))
    for make in (
        lambda **given: dk.Bags(timed, "id", **given),
        lambda **given: dk.Bags(timed.groupby("id")[names], **given),
        lambda **given: dk.Bags(data, "id", **given),
    ):
        with pytest.warns(dk.DistkernWarning, match="clock"):
            assert make().features == FEATURES
        assert make(features=names).features == names


COUNTS = pd.DataFrame([[3, 0, 1], [0, 2, 2]], ["p", "q"], ["cat", "dog", "fish"])
LONG = {"post": list("ppqq"), "word": ["cat", "fish", "dog", "fish"], "n": [3, 1, 2, 2]}
NAMED = {"names": COUNTS.index, "item_names": COUNTS.columns}
COUNT_FORMS = [
    lambda **given: dk.count_bags(COUNTS, **given),
    lambda **given: dk.count_bags(COUNTS.to_numpy(), **NAMED, **given),
    lambda **given: dk.count_bags(sparse.csr_array(COUNTS), **NAMED, **given),
    lambda **given: dk.count_bags(sparse.csc_matrix(COUNTS), **NAMED, **given),
    lambda **given: dk.count_bags(sparse.lil_array(COUNTS.to_numpy()), **NAMED, **given),
    lambda **given: dk.count_bags(anndata.AnnData(COUNTS), **given),
    lambda **given: dk.count_bags(pl.DataFrame(LONG), "post", "word", "n", **given),
    lambda **given: dk.count_bags(bag=LONG["post"], item=LONG["word"], count=LONG["n"], **given),
]


@pytest.mark.parametrize("make", COUNT_FORMS)
def test_forms_of_counts_agree(make):
    x, shares = make(), COUNTS.to_numpy() / 4
    assert_allclose(dk.gram(x), shares @ shares.T)
    entries = pd.DataFrame(dict(x.entries)).pivot(index="bag", columns="item", values="weight")
    assert_allclose(entries.fillna(0).loc[COUNTS.index, COUNTS.columns], shares)
    places = pd.DataFrame({"size": [0.0, 1, 3]}, COUNTS.columns)
    between = np.exp(-((places.values - places.values.T) ** 2) / 2)
    placed = make(coordinates=places[::-1])
    assert_allclose(dk.gram(placed, kernel=UNIT), shares @ between @ shares.T, atol=2e-6)
    given = make(item_kernel=pd.DataFrame(between, COUNTS.columns, COUNTS.columns).iloc[::-1, ::-1])
    assert_allclose(dk.gram(given), shares @ between @ shares.T, atol=2e-6)
