"""Whatever carries ids is joined by them, and nothing is paired by position in doubt."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

import distkern as dk
from support import FEATURES

STATUS = ["healthy", "ill"] * 8


def test_a_series_keeps_its_own_ids_beside_the_keyword(x, samples):
    samples["part"] = samples["patient"] // 2
    own = samples.set_index("id")[::-1]

    def validate(y, **given):
        found = dk.cross_validate(x, y, baselines=False, share=True, **given)
        return np.c_[found.fold[0], found.predictions[0]]

    for keyword, column in [("groups", "patient"), ("bag_weights", "age"), ("folds", "part")]:
        expected = validate("status", data=samples, **{keyword: column})
        for table in (own, samples):
            given = {keyword: table[column], "data": samples, "ids": "id"}
            assert_array_equal(validate(table["status"], **given), expected)
    for keyword in ("covariates", "adjust"):
        expected = dk.test_groups(x, "status", data=samples, **{keyword: ["age"]}).statistic
        for ages in (own[["age"]], {"age": own["age"]}, own["age"].reset_index(), samples[["age"]]):
            for ids in ("id", samples["id"], samples["id"].to_numpy()):
                found = dk.test_groups(x, "status", data=samples, ids=ids, **{keyword: ages})
                assert found.statistic == expected


def test_a_series_from_other_rows_than_the_ids_is_refused(x, samples):
    for given in ({"ids": samples["id"]}, {"ids": "id", "data": samples}):
        with pytest.raises(ValueError, match="differs from that of the ids"):
            dk.fit_model(x, samples["status"].sort_index(), **given)


@pytest.mark.parametrize("spell", [int, str, "{:05}".format])
def test_an_unnamed_index_that_may_hold_ids_is_refused(x, spell):
    bags, y = (
        dk.Bags(list(x), names=map(spell, range(101, 117))),
        pd.Series(STATUS, range(101, 117)),
    )
    for doubtful in (y[::-1], y[::-1].rename({101: 1001})):
        with pytest.raises(ValueError, match="ids or only row numbers"):
            dk.fit_model(bags, doubtful)
    for clear in (y, y.reset_index(drop=True), y[::-1].rename_axis("id")):
        assert dk.fit_model(bags, clear).fitted().tolist() == STATUS


def test_a_level_of_the_index_serves_as_a_column(x, samples):
    given = {"groups": "patient", "covariates": ["age"]}
    expected = dk.fit_model(x, "status", data=samples, **given).fitted("prob")
    levels = samples.set_index(["patient", "id", "age", "status"])
    assert_array_equal(dk.fit_model(x, "status", data=levels, **given).fitted("prob"), expected)


def test_a_mask_from_a_table_needs_ids(x, samples):
    ill = samples["status"] == "ill"
    for use in (x.__getitem__, x.align, lambda mask: dk.map_bags(x).plot(color=mask)):
        for mask in (ill, pl.Series(ill.tolist())):
            with pytest.raises(ValueError, match="grouped by id"):
                use(mask)
    assert x[x.align(ill.set_axis(samples["id"]))].names == x.names[1::2]
    assert x[x.sizes > 0].names == x.names


def test_a_score_needs_ids(x, samples, status):
    classifier = dk.BagClassifier().fit(x, status)
    for given in ([samples["status"]], [status.to_numpy()], [status, samples["age"]]):
        with pytest.raises(ValueError, match="grouped by id"):
            classifier.score(x, *given)


def test_a_grouped_table_is_grouped_by_id(cells, samples, status):
    grouped = cells.groupby("id")[FEATURES]
    x = dk.Bags(grouped)
    other = dk.Bags(pl.DataFrame(cells.to_dict("list")).group_by("id"), features=FEATURES)
    for bags in (grouped, x[:], dk.join_panels({"a": x, "b": other}), other):
        for y, given in [(STATUS, {}), (status, {"groups": samples["patient"]})]:
            with pytest.raises(ValueError, match="grouped by id"):
                dk.fit_model(bags, y, **given)
        model = dk.fit_model(bags, "status", data=samples)
        assert model.fitted().tolist() == status[model.details.names].tolist()


def test_a_pipeline_needs_its_labels_in_order(x, samples, status):
    pipeline = make_pipeline(dk.BagEmbedding(), LogisticRegression(C=100))
    for y, message in [(status, "same order"), (samples["status"], "grouped by id")]:
        with pytest.raises(ValueError, match=message):
            pipeline.fit(x, y)
    for y in (status[x.names], x.align(status)):
        assert cross_val_score(pipeline, x, y, cv=2).min() == 1


def test_ids_reach_a_fit_whose_labels_scikit_learn_has_encoded(x, status):
    def predict(y, **given):
        return cross_val_predict(dk.BagClassifier(), x, y, cv=2, method="predict_proba", **given)

    y = status[x.names]
    assert predict(y, params={"ids": y.index}).argmax(axis=1).tolist() == [0, 1] * 8
    with pytest.raises(ValueError, match="params="):
        predict(y)
    with pytest.raises(ValueError, match="no label"):
        predict(status, params={"ids": status.index})


def test_columns_of_data_may_be_named_by_numbers(x, samples):
    headless = samples.set_axis(range(5), axis=1)
    assert dk.fit_model(x, 1, data=headless, ids=0, groups=3).fitted().tolist() == STATUS
