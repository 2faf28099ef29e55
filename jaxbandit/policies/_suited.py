"""Policies chosen and scaled for a given bandit."""

from jaxbandit.bandits import Bandit
from jaxbandit.policies._anytime_ucb import AnytimeUCB
from jaxbandit.policies._policy import Policy
from jaxbandit.policies._ucb import UCB
from jaxbandit.policies._ucb1 import UCB1


def noise_scale(bandit: Bandit) -> float:
    """The largest standard deviation of an arm, to three digits."""
    # Without noise, any σ far below the gaps will do.
    scale = bandit.stds.max() or 1e-3 * bandit.gaps.max() or 1.0
    return float(f"{scale:.3g}")


def suited_to(bandit: Bandit) -> dict[str, Policy]:
    """Adaptive policies for `bandit`, by name, with σ set to its noisiest arm's deviation.

    A σ of 1 explores for ever on clicks, and never on yields in the thousands. For rare rewards
    the deviation is well below the subgaussian constant that the theorems assume, so this is a
    practical choice and not a guaranteed one. Later releases may add policies to the dict.

    >>> from jaxbandit.bandits import Bernoulli
    >>> suited_to(Bernoulli([0.02, 0.01]))["UCB1"]
    UCB1(sigma=0.14)
    """
    if not isinstance(bandit, Bandit):
        raise TypeError(f"bandit must come from jaxbandit.bandits, got {bandit!r}")
    sigma = noise_scale(bandit)
    return {kind.__name__: kind(sigma=sigma) for kind in (UCB, AnytimeUCB, UCB1)}
