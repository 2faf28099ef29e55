"""Upper quantiles of beta and gamma laws, at a cost that does not grow with their parameters.

In the logit of a beta variable or the log of a gamma one, the density is proportional to
exp(−φ(x)) for a convex φ that is least at x = 0. Its tail is then a smooth integral, which a
Gauss–Laguerre rule gives, and the log of the tail is concave, so Halley's steps converge. The
error is below 1e-4 standard deviations for parameters of 1 or more, and 2e-3 down to 1/2.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import gammaln

from jaxbandit._families.divergences import halley_step

_NODES, _WEIGHTS = np.polynomial.laguerre.laggauss(20)
# The rule's last nodes lie where the integrand is below 1e-7.
_RULE = np.stack([_NODES, _WEIGHTS * np.exp(_NODES)], axis=1)[:14]
_STEPS = 2


@jax.jit
def beta_quantile(a: Array, b: Array, tail: Array) -> Array:
    """The q with P(Beta(a, b) > q) = `tail`, for a tail of at most 1/2."""
    n = a + b
    # Written for the rarer outcome, the two terms of φ do not cancel.
    rarer, sign = jnp.minimum(a, b) / n, jnp.where(a <= b, 1, -1).astype(a.dtype)

    def exponent(x: Array) -> tuple[Array, Array]:
        grown = rarer * jnp.expm1(jnp.minimum(sign * x, 80))
        value = n * (jnp.log1p(grown) - rarer * jnp.minimum(sign * x, 80))
        return value, sign * n * (1 - rarer) * grown / (1 + grown)

    log_scale = _stirling(a) + _stirling(b) - _stirling(n)
    x = _solve(exponent, a * b / n, (b - a) / n, log_scale, tail)
    return a / (a + b * jnp.exp(-x))


@jax.jit
def gamma_quantile(shape: Array, tail: Array, side: float) -> Array:
    """The q that leaves `tail` of Gamma(shape, 1) above it (`side` 1), or below it (−1)."""

    def exponent(x: Array) -> tuple[Array, Array]:
        grown = jnp.expm1(jnp.minimum(side * x, 80))
        return shape * (grown - side * x), side * shape * grown

    return shape * jnp.exp(side * _solve(exponent, shape, side, _stirling(shape), tail))


def _solve(
    exponent: Callable[[Array], tuple[Array, Array]],
    curvature: Array,
    skew: Array | float,
    log_scale: Array,
    tail: Array,
) -> Array:
    """`exponent` gives φ and φ'. At 0, φ'' is `curvature` and φ‴ is `skew` times that."""
    root = jnp.sqrt(curvature)
    log_target = jnp.log(tail) + log_scale + jnp.log(math.sqrt(2 * math.pi) / root)

    def improve(_: int, x: Array) -> Array:
        value, slope = exponent(x)
        unit = 1 / (jnp.maximum(slope, 0) + 2.5 * jnp.minimum(root, curvature + 0.1 * root))

        def add(total: Array, point: Array) -> tuple[Array, None]:
            return total + point[1] * jnp.exp(value - exponent(x + unit * point[0])[0]), None

        # As a loop: written out, the terms make one kernel too large to vectorise.
        mills = unit * jax.lax.scan(add, jnp.zeros_like(x), jnp.asarray(_RULE, x.dtype))[0]
        hazard = 1 / mills
        return x + halley_step(
            value - jnp.log(mills) + log_target, hazard, hazard * (hazard - slope)
        )

    # The first guess is Wilson and Hilferty's, for a gamma law of the same skew.
    z = -jax.scipy.special.ndtri(tail) / root
    shift = skew * (z / 3 - skew / (9 * curvature))
    guess = jnp.where(jnp.abs(skew) > 1e-3, 3 * jnp.log1p(jnp.maximum(shift, -0.8)) / skew, z)
    return jax.lax.fori_loop(0, _STEPS, improve, guess.astype(curvature.dtype))


def _stirling(x: Array) -> Array:
    """log Γ(x) − (x − ½) log x + x − log √(2π)."""
    small = jnp.minimum(x, 4)
    exact = gammaln(small) - (small - 0.5) * jnp.log(small) + small - math.log(2 * math.pi) / 2
    return jnp.where(x < 4, exact, (1 / 12 - (1 / 360 - 1 / (1260 * x**2)) / x**2) / x)
