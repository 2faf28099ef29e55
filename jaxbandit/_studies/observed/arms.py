"""Arms as they were observed, and how sure that leaves their order."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._data import LEVEL, Grouping, Periods
from jaxbandit._protocol.bandit import Bandit
from jaxbandit._studies.observed.period_posterior import posterior_of_periods
from jaxbandit._studies.observed.posterior import posterior
from jaxbandit.bandits import Bernoulli, Empirical, Gaussian, Piecewise

ObservedArms = Bernoulli | Empirical | Gaussian


class Observed(NamedTuple):
    """A bandit, the observations behind each of its arms, and the p-value of equal arms."""

    bandit: ObservedArms
    sizes: np.ndarray
    p_value: float
    grouping: Grouping = Grouping()
    periods: Periods | None = None

    @classmethod
    def by_period(cls, pooled: ObservedArms, periods: Periods, grouping: Grouping) -> "Observed":
        """With each arm's mean taken as if it had got all of each period's traffic."""
        cells, are_coins = periods.cells, isinstance(pooled, Bernoulli)
        means, names = np.average(cells.means, 0, cells.sizes.sum(axis=1)), pooled.names
        if not (are_coins or cells.variances.any()):
            raise InputError(
                "No arm varies within a period, so its noise is unknown: use longer ones"
            )
        bandit = (
            Bernoulli(means, names=names)
            if are_coins
            else Gaussian(means, np.sqrt(cells.variances), names=names)
        )
        p_value = cells.p_value(are_coins, grouping)
        return cls(bandit, cells.sizes.sum(axis=0), p_value, grouping, periods)

    @property
    def arms_differ(self) -> bool:
        """Whether the data show it."""
        return self.p_value <= LEVEL

    def reversed(self) -> "Observed":
        """The bandit whose best arm is this one's worst: it pays 1 − x for 0/1 rewards, or −x."""
        bandit, periods = self.bandit, self.periods
        mirror = 1 if isinstance(bandit, Bernoulli) else 0
        if periods is not None:
            cells = periods.cells._replace(means=mirror - periods.cells.means)
            periods = periods._replace(cells=cells)
        if isinstance(bandit, Empirical):
            bandit = Empirical({a: -x for a, x in zip(bandit.names, bandit.samples, strict=True)})
        else:
            bandit = with_means(bandit, mirror - bandit.means)
        return self._replace(bandit=bandit, periods=periods)

    def under(self, truth: str, horizon: int | None = None) -> Bandit:
        """Periods are stretched or shrunk to any `horizon`."""
        is_observed = checks.choice("truth", truth, ("observed", "posterior")) == "observed"
        bandit, inflation = self.bandit, self.grouping.inflation
        if self.periods is None:
            return bandit if is_observed else posterior(bandit, self.sizes, inflation)
        cells, lengths = self.periods.cells, self.periods.lengths(horizon)
        law = ("bernoulli", 1.0) if isinstance(bandit, Bernoulli) else ("gaussian", bandit.stds)
        replayed = Piecewise(cells.means, lengths, *law, names=bandit.names)
        return replayed if is_observed else posterior_of_periods(replayed, cells, inflation)

    def estimates(self) -> tuple[Floats, Floats, Floats]:
        """Each arm's centre, its standard error, and the degrees of freedom of that error."""
        bandit, sizes, inflation = self.bandit, self.sizes, self.grouping.inflation
        if isinstance(bandit, Bernoulli):
            # Agresti and Caffo's, which stay honest for arms with no success.
            centres = (bandit.means * sizes + 1) / (sizes + 2)
            return centres, np.sqrt(inflation * centres * (1 - centres) / (sizes + 2)), sizes + 1e9
        freedom = np.maximum(sizes - 1, 1)
        variances = np.where(sizes > 1, inflation * bandit.stds**2 / freedom, math.inf)
        return bandit.means, np.sqrt(variances), freedom

    def rivals(self) -> list[int]:
        """The arms, best first, that a 95% interval does not separate from the leading arm."""
        leader, (centres, errors, freedom) = int(self.bandit.means.argmax()), self.estimates()
        quantile = special.stdtrit(np.minimum(freedom, freedom[leader]), 0.975)
        close = centres[leader] - centres <= quantile * np.hypot(errors, errors[leader])
        ranking = np.argsort(self.bandit.gaps, kind="stable")
        return [int(arm) for arm in ranking if close[arm] and arm != leader]


def with_means(bandit: ObservedArms, means: Floats) -> ObservedArms:
    if isinstance(bandit, Bernoulli):
        return Bernoulli(means.clip(0, 1), names=bandit.names)
    if isinstance(bandit, Gaussian):
        return Gaussian(means, bandit.stds, names=bandit.names)
    moves = zip(bandit.names, bandit.samples, means - bandit.means, strict=True)
    return Empirical({name: sample + shift for name, sample, shift in moves})
