"""Garivier and Kaufmann's Track-and-Stop, with D-Tracking."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandit.identification._evidence import Arms, Meeting
from jaxbandit.identification._fixed_confidence import FixedConfidence
from jaxbandit.montecarlo import apart
from jaxbandit.policies import Stats, argmax
from jaxbandit.policies._internal import arm_numbers


class _Plan(NamedTuple):
    """Each arm's weight over that of the `leader`, which is −1 if they must be started afresh."""

    ratios: Array
    leader: Array


class TrackAndStop(FixedConfidence):
    """Pulls argmax t wₐ − Nₐ, where w are the optimal weights of the means seen so far.

    An arm with Nₐ ≤ √t − K/2 goes first, and before that one of the arms that share the best mean.
    As δ falls, its pulls come down to the lower bound: see `theory.characteristic_time`. The
    weights take one Newton step at each pull, which costs no more pulls than solving for them.

    >>> TrackAndStop(delta=0.1, family="gaussian", sigma=2.0)
    TrackAndStop(delta=0.1, family='gaussian', sigma=2.0, stopping='mixture')
    """

    def init_extra(self, stats: Stats) -> _Plan:
        """The weights so far: `stats.extra.ratios` has each arm's over the leader's."""
        return _Plan(jnp.ones_like(stats.counts), jnp.int32(-1))

    def sample(self, stats: Stats, key: Array) -> tuple[Array, _Plan]:
        """The arm, and the weights after their step."""
        leader, arms = argmax(stats.means, key), Arms.of(stats)
        best, is_rival = arms.at(leader), arm_numbers(arms.means) != leader
        gaps = jnp.where(is_rival, best.means - arms.means + self.epsilon, jnp.inf)
        least = gaps.min()
        ratios = apart(
            jnp.where(leader == stats.extra.leader, stats.extra.ratios, _first_ratios(gaps, least))
        )
        meeting = self._meeting(
            best._replace(weights=jnp.ones_like(least)), arms._replace(weights=ratios)
        )
        ratios = newton_step(ratios, meeting, is_rival)

        is_starved = stats.counts.min() <= jnp.sqrt(stats.t) - stats.n_arms / 2
        pulls_per_weight = jnp.where(is_starved, 0, stats.t / ratios.sum())
        arm = argmax(pulls_per_weight * ratios - stats.counts, key)
        return jnp.where(least > 0, arm, leader), _Plan(ratios, jnp.where(least > 0, leader, -1))


def _first_ratios(gaps: Array, least: Array) -> Array:
    """Exact for Gaussian arms whose gaps are all equal."""
    closeness = (least / gaps) ** 2
    ratios = apart(closeness / (2 - closeness))
    return ratios / jnp.sqrt((ratios**2).sum())


def newton_step(ratios: Array, meeting: Meeting, is_rival: Array) -> Array:
    """Towards p + xq equal for all the rivals, and Σ p/q = 1, where p and q are the divergences."""
    per_q = 1 / meeting.second
    quotient = meeting.first * per_q
    height = quotient + ratios  # (p + xq)/q
    slope = height * meeting.bend * per_q / (1 + ratios)  # of p/q in x
    above, below = (jnp.where(is_rival, x, 0) for x in (slope * height - quotient, slope * per_q))
    above, below, per_q, quotient = apart((above, below, per_q, quotient))
    moved = (1 + above.sum()) / below.sum() * per_q - quotient
    moved = jnp.where(jnp.abs(moved) < jnp.inf, jnp.clip(moved, ratios / 4, 2 * ratios), ratios)
    return apart(jnp.where(is_rival, jnp.clip(moved, 1e-15, 1e15), 1))
