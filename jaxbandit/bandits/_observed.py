"""Arms as they were observed, and how sure that leaves their order."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from jaxbandit import _checks
from jaxbandit.bandits._bandit import Bandit
from jaxbandit.bandits._bernoulli import Bernoulli
from jaxbandit.bandits._empirical import Empirical
from jaxbandit.bandits._gaussian import Gaussian
from jaxbandit.bandits._periods import Periods
from jaxbandit.bandits._piecewise import Piecewise
from jaxbandit.bandits._posterior import posterior


class Observed(NamedTuple):
    """A bandit, and the number of observations behind each of its arms."""

    bandit: Bernoulli | Empirical | Gaussian
    sizes: np.ndarray
    periods: Periods | None = None

    def by(self, periods: Periods) -> "Observed":
        """With each arm's mean taken as if it had got all of each period's traffic."""
        means, names = np.average(periods.means, 0, periods.sizes.sum(axis=1)), self.bandit.names
        if isinstance(self.bandit, Bernoulli):
            return Observed(Bernoulli(means, names=names), self.sizes, periods)
        if not periods.stds.any():
            raise ValueError(
                "No arm varies within a period, so its noise is unknown: use longer ones"
            )
        return Observed(Gaussian(means, periods.stds, names=names), self.sizes, periods)

    def reversed(self) -> "Observed":
        """The bandit whose best arm is this one's worst: it pays 1 − x for 0/1 rewards, or −x."""
        bandit = self.bandit
        if self.periods is not None:
            mirror = 1 if isinstance(bandit, Bernoulli) else 0
            return self.by(self.periods._replace(means=mirror - self.periods.means))
        if isinstance(bandit, Bernoulli):
            return self._replace(bandit=Bernoulli(1 - bandit.means, names=bandit.names))
        if isinstance(bandit, Gaussian):
            return self._replace(bandit=Gaussian(-bandit.means, bandit.stds, names=bandit.names))
        negated = {name: -x for name, x in zip(bandit.names, bandit.samples, strict=True)}
        return self._replace(bandit=Empirical(negated))

    def under(self, truth: str, horizon: int | None = None) -> Bandit:
        """Periods are stretched or shrunk to any `horizon`."""
        is_observed = _checks.choice("truth", truth, ("observed", "posterior")) == "observed"
        if self.periods is None:
            return self.bandit if is_observed else posterior(self.bandit, self.sizes)
        if not is_observed:
            raise ValueError("There is no posterior for periods: leave out truth, or period")
        means, lengths, names = self.periods.means, self.periods.lengths(horizon), self.bandit.names
        if isinstance(self.bandit, Bernoulli):
            return Piecewise(means, lengths, names=names)
        return Piecewise(means, lengths, "gaussian", self.bandit.stds, names=names)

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
