"""The properly powered A/B test, which `size` and `compare` must size alike."""

from jaxbandit import theory
from jaxbandit.bandits import Bandit, Bernoulli


def powered_size(bandit: Bandit, **levels: float) -> int:
    """The pulls of each arm. `levels` are the `alpha` and `power` of `theory.fixed_sample_size`."""
    stds = None if isinstance(bandit, Bernoulli) else bandit.stds
    return theory.fixed_sample_size(bandit.means, stds, **levels)
