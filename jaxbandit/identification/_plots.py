"""The figures of an identification study."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from jaxbandit.identification._procedure import CAVEATS, Status
from jaxbandit.results import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS, _MOST_ARMS = 1000, 20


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
