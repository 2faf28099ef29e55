"""The result of an identification study, and its figures."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._engine.runner import Moments
from jaxbandit._results import (
    Comparison,
    Result,
    exact_interval,
    half_width,
    paired,
    spread_note,
    style,
)
from jaxbandit.identification._procedure import CAVEATS, Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS, _MOST_ARMS = 1000, 20
_QUANTILES = {"median": 0.5, "q90": 0.9, "q99": 0.99}


def has_fixed_lengths(data: xr.Dataset) -> bool:
    used = data.pulls_used.values
    return bool(data.allowed_error.isnull().all() and (used == used[:, :1]).all())


def labels(data: xr.Dataset) -> list[str]:
    """A doubt about the threshold comes first, where a shortened label keeps it."""
    pairs = zip(data["procedure"].values, data.guarantee.values, strict=True)
    return [f"[{kind}] {name}" if kind in CAVEATS else str(name) for name, kind in pairs]


def stopping_times(data: xr.Dataset, ax: "Axes | None", logx: bool, colors: style.Colors) -> "Axes":
    looks = style.looks(data["procedure"].values, colors)
    runs = data.sizes["run"]
    title = f"When {runs:,} runs stopped. A dot marks the mean."
    ax, handles = style.axes(ax, "pulls", "share of runs stopped", title), []
    for number, label in enumerate(labels(data)):
        own = data.isel(procedure=number)
        used = own.pulls_used.values
        times = np.sort(used[own.status.values == Status.STOPPED])
        shown = np.append(times[:: len(times) // _MOST_POINTS + 1], [used.min(), used.max()])
        x = np.unique(shown)
        y = np.searchsorted(times, x, side="right") / runs
        if len(times) < runs:
            label = f"[{100 * (1 - len(times) / runs):.3g}% capped] {label}"
        line = looks[number]
        handles += ax.step([x[0], *x], [0, *y], where="post", label=label, **line)
        height = np.searchsorted(times, used.mean(), side="right") / runs
        marker = "o" if len(times) == runs else ">"  # a mean that is only a lower bound
        ax.plot(used.mean(), height, marker, color=line["color"], clip_on=False)
    for owner, bound, label in _distinct(data, "lower_bound", "lower bound on the mean"):
        if bound > 0:
            handles.append(
                ax.axvline(bound, label=label, linestyle="--", color=_colour(looks, owner))
            )
    ax.set(xscale="log" if logx else "linear", ylim=(0, 1.02))
    style.legend(ax, handles, beside=True)
    return ax


def shares(data: xr.Dataset, ax: "Axes | None", colors: style.Colors) -> "Axes":
    looks = style.looks(data["procedure"].values, colors)
    ax = style.axes(ax, "mean share of a run's pulls", "", "Where the pulls went, best arm first")
    order = np.argsort(-data.arm_mean.values, kind="stable")
    rows = [
        f"{style.shortened(data.arm.values[a], 24)} ({data.arm_mean[a]:.3g})"
        for a in order[:_MOST_ARMS]
    ]
    if len(order) > _MOST_ARMS:
        rows[-1] = f"the other {len(order) - _MOST_ARMS + 1:,}"

    def by_row(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values[order], np.arange(len(rows)))

    names, places = labels(data), np.arange(len(rows))
    height, handles = 0.8 / len(names), list[Any]()
    for number, label in enumerate(names):
        y, widths = places - 0.4 + (number + 0.5) * height, by_row(data.shares.values[number])
        handles.append(ax.barh(y, widths, height, label=label, **style.bar(looks[number])))
    for owner, optimal, label in _distinct(data, "optimal_shares", "optimal share"):
        ends = places - 0.45, places + 0.45
        handles.append(ax.vlines(by_row(optimal), *ends, _colour(looks, owner), "--", label=label))
    ax.set_yticks(places, rows, **style.PLAIN_TEXT)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    style.legend(ax, handles, beside=True)
    return ax


def errors(
    data: xr.Dataset, summary: pd.DataFrame, ax: "Axes | None", level: float, colors: style.Colors
) -> "Axes":
    looks = style.looks(data["procedure"].values, colors)
    title = f"Wrong answers in {data.sizes['run']:,} runs, with exact {100 * level:g}% intervals"
    ax, places = style.axes(ax, "share of runs in error", "", title), np.arange(len(summary))
    for place, row in enumerate(summary.itertuples()):
        margins = [[row.error - row.error_low], [row.error_high - row.error]]
        ax.errorbar(row.error, place, xerr=margins, fmt="o", capsize=4, color=looks[place]["color"])
    if data.allowed_error.notnull().any():
        marks = ax.plot(data.allowed_error, places, "|", color=style.ink(), ms=16, label="delta")
        style.legend(ax, marks)
    names = [
        style.shortened(name, 36) + (f"\n{100 * capped:.3g}% capped" if capped else "")
        for name, capped in zip(labels(data), summary.capped, strict=True)
    ]
    ax.set_yticks(places, names, **style.PLAIN_TEXT)
    ax.set(xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
    return ax


def _distinct(data: xr.Dataset, field: str, what: str) -> list[tuple[int | None, Any, str]]:
    """Each value of a field once: the first procedure that has it, or None if all agree."""
    values = data[field].values
    known = np.flatnonzero(~np.isnan(values.reshape(len(values), -1)).any(axis=1))
    firsts = (
        sorted(known[np.unique(values[known], axis=0, return_index=True)[1]]) if len(known) else []
    )
    if len(firsts) == 1:
        return [(None, values[firsts[0]], what)]
    return [(n, values[n], f"{what}, for {data['procedure'].values[n]}") for n in firsts]


def _colour(looks: list[style.Look], number: int | None) -> str:
    return style.ink() if number is None else looks[number]["color"]


class IdentificationResult(Result):
    """What `identification.simulate` returns. Each field is an `xarray.DataArray`.

    | field | dims | meaning |
    |---|---|---|
    | `pulls_used` | procedure, run | the stopping time, or the cap |
    | `status` | procedure, run | a `Status`: 0 if the run stopped, and 1 if it was capped |
    | `correct` | procedure, run | 1 if the answer is right, 0 if it is wrong, NaN if capped |
    | `simple_regret` | procedure, run | see `Goal`; for a capped run, of its answer so far |
    | `answer` | procedure, run | the position of the arm answered, or −1 for a set of arms |
    | `answer_rate` | procedure, arm | the share of runs that stopped with the arm in their answer |
    | `pulls`, `shares` | procedure, arm | the mean pulls, and the mean share of a run's pulls |
    | `characteristic_time` | procedure | T* of the bandit's law, for the procedure's goal |
    | `optimal_shares` | procedure, arm | the weights w* that reach T* |
    | `lower_bound` | procedure | T* kl(δ, 1 − δ), on the mean pulls of any rule that keeps δ |
    | `allowed_error`, `most_pulls` | procedure | its δ, and its cap |
    | `guarantee` | procedure | "proved", "heuristic", "unproved", "misspecified" or "none" |
    | `arm_mean` | arm | the true means |
    | `device`, `driver`, `precision` | procedure | where and how it ran |

    `answer_rate`, `pulls` and `shares` each have their `_se`. What theory does not give is NaN.
    """

    _study = "identification"

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each procedure.

        The columns are the mean `pulls`, its `se` and its interval from `low` to `high`; the
        `median` and the quantiles `q90` and `q99`; the `lower_bound`; the share of runs `capped`;
        the share of all runs in `error`, with Clopper and Pearson's exact interval from `error_low`
        to `error_high`; and a `note`, which says when the mean is only a lower bound and when the
        threshold has no proof.
        """
        used, runs = self.pulls_used.values, self.data.sizes["run"]
        moments, wrong = Moments.of(used.astype(float)), (self.correct.values == 0).sum(axis=1)
        margin = half_width(moments.standard_error, runs, level)
        quantiles = np.quantile(used, list(_QUANTILES.values()), axis=1, method="inverted_cdf")
        error_low, error_high = exact_interval(wrong, runs, level)
        columns = {
            "pulls": moments.mean,
            "se": moments.standard_error,
            "low": np.maximum(moments.mean - margin, self.data.sizes["arm"]),
            "high": moments.mean + margin,
            **dict(zip(_QUANTILES, quantiles, strict=True)),
            "lower_bound": self.lower_bound.values,
            "capped": (self.status.values == Status.CAPPED).mean(axis=1),
            "error": wrong / runs,
            "error_low": error_low,
            "error_high": error_high,
            "note": [self._note(name) for name in self._names()],
        }
        return self._with_scales(pd.DataFrame(columns, index=self.data.indexes["procedure"]))

    def compare(self, a: str, b: str, level: float = 0.95, *, of: str | None = None) -> Comparison:
        """The mean over runs of a's figure minus b's: negative if `a` is the better.

        `of` is "pulls", "error" or "simple_regret". By default it is the error for two fixed
        budgets, and otherwise the pulls. The two share each run's seed, so the interval is paired.
        """
        pair = self.data.sel(procedure=[self._name(a), self._name(b)])
        figures = {
            "pulls": pair.pulls_used,
            "error": pair.correct == 0,
            "simple_regret": pair.simple_regret,
        }
        usual = "error" if has_fixed_lengths(pair) else "pulls"
        of = checks.choice("of", usual if of is None else of, figures)
        first, second = figures[of].values.astype(float)
        largest = {"pulls": 0, "error": 1, "simple_regret": np.ptp(self.arm_mean.values)}[of]
        found = paired(first - second, level, largest * (a != b))
        notes = [f"{name}: {note}" for name in (a, b) if (note := self._note(name))]
        return found._replace(note="; ".join(filter(None, [*notes, found.note])))

    def plot(
        self, ax: "Axes | None" = None, *, logx: bool = True, colors: style.Colors = None
    ) -> "Axes":
        """Draw the share of runs that have stopped by each time, beside the lower bound.

        If every procedure has a fixed budget, it is `plot_errors` instead. Returns the axes.
        """
        if has_fixed_lengths(self.data):
            return self.plot_errors(ax, colors=colors)
        return stopping_times(self.data, ax, checks.flag("logx", logx), colors)

    def plot_shares(self, ax: "Axes | None" = None, *, colors: style.Colors = None) -> "Axes":
        """Draw each arm's share of the pulls beside the optimal one, and return the axes.

        The best arm is first. Beyond 20 arms, the rest are added up in one row.
        """
        return shares(self.data, ax, colors)

    def plot_errors(
        self, ax: "Axes | None" = None, *, level: float = 0.95, colors: style.Colors = None
    ) -> "Axes":
        """Draw each error rate with its exact interval, beside any δ, and return the axes."""
        return errors(self.data, self.summary(level), ax, level, colors)

    def _subject(self) -> str:
        return (
            f"Identification on {self.data.sizes['arm']:,} {self.parameters['bandit']['type']} arms"
        )

    def _caveats(self) -> dict[str, str]:
        is_capped = (self.status.values == Status.CAPPED).any(axis=1)
        return {
            name: ", ".join([kind] * (kind in CAVEATS) + ["capped"] * capped)
            for name, kind, capped in zip(
                self._names(), self.guarantee.values.tolist(), is_capped.tolist(), strict=True
            )
        }

    def _names(self) -> list[str]:
        return self.data["procedure"].values.tolist()

    def _name(self, name: str) -> str:
        return checks.choice("procedure", name, self._names())

    def _note(self, name: str) -> str:
        own: Any = self.data.sel(procedure=name)
        notes = [CAVEATS.get(own.guarantee.item(), "")]
        used: Floats = own.pulls_used.values.astype(float)
        if capped := int((own.status == Status.CAPPED).sum()):
            cut = [key for key, level in _QUANTILES.items() if capped > (1 - level) * len(used)]
            what = f"the mean and {', '.join(cut)} are each" if cut else "the mean is"
            notes.append(
                f"{capped:,} of {len(used):,} runs reached the cap of {own.most_pulls.item():,} "
                f"and are neither right nor wrong, so {what} a lower bound"
            )
        elif np.ptp(used) or not np.isnan(own.allowed_error) or len(used) == 1:
            notes.append(spread_note(used))
        return "; ".join(filter(None, notes))
