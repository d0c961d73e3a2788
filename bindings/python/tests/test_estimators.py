"""The estimators inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import estimator_checks

import distkern as dk
from support import FEATURES, UNIT, normal_bags

Y = np.array([3, 5, 10] * 8)
BAGS = normal_bags(range(20, 44), shifts=Y / 2)


@pytest.mark.parametrize("kind", [dk.BagClassifier, dk.BagRegressor, dk.BagEmbedding])
def test_scikit_learn_s_checks_of_parameters_pass(kind):
    estimator = kind(kernel=dk.Kernel(UNIT), options={"precision": "double"})
    for check in (
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_mixin_order,
        estimator_checks.check_valid_tag_types,
    ):
        check(kind.__name__, kind())
    assert clone(estimator).get_params() == estimator.get_params()
    with pytest.raises(NotFittedError):
        getattr(estimator, "predict" if hasattr(kind, "predict") else "transform")(BAGS)


def test_a_classifier_is_the_model_of_fit_model():
    classifier = dk.BagClassifier(views=["quantiles"], random_state=4, n_jobs=-2).fit(BAGS, Y)
    model = dk.fit_model(BAGS, Y, task="classify", views=["quantiles"], seed=4)
    assert is_classifier(classifier) and not hasattr(classifier, "transform")
    assert classifier.classes_.tolist() == [3, 5, 10]
    assert_array_equal(classifier.predict_proba(BAGS), model.predict_proba(BAGS))
    assert_array_equal(classifier.classes_[classifier.decision_function(BAGS).argmax(axis=1)], Y)


def test_two_classes_give_log_odds_and_can_be_balanced():
    bags, y = normal_bags([10] * 40), np.arange(40) < 8
    classifier = dk.BagClassifier(class_weight="balanced").fit(bags, y)
    chances = classifier.predict_proba(bags)[:, 1]
    assert_allclose(classifier.decision_function(bags), np.log(chances / (1 - chances)), atol=1e-6)
    assert chances.mean() > 0.35 > dk.BagClassifier().fit(bags, y).predict_proba(bags)[:, 1].mean()


def test_a_regressor_regresses_even_zeros_and_ones():
    regressor = dk.BagRegressor().fit(BAGS, Y // 10)
    assert is_regressor(regressor) and regressor.score(BAGS, Y // 10) > 0.8
    assert regressor.predict_interval(BAGS).shape == (24, 3)
    assert dk.BagRegressor().fit(BAGS, np.c_[Y, -Y]).score(BAGS, np.c_[Y, -Y]) > 0.9


def test_searches_run_in_several_processes():
    pipeline = make_pipeline(dk.BagEmbedding(n_jobs=1), StandardScaler(), LogisticRegression())
    grid = {"bagembedding__n_landmarks": [1, 16]}
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2, error_score="raise").fit(BAGS, Y)
    assert search.best_params_ == {"bagembedding__n_landmarks": 16}
    classifier = dk.BagClassifier(n_jobs=1, options={"select": False})
    apart, here = (
        cross_val_score(classifier, dk.Bags(BAGS), Y, cv=3, n_jobs=jobs, scoring="neg_log_loss")
        for jobs in (2, None)
    )
    assert_array_equal(apart, here)
    assert (here > -0.5).all()


def test_named_bags_keep_their_labels_through_splits(x, samples, status):
    table = samples.set_index("id").loc[x.names]
    found = cross_val_predict(
        dk.BagClassifier(), x, table["status"], groups=table["patient"], cv=GroupKFold(4)
    )
    assert_array_equal(found, table["status"])
    classifier = dk.BagClassifier().fit(x, status, groups=table["patient"])
    assert classifier.score(x, status) == 1
    assert classifier.feature_names_in_.tolist() == FEATURES
    with pytest.raises(ValueError, match="no label"):
        cross_val_score(dk.BagClassifier(), x, status, error_score="raise")


def test_other_meta_estimators_take_bags():
    scaled = make_pipeline(
        FunctionTransformer(lambda bags: [2 * b for b in bags]), dk.BagRegressor()
    )
    assert scaled.fit(BAGS, Y).score(BAGS, Y) > 0.9
    calibrated = CalibratedClassifierCV(dk.BagClassifier(), cv=2).fit(dk.Bags(BAGS), Y)
    assert_array_equal(calibrated.predict(dk.Bags(BAGS)), Y)
    kernel = dk.gram(BAGS)
    assert cross_val_score(dk.BagClassifier(method="precomputed"), kernel, Y, cv=3).min() == 1


def test_an_embedding_can_be_a_data_frame():
    embedding = dk.BagEmbedding(n_landmarks=4).set_output(transform="pandas")
    frame = embedding.fit_transform(BAGS)
    assert frame.columns[-1] == "bagembedding3"
    assert_array_equal(frame, embedding.landmarks_.embed(BAGS))


def test_an_ordinal_classifier_has_sorted_classes():
    y = pd.Series(pd.Categorical.from_codes(np.arange(24) % 3, ["lo", "mid", "hi"], ordered=True))
    classifier = dk.BagClassifier(options={"task": "ordinal"}).fit(BAGS, y)
    assert classifier.classes_.tolist() == ["hi", "lo", "mid"]
    for scores in (classifier.predict_proba(BAGS), classifier.decision_function(BAGS)):
        assert_array_equal(classifier.classes_[scores.argmax(axis=1)], y)
    assert cross_val_score(classifier, BAGS, y, scoring="roc_auc_ovr", cv=2).min() > 0.9
