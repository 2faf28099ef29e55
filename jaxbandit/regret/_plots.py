"""The figures of a regret study."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xarray as xr

from jaxbandit._checks import Floats
from jaxbandit.results import half_width, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ARMS = 20


class Overlay(NamedTuple):
    """A bound, drawn in the colour of series number `series`."""

    label: str
    times: Any
    values: Floats
    series: int


def least_regret(data: xr.Dataset) -> float:
    """Only regret in hindsight can be negative."""
    return -np.inf if "reward_table" in data else 0.0


def own_bounds(data: xr.Dataset, bounds: Mapping[str, Any]) -> list[Overlay]:
    times, overlays = data["t"].values, []
    for series, (label, bound) in enumerate(bounds.items(), start=data.sizes["policy"]):
        values = np.asarray(bound(times) if callable(bound) else bound, np.float64)
        if values.shape not in ((), times.shape):
            raise ValueError(
                f"bounds[{label!r}] has shape {values.shape}: give one number, or one for each of "
                f"the {len(times)} recorded times"
            )
        overlays.append(Overlay(label, times, np.broadcast_to(values, times.shape), series))
    return overlays


def curves(
    data: xr.Dataset,
    ax: "Axes | None",
    band: str | None,
    level: float,
    logx: bool,
    logy: bool,
    overlays: Sequence[Overlay],
) -> "Axes":
    times, runs = data["t"].values, data.sizes["run"]
    title, edges = f"Mean of {runs:,} runs", None
    if band == "confidence":
        margin = half_width(data.regret_se.values, runs, level)
        edges = (
            np.maximum(data.regret.values - margin, least_regret(data)),
            data.regret.values + margin,
        )
        title += f", with {100 * level:g}% confidence bands"
    elif band == "quantile":
        quantiles, percents = data.regret_quantile, 100 * data["quantile"].values
        edges = quantiles.values[:, 0], quantiles.values[:, -1]
        title += (
            f", with quantiles {percents[0]:g}% to {percents[-1]:g}% of {quantiles.runs:,} runs"
        )
    ax = style.axes(ax, "step t", data.regret.long_name, title)
    handles = []
    for number, name in enumerate(data["policy"].values):
        marker = "o" if len(times) < 10 else None
        curve = data.regret.values[number]
        handles += ax.plot(times, curve, label=name, marker=marker, **style.line(number))
        if edges is not None:
            low, high = edges[0][number], edges[1][number]
            ax.fill_between(times, low, high, color=style.colour(number), alpha=0.2, linewidth=0)
    for label, steps, values, series in overlays:
        shape = "v" if len(steps) == 1 else "--"
        handles += ax.plot(steps, values, shape, color=style.colour(series), label=label, lw=1)
    if logx:
        ax.set_xscale("log")
    if logy:
        ax.set_yscale("log", nonpositive="mask")
    style.legend(ax, handles)
    return ax


def pulls(data: xr.Dataset, ax: "Axes | None", logx: bool) -> "Axes":
    if "ranked_pulls" in data:
        names, ranked = data["arm_rank"].values, data.ranked_pulls.values
        axis = "rank of the arm in its own run (1 is the best)"
    else:
        order, axis = np.argsort(-data.arm_mean.values, kind="stable"), "arm, best first"
        names, ranked = data["arm"].values[order], data.pulls.values[:, order]
    labels = [style.shortened(name, 32) for name in names[:_MOST_ARMS]]
    counts, rest = ranked[:, :_MOST_ARMS], names[_MOST_ARMS:]
    if len(rest):
        labels.append(f"the other {len(rest):,}, in all")
        counts = np.column_stack([counts, ranked[:, _MOST_ARMS:].sum(axis=1)])
    title = f"Pulls in {data.attrs['horizon']:,} steps, mean of {data.sizes['run']:,} runs"
    ax = style.axes(ax, "pulls", axis, title)
    rows, height = np.arange(len(labels)), 0.8 / len(counts)
    handles = []
    for number, name in enumerate(data["policy"].values):
        offsets = rows - 0.4 + (number + 0.5) * height
        handles.append(ax.barh(offsets, counts[number], height, log=logx, **style.bar(number)))
        handles[-1].set_label(str(name))
    ax.set_yticks(rows, labels, fontsize="small", **style.PLAIN_TEXT)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(False, axis="y")
    style.legend(ax, handles)
    return ax


def distribution(data: xr.Dataset, ax: "Axes | None", logx: bool) -> "Axes":
    runs = data.sizes["run"]
    title = f"Final regret of {runs:,} runs at horizon {data.attrs['horizon']:,}"
    ax = style.axes(
        ax, f"{data.regret.long_name}, x", "share of runs with regret at least x", title
    )
    floor, handles = 0.5 / runs, []
    for number, name in enumerate(data["policy"].values):
        values, counts = np.unique(data.final_regret.values[number], return_counts=True)
        shares = counts[::-1].cumsum()[::-1] / runs
        x, y = np.append(values, values[-1]), np.append(shares, floor)
        handles += ax.step(x, y, where="pre", label=name, **style.line(number))
    ax.set(xscale="log" if logx else "linear", yscale="log", ylim=(floor, 1.3))
    style.legend(ax, handles)
    return ax
