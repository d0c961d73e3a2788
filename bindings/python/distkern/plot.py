"""Pictures in matplotlib. Each function draws on `ax`, or in a new figure, and returns its axes.

Most are also the `plot` method of the result that they draw.
"""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import FixedLocator
from numpy.typing import ArrayLike, NDArray

from . import _columns as columns
from ._bags import Bags, BagsLike, as_bags
from ._columns import Column, Floats, text
from ._report import counted, interval

if TYPE_CHECKING:
    from . import (
        Assessment,
        BagMap,
        CrossValidation,
        Diagnostics,
        Encoder,
        Importance,
        Outliers,
        PermutationTest,
        Populations,
    )

__all__ = [
    *("bag_map", "calibration", "distances", "gate", "importance", "null_distribution"),
    *("outliers", "points", "populations", "shares", "spectrum", "training", "validation"),
]

_MOST_TICKS = 50
_GUIDE: dict[str, Any] = {"color": "grey", "linestyle": ":"}
_LEGEND: dict[str, Any] = {"fontsize": "small", "framealpha": 0.5}
_SHARES = (-0.03, 1.03)
_RISKS = {1: ["all"], 2: ["low risk", "high risk"], 3: ["low risk", "middle risk", "high risk"]}


def _axes(ax: Axes | None, **labels: str) -> Axes:
    ax = pyplot.subplots(layout="constrained")[1] if ax is None else ax
    ax.set(**labels)
    return ax


def _plain(name: object) -> str:
    """matplotlib reads text between dollars as a formula."""
    return str(name).replace("$", r"\$")


def _sorted_classes(values: Column) -> tuple[list[Any], NDArray[np.intp]]:
    """Sorted, so that a class has the same colour in every picture."""
    own, (_, codes) = columns.distinct(values, "colors")
    order = sorted(range(len(own)), key=lambda code: text(own[code]))
    return [own[code] for code in order], np.argsort(order)[codes]


def bag_map(found: "BagMap", ax: Axes | None = None, *, color: Column = None) -> Axes:
    """The first two axes of `map_bags`. `color` has a class or a number for each bag."""
    if found.coordinates.shape[1] < 2:
        raise ValueError("a picture of a map needs two dimensions")
    first, second = (f"axis {axis + 1} ({found.explained[axis]:.0%})" for axis in (0, 1))
    ax, places = _axes(ax, xlabel=first, ylabel=second), found.coordinates[:, :2]
    ax.set_aspect("equal", adjustable="datalim")
    if color is None:
        ax.scatter(*places.T)
        return ax
    bags = Bags(places, sizes=np.ones(len(places), dtype=np.intp), names=found.get("names"))
    bags._from_groups, bags._id_column = found._by_id, found._id_column
    values = bags.align(color)
    columns.check_length(values, len(places), "colors", "bags")
    if values.dtype.kind in "iuf" and len(set(values)) > 2 and not columns.is_categorical(color):
        ax.figure.colorbar(ax.scatter(places[:, 0], places[:, 1], c=values), ax=ax)
        return ax
    own, codes = _sorted_classes(values)
    marks = [ax.scatter(*places[codes == code].T) for code in range(len(own))]
    ax.legend(marks, map(_plain, own), **_LEGEND)
    return ax


def distances(
    matrix: ArrayLike, ax: Axes | None = None, *, names: Sequence[object] | None = None
) -> Axes:
    """A heat map of a square matrix between bags, such as that of `distkern.distances`."""
    ax = _axes(ax)
    ax.figure.colorbar(ax.imshow(columns.matrix(matrix, "the distances")), ax=ax)
    if names is not None and len(names) <= _MOST_TICKS:
        ax.set_xticks(range(len(names)), list(map(_plain, names)), rotation=90)
        ax.set_yticks(range(len(names)), list(map(_plain, names)))
    return ax


def points(
    x: BagsLike,
    ax: Axes | None = None,
    *,
    scores: ArrayLike | None = None,
    features: tuple[int | str, int | str] = (0, 1),
) -> Axes:
    """The points in two features, coloured by `scores` such as a column of `Model.explain`."""
    x = as_bags(x)
    names = x.features or [f"feature {column}" for column in range(x.n_features)]
    chosen = [
        columns.positions([each], names, "features")[0] if isinstance(each, str) else each
        for each in features
    ]
    places = x.points[:, chosen]
    ax = _axes(ax, xlabel=_plain(names[chosen[0]]), ylabel=_plain(names[chosen[1]]))
    if scores is None:
        ax.scatter(places[:, 0], places[:, 1], s=4, rasterized=True)
        return ax
    values = columns.floats(scores, "the scores")
    columns.check_length(values, len(places), "scores", "points")
    # The strongest scores go on top, and 0 is the middle of the scale.
    order, end = np.argsort(np.abs(values)), np.abs(values).max()
    (across, up), shades = places[order].T, values[order]
    marks = ax.scatter(across, up, 4, shades, cmap="coolwarm", vmin=-end, vmax=end, rasterized=True)
    ax.figure.colorbar(marks, ax=ax, label="score")
    return ax


def _measure(result: "Assessment | CrossValidation", name: str) -> str:
    estimate, lower, upper = result[name.lower()]
    return f"{name} {estimate:.2f}\n({interval(result.level)} {lower:.2f} to {upper:.2f})"


def _survival(result: "Assessment | CrossValidation", ax: Axes | None, count: int) -> Axes:
    if count not in range(1, 8):
        raise ValueError("risk_groups must be a whole number from 1 to 7")
    scores = result._scores[:, :, 0]
    tested = ~np.isnan(scores).all(axis=0)
    risks, (times, events) = np.nanmean(scores[:, tested], axis=0), result.observed[tested].T
    # Tied bags get their mean rank, and so stay in one group.
    _, places, ties = np.unique(risks, return_inverse=True, return_counts=True)
    ranks = (ties.cumsum() - (ties - 1) / 2)[places]
    groups = np.ceil(count * ranks / len(ranks)).astype(np.intp) - 1
    names = _RISKS.get(count) or [f"risk group {group + 1}" for group in range(count)]
    ax = _axes(ax, xlabel="time", ylabel="share without the event")
    for group in np.unique(groups):
        own = groups == group
        steps, at, leaving = np.unique(times[own], return_inverse=True, return_counts=True)
        at_risk = leaving[::-1].cumsum()[::-1]
        left = np.cumprod(1 - np.bincount(at, events[own]) / at_risk)
        label = f"{names[group]} ({counted(own.sum(), 'bag')})"
        ax.step([0, *steps], [1, *left], where="post", label=label)
    ax.set_ylim(*_SHARES)
    ax.set_title(_measure(result, "concordance"), size="medium")
    ax.legend(loc="lower left", **_LEGEND)
    return ax


def validation(
    result: "Assessment | CrossValidation", ax: Axes | None = None, *, risk_groups: int = 2
) -> Axes:
    """The first round's ROC curves, with the baselines' for two classes, or its predicted values.

    Survival is drawn as the Kaplan-Meier curves of `risk_groups` equal groups, by predicted risk.
    """
    if result.task == "survival":
        return _survival(result, ax, risk_groups)
    if "classes" not in result:
        ax = _axes(ax, xlabel="observed", ylabel="predicted, held out")
        observed = result.observed.reshape(result.bags, -1)
        predicted = result.predictions.reshape(-1, *observed.shape)[0]
        marks = [ax.scatter(*pair) for pair in zip(observed.T, predicted.T, strict=True)]
        ax.axline((observed.mean(), observed.mean()), slope=1, **_GUIDE)
        if "output_names" in result:
            ax.legend(marks, map(_plain, result.output_names), **_LEGEND)
        return ax
    ax = _axes(ax, xlabel="false positive rate", ylabel="true positive rate")
    classes = result.classes[1:] if len(result.classes) == 2 else result.classes
    curves = map(result.roc_curve, classes)
    lines = [ax.plot(each.false_positive_rate, each.true_positive_rate)[0] for each in curves]
    names = [_plain(text(name)) for name in classes]
    if len(classes) == 1 and "baseline_ranks" in result:
        for baseline in result.axes["baseline_ranks"][0].labels or ():
            curve = result.roc_curve(baseline=baseline)
            lines += ax.plot(curve.false_positive_rate, curve.true_positive_rate, zorder=1)
            names.append(f"{baseline} only")
        ax.set_ylabel(f"true positive rate for {names[0]}")
        names[0] = "model"
    ax.plot([0, 1], [0, 1], **_GUIDE)
    ax.set_title(_measure(result, "AUC"), size="medium")
    ax.legend(lines, names, loc="lower right", **_LEGEND)
    return ax


def calibration(result: "Assessment", ax: Axes | None = None) -> Axes:
    """What happened against what was predicted, with a line for each class or output."""
    ax = _axes(ax, xlabel="predicted", ylabel=f"observed, with {interval(result.level)}")
    first = int(len(result.get("classes", ())) == 2)
    lines = []
    for curve in result.calibration[first:]:
        predicted, observed, lower, upper, _ = curve[curve[:, -1] > 0].T
        lines += ax.plot(predicted, observed, marker="o")
        ax.vlines(predicted, lower, upper, color=lines[-1].get_color())
    ax.axline((predicted.mean(), predicted.mean()), slope=1, **_GUIDE)
    if result.task != "regress":
        ax.set(xlabel="predicted probability", xlim=_SHARES, ylim=_SHARES)
    if result.task == "survival":
        ax.set_xlabel(f"predicted probability of the event by time {result.horizon:g}")
    elif names := result.axes["calibration"][0].labels:
        ax.legend(lines, map(_plain, names[first:]), **_LEGEND)
    return ax


def outliers(found: "Outliers", ax: Axes | None = None, *, top: int = 8) -> Axes:
    """Each bag's score. The `top` worst that are flagged are listed with their reasons."""
    ax = _axes(ax, xlabel="bag", ylabel="score (standard deviations)")
    ax.scatter(range(found.bags), found.score, color="grey")
    worst = found._worst()
    marks = [ax.scatter(bag, found.score[bag]) for bag, _ in worst[:top]]
    others = [bag for bag, _ in worst[top:]]
    ax.scatter(others, found.score[others], color="black")
    if marks:
        labels = (textwrap.shorten(label, 45, placeholder=" …") for _, label in worst[:top])
        ax.legend(marks, map(_plain, labels), **_LEGEND)
    ax.set_ylim(bottom=0)
    return ax


def _rule(name: object) -> str:
    """A long gate has a line for each of its conditions."""
    return _plain(name).replace(" & ", "\n& " if len(str(name)) > 32 else " & ")


def _nothing_found(ax: Axes | None) -> Axes:
    ax = _axes(ax)
    ax.text(0.5, 0.5, "No population differs with the outcome", ha="center", transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def populations(found: "Populations", ax: Axes | None = None) -> Axes:
    """The difference in each population's share, with its interval. The best is at the top."""
    if not len(found):
        return _nothing_found(ax)
    details = found.details
    ax = _axes(ax, xlabel=f"difference in share, with {interval(details.level)}")
    (effect, lower, upper), rows = details.effect.T, -np.arange(len(found))
    ax.scatter(effect, rows)
    ax.hlines(rows, lower, upper)
    ax.axvline(0, **_GUIDE)
    names = list(map(_rule, details.population))
    if len(set(details.contrast)) > 1:
        names = [f"{a} [{_plain(b)}]" for a, b in zip(names, details.contrast, strict=True)]
    ax.set_yticks(rows, names, size="small")
    ax.set_ylim(0.5 - len(found), 0.5)
    return ax


def _check_found(found: "Populations", which: int) -> None:
    if not 0 <= which < len(found):
        raise ValueError(f"there is no population {which} to draw, since {len(found)} were found")


def _cofactor(values: Floats) -> float | None:
    """The width of the linear part of cytometry's asinh scale, if the values are skewed."""
    low, middle, high = np.nanquantile(values, [0.001, 0.5, 0.999])
    if high - middle <= 3 * (middle - low) or high <= 1.25:
        return None
    return float(np.nanmedian(np.abs(values[values != 0]))) / 2


def gate(found: "Populations", x: BagsLike, ax: Axes | None = None, *, which: int = 0) -> Axes:
    """The points of one population among all others, on the two features that set it apart most."""
    if not len(found):
        return _nothing_found(ax)
    _check_found(found, which)
    x, details = as_bags(x, found), found.details
    if "above" not in details or details.dim < 2:
        raise ValueError("a picture of a gate needs points with two features or more")
    limits = np.array([details.above[which], details.up_to[which]])
    apart = np.isfinite(limits).any(axis=0) + np.abs(details.percentiles[which] - 0.5)
    pair = np.sort(np.argsort(-apart)[:2])
    named = found._facts.get("features") if x.features else None
    first, second = (named[each] if named else int(each) for each in pair)
    ax = points(x, ax, features=(first, second))
    marks, inside = ax.collections[-1], found.predict(x) == details.population[which]
    marks.set(facecolor=np.where(inside, "C1", "#80808050").tolist(), linewidth=0)
    scales = [(ax.set_xscale, ax.xaxis), (ax.set_yscale, ax.yaxis)]
    for (scale, axis), values in zip(scales, np.asarray(marks.get_offsets()).T, strict=True):
        if cofactor := _cofactor(values):
            scale("asinh", linear_width=cofactor)
            # Smaller powers would crowd the tick at 0.
            powers = 10 ** (np.ceil(np.log10(cofactor / 2)) + np.arange(12))
            axis.set_major_locator(FixedLocator([*-powers[::-1], 0, *powers]))
    ax.autoscale_view()
    seen = np.transpose([ax.get_xlim(), ax.get_ylim()])
    low, high = np.clip(limits[:, pair], seen[0], seen[1])
    ax.add_artist(Rectangle(low, *(high - low), fill=False))
    ax.set_title(_rule(details.population[which]), size="medium")
    return ax


def shares(found: "Populations", ax: Axes | None = None, *, which: int = 0) -> Axes:
    """Each bag's share of one population, against its class or its outcome."""
    if not len(found):
        return _nothing_found(ax)
    _check_found(found, which)
    if "shares" not in (details := found.details):
        raise ValueError("populations from a file hold no shares of the bags")
    title = f"{_rule(details.population[which])}, p = {details.p_adjusted[which]:.2g}"
    ax = _axes(ax, ylabel="share of the bag (%)")
    ax.set_title(title, size="medium")
    heights = 100 * details.shares[:, which]
    if "bag_classes" not in details:
        contrast = details.contrast[which]
        column = (details.axes["targets"][1].labels or []).index(contrast)
        ax.scatter(details.targets[:, column], heights)
        ax.set_xlabel(_plain(contrast))
        return ax
    classes, places = _sorted_classes(details.bag_classes)
    # The golden ratio spreads the bags sideways without random numbers.
    across = places + 0.5 * (np.arange(len(places)) * 0.618 % 1 - 0.5)
    ax.scatter(across, heights, c=[f"C{place}" for place in places])
    ax.set_xticks(range(len(classes)), list(map(_plain, classes)))
    return ax


def importance(found: "Importance", ax: Axes | None = None, *, top: int = 20) -> Axes:
    """A bar for each of the `top` features and covariates."""
    names = [*found.get("features", range(len(found.importance))), *found.covariates]
    values = np.concatenate([found.importance, found.covariate_importance])
    order = np.argsort(values)[-top:]
    ax = _axes(ax, xlabel=f"importance, with {interval(found.level)}")
    kinds = ("importance_interval", "covariate_importance_interval")
    _, lower, upper = np.concatenate([np.reshape(found[kind], (-1, 3)) for kind in kinds])[order].T
    ax.hlines(range(len(order)), lower, upper, color="black")
    ax.barh(range(len(order)), values[order], tick_label=[_plain(names[each]) for each in order])
    return ax


def null_distribution(test: "PermutationTest", ax: Axes | None = None) -> Axes:
    """A test's statistic beside its values under the shuffles."""
    ax = _axes(ax, xlabel="statistic", ylabel="shuffles", title=f"p = {test.p_value:.3g}")
    ax.hist(test.null, bins=30)
    ax.axvline(test.statistic, color="black")
    return ax


def spectrum(found: "Diagnostics", ax: Axes | None = None) -> Axes:
    """The eigenvalues of the bags' kernel matrix."""
    ax = _axes(ax, xlabel="rank", ylabel="eigenvalue", yscale="log")
    ax.plot(np.arange(len(found.spectrum)) + 1, found.spectrum, marker=".")
    return ax


def training(encoder: "Encoder", ax: Axes | None = None) -> Axes:
    """The loss and the entropy of each step of an encoder's training."""
    ax, details = _axes(ax, xlabel="step"), encoder.details
    for name in ("loss", "entropy"):
        ax.plot(details[name], label=name)
    ax.legend()
    return ax
