"""Tables that can be read in two ways: empty rewards, and a split that changed.

Where the two readings give another leader or another verdict, the user must choose.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._data.evidence import LEVEL, Cells, Rows
from jaxbandit._data.table import Codes

_MOST_CELLS = 10**7  # periods × arms
_MOST_ARMS = 2000  # whose gaps within periods are tested together
_CHANCE = 1e-3  # that a split which never changed looks as if it had
_OFTEN = 0.1
POOL = "--pool (in Python, pool=True)"


class Answer(NamedTuple):
    """What a reading comes to: the arms in the lead, and whether the arms are shown to differ."""

    leaders: tuple[int, ...]
    differ: bool

    @classmethod
    def of(cls, rows: Rows, are_coins: bool, minimise: bool) -> "Answer":
        cells = rows.cells()
        merits = np.where(cells.sizes[0] > 0, cells.means[0] * (-1 if minimise else 1), -np.inf)
        leaders = np.flatnonzero(np.isclose(merits, merits.max(), 1e-12, 0))
        return cls(tuple(leaders.tolist()), cells.p_value(are_coins) <= LEVEL)

    def in_words(self, names: Sequence[str]) -> str:
        lead = f"{names[self.leaders[0]]!r} leads" if len(self.leaders) == 1 else "the best tie"
        return f"{lead}, and the arms are {'' if self.differ else 'not '}shown to differ"


def refuse_telling_blanks(
    where: str, names: Sequence[str], rows: Rows, are_coins: bool, minimise: bool
) -> None:
    """Many programs leave a reward of 0 empty. `rows` has a NaN mean for each empty one."""
    is_blank = np.isnan(rows.means)
    if is_blank.all() or not is_blank.any():
        return
    known = rows.means[~is_blank]
    is_near_zero = np.abs(known).min() <= known.std()
    if not (are_coins or is_near_zero or is_blank.mean() > _OFTEN):
        return  # such as a weight or a price, which is never 0
    zeros = rows._replace(means=np.nan_to_num(rows.means), squares=np.nan_to_num(rows.squares))
    skipped, filled = (Answer.of(x, are_coins, minimise) for x in (rows.only(~is_blank), zeros))
    if skipped != filled:
        count = int(is_blank.sum())
        raise InputError(
            f"{where} has {count:,} empty cell{'s' * (count > 1)}, and the answer depends on what "
            f"that means. If it means 0, {filled.in_words(names)}: give --empty-as 0. If the value "
            f"is unknown, {skipped.in_words(names)}: give --empty-as skip (in Python, empty_as=0 "
            'or empty_as="skip").'
        )


class Stratified(NamedTuple):
    """The arms' means, had the split never changed, and the cells that they come from."""

    means: Floats
    cells: Cells


def within_strata(
    source: str,
    names: Sequence[str],
    rows: Rows,
    strata: Mapping[str | None, Codes],
    are_coins: bool,
    minimise: bool,
) -> Stratified | None:
    """None unless adding up distorts a gap, by Simpson's paradox.

    `strata` has each row's value of some columns. The key None is for the turns of the arms' rows.
    """
    whole, found = rows.cells(), None
    summed = whole.means[0]
    leader = int(summed.argmin() if minimise else summed.argmax())
    gaps = summed[leader] - summed
    for column, codes in strata.items():
        if not 0 < codes.max() < _MOST_CELLS / len(names) or not 1 < len(names) <= _MOST_ARMS:
            continue
        cells = rows.cells(codes)
        fair, error = _gaps_within(cells, leader)
        bias = np.where(_split_changed(cells.sizes, leader), np.abs(gaps - fair), 0)
        # One stratum alone is a subgroup, which is bound to stray from the whole.
        shared = np.count_nonzero(cells.sizes * cells.sizes[:, [leader]], axis=0)
        if not (is_biased := bias > error * np.where(shared > 1, 0.5, 1.5)).any():
            continue
        is_reversed = is_biased & (gaps * fair < 0)
        rival = int((bias * (is_reversed if is_reversed.any() else is_biased)).argmax())
        within = "rows of the same turn" if column is None else f"each {column!r}"
        effect = "reverses their order" if is_reversed.any() else "distorts their gap"
        finding = (
            f"The split between {names[leader]!r} and {names[rival]!r} changed between the rows of "
            f"{source}, and the sum {effect} (Simpson's paradox). {names[leader]!r} less "
            f"{names[rival]!r} is {gaps[rival]:+.3g} in the sum, but "
            f"{fair[rival]:+.3g} within {within}."
        )
        differ = {each.p_value_of_lasting_gaps(are_coins) <= LEVEL for each in (whole, cells)}
        if is_reversed.any() or len(differ) > 1:
            raise InputError(
                f"{finding} To compare within periods, give --period {column or 'COL'} (in Python, "
                f"period=). To add up all the rows, give {POOL}."
            )
        if found is None and ((bias > 3 * error) & (bias > np.abs(fair) / 2)).any():
            leads = np.where(np.isfinite(error), fair, gaps)
            means = np.average(summed + leads, weights=whole.sizes[0]) - leads
            found = finding, Stratified(means, cells)
    if found is None:
        return None
    warn(f"{found[0]} The second is used. To add up all the rows, give {POOL}.")
    return found[1]


def _gaps_within(cells: Cells, leader: int) -> tuple[Floats, Floats]:
    """Mantel and Haenszel's gaps to the leader, and their errors: infinite if never compared."""
    sizes, means, squares = cells
    weights = sizes * sizes[:, [leader]] / np.maximum(sizes + sizes[:, [leader]], 1)
    total = np.maximum(weights.sum(axis=0), 1e-9)
    error = np.sqrt(squares.sum() / sizes.sum() / total)
    gaps = (weights * (means[:, [leader]] - means)).sum(axis=0) / total
    return gaps, np.where(weights.any(axis=0), error, np.inf)


def _split_changed(sizes: np.ndarray, leader: int) -> np.ndarray:
    """For each arm, Pearson's test that its share beside the leader is the same in all strata."""
    both = sizes + sizes[:, [leader]]
    share = sizes.sum(axis=0) / both.sum(axis=0)
    misfit = (sizes - share * both) ** 2 / (np.maximum(both, 1) * share * (1 - share))
    freedom = np.maximum(np.count_nonzero(both, axis=0) - 1, 1)
    return special.chdtrc(freedom, misfit.sum(axis=0)) < _CHANCE / sizes.shape[1]
