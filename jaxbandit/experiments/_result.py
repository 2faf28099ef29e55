"""The result of a simulated experiment, and its figures."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._protocol.bandit import CHANGING_KINDS
from jaxbandit._results import (
    Comparison,
    Result,
    exact_interval,
    half_width,
    interval,
    laid_out,
    paired,
    style,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ARMS_DRAWN = 7
_DASHES = "-", "--", ":", "-."
_RATES = "winner", "wrong_winner", "power", "coverage"
_SHARES = *_RATES, "best_share"


class _Estimate(NamedTuple):
    mean: float
    se: float
    low: float
    high: float


class ExperimentResult(Result):
    """What `experiments.simulate` returns. Each field is an attribute, an `xarray.DataArray`.

    | field | dims | meaning |
    |---|---|---|
    | `pulls_used` | design, run | the pulls made, of which some may still be pending |
    | `winner` | design, run | the place of the winner, or −1 |
    | `total_reward` | design, run | what those pulls paid |
    | `regret` | design, run | over the planned size, with the rest given to any winner |
    | `wrong` | design, run | whether the winner is beaten, or only ties with the control |
    | `found` | design, run | 1 if a best arm won, or NaN if the control ties for the best |
    | `missed` | design, run | whether some interval missed its lift, at some look |
    | `top_chance` | design, run | the highest chance of being best, at any look |
    | `pulls` | design, run, arm | each arm's pulls |
    | `lift`, `lift_low`, `lift_high` | design, run, arm | those of the run's last look |
    | `true_lift` | design, run, arm | what they estimate: the true lift, with the same weights |
    | `is_best` | design, run, arm | by the arm's mean over the planned size |
    | `look_size` | design, look | the outcomes known at each look |
    | `shares` | design, look, arm | the mean share of the traffic since the look before |
    | `arm_mean` | design, arm | the true means, over the planned size and the runs |
    | `device` | design | where it ran |

    Without a `stop`, a best arm is `found` if the last intervals show it to beat the control, or
    if it is the control and they show it to beat every other arm.
    """

    _study = "experiments"

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each design, with what a protocol needs.

        The first columns are the mean `pulls`, its `se`, and its interval from `low` to `high`.
        Each further figure has its interval in two columns, such as `power_low` and `power_high`.

        | column | meaning |
        |---|---|
        | `winner`, `wrong_winner` | the shares of the runs that named a winner, and a `wrong` one |
        | `power` | the share that `found` a best arm |
        | `total_reward`, `regret` | their means |
        | `best_share` | the mean share of a run's pulls that went to a best arm |
        | `lift_bias` | the mean error of the lift of the best arm but for the control |
        | `coverage` | the share of the runs whose last intervals all hold their lifts |
        """
        rows = []
        for name in self._names():
            figures = {
                key: _estimate(values, level, self._limits(name, key))
                for key, values in self._by_run(name).items()
            }
            row: dict[str, Any] = dict(
                zip(("pulls", "se", "low", "high"), figures.pop("pulls"), strict=True)
            )
            for key, (mean, _, low, high) in figures.items():
                row |= {key: mean, f"{key}_low": low, f"{key}_high": high}
            rows.append(row | {"note": self._note(name)})
        return pd.DataFrame(rows, index=self.data.indexes["design"])

    def compare(self, a: str, b: str, level: float = 0.95, *, of: str = "regret") -> Comparison:
        """The mean over runs of a's figure minus b's, for any figure `of` the summary.

        The regret is the fair measure of reward, as designs can stop at different sizes. The two
        share each run's seed, so the interval is paired.
        """
        first, second = (self._by_run(checks.choice("design", x, self._names())) for x in (a, b))
        differences = first[checks.choice("of", of, first)] - second[of]
        if not len(known := differences[~np.isnan(differences)]):
            return Comparison(np.nan, np.nan, np.nan, np.nan, f"no run has a {of}")
        return paired(known, level, (a != b) * (of in _SHARES))

    def plot(self, ax: "Axes | None" = None, *, colors: style.Colors = None) -> "Axes":
        """Draw each arm's mean share of the traffic over time, and return the axes.

        The arms differ in colour, and the designs in their dashes. Of more than seven arms, it
        shows those with the most pulls.
        """
        data, names = self.data, self._names()
        busiest = np.argsort(-data.pulls.sum(["design", "run"]).values, kind="stable")
        arms = np.sort(busiest[:_MOST_ARMS_DRAWN])
        labels = [str(data.arm.values[arm]) for arm in arms]
        title = f"The mean split of {data.sizes['run']:,} runs"
        title += ". A run that has stopped gives all to its winner." * bool(
            (data.pulls_used < data.look_size.max("look")).any()
        )
        ax, handles = style.axes(ax, "pulls", "share of the traffic", title), list[Any]()
        looks = style.looks_in_turn(labels, colors)
        for arm, label, look in zip(arms, labels, looks, strict=True):
            label += f" (mean {data.arm_mean.values[0, arm]:.3g})"
            handles += ax.plot([], [], color=look["color"], label=label)
        for name, dashes in zip(names, itertools.cycle(_DASHES)):
            own = _without_padding(data.sel(design=name))
            for arm, look in zip(arms, looks, strict=True):
                edges = [0, *own.look_size.values]
                line = {"color": look["color"], "linestyle": dashes, "linewidth": 1.5}
                ax.stairs(own.shares.values[:, arm], edges, baseline=None, **line)
            if len(names) > 1:
                handles += ax.plot([], [], color=style.ink(), linestyle=dashes, label=name)
        ax.set(xlim=(0, float(data.look_size.max())), ylim=(0, None))
        style.legend(ax, handles, beside=True)
        return ax

    def plot_stops(self, ax: "Axes | None" = None, *, colors: style.Colors = None) -> "Axes":
        """Draw the share of runs that have stopped by each size, and return the axes.

        A run that reaches the planned size with no winner does not count as stopped.
        """
        title = f"When {self.data.sizes['run']:,} runs stopped"
        ax, handles = style.axes(ax, "pulls", "share of runs stopped", title), []
        for name, look in zip(self._names(), style.looks(self._names(), colors), strict=True):
            own = self.data.sel(design=name)
            used, size = own.pulls_used.values, float(own.look_size.max())
            stops = np.sort(used[(own.winner.values >= 0) | (used < size)])
            x = np.unique([0, *np.unique(stops), size])
            y = np.searchsorted(stops, x, side="right") / len(used)
            handles += ax.step(x, y, where="post", label=name, **look)
        ax.set(xlim=(0, None), ylim=(0, 1.02))
        style.legend(ax, handles)
        return ax

    def __repr__(self) -> str:
        """A row for each figure, as the summary is too wide for a terminal."""
        summary = self.summary().rename(columns={"low": "pulls_low", "high": "pulls_high"})
        figures = [key for key in summary if f"{key}_low" in summary and summary[key].notna().any()]
        blocks = [self._heading()]
        for name, row in summary.iterrows():
            rows = [
                [key, *(_shown(key, row[key + end]) for end in ("", "_low", "_high"))]
                for key in figures
            ]
            table = laid_out(["", "mean", "low (95%)", "high"], rows)
            blocks.append(f"{name}\n{table}" + f"\nNote: {row.note}." * bool(row.note))
        return "\n\n".join(blocks)

    def _by_run(self, name: str) -> dict[str, Floats]:
        """The figures whose means make the summary. A run that lacks one has NaN."""
        own, control = self.data.sel(design=name), self._arguments(name).get("control", 0)
        truth, is_best = own.true_lift.values, own.is_best.values
        merits = np.where(np.isnan(truth), -np.inf, truth)
        merits[:, control] = -np.inf
        errors = np.take_along_axis(own.lift.values - truth, merits.argmax(axis=1)[:, None], 1)
        figures = {
            "pulls": own.pulls_used,
            "winner": own.winner >= 0,
            "wrong_winner": own.wrong,
            "power": own.found,
            "total_reward": own.total_reward,
            "regret": own.regret,
            "best_share": (own.pulls.values * is_best).sum(axis=1) / own.pulls_used,
            "lift_bias": errors[:, 0],
            "coverage": ~((truth < own.lift_low) | (truth > own.lift_high)).any("arm"),
        }
        return {key: np.asarray(values, float) for key, values in figures.items()}

    def _limits(self, name: str, key: str) -> tuple[float, float] | Literal["rate"] | None:
        """Those of a run's figure, where they are known."""
        if key != "pulls":
            return "rate" if key in _RATES else None
        record = self.parameters["designs"][name]
        if record["arguments"]["stop"] or "module" in record:
            sizes = self.look_size.sel(design=name)
            return float(sizes.min()), float(sizes.max())
        return None

    def _note(self, name: str) -> str:
        arguments, runs = self._arguments(name), self.data.sizes["run"]
        missed, alpha = int(self.missed.sel(design=name).sum()), arguments["alpha"]
        notes = ["one run gives no interval"] * (runs == 1)
        if exact_interval(missed, runs, 0.99)[0] > alpha:
            notes.append(
                f"some interval missed at some look in {missed / runs:.1%} of the runs, where "
                f"{alpha:.1%} is allowed, as the intervals need more outcomes in each period"
            )
        if (
            isinstance(arguments["stop"], float)
            and self.data.attrs["bandit_kind"] in CHANGING_KINDS
        ):
            notes.append('a numeric stop assumes constant rates, and stop="lift" does not')
        if arguments["stop"] == "lift" and arguments["drop"] and not arguments["control_share"]:
            notes.append("no lift can be shown once the control is dropped: try a control_share")
        return "; ".join(notes)

    def _names(self) -> list[str]:
        return self.data["design"].values.tolist()

    def _arguments(self, name: str) -> dict[str, Any]:
        return self.parameters["designs"][name]["arguments"]

    def _subject(self) -> str:
        return f"Experiments on {self.data.sizes['arm']:,} {self.parameters['bandit']['type']} arms"

    def _with_data(self, data: xr.Dataset) -> Self:
        return super()._with_data(_without_padding(data))

    def _joined(self, others: Sequence[Self]) -> Self:
        looks = max((each.data.look for each in (self, *others)), key=len)
        first, *rest = (type(self)(each.data.reindex(look=looks)) for each in (self, *others))
        return Result._joined(first, rest)


def _estimate(
    values: Floats, level: float, limits: tuple[float, float] | Literal["rate"] | None
) -> _Estimate:
    values = values[~np.isnan(values)]
    if not (runs := len(values)):
        return _Estimate(np.nan, np.nan, np.nan, np.nan)
    mean = float(values.mean())
    error = float((values - values[0]).std(ddof=1) / np.sqrt(runs)) if runs > 1 else np.nan
    if limits is None:
        margin = half_width(error, runs, level)
        low, high = mean - margin, mean + margin
    elif limits == "rate":
        low, high = exact_interval(values.sum(), runs, level)
    else:
        low, high = interval(mean, error, runs, level, *limits)
    return _Estimate(mean, error, float(low), float(high))


def _without_padding(data: xr.Dataset) -> xr.Dataset:
    """Without the looks that only other designs make."""
    return data.dropna("look", how="all", subset=["look_size"])


def _shown(key: str, value: float) -> str:
    if np.isnan(value):
        return ""
    if key in _SHARES:
        return f"{value:.2%}"
    return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4g}"
