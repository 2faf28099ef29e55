"""The evidence that one arm is better than another, and how much of it is enough."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from scipy import optimize, special

from jaxbandit._engine.compiling import unfused
from jaxbandit._families import bernoulli_kl
from jaxbandit.policies import Stats

_BISECTIONS = 11  # Z then falls short by at most 0.5%, which errs on the safe side
STOPPINGS = "mixture", "heuristic", "kaufmann-koolen"


# The likeliest means under which one arm is not better than another, and what they cost.
#
# With weights N and means m, the evidence is Z = min N₁ d(m₁, x) + N₂ d(m₂, y), over y ≥ x + ε.


class Estimates(NamedTuple):
    """`rests` are 1 − `means`, with all their digits."""

    weights: Array
    means: Array
    rests: Array

    @classmethod
    def of(cls, stats: Stats) -> "Estimates":
        counts = stats.counts
        return cls(counts, stats.means, (counts - stats.sums) / jnp.where(counts > 0, counts, 1))

    def at(self, arm: Array) -> "Estimates":
        return Estimates(*unfused([values[arm] for values in self]))


class Meeting(NamedTuple):
    """The two divergences d(m₁, x) and d(m₂, y), and the lead m₁ − m₂ + ε that they undo.

    `bend` is −(N₁ + N₂) times the derivative of the second divergence in N₂. `slack` makes Z a
    lower bound, where x and y are not exact.
    """

    first: Array
    second: Array
    lead: Array
    bend: Array
    slack: Array | float = 0


def evidence(high: Estimates, low: Estimates, meeting: Meeting) -> Array:
    found = high.weights * meeting.first + low.weights * meeting.second + meeting.slack
    return jnp.where((meeting.lead > 0) & (high.weights > 0) & (low.weights > 0), found, 0)


def gaussian_meeting(high: Estimates, low: Estimates, epsilon: float, sigma: float) -> Meeting:
    lead = high.means - low.means + epsilon
    unit = lead / (sigma * (high.weights + low.weights))
    first, second = (unit * low.weights) ** 2 / 2, (unit * high.weights) ** 2 / 2
    return Meeting(first, second, lead, 2 * second)


def bernoulli_meeting(high: Estimates, low: Estimates) -> Meeting:
    """For ε = 0, where both means move to their weighted mean."""
    lead = _difference(high, low)
    unit = lead / (high.weights + low.weights)
    fall, rise = unit * low.weights, unit * high.weights
    mean, rest = low.means + rise, high.rests + fall
    first, second = _divergence(high, mean, rest, fall), _divergence(low, mean, rest, -rise)
    return Meeting(first, second, lead, rise**2 / (mean * rest))


def tolerant_bernoulli_meeting(high: Estimates, low: Estimates, epsilon: float) -> Meeting:
    """For ε > 0, by bisection on the constraint's price. Any price gives a lower bound on Z."""
    lead, mirrored = _difference(high, low) + epsilon, Estimates(low.weights, low.rests, low.means)
    price = 4 * lead / (1 / high.weights + 1 / low.weights)  # were the variances all 1/4
    factor = (high.weights + low.weights) / ((1 - epsilon) * price)
    for _ in range(_BISECTIONS):
        factor = jnp.sqrt(factor)
        moved = _lowered(high, price * factor)[0] + _lowered(mirrored, price * factor)[0]
        price = jnp.where(moved < lead, price * factor, price)
    price = unfused(price * jnp.sqrt(factor))
    (fall, x), (rise, rest_of_y) = _lowered(high, price), _lowered(mirrored, price)
    first = _divergence(high, x, high.rests + fall, fall)
    second = _divergence(mirrored, rest_of_y, low.means + rise, rise)
    # The bend is a Gaussian's. It sets only how fast Track-and-Stop's weights settle.
    return Meeting(first, second, lead, 2 * second, price * (lead - fall - rise))


def _lowered(arms: Estimates, price: Array) -> tuple[Array, Array]:
    """m − x and x, for the x that minimises N d(m, x) + price × x, which solves a quadratic."""
    rate = price * (1 / arms.weights)
    linear, product = 1 - rate * (arms.means - arms.rests), 2 * rate * arms.means * arms.rests
    root = jnp.sqrt(linear**2 + 2 * rate * product)
    above = jnp.where(linear > 0, product, root - linear)  # whichever form does not cancel
    below = jnp.where(linear > 0, linear + root, 2 * rate)
    return above / below, 2 * arms.means / (1 + rate + root)


def _difference(high: Estimates, low: Estimates) -> Array:
    return jnp.where(low.means > 0.5, low.rests - high.rests, high.means - low.means)


def _divergence(arms: Estimates, mean: Array, rest: Array, fall: Array) -> Array:
    """d(m, mean), given fall = m − mean."""
    return bernoulli_kl(arms.means, arms.rests, mean, rest, fall)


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
