"""The table of a real experiment, added up by period and arm."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._data import (
    MOST_PERIODS,
    Cells,
    Codes,
    Grouping,
    Groups,
    NoRowsError,
    Rows,
    Table,
    column_of_trials,
    periods_in_order,
    readings,
)
from jaxbandit._studies.observed.layouts import Layout, Observations
from jaxbandit._studies.observed.observing import grouping_of

_MOST_CELLS = 10**6  # periods × arms
_FEWEST_IN_A_BATCH = 20  # rows of a log, for a timestamp to be a period of its own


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


def read_record(
    layout: Layout, more_arms: list[str], waiting: int, cumulative: bool | None
) -> Record:
    """The arms are those of the table, even if they have no pulls, and then any `more_arms`."""
    try:
        table = layout.table()
    except NoRowsError:
        return Record.empty(list(dict.fromkeys(more_arms)))
    codes, texts = table.checked_labels(layout.arm)
    listed = [texts[code] for code in pd.unique(codes)]
    names = list(filter(None, dict.fromkeys([*listed, *more_arms])))
    table = table.only(~_have_no_pulls(layout, table))
    if table.cells.empty:
        return Record.empty(names)
    codes, periods = _periods(layout, table)
    if len(periods) * len(names) > _MOST_CELLS:
        raise InputError(
            f"{table.source} has {len(periods):,} periods of {len(names):,} arms, over the limit "
            f"of {_MOST_CELLS:,} periods × arms: use longer periods"
        )
    known = max(len(periods) - waiting, 0)
    late, pending = periods[known:], _pulls(layout, table, codes >= known, cumulative)
    if not known:
        return Record.empty(names)._replace(waiting=late, pending=pending)
    table, codes = table.only(codes < known), codes[codes < known]
    arms, rows = _rows(layout, table, cumulative)
    places, are_coins = np.array([names.index(name) for name in arms.names]), layout.are_coins(rows)
    found, cells = rows.cells(codes[arms.rows]), Cells(*np.zeros((3, known, len(names))))
    for whole, part in zip(cells, found, strict=True):
        whole[: len(part), places] = part
    events = np.zeros(len(names))
    events[places] = _events(layout, rows)
    grouping = grouping_of(layout, table, arms, rows)
    return Record(names, periods[:known], cells, events, are_coins, grouping, late, pending)


def _have_no_pulls(layout: Layout, table: Table) -> np.ndarray:
    """Such a row names an arm that is new, or that had no traffic."""
    figures = np.array([table.numbers(name) for name in layout.figures])
    if not isinstance(layout, Observations):
        return (np.nan_to_num(figures) == 0).all(axis=0)
    codes, texts = table.labels(str(layout.period))
    return np.isnan(figures[0]) & (np.array(texts) == "")[codes]


def _periods(layout: Layout, table: Table) -> tuple[Codes, list[str]]:
    """Timestamps mean their days, unless each one heads a batch that several arms share."""
    column, arms = str(layout.period), pd.Series(table.labels(layout.arm)[0])
    by_label = arms.groupby(table.labels(column)[0])
    fewest = _FEWEST_IN_A_BATCH if isinstance(layout, Observations) else 1
    are_batches = by_label.nunique().median() > 1 and by_label.size().median() >= fewest
    by_day = not are_batches or by_label.ngroups > MOST_PERIODS
    return periods_in_order(table, column, np.ones(len(arms), bool), by_day)


def _pulls(layout: Layout, table: Table, rows: np.ndarray, cumulative: bool | None) -> float:
    if isinstance(layout, Observations):
        return float(rows.sum())
    trials = pd.Series(table.numbers(layout.figures[-1])).fillna(0)
    if not cumulative:
        return float(trials[rows].sum())
    arms = table.labels(layout.arm)[0]
    return float((trials.groupby(arms).max() - trials.where(~rows, 0).groupby(arms).max()).sum())


def _rows(layout: Layout, table: Table, cumulative: bool | None) -> tuple[Groups, Rows]:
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
    arms, rows = layout.rows(table)
    if is_log or cumulative is not None:
        return arms, rows
    if readings.sign_of_running_totals(table, arms, rows, layout.are_coins(rows), layout.figures):
        raise InputError(
            f"The counts in {table.source} look like running totals. If they are, give "
            "--cumulative. If each row has its own period's counts, give --no-cumulative (in "
            "Python, cumulative=True or cumulative=False)."
        )
    return arms, rows


def _events(layout: Layout, rows: Rows) -> Floats:
    trials = np.bincount(rows.arms, rows.trials)
    if layout.are_coins(rows):
        wins = np.bincount(rows.arms, rows.trials * rows.means).round()
        return np.minimum(wins, trials - wins)
    return np.minimum(trials / 3, np.bincount(rows.arms, rows.trials * (rows.means != 0)))
