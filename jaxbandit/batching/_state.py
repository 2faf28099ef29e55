"""A user's state, in the form that a loop requires."""

import functools
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import PyTree

_Tree = TypeVar("_Tree")


def settled_state(state: PyTree, advance: Callable[[PyTree], PyTree], method: str) -> PyTree:
    """In the dtypes that `advance`, which calls the user's `method`, will give it.

    A sum that starts as the integer 0 must not truncate the rewards that are added to it.
    """
    state = jax.tree.map(jnp.asarray, state)
    while True:
        after = jax.eval_shape(advance, state)
        forms: list[object] = [jax.tree.structure(state), jax.tree.structure(after)]
        if forms[0] != forms[1]:
            raise InputTypeError(
                f"{method} must return a state of the form that init gives, {forms[0]}, but "
                f"returned {forms[1]}"
            )
        before, state = state, jax.tree.map(functools.partial(_widened, method), state, after)
        if jax.tree.all(jax.tree.map(lambda a, b: a.dtype == b.dtype, before, state)):
            return state


def as_dtypes_of(model: _Tree, state: PyTree) -> _Tree:
    return jax.tree.map(_as_dtype_of, model, state)


def _widened(method: str, old: Array, new: jax.ShapeDtypeStruct) -> Array:
    if old.shape != new.shape:
        raise InputError(
            f"{method} changes an array of its state from shape {old.shape} to {new.shape}. Give "
            "it its full shape in init."
        )
    if old.dtype != new.dtype:
        return old.astype(jnp.promote_types(old.dtype, new.dtype))
    return _as_dtype_of(old, old)


def _as_dtype_of(model: Array, leaf: Array) -> Array:
    if jnp.issubdtype(model.dtype, jax.dtypes.prng_key):
        return leaf
    return jax.lax.convert_element_type(leaf, model.dtype)
