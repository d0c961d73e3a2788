"""Several kinds of points for each bag."""

from collections.abc import Mapping
from typing import Any

from ._bags import Bags, BagsLike, as_bags
from ._columns import text
from ._native.calls import compute
from ._points import texts


def join_panels(panels: Mapping[str, BagsLike], **options: Any) -> Bags:
    """Join bags that describe the same patients with different features, such as several tubes.

    Models, tests and the map use all the panels. Other calls take one, which `Bags.panel` picks.
    Bags are matched by name, or by position if no panel names them, and come in the order of the
    first panel. A bag that some panel lacks is an error, unless `missing="drop_bags"`.
    """
    if not isinstance(panels, Mapping):
        raise TypeError("each panel needs a name, as in join_panels({'t_cells': x, 'b_cells': y})")
    parts = [as_bags(each) for each in panels.values()]
    joined = Bags._wrap(compute("dk_bags_from_panels", options, parts, texts(panels), len(parts)))
    if joined.names is not None:
        own = {text(name): name for part in parts[::-1] for name in part.names or ()}
        joined._names = [own[name] for name in joined.names]
    joined._id_column = next((part._id_column for part in parts if part._id_column), None)
    joined._from_groups = parts[0]._from_groups
    return joined
