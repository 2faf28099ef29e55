"""The term of which the divergences are made, in NumPy and in JAX, and their roots."""

import functools
import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy import special

from jaxbandit._core.checks import Floats
from jaxbandit._engine.compiling import unfused

# A function's value and its first two derivatives
Expansion = tuple[Array, Array, Array]


def excess(p: Floats, q: Floats, difference: Floats) -> Floats:
    """p log(p/q) + q − p, which is never negative, without cancellation when q is close to p."""
    close = np.abs(difference) < 1e-3 * p
    x = np.divide(difference, p, out=np.zeros_like(difference), where=close)
    series = x**2 * (1 / 2 - x * (1 / 3 - x * (1 / 4 - x / 5)))  # x − log(1 + x)
    return np.where(close, p * series, special.rel_entr(p, q) + difference)


def log_ratio_term(seen: Array, expected: Array, excess: Array) -> Array:
    """seen × log(seen/expected), given their difference.

    With seen/expected = 2ᵏr and r near 1, log r is 2 artanh((r − 1)/(r + 1)).
    """
    # XLA may compute a value anew in each kernel that reads it, and round it another way there.
    # Two kernels would then disagree on k, at a ratio such as 3/2.
    expected = unfused(expected)
    seen, info = jnp.broadcast_to(seen, excess.shape), jnp.finfo(excess.dtype)
    bits = functools.partial(lax.bitcast_convert_type, new_dtype=f"int{info.bits}")
    k = (bits(seen) - bits(expected) + (1 << (info.nmant - 1))) >> info.nmant
    near = lax.bitcast_convert_type(bits(expected) + (k << info.nmant), excess.dtype)
    s = jnp.where(k == 0, excess, seen - near) / (seen + near)
    series: Array | float = 0.0
    for n in reversed(range(5 if info.bits == 32 else 11)):
        series = series * s**2 + 2 / (2 * n + 1)
    logarithm = k.astype(jnp.int32).astype(excess.dtype) * math.log(2) + s * series
    return jnp.where(seen > 0, jnp.where(expected == 0, jnp.inf, seen * logarithm), 0)


def bernoulli_kl(ones: Array, zeros: Array, mean: Array, rest: Array, excess: Array) -> Array:
    """kl(p, q), from p and 1 − p, q and 1 − q, and p − q. Given counts for shares, it is N kl.

    Its two terms all but cancel, so each of the five arguments needs every digit.
    """
    return log_ratio_term(ones, mean, excess) + log_ratio_term(zeros, rest, -excess)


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
