"""Policies as agents: their public functions, checked, and a shortcut where it is safe."""

import abc
import dataclasses
import math
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import static
from jaxbandit._core.types import Operand, PolicyState, PyTree
from jaxbandit._core.users_code import holds_users_code
from jaxbandit._engine.argmax import best_arm, best_by_count
from jaxbandit._engine.batching import as_dtypes_of, operation_count, settled_state
from jaxbandit._engine.compiling import digest_of_trace
from jaxbandit._engine.step import Agent, Noise
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.capabilities import capabilities
from jaxbandit._protocol.index import (
    NAN_ADVICE,
    IndexPolicy,
    ScoringPolicy,
    first_stats,
    next_stats,
    scores,
)
from jaxbandit._protocol.policy import AnyPolicy, ContextualPolicy, Policy, Ticket
from jaxbandit._protocol.stats import Stats, at_time

_Tree = TypeVar("_Tree")
_Agent = TypeVar("_Agent", bound=Agent)

_LIGHT = 36  # operations for each arm, which rules out a logarithm
_LARGEST_IN_A_BLOCK = 4800  # numbers in a state, at which the two layouts cost the same


class Player(Agent):
    """Its mind is the policy's state.

    It `counts_steps` if it has learnt exactly t rewards at step t. If it `is_late`, a wrapper calls
    `pulled` and `delivered` in place of `learn`.
    """

    policy: AnyPolicy
    context_shape: tuple[int, ...] | None = static(default=None)
    counts_steps: bool = static(default=True)
    is_late: bool = static(default=False)

    def init(self, stream: Stream) -> PolicyState:
        def after(state: PolicyState) -> PolicyState:
            zero, reward = jnp.int32(0), jnp.zeros((), self.dtype)
            if self.is_late:
                return self.policy.delivered(
                    *self._ticketed(state, self.blank_context, zero), reward
                )
            return self._updated(state, self.blank_context, zero, reward, zero)

        return settled_state(self._blank(), after, f"{type(self.policy).__name__}.update")

    def act(
        self, mind: PolicyState, context: PyTree, t: Array, noise: Noise
    ) -> tuple[PolicyState, Array]:
        return mind, self.choose(mind, context, t, noise)

    def learn(
        self,
        mind: PolicyState,
        context: PyTree,
        arm: Array,
        reward: Array,
        t: Array,
        noise: Noise | None = None,
    ) -> PolicyState:
        return as_dtypes_of(mind, self._updated(mind, context, arm, reward, t))

    def pulled(self, state: PolicyState, context: PyTree, arm: Array) -> tuple[PolicyState, Ticket]:
        after, ticket = self._ticketed(state, context, arm)
        return as_dtypes_of(state, after), ticket

    def delivered(self, state: PolicyState, ticket: Ticket, reward: Array) -> PolicyState:
        return as_dtypes_of(state, self.policy.delivered(state, ticket, reward))

    @property
    def blank_context(self) -> Array | None:
        return None if self.context_shape is None else jnp.zeros(self.context_shape, self.dtype)

    @property
    def size(self) -> int:
        """The numbers in one run's state."""
        return sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(_blank_of.eval_shape(self)))

    def plays_alone(self, size: int) -> bool:
        """Whether a CPU should take one run at a time, given the `size` of its state."""
        return False

    def choose(self, state: PolicyState, context: PyTree, t: Array, noise: Noise) -> Array:
        """The arm, which is out of range if the policy's choice is, or if it has a NaN index."""
        arm = self._selected(state, context, noise.stream.keys())
        return as_arm(arm, self.n_arms, self.policy, "select")

    def probabilities(self, state: PolicyState, context: PyTree) -> Array:
        """Of a policy that has them."""
        seen = () if self.context_shape is None else (context,)
        chances = self.policy.probabilities(state, *seen)  # type: ignore[union-attr]
        return checks.returned("probabilities", chances, (self.n_arms,), "one for each arm")

    def _ticketed(
        self, state: PolicyState, context: PyTree, arm: Array
    ) -> tuple[PolicyState, Ticket]:
        answer = self._pulled(state, context, arm)
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Ticket)):
            raise InputTypeError(
                f"{type(self.policy).__name__}.pulled must return the state and a Ticket"
            )
        return answer

    @abc.abstractmethod
    def _blank(self) -> PolicyState: ...

    @abc.abstractmethod
    def _selected(self, state: PolicyState, context: PyTree, key: Array) -> Array: ...

    @abc.abstractmethod
    def _updated(
        self, state: PolicyState, context: PyTree, arm: Array, reward: Array, t: Array
    ) -> PolicyState: ...

    @abc.abstractmethod
    def _pulled(
        self, state: PolicyState, context: PyTree, arm: Array
    ) -> tuple[PolicyState, Ticket]: ...


_blank_of = jax.jit(lambda player: player._blank())


class _ContextualPlayer(Player):
    policy: ContextualPolicy

    def init(self, stream: Stream) -> PolicyState:
        state = super().init(stream)
        return as_dtypes_of(state, self.policy.seeded(state, stream.keys()))

    def plays_alone(self, size: int) -> bool:
        """A large model stays in the cache only by itself, and vectorises over its features."""
        return size > _LARGEST_IN_A_BLOCK

    def _blank(self) -> PolicyState:
        assert self.context_shape is not None
        return self.policy.init(self.n_arms, self.context_shape[-1], self.told_horizon)

    def _selected(self, state: PolicyState, context: Array, key: Array) -> Array:
        return self.policy.select(state, context, key)

    def _updated(
        self, state: PolicyState, context: Array, arm: Array, reward: Array, t: Array
    ) -> PolicyState:
        return self.policy.update(state, context, arm, reward)

    def _pulled(self, state: PolicyState, context: Array, arm: Array) -> tuple[PolicyState, Ticket]:
        return self.policy.pulled(state, context, arm)


class _PolicyPlayer(Player):
    """It ignores any context that the game shows."""

    policy: Policy

    def _blank(self) -> PolicyState:
        return self.policy.init(self.n_arms, self.told_horizon)

    def _selected(self, state: PolicyState, context: PyTree, key: Array) -> Array:
        return self.policy.select(state, key)

    def _updated(
        self, state: PolicyState, context: PyTree, arm: Array, reward: Array, t: Array
    ) -> PolicyState:
        return self.policy.update(state, arm, reward)

    def _pulled(
        self, state: PolicyState, context: PyTree, arm: Array
    ) -> tuple[PolicyState, Ticket]:
        return self.policy.pulled(state, arm)


class _IndexPlayer(_PolicyPlayer):
    """It takes the highest score itself, with the driver's cheap way of breaking ties."""

    policy: ScoringPolicy

    def choose(self, state: PolicyState, context: PyTree, t: Array, noise: Noise) -> Array:
        return self._best(state, noise, None)

    def _best(self, stats: Stats, noise: Noise, opening: Array | None) -> Array:
        arguments = self.policy, stats, noise.stream.keys(), opening
        if not noise.ties.ndim:
            return best_by_count(scores(*arguments), noise.ties)
        is_random = not isinstance(self.policy, IndexPolicy)
        light = not is_random and operation_count(scores, *arguments) < _LIGHT * self.n_arms
        return best_arm(scores(*arguments), noise.ties, light=light)


class _PlainPlayer(_IndexPlayer):
    """Its statistics have the study's precision, and may read their clock off the step's number."""

    def choose(self, state: Stats, context: PyTree, t: Array, noise: Noise) -> Array:
        return self._best(self._at(state, t), noise, t < self.n_arms if self.counts_steps else None)

    def _blank(self) -> Stats:
        return first_stats(self.policy, self.n_arms, self.told_horizon, self.dtype, self.is_late)

    def _updated(self, state: Stats, context: PyTree, arm: Array, reward: Array, t: Array) -> Stats:
        return next_stats(self.policy, self._at(state, t), arm, reward)

    def _at(self, stats: Stats, t: Array) -> Stats:
        return at_time(stats, t) if self.counts_steps else stats


def player_of(
    policy: AnyPolicy,
    n_arms: int,
    dtype: np.dtype,
    horizon: Operand,
    context_shape: tuple[int, ...] | None = None,
) -> Player:
    player: Player
    if isinstance(policy, ContextualPolicy):
        player = _ContextualPlayer(n_arms, dtype, horizon, policy, context_shape)
    else:
        can = capabilities(policy)
        kind: type[Player] = (
            _PlainPlayer if can.is_plain else _IndexPlayer if can.takes_best else _PolicyPlayer
        )
        player = kind(n_arms, dtype, horizon, policy)
    if holds_users_code(policy) and isinstance(horizon, int):
        with jax.enable_x64(True):
            return with_horizon_if_needed(player, lambda player: player._blank())
    return player


def with_horizon_if_needed(agent: _Agent, start: Callable[[_Agent], PyTree]) -> _Agent:
    """With a `fixed_horizon`, if a user's `start` fails on a traced one, as it does for a shape.

    Each new horizon then compiles again. A fault that has another cause comes back later.
    """
    try:
        jax.eval_shape(lambda agent: start(agent), agent)
    except (TypeError, IndexError):
        return dataclasses.replace(agent, fixed_horizon=agent.horizon)
    return agent


def agent_digest(
    agent: _Agent, context: Array | None, read: Callable[[_Agent, PyTree], PyTree]
) -> str:
    """Of one step, and of what is `read` of the mind, whatever its numeric fields hold."""

    def probe(agent: _Agent, context: Array | None, word: Array, t: Array) -> PyTree:
        stream = Stream(word, word)
        noise = Noise(stream, jnp.full(agent.n_arms, word), agent.noise(stream, t))
        first = agent.init(stream)
        mind, arm = agent.act(first, context, t, noise)
        mind = agent.learn(mind, context, arm, t.astype(agent.dtype), t, noise)
        return first, mind, read(agent, mind)

    return digest_of_trace(probe, agent, context, np.uint32(0), np.int32(0))


def choice_fault(policy: AnyPolicy, n_arms: int, steps: int) -> InputError:
    when = f"within the first {steps:,} steps"
    if advice := policy.assumption.advice:
        return InputError(f"{policy!r} could not choose an arm {when}. {advice}")
    if capabilities(policy).takes_best:
        return InputError(f"{policy!r} had a NaN index {when}. {NAN_ADVICE}")
    return InputError(
        f"{policy!r} selected an arm out of range {when}. Its select must return 0 to "
        f"{n_arms - 1}. For a NaN, `argmax` and an index policy's select return -1."
    )


def as_arm(arm: ArrayLike, n_arms: int, owner: object, method: str, otherwise: str = "") -> Array:
    """What a user's `method` returned, as an int32. It stays out of range if it was."""
    is_scalar = arm is not None and not isinstance(arm, tuple | list) and not jnp.shape(arm)
    if not (is_scalar and jnp.issubdtype(jnp.result_type(arm), jnp.integer)):
        name = f"{type(owner).__name__}.{method}"
        raise InputTypeError(f"{name} must return one integer, the arm{otherwise}, got {arm}")
    arm = jnp.asarray(arm)
    return (jnp.clip(arm.astype(int), -1, n_arms) if arm.itemsize > 4 else arm).astype(jnp.int32)


def as_traced(parameters: _Tree) -> _Tree:
    """Python numbers are weakly typed: they keep 64 bits, but do not widen a float32 index."""
    return jax.tree.map(lambda x: x.item() if getattr(x, "shape", None) == () else x, parameters)
