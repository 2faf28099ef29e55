"""The estimates of the arms' means that `Greedy` and `EpsilonGreedy` act on."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import later
from jaxbandit.policies._scoring import ScoringPolicy
from jaxbandit.policies._stats import Stats, arm_numbers


class Estimating(ScoringPolicy):
    initial: float | None = later(default=None)
    step_size: float | None = later(default=None)

    def __post_init__(self) -> None:
        if self.initial is not None:
            self._require("initial", _checks.real)
        if self.step_size is not None:
            self._require("step_size", _checks.share)

    @property
    def unpulled_go_first(self) -> bool:
        return self.initial is None

    def init_extra(self, stats: Stats) -> Array | None:
        if self.step_size is None:
            return None
        return jnp.full_like(stats.counts, 0 if self.initial is None else self.initial)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> Array | None:
        if self.step_size is None:
            return stats.extra
        step = (reward.astype(stats.extra.dtype) - stats.extra) * self.step_size
        if self.initial is None:  # the first reward is the first estimate
            step = jnp.where(stats.counts == 0, reward.astype(step.dtype), step)
        return stats.extra + jnp.where(arm_numbers(step) == arm, step, 0)

    @property
    def _keeps_only_stats(self) -> bool:
        return self.step_size is None and self._keeps_hooks_of(Estimating)

    def _estimates(self, stats: Stats) -> Array:
        if self.step_size is not None:
            return stats.extra
        if self.initial is None:
            return stats.means
        return jnp.where(stats.counts > 0, stats.means, self.initial)
