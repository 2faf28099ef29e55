"""A benchmark for arms that change, which is told of each change."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._errors import InputError, InputTypeError
from jaxbandit.bandits import Bandit, Piecewise
from jaxbandit.policies._index import IndexPolicy, is_monotone
from jaxbandit.policies._scoring import scores
from jaxbandit.policies._stats import Stats, arm_numbers, at_time, blank_stats, can_be_late, emptied
from jaxbandit.policies._wrapper import Wrapper


class _Memory(NamedTuple):
    """Each arm's statistics, since the step of its birth."""

    stats: Stats
    births: Array


class RestartOracle(Wrapper):
    """Play `policy`. At each breakpoint, empty the arms whose mean changed, and restart their
    clocks t.

    Assumes a `Piecewise` bandit, whose breakpoints a study tells it, and what `policy` assumes.

    `policy` must keep nothing but `Stats`. A random index has one clock, from the last breakpoint.
    A reward that was pulled before its arm changed is dropped when it arrives. Outside a study
    it knows of no breakpoint. Besson, Kaufmann, Maillard and Seznec, *Efficient Change-Point
    Detection for Tackling Piecewise-Stationary Bandits* (2022).

    >>> from jaxbandit.policies import KLUCB
    >>> RestartOracle(KLUCB()).policy
    KLUCB(family='bernoulli', exploration='standard')
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.policy._keeps_only_stats:
            raise InputTypeError(
                f"RestartOracle cannot empty single arms of {self.policy!r}, which keeps more than "
                "their statistics: wrap an index such as KLUCB(), UCB1() or Thompson()"
            )

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        if bandit._changes and not isinstance(bandit, Piecewise):
            raise InputError(
                f"RestartOracle needs breakpoints, and {bandit!r} has none: use Piecewise"
            )
        super().check_study(bandit, horizon)

    def index(self, stats: Stats, key: Array) -> Array:
        own, births = self._memory(stats)
        clocks = _now(stats) - births
        clocks = jnp.maximum(clocks, 1) if self.policy.unpulled_go_first else clocks
        if is_monotone(self.policy) or not isinstance(self.policy, IndexPolicy):
            t = clocks if isinstance(self.policy, IndexPolicy) else clocks.min()
            return scores(self.policy, at_time(own, t), key)
        # Any other index may expect one clock for all the arms.
        return jnp.diagonal(jax.vmap(lambda t: scores(self.policy, at_time(own, t), key))(clocks))

    def init_extra(self, stats: Stats) -> _Memory:
        return _Memory(blank_stats(stats.n_arms, stats.horizon, stats.t.dtype), stats.counts)

    def note(self, stats: Stats, arm: Array) -> Array:
        return _now(stats)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _Memory:
        own, births = self._memory(stats)
        if stats.note is not None:
            is_stale = ((arm_numbers(births) == arm) & (stats.note < births)).any()
            arm = jnp.where(is_stale, -1, arm)
        return _Memory(own.after(arm, reward), births)

    def _memory(self, stats: Stats) -> _Memory:
        """Without what the arms paid before their last change."""
        own, births = stats.extra
        if (table := getattr(self, "_births", None)) is None:
            return stats.extra
        table = jnp.asarray(table, births.dtype)
        latest = jnp.where(table <= _now(stats), table, 0).max(axis=0)
        return _Memory(emptied(own, latest > births), latest)

    def _facing(self, bandit: Bandit, horizon: int) -> Self:
        faced = super()._facing(bandit, horizon)
        if isinstance(bandit, Piecewise) and len(bandit.breakpoints):
            changed = np.diff(bandit.segment_means, axis=0) != 0
            vars(faced)["_births"] = np.where(changed, bandit.breakpoints[:, None], 0.0)
        return faced

    @property
    def _knows_the_arms(self) -> bool:
        return True


def _now(stats: Stats) -> Array:
    """The pulls made."""
    return stats.t + stats.pending.sum() if can_be_late(stats) else stats.t
