"""From a table of rewards to the arms that it shows, allowing for its periods and its groups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, warn
from jaxbandit._data import (
    MISSING,
    Codes,
    Grouping,
    Groups,
    Kind,
    Periods,
    Rows,
    Source,
    Table,
    data_columns,
    days,
    group_codes,
    is_period,
    is_row_number,
    names_a_group,
    read_table,
    readings,
    tells_time,
    without_totals,
    words_of,
)
from jaxbandit._studies.observed.arms import Observed, with_means
from jaxbandit._studies.observed.layouts import (
    FOR_SUMMARIES,
    Choices,
    Layout,
    Observations,
    checked_choices,
    layout_of,
    resampled,
    stacked,
)
from jaxbandit.bandits import Bernoulli

_FEW_GAPS = 0.05  # of the rows


def observe(
    source: Source, columns: dict[str, str | None], wide: bool, choices: Choices
) -> Observed:
    """`columns` has the column for each role, such as "arm", or None."""
    if not checks.flag("wide", wide):
        otherwise = " For a column per arm, use --wide (in Python, wide=True)."
        return _from_rows(layout_of(source, columns, choices, otherwise))
    if named := [role for role, name in columns.items() if name is not None]:
        raise InputError(f"In a wide table each column is an arm: leave out {', '.join(named)}")
    return _from_columns(source, checked_choices(choices, named))


def grouping_of(layout: Layout, table: Table, arms: Groups, rows: Rows) -> Grouping:
    """By the column, such as that of the users, whose rows go together the most."""
    groupings = (
        Grouping.of(rows, name, group_codes(table, name)[arms.rows])
        for name in table.others([*layout.keys, *layout.figures])
        if layout.choices.weighs_evidence and names_a_group(name) and not is_row_number(table, name)
    )
    return max(groupings, key=lambda each: each.inflation, default=Grouping())


def _from_rows(layout: Layout) -> Observed:
    choices, table = layout.choices, layout.table()
    arms, rows = layout.rows(table)
    bandit, grouping = layout.pooled(arms.names, rows), grouping_of(layout, table, arms, rows)
    if layout.period is not None:
        return Observed.by_period(bandit, Periods.of(table, layout.period, arms, rows), grouping)
    others = table.others([*layout.keys, *layout.figures])
    find_strata = _strata_of_log if isinstance(layout, Observations) else _strata_of_sums
    strata = {} if choices.pool else find_strata(table, arms, others)
    cells, are_coins = rows.cells(), isinstance(bandit, Bernoulli)
    sizes, details = cells.sizes[0], (rows, strata, are_coins, choices.minimise)
    if strata and (fair := readings.within_strata(table.source, arms.names, *details)):
        bandit, cells = with_means(bandit, fair.means), fair.cells
    return Observed(bandit, sizes, cells.p_value_of_lasting_gaps(are_coins, grouping), grouping)


def _from_columns(source: Source, choices: Choices) -> Observed:
    table = without_totals(read_table(source, others=True, **choices.reading))
    periods = [name for name in table.others([]) if is_period(name)]
    periods = [name for name in periods if " " not in words_of(name)]  # not "day care"
    columns, kinds = data_columns(table, periods, also=[Kind.SERIAL])
    kinds |= dict.fromkeys(periods, Kind.TIME)
    left_out = ", ".join(f"{name!r} ({kind})" for name, kind in kinds.items())
    if not columns:
        raise InputError(f"{table.source} has no column of numbers: left out {left_out}")
    if left_out:
        warn(f"These columns are not arms: {left_out}.")
    rows = stacked(table, columns, choices)
    if np.bincount(rows.arms).max() == 1:
        raise InputError(f"{table.source} has one row, so the noise is unknown. {FOR_SUMMARIES}")
    bandit, cells = resampled(list(columns), rows), rows.cells()
    return Observed(bandit, cells.sizes[0], cells.p_value(isinstance(bandit, Bernoulli)))


def _is_complete(table: Table, arms: Groups, column: str) -> bool:
    codes, texts = table.labels(column)
    return np.isin(texts, MISSING)[codes[arms.rows]].mean() <= _FEW_GAPS


def _strata(table: Table, arms: Groups, columns: Sequence[str]) -> dict[str | None, Codes]:
    return {name: days(table, name)[0][arms.rows] for name in columns}


def _strata_of_log(table: Table, arms: Groups, columns: list[str]) -> dict[str | None, Codes]:
    """A time that some rows lack, such as that of a purchase, may follow from the reward."""
    times = [name for name in columns if tells_time(name, table.first_cells(name))]
    return _strata(table, arms, [name for name in times if _is_complete(table, arms, name)])


def _strata_of_sums(table: Table, arms: Groups, columns: list[str]) -> dict[str | None, Codes]:
    """Any column may say what a row sums up. With none, an arm's rows may still be in order."""
    times = [name for name in columns if tells_time(name, table.first_cells(name))]
    rest = _strata(table, arms, [name for name in columns if name not in times])
    strata = _strata(table, arms, times)
    strata |= {name: codes for name, codes in rest.items() if _is_a_key(codes, arms)}
    if np.ptp(np.bincount(arms.codes)) == 0:
        strata[None] = pd.Series(0, arms.codes).groupby(level=0).cumcount().to_numpy()
    return strata


def _is_a_key(strata: Codes, arms: Groups) -> bool:
    """A segment has as many rows for one arm as for another. A rate or a revenue has not."""
    by_stratum = pd.Series(0, [strata, arms.codes]).groupby(level=[0, 1]).size().groupby(level=0)
    is_matched = (by_stratum.size() > 1) & (by_stratum.min() == by_stratum.max())
    return by_stratum.sum()[is_matched].sum() >= 2 / 3 * len(strata)
