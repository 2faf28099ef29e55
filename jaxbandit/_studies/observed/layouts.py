"""The layouts of a table of rewards, which of them the arguments ask for, and their rows."""

import abc
import dataclasses
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._data import (
    Chooser,
    Counted,
    Groups,
    Rows,
    Source,
    Table,
    are_cumulative,
    as_counts,
    column_of_trials,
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
from jaxbandit._studies.observed.arms import ObservedArms
from jaxbandit.bandits import Bernoulli, Empirical, Gaussian

_AVERAGE = re.compile(r"\b(mean|avg|average|rate|ctr|cvr|arpu)\b")
FOR_SUMMARIES = (
    "For a summary, use --mean, --sd and --trials, or --successes and --trials (in Python, mean= "
    "and so on)."
)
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


@dataclasses.dataclass(frozen=True)
class Layout(abc.ABC):
    """A table with a column that names the arms. `figures` are its columns of numbers."""

    source: Source
    choices: Choices
    arm: str
    period: str | None
    figures: list[str]

    @property
    def keys(self) -> list[str]:
        return [self.arm] if self.period is None else [self.arm, self.period]

    @abc.abstractmethod
    def table(self) -> Table:
        """Without its totals, and without the rows that have a code for no data."""

    @abc.abstractmethod
    def rows(self, table: Table) -> tuple[Groups, Rows]:
        """The usable ones of that table, or of a part of it."""

    @abc.abstractmethod
    def pooled(self, names: Sequence[str], rows: Rows) -> ObservedArms:
        """What the rows add up to."""

    def are_coins(self, rows: Rows) -> bool:
        return False

    def read(self, others: bool | Chooser = True, **columns: Sequence[str]) -> Table:
        wanted = {"labels": self.keys, "numbers": self.figures} | columns
        return read_table(self.source, others=others, **wanted, **self.choices.reading)

    def _increments(self, table: Table, arms: Groups, rows: Rows) -> Rows:
        """The same rows, unless they are running totals."""
        choices, coins = self.choices, self.are_coins(rows)
        counted = Counted(table, arms, rows, coins, self.figures, [self.arm], self.period)
        cumulative = are_cumulative(choices.cumulative, choices.pool, has_trials=True)
        return counted.increments(cumulative, choices.minimise)


class Observations(Layout):
    """A row has one reward."""

    def table(self) -> Table:
        def is_telling(name: str, cells: Sequence[str]) -> bool:
            is_group = self.choices.weighs_evidence and names_a_group(name)
            return is_group or (not (self.period or self.choices.pool) and tells_time(name, cells))

        table = without_totals(self.read(is_telling), self.arm, self.figures)
        return _without_coded_rows(table, self.arm, self.figures)

    def rows(self, table: Table) -> tuple[Groups, Rows]:
        arm, (reward,), choices = self.arm, self.figures, self.choices
        rewards = _rewards(table, arm, reward, None, choices)
        arms = table.groups(arm, ~np.isnan(rewards), reward, _advice(rewards, choices))
        rows = Rows.single(arms.codes, rewards[arms.rows])
        if len(table.cells) == len(arms.names) > 1:
            complaint = (
                f"{table.source} has one value of {reward!r} for each arm, so their noise is "
                f"unknown. A log needs a row for each observation. {FOR_SUMMARIES}"
            )
            if not _are_coins(rows.means):
                raise InputError(complaint)
            warn(complaint)  # 0s and 1s are no averages, only very few
        if not choices.pool and (trials := column_of_trials(table, arm, reward, self.read)):
            _refuse_if_rates_disagree(table, arms, rows, self.read(), trials, choices)
        size = next(filter(names_trials, table.columns), None)
        if size and _AVERAGE.search(words_of(reward)):
            warn(
                f"Each row of {table.source} is taken for one pull, but {reward!r} looks like an "
                f"average over {size!r}, which is far less noisy. {FOR_SUMMARIES}"
            )
        return arms, rows

    def pooled(self, names: Sequence[str], rows: Rows) -> ObservedArms:
        return resampled(names, rows)

    def are_coins(self, rows: Rows) -> bool:
        return _are_coins(rows.means)


class Counts(Layout):
    """A row has its successes and its trials."""

    def table(self) -> Table:
        fill = self.choices.empty_as
        if isinstance(fill, float) and (fill < 0 or not fill.is_integer()):
            raise InputError(f"empty_as must be a count of successes, such as 0, got {fill:g}")
        table = as_counts(self.read(), self.arm, *self.figures)
        return _without_coded_rows(table, self.arm, [], self.figures)

    def rows(self, table: Table) -> tuple[Groups, Rows]:
        arm, (successes, trials), choices = self.arm, self.figures, self.choices
        tries = table.numbers(trials)
        require_successes(table, successes, trials, table.numbers(successes), tries)
        wins = _rewards(table, arm, successes, tries, choices)
        require_successes(table, successes, trials, wins, tries)
        usable, lacking = ~np.isnan(wins) & (tries > 0), f"{successes} or no {trials}"
        is_open = choices.empty_as is None and (np.isnan(wins) & (tries > 0)).any()
        arms = table.groups(arm, usable, lacking, _FOR_ZEROS if is_open else "")
        rows = Rows.counted(arms.codes, tries[usable], wins[usable] / tries[usable])
        return arms, self._increments(table, arms, rows)

    def pooled(self, names: Sequence[str], rows: Rows) -> ObservedArms:
        wins = np.bincount(rows.arms, np.rint(rows.trials * rows.means))
        return Bernoulli(wins / np.bincount(rows.arms, rows.trials), names=names)

    def are_coins(self, rows: Rows) -> bool:
        return True


class Summaries(Layout):
    """A row has a mean, a standard deviation and its trials."""

    def table(self) -> Table:
        mean, sd, trials = self.figures

        def require_possible(table: Table) -> None:
            table.require_counts(trials, abs(table.numbers(trials)))
            table.numbers(mean), table.numbers(sd)

        table = self.read().settled_by(require_possible)
        table = without_totals(table, self.arm, [trials], counted=True)
        return _without_coded_rows(table, self.arm, [mean], [sd, trials])

    def rows(self, table: Table) -> tuple[Groups, Rows]:
        arm, (mean, sd, trials) = self.arm, self.figures
        means, sds, counts = map(table.numbers, self.figures)
        table.require_counts(trials, counts)
        given = ~np.isnan(means)
        table.refuse(sds < 0, sd, "is negative, so it is no standard deviation.")
        table.refuse(given & np.isnan(counts), trials, "has a mean beside it. Fill it in.")
        table.refuse(given & np.isnan(sds) & (counts > 1), sd, "has a mean beside it. Fill it in.")
        arms = table.groups(arm, given & (counts > 0), f"{mean} or no {trials}")
        means, sds, counts = (column[arms.rows] for column in (means, np.nan_to_num(sds), counts))
        rows = Rows(arms.codes, counts, means, (counts - 1) * sds**2)
        return arms, self._increments(table, arms, rows)

    def pooled(self, names: Sequence[str], rows: Rows) -> ObservedArms:
        cells = rows.cells()
        if cells.sizes.min() < 2:
            raise InputError(
                f"Arm {names[int(cells.sizes.argmin())]!r} has one trial, so its noise is unknown: "
                "delete it"
            )
        # Weights that are exactly 1 leave the mean of an arm with one row as it was written.
        means = np.bincount(rows.arms, rows.trials / cells.sizes[0, rows.arms] * rows.means)
        return Gaussian(means, np.sqrt(cells.variances), names=names)


_LAYOUTS: dict[tuple[str, ...], type[Layout]] = {
    ("reward",): Observations,
    ("successes", "trials"): Counts,
    ("mean", "sd", "trials"): Summaries,
}


def layout_of(
    source: Source, columns: Mapping[str, str | None], choices: Choices, otherwise: str = ""
) -> Layout:
    """`columns` has the column for each role, such as "arm", or None."""
    named = {role: name for role, name in columns.items() if name is not None}
    choices = checked_choices(choices, named)
    for roles, kind in _LAYOUTS.items():
        if named.keys() - {"period"} == {"arm", *roles}:
            figures = [named[role] for role in roles]
            return kind(source, choices, named["arm"], named.get("period"), figures)
    given = ", ".join(f"{role}={name!r}" for role, name in named.items()) or "none"
    raise InputError(
        "Name the arm column (--arm), and either the reward column, or the successes and the "
        f"trials columns, or the mean, sd and trials columns.{otherwise} Got {given}."
    )


def checked_choices(choices: Choices, named: Collection[str]) -> Choices:
    choices = choices._replace(empty_as=checks.empty_as(choices.empty_as))
    if isinstance(choices.empty_as, float) and "mean" in named:
        raise InputError(
            "empty_as is for a column of rewards or successes: fill these cells in the file"
        )
    are_cumulative(choices.cumulative, choices.pool, "trials" in named)
    return choices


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


def stacked(table: Table, columns: Mapping[str, Floats], choices: Choices) -> Rows:
    """Columns may differ in length, so only the gaps within one are empty rewards."""
    samples = []
    for name, values in columns.items():
        within = np.arange(len(values)) <= np.flatnonzero(~np.isnan(values))[-1]
        is_code = ~np.isnan(values) & np.isnan(without_codes(table, name, values, are_rewards=True))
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
        known = without_codes(table, name, values, arm, are_counts=name in counts, are_rewards=True)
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


def resampled(names: Sequence[str], rows: Rows) -> ObservedArms:
    sizes = np.bincount(rows.arms)
    if _are_coins(rows.means):
        return Bernoulli(np.bincount(rows.arms, rows.means) / sizes, names=names)
    # NumPy sorts small integers in linear time.
    order = np.argsort(rows.arms.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return Empirical(
        dict(zip(names, np.split(rows.means[order], sizes.cumsum()[:-1]), strict=True))
    )
