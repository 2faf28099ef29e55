"""Policies chosen and scaled for a given bandit."""

from jaxbandit.bandits import Bandit, Environment, Exponential, Poisson, RewardTable
from jaxbandit.bandits._internal import Support, as_bandit
from jaxbandit.policies._exp3ix import Exp3IX
from jaxbandit.policies._greedy import Greedy
from jaxbandit.policies._imed import IMED
from jaxbandit.policies._moss import MOSS
from jaxbandit.policies._policy import Policy
from jaxbandit.policies._thompson import Thompson
from jaxbandit.policies._tsallis_inf import TsallisINF
from jaxbandit.policies._ucb1 import UCB1


def noise_scale(bandit: Bandit) -> float:
    """The largest standard deviation of an arm, to three digits."""
    # Without noise, any σ far below the gaps will do.
    scale = bandit._noise.max() or 1e-3 * bandit.gaps.max() or 1.0
    return float(f"{scale:.3g}")


def family_of(bandit: Bandit) -> str:
    """The exponential family that models the bandit's rewards best."""
    if Support(0, 1, whole=True).contains(bandit._support):
        return "bernoulli"
    return {Poisson: "poisson", Exponential: "exponential"}.get(bandit._law, "gaussian")


def suited_to(bandit: Bandit | Environment) -> dict[str, Policy]:
    """`Greedy` and the strongest policies for `bandit`, by name, in its family and at its scale.

    A σ of 1 explores for ever on clicks, and never on yields in the thousands, so σ is the
    deviation of the noisiest arm. For rare rewards that is well below the subgaussian constant that
    the theorems assume: it is a practical choice, not a guaranteed one. Later releases may add
    policies.

    >>> from jaxbandit.bandits import Bernoulli
    >>> suited_to(Bernoulli([0.02, 0.01]))["UCB1"]
    UCB1(sigma=0.14)
    """
    bandit = as_bandit(bandit)
    sigma, family = noise_scale(bandit), family_of(bandit)
    model = family, sigma if family == "gaussian" else 1.0
    policies: list[Policy] = [Greedy(), UCB1(sigma), IMED(*model), Thompson(*model)]
    if family == "gaussian":
        policies.append(MOSS(sigma))
    if isinstance(bandit, RewardTable) and Support(0, 1).contains(bandit._support):
        policies += [Exp3IX(), TsallisINF()]
    return {type(policy).__name__: policy for policy in policies}
