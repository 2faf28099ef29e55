"""Exact gamma draws for a block of runs, by Marsaglia and Tsang's rejection method (2000)."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit.montecarlo._compile import apart
from jaxbandit.montecarlo._random import Stream, normal_from, uniform_from

_GROUP = 16  # the longest reduction that a CPU vectorises
_IDLE_SHAPE = 1e6  # for draws that are not used: it is all but never rejected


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
        draws = jnp.where(here, apart(jnp.where(first < 0, new, first))[None], draws)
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
