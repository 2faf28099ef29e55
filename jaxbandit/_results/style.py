"""The look that all plots share. It sets nothing in `rcParams`, and users' text stays text.

Our own choices apply only where the user's Matplotlib style has left the defaults alone.
"""

import collections
import itertools
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.container import Container
    from matplotlib.typing import ColorType

#: A user's own, by name or in order.
Colors: TypeAlias = "Mapping[str, ColorType] | Sequence[ColorType] | None"
#: A line's `color`, and any other properties, as keywords for `plot`.
Look: TypeAlias = dict[str, Any]
# One of each of Okabe and Ito's hues, which readers with any common colour blindness can tell
# apart. Their yellow is darkened, to show on white.
_OURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#333333", "#CCC000")
_HATCHES = {"-.": "////", ":": "...."}
_DASHES = ("-", "-.", ":")
_MOST_REMEMBERED = 1000
# For each palette, the place in it of each name that has been drawn, the latest last.
_places: dict[str, dict[str, int]] = collections.defaultdict(dict)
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


def looks(names: Iterable[object], colors: Colors = None) -> list[Look]:
    """For the algorithms of one figure."""
    labels = list(map(str, names))
    return _overridden([line(slot) for slot in slots(labels)], labels, colors)


def looks_in_turn(labels: Sequence[str], colors: Colors = None) -> list[Look]:
    """For series that are no algorithms, and so need not be remembered."""
    return _overridden([line(number) for number in range(len(labels))], labels, colors)


def slots(names: Sequence[str]) -> list[int]:
    """A name keeps its place, unless an earlier one of this figure has it too.

    A new name takes a colour that no name has, or else the one that was drawn the longest ago.
    """
    palette = _palette()
    remembered, found = _places[repr(palette)], dict[str, int]()
    for name in names:
        if name in remembered and remembered[name] not in found.values():
            found[name] = remembered[name]
    last_use = {slot: turn for turn, slot in enumerate(remembered.values())}
    by_age = sorted(range(len(palette)), key=lambda slot: last_use.get(slot, -1))
    taken = set(found.values())
    free = (
        slot for slot in itertools.chain(by_age, itertools.count(len(palette))) if slot not in taken
    )
    for name in names:
        remembered.pop(name, None)
        remembered[name] = found[name] if name in found else next(free)
    places = [remembered[name] for name in names]
    for name in list(remembered)[:-_MOST_REMEMBERED]:
        del remembered[name]
    return places


def line(number: int) -> Look:
    palette = _palette()
    turn, place = divmod(number, len(palette))
    return palette[place] | ({"linestyle": _DASHES[turn % len(_DASHES)]} if turn else {})


def colour(number: int) -> "ColorType":
    return line(number)["color"]


def _palette() -> list[Look]:
    from matplotlib import rcParams, rcParamsDefault

    cycle = rcParams["axes.prop_cycle"]
    if cycle == rcParamsDefault["axes.prop_cycle"]:
        return [{"color": each} for each in _OURS]
    return [{"color": rcParams["text.color"]} | each for each in cycle]


def _overridden(usual: list[Look], labels: Sequence[str], colors: Colors) -> list[Look]:
    """A dict may name more than this figure shows, so that one serves a whole paper."""
    from matplotlib.colors import is_color_like

    if colors is None:
        return usual
    if not isinstance(colors, Mapping):
        if isinstance(colors, str) or not isinstance(colors, Iterable) or len(colors) < len(labels):
            raise InputError(
                f"colors must be a dict by name, or a list with one for each of {labels}"
            )
        colors = dict(zip(labels, colors, strict=False))
    for name, given in colors.items():
        if not is_color_like(given):
            raise InputError(
                f"colors[{name!r}] is {given!r}: give a colour such as 'red' or '#0072B2'"
            )
    return [
        look | ({"color": colors[label]} if label in colors else {})
        for look, label in zip(usual, labels, strict=True)
    ]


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
    """Bars have no dashes, so those that share a colour differ in their hatching."""
    if (dashes := look.get("linestyle", "-")) == "-":
        return {"color": look["color"]}
    return {"fill": False, "edgecolor": look["color"], "hatch": _HATCHES.get(dashes, "xxxx")}


def shortened(label: object, width: int) -> str:
    return textwrap.fill(str(label), width, max_lines=2, placeholder="…")


def _is_default(*prefixes: str) -> bool:
    from matplotlib import rcParams, rcParamsDefault

    names = (name for name in rcParams if name.startswith(prefixes) and name != "axes.prop_cycle")
    return all(rcParams[name] == rcParamsDefault[name] for name in names)


def spreading_axes(points: Floats, labels: np.ndarray) -> Floats:
    """Up to two unit rows, along which the groups of these centred points lie furthest apart."""
    centers = np.array([points[labels == group].mean(axis=0) for group in np.unique(labels)])
    # A trace of the points themselves supplies any axis that the centres do not.
    return np.linalg.svd(np.vstack([centers, 1e-6 * points]), full_matrices=False)[2][:2]
