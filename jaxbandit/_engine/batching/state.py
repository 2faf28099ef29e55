"""A loop's state: which leaves differ between runs, and the form that a user's must keep."""

import dataclasses
import functools
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.types import Operand, PyTree

_Tree = TypeVar("_Tree")


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PerRun:
    """An array with the runs on its last axis."""

    values: Operand


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Unused:
    """Stands for a part of a state that nothing reads, and that is therefore never computed."""

    shape: tuple[int, ...]
    dtype: np.dtype


def is_marked(node: object) -> bool:
    return isinstance(node, PerRun | Unused)


def per_run(tree: PyTree) -> PyTree:
    """Mark every leaf as having the runs on its last axis."""
    return jax.tree.map(PerRun, tree)


def alone(tree: PyTree, width: int) -> PyTree:
    """Without marks if there is one run, which then keeps its own products and slices."""

    def plain(leaf: PyTree) -> PyTree:
        return leaf.values[..., 0] if isinstance(leaf, PerRun) and width == 1 else leaf

    return jax.tree.map(plain, tree, is_leaf=is_marked)


def spread(tree: PyTree, width: int) -> PyTree:
    """Plain arrays with the runs on their last axis. A shared one is repeated."""

    def values(leaf: PyTree) -> PyTree:
        if is_marked(leaf):
            return getattr(leaf, "values", leaf)
        return jnp.broadcast_to(jnp.expand_dims(leaf, -1), (*jnp.shape(leaf), width))

    return jax.tree.map(values, tree, is_leaf=is_marked)


def one_run(tree: PyTree) -> PyTree:
    """The shapes and dtypes that a single run sees."""

    def form(leaf: PyTree) -> jax.ShapeDtypeStruct:
        if isinstance(leaf, PerRun):
            return jax.ShapeDtypeStruct(leaf.values.shape[:-1], leaf.values.dtype)
        if isinstance(leaf, Unused):
            return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype)
        kind = leaf if isinstance(leaf, jax.ShapeDtypeStruct) else jax.typeof(leaf)
        return jax.ShapeDtypeStruct(kind.shape, kind.dtype, weak_type=kind.weak_type)

    return jax.tree.map(form, tree, is_leaf=is_marked)


def marked_leaves(tree: PyTree) -> list[PyTree]:
    """The leaves with their marks, in the order of `one_run`'s."""
    return jax.tree.leaves(tree, is_leaf=is_marked)


def settled_state(state: PyTree, advance: Callable[[PyTree], PyTree], method: str) -> PyTree:
    """In the dtypes that `advance`, which calls the user's `method`, will give it.

    A sum that starts as the integer 0 must not truncate the rewards that are added to it.
    """
    state = jax.tree.map(jnp.asarray, state)
    while True:
        before, state = state, widened_like(state, jax.eval_shape(advance, state), method)
        if jax.tree.all(jax.tree.map(lambda a, b: a.dtype == b.dtype, before, state)):
            return state


def widened_like(state: PyTree, after: PyTree, method: str) -> PyTree:
    """In dtypes that also hold `after`, which is what the user's `method` made of it."""
    forms: list[object] = [jax.tree.structure(state), jax.tree.structure(after)]
    if forms[0] != forms[1]:
        raise InputTypeError(
            f"{method} must return a state of the form that init gives, {forms[0]}, but "
            f"returned {forms[1]}"
        )
    return jax.tree.map(functools.partial(_widened, method), state, one_run(after))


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


def where_changed(condition: Array, new: _Tree, old: _Tree) -> _Tree:
    """`new` if the condition holds. A leaf that the two share is not copied, as it may be large."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), new, old)
