"""The policy's part in a step: its public functions, checked, and a shortcut where it is safe.

A policy that overrides none of `init`, `select` and `update` is plain. Its statistics can then have
the study's precision, and its clock and its opening pulls can be read off the step's number.
"""

import math
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._errors import InputTypeError
from jaxbandit._types import PolicyState
from jaxbandit.batching import as_dtypes_of, operation_count, settled_state
from jaxbandit.policies import IndexPolicy, Policy, Ticket
from jaxbandit.policies._internal import (
    AnyPolicy,
    ContextualPolicy,
    ScoringPolicy,
    at_time,
    best_arm,
    first_stats,
    is_plain,
    keeps,
    name_of,
    next_stats,
    scores,
)
from jaxbandit.step._noise import Noise

_Tree = TypeVar("_Tree")

_LIGHT = 36  # operations for each arm, which rules out a logarithm
_LARGEST_IN_A_BLOCK = 4800  # numbers in a state, at which the two layouts cost the same


def first_state(
    policy: Policy, n_arms: int, horizon: ArrayLike, dtype: np.dtype, is_late: bool
) -> PolicyState:
    def after(state: PolicyState) -> PolicyState:
        zero, reward = jnp.int32(0), jnp.zeros((), dtype)
        if is_late:
            return policy.delivered(*policy.pulled(state, zero), reward)
        return _updated(policy, state, zero, zero, reward)

    blank = _blank(policy, n_arms, horizon, dtype, is_late)
    return settled_state(blank, after, f"{name_of(policy)}.update")


def state_size(policy: Policy, n_arms: int, horizon: int, dtype: np.dtype) -> int:
    """The numbers in one run's state."""
    state = _traced_blank.eval_shape(policy, n_arms, horizon, dtype, False)
    return sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(state))


def plays_alone(policy: AnyPolicy, size: int) -> bool:
    """A large model stays in a CPU's cache only by itself, and vectorises over its features."""
    return isinstance(policy, ContextualPolicy) and size > _LARGEST_IN_A_BLOCK


def choose(policy: Policy, state: PolicyState, t: Array | None, noise: Noise, n_arms: int) -> Array:
    """The arm, which is out of range if the policy's choice is, or if it has a NaN index.

    `t` is None where the step's number is not that of the rewards learnt.
    """
    key = noise.policy.keys()
    if isinstance(policy, ScoringPolicy) and keeps(policy, ScoringPolicy, "select"):
        opening = None
        if t is not None and is_plain(policy):
            state, opening = at_time(state, t), t < n_arms
        arguments = policy, state, key, opening
        light = (
            isinstance(policy, IndexPolicy)
            and operation_count(scores, *arguments) < _LIGHT * n_arms
        )
        return best_arm(scores(*arguments), noise.priorities, light=light)
    return as_arm(policy.select(state, key), n_arms, policy, "select")


def as_arm(arm: ArrayLike, n_arms: int, owner: object, method: str, otherwise: str = "") -> Array:
    """What a user's `method` returned, as an int32. It stays out of range if it was."""
    is_scalar = arm is not None and not isinstance(arm, tuple | list) and not jnp.shape(arm)
    if not (is_scalar and jnp.issubdtype(jnp.result_type(arm), jnp.integer)):
        raise InputTypeError(
            f"{name_of(owner)}.{method} must return one integer, the arm{otherwise}, got {arm}"
        )
    arm = jnp.asarray(arm)
    return (jnp.clip(arm.astype(int), -1, n_arms) if arm.itemsize > 4 else arm).astype(jnp.int32)


def learn(policy: Policy, state: PolicyState, t: Array, arm: Array, reward: Array) -> PolicyState:
    return as_dtypes_of(state, _updated(policy, state, t, arm, reward))


def pulled(policy: Policy, state: PolicyState, arm: Array) -> tuple[PolicyState, Ticket]:
    answer = policy.pulled(state, arm)
    if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Ticket)):
        raise InputTypeError(f"{name_of(policy)}.pulled must return the state and a Ticket")
    return as_dtypes_of(state, answer[0]), answer[1]


def deliver(policy: Policy, state: PolicyState, report: tuple[Ticket, Array]) -> PolicyState:
    return as_dtypes_of(state, policy.delivered(state, *report))


def blank_report(policy: Policy, state: PolicyState, dtype: np.dtype) -> tuple[Ticket, Array]:
    _, ticket = jax.eval_shape(pulled, policy, state, jnp.int32(0))
    return jax.tree.map(jnp.zeros_like, ticket), jnp.zeros((), dtype)


def _blank(
    policy: Policy, n_arms: int, horizon: ArrayLike, dtype: np.dtype, is_late: bool
) -> PolicyState:
    if is_plain(policy):
        return first_stats(policy, n_arms, horizon, dtype, is_late)
    return policy.init(n_arms, horizon)


_traced_blank = jax.jit(_blank, static_argnames=("n_arms", "dtype", "is_late"))


def _updated(
    policy: Policy, state: PolicyState, t: Array, arm: Array, reward: Array
) -> PolicyState:
    if is_plain(policy):
        return next_stats(policy, at_time(state, t), arm, reward)
    return policy.update(state, arm, reward)


def as_traced(parameters: _Tree) -> _Tree:
    """Python numbers are weakly typed: they keep 64 bits, but do not widen a float32 index."""
    return jax.tree.map(lambda x: x.item() if getattr(x, "shape", None) == () else x, parameters)
