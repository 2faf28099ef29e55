"""Reward laws. Each has `means`, `gaps`, `stds`, `names` and `n_arms`."""

from jaxbandit.bandits._bandit import Bandit
from jaxbandit.bandits._bernoulli import Bernoulli
from jaxbandit.bandits._beta import Beta
from jaxbandit.bandits._custom import Custom
from jaxbandit.bandits._drifting import Drifting
from jaxbandit.bandits._empirical import Empirical
from jaxbandit.bandits._environment import Environment
from jaxbandit.bandits._exponential import Exponential
from jaxbandit.bandits._from_prior import FromPrior
from jaxbandit.bandits._from_table import from_table
from jaxbandit.bandits._gaussian import Gaussian
from jaxbandit.bandits._markov import Markov
from jaxbandit.bandits._piecewise import Piecewise
from jaxbandit.bandits._poisson import Poisson
from jaxbandit.bandits._reward_table import RewardTable
from jaxbandit.bandits._student_t import StudentT
from jaxbandit.bandits._uniform import Uniform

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
