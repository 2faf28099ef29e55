"""Roots of smooth convex functions, in a fixed number of steps."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

# A function's value and its first two derivatives
Expansion = tuple[Array, Array, Array]


def halley_step(value: Array, slope: Array, curvature: Array) -> Array:
    """The step towards the root. It triples the correct digits, and is at most twice Newton's."""
    return -value * slope / jnp.maximum(slope**2 - value * curvature / 2, slope**2 / 2)


def divergence_root(
    expand: Callable[[Array], Expansion], level: Array, width: Array, bend: Array
) -> Array:
    """The y ≥ 0 at which a divergence equals `level`, to about the precision of its dtype.

    The divergence has slope 1 far away, and near 0 it is y²/(2 width). The first guess,
    level + s/(1 + s/bend) with s = √(2 width level), is right to second order in s at 0.
    """
    s = jnp.sqrt(2 * width * level)
    y = level + jnp.where(s > 0, s * bend / (bend + s), 0)
    for _ in range(3 if y.dtype == jnp.float64 else 2):
        value, slope, curvature = expand(y)
        # Where the guess is all but exact, rounding would make a step worse than none.
        y = jnp.where(s > 1e-5 * bend, y + halley_step(value - level, slope, curvature), y)
    return y
