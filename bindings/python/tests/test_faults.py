"""Inputs that invite a wrong answer, under default settings."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import distkern as dk
from support import auc, normal_bags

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
