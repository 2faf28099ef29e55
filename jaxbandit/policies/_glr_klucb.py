"""KL-UCB that restarts when a likelihood ratio shows a change."""

import math
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.montecarlo import apart
from jaxbandit.policies._assumptions import Assumption, UnitInterval
from jaxbandit.policies._change_test import Hull
from jaxbandit.policies._families import FAMILIES, Given
from jaxbandit.policies._forgetting import ForgettingPolicy, in_turn_or, tuning, unseen_first
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._stats import Stats, arm_numbers, blank_stats, emptied

_LEVELS = {
    "log": lambda log: log,
    "3log": lambda log: 3 * log,
    "log+3loglog": lambda log: log + 3 * jnp.log(jnp.maximum(log, 1)),
}


class _Watch(NamedTuple):
    """Each arm's statistics, rounds and splits since its restart, and all the rounds."""

    stats: Stats
    ages: Array
    hulls: Hull
    rounds: Array


class GLRKLUCB(ForgettingPolicy, IndexPolicy):
    """With j = t mod ⌊K/ω⌋, pull arm j if j < K, and otherwise by the largest q with
    N kl(m, q) ≤ log s, for s rounds since that arm's restart. Restart the pulled arm, or with
    `restart="global"` all arms, when some split of its N rewards into two means gains at least
    log(3N^1.5/δ) in log-likelihood.

    Assumes rewards in [0, 1].

    Only an N and splits that are multiples of `every` are tested. `exploration` puts "3log" or
    "log+3loglog" in place of the index's log. Memory is flat in the horizon: of the splits, a run
    keeps the corners of their convex hull, which loses nothing up to 23 corners a side. A million
    splits have about 14. Besson, Kaufmann, Maillard and Seznec, *Efficient Change-Point Detection
    for Tackling Piecewise-Stationary Bandits* (2022).

    >>> GLRKLUCB(delta=0.01, omega=0.05)
    GLRKLUCB(delta=0.01, omega=0.05, restart='local', exploration='log', every=10)
    """

    delta: float
    omega: float
    restart: str = "local"
    exploration: str = "log"
    every: int = 10

    def __post_init__(self) -> None:
        self._require("delta", _checks.fraction)
        self._require("omega", _checks.real, 0, 1)
        self._require("every", _checks.integer, 1, 10**6)
        _checks.choice("restart", self.restart, ("local", "global"))
        _checks.choice("exploration", self.exploration, _LEVELS)

    @classmethod
    def tuned(cls, horizon: int, n_changes: int, n_arms: int, restart: str = "local") -> Self:
        """δ = 1/√(KΥn) and ω = 0.05√(KΥ log n/n) for Υ changes. Global restarts leave out K."""
        n, changes, k = tuning(horizon, n_changes, n_arms)
        changes *= k if restart == "local" else 1
        return cls(
            (changes * n) ** -0.5, min(1, 0.05 * math.sqrt(changes * math.log(n) / n)), restart
        )

    def index(self, stats: Stats) -> Array:
        own, ages, _, rounds = stats.extra
        level = _LEVELS[self.exploration](jnp.log(ages.astype(own.t.dtype)))
        upper = FAMILIES["bernoulli"].upper(own.means, level / own.counts, Given(1.0))
        return in_turn_or(unseen_first(own.counts, upper), rounds, self.omega)

    def init_extra(self, stats: Stats) -> _Watch:
        n_arms, dtype = stats.n_arms, stats.t.dtype
        own = blank_stats(n_arms, stats.horizon, dtype)
        return _Watch(own, jnp.zeros(n_arms, jnp.int32), Hull.empty((n_arms,), dtype), jnp.int32(0))

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _Watch:
        own, ages, hulls, rounds = stats.extra
        own = own.after(arm, reward)
        n, total, hull = apart(jax.tree.map(lambda x: x[arm], (own.counts, own.sums, hulls)))
        is_due = n.astype(jnp.int32) % jnp.asarray(self.every, jnp.int32) == 0
        threshold = math.log(3) + 1.5 * jnp.log(n) - jnp.log(self.delta)
        alarm = is_due & (hull.statistic(n, total) >= threshold)

        pulled = arm_numbers(ages) == arm
        restarted, grown = alarm & (pulled | (self.restart == "global")), is_due & pulled
        sizes, sums = jax.tree.map(
            lambda new, old: jnp.where(grown[:, None, None], new[None], old),
            apart(hull.with_split(n, total)),
            hulls,
        )
        hulls = Hull(jnp.where(restarted[:, None, None], 0, sizes), sums)
        return _Watch(emptied(own, restarted), jnp.where(restarted, 0, ages + 1), hulls, rounds + 1)

    @property
    def _assumption(self) -> Assumption:
        return UnitInterval()
