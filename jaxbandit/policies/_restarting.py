"""Policies for arms that change, which restart when a test shows a change."""

import math
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import derived, scale
from jaxbandit._engine.accumulators import Ring
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._engine.compiling import unfused
from jaxbandit._families import FAMILIES, Given, bernoulli_kl
from jaxbandit._protocol.index import IndexPolicy
from jaxbandit._protocol.policy import UNIT_INTERVAL, Assumption
from jaxbandit._protocol.stats import Stats, at_arm, blank_stats, emptied
from jaxbandit.policies._forgetting import ForgettingPolicy, in_turn_or, tuning, unseen_first

CORNERS = 24
_LONGEST_WINDOW = 10**5
_LEVELS = {
    "log": lambda log: log,
    "3log": lambda log: 3 * log,
    "log+3loglog": lambda log: log + 3 * jnp.log(jnp.maximum(log, 1)),
}


# The generalised likelihood ratio for a change in the mean of rewards in [0, 1].
#
# After n rewards, a split at s is a point (s, sum of the first s). The statistic is convex in that
# point, so it is largest at a corner of the points' convex hull. A random walk's hull has about log
# n corners on each side, so only those are kept (Romano, Eckley, Fearnhead and Rigaill, 2023).


class Hull(NamedTuple):
    """The lower side and the upper side, shape (2, CORNERS). Each starts at the origin, and has a
    size of 0 in the places that it does not use.
    """

    sizes: Array
    sums: Array

    @classmethod
    def empty(cls, shape: tuple[int, ...], dtype: DTypeLike) -> "Hull":
        return cls(*[jnp.zeros((*shape, 2, CORNERS), dtype)] * 2)

    def statistic(self, n: Array, total: Array) -> Array:
        """The largest s kl(m₁..ₛ, m) + (n − s) kl(mₛ₊₁..ₙ, m) over the splits so far."""
        mean, (sizes, sums) = total / n, self
        excess = sums - sizes * mean
        gain = _divergence(sizes, mean, excess) + _divergence(n - sizes, mean, -excess)
        return jnp.where((sizes > 0) & (total > 0) & (total < n), gain, 0).max(axis=1).max()

    def with_split(self, n: Array, total: Array) -> "Hull":
        """The new point hides the corners beyond the one from which its slope is most extreme.

        A side that is full gives up its newest corner.
        """
        places = lax.broadcasted_iota(jnp.int32, self.sizes.shape, 1)
        is_lower = lax.broadcasted_iota(jnp.int32, self.sizes.shape, 0) == 0
        slopes = (total - self.sums) / (n - self.sizes)
        slopes = jnp.where(
            (self.sizes > 0) | (places == 0), jnp.where(is_lower, slopes, -slopes), -jnp.inf
        )
        new = jnp.minimum(lax.argmax(slopes, 1, jnp.int32) + 1, CORNERS - 1)[:, None]
        sizes = jnp.where(places < new, self.sizes, jnp.where(places == new, n, 0))
        return Hull(sizes, jnp.where(places == new, total, self.sums))


def _divergence(size: Array, mean: Array, excess: Array) -> Array:
    """size × kl(mean + excess/size, mean)."""
    ones, zeros = size * mean, size * (1 - mean)
    return bernoulli_kl(ones + excess, zeros - excess, ones, zeros, excess)


class _Monitor(NamedTuple):
    """Since the restart. `rises` is each arm's newer half window less its older one."""

    stats: Stats
    rounds: Array
    rises: Array
    rewards: Array  # (K, room), each arm's latest in a ring


class MonitoredUCB(ForgettingPolicy, IndexPolicy):
    """With s rounds since the restart and j = s mod ⌊K/γ⌋, pull arm j if j < K, and otherwise by
    the index m + σ√(2 log s/N). Restart all the arms when the sums of the two halves of the pulled
    arm's last `window` rewards differ by more than `threshold`.

    Assumes rewards in [0, 1] for σ = 1. `threshold` is in their unit.

    A run remembers `window` rewards of each arm. Cao, Wen, Kveton and Xie, *Nearly Optimal Adaptive
    Procedure with Change Detection for Piecewise-Stationary Bandit* (2019).

    >>> round(MonitoredUCB.tuned(horizon=5000, n_changes=4, n_arms=3).threshold, 2)
    37.58
    """

    window: int
    threshold: float
    gamma: float
    sigma: float = scale(default=1.0)
    _room: int = derived(default=0, init=False)

    def __post_init__(self) -> None:
        self._require("window", checks.integer, 2, _LONGEST_WINDOW)
        self._require("threshold", checks.positive)
        self._require("gamma", checks.real, 0, 1)
        self._require("sigma", checks.positive)
        object.__setattr__(self, "_room", Ring.room_for("window", self.window))
        if self.window % 2:
            raise InputError(f"window must be even, to have two halves, got {self.window}")

    @classmethod
    def tuned(cls, horizon: int, n_changes: int, n_arms: int) -> Self:
        """The paper's threshold √((w/2) log 2Kn²), for our own choice of w = 150 and γ = 0.05."""
        n, _, k = tuning(horizon, n_changes, n_arms)
        return cls(150, math.sqrt(75 * math.log(2 * k * n**2)), 0.05)

    def index(self, stats: Stats) -> Array:
        own, rounds, _, _ = stats.extra
        bonus = self.sigma * jnp.sqrt(2 * jnp.log(rounds.astype(own.t.dtype)) / own.counts)
        return in_turn_or(unseen_first(own.counts, own.means + bonus), rounds, self.gamma)

    def init_extra(self, stats: Stats) -> _Monitor:
        zeros = stats.counts
        own = blank_stats(stats.n_arms, stats.horizon, zeros.dtype)
        return _Monitor(
            own, jnp.int32(0), zeros, jnp.zeros((stats.n_arms, self._room), zeros.dtype)
        )

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _Monitor:
        own, rounds, rises, rewards = stats.extra
        reward, window = reward.astype(rises.dtype), jnp.asarray(self.window, jnp.int32)
        earlier = at_arm(own.counts, arm).sum().astype(jnp.int32)
        rewards = rewards.at[arm, earlier & (self._room - 1)].set(reward)

        def ago(lag: Array) -> Array:
            return jnp.where(earlier >= lag, rewards[arm, (earlier - lag) & (self._room - 1)], 0)

        rises += at_arm(
            jnp.full_like(rises, unfused(reward - 2 * ago(window // 2) + ago(window))), arm
        )
        alarm = (earlier + 1 >= window) & (at_arm(jnp.abs(rises), arm).sum() > self.threshold)
        own = emptied(own.after(arm, reward), alarm)
        return _Monitor(own, jnp.where(alarm, 0, rounds + 1), jnp.where(alarm, 0, rises), rewards)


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
        self._require("delta", checks.fraction)
        self._require("omega", checks.real, 0, 1)
        self._require("every", checks.integer, 1, 10**6)
        checks.choice("restart", self.restart, ("local", "global"))
        checks.choice("exploration", self.exploration, _LEVELS)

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
        n, total, hull = unfused(jax.tree.map(lambda x: x[arm], (own.counts, own.sums, hulls)))
        is_due = n.astype(jnp.int32) % jnp.asarray(self.every, jnp.int32) == 0
        threshold = math.log(3) + 1.5 * jnp.log(n) - jnp.log(self.delta)
        alarm = is_due & (hull.statistic(n, total) >= threshold)

        pulled = arm_numbers(ages) == arm
        restarted, grown = alarm & (pulled | (self.restart == "global")), is_due & pulled
        sizes, sums = jax.tree.map(
            lambda new, old: jnp.where(grown[:, None, None], new[None], old),
            unfused(hull.with_split(n, total)),
            hulls,
        )
        hulls = Hull(jnp.where(restarted[:, None, None], 0, sizes), sums)
        return _Watch(emptied(own, restarted), jnp.where(restarted, 0, ages + 1), hulls, rounds + 1)

    @property
    def assumption(self) -> Assumption:
        return UNIT_INTERVAL
