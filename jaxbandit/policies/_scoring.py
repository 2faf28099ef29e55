"""Policies that keep `Stats` and pull the arm of highest score."""

import abc
import dataclasses
import math
from typing import TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxbandit import _checks
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import PolicyState, PyTree
from jaxbandit._users_code import jit_if_ours
from jaxbandit.bandits._internal import Support
from jaxbandit.montecarlo import Stream, edition_in_force
from jaxbandit.policies._argmax import random_argmax
from jaxbandit.policies._policy import Learner, Policy, Ticket
from jaxbandit.policies._stats import Stats, blank_stats, folded, with_pending

_MOST_ROUNDING = 0.05  # of the rewards' spread
NAN_ADVICE = (
    "Look for 0/0, the root or logarithm of a negative number, or probabilities that are none."
)


class ScoringPolicy(Policy):
    """What `IndexPolicy` and `RandomIndexPolicy` share. Their `index` differs in its arguments."""

    @property
    def unpulled_go_first(self) -> bool:
        """Whether arms that were never pulled go first, in random order, whatever their index."""
        return True

    def init_extra(self, stats: Stats) -> PyTree:
        """The first `stats.extra`, any pytree of arrays, given blank `stats`. By default None."""
        return None

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> PyTree:
        """The next `stats.extra`, given the `stats` from before `arm` paid `reward`."""
        return stats.extra

    def note(self, stats: Stats, arm: Array) -> PyTree:
        """What to keep of a pull until its late reward comes, as `stats.note`. By default None."""
        return None

    def init(self, n_arms: int, horizon: ArrayLike) -> PolicyState:
        """Blank `Stats`, in JAX's default float type."""
        n_arms = _checks.integer("n_arms", n_arms)
        if not _checks.is_traced(horizon):
            horizon = float(_checks.horizon(horizon))
        return first_stats(self, n_arms, horizon, jnp.result_type(float), can_be_late=True)

    def select(self, state: PolicyState, key: Array) -> Array:
        """The arm to pull. A NaN index raises `ValueError`, or gives −1 under a trace."""
        # Not compiled as a whole, so that a user can print or debug in `index`.
        for_index, for_ties = _two_keys(key)
        arm = random_argmax(scores(self, state, for_index), for_ties)
        if not _checks.is_traced(arm) and int(arm) < 0:
            raise InputError(f"{self!r} has a NaN index in the state {state}. {NAN_ADVICE}")
        return arm

    def update(self, state: PolicyState, arm: ArrayLike, reward: ArrayLike) -> PolicyState:
        """The state once `arm` has paid `reward`. Concrete values are checked."""
        if not _checks.is_traced(arm):
            arm = _checks.integer("arm", arm, least=0, most=state.n_arms - 1)
        if not _checks.is_traced(reward):
            largest = float(jnp.finfo(state.horizon.dtype).max)
            reward = float(_checks.array("reward", reward, -largest, largest))
            is_known = not _checks.is_traced(self)
            if is_known and (objection := self._assumption.objection(Support.of(reward))):
                raise InputError(f"reward is {reward!r}, but {self!r} {objection}.")
            if is_known and not _checks.is_traced(state):
                _require_resolved(self, state, reward)
        return _update(self, state, arm, reward)

    def pulled(self, state: PolicyState, arm: ArrayLike) -> tuple[PolicyState, Ticket]:
        """The state with one more `pending` pull of `arm`, and a ticket that holds its `note`."""
        if not isinstance(state, Stats):
            return super().pulled(state, arm)
        if not _checks.is_traced(arm):
            arm = _checks.integer("arm", arm, least=0, most=state.n_arms - 1)
        arm = jnp.asarray(arm, jnp.int32)
        return with_pending(state, arm, 1), Ticket(arm, self.note(state, arm))

    def delivered(self, state: PolicyState, ticket: Ticket, reward: ArrayLike) -> PolicyState:
        """`update`, for a pull that is `pending`. Tickets may come back in any order."""
        if not isinstance(ticket, Ticket):
            raise InputTypeError(f"ticket must be the one that pulled gave, got {ticket!r}")
        if not isinstance(state, Stats):
            return super().delivered(state, ticket, reward)
        if not _checks.is_traced((state, ticket)) and state.pending[ticket.arm] < 1:
            raise InputError(
                f"No pull of arm {ticket.arm} is pending: keep the state that pulled gives, and "
                "deliver each ticket once"
            )
        state = self.update(dataclasses.replace(state, note=ticket.note), ticket.arm, reward)
        return dataclasses.replace(with_pending(state, ticket.arm, -1), note=None)

    @property
    def _is_plain(self) -> bool:
        return keeps(self, ScoringPolicy, "init", "select", "update")

    @property
    def _keeps_only_stats(self) -> bool:
        """Whether each arm's count, sum and variance are all that it learns."""
        return self._keeps_hooks_of(ScoringPolicy)

    def _keeps_hooks_of(self, base: type) -> bool:
        hooks = "init_extra", "update_extra", "note", "pulled", "delivered"
        return self._is_plain and keeps(self, base, *hooks)

    @abc.abstractmethod
    def _index(self, stats: Stats, key: Array) -> Array:
        """`index`, with the key if it takes one."""


def _require_resolved(policy: ScoringPolicy, stats: PolicyState, reward: float) -> None:
    """Rewards that differ by less than their rounding would look equal."""
    dtype = stats.horizon.dtype
    rounding, scale = jnp.finfo(dtype).eps * abs(reward) / _MOST_ROUNDING, policy._scale
    if rounding <= (1 if math.isnan(scale) else abs(scale)) or not isinstance(stats, Stats):
        return
    seen = np.asarray(stats.counts) > 0
    distances = np.abs(np.asarray(stats.means, float) - reward) + np.sqrt(stats.variances)
    if dtype == np.float32 and seen.any() and rounding > distances[seen].max():
        raise InputError(
            f"reward is {reward!r}, and float32 cannot tell apart rewards that are so large and so "
            'close. Subtract a common value from them, or call jax.config.update("jax_enable_x64", '
            "True) before init."
        )


def first_stats(
    policy: ScoringPolicy, n_arms: int, horizon: ArrayLike, dtype: DTypeLike, can_be_late: bool
) -> Stats:
    stats = blank_stats(n_arms, horizon, dtype)
    stats = dataclasses.replace(stats, _pending=stats.pending) if can_be_late else stats
    return stats.with_extra(policy.init_extra(stats))


def next_stats(policy: ScoringPolicy, stats: Stats, arm: Array, reward: Array) -> Stats:
    """The caller must fold float32 sums now and then."""
    return stats.after(arm, reward).with_extra(policy.update_extra(stats, arm, reward))


def scores(policy: ScoringPolicy, stats: Stats, key: Array, opening: Array | None = None) -> Array:
    """What the policy maximises. `opening` is whether any arm is unpulled, if the caller knows."""
    index: Array | None = policy._index(stats, key)
    if index is None or jnp.shape(index) != (stats.n_arms,):
        got = "None" if index is None else f"shape {jnp.shape(index)}"
        raise InputError(
            f"{type(policy).__name__}.index must return one number for each arm, "
            f"shape {(stats.n_arms,)}, but returned {got}"
        )
    index = jnp.asarray(index)
    index = index if jnp.issubdtype(index.dtype, jnp.floating) else index.astype(float)
    return unpulled_first(stats, index, opening) if policy.unpulled_go_first else index


@jax.jit
def unpulled_first(stats: Stats, values: Array, opening: Array | None = None) -> Array:
    """While some arms are unpulled, they score 1 and the others 0."""
    unpulled = stats.counts == 0
    opening = unpulled.any() if opening is None else opening
    return jnp.where(opening, unpulled.astype(values.dtype), values)


def keeps(policy: object, base: type, *names: str) -> bool:
    """Whether the policy has these methods of `base`. A shortcut must not skip a user's own."""
    kind = policy if isinstance(policy, type) else type(policy)
    return all(getattr(kind, name, None) is getattr(base, name) for name in names)


def is_plain(policy: Learner) -> TypeGuard[ScoringPolicy]:
    return policy._is_plain


@jax.jit
def _two_keys(key: Array) -> tuple[Array, Array]:
    for_index, for_ties = jax.random.split(key)
    return Stream.from_key(for_index).keys(), for_ties


@jit_if_ours
def _update(policy: ScoringPolicy, stats: Stats, arm: ArrayLike, reward: ArrayLike) -> Stats:
    arm, reward = jnp.asarray(arm), jnp.asarray(reward)
    if arm.shape or reward.shape:
        raise InputError(
            f"update takes one arm and one reward, got shapes {arm.shape} and {reward.shape}. "
            "Use jax.vmap for several runs."
        )
    after = next_stats(policy, stats, arm.astype(jnp.int32), reward)
    # A study of a user's policy is in float64, where the driver's own folds are often enough.
    is_left_to_driver = edition_in_force() and stats.horizon.dtype == jnp.float64
    return after if is_left_to_driver else folded(after)
