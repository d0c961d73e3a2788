"""Each picture shows its result's own numbers."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import distkern as dk
from support import normal_bags

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def drawn():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")


def test_a_map_colours_bags_by_id(x, samples, status):
    found, ages = dk.map_bags(x), samples.set_index("id")["age"]
    ax = found.plot(color=status.map({"healthy": "_well", "ill": r"$\ill$"}))
    assert len(ax.get_legend().texts) == 2
    assert_array_equal(ax.collections[0].get_offsets(), found.coordinates[1::2])
    assert_array_equal(found.plot(color=ages).collections[0].get_array(), ages[x.names])


def test_a_validation_draws_its_held_out_predictions(x, samples):
    classes, values = (
        dk.cross_validate(x, y, data=samples, baselines=False) for y in ("status", "age")
    )
    assert_array_equal(classes.plot().lines[0].get_ydata(), classes.roc_curve().true_positive_rate)
    shown = values.plot().collections[0].get_offsets()
    assert_array_equal(shown.T, [values.observed, values.predictions[0, :, 0]])


def test_explanations_are_drawn(x, model):
    own = pyplot.subplots()[1]
    assert model.feature_importance(x).plot(own, top=2) is own
    assert own.get_yticklabels()[-1].get_text() == "a"
    scores = model.explain(x)[:, 1]
    marks = dk.plot.points(x, scores=scores, features=("c", "a")).collections[0]
    assert_array_equal(marks.get_offsets()[-1], x.points[abs(scores).argmax(), [2, 0]])


def test_survival_is_drawn_as_scipy_s_curves_for_low_and_high_risk(x, samples):
    # Rounding ties events with each other, and with censoring.
    table = samples.assign(time=samples["age"].round(-1), event=np.arange(16) % 4 > 0)
    y = dk.Survival("time", "event")
    found = dk.assess(dk.fit_model(x, y, data=table), x, y, data=table)
    ax, high = (
        found.plot(which="predictions"),
        found.predictions[:, 0] > np.median(found.predictions),
    )
    for line, own in zip(ax.lines, (~high, high), strict=True):
        times, events = found.observed[own].T
        curve = stats.ecdf(stats.CensoredData.right_censored(times, events == 0)).sf
        assert_allclose(line.get_xydata()[1:].T, [curve.quantiles, curve.probabilities])
    assert [line.get_label() for line in ax.lines] == ["low risk (8 bags)", "high risk (8 bags)"]
    assert "90% interval" in ax.get_title()
    split = dk.cross_validate(
        x, y, data=table, folds=table.set_index("id")["patient"] < 3, baselines=False
    )
    assert split.plot(risk_groups=1).lines[0].get_label() == "all (6 bags)"
    with pytest.raises(ValueError, match="risk_groups"):
        split.plot(risk_groups=0)


def test_an_assessment_draws_its_predictions(x, samples, status, model):
    found = dk.assess(model, x, status, level=0.8)
    assert found.plot(which="predictions").get_title().startswith("AUC 1.00\n(80% interval")
    assert found.plot().get_xlim()[0] < 0 and "80% interval" in found.plot().get_ylabel()
    found = dk.assess(dk.fit_model(x, "score", data=samples), x, "score", data=samples)
    shown = found.plot(which="predictions").collections[0].get_offsets()
    assert_array_equal(shown[:, 1], found.predictions[:, 0])
    with pytest.raises(ValueError, match="calibration"):
        found.plot(which="roc")


def test_outliers_are_drawn_with_their_reasons():
    found = dk.outliers(normal_bags([100] * 20, shifts=3 * (np.arange(20) == 7)))
    assert_array_equal((ax := found.plot()).collections[0].get_offsets()[:, 1], found.score)
    assert ax.get_legend().texts[0].get_text().startswith("7: ")


def test_finding_no_population_is_drawn_too():
    bags = normal_bags([20] * 12)
    found = dk.find_populations(bags, np.arange(12) % 2, permutations=99)
    for ax in (found.plot(), dk.plot.gate(found, bags), dk.plot.shares(found)):
        assert ax.texts[0].get_text().startswith("No population")


def test_a_gate_on_raw_intensities_has_an_asinh_scale(cells, status):
    x = dk.Bags(cells.assign(a=10 ** cells["a"]), "id")
    ax = dk.plot.gate(dk.find_populations(x, status, permutations=99), x)
    assert (ax.get_xscale(), ax.get_yscale()) == ("asinh", "linear")


def test_a_class_has_one_colour_whichever_comes_first(x, status):
    for bags in (x, x[1:]):
        legend = dk.map_bags(bags).plot(color=status).get_legend()
        assert [each.get_text() for each in legend.texts] == ["healthy", "ill"]


def test_calibration_and_populations_are_drawn(x, status, model):
    curve = (assessed := dk.assess(model, x, status)).calibration[1]
    assert_array_equal(assessed.plot().lines[0].get_xydata(), curve[curve[:, -1] > 0, :2])
    populations = dk.find_populations(x, status)
    labels = [label.get_text() for label in populations.plot().get_yticklabels()]
    assert labels == populations.details.population != []


def test_other_results_are_drawn(x, status):
    encoder, found, test = dk.fit_encoder(x, steps=5), dk.diagnostics(x), dk.test_groups(x, status)
    assert_array_equal(encoder.plot().lines[0].get_ydata(), encoder.details.loss)
    assert_array_equal(found.plot().lines[0].get_ydata(), found.spectrum)
    assert test.plot().lines[0].get_xdata()[0] == test.statistic
    between = dk.distances(x)
    assert_array_equal(dk.plot.distances(between, names=x.names).images[0].get_array(), between)


def test_baselines_are_drawn_beside_the_model(x, status):
    found = dk.cross_validate(x, status)
    ax, means = found.plot(), found.roc_curve(baseline="means")
    assert [each.get_text() for each in ax.get_legend().texts][:2] == ["model", "means only"]
    assert_array_equal(ax.lines[1].get_ydata(), means.true_positive_rate)
    with pytest.raises(ValueError, match="baselines are missing"):
        found.roc_curve(baseline="medians")


def test_a_gate_and_its_shares_are_drawn(x, status):
    for y in (status, 3.0 * (status == "ill")):
        found = dk.find_populations(x, y)
        heights = dk.plot.shares(found).collections[0].get_offsets()[:, 1]
        assert_array_equal(heights, 100 * found.details.shares[:, 0])
    ax = dk.plot.gate(found, x)
    boxed = ax.patches[0].get_bbox().count_contains(ax.collections[0].get_offsets())
    assert boxed == (found.predict(x) == found.details.population[0]).sum() > 0
    with pytest.raises(ValueError, match="no population 9"):
        dk.plot.gate(found, x, which=9)
