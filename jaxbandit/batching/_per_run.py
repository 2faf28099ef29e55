"""Marks for the leaves of a pytree. A leaf without one is shared by all the runs."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from jaxbandit._types import Operand, PyTree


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
