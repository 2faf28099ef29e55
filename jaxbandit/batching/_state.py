"""A user's state, in the form that a loop requires."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array


def settled_state(state: Any, advance: Callable[[Any], Any], method: str) -> Any:
    """In the dtypes that `advance`, which calls the user's `method`, will give it.

    A sum that starts as the integer 0 must not truncate the rewards that are added to it.
    """
    state = jax.tree.map(jnp.asarray, state)
    while True:
        after = jax.eval_shape(advance, state)
        forms: list[Any] = [jax.tree.structure(state), jax.tree.structure(after)]
        if forms[0] != forms[1]:
            raise TypeError(
                f"{method} must return a state of the form that init gives, {forms[0]}, but "
                f"returned {forms[1]}"
            )
        before, state = state, jax.tree.map(functools.partial(_widened, method), state, after)
        if jax.tree.all(jax.tree.map(lambda a, b: a.dtype == b.dtype, before, state)):
            return state


def as_dtypes_of(model: Any, state: Any) -> Any:
    return jax.tree.map(_as_dtype_of, model, state)


def _widened(method: str, old: Array, new: Any) -> Array:
    if old.shape != new.shape:
        raise ValueError(
            f"{method} changes an array of its state from shape {old.shape} to {new.shape}. Give "
            "it its full shape in init."
        )
    if old.dtype != new.dtype:
        return old.astype(jnp.promote_types(old.dtype, new.dtype))
    return _as_dtype_of(old, old)


def _as_dtype_of(model: Any, leaf: Any) -> Array:
    if jnp.issubdtype(model.dtype, jax.dtypes.prng_key):
        return leaf
    return jax.lax.convert_element_type(leaf, model.dtype)
