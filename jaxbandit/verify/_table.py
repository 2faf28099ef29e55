"""A row's cells, and their layout in a terminal."""

import textwrap
from collections.abc import Sequence

from jaxbandit._text import laid_out
from jaxbandit.verify._rows import Row, Verdict

HEADER = ("item", "statement", "measured", "interval", "bound", "looseness", "verdict")
_FOR_FIGURES = 82  # the columns of a terminal that all but the statement usually take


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


def table(rows: Sequence[Row], width: int) -> list[str]:
    """Its lines. A statement is wrapped to fit `width`, as far as the figures leave it room."""
    room = max(30, min(width, 170) - _FOR_FIGURES)
    body = [
        (item, textwrap.fill(f"{statement} {row.fault}", room), *figures)
        for row in rows
        for item, statement, *figures in [cells(row)]
    ]
    return laid_out(HEADER, body, n_labels=2).splitlines()
