"""Whatever carries ids is joined by them, and nothing is paired by position in doubt."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import distkern as dk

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
