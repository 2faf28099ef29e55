"""Reward laws. Each has `means`, `gaps`, `stds`, `names` and `n_arms`."""

from jaxbandit.bandits._bandit import Bandit
from jaxbandit.bandits._bernoulli import Bernoulli
from jaxbandit.bandits._empirical import Empirical
from jaxbandit.bandits._from_table import from_table
from jaxbandit.bandits._gaussian import Gaussian

__all__ = ["Bandit", "Bernoulli", "Empirical", "Gaussian", "from_table"]
