"""Float64 functions, reductions and small products, in forms that a CPU vectorises."""

import functools
import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import JaxprEqn
from scipy import special

from jaxbandit._engine.batching.graph import dtype_of, shape_of
from jaxbandit._engine.compiling import unfused

_ONE, _ROOT_HALF = (np.float64(x).view(np.int64) for x in (1, math.sqrt(0.5)))
_TWO_TO_52 = np.float64(2**52)
LONGEST = 16
_FAN_IN = 10
_MOST_TERMS = 32  # in each sum of a product that is written out


# Float64 functions in plain arithmetic, right to a few units in the last place.
#
# On a CPU, XLA calls the C library for these, one element at a time.


def log(x: Array) -> Array:
    """With x = 2ᵏm and m near 1, log m is 2 artanh s for s = (m − 1)/(m + 1)."""
    bits = lax.bitcast_convert_type(x, jnp.int64) + (_ONE - _ROOT_HALF)
    m = lax.bitcast_convert_type((bits & (2**52 - 1)) + _ROOT_HALF, jnp.float64)
    # AVX2 cannot convert 64-bit integers, so the exponent goes into the last bits of a float.
    exponent = lax.shift_right_logical(bits, np.int64(52)) | _TWO_TO_52.view(np.int64)
    k = lax.bitcast_convert_type(exponent, jnp.float64) - (_TWO_TO_52 + 1023)
    s = (m - 1) / (m + 1)
    value = k * math.log(2) + s * _polynomial([2 / (2 * n + 1) for n in range(11)], s * s)
    edge = jnp.where(x == 0, -np.inf, jnp.where(x > 0, x, np.nan))
    return jnp.where((x > 0) & (x < np.inf), value, edge)


def log1p(x: Array) -> Array:
    """The second term makes up for the rounding of 1 + x."""
    rounded = unfused(1 + x)
    lost = (x - (rounded - 1)) / rounded
    return log(rounded) + jnp.where(jnp.isnan(lost), 0, lost)


def erf_inv(x: Array) -> Array:
    offset, scale, coefficients = _erf_inv_polynomial()
    s = jnp.sqrt(9 - log((1 - x) * (1 + x)))
    return x * jnp.where(jnp.abs(x) == 1, np.inf, _chebyshev(coefficients, offset + scale * s))


@functools.cache
def _erf_inv_polynomial() -> tuple[float, float, list[float]]:
    """erf⁻¹(x)/x is smooth in s = √(9 − log(1 − x²))."""

    def ratio(s: np.ndarray) -> np.ndarray:
        x = np.sqrt(-np.expm1(9 - s**2))
        return np.where(x < 0.5, special.erfinv(x), special.erfcinv(np.exp(9 - s**2) / (1 + x))) / x

    fit = np.polynomial.Chebyshev.interpolate(ratio, 43, [3, math.sqrt(9 + 52 * math.log(2))])
    offset, scale = map(float, fit.mapparms())
    return offset, scale, [float(each) for each in fit.coef.real]


def _polynomial(coefficients: list[float], x: Array) -> Array:
    return functools.reduce(
        lambda total, c: total * x + c, coefficients[-2::-1], coefficients[-1] + 0 * x
    )


def _chebyshev(coefficients: list[float], x: Array) -> Array:
    """The even terms and the odd ones both recur in T₂(x), and do not wait for each other."""
    second = 2 * x * x - 1
    even, even_before = _clenshaw(coefficients[::2], second)
    odd, odd_before = _clenshaw(coefficients[1::2], second)
    return (even - second * even_before) + x * (odd - odd_before)


def _clenshaw(coefficients: list[float], x: Array) -> tuple[Array, Array]:
    """The last two terms of Clenshaw's recurrence."""
    last = before = jnp.zeros_like(x)
    for c in reversed(coefficients):
        last, before = 2 * x * last + (c - before), last
    return last, before


IN_FLOAT64: dict[str, Callable[[Array], Array]] = {"erf_inv": erf_inv, "log": log, "log1p": log1p}

#: Powers that are far cheaper than `pow`, by their exponent.
POWERS: dict[float, Callable[[Array], Array]] = {
    0.5: jnp.sqrt,
    -0.5: lambda x: 1 / jnp.sqrt(x),
    -1.0: lambda x: 1 / x,
    2.0: lambda x: x * x,
}


# Reductions and small products, on arrays with the runs last, in forms that a CPU vectorises.
#
# XLA vectorises a reduction over the runs only if it is short, and nothing heavy is fused into it.


def in_stages(combine: Callable[[Array, Array], Array], values: Array, axis: int) -> Array:
    """Reduce one axis by a tree of elementwise operations on its slices."""
    length = values.shape[axis]
    if length <= LONGEST:
        return functools.reduce(combine, jnp.unstack(values, axis=axis))
    size = -(-length // _FAN_IN)
    *parts, rest = lax.split(values, [size] * (length // size) + [length % size], axis)
    partial = in_stages(combine, unfused(functools.reduce(combine, parts)), axis)
    return combine(partial, in_stages(combine, rest, axis)) if length % size else partial


def first_extreme(name: str, values: Array, axes: tuple[int], index_dtype: np.dtype) -> Array:
    """`argmax` or `argmin`, which take the first NaN if there is one."""
    (axis,), values = axes, unfused(values)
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
