"""Explore then commit: Thuot's Algorithm 1."""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.bandits import Bandit
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._stats import Stats, arm_numbers


class _Phase(NamedTuple):
    to_explore: Array  # pulls left: 0 at the step of the choice, and −1 from then on
    chosen: Array


class ETC(IndexPolicy):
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

    @property
    def unpulled_go_first(self) -> bool:
        return False

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        most = max(1, horizon // bandit.n_arms)
        if self.m > most:
            raise ValueError(
                f"{self!r} would never commit: it explores for m × {bandit.n_arms} arms = "
                f"{self.m * bandit.n_arms:,} steps, and the horizon is {horizon:,}. "
                f"Lower m to {most:,} or less, or raise the horizon."
            )

    def init_extra(self, stats: Stats) -> Any:
        # A study has float32 statistics only if its horizon fits in 32 bits, which a GPU prefers.
        whole = int if stats.t.dtype == jnp.float64 else jnp.int32
        return _Phase(jnp.array(self.m * stats.n_arms, whole), jnp.int32(0))

    def index(self, stats: Stats) -> Array:
        to_explore, chosen = stats.extra
        counts = stats.counts
        arms = arm_numbers(counts)
        next_in_cycle = -(counts * len(counts) + arms.astype(counts.dtype))
        best_mean = jnp.where(counts > 0, stats.means, -jnp.inf)
        kept = (arms == chosen).astype(counts.dtype)
        return jnp.where(to_explore > 0, next_in_cycle, jnp.where(to_explore == 0, best_mean, kept))

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> Any:
        to_explore, chosen = stats.extra
        return _Phase(jnp.maximum(to_explore - 1, -1), jnp.where(to_explore == 0, arm, chosen))
