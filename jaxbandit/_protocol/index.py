"""Policies that keep `Stats`, and pull the arm of highest index."""

import abc
import dataclasses
import math
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import first_scale
from jaxbandit._core.types import PolicyState, PyTree
from jaxbandit._core.users_code import holds_users_code, jit_if_ours
from jaxbandit._engine.accumulators import folded
from jaxbandit._engine.argmax import random_argmax
from jaxbandit._engine.compiling import digest_in_force
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.games import Support
from jaxbandit._protocol.policy import Policy, Ticket
from jaxbandit._protocol.stats import Stats, blank_stats, with_pending

_MOST_ROUNDING = 0.05  # of the rewards' spread
NAN_ADVICE = (
    "Look for 0/0, the root or logarithm of a negative number, or probabilities that are none."
)


class Shortcuts(NamedTuple):
    """What a policy promises, so that a study may leap over many pulls at once.

    A promise covers the methods of the class that makes it. A subclass that overrides one of them
    is stepped, unless it makes the promise again, and the result's `why_stepped` says so.

    Args:
        statistics_only: It learns nothing but its `Stats`.
        monotone: Beside that, its index is as the decorator `monotone` describes.
        rounds: It pulls the arms in turn this many times, and then keeps the best mean. With
            `math.inf` it takes turns for ever, in a fresh order each round.
        waits: With late feedback, it takes turns until those rounds are all delivered.
        chances: For a random index, a function from `Stats` to each arm's chance, shape (K,).
        weighted: It learns only each arm's total of `weighted(stats, reward, chances)`, which is
            affine in the reward. `chances` then finds those totals in `stats.extra`.
        posterior: Its index is a draw of `Thompson` with this (family, sigma, prior).

    >>> import jaxbandit as jb
    >>> class Noted(jb.policies.UCB1):
    ...     shortcuts = Shortcuts(statistics_only=True)
    ...     def note(self, stats, arm):
    ...         return stats.t
    """

    statistics_only: bool = False
    monotone: bool = False
    rounds: float | None = None
    waits: bool = True
    chances: Callable[[Stats], Array] | None = None
    weighted: Callable[[Stats, Array, Array], Array] | None = None
    posterior: tuple[str, float, tuple[float, float] | None] | None = None


class ScoringPolicy(Policy):
    """What `IndexPolicy` and `RandomIndexPolicy` share. Their `index` differs in its arguments."""

    _has_own_chances: ClassVar[bool] = False  # its index is only a draw from them

    @property
    def unpulled_go_first(self) -> bool:
        """Whether arms that were never pulled go first, in random order, whatever their index."""
        return True

    @property
    def shortcuts(self) -> Shortcuts:
        """By default, that it learns only its statistics."""
        return Shortcuts(statistics_only=True)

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
        n_arms = checks.integer("n_arms", n_arms)
        if not checks.is_traced(horizon):
            horizon = float(checks.horizon(horizon))
        return first_stats(self, n_arms, horizon, jnp.result_type(float), can_be_late=True)

    def select(self, state: PolicyState, key: Array) -> Array:
        """The arm to pull. A NaN index raises `ValueError`, or gives −1 under a trace."""
        # Not compiled as a whole, so that a user can print or debug in `index`.
        for_index, for_ties = _two_keys(key)
        arm = random_argmax(scores(self, state, for_index), for_ties)
        if not checks.is_traced(arm) and int(arm) < 0:
            raise InputError(f"{self!r} has a NaN index in the state {state}. {NAN_ADVICE}")
        return arm

    def update(self, state: PolicyState, arm: ArrayLike, reward: ArrayLike) -> PolicyState:
        """The state once `arm` has paid `reward`. Concrete values are checked."""
        if not checks.is_traced(arm):
            arm = checks.integer("arm", arm, least=0, most=state.n_arms - 1)
        if not checks.is_traced(reward):
            largest = float(jnp.finfo(state.horizon.dtype).max)
            reward = float(checks.array("reward", reward, -largest, largest))
            is_known = not checks.is_traced(self)
            if is_known and (objection := self.assumption.objection(Support.of(reward))):
                raise InputError(f"reward is {reward!r}, but {self!r} {objection}.")
            if is_known and not checks.is_traced(state):
                _require_resolved(self, state, reward)
        return _update(self, state, arm, reward)

    def pulled(self, state: PolicyState, arm: ArrayLike) -> tuple[PolicyState, Ticket]:
        """The state with one more `pending` pull of `arm`, and a ticket that holds its `note`."""
        if not isinstance(state, Stats):
            raise InputTypeError(
                f"The state of {type(self).__name__} is not Stats, so it cannot count pending "
                "pulls: keep your own state in `extra`, or override pulled and delivered"
            )
        if not checks.is_traced(arm):
            arm = checks.integer("arm", arm, least=0, most=state.n_arms - 1)
        arm = jnp.asarray(arm, jnp.int32)
        return with_pending(state, arm, 1), Ticket(arm, self.note(state, arm))

    def delivered(self, state: PolicyState, ticket: Ticket, reward: ArrayLike) -> PolicyState:
        """`update`, for a pull that is `pending`. Tickets may come back in any order."""
        if not isinstance(ticket, Ticket):
            raise InputTypeError(f"ticket must be the one that pulled gave, got {ticket!r}")
        if not checks.is_traced((state, ticket)) and state.pending[ticket.arm] < 1:
            raise InputError(
                f"No pull of arm {ticket.arm} is pending: keep the state that pulled gives, and "
                "deliver each ticket once"
            )
        state = self.update(dataclasses.replace(state, note=ticket.note), ticket.arm, reward)
        return dataclasses.replace(with_pending(state, ticket.arm, -1), note=None)

    @abc.abstractmethod
    def _index(self, stats: Stats, key: Array) -> Array:
        """`index`, with the key if it takes one."""


def _require_resolved(policy: ScoringPolicy, stats: Stats, reward: float) -> None:
    """Rewards that differ by less than their rounding would look equal."""
    dtype = stats.horizon.dtype
    rounding, scale = jnp.finfo(dtype).eps * abs(reward) / _MOST_ROUNDING, first_scale(policy)
    if rounding <= (1 if math.isnan(scale) else abs(scale)):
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
    stats = blank_stats(n_arms, horizon, dtype, can_be_late)
    if checks.is_traced(horizon) or not checks.is_traced(stats):
        return stats.with_extra(policy.init_extra(stats))
    known = dataclasses.replace(stats, horizon=np.asarray(horizon, dtype))  # type: ignore[arg-type]
    return stats.with_extra(policy.init_extra(known))  # so that int(stats.horizon) can be a shape


def next_stats(policy: ScoringPolicy, stats: Stats, arm: Array, reward: Array) -> Stats:
    """The caller must fold float32 sums now and then."""
    return stats.after(arm, reward).with_extra(policy.update_extra(stats, arm, reward))


def scores(policy: ScoringPolicy, stats: Stats, key: Array, opening: Array | None = None) -> Array:
    """What the policy maximises. `opening` is whether any arm is unpulled, if the caller knows."""
    name, shape = f"{type(policy).__name__}.index", (stats.n_arms,)
    index = policy._index(stats, key)
    if holds_users_code(policy):
        index = checks.returned(name, index, shape, f"one number for each arm, shape {shape}")
    index = index if jnp.issubdtype(index.dtype, jnp.floating) else index.astype(float)
    return unpulled_first(stats, index, opening) if policy.unpulled_go_first else index


@jax.jit
def unpulled_first(stats: Stats, values: Array, opening: Array | None = None) -> Array:
    """While some arms are unpulled, they score 1 and the others 0."""
    unpulled = stats.counts == 0
    opening = unpulled.any() if opening is None else opening
    return jnp.where(opening, unpulled.astype(values.dtype), values)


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
    is_left_to_driver = digest_in_force() and stats.horizon.dtype == jnp.float64
    return after if is_left_to_driver else folded(after)


class IndexPolicy(ScoringPolicy):
    """Pull the arm of largest `index`. That one method is all that a subclass needs.

    Unpulled arms go first, in uniformly random order, whatever the index says of them. Ties are
    broken uniformly at random, afresh at each step. For more state than `Stats` has, define
    `init_extra` and `update_extra`.

    >>> import jax.numpy as jnp
    >>> class MyUCB(IndexPolicy):
    ...     c: float = 2.0
    ...     def index(self, stats):
    ...         return stats.means + jnp.sqrt(self.c * jnp.log(stats.t) / stats.counts)
    >>> MyUCB(c=1.0)
    MyUCB(c=1.0)
    """

    @abc.abstractmethod
    def index(self, stats: Stats) -> Array:
        """Each arm's index, shape (K,), from the `Stats` of one run."""

    def _index(self, stats: Stats, key: Array) -> Array:
        return self.index(stats)


class RandomIndexPolicy(ScoringPolicy):
    """Like `IndexPolicy`, for an index that is drawn at random, afresh at each step.

    >>> import jax, jax.numpy as jnp
    >>> class Perturbed(RandomIndexPolicy):
    ...     def index(self, stats, key):
    ...         noise = jax.random.normal(key, stats.means.shape, stats.means.dtype)
    ...         return stats.means + noise / jnp.sqrt(stats.counts)
    >>> policy = Perturbed()
    >>> int(policy.select(policy.update(policy.init(2, 100), 0, 5.0), jax.random.key(0)))
    1
    """

    @abc.abstractmethod
    def index(self, stats: Stats, key: Array) -> Array:
        """Each arm's index, shape (K,), from the `Stats` of one run and a fresh key."""

    def _index(self, stats: Stats, key: Array) -> Array:
        return self.index(stats, key)
