"""What `jaxbandit cluster` draws."""

from typing import TYPE_CHECKING

import numpy as np

from jaxbandit._checks import Floats
from jaxbandit.clustering import Assignment, MeasuredArms
from jaxbandit.clustering._internal import spreading_axes
from jaxbandit.results import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = "os^"
_IN_DOUBT, _MOST_NAMED = 2, 8  # standard errors, and items


def draw_items(arms: MeasuredArms, found: Assignment, are_groups: bool, ax: "Axes") -> None:
    """Each item's mean, with a ring and its name if another measurement could move it."""
    flat, labels = _flattened(arms, found)
    sizes = np.bincount(found.labels)
    verdict = f"in {len(sizes)} groups" if are_groups else "show no groups"
    style.axes(ax, *labels, f"{arms.n_arms:,} items {verdict}")
    area = float(np.clip(4000 / arms.n_arms, 3, 36))
    handles = [
        ax.scatter(
            flat[found.labels == group, 0],
            flat[found.labels == group, 1],
            s=area,
            color=style.colour(group),
            marker=_MARKERS[group // 7 % len(_MARKERS)],
            alpha=0.8,
            linewidths=0,
            label=f"group {group + 1} ({size:,})",
        )
        for group, size in enumerate(sizes)
    ]
    close = np.flatnonzero(found.margins < _IN_DOUBT * found.errors)
    if len(close):
        x, y = flat[close].T
        handles.append(
            ax.scatter(x, y, 3 * area, c="none", edgecolors=style.ink(), label="in doubt")
        )
    for item in close[np.argsort(found.margins[close])[:_MOST_NAMED]]:
        name = style.shortened(arms.items[item], 16)
        ax.annotate(
            name, flat[item], (6, 4), textcoords="offset points", size=8, **style.PLAIN_TEXT
        )
    style.legend(ax, handles, beside=True)


def _flattened(arms: MeasuredArms, found: Assignment) -> tuple[Floats, tuple[str, str]]:
    """One or two features are drawn as they are, and more in the plane that spreads the groups."""
    own = arms.means * arms._scales + arms._offsets
    if arms.dim == 1:
        return np.column_stack([own, np.arange(arms.n_arms) + 1]), (arms.features[0], "item")
    if arms.dim == 2:
        return own, (arms.features[0], arms.features[1])
    points = (arms.means - arms.means.mean(axis=0)) * found.weights
    axes = spreading_axes(points, found.labels)
    names = [", ".join(np.take(arms.features, np.argsort(-abs(axis))[:2])) for axis in axes]
    return points @ axes.T, (f"first axis, led by {names[0]}", f"second axis, led by {names[1]}")
