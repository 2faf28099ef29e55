"""The four layouts of a table of rewards, and which of them the arguments ask for."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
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
    as_counts,
    column_of_trials,
    data_columns,
    days,
    group_codes,
    is_period,
    names_a_group,
    names_trials,
    read_table,
    readings,
    require_successes,
    tells_time,
    without_codes,
    without_totals,
    words_of,
)
from jaxbandit._studies.observed.arms import Observed, ObservedArms, with_means
from jaxbandit.bandits import Bernoulli, Empirical, Gaussian

_AVERAGE = re.compile(r"\b(mean|avg|average|rate|ctr|cvr|arpu)\b")
_FOR_SUMMARIES = (
    "For a summary, use --mean, --sd and --trials, or --successes and --trials (in Python, mean= "
    "and so on)."
)
_FEW_GAPS = 0.05  # of the rows
_FOR_ZEROS = " If an empty cell means 0, use --empty-as 0 (in Python, empty_as=0)."


class Choices(NamedTuple):
    """How the user wants a table to be read. `reading` holds the options of `read_table`.

    Only a caller that `weighs_evidence` needs the columns by which rows may come in groups.
    """

    reading: Mapping[str, object]
    empty_as: float | str | None = None
    pool: bool = False
    cumulative: bool = False
    minimise: bool = False
    weighs_evidence: bool = True


def from_log(
    source: Source, choices: Choices, arm: str, reward: str, period: str | None = None
) -> Observed:
    def is_telling(name: str, cells: Sequence[str]) -> bool:
        is_group = choices.weighs_evidence and names_a_group(name)
        return is_group or (not (period or choices.pool) and tells_time(name, cells))

    keys = _named(arm, period)
    read = functools.partial(read_table, source, numbers=[reward], **choices.reading)
    table = without_totals(read(labels=keys, others=is_telling), arm, [reward])
    table = _without_coded_rows(table, arm, [reward])
    rewards = _rewards(table, arm, reward, None, choices)
    arms = table.groups(arm, ~np.isnan(rewards), reward, _advice(rewards, choices))
    rows = Rows.single(arms.codes, rewards[arms.rows])
    if len(table.cells) == len(arms.names) > 1:
        complaint = (
            f"{table.source} has one value of {reward!r} for each arm, so their noise is unknown. "
            f"A log needs a row for each observation. {_FOR_SUMMARIES}"
        )
        if not _are_coins(rows.means):
            raise InputError(complaint)
        warn(complaint)  # 0s and 1s are no averages, only very few
    if not choices.pool and (trials := column_of_trials(table, arm, reward, read)):
        _refuse_if_rates_disagree(
            table, arms, rows, read(labels=keys, others=True), trials, choices
        )
    size = next(filter(names_trials, table.columns), None)
    if size and _AVERAGE.search(words_of(reward)):
        warn(
            f"Each row of {table.source} is taken for one pull, but {reward!r} looks like an "
            f"average over {size!r}, which is far less noisy. {_FOR_SUMMARIES}"
        )
    others = table.others([*keys, reward])
    times = [name for name in others if tells_time(name, table.first_cells(name))]
    # A time that some rows lack, such as that of a purchase, may follow from the reward.
    strata = _strata(table, arms, [name for name in times if _is_complete(table, arms, name)])
    return _observed(
        _resampled(arms.names, rows), table, arms, rows, others, strata, period, choices
    )


def from_counts(
    source: Source,
    choices: Choices,
    arm: str,
    successes: str,
    trials: str,
    period: str | None = None,
) -> Observed:
    figures, empty_as = [successes, trials], choices.empty_as
    if isinstance(empty_as, float) and (empty_as < 0 or not empty_as.is_integer()):
        raise InputError(f"empty_as must be a count of successes, such as 0, got {empty_as:g}")
    keys = _named(arm, period)
    table = read_table(source, labels=keys, numbers=figures, others=True, **choices.reading)
    table = _without_coded_rows(as_counts(table, arm, *figures), arm, [], figures)
    tries = table.numbers(trials)
    require_successes(table, successes, trials, table.numbers(successes), tries)
    wins = _rewards(table, arm, successes, tries, choices)
    require_successes(table, successes, trials, wins, tries)
    usable, lacking = ~np.isnan(wins) & (tries > 0), f"{successes} or no {trials}"
    is_open = choices.empty_as is None and (np.isnan(wins) & (tries > 0)).any()
    arms = table.groups(arm, usable, lacking, _FOR_ZEROS if is_open else "")
    rows = Rows.counted(arms.codes, tries[usable], wins[usable] / tries[usable])
    if _are_running_totals(table, arms, rows, True, figures, choices):
        rows = readings.increments(rows)
    sizes = np.bincount(rows.arms, rows.trials)
    rates = np.bincount(rows.arms, np.rint(rows.trials * rows.means)) / sizes
    others = table.others([*keys, *figures])
    bandit, strata = Bernoulli(rates, names=arms.names), _strata_of_sums(table, arms, others)
    return _observed(bandit, table, arms, rows, others, strata, period, choices)


def from_summaries(
    source: Source,
    choices: Choices,
    arm: str,
    mean: str,
    sd: str,
    trials: str,
    period: str | None = None,
) -> Observed:
    def require_possible(table: Table) -> None:
        table.require_counts(trials, abs(table.numbers(trials)))
        table.numbers(mean), table.numbers(sd)

    keys, figures = _named(arm, period), [mean, sd, trials]
    table = read_table(source, labels=keys, numbers=figures, others=True, **choices.reading)
    table = without_totals(table.settled_by(require_possible), arm, [trials], counted=True)
    table = _without_coded_rows(table, arm, [mean], [sd, trials])
    means, sds, counts = map(table.numbers, figures)
    table.require_counts(trials, counts)
    given = ~np.isnan(means)
    table.refuse(sds < 0, sd, "is negative, so it is no standard deviation.")
    table.refuse(given & np.isnan(counts), trials, "has a mean beside it. Fill it in.")
    table.refuse(given & np.isnan(sds) & (counts > 1), sd, "has a mean beside it. Fill it in.")
    arms = table.groups(arm, given & (counts > 0), f"{mean} or no {trials}")
    means, sds, counts = (column[arms.rows] for column in (means, np.nan_to_num(sds), counts))
    rows = Rows(arms.codes, counts, means, (counts - 1) * sds**2)
    if _are_running_totals(table, arms, rows, False, figures, choices):
        rows = readings.increments(rows)
    cells = rows.cells()
    if cells.sizes.min() < 2:
        raise InputError(
            f"Arm {arms.names[cells.sizes.argmin()]!r} has one trial, so its noise is unknown: "
            "delete it"
        )
    # Weights that are exactly 1 leave the mean of an arm with one row as it was written.
    pooled = np.bincount(rows.arms, rows.trials / cells.sizes[0, rows.arms] * rows.means)
    bandit = Gaussian(pooled, np.sqrt(cells.variances), names=arms.names)
    others = table.others([*keys, *figures])
    strata = _strata_of_sums(table, arms, others)
    return _observed(bandit, table, arms, rows, others, strata, period, choices)


def from_columns(source: Source, choices: Choices) -> Observed:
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
    rows = _stacked(table, columns, choices)
    if np.bincount(rows.arms).max() == 1:
        raise InputError(f"{table.source} has one row, so the noise is unknown. {_FOR_SUMMARIES}")
    bandit, cells = _resampled(list(columns), rows), rows.cells()
    return Observed(bandit, cells.sizes[0], cells.p_value(isinstance(bandit, Bernoulli)))


def _refuse_if_rates_disagree(
    table: Table, arms: Groups, rows: Rows, whole: Table, trials: str, choices: Choices
) -> None:
    """Each row's reward is a count of successes, so an arm with more `trials` may seem better."""
    sizes = pd.Series(whole.numbers(trials), whole.cells.index)[table.cells.index[arms.rows]]
    sums, sign = np.bincount(rows.arms, rows.means), -1 if choices.minimise else 1
    by_row, by_trial = (
        arms.names[np.argmax(sign * sums / np.maximum(np.bincount(rows.arms, weights), 1))]
        for weights in (rows.trials, sizes.fillna(0))
    )
    if by_row != by_trial:
        raise InputError(
            f"The rewards in {table.source} look like counts of successes. {by_row!r} leads for "
            f"each row, but {by_trial!r} for each of its {trials!r}. For that, give --successes "
            "and --trials. If a row is one observation, give --pool (in Python, pool=True)."
        )


def _stacked(table: Table, columns: Mapping[str, Floats], choices: Choices) -> Rows:
    """Columns may differ in length, so only the gaps within one are empty rewards."""
    samples = []
    for name, values in columns.items():
        within = np.arange(len(values)) <= np.flatnonzero(~np.isnan(values))[-1]
        is_code = ~np.isnan(values) & np.isnan(without_codes(table, name, values))
        samples.append(values[within & ~is_code])
    arms = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    rows = Rows.single(arms, _filled(np.concatenate(samples), choices))
    gaps = np.isnan(rows.means)
    if choices.empty_as is None and gaps.any():
        are_coins = _are_coins(rows.means[~gaps])
        readings.refuse_telling_blanks(table.source, [*columns], rows, are_coins, choices.minimise)
        warn(
            f"Skipped {gaps.sum():,} empty cell{'s' * int(gaps.sum() > 1)} of {table.source}, the "
            f"first in column {[*columns][arms[gaps.argmax()]]!r}.{_FOR_ZEROS}"
        )
    return rows.only(~gaps)


def _without_coded_rows(
    table: Table, arm: str, amounts: Sequence[str], counts: Sequence[str] = ()
) -> Table:
    """A code for no data is no blank that could mean 0, so its row is simply left out."""
    for name in (*amounts, *counts):
        values = table.numbers(name)
        known = without_codes(table, name, values, arm, are_counts=name in counts)
        table = table.only(np.isnan(known) == np.isnan(values))
    return table


def _rewards(
    table: Table, arm: str, column: str, trials: Floats | None, choices: Choices
) -> Floats:
    """A column of rewards, or of the successes in `trials`, with NaN in the rows to skip."""
    values = table.numbers(column)
    if choices.empty_as is None and np.isnan(values).any():
        codes, names = table.checked_labels(arm)
        counts = np.ones(len(values)) if trials is None else trials
        usable = (np.array(names) != "")[codes] & (counts > 0)
        arms, means = codes[usable].astype(np.intp), values[usable] / counts[usable]
        if trials is None:
            rows, are_coins = Rows.single(arms, means), _are_coins(means[~np.isnan(means)])
        else:
            rows, are_coins = Rows.counted(arms, counts[usable], means), True
        where = f"Column {column!r} of {table.source}"
        readings.refuse_telling_blanks(where, names, rows, are_coins, choices.minimise)
    return _filled(values, choices)


def _filled(values: Floats, choices: Choices) -> Floats:
    fill = choices.empty_as
    return np.where(np.isnan(values), fill, values) if isinstance(fill, float) else values


def _advice(rewards: Floats, choices: Choices) -> str:
    """Programs often leave a reward of 0 empty. Then many cells are, or none holds a 0."""
    share = np.isnan(rewards).mean()
    is_likely = share > 0.5 or (share > 0.1 and not (rewards == 0).any())
    return _FOR_ZEROS if is_likely and choices.empty_as is None else ""


def _are_coins(rewards: Floats) -> bool:
    return bool(((rewards == 0) | (rewards == 1)).all())


def _resampled(names: Sequence[str], rows: Rows) -> ObservedArms:
    sizes = np.bincount(rows.arms)
    if _are_coins(rows.means):
        return Bernoulli(np.bincount(rows.arms, rows.means) / sizes, names=names)
    # NumPy sorts small integers in linear time.
    order = np.argsort(rows.arms.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return Empirical(
        dict(zip(names, np.split(rows.means[order], sizes.cumsum()[:-1]), strict=True))
    )


def _are_running_totals(
    table: Table, arms: Groups, rows: Rows, are_coins: bool, figures: list[str], choices: Choices
) -> bool:
    if not choices.cumulative:
        return not choices.pool and readings.look_like_running_totals(
            table, arms, rows, are_coins, choices.minimise, figures
        )
    added, wrong = readings.increments(rows), np.zeros(len(arms.rows), bool)
    wrong[arms.rows] = are_coins & (np.rint(added.trials * added.means) < 0)
    table.refuse(wrong, figures[0], "is less than in an earlier row, so it is no running total.")
    return True


def _is_complete(table: Table, arms: Groups, column: str) -> bool:
    codes, texts = table.labels(column)
    return np.isin(texts, MISSING)[codes[arms.rows]].mean() <= _FEW_GAPS


def _strata(table: Table, arms: Groups, columns: Sequence[str]) -> dict[str | None, Codes]:
    return {name: days(table, name)[0][arms.rows] for name in columns}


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


def _observed(
    bandit: ObservedArms,
    table: Table,
    arms: Groups,
    rows: Rows,
    others: Sequence[str],
    strata: Mapping[str | None, Codes],
    period: str | None,
    choices: Choices,
) -> Observed:
    """`bandit` is what the rows add up to."""
    groupings = (
        Grouping.of(rows, name, group_codes(table, name)[arms.rows])
        for name in others
        if choices.weighs_evidence and names_a_group(name)
    )
    grouping = max(groupings, key=lambda each: each.inflation, default=Grouping())
    if period is not None:
        return Observed.by_period(bandit, Periods.of(table, period, arms, rows), grouping)
    cells, are_coins = rows.cells(), isinstance(bandit, Bernoulli)
    sizes = cells.sizes[0]
    if (
        strata
        and not choices.pool
        and (
            fair := readings.within_strata(
                table.source, arms.names, rows, strata, are_coins, choices.minimise
            )
        )
    ):
        bandit, cells = with_means(bandit, fair.means), fair.cells
    return Observed(bandit, sizes, cells.p_value_of_lasting_gaps(are_coins, grouping), grouping)


def _named(arm: str, period: str | None) -> list[str]:
    return [arm] if period is None else [arm, period]


def observe(
    source: Source, columns: dict[str, str | None], wide: bool, choices: Choices
) -> Observed:
    """`columns` has the column for each role, such as "arm", or None."""
    named = {role: name for role, name in columns.items() if name is not None}
    choices = choices._replace(empty_as=checks.empty_as(choices.empty_as))
    if isinstance(choices.empty_as, float) and "mean" in named:
        raise InputError(
            "empty_as is for a column of rewards or successes: fill these cells in the file"
        )
    if checks.flag("pool", choices.pool) & checks.flag("cumulative", choices.cumulative):
        raise InputError("pool adds the rows up, and cumulative does not: give only one of them")
    if choices.cumulative and "trials" not in named:
        raise InputError("cumulative is for a table with a column of trials: leave it out")
    if checks.flag("wide", wide):
        if named:
            raise InputError(f"In a wide table each column is an arm: leave out {', '.join(named)}")
        return from_columns(source, choices)
    roles = named.keys() - {"period"}
    if roles == {"arm", "reward"}:
        return from_log(source, choices, **named)
    if roles == {"arm", "successes", "trials"}:
        return from_counts(source, choices, **named)
    if roles == {"arm", "mean", "sd", "trials"}:
        return from_summaries(source, choices, **named)
    given = ", ".join(f"{role}={name!r}" for role, name in named.items()) or "none"
    raise InputError(
        "Name the arm column (--arm), and either the reward column, or the successes and the "
        "trials columns, or the mean, sd and trials columns. For a column per arm, use --wide "
        f"(in Python, wide=True). Got {given}."
    )
