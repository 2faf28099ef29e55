"""The figures of clustering."""

import collections
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit.clustering._error import misplaced
from jaxbandit.results import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from jaxbandit.clustering._result import ClusteringResult

_AXES = {"budget": "pulls per arm", "separation": "separation Δ/σ", "dim": "dimension"}


def plot_error(
    results: "Iterable[ClusteringResult]",
    against: str = "separation",
    ax: "Axes | None" = None,
    *,
    level: float = 0.95,
    logy: bool = False,
    colors: style.Colors = None,
) -> "Axes":
    """Draw the mean error of several studies against "separation", "budget" or "dim".

    A line joins the procedures of one name. Against the budget, it also joins those of one study
    that differ only in their budget. Returns the axes.
    """
    _checks.choice("against", against, _AXES)
    series = collections.defaultdict(list)
    for result in results:
        arms, procedures = result.parameters["arms"], result.parameters["procedures"]
        names = _families(procedures) if against == "budget" else {}
        for name, row in result.summary(level).iterrows():
            x = {
                "budget": row["pulls"] / arms["n_arms"],
                "separation": arms["separation"] / (arms["sigma"] or np.nan),
                "dim": arms["dim"],
            }[against]
            series[names.get(name, name)].append((x, row["error"], row["low"], row["high"]))
    if not series:
        raise InputError("results is empty: give a list of what clustering.simulate returned")
    title = f"Mean error, with {100 * level:g}% confidence intervals"
    ax = style.axes(ax, _AXES[against], "share of arms misplaced", title)
    handles = []
    for (name, points), look in zip(series.items(), style.looks(series, colors), strict=True):
        x, mean, low, high = np.array(sorted(points)).T
        handles += ax.plot(x, mean, markersize=4, label=name, **style.marked(look))
        ax.vlines(x, low, high, color=look["color"])
    style.log_scales(ax, y=logy)
    if not logy:
        ax.set_ylim(bottom=0)
    style.legend(ax, handles)
    return ax


def _families(procedures: dict[str, Any]) -> dict[str, str]:
    """A common name for the procedures that differ only in their budget."""
    families = collections.defaultdict(list)
    for name, record in procedures.items():
        rest = ", ".join(
            f"{key}={value}"
            for key, value in record["arguments"].items()
            if key != "budget" and value is not None
        )
        families[f"{record['type']}({rest})"].append(name)
    return {
        name: family
        for family, names in families.items()
        for name in names
        if len(names) > 1 or "budget=" in name
    }


def pulls(
    name: str, counts: np.ndarray, labels: np.ndarray, truth: np.ndarray, ax: "Axes | None"
) -> "Axes":
    wrong = misplaced(labels, truth)
    title = f"{style.shortened(name, 60)}: {counts.sum():,} pulls, {wrong.sum():,} misplaced"
    ax = style.axes(ax, "arms, by true group and then by pulls", "pulls", title)
    order, places = np.lexsort((-counts, truth)), np.arange(len(counts))
    counts, truth, wrong = counts[order], truth[order], wrong[order]
    for number, group in enumerate(np.unique(truth)):
        own = places[truth == group]
        edges = np.append(own, own[-1] + 1) - 0.5
        ax.stairs(counts[own], edges, fill=True, color=style.colour(number), alpha=0.7)
    marks = ax.plot(places[wrong], counts[wrong], "x", color=style.ink(), ms=5, label="misplaced")
    style.legend(ax, marks)
    return ax


def spreading_axes(points: Floats, labels: np.ndarray) -> Floats:
    """Up to two unit rows, along which the groups of these centred points lie furthest apart."""
    centers = np.array([points[labels == group].mean(axis=0) for group in np.unique(labels)])
    # A trace of the points themselves supplies any axis that the centres do not.
    return np.linalg.svd(np.vstack([centers, 1e-6 * points]), full_matrices=False)[2][:2]


def plane(means: Floats, counts: np.ndarray, labels: np.ndarray, ax: "Axes | None") -> "Axes":
    """The arms' means, in the plane that best spreads the centres of their groups."""
    groups = np.unique(labels)
    points = means - means.mean(axis=0)
    axes = spreading_axes(points, labels)
    flat = points @ axes.T if len(axes) > 1 else np.column_stack([points, counts])
    title = (
        f"{counts.sum():,} pulls: areas show each arm's, from {counts.min():,} to {counts.max():,}"
    )
    ax = style.axes(ax, "first axis", "second axis" if len(axes) > 1 else "pulls", title)
    areas = counts * min(12 / max(np.median(counts), 1), 400 / max(counts.max(), 1))
    handles = [
        ax.scatter(
            flat[labels == group, 0],
            flat[labels == group, 1],
            s=areas[labels == group],
            color=style.colour(number),
            alpha=0.6,
            linewidths=0,
            label=f"group {group}",
        )
        for number, group in enumerate(groups)
    ]
    style.legend(ax, handles)
    return ax
