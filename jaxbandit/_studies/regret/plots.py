"""The figures of a regret study."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xarray as xr

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._protocol.bandit import CHANGING_KINDS
from jaxbandit._results import half_width, interval, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ARMS = 20
_MOST_BREAKPOINTS = 200  # more would grey the figure
_ARM_DASHES = "-", "--", ":", "-.", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1))


class Overlay(NamedTuple):
    """A bound, drawn in the colour of the policy or the label that is its `owner`."""

    label: str
    times: Any
    values: Floats
    owner: str


def least_regret(data: xr.Dataset) -> float:
    """Only regret in hindsight, and a game's own, can be negative."""
    return -np.inf if data.attrs["bandit_kind"] in ("table", "game") else 0.0


def own_bounds(data: xr.Dataset, bounds: Mapping[str, Any]) -> list[Overlay]:
    times, overlays = data["t"].values, []
    for label, bound in bounds.items():
        values = np.asarray(bound(times) if callable(bound) else bound, np.float64)
        if values.shape not in ((), times.shape):
            raise InputError(
                f"bounds[{label!r}] has shape {values.shape}: give one number, or one for each of "
                f"the {len(times)} recorded times"
            )
        overlays.append(Overlay(label, times, np.broadcast_to(values, times.shape), str(label)))
    return overlays


def curves(
    data: xr.Dataset,
    ax: "Axes | None",
    band: str | None,
    level: float,
    logx: bool,
    logy: bool,
    overlays: Sequence[Overlay],
    missed: Mapping[str, float],
    colors: style.Colors,
) -> "Axes":
    """`missed` has the exact final regret of the policies whose runs are far from it."""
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
    names = data["policy"].values.tolist()
    owners = list(dict.fromkeys([*names, *(overlay.owner for overlay in overlays)]))
    looks, handles = dict(zip(owners, style.looks(owners, colors), strict=True)), []
    for number, name in enumerate(names):
        curve = data.regret.values[number]
        handles += ax.plot(times, curve, label=name, **_marks(times) | looks[name])
        if edges is not None:
            low, high = edges[0][number], edges[1][number]
            ax.fill_between(times, low, high, color=looks[name]["color"], alpha=0.2, linewidth=0)
    for name, exact in missed.items():
        label = f"{name}: exact, with rare failures"
        handles += ax.plot(
            times[-1], exact, "*", color=looks[name]["color"], label=label, ms=12, clip_on=False
        )
    for label, steps, values, owner in overlays:
        shape = "v" if len(steps) == 1 else "--"
        handles += ax.plot(steps, values, shape, color=looks[owner]["color"], label=label, lw=1)
    style.log_scales(ax, logx, logy)
    style.legend(ax, handles)
    return ax


def recorded(
    data: xr.Dataset, name: str, ax: "Axes | None", level: float, logx: bool, colors: style.Colors
) -> "Axes":
    times, runs = data["t"].values, data.sizes["run"]
    title = f"Mean of {runs:,} runs, with {100 * level:g}% confidence bands"
    ax, handles = style.axes(ax, "step t", "", title), []
    ax.set_ylabel(data[name].long_name, **style.PLAIN_TEXT)
    looks = style.looks(data["policy"].values, colors)
    for number, policy in enumerate(data["policy"].values):
        own = data.isel(policy=number)
        for place, dashes in zip(_entries(data, name), _ARM_DASHES, strict=False):
            fields = own.isel(place)
            look: style.Look = looks[number] | {"linestyle": dashes} if place else looks[number]
            where = (f"{dim.removeprefix(f'{name}_')} {fields[dim].item()}" for dim in place)
            label = ", ".join([policy, *where])
            mean, error = fields[name].values, fields[f"{name}_se"].values
            margin = half_width(error, runs, level)
            edges = (
                interval(mean, error, runs, level)
                if name == "optimal_rate"
                else (mean - margin, mean + margin)
            )
            handles += ax.plot(times, mean, label=label, **_marks(times) | look)
            ax.fill_between(times, *edges, color=look["color"], alpha=0.2, linewidth=0)
    if name == "optimal_rate":
        ax.set_ylim(0, 1.02)
    style.log_scales(ax, logx)
    style.legend(ax, handles)
    return ax


def _entries(data: xr.Dataset, name: str) -> Iterator[dict[str, int]]:
    """The places in a recorded array, with the most pulled arms first."""
    orders = {str(dim): list(range(data.sizes[dim])) for dim in data[name].dims[2:]}
    if "arm" in orders and "pulls" in data:
        orders["arm"] = np.argsort(-data.pulls.values.sum(axis=0), kind="stable").tolist()
    return (dict(zip(orders, place, strict=True)) for place in itertools.product(*orders.values()))


def _marks(times: Floats) -> style.Look:
    return {"marker": "o"} if len(times) < 10 else {}


def with_breakpoints(ax: "Axes", steps: Floats) -> "Axes":
    if 0 < len(steps) <= _MOST_BREAKPOINTS:
        for step in steps:
            ax.axvline(step, color="0.45", linestyle=":", linewidth=1, label="_breakpoint")
    return ax


def pulls(data: xr.Dataset, ax: "Axes | None", logx: bool, colors: style.Colors) -> "Axes":
    if "ranked_pulls" in data and data.ranked_pulls.notnull().all():
        names, ranked = data["arm_rank"].values, data.ranked_pulls.values
        axis = "rank of the arm in its own run (1 is the best)"
    elif "arm_mean" not in data:
        order, axis = np.argsort(-data.pulls.values.sum(0), kind="stable"), "arm, most pulled first"
        names, ranked = data["arm"].values[order], data.pulls.values[:, order]
    else:
        order, axis = np.argsort(-data.arm_mean.values, kind="stable"), "arm, best first"
        axis += " on average" if data.attrs["bandit_kind"] in CHANGING_KINDS else ""
        names, ranked = data["arm"].values[order], data.pulls.values[:, order]
    labels = [style.shortened(name, 32) for name in names[:_MOST_ARMS]]
    counts, rest = ranked[:, :_MOST_ARMS], names[_MOST_ARMS:]
    if len(rest):
        labels.append(f"the other {len(rest):,}, in all")
        counts = np.column_stack([counts, ranked[:, _MOST_ARMS:].sum(axis=1)])
    title = f"Pulls in {data.attrs['horizon']:,} steps, mean of {data.sizes['run']:,} runs"
    ax = style.axes(ax, "pulls", axis, title)
    rows, height = np.arange(len(labels)), 0.8 / len(counts)
    looks, handles = style.looks(data["policy"].values, colors), []
    for number, name in enumerate(data["policy"].values):
        offsets = rows - 0.4 + (number + 0.5) * height
        handles.append(ax.barh(offsets, counts[number], height, **style.bar(looks[number])))
        handles[-1].set_label(str(name))
    ax.set_yticks(rows, labels, fontsize="small", **style.PLAIN_TEXT)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(False, axis="y")
    style.log_scales(ax, logx)
    style.legend(ax, handles)
    return ax


def distribution(data: xr.Dataset, ax: "Axes | None", logx: bool, colors: style.Colors) -> "Axes":
    runs = data.sizes["run"]
    title = f"Final regret of {runs:,} runs at horizon {data.attrs['horizon']:,}"
    ax = style.axes(
        ax, f"{data.regret.long_name}, x", "share of runs with regret at least x", title
    )
    floor, looks, handles = 0.5 / runs, style.looks(data["policy"].values, colors), []
    for number, name in enumerate(data["policy"].values):
        values, counts = np.unique(data.final_regret.values[number], return_counts=True)
        shares = counts[::-1].cumsum()[::-1] / runs
        x, y = np.append(values, values[-1]), np.append(shares, floor)
        handles += ax.step(x, y, where="pre", label=name, **looks[number])
    ax.set(yscale="log", ylim=(floor, 1.3))
    style.log_scales(ax, logx)
    style.legend(ax, handles)
    return ax
