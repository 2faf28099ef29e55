"""Tables that can be read in two ways: empty rewards, running totals, and a split that changed.

Where the two readings give another leader or another verdict, the user must choose.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._data.evidence import LEVEL, Cells, Rows
from jaxbandit._data.header import words_of
from jaxbandit._data.table import Codes, Groups, Table
from jaxbandit._data.time import in_time_order, tells_time

_RUNNING = re.compile(r"\b(cum|cumul\w*|cumsum|running|ytd|to date)\b")
_MOST_CELLS = 10**7  # periods × arms
_MOST_ARMS = 2000  # whose gaps within periods are tested together
_CHANCE = 1e-3  # that a split which never changed looks as if it had
_OFTEN = 0.1
_POOL = "--pool (in Python, pool=True)"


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


def look_like_running_totals(
    table: Table, arms: Groups, rows: Rows, are_coins: bool, minimise: bool, figures: Sequence[str]
) -> bool:
    """With a warning, if they do. Counts that only grow may also be those of growing traffic."""
    if np.bincount(rows.arms).max() < 2:
        return False
    sums = rows.trials * rows.means if are_coins else rows.trials
    counts = pd.DataFrame({"arm": rows.arms, "trials": rows.trials, "sums": sums.round()})
    is_named = name_running_totals(figures)
    if is_named and (counts.sort_values(["trials", "sums"]).groupby("arm").diff() < 0).any(
        axis=None
    ):
        is_named = False
    if not (is_named or any(_grows(counts.iloc[order]) for order in _orders(table, arms))):
        return False
    last = increments(rows)
    sizes = f"{rows.trials.sum():,.0f} trials", f"{last.trials.sum():,.0f} trials"
    summed, latest = (Answer.of(each, are_coins, minimise) for each in (rows, last))
    if summed != latest and not is_named:
        raise InputError(
            f"The counts in {table.source} look like running totals, and the answer depends on it. "
            f"If they are, {latest.in_words(arms.names)} by {sizes[1]}: give --cumulative (in "
            f"Python, cumulative=True). If the rows add up, to {sizes[0]}, "
            f"{summed.in_words(arms.names)}: give {_POOL}."
        )
    warn(
        f"The counts in {table.source} look like running totals. The rows would add up to "
        f"{sizes[0]}, but each arm's last row is taken as its total: {sizes[1]}. To add them up, "
        f"give {_POOL}."
    )
    return True


def name_running_totals(columns: Sequence[str]) -> bool:
    return any(_RUNNING.search(words_of(name)) for name in columns)


def increments(rows: Rows) -> Rows:
    """What each row adds to its arm's running totals."""
    sums = rows.trials * rows.means
    totals = pd.DataFrame({"n": rows.trials, "x": sums, "xx": rows.squares + sums * rows.means})
    before = totals.sort_values(["n", "x"]).groupby(pd.Series(rows.arms)).shift(fill_value=0)
    trials, sums, raw_squares = (totals - before).to_numpy().T
    means = sums / np.maximum(trials, 1)
    return Rows(rows.arms, trials, means, np.maximum(raw_squares - sums * means, 0))


def _orders(table: Table, arms: Groups) -> Iterator[np.ndarray]:
    """In which time may run. Segments are often sorted by size, but with the largest first."""
    yield np.arange(len(arms.codes))
    for name in table.others([]):
        if tells_time(name, table.first_cells(name)):
            codes, texts = table.labels(name)
            codes, met = pd.factorize(codes[arms.rows])
            with contextlib.suppress(InputError):  # only --period needs a date's one meaning
                ranks = np.argsort(in_time_order([texts[code] for code in met], name))
                yield np.argsort(ranks[codes], kind="stable")


def _grows(counts: pd.DataFrame) -> bool:
    """Steeply, in all. An arm that is starved or came late grows less, but it grows."""
    by_arm = counts.groupby("arm")
    sizes, first, last = by_arm.size(), by_arm.trials.first(), by_arm.trials.last()
    is_steep = sizes.max() >= 3 and last.sum() >= first.sum() * (1.2 if sizes.max() > 5 else 2)
    all_grow = (last >= 1.15 * first)[sizes > 1].all()
    return bool(is_steep and all_grow and not (by_arm.diff() < 0).any(axis=None))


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
                f"period=). To add up all the rows, give {_POOL}."
            )
        if found is None and ((bias > 3 * error) & (bias > np.abs(fair) / 2)).any():
            leads = np.where(np.isfinite(error), fair, gaps)
            means = np.average(summed + leads, weights=whole.sizes[0]) - leads
            found = finding, Stratified(means, cells)
    if found is None:
        return None
    warn(f"{found[0]} The second is used. To add up all the rows, give {_POOL}.")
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
