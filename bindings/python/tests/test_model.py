"""Labels in every form, and what a model and its analyses give back."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_curve

import distkern as dk
from support import FEATURES, UNIT, cohort, normal_bags

STATUS = ["healthy", "ill"] * 8


def test_labels_are_joined_by_id(x, cells, samples, status, model):
    assert model.predict(x).tolist() == STATUS
    for y, given in [
        (dict(status), {}),
        (status.rename_axis(None), {}),
        (samples[["id", "status"]], {}),
        (samples.set_index(["patient", "id"])["status"], {}),
        (samples["status"], {"ids": samples["id"]}),
        ("status", {"data": samples}),
        ("status", {"data": samples.set_index("id")}),
        ("status", {"data": samples.rename(columns={"id": "sample"}), "ids": "sample"}),
        ("status", {"data": pl.DataFrame(samples.to_dict("list"))}),
        ("status", {"data": cells.merge(samples)}),
        (pd.concat([status, pd.Series({"another": None})]), {}),
    ]:
        assert_array_equal(dk.fit_model(x, y, **given).fitted("prob"), model.fitted("prob"))


def test_labels_that_could_misalign_are_refused(x, cells, samples, status):
    varying = cells.merge(samples).assign(status=lambda table: table["a"] > 0)
    for y, given, message in [
        (STATUS, {}, "grouped by id"),
        (samples["status"], {}, "grouped by id"),
        (status.drop("Zoë-3"), {}, "no label.*Zoë-3"),
        ("status", {"data": varying}, "varies within bag"),
        (status, {"groups": range(16)}, "by position the groups"),
    ]:
        with pytest.raises(ValueError, match=message):
            dk.fit_model(x, y, **given)


def test_a_table_for_named_bags_needs_its_ids(x, samples):
    named = dict(zip(x.names, x, strict=True))
    for given in ({"y": "status", "data": samples}, {"y": STATUS, "covariates": samples[["age"]]}):
        with pytest.raises(ValueError, match="ids="):
            dk.fit_model(named, **given)
    assert dk.fit_model(named, "status", data=samples, ids="id").fitted().tolist() == STATUS


def test_row_numbers_are_not_taken_for_ids():
    bags, y = normal_bags([20] * 8, shifts=[0, 3] * 4), pd.Series([0, 1] * 4)
    order = [3, 1, 2, 0, 7, 4, 5, 6]
    assert dk.fit_model([bags[i] for i in order], y[order]).predict(bags).tolist() == y.tolist()
    named = dict(enumerate(bags))
    with pytest.raises(ValueError, match="ids or only row numbers"):
        dk.fit_model(named, y[order])
    assert dk.fit_model(named, y[order].rename_axis("id")).predict(bags).tolist() == y.tolist()


@pytest.mark.parametrize(
    "y",
    [
        [0, 1] * 8,
        [False, True] * 8,
        np.array([0, 1] * 8, dtype=np.float32),
        pd.Series([False, True] * 8, dtype="boolean"),
        pd.Series(pd.Categorical([2, 10] * 8, categories=[10, 5, 2])),
        pd.Categorical(STATUS, categories=["unused", "ill", "healthy"]),
        pl.Series(STATUS, dtype=pl.Categorical),
        np.array([b"a", b"b"] * 8),
        np.array(STATUS)[:, None],
    ],
)
def test_predictions_come_in_the_caller_s_own_labels(y, x, model):
    own, expected = dk.fit_model(list(x), y), np.asarray(y).ravel().tolist()
    found = own.predict(list(x)).tolist()
    assert found == own.details.observed.tolist() == expected
    assert type(found[0]) is type(expected[0])
    assert_allclose(own.fitted("prob"), model.fitted("prob"), atol=1e-6)


def test_a_file_keeps_the_type_of_the_classes(x, tmp_path):
    for y in ([False, True] * 8, [2, 10] * 8, [0.5, 2.0] * 8, STATUS):
        dk.fit_model(list(x), y, task="classify").save(tmp_path / "é")
        found = dk.Model.load(tmp_path / "é").predict(list(x)).tolist()
        assert (found, type(found[0])) == (y, type(y[0]))


def test_new_columns_are_matched_by_name(cells, x, model):
    expected = model.predict_proba(x)
    wider = cells.assign(note="text", other=cells["a"] ** 2)[["other", "note", "c", "id", "b", "a"]]
    assert_array_equal(model.predict_proba(dk.Bags(wider, "id", features=FEATURES[::-1])), expected)
    assert_array_equal(model.predict_proba(wider.groupby("id", sort=False)), expected)
    assert_allclose(model.predict_proba(x[:1]), expected[:1], atol=1e-6)
    with pytest.raises(ValueError, match='"b"'):
        model.predict(dk.Bags(cells.drop(columns="b"), "id"))


def test_new_frames_give_the_levels_that_a_model_knows(cells, status):
    cells["kind"] = pd.Categorical(np.random.default_rng(0).choice([1, 2, 3], len(cells)))
    model = dk.fit_model(dk.Bags(cells, "id", features=[*FEATURES, "kind"]), status)
    fewer = cells[cells["kind"] != 3]
    expected = model.predict_proba(dk.Bags(fewer, "id", features=[*FEATURES, "kind"]))
    assert_allclose(
        model.predict_proba(fewer.astype({"kind": int}).groupby("id", sort=False)), expected
    )
    with pytest.raises(ValueError, match='"b"'):
        model.predict(cells.assign(b=cells["b"].gt(0).map(str)).groupby("id"))


def test_panels_are_joined_by_id(cells, samples):
    cells["id"], samples["id"] = (table["id"].str[4:].astype(int) for table in (cells, samples))
    noise = dk.Bags(cells[["id", "b", "c"]], "id")
    signal = dk.Bags(cells[::-1], "id", features=["a"])
    x = dk.join_panels({"noise": noise, "signal": signal})
    assert x.names == x.panel("signal").names == list(range(16))
    assert_array_equal(x.panel("signal")[0], signal.select([0])[0])
    model = dk.fit_model(x, "status", data=samples)
    assert model.predict(pickle.loads(pickle.dumps(x))[2:6]).tolist() == STATUS[2:6]
    assert "noise, signal" in repr(x) and "noise, signal" in repr(model)
    assert (
        dk.BagClassifier().fit(x, samples.set_index("id")["status"]).predict(x).tolist() == STATUS
    )
    with pytest.warns(dk.DistkernWarning):
        assert dk.join_panels({"n": noise, "s": signal[:3]}, missing="drop_bags").names == [
            13,
            14,
            15,
        ]


def test_several_outputs_have_names_and_intervals(x, samples):
    model = dk.fit_model(x, ["score", "age"], data=samples)
    intervals = model.predict(x, "interval", level=0.8)
    assert model.details.output_names == ["score", "age"]
    assert model.classes is None
    with pytest.raises(ValueError, match="a column for each output"):
        dk.fit_model(
            x, ["score", "age"], data=samples, operator="combined", operator_matrix=np.ones((2, 3))
        )
    assert_array_equal(intervals[..., 0], model.predict(x))
    assert (intervals[..., 1] < intervals[..., 0]).all() and (
        intervals[..., 0] < intervals[..., 2]
    ).all()
    found = dk.cross_validate(x, samples.set_index("id")[["score", "age"]], baselines=False)
    assert found.to_pandas("rmse").loc["score", "estimate"] < 0.5


def test_covariates_are_joined_and_needed(x, samples):
    ages = samples.set_index("id")["age"]
    days = pd.Timestamp("1970-01-01") + pd.to_timedelta(ages.round(), "D")
    expected = dk.fit_model(x, ages, covariates={"when": ages.round()}).fitted()
    assert np.corrcoef(expected, x.align(ages))[0, 1] > 0.99
    for y, given in [
        (ages, {"covariates": days.to_frame("when")}),
        (ages, {"covariates": {"when": dict(days.dt.date)}}),
        (ages, {"covariates": days.reset_index(name="when")}),
        ("age", {"covariates": ["when"], "data": samples.assign(when=days.to_numpy())}),
    ]:
        assert_allclose((model := dk.fit_model(x, y, **given)).fitted(), expected)
    assert_allclose(model.predict(x.with_covariates({"when": days})), expected, rtol=1e-4)
    with pytest.raises(ValueError, match="when"):
        model.predict(x)


def test_an_assessment_finds_the_covariates_in_data(x, samples):
    model = dk.fit_model(x, "status", data=samples, covariates=["age"])
    aged = x.with_covariates(["age"], data=samples)
    for bags, data in [(x, samples), (aged, samples.drop(columns="age"))]:
        found = dk.assess(model, bags, "status", data=data).predictions
        assert_allclose(found, model.predict_proba(aged))
        assert_allclose(found, model.predict_proba(bags, data=data))


def test_durations_count_as_days():
    bags, days = normal_bags([10] * 20), np.arange(3, 63, 3)
    y = dk.Survival([datetime.timedelta(int(each)) for each in days], [True] * 20)
    model, plain = dk.fit_model(bags, y), dk.fit_model(bags, dk.Survival(days, y.event))
    expected, brier = (
        plain.predict(bags, "survival", times=28),
        dk.assess(plain, bags, y, horizon=28).brier,
    )
    for span in (np.timedelta64(4, "W"), pd.Timedelta(days=28), datetime.timedelta(28)):
        for times in (span, [span], np.array([span]), pd.to_timedelta([span]).to_numpy()):
            assert_array_equal(model.predict(bags, "survival", times=times), expected)
            assert_allclose(model.fitted("survival", times=times), expected, atol=1e-5)
        assert dk.assess(model, bags, y, horizon=span).brier == brier


def test_weights_move_the_probabilities():
    bags, y = normal_bags([10] * 40), [False, True] * 20
    for given in ({"class_weights": {True: 9}}, {"bag_weights": [1, 9] * 20}):
        assert dk.fit_model(bags, y, **given).fitted("prob")[:, 1].mean() > 0.7


def test_class_weights_find_their_classes():
    bags, flags = normal_bags([10] * 20), np.arange(20) % 2 == 1
    expected = dk.fit_model(bags, flags, class_weights=[1, 9]).predict_proba(bags)
    for y, weights in [
        (np.where(flags, "ill", "healthy"), pd.Series({"ill": 9, "healthy": 1})),
        (flags * 1, pd.Series([9, 1], [1, 0])),
        (flags, {1: 9}),
        (flags * 1, {True: 9}),
    ]:
        found = dk.BagClassifier(class_weight=weights).fit(bags, y).predict_proba(bags)
        assert_allclose(found, expected)


@pytest.mark.parametrize("order", [[1e23, 1e-7], [1e-7, 1e21], [True, False]])
def test_ordered_classes_may_be_any_numbers(x, order):
    model = dk.fit_model(list(x), pd.Categorical(order * 8, order, ordered=True))
    assert (model.classes.tolist(), model.fitted().tolist()) == (order, order * 8)


def test_a_validation_keeps_groups_whole(x, samples):
    found = dk.cross_validate(x, "status", data=samples, groups="patient", folds=4, repeats=2)
    patients = x.align(samples.set_index("id")["patient"])
    assert (pd.DataFrame(found.fold.T).groupby(patients).nunique() == 1).all(axis=None)
    assert found.auc.lower < found.auc.estimate == 1
    assert found.observed.tolist() == STATUS
    assert found.to_pandas("predictions").loc[(1, "Zoë-3"), "ill"] == found.predictions[1, 3, 1]
    assert found.to_pandas("confusion").loc["ill", "ill"] == 16
    assert "means only" in repr(found)


def test_given_folds_are_used(x, samples):
    samples["part"] = samples["id"].str[4:].astype(int) // 4
    found = dk.cross_validate(x, "status", data=samples, folds="part", baselines=False)
    assert found.fold.tolist() == [[bag // 4 for bag in range(16)]]


def test_the_roc_curve_is_scikit_learn_s():
    y = np.arange(30) % 2 == 1
    found = dk.cross_validate(normal_bags([10] * 30, shifts=y / 4), y, baselines=False)
    curve, expected = found.roc_curve(), roc_curve(y, found.ranks[0, :, 1], drop_intermediate=False)
    assert_allclose(
        [curve.false_positive_rate, curve.true_positive_rate, curve.threshold], expected
    )


def test_point_scores_follow_the_table_s_rows(cells, x, model):
    scores = pd.Series(model.explain(x)[:, 1]).groupby(cells["id"], sort=False).mean()
    assert_allclose(scores, model.predict(x, "score")[:, 1], atol=1e-4)
    assert model.feature_importance(x).to_pandas().idxmax() == "a"


def test_point_scores_of_a_subset_run_bag_after_bag(x, model):
    by_bag = model.explain(x)[:, 1].reshape(25, 16).T
    assert_allclose(model.explain(x[x.sizes > 0])[:, 1], by_bag.ravel(), atol=1e-4)


def test_the_map_and_the_tests_see_the_difference(x, status):
    first = dk.map_bags(x).to_pandas("coordinates").iloc[:, 0]
    assert abs(np.corrcoef(first[status.index], status == "ill")[0, 1]) > 0.9
    assert dk.test_groups(x, status).p_value < 0.01
    assert dk.test_bags(x[[0, 1]], permutations=99).p_value == 0.01
    assert dk.test_bags(x[[0, 2]]).p_value > 0.05


def test_a_model_keeps_its_encoder(x, status, model):
    encoder = dk.fit_encoder(x, steps=5)
    kept = dk.fit_model(x, status, encoder=encoder).encoder
    assert_array_equal(kept.encode(x).points, encoder.encode(x).points)
    assert model.encoder is None
    with pytest.raises(TypeError, match=r"expected distkern\.Encoder, not Model"):
        dk.fit_model(x, status, encoder=model)


def test_a_precomputed_kernel_is_matched_by_its_labels():
    cells, samples = cohort()
    x, y = dk.Bags(cells, "id"), samples.set_index("id")["status"]
    kernel = pd.DataFrame(dk.gram(x, kernel=UNIT), x.names, x.names)
    model = dk.fit_model(kernel.iloc[:12, :12], y, method="precomputed")
    assert model.predict(kernel.iloc[12:, ::-1]).tolist() == STATUS[12:]
    with pytest.raises(ValueError, match="transposed"):
        model.predict(kernel.to_numpy()[:12, 12:])
    with pytest.warns(dk.DistkernWarning, match="indefinite"):
        dk.fit_model(kernel - 0.1 * np.eye(16), y, method="precomputed")
