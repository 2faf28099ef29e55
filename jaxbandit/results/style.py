"""The look that all plots share. It sets nothing in `rcParams`, and users' text stays text."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURE: dict[str, Any] = {"figsize": (8.0, 4.8), "layout": "constrained", "dpi": 120}
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_DASHES = ("-", "-.", ":")


def axes(ax: "Axes | None", xlabel: str, ylabel: str, title: str) -> "Axes":
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(**FIGURE).add_subplot()
    ax.set_xlabel(xlabel, **PLAIN_TEXT)
    ax.set_ylabel(ylabel, **PLAIN_TEXT)
    ax.set_title(title, loc="left", fontsize="medium", **PLAIN_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.set_axisbelow(True)
    return ax


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def line(number: int) -> dict[str, Any]:
    return {"color": colour(number), "linestyle": _DASHES[number // len(_COLOURS) % len(_DASHES)]}


def legend(ax: "Axes", handles: Sequence[Any], beside: bool = False) -> None:
    """A long legend goes beside the axes, where it hides nothing."""
    place: dict[str, Any] = (
        {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside or len(handles) > 4 else {}
    )
    labels = [shortened(handle.get_label(), 40) for handle in handles]
    for text in ax.legend(handles, labels, frameon=False, fontsize="small", **place).get_texts():
        text.set(**PLAIN_TEXT)


def shortened(label: object, width: int) -> str:
    return textwrap.fill(str(label), width, max_lines=2, placeholder="…")


def bar(number: int) -> dict[str, Any]:
    return {"color": colour(number), "alpha": 1 / (1 + number // len(_COLOURS))}
