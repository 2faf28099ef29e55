"""Float64 functions in plain arithmetic, right to a few units in the last place.

On a CPU, XLA calls the C library for these, one element at a time.
"""

import functools
import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy import special

_ONE, _ROOT_HALF = (np.float64(x).view(np.int64) for x in (1, math.sqrt(0.5)))
_TWO_TO_52 = np.float64(2**52)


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


IN_FLOAT64: dict[str, Callable[[Array], Array]] = {"erf_inv": erf_inv, "log": log}

#: Powers that are far cheaper than `pow`, by their exponent.
POWERS: dict[float, Callable[[Array], Array]] = {
    0.5: jnp.sqrt,
    -0.5: lambda x: 1 / jnp.sqrt(x),
    -1.0: lambda x: 1 / x,
    2.0: lambda x: x * x,
}
