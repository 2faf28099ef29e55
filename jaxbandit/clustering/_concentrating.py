"""Many groups in high dimension: learn the centres on a core of the arms, and spread from there.

With m pulls of each of n arms, K groups show in the principal axes once ρm√(n/d) > (K − 1)v, where
ρ is the mean squared length of a centre and v the variance of a pull. A fixed number of pulls thus
shows them sooner on fewer arms. ρ itself can be measured long before the groups show.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._fit import (
    START_SWEEPS,
    Model,
    Pool,
    are_unequal,
    leads,
    memberships,
    one_hot,
    refined,
    restarted,
    signal_of,
)
from jaxbandit.clustering._mending import Groups, likelier, regrouped, suspect, without_twins
from jaxbandit.clustering._procedure import best, evenly, when

PLANS, ROUNDS = 4, 40  # requests that fill the core, and those that follow the fit
_LEAST_GAP = 2.5  # an arm's signal over its noise, squared, at which even pulls show the groups
_STRENGTH = 0.8  # of the threshold: the later rounds deepen the core's doubtful arms
_CORE_PER_GROUP, _LEAST_CORE = 3, 32
_SWEEPS, _COOLING_SWEEPS, _LAST_SWEEPS = 4, 12, 25
_COOL_EVERY, _MEND_EVERY = 8, 4
_BALANCE = 2  # times a mean group's size
_SURE, _MELTED = 0.03, 0.85  # the expected error, and its share of that of a guess
_BOLDNESS = 1.3  # an arm that is left a little early leaves more pulls for the next ones
_LAST_ROUNDS = 8  # which go by the margins alone
_TINY, _SEARCHING = 0.1, 3  # of a mean group's size; rounds that search, for each such centre


def can_hide(n_arms: int, n_groups: int, dim: int) -> bool:
    """Whether even pulls can miss groups that known centres would tell apart."""
    return (n_groups - 1) * math.sqrt(dim / n_arms) >= _LEAST_GAP


def core_budget(budget: int) -> int:
    return 3 * budget // 5


def core_pulls(pool: Pool, n_groups: int, budget: int, plans_left: Array, stream: Stream) -> Array:
    """The next of the requests that fill the core, arm after arm in a random order.

    The core is the most arms among which the groups should show. Doubt about the signal counts in
    its favour, so the pulls stay even unless that is known to fail.
    """
    (n_arms, dim), budget = pool.means.shape, core_budget(budget)
    order = jnp.argsort(stream.uniform(jnp.arange(n_arms), 0, jnp.float32))
    counts, sizes = jnp.round(pool.counts[order]).astype(int), 1 + jnp.arange(n_arms)
    totals = budget - counts.sum() + counts.cumsum()  # for each size of the core
    signal, error = signal_of(pool)
    reach = (signal + error) * totals * jnp.sqrt(dim / sizes)
    is_too_large = reach < _STRENGTH * (n_groups - 1) * pool.scatter.variance
    least = min(max(_CORE_PER_GROUP * n_groups, _LEAST_CORE), n_arms)
    size = jnp.where(is_too_large, least, jnp.maximum(sizes, least)).max()
    lacking = jnp.maximum(evenly(totals[size - 1], sizes - 1, size) - counts, 0)
    now = (budget - counts.sum()) // plans_left
    pulls = jnp.clip(now - (lacking.cumsum() - lacking), 0, lacking)
    return jnp.zeros_like(pulls).at[order].set(pulls, unique_indices=True)


class Spread(NamedTuple):
    """The `scores` (K, n), whether the groups' sizes have shown, and each arm's claim to a pull."""

    scores: Array
    knows_sizes: Array
    claims: Array


def refitted(scores: Array, knows_sizes: Array, pool: Pool, round: Array, stream: Stream) -> Spread:
    (n_groups, n_arms), first, last = scores.shape, round == 0, round == ROUNDS
    scores = when(first, lambda _: restarted(pool, jnp.zeros_like(scores), stream), scores)
    # On a weak signal, sizes that are left free drift towards one large group.
    balance = jnp.where(knows_sizes, 1, _BALANCE * n_arms / n_groups).astype(scores.dtype)
    model = Model.by_pulls(pool, scores, balance)
    scores = model.cooled(scores, jnp.where(round % _COOL_EVERY == 0, _COOLING_SWEEPS, 0))
    scores = model.swept(scores, jnp.where(first, START_SWEEPS, _SWEEPS))

    def challenge(scores: Array) -> Array:
        groups = Groups.of(model, pool.counts, scores)
        rival = when(
            groups.are_lumps.any(),
            lambda _: memberships(restarted(pool, groups.without(groups.are_lumps), stream)),
            regrouped(model, scores, stream.at(0, 1)),
        )
        return likelier(model, scores, rival)

    scores = when((round % _MEND_EVERY == 0) & suspect(model, scores), challenge, scores)
    scores = model.cooled(scores, jnp.where(last, _LAST_SWEEPS, 0))
    groups = Groups.of(model, pool.counts, scores)
    scores, had_twins = without_twins(model, groups, scores)
    members = memberships(scores)
    expected_error = 1 - members.max(axis=0).mean()
    knows_sizes |= had_twins | are_unequal(members) | (expected_error < _SURE)
    unsolved = groups.are_unresolved | (expected_error > _MELTED * (1 - 1 / n_groups))

    def as_if_even(_: Array) -> Array:
        return refined(pool, restarted(pool, groups.without(unsolved), stream))

    scores = when(last & unsolved.any(), as_if_even, scores)
    return Spread(scores, knows_sizes, _claims(model, groups, pool.counts, scores, round, stream))


def _claims(
    model: Model, groups: Groups, counts: Array, scores: Array, round: Array, stream: Stream
) -> Array:
    """Only their order counts. A settled arm that has many pulls sharpens its centre more."""
    stiffness = model.stiffness(counts)
    gains = _gains(scores) * (1 + counts / (2 * counts.mean())) / stiffness**2
    margins = leads(scores).max(axis=0) * stiffness
    claims = jnp.where(round < ROUNDS - _LAST_ROUNDS, gains, -margins)
    # A centre with hardly any arms means a group that is still missing, and no margin shows where.
    spare = (groups.sizes < _TINY * groups.sizes.mean()).mean()
    claims = jnp.where(stream.uniform(0, 2, jnp.float32) < _SEARCHING * spare, -counts, claims)
    return jnp.where(groups.are_lumps @ groups.members > 0, claims.max() + 1 + 1 / counts, claims)


def _gains(scores: Array) -> Array:
    """What a pull is expected to add to Σp², up to a factor: the trace of (diag p − ppᵀ)².

    It is largest for an arm that leans to a group, and small for one of which nothing is known. So
    arms are settled one after another, and each sharpens its centre for those that follow.
    """
    chances = memberships(_BOLDNESS * scores)
    leading = one_hot(best(scores), len(scores), scores) > 0

    def others(values: Array) -> Array:
        rest = jnp.where(leading, 0, values).sum(axis=0)  # with no loss of digits
        return jnp.where(leading, rest, values.sum(axis=0) - values)

    return (chances**2 * (others(chances) ** 2 + others(chances**2))).sum(axis=0)
