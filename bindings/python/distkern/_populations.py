"""The populations of points whose shares differ with an outcome."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _columns as columns
from ._bags import Bags, BagsLike, as_bags
from ._columns import Column, Floats
from ._native.calls import compute
from ._objects import Saved
from ._problem import Problem
from ._report import Report, counted, interval, span

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_COLUMNS = ("contrast", "direction", "share", "effect", "statistic", "p_adjusted")
_MOST_PRINTED = 10


class Populations(Saved):
    """The result of `find_populations`, best first. `len` is their number, which may be 0.

    A file from `save` holds no ids, labels or shares of the bags. A pickle holds everything.
    """

    _kind = "populations"
    _lists = ("population", "item", "type", *_COLUMNS, *(f"type_{name}" for name in _COLUMNS))
    _shown = ("covariates",)
    _names: list[Any] | None = None

    def __len__(self) -> int:
        return int(self._fact("populations"))

    @property
    def details(self) -> Report:
        """All that was found, with each population's limits and its share of each bag."""
        return Report._read(self._description, self._names, self._lists)

    def to_pandas(self, *, types: bool = False) -> "pd.DataFrame":
        """A row for each population, or with `types` for each of the cell types that were given."""
        import pandas as pd

        facts, first = self._facts, "type" if types else "population"
        if first not in facts:
            raise ValueError("find_populations was given no types")
        table = {first: facts[first]}
        for name in _COLUMNS:
            values = facts[f"type_{name}" if types else name]
            spread = zip(("effect", "lower", "upper"), np.transpose(values), strict=False)
            table.update(spread if name == "effect" else {name: values})
        return pd.DataFrame(table)

    def predict(self, x: BagsLike, **options: Any) -> NDArray[np.object_]:
        """The population of each row of `x.points`, or None. It is in the first that fits it."""
        out = np.empty(((x := as_bags(x, self)).n_points, 1))
        compute("dk_assign_populations", options, self, x, out)
        names = np.array([*self._facts["population"], None], dtype=object)
        return names[np.nan_to_num(out[:, 0], nan=-1).astype(np.intp)]

    def shares(self, x: BagsLike, **options: Any) -> Floats:
        """The share of each bag that is in each population."""
        out = np.empty((len(x := as_bags(x, self)), len(self)))
        compute("dk_population_shares", options, self, x, out)
        return out

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each population's effect with its interval."""
        from . import plot

        return plot.populations(self, ax)

    def _title(self) -> str:
        return counted(len(self), "population")

    def __repr__(self) -> str:
        facts, lines = self._facts, [super().__repr__()]
        if not len(self):
            lines.append(f"  None differs with the outcome (the best has p = {facts.p_value:.2g})")
        for row in range(min(len(self), _MOST_PRINTED)):
            effect, *ends = 100 * facts.effect[row]
            link = "in" if facts.has_classes else "with"
            lines += [
                f"  {row}. {facts.population[row]}",
                f"     {100 * facts.share[row]:.3g}% of a bag; {facts.direction[row]} {link} "
                f"{facts.contrast[row]}: {effect:+.3g} percentage points "
                f"({interval(facts.level)} {span(*ends)}); p = {facts.p_adjusted[row]:.2g}",
            ]
        if len(self) > _MOST_PRINTED:
            lines.append(f"  and {len(self) - _MOST_PRINTED} more, in to_pandas()")
        return "\n".join(lines)


def _bag_after_bag(types: Mapping[Any, Column], bags: Bags) -> Column:
    names = range(len(bags)) if bags.names is None else bags.names
    parts = [np.asarray(types.get(name, ()), dtype=object) for name in names]
    for name, part, size in zip(names, parts, bags.sizes, strict=True):
        columns.check_length(part, size, f"types of bag {name}", "points")
    return np.concatenate(parts)


def find_populations(
    x: BagsLike,
    y: str | Column,
    *,
    types: Column | Mapping[Any, Column] | None = None,
    **options: Any,
) -> Populations:
    """Find the populations of points, or the items of count bags, whose shares differ with `y`.

    It takes `data`, `ids`, `groups`, `covariates` and `adjust` as `fit_model` does.

    Parameters
    ----------
    types
        A cell type for each row that the bags were made from. These are tested too, and describe
        the populations. For a subset, give a dict with a column for each bag's name or position.
    **options
        Such as `alpha`, which is the chance of any finding in noise.
    """
    problem, coded = Problem(x, y, options), None
    if isinstance(types, Mapping):
        types, problem.options["types_by_bag"] = _bag_after_bag(types, problem.bags), True
    if types is not None:
        columns.check_length(types, problem.bags.n_points, "types", "points")
        coded = columns.distinct(types, "types")[1]
    inputs = (problem.bags, problem.labels, coded, 0 if types is None else len(types))
    found = compute("dk_find_populations", problem.options, *inputs)
    return Populations._wrap(found, _names=problem.bags._names)
