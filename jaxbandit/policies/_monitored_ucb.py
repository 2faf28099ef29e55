"""UCB that restarts when a window of one arm's rewards shows a change."""

import math
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit._parameters import derived, scale
from jaxbandit.montecarlo import Ring, apart
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._forgetting import ForgettingPolicy, in_turn_or, tuning, unseen_first
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._sampling import at_arm
from jaxbandit.policies._stats import Stats, blank_stats, emptied

_LONGEST_WINDOW = 10**5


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
        self._require("window", _checks.integer, 2, _LONGEST_WINDOW)
        self._require("threshold", _checks.positive)
        self._require("gamma", _checks.real, 0, 1)
        self._require("sigma", _checks.positive)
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
            jnp.full_like(rises, apart(reward - 2 * ago(window // 2) + ago(window))), arm
        )
        alarm = (earlier + 1 >= window) & (at_arm(jnp.abs(rises), arm).sum() > self.threshold)
        own = emptied(own.after(arm, reward), alarm)
        return _Monitor(own, jnp.where(alarm, 0, rounds + 1), jnp.where(alarm, 0, rises), rewards)

    @property
    def _assumption(self) -> Assumption:
        return Assumption(self.sigma)
