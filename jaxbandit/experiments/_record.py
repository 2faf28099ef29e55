"""The table of a real experiment, added up by period and arm."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._data import (
    Cells,
    Codes,
    Grouping,
    Groups,
    NoRowsError,
    Rows,
    Table,
    column_of_trials,
    days,
    heads_batches,
    periods_in_order,
)
from jaxbandit._studies.observed.layouts import Layout, Observations
from jaxbandit._studies.observed.observing import grouping_of

_MOST_CELLS = 10**6  # periods × arms
_AMOUNTS_PER_EVENT = 3


class Record(NamedTuple):
    """`cells` is (periods, K), with 0 where an arm had no pull.

    The `waiting` periods are not in it, and had `pending` pulls. `events` is the number of each
    arm's outcomes that tell its noise, such as its successes.
    """

    arms: list[str]
    periods: list[str]
    cells: Cells
    events: Floats
    are_coins: bool = True
    grouping: Grouping = Grouping()
    waiting: Sequence[str] = ()
    pending: float = 0

    @classmethod
    def empty(cls, arms: list[str]) -> "Record":
        return cls(arms, [], Cells(*np.zeros((3, 0, len(arms)))), np.zeros(len(arms)))

    def with_arms(self, names: Sequence[str]) -> "Record":
        """Any that it lacks come last, with no pulls."""
        arms = list(dict.fromkeys([*self.arms, *names]))
        more = 0, len(arms) - len(self.arms)
        cells = Cells(*(np.pad(each, [(0, 0), more]) for each in self.cells))
        return self._replace(arms=arms, cells=cells, events=np.pad(self.events, more))

    def as_running_totals(self) -> "Record | str":
        """With what each period adds, or else the words for a cell that rules that reading out."""
        added, before = Cells(*map(np.zeros_like, self.cells)), np.zeros((3, len(self.arms)))
        for place, now in enumerate(np.stack(self.cells, axis=1)):
            now = np.where(now[0] > 0, now, before)
            sizes, step = now[0] - before[0], now[1] - before[1]
            shift = step * now[0] / np.maximum(sizes, 1)
            squares = now[2] - before[2] - before[0] * step * shift
            wins = np.rint(now[0] * now[1] - before[0] * before[1])
            is_odd = (wins < 0) | (wins > sizes) if self.are_coins else (sizes == 0) & (step != 0)
            for arm in np.flatnonzero((sizes < 0) | is_odd):
                return f"{self.arms[arm]!r} in period {self.periods[place]!r}"
            added.sizes[place], added.means[place] = sizes, before[1] + shift
            added.squares[place], before = np.maximum(squares, 0), now
        events = _events_in_sums(added, self.are_coins)
        return self._replace(cells=added, events=events)


def read_record(layout: Layout, waiting: int, cumulative: bool | None) -> Record:
    """Its arms are all that the table names. Running totals are left as they are."""
    try:
        table = layout.table()
    except NoRowsError:
        return Record.empty([])
    codes, texts = table.checked_labels(layout.arm)
    names = [texts[code] for code in pd.unique(codes) if texts[code]]
    table = table.only(~_have_no_pulls(layout, table))
    if table.cells.empty:
        return Record.empty(names)
    column, are_pulls = str(layout.period), isinstance(layout, Observations)
    by_day = not (
        cumulative or heads_batches(table, column, table.labels(layout.arm)[0], are_pulls)
    )
    codes, periods = periods_in_order(table, column, np.ones(len(table.cells), bool), by_day)
    if len(periods) * len(names) > _MOST_CELLS:
        raise InputError(
            f"{table.source} has {len(periods):,} periods of {len(names):,} arms, over the limit "
            f"of {_MOST_CELLS:,} periods × arms: use longer periods"
        )
    known = max(len(periods) - waiting, 0)
    if waiting and by_day and not np.ptp(days(table, column, or_hours=False)[0]):
        known = 0  # the periods of a lone day are its hours, but it is the day that waits
    late, pending = periods[known:], _pending(layout, table, codes, known, bool(cumulative))
    if not known:
        return Record.empty(names)._replace(waiting=late, pending=pending)
    table, codes = table.only(codes < known), codes[codes < known]
    arms, rows = _rows(layout, table)
    places, are_coins = np.array([names.index(name) for name in arms.names]), layout.are_coins(rows)
    found, cells = rows.cells(codes[arms.rows]), Cells(*np.zeros((3, known, len(names))))
    for whole, part in zip(cells, found, strict=True):
        whole[: len(part), places] = part
    events = _events_in_sums(cells, are_coins)
    if isinstance(layout, Observations):
        events[places] = np.minimum(events[places], np.bincount(rows.arms, rows.means != 0))
    grouping = grouping_of(layout, table, arms, rows)
    return Record(names, periods[:known], cells, events, are_coins, grouping, late, pending)


def _have_no_pulls(layout: Layout, table: Table) -> np.ndarray:
    """Such a row names an arm that is new, or that had no traffic."""
    figures = np.array([table.numbers(name) for name in layout.figures])
    if not isinstance(layout, Observations):
        return (np.nan_to_num(figures) == 0).all(axis=0)
    codes, texts = table.labels(str(layout.period))
    return np.isnan(figures[0]) & (np.array(texts) == "")[codes]


def _pending(layout: Layout, table: Table, periods: Codes, known: int, cumulative: bool) -> float:
    """The pulls after the `known` periods."""
    if isinstance(layout, Observations):
        return float((periods >= known).sum())
    trials = pd.Series(table.numbers(layout.figures[-1]))
    totals = trials.groupby([periods, table.labels(layout.arm)[0]]).sum().unstack(fill_value=0)
    if cumulative:
        return float(totals.max().sum() - totals.iloc[:known].max().sum())
    return float(totals.iloc[known:].to_numpy().sum())


def _rows(layout: Layout, table: Table) -> tuple[Groups, Rows]:
    """Every figure depends on how the table is read, so any doubt about that is refused."""
    outcome = layout.figures[0]
    if layout.choices.empty_as is None and len(layout.figures) < 3:
        table.refuse(
            np.isnan(table.numbers(outcome)),
            outcome,
            "may mean 0, or an outcome that is not known. Give --empty-as 0, or --waiting N to "
            "leave out the newest periods, or --empty-as skip (in Python, empty_as= or waiting=).",
        )
    is_log = isinstance(layout, Observations)
    if is_log and (trials := column_of_trials(table, layout.arm, outcome, layout.read)):
        raise InputError(
            f"Column {outcome!r} of {table.source} looks like the successes among {trials!r}. Name "
            "the two with --successes and --trials (in Python, successes= and trials=). If a row "
            f"is one observation, delete {trials!r}."
        )
    return layout.rows(table)


def _events_in_sums(cells: Cells, are_coins: bool) -> Floats:
    trials, wins = cells.sizes.sum(axis=0), (cells.sizes * cells.means).sum(axis=0).round()
    return np.minimum(wins, trials - wins) if are_coins else trials / _AMOUNTS_PER_EVENT
