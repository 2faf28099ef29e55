"""Policies that adapt another to late rewards, or to changes that they are told of."""

import dataclasses
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import derived, with_fields
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._protocol.capabilities import Wrapper, capabilities, require_index
from jaxbandit._protocol.index import IndexPolicy, RandomIndexPolicy, ScoringPolicy, scores
from jaxbandit._protocol.policy import Assumption
from jaxbandit._protocol.stats import (
    Stats,
    as_if_delivered,
    at_time,
    blank_stats,
    can_be_late,
    emptied,
)
from jaxbandit.bandits import Bandit, Piecewise
from jaxbandit.policies._forgetting import ForgettingPolicy
from jaxbandit.policies._sampling import SamplingPolicy


class CountPending(Wrapper):
    """The index of `policy`, with m from the delivered rewards, and N and t from all pulls made.
    Of the arms with nothing delivered, the least pulled goes first.

    Assumes what `policy` assumes.

    With late feedback, an index that is frozen sends a whole batch to one arm. This one spreads
    it, as the bonus shrinks with each pull. With instant feedback it is `policy` itself.

    >>> from jaxbandit.policies import UCB1
    >>> CountPending(UCB1(sigma=0.5))
    CountPending(policy=UCB1(sigma=0.5))
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.policy, SamplingPolicy | ForgettingPolicy):
            raise InputTypeError(
                f"CountPending would not change {self.policy!r}, which does not go by the arms' "
                "counts: use it as it is"
            )

    @property
    def unpulled_go_first(self) -> bool:
        return False  # its index sees to it

    def index(self, stats: Stats, key: Array) -> Array:
        index = self.inner_index(as_if_delivered(stats), key)
        if not self.policy.unpulled_go_first:
            return index
        unseen = stats.counts == 0
        return jnp.where(unseen.any(), jnp.where(unseen, -stats.pending, -jnp.inf), index)


class _Memory(NamedTuple):
    """Each arm's statistics, since the step of its birth."""

    stats: Stats
    births: Array


class RestartOracle(RandomIndexPolicy):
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

    policy: ScoringPolicy
    #: Shape (breakpoints, K): the step of each, for the arms that change there, and otherwise 0.
    _births: Floats | None = derived(default=None, init=False, static=False)

    def __post_init__(self) -> None:
        require_index(self, self.policy)
        if not capabilities(self.policy).shortcuts.statistics_only:
            raise InputTypeError(
                f"RestartOracle cannot empty single arms of {self.policy!r}, which keeps more than "
                "their statistics: wrap an index such as KLUCB(), UCB1() or Thompson()"
            )

    @property
    def unpulled_go_first(self) -> bool:
        return False  # its index sees to it

    @property
    def assumption(self) -> Assumption:
        return dataclasses.replace(self.policy.assumption, listed_order=True)

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        if bandit.traits.changes and not isinstance(bandit, Piecewise):
            raise InputError(
                f"RestartOracle needs breakpoints, and {bandit!r} has none: use Piecewise"
            )
        self.policy.check_study(bandit, horizon)

    def index(self, stats: Stats, key: Array) -> Array:
        own, births = self._memory(stats)
        clocks = _now(stats) - births
        clocks = jnp.maximum(clocks, 1) if self.policy.unpulled_go_first else clocks
        if capabilities(self.policy).shortcuts.monotone or not isinstance(self.policy, IndexPolicy):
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
        if self._births is None:
            return stats.extra
        table = jnp.asarray(self._births, births.dtype)
        latest = jnp.where(table <= _now(stats), table, 0).max(axis=0)
        return _Memory(emptied(own, latest > births), latest)

    def for_study(self, bandit: Bandit, horizon: int) -> Self:
        births = None
        if isinstance(bandit, Piecewise) and len(bandit.breakpoints):
            changed = np.diff(bandit.segment_means, axis=0) != 0
            births = np.where(changed, bandit.breakpoints[:, None], 0.0)
        return with_fields(self, policy=self.policy.for_study(bandit, horizon), _births=births)


def _now(stats: Stats) -> Array:
    """The pulls made."""
    return stats.t + stats.pending.sum() if can_be_late(stats) else stats.t
