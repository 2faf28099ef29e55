"""A table's own periods, as arms that change."""

from typing import NamedTuple

import numpy as np

from jaxbandit._checks import Floats
from jaxbandit.bandits._pooling import Rows
from jaxbandit.tables import in_time_order

_MOST_PERIODS = 10_000


class Periods(NamedTuple):
    """In the order of time. `means` and `sizes` are (periods, K), and `stds` are within periods."""

    names: list[str]
    means: Floats
    sizes: np.ndarray
    stds: Floats

    @classmethod
    def of(cls, rows: Rows, column: str) -> "Periods":
        table, arms = rows.table, rows.arms
        codes, texts = table.checked_labels(column)
        is_empty = np.array([not text for text in texts])[codes]
        table.refuse(arms.rows & is_empty, column, "should name the row's period. Fill it in.")
        used, codes = np.unique(codes[arms.rows], return_inverse=True)
        if len(used) > _MOST_PERIODS:
            raise ValueError(
                f"Column {column!r} has {len(used):,} periods, over the limit of "
                f"{_MOST_PERIODS:,}: use longer ones, such as days"
            )
        order = in_time_order([texts[code] for code in used], column)
        names, n_arms = [texts[used[place]] for place in order], len(arms.names)
        cells = np.argsort(order)[codes] * n_arms + arms.codes
        sizes, sums = (
            np.bincount(cells, weights, len(names) * n_arms).reshape(-1, n_arms)
            for weights in (rows.trials, rows.trials * rows.means)
        )
        for period, arm in np.argwhere(sizes == 0)[:1]:
            raise ValueError(
                f"Arm {arms.names[arm]!r} has no trial in {column} {names[period]!r}, so its mean "
                "then is unknown: delete that period, or use longer ones"
            )
        means = sums / sizes
        squares = rows.trials * (rows.means - means.ravel()[cells]) ** 2
        squares += 0 if rows.variances is None else (rows.trials - 1) * rows.variances
        freedom = np.maximum(sizes.sum(axis=0) - len(names), 1)
        return cls(names, means, sizes, np.sqrt(np.bincount(arms.codes, squares) / freedom))

    def lengths(self, horizon: int | None) -> np.ndarray:
        """Their own trials, or else shares of `horizon` in proportion to them."""
        ends = self.sizes.sum(axis=1).cumsum()
        ends = ends if horizon is None else ends / ends[-1] * horizon
        lengths = np.diff(np.rint(ends).astype(np.int64), prepend=0)
        if not lengths.all():
            raise ValueError(f"A horizon of {horizon:,} leaves no pull for some period: raise it")
        return lengths
