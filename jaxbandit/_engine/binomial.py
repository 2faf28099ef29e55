"""Exact binomial draws, at a cost that does not grow with the number of trials.

Small means are drawn by inversion, and the others by transformed rejection (algorithm BTRS of
Hörmann, 1993). Everything is in float64, so it must run under `pinned_settings`.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._engine.streams import Stream

_LEAST_FOR_REJECTION = 10.0  # the least mean for which Hörmann's hat covers the law
_MOST_BY_INVERSION = 46  # a mean below 10 gives a larger count with probability under 2e-17
_PENDING = -1.0
_SHIFT = 6  # Stirling's series is summed only from here on


@jax.jit  # so that it is traced once, however many kernels use it
def binomial(stream: Stream, trials: ArrayLike, probability: ArrayLike) -> Array:
    """A float64 draw of Bin(trials, probability) for each key of `stream`. All three broadcast.

    Each key serves one draw, which depends on no other element. `trials` is a whole number up
    to 10¹². Negative or infinite trials, or a probability outside [0, 1], give NaN.
    """
    inverted, attempt = _attempts(stream, trials, probability)

    def again(state: tuple[Array, Array]) -> tuple[Array, Array]:
        number, draws = state
        return number + 1, jnp.where(draws < 0, attempt(number), draws)

    start = jnp.uint32(0), inverted
    return jax.lax.while_loop(lambda state: (state[1] < 0).any(), again, start)[1]


def binomial_attempt(stream: Stream, trials: ArrayLike, probability: ArrayLike) -> Array:
    """One try at `binomial`, for a caller with a loop of its own: −1 means try again, afresh."""
    inverted, attempt = _attempts(stream, trials, probability)
    return jnp.where(inverted < 0, attempt(jnp.uint32(0)), inverted)


def _attempts(
    stream: Stream, trials: ArrayLike, probability: ArrayLike
) -> tuple[Array, Callable[[Array], Array]]:
    """The draws that need no rejection, with the others pending, and a numbered try at those."""
    n, chance, _ = jnp.broadcast_arrays(
        jnp.asarray(trials, jnp.float64), jnp.asarray(probability, jnp.float64), stream.high
    )
    p = jnp.minimum(chance, 1 - chance)
    valid = (p >= 0) & (n >= 0) & (n < jnp.inf)
    large = valid & (n * p >= _LEAST_FOR_REJECTION)
    small, reject = _by_inversion(stream, n, p), _by_rejection(stream, n, p)

    def successes(rarer: Array) -> Array:
        return jnp.where((chance > 0.5) & (rarer >= 0), n - rarer, rarer)

    inverted = jnp.where(valid, successes(jnp.where(large, _PENDING, small)), jnp.nan)
    return inverted, lambda number: successes(reject(number))


def _by_inversion(stream: Stream, n: Array, p: Array) -> Array:
    """Count the upper tails that exceed a uniform, which is finest where tails are small.

    The steps are written out, so that they make one kernel and no loop.
    """
    uniform = stream.uniform(0, 0, jnp.float64)
    log_none, odds = n * jnp.log1p(-p), p / (1 - p)
    mass, room = jnp.exp(log_none), -jnp.expm1(log_none) - uniform
    count = jnp.zeros_like(n)
    for k in range(_MOST_BY_INVERSION):
        count = jnp.where(room > 0, k + 1.0, count)
        mass = mass * ((n - k) * odds * (1 / (k + 1)))
        room = room - mass
    return jnp.minimum(count, n)


def _by_rejection(stream: Stream, n: Array, p: Array) -> Callable[[Array], Array]:
    """Each attempt succeeds with probability 0.7 to 0.9. The names are Hörmann's."""
    spread = jnp.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    height = (2.83 + 5.1 / b) * spread
    mode = jnp.floor((n + 1) * p)
    log_ratio = _LogRatio(n, p, mode)

    def attempt(number: Array) -> Array:
        u, v = (stream.uniform(number, channel, jnp.float64) for channel in (1, 2))
        edge = jnp.minimum(u, 1 - u)
        k = jnp.floor((2 * a / edge + b) * (u - 0.5) + (n * p + 0.5))
        under = jnp.log(v * height / (a / edge**2 + b)) <= log_ratio(k)
        return jnp.where((k >= 0) & (k <= n) & under, k, _PENDING)

    return attempt


class _LogRatio:
    """log P(k)/P(mode), good to about 1e-9 at 10¹² trials.

    Log-factorials there are near 10¹³, and their differences would keep two decimals. Stirling's
    formula is arranged instead so that no term is much larger than k − mode.
    """

    def __init__(self, n: Array, p: Array, mode: Array) -> None:
        self._n, self._mode = n, mode
        self._tilt = jnp.log(p * (n - mode + 1) / ((1 - p) * (mode + 1)))
        self._at_mode = _stirling_series(mode + 1) + _stirling_series(n - mode + 1)

    def __call__(self, k: Array) -> Array:
        n, mode, step = self._n, self._mode, k - self._mode
        return (
            step * self._tilt
            - (k + 0.5) * jnp.log1p(step / (mode + 1))
            - (n - k + 0.5) * jnp.log1p(-step / (n - mode + 1))
            + (self._at_mode - _factorial_error(k) - _factorial_error(n - k))
        )


def _factorial_error(k: Array) -> Array:
    """`stirling_error` of k + 1, for a whole k."""
    error = _stirling_series(k + 1)
    for j in range(10):
        stirling = (j + 0.5) * math.log(j + 1) - (j + 1) + math.log(2 * math.pi) / 2
        error = jnp.where(k == j, math.lgamma(j + 1) - stirling, error)
    return error


def stirling_error(x: Array) -> Array:
    """log Γ(x) − (x − ½) log x + x − log √(2π), within 1e-11, for any positive x."""
    rising = math.prod((x + i) / (x + _SHIFT) for i in range(_SHIFT))
    shifted = (x - 0.5) * jnp.log(1 + _SHIFT / x) - jnp.log(rising) - _SHIFT
    is_small = x < _SHIFT
    return _stirling_series(jnp.where(is_small, x + _SHIFT, x)) + jnp.where(is_small, shifted, 0)


def _stirling_series(x: Array) -> Array:
    """`stirling_error` for large x. From 11 on, it is within 1e-14."""
    x = 1 / x
    y = x * x
    return x * (1 / 12 - y * (1 / 360 - y * (1 / 1260 - y * (1 / 1680 - y * (1 / 1188)))))


def multinomial(stream: Stream, trials: Array, chances: Array) -> Array:
    """Share `trials` along the first axis of `chances`, for each key of `stream`, by binomials."""
    tails = jax.lax.cumsum(chances, 0, reverse=True)
    shares = jnp.where(tails == 0, 0, jnp.minimum(chances / tails, 1))

    def take(left: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        taken = binomial(stream.at(inputs[0]), left, inputs[1])
        return left - taken, taken

    trials = jnp.broadcast_to(trials, stream.high.shape)
    left, taken = jax.lax.scan(take, trials, (jnp.arange(len(shares) - 1), shares[:-1]))
    return jnp.concatenate([taken, left[None]])
