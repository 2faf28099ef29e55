"""A log's rows, read and checked."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit.contextual._features import Features, read_features
from jaxbandit.contextual._names import Codes, Name, sorted_labels, unnamed_rows, without_total
from jaxbandit.tables import Source, Table, find_column, read_table, warn_of_codes

_IMPLAUSIBLE = 1e-6  # a p-value
_LARGEST_REWARD, _LEAST_CHANCE = 1e50, 1e-12
_FAR_TOO_FEW = 30  # times, where percentages without their sign would give 100
_ROUNDING = 0.005  # of a probability that was written with three digits
_TWO_DECIMALS = 0.0051  # the most that rounding to them adds


@dataclasses.dataclass(frozen=True)
class Rows:
    """`places` has each row's arm, by its place in `arms`. `read` reads the source again."""

    table: Table
    arms: list[Name]
    places: Codes
    rewards: Floats
    chances: Floats
    arm_column: str
    read: Callable[..., Table]
    index: pd.Index  # of the data frame, or of the one that pandas would read from the file

    @functools.cached_property
    def counts(self) -> Codes:
        return np.bincount(self.places)

    @functools.cached_property
    def of_each_arm(self) -> list[Codes]:
        return np.split(np.argsort(self.places, kind="stable"), self.counts.cumsum()[:-1])

    @functools.cached_property
    def are_clicks(self) -> bool:
        return bool(((self.rewards == 0) | (self.rewards == 1)).all())

    @property
    def reward_range(self) -> tuple[float, float]:
        """A log with no click could still have had one."""
        least, most = (0, 1) if self.are_clicks else (self.rewards.min(), self.rewards.max())
        return float(least), float(most)

    def locate(self, row: int | np.intp) -> str:
        return self.table.locate(self.table.cells.index[row])

    def further(self, names: Sequence[str], others: bool = False) -> Table:
        """The same rows, with more columns. Most logs have many that are never needed."""
        for name in names:
            if find_column(self.table.columns, name, self.table.source) in self.table.cells:
                raise ValueError(
                    f"Column {name!r} is the log's own arm, reward or probability: name another"
                )
        table = self.read(labels=[self.arm_column, *names], others=others)
        if not self.table.cells.index.isin(table.cells.index).all():
            raise ValueError(f"{table.source} has changed since it was read: make the Log again")
        return dataclasses.replace(table, cells=table.cells.loc[self.table.cells.index])

    def features(self, names: Sequence[str] | None, categories: Sequence[str]) -> Features:
        """Of these columns, or of all those that are not the log's own."""
        table = self.further(names or (), names is None)
        own = [self.table.columns[place] for place in self.table.cells]
        found = read_features(table, names or table.others(own), categories, are_named=bool(names))
        found.warn_of_copies(self.rewards, "the reward")
        found.warn_of_copies(self.places, "the arm")
        return found

    def unevenness(self) -> str:
        """Why the arms cannot have been chosen uniformly, or ""."""
        least, most = self.chances.argmin(), self.chances.argmax()
        if self.chances[most] > self.chances[least] * (1 + 2 * _ROUNDING):
            return (
                f"{self.locate(least)} has a probability of {self.chances[least]:.4g}, and "
                f"{self.locate(most)} one of {self.chances[most]:.4g}"
            )
        if self.chances[least] > 1 / len(self.arms) + _TWO_DECIMALS:
            return (
                f"{self.locate(least)} has a probability of {self.chances[least]:.4g}, so not all "
                f"the {len(self.arms):,} arms were on offer in it, unless that is a percentage"
            )
        expected = self.counts.mean()
        misfit = 2 * special.xlogy(self.counts, self.counts / expected).sum()
        if special.chdtrc(len(self.arms) - 1, misfit) < _IMPLAUSIBLE:
            least, most = self.counts.argmin(), self.counts.argmax()
            return (
                f"arm {self.arms[most]!r} has {self.counts[most]:,} rows, and arm "
                f"{self.arms[least]!r} only {self.counts[least]:,}"
            )
        return ""

    def sortedness(self) -> str:
        """Why the rows of a uniform log cannot be in the order of its decisions, or ""."""
        size, repeats = len(self.places), np.count_nonzero(np.diff(self.places) == 0)
        if special.bdtrc(repeats - 1, size - 1, 1 / len(self.arms)) < _IMPLAUSIBLE:
            return f"{repeats:,} of the {size:,} rows have the same arm as the row before"
        rises = np.diff(self.rewards)
        if (rises >= 0).all() or (rises <= 0).all():
            ties = np.unique(self.rewards, return_counts=True)[1]
            log_chance = special.gammaln(ties + 1).sum() - special.gammaln(size + 1)
            if log_chance < np.log(_IMPLAUSIBLE):
                return "the rows are sorted by their rewards"
        return ""

    def misfit_of_chances(self) -> str:
        """If the probabilities are right, and any arm could be chosen anywhere, 1/p averages K."""
        inverses, n_arms = 1 / self.chances, len(self.arms)
        mean, error = inverses.mean(), inverses.std() / len(inverses) ** 0.5
        if mean < n_arms / _FAR_TOO_FEW:
            return (
                f"The probabilities of {self.table.source} suit about {mean:.4g} arms, and it has "
                f"{n_arms:,}. If they are percentages, write them with a % sign. Otherwise most "
                "arms were barred or rare in each row, and few other policies can be judged."
            )
        if mean - n_arms <= 5 * error + _ROUNDING * n_arms:
            return ""  # less is usual, where some arms are rare or barred
        return (
            f"The probabilities of {self.table.source} suit about {mean:.4g} arms, and it has "
            f"{n_arms:,}. Unless some arms were never logged, they are rounded or too small, or "
            "rows are missing, and ips is then too large."
        )


def read_rows(
    source: Source,
    options: dict[str, Any],
    arm: str,
    reward: str,
    probability: str | None,
    empty_as: float | None,
) -> Rows:
    """`options` are for `read_table`. With no `probability`, the log is a uniform one."""
    numbers = [reward] if probability is None else [reward, probability]
    source = source.copy(deep=False) if isinstance(source, pd.DataFrame) else source
    table = without_total(read_table(source, labels=[arm], numbers=numbers, **options), arm)
    if (size := len(table.cells)) < 2:
        raise ValueError(f"{table.source} has too few rows: a log has one for each decision")
    table.refuse(unnamed_rows(table, arm), arm, "names no arm. Fill it in or delete the row.")
    places, arms = sorted_labels(*table.groups(arm, np.ones(size, bool), arm)[1:])
    _checks.storable(f"Column {arm!r}", arms)
    if len(arms) < 2:
        raise ValueError(
            f"Every row of {table.source} has {arm} {arms[0]!r}: give the arms' column"
        )

    rewards = table.numbers(reward)
    if empty_as is not None:
        rewards = np.where(np.isnan(rewards), _checks.real("empty_as", empty_as), rewards)
    table.refuse(
        np.isnan(rewards),
        reward,
        "is no reward, and leaving its row out would bias the estimates. If it means that nothing "
        "was earned, give --empty-as 0 (in Python, empty_as=0).",
    )
    table.refuse(np.abs(rewards) > _LARGEST_REWARD, reward, "would overflow: use a larger unit.")
    warn_of_codes(table, reward, rewards)
    chances = np.full(len(places), 1 / len(arms))
    if probability is not None:
        chances = _chances(table, probability)

    index = (
        source.index[table.cells.index] if isinstance(source, pd.DataFrame) else pd.RangeIndex(size)
    )
    again = functools.partial(read_table, source, numbers=numbers, **options)
    return Rows(table, arms, places, rewards, chances, arm, again, index)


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
