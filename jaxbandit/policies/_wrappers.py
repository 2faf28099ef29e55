"""Policies that adapt another to a floor, to late rewards, or to changes that they are told of."""

import dataclasses
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import derived, with_fields
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.capabilities import (
    Wrapper,
    capabilities,
    frozen_chances,
    refuse_own_chances,
    require_index,
)
from jaxbandit._protocol.index import (
    IndexPolicy,
    RandomIndexPolicy,
    ScoringPolicy,
    Shortcuts,
    scores,
)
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
from jaxbandit.policies._bayesian import Thompson
from jaxbandit.policies._forgetting import ForgettingPolicy
from jaxbandit.policies._sampling import SamplingPolicy

_FLOOR_CHANNEL = 2**23  # of the step's key


class Floored(Wrapper):
    """With probability K × `floor` pull any arm, and otherwise follow `policy`. An arm's chance is
    then floor + (1 − K floor) p, where p is its chance under `policy`.

    Assumes what `policy` assumes.

    `policy` learns from every pull. Regret grows by at least floor × ΣΔₐ at each step. Over
    batches, it leaps wherever `policy` does.

    >>> from jaxbandit.policies import Greedy
    >>> policy = Floored(Greedy(), floor=0.125)
    >>> state = policy.update(policy.update(policy.init(2, 100), 0, 1.0), 1, 0.0)
    >>> policy.probabilities(state).tolist()
    [0.875, 0.125]
    """

    floor: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("floor", checks.real, 0, 1)
        refuse_own_chances(self.policy, "a floor")

    @property
    def unpulled_go_first(self) -> bool:
        return False  # the floor holds from the first pull

    @property
    def shortcuts(self) -> Shortcuts:
        has_law = self._inner.chances or isinstance(self.policy, IndexPolicy)
        chances = self._chances if has_law and self._inner.statistics_only else None
        return Shortcuts(statistics_only=self._inner.statistics_only, chances=chances)

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        self._require_room(bandit.n_arms)
        super().check_study(bandit, horizon)

    def index(self, stats: Stats, key: Array) -> Array:
        self._require_room(stats.n_arms)
        stream, even = Stream.of(key), jnp.zeros_like(stats.counts)  # ties are broken uniformly
        is_even = stream.uniform(0, _FLOOR_CHANNEL, even.dtype) < stats.n_arms * self.floor
        return jnp.where(
            is_even, even, scores(self.policy, stats, stream.at(1, _FLOOR_CHANNEL).keys())
        )

    def probabilities(self, state: Stats) -> Array:
        """The chance that `select` returns each arm, shape (K,), if `policy` can tell its own."""
        if isinstance(self.policy, Thompson | SamplingPolicy | Floored):
            return self._mixed(self.policy.probabilities(state))
        if not (self._inner.chances or isinstance(self.policy, IndexPolicy)):
            raise InputTypeError(f"{self.policy!r} has no formula for its chances: count its pulls")
        return self._chances(state)

    @property
    def _inner(self) -> Shortcuts:
        return capabilities(self.policy).shortcuts

    def _chances(self, stats: Stats) -> Array:
        return self._mixed(frozen_chances(self.policy, stats))

    def _mixed(self, chances: Array) -> Array:
        self._require_room(len(chances))
        return self.floor + (1 - len(chances) * self.floor) * chances

    def _require_room(self, n_arms: int) -> None:
        if not checks.is_traced(self.floor) and n_arms * self.floor > 1 + 1e-12:
            raise InputError(
                f"A floor of {self.floor:g} for each of {n_arms:,} arms adds up to more than 1: "
                f"lower it to at most 1/{n_arms}"
            )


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
