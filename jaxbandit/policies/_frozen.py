"""While a policy learns nothing, its pulls are independent draws from one law. This is that law."""

import jax.numpy as jnp
from jax import Array

from jaxbandit.policies._adversarial import ImportanceWeightedPolicy
from jaxbandit.policies._best_chance import LogOdds, Normal, Posterior, chances_of_best
from jaxbandit.policies._epsilon_greedy import EpsilonGreedy
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._policy import Policy
from jaxbandit.policies._sampling import SamplingPolicy
from jaxbandit.policies._scoring import keeps, scores
from jaxbandit.policies._stats import Stats, WideSum, from_totals
from jaxbandit.policies._thompson import Thompson

_LEAST_SHAPE = 0.5  # of a beta prior: below it, the tails are too long for the quadrature


def has_frozen_law(policy: object) -> bool:
    """Whether `frozen_chances` knows it, and the sums of a batch are all that the policy learns."""
    choice = "index", "unpulled_go_first"
    if isinstance(policy, ImportanceWeightedPolicy):
        learns_sums = policy._keeps_hooks_of(ImportanceWeightedPolicy)
        return learns_sums and keeps(policy, SamplingPolicy, *choice)
    if not getattr(policy, "_keeps_only_stats", False):
        return False
    if isinstance(policy, Thompson):
        is_beta = policy.family == "bernoulli" and min(policy.prior or (1,)) >= _LEAST_SHAPE
        return keeps(policy, Thompson, *choice) and (is_beta or policy.family == "gaussian")
    bases = [base for base in (SamplingPolicy, EpsilonGreedy) if isinstance(policy, base)]
    return isinstance(policy, IndexPolicy) or any(keeps(policy, base, *choice) for base in bases)


def frozen_stats(counts: Array, sums: Array, weighted: Array | None, horizon: Array) -> Stats:
    """The variances are those of rewards of 0 or 1."""
    squares = sums * (counts - sums) / jnp.maximum(counts, 1)
    extra = None if weighted is None else WideSum(weighted, jnp.zeros_like(weighted))
    return from_totals(counts, sums, squares, horizon, extra)


def frozen_chances(policy: Policy, stats: Stats) -> Array:
    """Shape (K,), and NaN for a NaN index."""
    if isinstance(policy, IndexPolicy):
        values = scores(policy, stats, None)  # type: ignore[arg-type]
        weights = (values == values.max()).astype(float)
    elif isinstance(policy, Thompson):
        unpulled = (stats.counts == 0) & policy.unpulled_go_first
        weights = jnp.where(unpulled.any(), unpulled, chances_of_best(_posterior(policy, stats)))
    else:
        assert isinstance(policy, SamplingPolicy | EpsilonGreedy)
        weights = jnp.asarray(policy.probabilities(stats), float)
        weights = jnp.where((weights >= -1e-6).all(), jnp.maximum(weights, 0), jnp.nan)
    return weights / weights.sum()


def weighted_sums(
    policy: ImportanceWeightedPolicy, counts: Array, sums: Array, chances: Array, horizon: Array
) -> Array:
    """What an importance-weighted policy adds up. Its estimate is affine in the reward."""
    stats = frozen_stats(counts, sums, None, horizon)
    return jnp.where(counts > 0, counts * policy._estimate(stats, stats.means, chances), 0)


def _posterior(policy: Thompson, stats: Stats) -> Posterior:
    first, second = policy._family.posterior(stats, policy._given)
    return LogOdds.of(first, second) if policy.family == "bernoulli" else Normal(first, second)
