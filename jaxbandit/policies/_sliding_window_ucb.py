"""UCB on the latest rewards."""

import dataclasses
import math
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import derived, scale
from jaxbandit.bandits import Bandit
from jaxbandit.montecarlo import Ring
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._forgetting import LONGEST_WINDOW, ForgettingPolicy, tuning, unseen_first
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._sampling import at_arm
from jaxbandit.policies._stats import Stats, WideSum


class _Window(NamedTuple):
    counts: Array
    sums: WideSum
    pulls: Ring  # of (arm, reward)
    rounds: Array


class SlidingWindowUCB(ForgettingPolicy, IndexPolicy):
    """Index m + σ√(ξ log min(t, τ)/N), with N and m from the last τ = `window` rounds. An arm that
    has left the window is unpulled again.

    Assumes rewards in [0, 1] for σ = 1, and otherwise in an interval of length σ.

    A run remembers τ pulls. Garivier and Moulines, *On Upper-Confidence Bound Policies for
    Switching Bandit Problems* (2011).

    >>> SlidingWindowUCB.tuned(horizon=5000, n_changes=4, n_arms=3)
    SlidingWindowUCB(window=206, xi=0.5, sigma=1.0)
    """

    window: int
    xi: float = 0.5
    sigma: float = scale(default=1.0)
    _room: int = derived(default=0, init=False)

    def __post_init__(self) -> None:
        self._require("window", _checks.integer, 1, LONGEST_WINDOW)
        self._require("xi", _checks.positive)
        self._require("sigma", _checks.positive)
        object.__setattr__(self, "_room", Ring.room_for("window", self.window))

    @classmethod
    def tuned(cls, horizon: int, n_changes: int, n_arms: int) -> Self:
        """τ = ⌊2√(n log n/Υ)⌋ for Υ changes."""
        n, changes, _ = tuning(horizon, n_changes, n_arms)
        return cls(max(1, math.floor(2 * math.sqrt(n * math.log(n) / changes))))

    def index(self, stats: Stats) -> Array:
        counts, sums, _, _ = stats.extra
        level = jnp.log(jnp.minimum(stats.t, jnp.asarray(self.window, counts.dtype)))
        return unseen_first(
            counts, sums.value / counts + self.sigma * jnp.sqrt(self.xi * level / counts)
        )

    def init_extra(self, stats: Stats) -> _Window:
        counts = stats.counts
        pulls = Ring.of((jnp.int32(-1), jnp.zeros((), counts.dtype)), self._room)
        return _Window(counts, WideSum.zeros(counts.shape, counts.dtype), pulls, jnp.int32(0))

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _Window:
        counts, sums, pulls, rounds = stats.extra
        one, reward = jnp.ones_like(counts), reward.astype(counts.dtype)
        pulls = pulls.written(rounds, (arm, reward))
        old_arm, old_reward = pulls.read(rounds - jnp.asarray(self.window, rounds.dtype))
        counts += at_arm(one, arm) - at_arm(one, old_arm)
        sums = sums.plus(at_arm(one * reward, arm) - at_arm(one * old_reward, old_arm))
        return _Window(counts, sums, pulls, rounds + 1)

    def _facing(self, bandit: Bandit, horizon: int) -> Self:
        """A window longer than the run needs no room."""
        is_idle = not _checks.is_traced(self) and self.window > horizon
        return dataclasses.replace(self, window=horizon) if is_idle else self

    @property
    def _assumption(self) -> Assumption:
        return Assumption(self.sigma)
