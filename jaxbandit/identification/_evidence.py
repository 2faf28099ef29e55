"""The likeliest means under which one arm is not better than another, and what they cost.

With weights N and means m, the evidence is Z = min N₁ d(m₁, x) + N₂ d(m₂, y), over y ≥ x + ε.
"""

import functools
import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxbandit.montecarlo import apart
from jaxbandit.policies import Stats

_BISECTIONS = 11  # Z then falls short by at most 0.5%, which errs on the safe side


class Arms(NamedTuple):
    """`rests` are 1 − `means`, with all their digits."""

    weights: Array
    means: Array
    rests: Array

    @classmethod
    def of(cls, stats: Stats) -> "Arms":
        counts = stats.counts
        return cls(counts, stats.means, (counts - stats.sums) / jnp.where(counts > 0, counts, 1))

    def at(self, arm: Array) -> "Arms":
        return Arms(*apart([values[arm] for values in self]))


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


def evidence(high: Arms, low: Arms, meeting: Meeting) -> Array:
    found = high.weights * meeting.first + low.weights * meeting.second + meeting.slack
    return jnp.where((meeting.lead > 0) & (high.weights > 0) & (low.weights > 0), found, 0)


def gaussian_meeting(high: Arms, low: Arms, epsilon: float, sigma: float) -> Meeting:
    lead = high.means - low.means + epsilon
    unit = lead / (sigma * (high.weights + low.weights))
    first, second = (unit * low.weights) ** 2 / 2, (unit * high.weights) ** 2 / 2
    return Meeting(first, second, lead, 2 * second)


def bernoulli_meeting(high: Arms, low: Arms) -> Meeting:
    """For ε = 0, where both means move to their weighted mean."""
    lead = _difference(high, low)
    unit = lead / (high.weights + low.weights)
    fall, rise = unit * low.weights, unit * high.weights
    mean, rest = low.means + rise, high.rests + fall
    first, second = _divergence(high, mean, rest, fall), _divergence(low, mean, rest, -rise)
    return Meeting(first, second, lead, rise**2 / (mean * rest))


def tolerant_bernoulli_meeting(high: Arms, low: Arms, epsilon: float) -> Meeting:
    """For ε > 0, by bisection on the constraint's price. Any price gives a lower bound on Z."""
    lead, mirrored = _difference(high, low) + epsilon, Arms(low.weights, low.rests, low.means)
    price = 4 * lead / (1 / high.weights + 1 / low.weights)  # were the variances all 1/4
    factor = (high.weights + low.weights) / ((1 - epsilon) * price)
    for _ in range(_BISECTIONS):
        factor = jnp.sqrt(factor)
        moved = _lowered(high, price * factor)[0] + _lowered(mirrored, price * factor)[0]
        price = jnp.where(moved < lead, price * factor, price)
    price = apart(price * jnp.sqrt(factor))
    (fall, x), (rise, rest_of_y) = _lowered(high, price), _lowered(mirrored, price)
    first = _divergence(high, x, high.rests + fall, fall)
    second = _divergence(mirrored, rest_of_y, low.means + rise, rise)
    # The bend is a Gaussian's. It sets only how fast Track-and-Stop's weights settle.
    return Meeting(first, second, lead, 2 * second, price * (lead - fall - rise))


def _lowered(arms: Arms, price: Array) -> tuple[Array, Array]:
    """m − x and x, for the x that minimises N d(m, x) + price × x, which solves a quadratic."""
    rate = price * (1 / arms.weights)
    linear, product = 1 - rate * (arms.means - arms.rests), 2 * rate * arms.means * arms.rests
    root = jnp.sqrt(linear**2 + 2 * rate * product)
    above = jnp.where(linear > 0, product, root - linear)  # whichever form does not cancel
    below = jnp.where(linear > 0, linear + root, 2 * rate)
    return above / below, 2 * arms.means / (1 + rate + root)


def _difference(high: Arms, low: Arms) -> Array:
    return jnp.where(low.means > 0.5, low.rests - high.rests, high.means - low.means)


def _divergence(arms: Arms, mean: Array, rest: Array, fall: Array) -> Array:
    """d(m, mean), given fall = m − mean. Its two terms all but cancel, so they need every digit."""
    return _term(arms.means, mean, fall) + _term(arms.rests, rest, -fall)


def _term(seen: Array, expected: Array, excess: Array) -> Array:
    """seen × log(seen/expected), given their difference.

    With seen/expected = 2ᵏr and r near 1, log r is 2 artanh((r − 1)/(r + 1)).
    """
    # XLA may compute a value anew in each kernel that reads it, and round it another way there.
    # Two kernels would then disagree on k, at a ratio such as 3/2.
    expected = apart(expected)
    seen, info = jnp.broadcast_to(seen, excess.shape), jnp.finfo(excess.dtype)
    bits = functools.partial(lax.bitcast_convert_type, new_dtype=f"int{info.bits}")
    k = (bits(seen) - bits(expected) + (1 << (info.nmant - 1))) >> info.nmant
    near = lax.bitcast_convert_type(bits(expected) + (k << info.nmant), excess.dtype)
    s = jnp.where(k == 0, excess, seen - near) / (seen + near)
    series: Array | float = 0.0
    for n in reversed(range(5 if info.bits == 32 else 11)):
        series = series * s**2 + 2 / (2 * n + 1)
    logarithm = k.astype(jnp.int32).astype(excess.dtype) * math.log(2) + s * series
    return jnp.where(seen > 0, seen * logarithm, 0)
