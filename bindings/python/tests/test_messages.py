"""Errors point at their cause, and calls that use a model read data as its fit did."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import distkern as dk


def test_an_unknown_option_suggests_the_nearest_names(x, status):
    with pytest.raises(ValueError, match="bandwidth") as raised:
        dk.fit_model(x, status, bandwith=1)
    assert "penalty" not in str(raised.value)


@pytest.mark.parametrize("odd", [0, 3])
def test_a_mismatched_column_is_blamed_on_the_odd_bag(odd):
    tables = {f"p{bag}": pd.DataFrame({"CD4": [0.5, 2], "CD8": [3.5, 1]}) for bag in range(5)}
    tables[f"p{odd}"].columns = ["CD4 ", "CD8"]
    matrices = [np.eye(3 if bag == odd else 2) for bag in range(5)]
    for make in (dk.Bags, lambda bags: dk.stream_bags(bags, lambda bag: bag)):
        with pytest.raises(ValueError, match=f'bag "p{odd}" differ from those of 4 other.*stray'):
            make(tables)
        with pytest.raises(ValueError, match=f"bag {odd} has 3 features, but 4 other bags have 2"):
            make(matrices)
    with pytest.raises(ValueError, match=f'missing from bag "p{odd}".*stray spaces'):
        dk.Bags(tables, features=["CD4"])
    with pytest.raises(ValueError, match=r"missing from the table.*stray spaces"):
        dk.Bags(tables[f"p{odd}"], sizes=[2], features=["CD4"])


def test_predictions_and_explanations_take_the_data_arguments_of_a_fit(x, samples):
    model = dk.fit_model(x, "status", data=samples, covariates=["age"])
    aged, renamed = x.with_covariates(["age"], data=samples), samples.rename(columns={"id": "who"})

    def importance(*bags, **data):
        return model.feature_importance(*bags, **data).covariate_importance

    for use in (model.predict_proba, model.explain, importance):
        assert_array_equal(use(x, data=samples), use(aged))
        assert_array_equal(use(x, data=renamed, ids="who", covariates=["age"]), use(aged))


def test_a_column_without_its_table_asks_for_data(x):
    with pytest.raises(TypeError, match="data="):
        dk.test_groups(x, "status")
    with pytest.raises(TypeError, match="data="):
        dk.map_bags(x, adjust=["age"])
