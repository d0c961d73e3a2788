"""Each picture shows its result's own numbers."""

import matplotlib
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal

import distkern as dk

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
    assert_array_equal(ax.collections[1].get_offsets(), found.coordinates[1::2])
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


def test_survival_calibration_and_populations_are_drawn(x, samples, status, model):
    times = dk.Survival("age", "event")
    found = dk.cross_validate(x, times, data=samples.assign(event=True), baselines=False)
    assert_array_equal(found.plot().collections[0].get_offsets()[:, 0], found.observed[:, 0])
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
