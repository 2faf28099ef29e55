"""Two ways in which adding up an arm's rows misleads: running totals, and Simpson's paradox."""

import re
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit._checks import Floats
from jaxbandit.tables import Groups, Table

PERIOD = re.compile(r"(?i)(^|[\W_])(date|day|week|month|period|phase|wave|stage)($|[\W_])")
_RUNNING = re.compile(r"(?i)(^|[\W_])(cum|cumul\w*|cumsum|running|ytd|to[ _]date)($|[\W_])")
_MOST_CELLS = 10**7  # periods × arms
_CHANCE = 1e-3  # that a split which never changed looks as if it had


class Rows(NamedTuple):
    """The usable rows of a table: each one's trials, mean reward and variance about that mean."""

    table: Table
    arms: Groups
    trials: Floats
    means: Floats
    variances: Floats | None = None


def warn_of_running_totals(
    rows: Rows, sums: Floats, figures: Sequence[str], others: Sequence[str]
) -> bool:
    """`sums` is another column that would never fall. Gives whether there was a warning."""
    if np.bincount(rows.arms.codes).max() < 2:
        return False
    counts = pd.DataFrame({"arm": rows.arms.codes, "trials": rows.trials, "sums": sums})
    is_named = any(map(_RUNNING.search, figures))
    if not (is_named or any(_grows(counts.iloc[order]) for order in _orders(rows, others))):
        return False
    warnings.warn(
        f"The counts in {rows.table.source} look like running totals. The rows were added up, "
        f"which gives {rows.trials.sum():,.0f} trials. If they are running totals, keep only each "
        f"arm's last row: {counts.groupby('arm').trials.max().sum():,.0f} trials.",
        stacklevel=6,
    )
    return True


def _orders(rows: Rows, others: Sequence[str]) -> Iterator[np.ndarray]:
    """In which time may run. Segments are often sorted by size, but with the largest first."""
    as_written = np.arange(len(rows.trials))
    yield as_written
    for name in filter(PERIOD.search, others):
        codes, texts = rows.table.labels(name)
        yield as_written[::-1]
        ranks = np.argsort(sorted(range(len(texts)), key=lambda i: (len(texts[i]), texts[i])))
        yield np.argsort(ranks[codes[rows.arms.rows]], kind="stable")


def _grows(counts: pd.DataFrame) -> bool:
    by_arm = counts.groupby("arm")
    sizes, growth = by_arm.size(), by_arm.trials.last() / by_arm.trials.first()
    is_steep = (sizes >= 3) & (growth >= np.where(sizes > 5, 1.2, 2))
    return bool(is_steep[sizes > 1].all() and not (by_arm.diff() < 0).any(axis=None))


def warn_of_changed_split(rows: Rows, columns: Sequence[str], or_by_turn: bool = False) -> None:
    """Compare the arms within the values of each column, or else by the turn of their rows."""
    strata = {f"each {name!r}": rows.table.labels(name)[0][rows.arms.rows] for name in columns}
    if or_by_turn and np.ptp(np.bincount(rows.arms.codes)) == 0:
        strata["rows of the same turn"] = pd.Series(0, rows.arms.codes).groupby(level=0).cumcount()
    for within, codes in strata.items():
        if found := _distortion(rows, np.asarray(codes)):
            first, second, summed, fair = found
            a, b = rows.arms.names[first], rows.arms.names[second]
            effect = "reverses their order" if summed * fair < 0 else "distorts their gap"
            warnings.warn(
                f"The split between {a!r} and {b!r} changed between the rows of "
                f"{rows.table.source}, and the sum {effect} (Simpson's paradox). {a!r} less {b!r} "
                f"is {summed:+.3g} in the sum, which is used, but {fair:+.3g} within {within}. "
                "Name the periods with --period (in Python, period=), or keep only rows with "
                "the same split.",
                stacklevel=5,
            )
            return


def _distortion(rows: Rows, strata: np.ndarray) -> tuple[int, int, float, float] | None:
    """Two arms, and their difference in the sum and within strata (Mantel and Haenszel's)."""
    n_strata, n_arms = strata.max() + 1, len(rows.arms.names)
    if n_strata < 2 or n_arms < 2 or n_strata * n_arms > _MOST_CELLS:
        return None
    cells = strata * n_arms + rows.arms.codes
    sizes, sums = (
        np.bincount(cells, weights, n_strata * n_arms).reshape(n_strata, n_arms)
        for weights in (rows.trials, rows.trials * rows.means)
    )
    means, summed = sums / np.maximum(sizes, 1), sums.sum(axis=0) / sizes.sum(axis=0)
    about_cells = (rows.means - means.ravel()[cells]) ** 2
    variance = np.average(about_cells + _variances(rows), weights=rows.trials)
    for leader in dict.fromkeys([int(summed.argmax()), int(summed.argmin())]):
        weights = sizes * sizes[:, [leader]] / np.maximum(sizes + sizes[:, [leader]], 1)
        total = np.maximum(weights.sum(axis=0), 1e-9)
        fair = (weights * (means[:, [leader]] - means)).sum(0) / total
        gaps = summed[leader] - summed
        bias, error = np.abs(gaps - fair), np.sqrt(variance / total)
        is_reversed = (gaps * fair < 0) & (bias > error / 2)
        is_far = (bias > 3 * error) & (bias > np.abs(fair) / 2)
        comparable = np.count_nonzero(weights, axis=0) > 1
        suspects = (is_reversed | is_far) & comparable & _split_changed(sizes, leader)
        if suspects.any():
            rival = int(np.where(suspects, bias, -1).argmax())
            return leader, rival, gaps[rival], fair[rival]
    return None


def _variances(rows: Rows) -> Floats:
    """Counts of successes imply theirs, and a single observation has none."""
    if rows.variances is not None:
        return rows.variances
    return np.where(rows.trials > 1, rows.means * (1 - rows.means), 0)


def _split_changed(sizes: np.ndarray, leader: int) -> np.ndarray:
    """For each arm, Pearson's test that its share beside the leader is the same in all strata."""
    both = sizes + sizes[:, [leader]]
    share = sizes.sum(axis=0) / both.sum(axis=0)
    misfit = (sizes - share * both) ** 2 / (np.maximum(both, 1) * share * (1 - share))
    freedom = np.maximum(np.count_nonzero(both, axis=0) - 1, 1)
    return special.chdtrc(freedom, misfit.sum(axis=0)) < _CHANCE / sizes.shape[1]
