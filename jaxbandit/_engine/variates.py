"""Binomial, gamma, beta and normal draws for a block of runs."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.streams import Stream, normal_from, uniform_from

_LEAST_FOR_REJECTION = 10.0  # the least mean for which Hörmann's hat covers the law
_MOST_BY_INVERSION = 46  # a mean below 10 gives a larger count with probability under 2e-17
_PENDING = -1.0
_GROUP = 16  # the longest reduction that a CPU vectorises
_IDLE_SHAPE = 1e6  # for draws that are not used: it is all but never rejected


# Exact binomial draws, at a cost that does not grow with the number of trials.
#
# Small means are drawn by inversion, and the others by transformed rejection (algorithm BTRS of
# Hörmann, 1993). Everything is in float64, so it must run under `pinned_settings`.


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
        self._at_mode = _stirling_series(mode) + _stirling_series(n - mode)

    def __call__(self, k: Array) -> Array:
        n, mode, step = self._n, self._mode, k - self._mode
        return (
            step * self._tilt
            - (k + 0.5) * jnp.log1p(step / (mode + 1))
            - (n - k + 0.5) * jnp.log1p(-step / (n - mode + 1))
            + (self._at_mode - _stirling_error(k) - _stirling_error(n - k))
        )


def _stirling_error(k: Array) -> Array:
    """log k! − (k + ½) log(k + 1) + k + 1 − log √(2π)."""
    error = _stirling_series(k)
    for j in range(10):
        stirling = (j + 0.5) * math.log(j + 1) - (j + 1) + math.log(2 * math.pi) / 2
        error = jnp.where(k == j, math.lgamma(j + 1) - stirling, error)
    return error


def _stirling_series(k: Array) -> Array:
    """`_stirling_error` for k ≥ 10, within 1e-14."""
    x = 1 / (k + 1)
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


@jax.jit
def gamma(stream: Stream, shapes: Array) -> Array:
    """Draws of Gamma(shape, 1), for shapes of at least 1, as an array (N, *stream's shape).

    Each key of `stream` must be fresh. It serves its own column, whatever the others hold.
    """
    size, runs = len(shapes), shapes.shape[1:]
    groups = -(-size // _GROUP)
    rows = -(-size // groups)
    padding = jnp.full((rows * groups - size, *runs), _IDLE_SHAPE, shapes.dtype)
    shapes = jnp.concatenate([shapes, padding]).reshape(rows, groups, *runs)
    row, group = (lax.broadcasted_iota(jnp.int32, shapes.shape, axis) for axis in (0, 1))

    def first_in_doubt(draws: Array) -> Array:
        return jnp.where(draws < 0, row, rows).min(axis=0)

    # A quick test passes nearly all the first attempts. Each group then settles one variate at a
    # time: by the full test of that same attempt, or else by a new one.
    def settle(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        retry, draws, pending = state
        here = row == pending[None]
        shape = jnp.where(here, shapes, 1).max(axis=0)
        first, new = (
            _attempt(stream, n * groups + group[0], shape, _full_test) for n in (pending, retry)
        )
        draws = jnp.where(here, unfused(jnp.where(first < 0, new, first))[None], draws)
        return retry + 1, draws, first_in_doubt(draws)

    draws = _attempt(stream, row * groups + group, shapes, _quick_test)
    state = jnp.int32(rows), draws, first_in_doubt(draws)
    draws = lax.while_loop(lambda state: (state[2] < rows).any(), settle, state)[1]
    return draws.reshape(-1, *runs)[:size]


@jax.jit
def log_gamma(stream: Stream, shapes: Array) -> Array:
    """Like `gamma`, for any positive shapes. A small shape's draw would underflow: take its log."""
    number = lax.broadcasted_iota(jnp.int32, shapes.shape, 0)
    uniform = uniform_from(stream.cheap_bits(-1 - number), shapes.dtype)
    return jnp.log(gamma(stream, shapes + 1)) + jnp.log(uniform) / shapes


def chi_square(stream: Stream, freedom: Array) -> Array:
    """Like `gamma`, for χ² laws of whole degrees of `freedom`. Without any, the draw is 0."""
    number = lax.broadcasted_iota(jnp.int32, freedom.shape, 0)
    single = normal_from(stream.cheap_bits(-1 - number), freedom.dtype) ** 2
    several = 2 * gamma(stream, jnp.where(freedom > 1, freedom / 2, _IDLE_SHAPE))
    return jnp.where(freedom > 1, several, jnp.where(freedom > 0, single, 0))


def _attempt(stream: Stream, number: Array, shape: Array, passes: Callable[..., Array]) -> Array:
    """The draw d(1 + e)³, or −1 if it does not pass."""
    normal = normal_from(stream.cheap_bits(2 * number), shape.dtype)
    uniform = uniform_from(stream.cheap_bits(2 * number + 1), shape.dtype)
    d = shape - 1 / 3
    e = normal * (jnp.sqrt(d) / (3 * d))
    return jnp.where(passes(d, e, uniform), d * (1 + e) ** 3, -1)


def _full_test(d: Array, e: Array, uniform: Array) -> Array:
    """Fail with chance 1 − exp(3d r), for r = log(1 + e) − e + e²/2 − e³/3. A NaN passes."""
    # Where r would cancel, as it does for large shapes, its series is used.
    series = -(e**4) * (1 / 4 - e * (1 / 5 - e * (1 / 6 - e * (1 / 7 - e * (1 / 8 - e / 9)))))
    r = jnp.where(jnp.abs(e) < 0.2, series, jnp.log(1 + e) - e * (1 - e * (1 / 2 - e / 3)))
    return ~((e <= -1) | (uniform <= -jnp.expm1(3 * d * r)))


def _quick_test(d: Array, e: Array, uniform: Array) -> Array:
    """Whatever passes this passes the full test, since −r ≤ e⁴/(4 min(1, 1 + e))."""
    return uniform * jnp.where(e < 0, 1 + e, 1) > 0.75 * d * e**4


def beta_draws(stream: Stream, a: Array, b: Array) -> Array:
    """Of shape (N,), as are `a` and `b`."""
    return jax.nn.sigmoid(jnp.subtract(*jnp.split(log_gamma(stream, jnp.concatenate([a, b])), 2)))


def normals(stream: Stream, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """Drawn in float32, which is several times quicker."""
    places = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return unfused(stream.normal(places, 0, jnp.float32)).astype(dtype)
