"""Inputs that invite a wrong answer, under default settings."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import distkern as dk
from support import auc, naive_gram, normal_bags

HALVES = np.arange(40) % 2 == 1


def held_out_auc(x, y, **options):
    return dk.cross_validate(x, y, baselines=False, share=True, **options).auc.estimate


def test_the_cells_that_cause_the_disease_rank_first():
    bags = normal_bags([100] * 40)
    for bag in bags[1::2]:
        bag[:10] = bag[:10] / 3 + 3
    scores = dk.fit_model(bags, HALVES).explain(bags)[:, 1].reshape(40, 100)
    assert min(auc(bag, np.arange(100) < 10) for bag in scores[1::2]) >= 0.9


def test_many_classes_are_told_apart():
    y, centres = np.arange(300) % 50, 5 * np.random.default_rng(1).normal(size=(50, 8))
    bags = [bag + centres[label] for bag, label in zip(normal_bags([10] * 300, 8), y, strict=True)]
    assert dk.BagClassifier().fit(bags[:200], y[:200]).score(bags[200:], y[200:]) >= 0.95


def test_bag_size_does_not_leak():
    cohorts = (normal_bags(np.where(HALVES, 60, 15), seed=seed) for seed in range(10))
    assert np.mean([held_out_auc(bags, HALVES) for bags in cohorts]) < 0.62


@pytest.mark.parametrize("total", [1, 1e6])
def test_sequencing_depth_does_not_leak(total):
    found = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        depths = np.where(HALVES, 2000, 200)
        counts = rng.multinomial(depths, rng.dirichlet(np.full(150, 0.5)))
        found.append(
            held_out_auc(dk.count_bags(sparse.csr_array(total * counts / depths[:, None])), HALVES)
        )
    assert np.mean(found) < 0.65


def test_identical_bags_stay_together_and_are_named():
    bags = normal_bags([20] * 40) * 2
    twice = {f"sample {index}": bag for index, bag in enumerate(bags)}
    with pytest.warns(dk.DistkernWarning, match="identical.*sample 0"):
        found = dk.cross_validate(twice, np.tile(HALVES, 2), baselines=False)
    assert (found.fold[0, :40] == found.fold[0, 40:]).all()


def test_a_test_adjusts_for_a_batch():
    batch = np.arange(40) < 20
    y, bags = batch ^ (np.arange(40) % 5 == 0), normal_bags([30] * 40, shifts=batch)
    assert dk.test_groups(bags, y).p_value < 0.01
    for batches in (batch, pd.Categorical(3 * batch), np.where(batch, "old", "new")):
        assert dk.test_groups(bags, y, covariates={"batch": batches}).p_value > 0.05


def test_novelty_sees_a_covariate(x, status):
    ages = dict(zip(x.names, np.linspace(20, 80, 16), strict=True))
    model = dk.fit_model(x, status, covariates={"age": ages})
    old = x[:1].with_covariates({"age": {"Zoë-0": 999}})
    with pytest.warns(dk.DistkernWarning, match="Zoë-0"):
        model.predict(old)
    assert model.predict(old, "novelty")[0] > 1


def test_a_file_holds_no_ids_but_a_pickle_is_whole(model, tmp_path):
    model.save(tmp_path / "model")
    assert "Zoë".encode() not in (tmp_path / "model").read_bytes()
    with pytest.raises(ValueError, match="file"):
        dk.load_model(tmp_path / "model").fitted()
    assert pickle.loads(pickle.dumps(model)).details.names == model.details.names


def test_too_few_bags_of_a_class_are_an_error():
    bags = normal_bags([10] * 6)
    with pytest.raises(ValueError, match='"b"'):
        dk.fit_model(bags, list("aaaaab"))
    with pytest.raises(ValueError, match="class"):
        dk.BagClassifier().fit(bags, [1] * 6)


def test_the_order_of_rows_does_not_matter(cells, x, status, model):
    backwards = dk.fit_model(dk.Bags(cells[::-1], "id"), status)
    assert_allclose(backwards.predict_proba(x), model.predict_proba(x), atol=1e-4)


def test_a_tiny_bag_does_not_spoil_the_others():
    train, test = np.random.default_rng(0).uniform(-1, 1, (2, 60))
    bags, new = normal_bags([100] * 60, 1, 1, train), normal_bags([100] * 60, 1, 2, test)

    def error(bags, centres):
        return np.linalg.norm(
            dk.fit_model(bags, np.sin(3 * centres)).predict(new) - np.sin(3 * test)
        )

    assert error([bags[0][:2], *bags[1:]], train) < 1.15 * error(bags[1:], train[1:])


def test_probabilities_from_noise_are_the_classes_shares():
    y = np.repeat(list("abc"), [9, 28, 63])
    found = dk.cross_validate(normal_bags([10] * 100, 2), y, baselines=False, share=True)
    assert_allclose(found.predictions[0].mean(axis=0), [0.09, 0.28, 0.63], atol=0.02)


@pytest.mark.parametrize("split", [{"folds": 12}, {"groups": np.arange(12) // 2}])
def test_noise_has_an_auc_of_one_half_however_it_is_split(split):
    cohorts = (normal_bags([5] * 12, seed=seed) for seed in range(20))
    assert (
        0.42 < np.mean([held_out_auc(bags, np.arange(12) < 6, **split) for bags in cohorts]) < 0.58
    )


def test_a_small_group_of_small_bags_is_no_finding():
    y = np.arange(20) < 4
    cohorts = (normal_bags(np.where(y, 4, 20), seed=seed) for seed in range(50))
    assert np.mean([dk.test_groups(x, y, permutations=99).p_value <= 0.05 for x in cohorts]) <= 0.08


def test_a_patient_with_both_labels_leaves_a_test_its_power():
    groups = np.arange(48) // 4
    y = (groups > 5) | (np.arange(48) == 0)
    bags = normal_bags([20] * 48, shifts=3 * y)
    assert dk.test_groups(bags, y, groups=groups).p_value <= 0.01
    with pytest.warns(dk.DistkernWarning, match="distinct shuffles"):
        dk.test_groups(bags[16:32], y[16:32], groups=groups[16:32])


def test_correlated_noise_is_not_important():
    mixing = np.array([[1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 0.1, 0], [0, 0, 0, 0.1]])
    noise = normal_bags([60] * 40, 4)
    bags = [bag @ mixing + [0.6 * ill, 0, 0, 0] for bag, ill in zip(noise, HALVES, strict=True)]
    signal, *others = dk.fit_model(bags, HALVES).feature_importance(bags).importance
    assert max(others) < 0.2 * signal


def test_a_rare_class_is_found_and_its_marker_is_important():
    y, shifts = np.repeat([0, 1, 2], [48, 48, 4]), np.diag([1, 0, 0, 3])[[0, 1, 3]]
    bags, new = (list(normal_bags([15] * 100, 4, seed) + shifts[y, None]) for seed in (0, 1))
    model = dk.fit_model(bags, y, task="classify")
    assert (model.predict(new)[y == 2] == 2).all()
    assert 3 in np.argsort(model.feature_importance(bags).importance)[-2:]


def test_input_on_another_scale_is_named(cells, model):
    with pytest.warns(dk.DistkernWarning, match='Zoë-0.*range: "b"$'):
        model.predict(dk.Bags(cells.assign(b=150 * cells["b"]), "id"))


def test_novelty_sees_a_feature_that_was_constant():
    bags = [bag * [1, 1, 0] for bag in normal_bags([20] * 41)]
    model = dk.fit_model(bags[:40], HALVES)
    usual, odd = model.predict([bags[40], np.add(bags[40], [0, 0, 1e6])], "novelty")
    assert usual < 1 < odd


def test_cells_get_no_credit_for_a_covariate():
    ages = {"age": np.random.default_rng(1).normal(size=40)}
    x = dk.Bags(normal_bags([20] * 40)).with_covariates(ages)
    scores = dk.fit_model(x, ages["age"] > 0).explain(x)[:, 1]
    assert abs(np.corrcoef(scores, ages["age"].repeat(20))[0, 1]) < 0.2


def test_a_bag_is_predicted_alone_as_among_others(x, model):
    assert_allclose(model.predict_proba(x[3:4])[0], model.predict_proba(x)[3], atol=1e-6)


@pytest.mark.parametrize("counts", [(3, 3), (47, 3)])
def test_probabilities_agree_with_the_class_in_small_classes(counts):
    y = np.repeat([0, 1], counts)
    model = dk.fit_model(bags := normal_bags([10] * len(y), shifts=3 * y), y)
    assert (model.predict(bags) == y).all() and (
        model.predict_proba(bags).argmax(axis=1) == y
    ).all()


def test_mostly_identical_rows_have_a_usable_bandwidth():
    bags = [
        np.r_[np.zeros((40, 3)), bag * [1, 1, 0]]
        for bag in normal_bags([10] * 40, shifts=2 * HALVES)
    ]
    between = dk.distances(bags)
    assert between[0, 1::2].min() > between[0, ::2].max()


@pytest.mark.parametrize("bandwidth", [1e-4, 1, 1e4])
def test_far_clusters_stay_within_the_contract_at_any_bandwidth(bandwidth):
    bags = [np.r_[bag, bag + 1e5 * bandwidth] for bag in normal_bags([1, 7, 40])]
    found = dk.gram(bags, kernel=dk.Kernel.gaussian(bandwidth))
    assert_allclose(found, naive_gram(bags, bandwidth=bandwidth), atol=2e-6)


def test_a_failed_save_leaves_the_earlier_file(model, tmp_path):
    resource = pytest.importorskip("resource")
    model.save(path := tmp_path / "model")
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="model"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_duplicate_bags_at_zero_penalty_give_bounded_predictions():
    bags, y = normal_bags([10] * 10) * 2, np.arange(20) / 20
    with pytest.warns(dk.DistkernWarning):
        model = dk.fit_model(bags, y, penalty=0)
    assert np.abs(model.predict(bags)).max() < 2


def test_a_file_from_a_newer_version_says_so(model, tmp_path):
    model.save(path := tmp_path / "model")
    path.write_bytes(re.sub(rb'(version\\":)\d', rb"\g<1>9", path.read_bytes(), count=1))
    with pytest.raises(ValueError, match="newer"):
        dk.load_model(path)


@pytest.mark.parametrize("kernel", ["laplacian(1)", "matern32(1)", "energy"])
def test_duplicate_points_have_finite_gradients(kernel):
    bags = [bag.repeat(2, axis=0) for bag in normal_bags([3, 4])] * 2
    assert np.isfinite(dk.gram_backward(np.ones((4, 4)), bags, kernel=kernel)).all()
