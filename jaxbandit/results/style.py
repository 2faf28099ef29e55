"""The look that all plots share. It sets nothing in `rcParams`, and users' text stays text.

Our own choices apply only where the user's Matplotlib style has left the defaults alone.
"""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from jaxbandit.results._colours import Colors, Look, colour, line, looks, looks_in_turn, slots

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.container import Container

__all__ = [
    "PLAIN_TEXT",
    "Colors",
    "Look",
    "axes",
    "bar",
    "colour",
    "figure_options",
    "ink",
    "legend",
    "line",
    "log_scales",
    "looks",
    "looks_in_turn",
    "marked",
    "shortened",
    "slots",
]

PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def figure_options() -> dict[str, Any]:
    ours = {"figsize": (8.0, 4.8), "dpi": 120}
    options = {name: value for name, value in ours.items() if _is_default(f"figure.{name}")}
    return options | ({"layout": "constrained"} if _is_default("figure.autolayout") else {})


def axes(ax: "Axes | None", xlabel: str, ylabel: str, title: str) -> "Axes":
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(**figure_options()).add_subplot()
    ax.set_xlabel(xlabel, **PLAIN_TEXT)
    ax.set_ylabel(ylabel, **PLAIN_TEXT)
    if not _is_default("axes.", "grid."):
        ax.set_title(title, wrap=True, **PLAIN_TEXT)
        return ax
    ax.set_title(title, loc="left", fontsize="medium", wrap=True, **PLAIN_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.set_axisbelow(True)
    return ax


def legend(ax: "Axes", handles: Sequence["Artist | Container"], beside: bool = False) -> None:
    """A long legend goes beside the axes, where it hides nothing."""
    options: dict[str, Any] = {}
    if _is_default("legend."):
        options |= {"frameon": False, "fontsize": "small"}
    if (beside or len(handles) > 4) and _is_default("legend.loc"):
        options |= {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    labels = [shortened(handle.get_label(), 40) for handle in handles]
    for text in ax.legend(handles, labels, **options).get_texts():
        text.set(**PLAIN_TEXT)


def log_scales(ax: "Axes", x: bool = False, y: bool = False) -> None:
    """Once all is drawn. Such an axis has no 0, so an arrowhead at its edge marks each one."""
    if x:
        _log_scale(ax, "x")
    if y:
        _log_scale(ax, "y")


def _log_scale(ax: "Axes", axis: Literal["x", "y"]) -> None:
    own, other = (0, 1) if axis == "x" else (1, 0)
    lines = [each for each in ax.lines if each.get_transform() == ax.transData]
    series = [(np.asarray(each.get_xydata(), float), each.get_color()) for each in lines]
    for bar in ax.patches if axis == "x" else ():
        box = bar.get_patch_transform().transform([[1, 0.5]])
        series.append((box, bar.get_facecolor()))
    label = getattr(ax, f"{axis}axis").label
    if not any((points[:, own] > 0).any() for points, _ in series):
        label.set_text(f"{label.get_text()} (linear, as no value is above 0)")
        return
    getattr(ax, f"set_{axis}scale")("log")
    marker, edge = (
        ("<", ax.get_yaxis_transform()) if axis == "x" else ("v", ax.get_xaxis_transform())
    )
    hidden = [(points[points[:, own] <= 0, other], shade) for points, shade in series]
    for places, shade in hidden:
        if len(places):
            x, y = [np.zeros(len(places)), places][:: 1 if axis == "x" else -1]
            ax.scatter(
                x, y, 20, color=shade, marker=marker, transform=edge, clip_on=False, zorder=3
            )
    if any(len(places) for places, _ in hidden):
        least = min(np.nanmin(points[:, own], initial=0) for points, _ in series)
        meaning = "0 or less" if least < 0 else "0"
        label.set_text(f"{label.get_text()} (an arrowhead marks {meaning})")


def ink() -> str:
    """For marks that belong to no series. It shows on a dark background too."""
    from matplotlib import rcParams

    return rcParams["text.color"]


def marked(look: Look, marker: str = "o") -> Look:
    """With a marker, unless the user's style gives one."""
    return {"marker": marker, **look}


def bar(look: Look) -> dict[str, Any]:
    """Bars have no dashes, so those that share a colour differ in their shade."""
    return {"color": look["color"], "alpha": 1 if look.get("linestyle", "-") == "-" else 0.5}


def shortened(label: object, width: int) -> str:
    return textwrap.fill(str(label), width, max_lines=2, placeholder="…")


def _is_default(*prefixes: str) -> bool:
    from matplotlib import rcParams, rcParamsDefault

    names = (name for name in rcParams if name.startswith(prefixes) and name != "axes.prop_cycle")
    return all(rcParams[name] == rcParamsDefault[name] for name in names)
