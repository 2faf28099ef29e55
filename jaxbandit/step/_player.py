"""The policy's part in a step: its public functions, checked, and a shortcut where it is safe.

A policy that overrides none of `init`, `select` and `update` is plain. Its statistics can then have
the study's precision, and its clock and its opening pulls can be read off the step's number.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit.batching import operation_count
from jaxbandit.policies import IndexPolicy, Policy
from jaxbandit.policies._internal import (
    ScoringPolicy,
    at_time,
    best_arm,
    first_stats,
    is_plain,
    keeps,
    next_stats,
    scores,
)
from jaxbandit.step._noise import Noise

_LIGHT = 36  # operations for each arm, which rules out a logarithm


def first_state(policy: Policy, n_arms: int, horizon: ArrayLike, dtype: np.dtype) -> Any:
    """In the dtypes that updates will give it, as a loop requires.

    A sum that starts as the integer 0 must not truncate the rewards that are added to it.
    """
    state = jax.tree.map(jnp.asarray, _blank(policy, n_arms, horizon, dtype))
    widened, zero = functools.partial(_widened, policy), jnp.int32(0)
    while True:
        after = jax.eval_shape(_updated, policy, state, zero, zero, jnp.zeros((), dtype))
        forms: list[Any] = [jax.tree.structure(state), jax.tree.structure(after)]
        if forms[0] != forms[1]:
            raise TypeError(
                f"{type(policy).__name__}.update must return a state of the form that init gives, "
                f"{forms[0]}, but returned {forms[1]}"
            )
        before, state = state, jax.tree.map(widened, state, after)
        if jax.tree.all(jax.tree.map(lambda a, b: a.dtype == b.dtype, before, state)):
            return state


def state_size(policy: Policy, n_arms: int, horizon: int, dtype: np.dtype) -> int:
    """The numbers in one run's state."""
    state = _traced_blank.eval_shape(policy, n_arms, horizon, dtype)
    return sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(state))


def choose(policy: Policy, state: Any, t: Array, noise: Noise, n_arms: int) -> Array:
    """The arm, which is out of range if the policy's choice is, or if it has a NaN index."""
    key = noise.policy.keys()
    if isinstance(policy, ScoringPolicy) and keeps(policy, ScoringPolicy, "select"):
        state, opening = (at_time(state, t), t < n_arms) if is_plain(policy) else (state, None)
        arguments = policy, state, key, opening
        light = (
            isinstance(policy, IndexPolicy)
            and operation_count(scores, *arguments) < _LIGHT * n_arms
        )
        return best_arm(scores(*arguments), noise.priorities, light=light)
    arm = policy.select(state, key)
    if arm is None or jnp.shape(arm) or not jnp.issubdtype(jnp.result_type(arm), jnp.integer):
        raise TypeError(
            f"{type(policy).__name__}.select must return one integer, the arm, got {arm}"
        )
    arm = jnp.asarray(arm)
    return (jnp.clip(arm.astype(int), -1, n_arms) if arm.itemsize > 4 else arm).astype(jnp.int32)


def learn(policy: Policy, state: Any, t: Array, arm: Array, reward: Array) -> Any:
    return jax.tree.map(_as_dtype_of, state, _updated(policy, state, t, arm, reward))


def _blank(policy: Any, n_arms: int, horizon: ArrayLike, dtype: np.dtype) -> Any:
    if is_plain(policy):
        return first_stats(policy, n_arms, horizon, dtype)
    return policy.init(n_arms, horizon)


_traced_blank = jax.jit(_blank, static_argnames=("n_arms", "dtype"))


def _updated(policy: Any, state: Any, t: Array, arm: Array, reward: Array) -> Any:
    if is_plain(policy):
        return next_stats(policy, at_time(state, t), arm, reward)
    return policy.update(state, arm, reward)


def _widened(policy: Policy, old: Array, new: Any) -> Array:
    if old.shape != new.shape:
        raise ValueError(
            f"{type(policy).__name__}.update changes an array of its state from shape "
            f"{old.shape} to {new.shape}. Give it its full shape in init."
        )
    if old.dtype != new.dtype:
        return old.astype(jnp.promote_types(old.dtype, new.dtype))
    return _as_dtype_of(old, old)


def _as_dtype_of(model: Any, leaf: Any) -> Array:
    if jnp.issubdtype(model.dtype, jax.dtypes.prng_key):
        return leaf
    return jax.lax.convert_element_type(leaf, model.dtype)
