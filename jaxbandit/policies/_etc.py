"""Explore then commit: Thuot's Algorithm 1."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.bandits import Bandit
from jaxbandit.montecarlo import Stream
from jaxbandit.policies._scoring import ScoringPolicy
from jaxbandit.policies._stats import Stats, arm_numbers, observed


class _Phase(NamedTuple):
    to_explore: Array  # pulls left: 0 at the step of the choice, and −1 from then on
    chosen: Array


class ETC(ScoringPolicy):
    """Cycle through the K arms `m` times, then keep the arm with the best mean at time mK.

    Assumes mK ≤ n.

    This is an A/B test with `m` pulls of each arm, whose winner is then shipped. A tie is broken
    uniformly, once. Thuot, *Problème de bandit et clustering*, Algorithm 1.

    >>> ETC.tuned(gap=0.5, horizon=10_000)
    ETC(m=317)
    """

    m: int

    def __post_init__(self) -> None:
        self._require("m", _checks.integer, 1, _checks.MAX_HORIZON)

    @classmethod
    def tuned(cls, gap: float, horizon: int, sigma: float = 1.0) -> "ETC":
        """For two arms with a known gap Δ: m = ⌈8σ² log(2n)/Δ²⌉, or n/2 if that is less."""
        horizon = _checks.horizon(horizon)
        ratio = _checks.positive("sigma", sigma) / _checks.positive("gap", gap)
        wanted = 8 * ratio * ratio * math.log(2 * horizon)
        return cls(max(1, math.ceil(min(wanted, horizon // 2))))

    def _check_study(self, bandit: Bandit, horizon: int) -> None:
        most = max(1, horizon // bandit.n_arms)
        if self.m > most:
            raise ValueError(
                f"{self!r} would never commit: it explores for m × {bandit.n_arms} arms = "
                f"{self.m * bandit.n_arms:,} steps, and the horizon is {horizon:,}. "
                f"Lower m to {most:,} or less, or raise the horizon."
            )

    def _started(self, stats: Stats) -> Stats:
        n_arms, *runs = stats.counts.shape
        return stats.with_extra(_Phase(jnp.array(self.m * n_arms, int), jnp.zeros(runs, jnp.int32)))

    def _scores(self, stats: Stats, stream: Stream) -> Array:
        to_explore, chosen = stats.extra
        counts = stats.counts
        arms = arm_numbers(counts)
        next_in_cycle = -(counts * len(counts) + arms.astype(counts.dtype))
        best_mean = jnp.where(counts > 0, stats.means, -jnp.inf)
        kept = (arms == chosen[None]).astype(counts.dtype)
        return jnp.where(to_explore > 0, next_in_cycle, jnp.where(to_explore == 0, best_mean, kept))

    def _observed(self, stats: Stats, arm: Array, reward: Array) -> Stats:
        to_explore, chosen = stats.extra
        phase = _Phase(jnp.maximum(to_explore - 1, -1), jnp.where(to_explore == 0, arm, chosen))
        return observed(stats, arm, reward).with_extra(phase)
