"""How much evidence is enough. Each threshold is a constant, and a part that grows with time."""

import functools
import math
from collections.abc import Callable

import jax.numpy as jnp
from jax import Array
from scipy import optimize, special

STOPPINGS = "mixture", "heuristic", "kaufmann-koolen"


@functools.lru_cache
def constant(stopping: str, family: str, delta: float, pairs: int) -> float:
    """`pairs` counts the (right, wrong) pairs of arms, over which the risk is shared."""
    if stopping == "heuristic":
        return -math.log(delta)
    level = math.log(pairs) - math.log(delta)
    if stopping == "mixture":
        return level
    return 2 * (gaussian_calibration if family == "gaussian" else calibration)(level / 2)


def threshold(
    stopping: str, family: str, constant: float, t: Array, counts: Array, others: Array
) -> Array:
    """For two arms with `counts` and `others` pulls, after `t` in all."""
    if stopping == "heuristic":
        return constant + jnp.log(1 + jnp.log(t))
    if stopping == "kaufmann-koolen":
        factor, start = (4, 4) if family == "gaussian" else (6, 1)
        return constant + factor * jnp.log(start + jnp.log(t / 2))
    if family == "bernoulli":
        return constant + jnp.log(2 * t)
    mixing = jnp.log((1 + counts) * (1 + others)) / 2
    return (1 + 1 / jnp.minimum(counts, others)) * (constant + mixing)


def calibration(x: float) -> float:
    """Kaufmann and Koolen's C(x), for any one-parameter exponential family."""
    v = optimize.brentq(lambda v: v - math.log(v) - 1 - x, 1, 2 + 2 * x)
    z = (v + math.log(math.pi**2 / 3)) / 2
    return 2 * _least(lambda y: y * (z - math.log(math.log(y))), 1, 1.5)


def gaussian_calibration(x: float) -> float:
    """Their G(x), for Gaussian arms."""

    def bound(s: float) -> float:
        cost = 2 * s * (1 - math.log(4 * s)) + math.log(special.zeta(2 * s)) - math.log(1 - s) / 2
        return (x + cost) / s

    return _least(bound, 0.5, 1)


def _least(function: Callable[[float], float], low: float, high: float) -> float:
    """The proof holds at any point, so a minimum that is not exact errs on the safe side."""
    found = optimize.minimize_scalar(function, bounds=(low, high), options={"xatol": 1e-10})
    return float(found.fun)
