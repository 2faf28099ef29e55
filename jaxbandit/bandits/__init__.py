"""Reward laws. Each has `means`, `gaps`, `stds`, `names` and `n_arms`."""

from jaxbandit._protocol.bandit import Bandit
from jaxbandit._protocol.environment import Environment
from jaxbandit.bandits._changing import Drifting, Piecewise
from jaxbandit.bandits._custom import Custom
from jaxbandit.bandits._families import Bernoulli, Exponential, Gaussian, Poisson
from jaxbandit.bandits._from_prior import FromPrior
from jaxbandit.bandits._markov import Markov
from jaxbandit.bandits._other_laws import Beta, StudentT, Uniform
from jaxbandit.bandits._tables import Empirical, RewardTable, from_table

__all__ = [
    "Bandit",
    "Bernoulli",
    "Beta",
    "Custom",
    "Drifting",
    "Empirical",
    "Environment",
    "Exponential",
    "FromPrior",
    "Gaussian",
    "Markov",
    "Piecewise",
    "Poisson",
    "RewardTable",
    "StudentT",
    "Uniform",
    "from_table",
]
