"""The result of a clustering study, and its figures."""

import collections
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._engine.runner import Moments
from jaxbandit._results import (
    Comparison,
    Result,
    exact_interval,
    half_width,
    interval,
    paired,
    spread_note,
    style,
)
from jaxbandit.clustering._job import misplaced
from jaxbandit.clustering._procedure import COMPLAINTS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
    checks.choice("against", against, _AXES)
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


def plane(means: Floats, counts: np.ndarray, labels: np.ndarray, ax: "Axes | None") -> "Axes":
    """The arms' means, in the plane that best spreads the centres of their groups."""
    groups = np.unique(labels)
    points = means - means.mean(axis=0)
    axes = style.spreading_axes(points, labels)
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


class ClusteringResult(Result):
    """What `clustering.simulate` returns. Each field is an `xarray.DataArray`.

    | field | dims | meaning |
    |---|---|---|
    | `error` | procedure, run | share of arms misplaced, under the best relabelling |
    | `pulls_used` | procedure, run | pulls spent |
    | `status` | procedure, run | what the procedure said of its run: a `Status` |
    | `recovery_rate` | procedure | share of runs with no arm misplaced |
    | `exact_error` | procedure | the expected error, or NaN if no formula is known |
    | `lower_bound` | procedure | on the pulls of any rule that keeps its δ, if it has one |
    | `device` | procedure | where it ran: "cpu" or "gpu" |
    | `first_labels`, `first_pulls` | procedure, arm | the labels and the pulls of run 0 |
    | `run_labels`, `run_pulls` | procedure, run, arm | those of every run, with `keep_runs=True` |
    | `true_labels` | arm | each arm's group |
    | `centers` | group, feature | the groups' centres |
    """

    _study = "clustering"
    _optional_fields: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("run_labels", "run_pulls"), "keep_runs=True"
    )

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each procedure.

        The columns are the mean `error`, its `se`, its interval from `low` to `high`, the `exact`
        value if known, the `recovery_rate`, the mean `pulls`, the share of runs `flagged` by their
        status, the intervals of those last three (`recovery_low`, `recovery_high` and so on), and a
        `note` on flagged runs and on an interval that is not to be trusted. At a fixed confidence,
        the `lower_bound` stands beside the pulls.
        """
        data = self.data
        moments = Moments.of(data.error.values)
        low, high = interval(moments.mean, moments.standard_error, moments.runs, level)
        columns = {
            "error": moments.mean,
            "se": moments.standard_error,
            "low": low,
            "high": high,
            "exact": data.exact_error.values,
            "recovery_rate": data.recovery_rate.values,
            "pulls": data.pulls_used.mean("run").values,
            **(
                {"lower_bound": data.lower_bound.values} if data.lower_bound.notnull().any() else {}
            ),
            "flagged": (data.status != 0).mean("run").values,
            **self._further_intervals(level),
            "note": [self._note(name) for name in data["procedure"].values],
        }
        return self._with_scales(pd.DataFrame(columns, index=data.indexes["procedure"]))

    def compare(self, a: str, b: str, level: float = 0.95, *, of: str = "error") -> Comparison:
        """The mean over runs of a's figure minus b's, with a paired interval.

        `of` is "error", "pulls" or "recovery". The two share each run's seed and order of the arms.
        """
        names = [
            checks.choice("procedure", x, self.data["procedure"].values.tolist()) for x in (a, b)
        ]
        pair = self.data.sel(procedure=names)
        figures = {"error": pair.error, "pulls": pair.pulls_used, "recovery": pair.error == 0}
        first, second = figures[checks.choice("of", of, figures)].values.astype(float)
        if a == b:
            return Comparison(0.0, 0.0, 0.0, 0.0, "")
        return paired(first - second, level, largest=0 if of == "pulls" else 1)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        level: float = 0.95,
        logy: bool = False,
        colors: style.Colors = None,
    ) -> "Axes":
        """Draw the error against the pulls spent, and return the axes.

        Procedures that differ only in their budget are joined by a line.
        """
        return plot_error([self], "budget", ax, level=level, logy=logy, colors=colors)

    def plot_pulls(self, procedure: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw where that procedure, or the first, spent the pulls of run 0. Returns the axes."""
        names = self.data["procedure"].values.tolist()
        name = names[0] if procedure is None else checks.choice("procedure", procedure, names)
        own = self.data.sel(procedure=name)
        return pulls(
            name, own.first_pulls.values, own.first_labels.values, own.true_labels.values, ax
        )

    def _subject(self) -> str:
        arms = self.parameters["arms"]
        return (
            f"Clustering {arms['n_arms']:,} arms into {arms['n_groups']} groups, "
            f"dim {arms['dim']:,}, separation {arms['separation']:.4g}, sigma {arms['sigma']:.4g}"
        )

    def _further_intervals(self, level: float) -> dict[str, np.ndarray]:
        data, pulls = self.data, Moments.of(self.data.pulls_used.values.astype(float))
        margin = half_width(pulls.standard_error, pulls.runs, level)
        ends = {
            "recovery": exact_interval((data.error.values == 0).sum(axis=1), pulls.runs, level),
            "pulls": (pulls.mean - margin, pulls.mean + margin),
            "flagged": exact_interval((data.status.values != 0).sum(axis=1), pulls.runs, level),
        }
        return {
            f"{name}_{side}": values
            for name, pair in ends.items()
            for side, values in zip(("low", "high"), pair, strict=True)
        }

    def _note(self, name: str) -> str:
        own = self.data.sel(procedure=name)
        notes = [
            f"{count:,} of {own.sizes['run']:,} runs {complaint}"
            for status, complaint in COMPLAINTS.items()
            if (count := np.count_nonzero(own.status.values == status))
        ]
        notes.append(spread_note(own.error.values, float(own.exact_error)))
        return "; ".join(filter(None, notes))
