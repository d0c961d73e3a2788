"""Survival and ordered outcomes, confounders, assessment, populations and outliers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import brier_score_loss, roc_auc_score

import distkern as dk
from support import cohort, normal_bags

LEVELS = np.arange(36) % 3
BAGS = normal_bags([30] * 36, shifts=LEVELS)


def test_survival_labels_come_in_several_forms():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"days": rng.uniform(1, 2, 36) * 3.0**-LEVELS, "dead": rng.random(36) < 0.8}
    )
    model = dk.fit_model(BAGS, dk.Survival(table["days"], table["dead"]))
    risks = model.predict(BAGS, "risk")
    assert risks[LEVELS == 2].min() > risks[LEVELS == 0].max()
    curves = model.predict(BAGS, "survival", times=[0.2, 0.5, 1.5])
    assert curves.shape == (36, 3) and (np.diff(curves) <= 0).all()
    assert model.fitted("survival", times=[0.5]).shape == (36, 1)
    assert model.explain(BAGS).shape == (36 * 30,)
    named, shuffled = dict(enumerate(BAGS)), table.rename_axis("id").sample(frac=1, random_state=0)
    for x, y, given in [
        (BAGS, table.to_records(index=False), {}),
        (BAGS, dk.Survival(pd.to_timedelta(table["days"], "D"), table["dead"].astype(int)), {}),
        (named, dk.Survival("days", "dead"), {"data": shuffled}),
    ]:
        assert_allclose(dk.fit_model(x, y, **given).fitted(), model.fitted(), rtol=1e-6)
    found = dk.cross_validate(BAGS, dk.Survival("days", "dead"), data=table, baselines=False)
    assert found.concordance.estimate > 0.75
    with pytest.raises(ValueError, match="same ids"):
        dk.fit_model(named, dk.Survival(shuffled["days"], shuffled["dead"].sort_index()))


@pytest.mark.parametrize("order", [["mild", "moderate", "grave"], [30, 10, 20]])
def test_ordered_classes_keep_their_order(order):
    y = np.array(order)[LEVELS]
    categorical = pd.Categorical(y, order, ordered=True)
    for model in (dk.fit_model(BAGS, y, order=order), dk.fit_model(BAGS, categorical)):
        assert model.details.ordered and model.classes.tolist() == order
        assert_array_equal(model.predict(BAGS), y)
        assert len(model.explain(BAGS)) == 36 * 30
        assert dk.assess(model, BAGS, categorical).accuracy.estimate == 1
    assert dk.BagClassifier().fit(BAGS, categorical).classes_.tolist() == sorted(order)
    assert len(dk.find_populations(BAGS, categorical)) > 0


@pytest.mark.parametrize("task", [None, "auto", "ordinal"])
def test_a_categorical_keeps_its_order_in_any_form(task):
    y = pd.Series(pd.Categorical(np.array([3, 1, 2])[LEVELS], [3, 1, 2], ordered=True), name="y")
    for labels in (y, y.to_frame()):
        assert dk.fit_model(BAGS, labels, task=task).classes.tolist() == [3, 1, 2]
    if task != "ordinal":
        unordered = y.cat.as_unordered().to_frame()
        assert dk.fit_model(BAGS, unordered, task=task).details.task == "classify"


def test_several_flags_are_yes_or_no_labels():
    y = pd.DataFrame({"some": LEVELS > 0, "much": LEVELS > 1})
    model = dk.fit_model(BAGS, y)
    assert (model.details.task, model.details.output_names) == ("multilabel", ["some", "much"])
    assert_array_equal(model.predict(BAGS), y)
    assert model.explain(BAGS).shape == (36 * 30, 2)


def test_a_bag_without_a_label_is_left_out_under_its_own_id():
    named, y = {10 * i: bag for i, bag in enumerate(BAGS)}, [None, *map(str, LEVELS[1:])]
    with pytest.warns(dk.DistkernWarning, match="left out"):
        found, model = dk.cross_validate(named, y, baselines=False), dk.fit_model(named, y)
    assert found.left_out_names == model.details.left_out_names == [0]
    assert found.to_pandas("observed").to_dict() == dict(zip(list(named)[1:], y[1:], strict=True))


def test_a_confounder_is_removed():
    table = pd.DataFrame({"batch": np.array(["a", "b", "c"])[LEVELS]})
    y = (LEVELS > 0) ^ (np.arange(36) % 7 == 0)
    assert dk.test_groups(BAGS, y).p_value < 0.01
    adjusted = dk.test_groups(BAGS, y, adjust=table)
    assert adjusted.p_value > 0.05
    assert adjusted.to_pandas("terms").loc["batch", "r_squared"] > 0.3
    first = dk.map_bags(BAGS, adjust=["batch"], data=table).coordinates[:, 0]
    assert abs(np.corrcoef(first, LEVELS)[0, 1]) < 0.05
    model = dk.fit_model(BAGS, y, adjust="batch", data=table)
    assert model.details.confounders == ["batch"] and len(model.predict(BAGS)) == 36


def test_an_assessment_has_scikit_learn_s_measures():
    y = np.arange(40) % 2
    train, test = (normal_bags([20] * 40, seed=seed, shifts=y / 4) for seed in (0, 1))
    model = dk.fit_model(train, y)
    found, chances = dk.assess(model, test, y), model.predict_proba(test)[:, 1]
    assert_allclose(found.auc.estimate, roc_auc_score(y, chances))
    assert_allclose(found.brier.estimate, brier_score_loss(y, chances))
    assert found.to_pandas("calibration").loc[1, "bags"].sum() == 40
    assert "brier" in repr(found)


def test_a_planted_population_is_found_and_assigned(tmp_path):
    cells, samples = cohort(24, 200)
    ill = cells["id"].map(samples.set_index("id")["status"]) == "ill"
    planted = ill & (cells.index // 24 < 20)
    cells["a"] -= 3 * ill
    cells["b"] += 6 * planted
    x, types = dk.Bags(cells, "id"), np.where(cells["b"] > 3, "rare", "usual")
    found = dk.find_populations(x, "status", data=samples, types=types, populations=1)
    (best,) = found.to_pandas().itertuples()
    assert best.p_adjusted < 0.01 and best.lower < best.effect < best.upper
    assert best.population in repr(found)
    assert "higher in ill: +" in repr(found) and "(95% interval" in repr(found)
    assert found.to_pandas(types=True)["type"].tolist() == ["rare", "usual"]
    by_bag = dict(iter(pd.Series(types).groupby(cells["id"])))
    part = dk.find_populations(x[:0:-1], "status", data=samples, types=by_bag, permutations=19)
    assert_allclose(part.details.type_shares, found.details.type_shares[:0:-1])
    with pytest.raises(ValueError, match="bag by bag"):
        dk.find_populations(x[:], "status", data=samples, types=types)
    found.save(tmp_path / "populations")
    for copy in (dk.load_populations(tmp_path / "populations"), pickle.loads(pickle.dumps(found))):
        members = pd.Series(copy.predict(x) == best.population)
        assert (members == planted).mean() > 0.98
        assert_allclose(copy.shares(x)[:, 0], members.groupby(cells["id"], sort=False).mean())


def test_noise_has_no_populations():
    found = dk.find_populations(BAGS, np.arange(36) // 3 % 2)
    assert len(found) == 0 and found.to_pandas().shape == (0, 9)
    assert "the best has p = " in repr(found)
    assert set(found.predict(BAGS)) == {None} and found.shares(BAGS).shape == (36, 0)


def test_an_outlier_is_flagged_by_its_id():
    bags = dict(enumerate(normal_bags([100] * 20), start=100))
    bags[107][:, 1] += 3
    found = dk.outliers(dk.Bags(bags, feature_names=["a", "b", "c"]))
    assert found.to_pandas().query("flagged").index.tolist() == [107]
    assert repr(found).startswith("Outliers(1 of 20 bags)\n  107: b high")


def test_each_result_has_a_main_table(x, samples, status, model):
    found = dk.cross_validate(x, status, level=0.8)
    table = found.to_pandas().set_index(["model", "measure"])
    assert tuple(table.loc["model", "auc"][:3]) == found.auc
    assert_array_equal(table.loc["means"], np.c_[found.baselines[0], found.differences[0]])
    assert repr(found).count("80% interval") == 5 and "means only" in repr(found)
    several = dk.cross_validate(x, samples.set_index("id")[["age", "score"]], baselines=False)
    assert {"rmse: age", "rmse: score"} <= set(several.to_pandas()["measure"])
    assert "90% interval" in repr(several)
    assert list(dk.assess(model, x, status).to_pandas()) == [
        "measure",
        "estimate",
        "lower",
        "upper",
    ]
    test = dk.test_groups(x, status)
    assert test.to_pandas().equals(test.to_pandas("terms")) and "nan" not in repr(test)
    assert dk.map_bags(x).to_pandas().index.tolist() == x.names
    with pytest.raises(TypeError, match="among task"):
        model.details.to_pandas()
