"""Each algorithm's colour, which it keeps from one figure to the next."""

import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from jaxbandit._errors import InputError

if TYPE_CHECKING:
    from matplotlib.typing import ColorType

#: A user's own, by name or in order.
Colors: TypeAlias = "Mapping[str, ColorType] | Sequence[ColorType] | None"
#: A line's `color`, and any other properties, as keywords for `plot`.
Look: TypeAlias = dict[str, Any]

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_OURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_DASHES = ("-", "-.", ":")
_MOST_REMEMBERED = 1000

# For each palette, the place in it of each name that has been drawn, the latest last.
_places: dict[str, dict[str, int]] = collections.defaultdict(dict)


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
