"""Rows of counts that each hold everything so far, and so must not be added up."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, warn
from jaxbandit._data.evidence import Rows
from jaxbandit._data.header import words_of
from jaxbandit._data.readings import POOL, Answer
from jaxbandit._data.table import Codes, Groups, Table
from jaxbandit._data.time import in_time_order, tells_time

_RUNNING = re.compile(r"\b(cum|cumul\w*|cumsum|ytd|to date|running (total|sum|count))\b")
_PERHAPS_RUNNING = re.compile(r"\brunning\b")  # or it may be about shoes


def name_running_totals(columns: Sequence[str]) -> bool:
    return _is_in(_RUNNING, columns) or _is_in(_PERHAPS_RUNNING, columns)


def are_cumulative(cumulative: bool, pool: bool, has_trials: bool) -> bool | None:
    """What the user's two flags say of the rows. None leaves it to the table."""
    if checks.flag("pool", pool) & checks.flag("cumulative", cumulative):
        raise InputError("pool adds the rows up, and cumulative does not: give only one of them")
    if cumulative and not has_trials:
        raise InputError("cumulative is for a table with a column of trials: leave it out")
    return cumulative if cumulative or pool else None


class Counted(NamedTuple):
    """The usable `rows` of a table, whose `figures` end with the trials.

    Its columns in `named`, such as that of the arms, are no segments.
    """

    table: Table
    arms: Groups
    rows: Rows
    are_coins: bool
    figures: Sequence[str]
    named: Sequence[str]
    period: str | None

    def increments(self, cumulative: bool | None, minimise: bool = False) -> Rows:
        """What each row adds: the same rows, unless they are running totals."""
        if cumulative is False or np.bincount(self.rows.arms).max() < 2:
            return self.rows
        table, (series, ambiguous_time) = self.table, self._series()
        is_named = _is_in(_RUNNING, self.figures)
        if not (cumulative or is_named):
            counts = self._counts(series)
            by_size = counts.sort_values(["trials", "sums"])
            is_named = name_running_totals(self.figures) and _never_fall(by_size)
            if not (is_named or any(_grow(counts.iloc[order]) for order in self._orders())):
                return self.rows
        if ambiguous_time is not None:
            raise InputError(
                f"{table.source} has several running totals for one arm and {ambiguous_time}: add "
                f"them up to one row first. If they are no running totals, give {POOL}."
            )
        added, wrong = _differences(self.rows, series), np.zeros(len(self.arms.rows), bool)
        wrong[self.arms.rows] = self.are_coins & (np.rint(added.trials * added.means) < 0)
        complaint = "is less than in an earlier row, so it is no running total."
        table.refuse(wrong, self.figures[0], f"{complaint} Mend it or, to add up, give {POOL}.")
        if not cumulative:
            self._say_so(added, is_named, minimise)
        return added

    def _series(self) -> tuple[Codes, str | None]:
        """One for each arm and segment. With it, a column whose time some series has twice."""
        table, arms = self.table, self.arms
        others = table.others([*self.named, *self.figures])
        times = [x for x in others if x == self.period or tells_time(x, table.first_cells(x))]
        if not times:
            return arms.codes, None

        def codes(columns: Sequence[str]) -> list[Codes]:
            return [table.labels(name)[0][arms.rows] for name in columns]

        moments = _combined([arms.codes, *codes(times)])
        most = np.bincount(moments).max()
        # A segment tells the rows of one moment apart. A note that changes with time does not.
        segments = [
            each
            for each in codes([name for name in others if name not in times and most > 1])
            if len(np.unique(each)) <= most and _combined([moments, each]).max() > moments.max()
        ]
        is_clear = _combined([moments, *segments]).max() + 1 == len(moments)
        return _combined([arms.codes, *segments]), None if is_clear else times[0]

    def _counts(self, series: Codes) -> pd.DataFrame:
        trials = self.rows.trials
        sums = trials * self.rows.means if self.are_coins else trials
        return pd.DataFrame({"series": series, "trials": trials, "sums": sums.round()})

    def _orders(self) -> Iterator[np.ndarray]:
        """In which time may run. Segments are often sorted by size, but with the largest first."""
        yield np.arange(len(self.arms.codes))
        for name in self.table.others([]):
            if tells_time(name, self.table.first_cells(name)):
                codes, texts = self.table.labels(name)
                codes, met = pd.factorize(codes[self.arms.rows])
                with contextlib.suppress(InputError):  # only --period needs a date's one meaning
                    ranks = np.argsort(in_time_order([texts[code] for code in met], name))
                    yield np.argsort(ranks[codes], kind="stable")

    def _say_so(self, added: Rows, is_named: bool, minimise: bool) -> None:
        """Counts that only grow may also be those of growing traffic."""
        both, source, names = (self.rows, added), self.table.source, self.arms.names
        sizes = [f"{each.trials.sum():,.0f} trials" for each in both]
        summed, latest = (Answer.of(each, self.are_coins, minimise) for each in both)
        if summed != latest and not is_named:
            raise InputError(
                f"The counts in {source} look like running totals, and the answer depends on it. "
                f"If they are, {latest.in_words(names)} by {sizes[1]}: give --cumulative (in "
                f"Python, cumulative=True). If the rows add up, to {sizes[0]}, "
                f"{summed.in_words(names)}: give {POOL}."
            )
        warn(
            f"The counts in {source} look like running totals. The rows would add up to "
            f"{sizes[0]}, but each arm's last row is taken as its total: {sizes[1]}. To add them "
            f"up, give {POOL}."
        )


def _is_in(pattern: re.Pattern[str], columns: Sequence[str]) -> bool:
    return any(pattern.search(words_of(name)) for name in columns)


def _combined(keys: Sequence[Codes]) -> Codes:
    return pd.Series(keys[0]).groupby(list(keys)).ngroup().to_numpy()


def _differences(rows: Rows, series: Codes) -> Rows:
    sums = rows.trials * rows.means
    totals = pd.DataFrame({"n": rows.trials, "x": sums, "xx": rows.squares + sums * rows.means})
    before = totals.sort_values(["n", "x"]).groupby(pd.Series(series)).shift(fill_value=0)
    trials, sums, raw_squares = (totals - before).to_numpy().T
    means = sums / np.maximum(trials, 1)
    return Rows(rows.arms, trials, means, np.maximum(raw_squares - sums * means, 0))


def _never_fall(counts: pd.DataFrame) -> bool:
    return not (counts.groupby("series").diff() < 0).any(axis=None)


def _grow(counts: pd.DataFrame) -> bool:
    """Steeply, in all. An arm that is starved or came late grows less, but it grows."""
    trials = counts.groupby("series").trials
    sizes, first, last = trials.size(), trials.first(), trials.last()
    is_steep = sizes.max() >= 3 and last.sum() >= first.sum() * (1.2 if sizes.max() > 5 else 2)
    return bool(is_steep and (last >= 1.15 * first)[sizes > 1].all() and _never_fall(counts))
