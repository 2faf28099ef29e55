"""Policies for arms that change, which forget old rewards at a steady rate."""

import dataclasses
import math
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxbandit._core import checks
from jaxbandit._core.parameters import derived, scale
from jaxbandit._engine.accumulators import Ring, WideSum
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import gamma
from jaxbandit._protocol.index import IndexPolicy, RandomIndexPolicy
from jaxbandit._protocol.policy import UNIT_INTERVAL, Assumption, Policy
from jaxbandit._protocol.stats import Stats, at_arm
from jaxbandit.bandits import Bandit

LONGEST_WINDOW = 10**7
_LONGEST_PERIOD = 2**30


class ForgettingPolicy(Policy):
    """Its index reads statistics of its own, in which an arm can be unpulled again."""

    @property
    def unpulled_go_first(self) -> bool:
        return False


def tuning(horizon: int, n_changes: int, n_arms: int) -> tuple[int, int, int]:
    """The arguments of `tuned`, checked. No change counts as one, as formulas divide by it."""
    horizon = checks.horizon(horizon)
    changes = checks.integer("n_changes", n_changes, least=0, most=horizon)
    return max(horizon, 2), max(changes, 1), checks.integer("n_arms", n_arms)


def unseen_first(counts: Array, index: Array) -> Array:
    return jnp.where(counts > 0, index, jnp.inf)


def in_turn_or(index: Array, rounds: Array, share: Array | float) -> Array:
    """In each period of ⌊K/share⌋ `rounds`, the first K go to the arms in order."""
    period = jnp.floor(len(index) / jnp.maximum(share, len(index) / _LONGEST_PERIOD) * (1 + 1e-7))
    turn = rounds % period.astype(rounds.dtype)
    forced = (arm_numbers(index) == turn).astype(index.dtype)
    return jnp.where((turn < len(index)) & (share > 0), forced, index)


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
        self._require("window", checks.integer, 1, LONGEST_WINDOW)
        self._require("xi", checks.positive)
        self._require("sigma", checks.positive)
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

    def for_study(self, bandit: Bandit, horizon: int) -> Self:
        """A window longer than the run needs no room."""
        is_idle = not checks.is_traced(self) and self.window > horizon
        return dataclasses.replace(self, window=horizon) if is_idle else self


class _Discounted(NamedTuple):
    counts: Array
    sums: Array
    total: Array  # of the counts, which does not depend on the arms pulled


class DiscountedUCB(ForgettingPolicy, IndexPolicy):
    """Each round, multiply every arm's N and sum by γ, and then add the pull. Index
    m + 2σ√(ξ log(ΣN)/N).

    Assumes rewards in [0, 1] for σ = 1, and otherwise in an interval of length σ.

    Garivier and Moulines, *On Upper-Confidence Bound Policies for Switching Bandit Problems*
    (2011).

    >>> round(DiscountedUCB.tuned(horizon=5000, n_changes=4, n_arms=3).gamma, 4)
    0.9929
    """

    gamma: float
    xi: float = 0.5
    sigma: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("gamma", checks.share)
        self._require("xi", checks.positive)
        self._require("sigma", checks.positive)

    @classmethod
    def tuned(cls, horizon: int, n_changes: int, n_arms: int) -> Self:
        """γ = 1 − √(Υ/n)/4 for Υ changes."""
        n, changes, _ = tuning(horizon, n_changes, n_arms)
        return cls(1 - math.sqrt(changes / n) / 4)

    def index(self, stats: Stats) -> Array:
        counts, sums, total = stats.extra
        bonus = 2 * self.sigma * jnp.sqrt(self.xi * jnp.log(total) / counts)
        return unseen_first(counts, sums / counts + bonus)

    def init_extra(self, stats: Stats) -> _Discounted:
        return _Discounted(stats.counts, stats.counts, jnp.zeros_like(stats.t))

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _Discounted:
        # As a loss, since a float32 cannot hold a γ very near 1.
        counts, sums, total = (each - (1 - self.gamma) * each for each in stats.extra)
        pulled = at_arm(jnp.ones_like(counts), arm)
        return _Discounted(counts + pulled, sums + pulled * reward.astype(sums.dtype), total + 1)


class DiscountedThompson(ForgettingPolicy, RandomIndexPolicy):
    """Each round, multiply every arm's N and sum S by γ, and then add the pull. Pull the arm with
    the largest draw from Beta(1 + S, 1 + N − S).

    Assumes rewards in [0, 1].

    Raj and Kalyani, *Taming Non-stationary Bandits: A Bayesian Approach* (2017).

    >>> DiscountedThompson()
    DiscountedThompson(gamma=0.95)
    """

    gamma: float = 0.95

    def __post_init__(self) -> None:
        self._require("gamma", checks.share)

    @classmethod
    def tuned(cls, horizon: int, n_changes: int, n_arms: int) -> Self:
        """The customary γ = 0.95, whatever the arguments, as no theorem tunes it. Try a sweep."""
        tuning(horizon, n_changes, n_arms)
        return cls()

    def index(self, stats: Stats, key: Array) -> Array:
        draws = gamma(Stream.of(key), 1 + jnp.concatenate(stats.extra))
        return jnp.divide(*jnp.split(draws, 2))  # the odds

    def init_extra(self, stats: Stats) -> tuple[Array, Array]:
        return stats.counts, stats.counts

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> tuple[Array, Array]:
        wins, losses = (each - (1 - self.gamma) * each for each in stats.extra)
        pulled, reward = at_arm(jnp.ones_like(wins), arm), reward.astype(wins.dtype)
        return wins + pulled * reward, losses + pulled * (1 - reward)

    @property
    def assumption(self) -> Assumption:
        return UNIT_INTERVAL
