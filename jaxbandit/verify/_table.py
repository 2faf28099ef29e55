"""A row's cells, and their layout in a terminal."""

import textwrap
import unicodedata

from jaxbandit.verify._rows import Row, Verdict

HEADER = ("item", "statement", "measured", "interval", "bound", "looseness", "verdict")
_ITEM, _FIGURES = 13, (10, 22, 12, 9, 10)


def cells(row: Row) -> tuple[str, ...]:
    if row.measured is None:
        return row.item, row.statement, "", "", "", "", row.verdict.value
    value, low, high = row.measured
    interval = "± 0" if low == high else f"[{low:.4g}, {high:.4g}]"
    figures = f"{value:.4g}", interval, f"{row.relation} {row.bound:.4g}", _looseness(row, value)
    return row.item, row.statement, *figures, row.verdict.value


def _looseness(row: Row, value: float) -> str:
    """The factor between a bound that holds and the measured value."""
    if row.verdict is not Verdict.HOLDS or row.relation == "=" or min(value, row.bound) <= 0:
        return ""
    return f"×{max(value / row.bound, row.bound / value):.3g}"


def line(texts: tuple[str, ...], width: int) -> str:
    """The statement is wrapped to fit `width` columns, as far as the figures leave it room."""
    item, statement, *figures = texts
    room = max(30, min(width, 170) - _ITEM - sum(_FIGURES) - len(HEADER))
    first, *rest = textwrap.wrap(statement, room)
    accents = sum(map(bool, map(unicodedata.combining, first)))  # they take no column
    top = [item.ljust(_ITEM), first.ljust(room + accents), *map(str.rjust, figures, _FIGURES)]
    return "\n".join([" ".join(top), *(" " * (_ITEM + 1) + text for text in rest)])
