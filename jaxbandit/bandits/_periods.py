"""A table's own periods, as arms that change."""

from typing import NamedTuple

import numpy as np

from jaxbandit import tables
from jaxbandit._errors import InputError, warn
from jaxbandit.bandits._evidence import Cells, Rows
from jaxbandit.tables import Codes, Groups, Table

_MOST_PERIODS = 10_000


class Periods(NamedTuple):
    """In the order of time. Every arm has some trials in each."""

    names: list[str]
    cells: Cells

    @classmethod
    def of(cls, table: Table, column: str, arms: Groups, rows: Rows) -> "Periods":
        codes, texts = table.checked_labels(column)
        is_empty = np.array([not text for text in texts])[codes]
        table.refuse(arms.rows & is_empty, column, "should name the row's period. Fill it in.")
        if not _is_a_summary(codes[arms.rows], arms):
            codes, texts = tables.days(table, column)
        used, codes = np.unique(codes[arms.rows], return_inverse=True)
        if len(used) > _MOST_PERIODS:
            raise InputError(
                f"Column {column!r} has {len(used):,} periods, over the limit of "
                f"{_MOST_PERIODS:,}: use longer ones, such as weeks"
            )
        order = tables.in_time_order([texts[code] for code in used], column)
        names, cells = [texts[used[place]] for place in order], rows.cells(np.argsort(order)[codes])
        is_whole = cells.sizes.all(axis=1)
        for period, arm in np.argwhere(cells.sizes == 0)[:1]:
            gap = f"Arm {arms.names[arm]!r} has no trial in {column} {names[period]!r}"
            if not is_whole.any():
                raise InputError(
                    f"{gap}, and no {column} has every arm. Use longer periods, delete the arms "
                    "that are seldom there, or give --pool (in Python, pool=True) in place of the "
                    "period."
                )
            warn(
                f"{gap}. Only the periods that have every arm are used: {is_whole.sum():,} of "
                f"{len(names):,}, with {cells.sizes[is_whole].sum() / cells.sizes.sum():.0%} of "
                "the trials."
            )
        kept = [names[place] for place in np.flatnonzero(is_whole)]
        return cls(kept, Cells(*(each[is_whole] for each in cells)))

    def lengths(self, horizon: int | None) -> np.ndarray:
        """Their own trials, or else shares of `horizon` in proportion to them."""
        ends = self.cells.sizes.sum(axis=1).cumsum()
        ends = ends if horizon is None else ends / ends[-1] * horizon
        lengths = np.diff(np.rint(ends).astype(np.int64), prepend=0)
        if not lengths.all():
            raise InputError(f"A horizon of {horizon:,} leaves no pull for some period: raise it")
        return lengths


def _is_a_summary(periods: Codes, arms: Groups) -> bool:
    """With one row for each arm in each period, even a timestamp is a period of its own."""
    pairs = periods.astype(np.int64) * len(arms.names) + arms.codes
    return len(pairs) == len(np.unique(periods)) * len(arms.names) == len(np.unique(pairs))
