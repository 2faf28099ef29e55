"""Exact gamma draws for a block of runs, by Marsaglia and Tsang's rejection method (2000)."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit.montecarlo._random import Stream, normal_from, uniform_from

_GROUP = 16  # the longest reduction that a CPU vectorises


@jax.jit
def gamma(stream: Stream, shapes: Array) -> Array:
    """Draws of Gamma(shape, 1), for shapes of at least 1, as an array (N, *stream's shape).

    Each key of `stream` must be fresh. It serves its own column, whatever the others hold.
    """
    size, runs = len(shapes), shapes.shape[1:]
    groups = -(-size // _GROUP)
    rows = -(-size // groups)
    padding = jnp.full((rows * groups - size, *runs), 1e6, shapes.dtype)
    shapes = jnp.concatenate([shapes, padding]).reshape(rows, groups, *runs)
    row, group = (lax.broadcasted_iota(jnp.int32, shapes.shape, axis) for axis in (0, 1))

    def first_rejected(draws: Array) -> Array:
        return jnp.where(draws < 0, row, rows).min(axis=0)

    # Few attempts fail, so after one for everything, each group redraws one variate at a time.
    def redraw(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        attempt, draws, pending = state
        here = row == pending[None]
        shape = jnp.where(here, shapes, 1).max(axis=0)
        draws = jnp.where(here, _attempt(stream, attempt * groups + group[0], shape)[None], draws)
        return attempt + 1, draws, first_rejected(draws)

    draws = _attempt(stream, row * groups + group, shapes)
    state = jnp.int32(rows), draws, first_rejected(draws)
    draws = lax.while_loop(lambda state: (state[2] < rows).any(), redraw, state)[1]
    return draws.reshape(-1, *runs)[:size]


@jax.jit
def log_gamma(stream: Stream, shapes: Array) -> Array:
    """Like `gamma`, for any positive shapes. A small shape's draw would underflow: take its log."""
    number = lax.broadcasted_iota(jnp.int32, shapes.shape, 0)
    uniform = uniform_from(stream.cheap_bits(-1 - number), shapes.dtype)
    return jnp.log(gamma(stream, shapes + 1)) + jnp.log(uniform) / shapes


def _attempt(stream: Stream, number: Array, shape: Array) -> Array:
    """A draw, or −1 if it is rejected. A NaN shape gives NaN."""
    normal = normal_from(stream.cheap_bits(2 * number), shape.dtype)
    uniform = uniform_from(stream.cheap_bits(2 * number + 1), shape.dtype)
    d = shape - 1 / 3
    e = normal * lax.rsqrt(9 * d)
    # log(1 + e) − e + e²/2 − e³/3, by its series where it would cancel, as it does for large shapes
    series = -(e**4) * (1 / 4 - e * (1 / 5 - e * (1 / 6 - e * (1 / 7 - e * (1 / 8 - e / 9)))))
    rest = jnp.where(jnp.abs(e) < 0.2, series, jnp.log(1 + e) - e * (1 - e * (1 / 2 - e / 3)))
    rejected = (e <= -1) | (jnp.log(uniform) >= 3 * d * rest)
    return jnp.where(rejected, -1, d * (1 + e) ** 3)
