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
from jaxbandit.bandits._posterior import posterior


class Observed(NamedTuple):
    """A bandit, and the number of observations behind each of its arms."""

    bandit: Bernoulli | Empirical | Gaussian
    sizes: np.ndarray

    def reversed(self) -> "Observed":
        """The bandit whose best arm is this one's worst: it pays 1 − x for 0/1 rewards, or −x."""
        bandit = self.bandit
        if isinstance(bandit, Bernoulli):
            return self._replace(bandit=Bernoulli(1 - bandit.means, names=bandit.names))
        if isinstance(bandit, Gaussian):
            return self._replace(bandit=Gaussian(-bandit.means, bandit.stds, names=bandit.names))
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
