"""A log's rows, read and checked."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit import _data
from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._data import (
    Chooser,
    Codes,
    Counted,
    Features,
    Name,
    Source,
    Table,
    as_counts,
    column_of_trials,
    days,
    find_column,
    group_codes,
    heads_batches,
    names_a_group,
    read_features,
    read_table,
    require_successes,
    sorted_labels,
    unnamed_rows,
    without_codes,
    without_totals,
)

FOLDS = 5

_LARGEST_REWARD, _LEAST_CHANCE = 1e50, 1e-12
_FEWEST_GROUPS = 8


class Columns(NamedTuple):
    """With `trials`, the `reward` is their successes. With no `probability`, an arm's chance is
    its share of its `period`'s decisions, or else the same for all.
    """

    arm: str
    reward: str
    trials: str | None = None
    probability: str | None = None
    period: str | None = None


@dataclasses.dataclass(frozen=True)
class Rows:
    """Each array has an entry for each record, which stands for `repeats` equal decisions.

    A row of the table is one record or, if it holds counts, one for each reward and fold. `origins`
    has a record's row, `places` its arm's place in `arms`, and `folds` the part of the log that a
    model of its reward must not see. `read` reads the source again.
    """

    table: Table
    columns: Columns
    arms: list[Name]
    origins: Codes
    places: Codes
    rewards: Floats
    chances: Floats
    repeats: Floats
    folds: Codes
    groups: Mapping[str, Codes]  # by which the decisions may go together
    read: Callable[..., Table]
    index: pd.Index  # of the data frame, or of the one that pandas would read from the file

    @functools.cached_property
    def counts(self) -> Codes:
        """The decisions for each arm."""
        return np.bincount(self.places, self.repeats).astype(np.intp)

    @functools.cached_property
    def of_each_arm(self) -> list[Codes]:
        ends = np.bincount(self.places).cumsum()
        return np.split(np.argsort(self.places, kind="stable"), ends[:-1])

    @functools.cached_property
    def are_clicks(self) -> bool:
        return bool(((self.rewards == 0) | (self.rewards == 1)).all())

    @functools.cached_property
    def are_even(self) -> bool:
        """Whether every probability is 1/K, but for rounding, so that each arm was always there."""
        even = 1 / len(self.arms)
        return not np.ptp(self.chances) and abs(self.chances[0] - even) <= min(0.005, even / 10)

    @property
    def reward_range(self) -> tuple[float, float]:
        """A log with no click could still have had one."""
        least, most = (0, 1) if self.are_clicks else (self.rewards.min(), self.rewards.max())
        return float(least), float(most)

    def mean(self, values: Floats) -> float:
        """Over the decisions."""
        return float(self.repeats @ values / self.counts.sum())

    def locate(self, row: int | np.intp) -> str:
        return self.table.locate(self.table.cells.index[row])

    def further(self, names: Sequence[str], others: bool | Chooser = False) -> Table:
        """The same rows, with more columns. Most logs have many that are never needed."""
        own = {find_column(self.table.columns, name, self.table.source) for name in self._own}
        for name in names:
            if find_column(self.table.columns, name, self.table.source) in own:
                raise InputError(
                    f"Column {name!r} is the log's own arm, reward or probability: name another"
                )
        table = self.read(labels=[self.columns.arm, *names], others=others)
        if not self.table.cells.index.isin(table.cells.index).all():
            raise InputError(f"{table.source} has changed since it was read: make the Log again")
        return dataclasses.replace(table, cells=table.cells.loc[self.table.cells.index])

    def features(self, names: Sequence[str] | None, categories: Sequence[str]) -> Features:
        """For each row: of these columns, or of all those that are not the log's own."""
        table = self.further(names or (), names is None)
        chosen = names or table.others(self._own)
        found = read_features(table, chosen, categories, are_named=bool(names))
        if self.columns.trials is None:
            found.check_for_copies(self.rewards, "the reward", bool(names))
            found.check_for_copies(self.places, "the arm", bool(names))
        return found

    @property
    def _own(self) -> list[str]:
        return [name for name in self.columns._replace(period=None) if name is not None]


def read_rows(
    source: Source,
    options: Mapping[str, object],
    columns: Columns,
    empty_as: float | str | None,
    context: Sequence[str],
    cumulative: bool | None,
) -> Rows:
    """`options` are for `read_table`. `cumulative` is None if the counts must show it."""
    arm, reward, trials, probability, period = columns
    numbers = [name for name in (reward, trials, probability) if name is not None]
    source = source.copy(deep=False) if isinstance(source, pd.DataFrame) else source
    again = functools.partial(read_table, source, numbers=numbers, **options)
    labels = [arm, *dict.fromkeys([period, *context] if period else [])]
    if trials is None:
        table = again(labels=labels, others=lambda name, _: names_a_group(name))
        table = without_totals(table, arm, numbers)
        sizes = np.ones(len(table.cells))
    else:
        table = as_counts(again(labels=labels, others=True), arm, reward, trials)
        sizes = without_codes(table, trials, table.numbers(trials), arm, are_counts=True)
    table.refuse(unnamed_rows(table, arm), arm, "names no arm. Fill it in or delete the row.")
    if trials is None and (counted := column_of_trials(table, arm, reward, again)):
        raise InputError(
            f"{table.source} is a table of counts, and has no row for each decision. Give "
            f"--successes {reward} --trials {counted} (in Python, successes= and trials=)."
        )
    rewards = _rewards(table, columns, sizes, empty_as)
    is_kept = ~np.isnan(rewards) & (sizes > 0)
    table, rewards, sizes = table.only(is_kept), rewards[is_kept], sizes[is_kept]
    if trials is not None and len(sizes):
        rewards, sizes = _increments(table, columns, rewards, sizes, cumulative)
        table, rewards, sizes = table.only(sizes > 0), rewards[sizes > 0], sizes[sizes > 0]
    if sizes.sum() < 2:
        raise InputError(f"{table.source} has too few rows: a log has one for each decision")
    places, arms = sorted_labels(*table.groups(arm, np.ones(len(sizes), bool), arm)[1:])
    checks.storable(f"Column {arm!r}", arms)
    if len(arms) < 2:
        raise InputError(
            f"Every row of {table.source} has {arm} {arms[0]!r}: give the arms' column"
        )

    chances = np.full(len(places), 1 / len(arms))
    if probability is not None:
        chances = _chances(table, probability)
    elif period is not None:
        chances = _shares(table, labels[1:], places, sizes)
    origins, rewards, repeats, folds = _records(rewards, None if trials is None else sizes)
    groups = {
        name: codes[origins]
        for name in filter(names_a_group, table.others([arm, *numbers]))
        if _FEWEST_GROUPS <= (codes := group_codes(table, name)).max() + 1 < sizes.sum()
    }
    index = pd.RangeIndex(len(places))
    if isinstance(source, pd.DataFrame):
        index = source.index[table.cells.index]
    records = origins, places[origins], rewards, chances[origins], repeats, folds
    return Rows(table, columns, arms, *records, groups, again, index)


def _rewards(table: Table, columns: Columns, sizes: Floats, empty_as: float | str | None) -> Floats:
    """NaN in the rows to skip."""
    arm, reward, trials = columns[:3]
    given = table.numbers(reward)
    rewards = without_codes(
        table, reward, given, arm, are_counts=trials is not None, are_rewards=True
    )
    if isinstance(empty_as, float):  # a code for no data is no blank that could mean 0
        rewards = np.where(np.isnan(given), empty_as, rewards)
    table.refuse(
        np.isnan(rewards) & (sizes > 0) & (empty_as is None),
        reward,
        "is no reward, and leaving its row out could bias the estimates. If it means that nothing "
        "was earned, give --empty-as 0. If it is unknown, give --empty-as skip (in Python, "
        'empty_as=0 or empty_as="skip").',
    )
    table.refuse(np.abs(rewards) > _LARGEST_REWARD, reward, "would overflow: use a larger unit.")
    if trials is not None:
        require_successes(table, reward, trials, rewards, sizes)
    return rewards


def _increments(
    table: Table, columns: Columns, wins: Floats, tries: Floats, cumulative: bool | None
) -> tuple[Floats, Floats]:
    """Each row's own successes and trials."""
    codes, names = table.labels(columns.arm)
    codes, used = pd.factorize(codes)
    arms = _data.Groups(np.ones(len(codes), bool), codes, [names[code] for code in used])
    figures = [name for name in (columns.reward, columns.trials) if name is not None]
    named = [name for name in (columns.arm, columns.probability) if name is not None]
    rows = _data.Rows.counted(codes, tries, wins / tries)
    added = Counted(table, arms, rows, True, figures, named, columns.period).increments(cumulative)
    return np.rint(added.trials * added.means), added.trials


def _records(rewards: Floats, trials: Floats | None) -> tuple[Codes, Floats, Floats, Codes]:
    """Their rows, rewards, repeats and folds. Folds in turn could fall in step with the arms."""
    rng, size = np.random.default_rng(0), len(rewards)
    if trials is None:
        return np.arange(size), rewards, np.ones(size), rng.permutation(size) % min(FOLDS, size)
    outcomes = np.stack([trials - rewards, rewards], axis=1).astype(np.int64)
    repeats = rng.multinomial(outcomes, np.full(FOLDS, 1 / FOLDS))
    origins, paid, folds = np.nonzero(repeats)
    return origins, paid.astype(float), repeats[repeats > 0].astype(float), pd.factorize(folds)[0]


def _chances(table: Table, column: str) -> Floats:
    chances = table.numbers(column)
    table.refuse(
        np.isnan(chances), column, "is no probability. Fill it in from the logging policy."
    )
    table.refuse(
        chances < _LEAST_CHANCE,
        column,
        "cannot be the probability of an arm that was chosen, which is above 0. If it was rounded, "
        "export it with more digits.",
    )
    table.refuse(
        chances > 1 + 1e-6,
        column,
        "is above 1, so it is no probability. If the column holds percentages, write them with a "
        "% sign, or divide them by 100. If it holds weights, give their inverses.",
    )
    return np.minimum(chances, 1)


def _shares(table: Table, strata: Sequence[str], places: Codes, sizes: Floats) -> Floats:
    """Each row's arm's share of the decisions in its period, the first of `strata`, and context."""
    are_batches = heads_batches(table, strata[0], places, are_pulls=bool((sizes == 1).all()))
    periods = table.labels(strata[0]) if are_batches else days(table, strata[0])
    keys = [periods[0], *(table.labels(name)[0] for name in strata[1:])]
    trials = pd.Series(sizes)
    own, whole = (trials.groupby(by).transform("sum") for by in ([*keys, places], keys))
    return (own / whole).to_numpy()
