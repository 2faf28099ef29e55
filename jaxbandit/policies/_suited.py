"""Policies chosen and scaled for a given bandit."""

from jaxbandit._protocol.bandit import family_of, noise_scale
from jaxbandit._protocol.environment import as_bandit
from jaxbandit._protocol.games import Support
from jaxbandit._protocol.policy import Policy
from jaxbandit.bandits import Bandit, Environment, RewardTable
from jaxbandit.policies._adversarial import Exp3IX, TsallisINF
from jaxbandit.policies._bayesian import Thompson
from jaxbandit.policies._divergence import IMED
from jaxbandit.policies._greedy import Greedy
from jaxbandit.policies._ucb import MOSS, UCB1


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
    if isinstance(bandit, RewardTable) and Support(0, 1).contains(bandit.traits.support):
        policies += [Exp3IX(), TsallisINF()]
    return {type(policy).__name__: policy for policy in policies}
