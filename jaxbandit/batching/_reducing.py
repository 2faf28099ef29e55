"""Reductions and small products, on arrays with the runs last, in forms that a CPU vectorises.

XLA vectorises a reduction over the runs only if it is short, and nothing heavy is fused into it.
"""

import functools
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import JaxprEqn

from jaxbandit.batching._graph import dtype_of, shape_of
from jaxbandit.montecarlo import apart

LONGEST = 16
_FAN_IN = 10
_MOST_TERMS = 32  # in each sum of a product that is written out


def in_stages(combine: Callable[[Array, Array], Array], values: Array, axis: int) -> Array:
    """Reduce one axis by a tree of elementwise operations on its slices."""
    length = values.shape[axis]
    if length <= LONGEST:
        return functools.reduce(combine, jnp.unstack(values, axis=axis))
    size = -(-length // _FAN_IN)
    *parts, rest = lax.split(values, [size] * (length // size) + [length % size], axis)
    partial = in_stages(combine, apart(functools.reduce(combine, parts)), axis)
    return combine(partial, in_stages(combine, rest, axis)) if length % size else partial


def first_extreme(name: str, values: Array, axes: tuple[int], index_dtype: np.dtype) -> Array:
    """`argmax` or `argmin`, which take the first NaN if there is one."""
    (axis,), values = axes, apart(values)
    extreme = in_stages(lax.max if name == "argmax" else lax.min, values, axis)
    is_extreme = (values == jnp.expand_dims(extreme, axis)) | (values != values)
    # Places as wide as the values, so that the mask needs no repacking.
    dtype = values.dtype if values.dtype in (jnp.float32, jnp.float64) else jnp.int32
    places = lax.broadcasted_iota(dtype, values.shape, axis)
    return in_stages(lax.min, jnp.where(is_extreme, places, values.shape[axis]), axis).astype(
        index_dtype
    )


def is_small_product(equation: JaxprEqn) -> bool:
    (summed, _), (batched, _) = equation.params["dimension_numbers"]
    terms = shape_of(equation.invars[0])[summed[0]] if len(summed) == 1 else 0
    return not batched and 0 < terms <= _MOST_TERMS


def written_out(equation: JaxprEqn, left: Array, right: Array) -> list[Array]:
    """A small `dot_general` of one run, as a sum of elementwise products."""
    ((i,), (j,)), _ = equation.params["dimension_numbers"]
    dtype = dtype_of(equation.outvars[0])
    pairs = zip(
        jnp.unstack(left.astype(dtype), axis=i),
        jnp.unstack(right.astype(dtype), axis=j),
        strict=True,
    )
    terms = (a.reshape(a.shape + (1,) * b.ndim) * b for a, b in pairs)
    return [functools.reduce(jnp.add, terms)]
