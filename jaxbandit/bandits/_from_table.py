"""A bandit from a log of rewards, or from each arm's successes and trials."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit.bandits._bandit import Bandit
from jaxbandit.bandits._bernoulli import Bernoulli
from jaxbandit.bandits._empirical import Empirical
from jaxbandit.bandits._posterior import posterior
from jaxbandit.tables import Groups, Source, Table, read_table


class Observed(NamedTuple):
    """A bandit, and the number of observations behind each of its arms."""

    bandit: Bernoulli | Empirical
    sizes: np.ndarray

    def reversed(self) -> "Observed":
        """The bandit whose best arm is this one's worst: it pays 1 − x for 0/1 rewards, or −x."""
        bandit = self.bandit
        if isinstance(bandit, Bernoulli):
            return self._replace(bandit=Bernoulli(1 - bandit.means, names=bandit.names))
        negated = {name: -x for name, x in zip(bandit.names, bandit.samples, strict=True)}
        return self._replace(bandit=Empirical(negated))

    def under(self, truth: str) -> Bandit:
        if _checks.choice("truth", truth, ("observed", "posterior")) == "observed":
            return self.bandit
        return posterior(self.bandit, self.sizes)

    def rivals(self) -> list[int]:
        """The arms, best first, that a 95% interval does not separate from the leading arm."""
        bandit, sizes = self.bandit, self.sizes
        leader = int(bandit.means.argmax())
        if isinstance(bandit, Bernoulli):
            # Agresti and Caffo's interval, which stays honest for arms with no success.
            centres = (bandit.means * sizes + 1) / (sizes + 2)
            variances = centres * (1 - centres) / (sizes + 2)
            quantile = special.ndtri(0.975)
        else:
            # Welch's interval, with the cautious degrees of freedom of the smaller sample.
            centres, freedom = bandit.means, np.maximum(sizes - 1, 1)
            variances = np.where(sizes > 1, bandit.stds**2 / freedom, math.inf)
            quantile = special.stdtrit(np.minimum(freedom, freedom[leader]), 0.975)
        close = centres[leader] - centres <= quantile * np.sqrt(variances + variances[leader])
        ranking = np.argsort(bandit.gaps, kind="stable")
        return [int(arm) for arm in ranking if close[arm] and arm != leader]


def from_table(
    source: Source,
    *,
    arm: str,
    reward: str | None = None,
    successes: str | None = None,
    trials: str | None = None,
    truth: str = "observed",
    decimal: str | None = None,
    encoding: str | None = None,
) -> Bandit:
    """A bandit whose arms behave as they did in a file (CSV or .xlsx) or a data frame.

    With `reward`, each row is one observation, and the bandit is `Empirical`, or `Bernoulli` if
    every reward is 0 or 1. With `successes` and `trials`, the rows of an arm are added up, and the
    bandit is `Bernoulli` with means Σ successes / Σ trials. Arms are named by the text in column
    `arm`, in order of first appearance. Rows with no reward are skipped, with a warning.

    Observed means overstate the gaps. With `truth="posterior"`, each run draws its means from a
    posterior that shrinks them towards each other, and the bandit is a `FromPrior`.

    `decimal` ("." or ",") settles a number such as 1,234. `encoding` is for files not in UTF-8.

    >>> import pandas as pd
    >>> test = pd.DataFrame({"page": ["a", "b"], "sales": [30, 20], "visits": [1000, 500]})
    >>> from_table(test, arm="page", successes="sales", trials="visits").means
    array([0.03, 0.04])
    """
    return observe(source, arm, reward, successes, trials, decimal, encoding).under(truth)


def observe(
    source: Source,
    arm: str,
    reward: str | None,
    successes: str | None,
    trials: str | None,
    decimal: str | None,
    encoding: str | None,
) -> Observed:
    counted = [column for column in (successes, trials) if column is not None]
    if len(counted) != (2 if reward is None else 0):
        raise ValueError(
            "Name either the reward column, or both the successes and the trials columns; "
            f"got reward={reward!r}, successes={successes!r}, trials={trials!r}"
        )
    numbers = counted if reward is None else [reward]
    table = read_table(source, labels=[arm], numbers=numbers, decimal=decimal, encoding=encoding)
    table = table.without_totals(arm, numbers)
    return _from_counts(table, arm, *counted) if reward is None else _from_log(table, arm, reward)


def _from_log(table: Table, arm: str, reward: str) -> Observed:
    rewards = table.numbers(reward)
    arms = table.groups(arm, usable=~np.isnan(rewards), lacking=reward)
    rewards = rewards[arms.rows]
    sizes = np.bincount(arms.codes)
    if np.all((rewards == 0) | (rewards == 1)):
        return _bernoulli(arms, rewards, sizes)
    # NumPy sorts small integers in linear time.
    order = np.argsort(arms.codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    samples = np.split(rewards[order], np.cumsum(sizes)[:-1])
    return Observed(Empirical(dict(zip(arms.names, samples, strict=True))), sizes)


def _from_counts(table: Table, arm: str, successes: str, trials: str) -> Observed:
    wins, tries = table.counts(successes), table.counts(trials)
    table.refuse(wins > tries, successes, f"is more than its {trials!r}. Are the two swapped?")
    table.refuse((wins > 0) & np.isnan(tries), trials, "has successes beside it. Fill it in.")
    usable = ~np.isnan(wins) & (tries > 0)
    arms = table.groups(arm, usable=usable, lacking=f"{successes} or no {trials}")
    return _bernoulli(arms, wins[arms.rows], np.bincount(arms.codes, tries[arms.rows]))


def _bernoulli(arms: Groups, wins: Floats, sizes: np.ndarray) -> Observed:
    return Observed(Bernoulli(np.bincount(arms.codes, wins) / sizes, names=arms.names), sizes)
