"""Gamma, beta and normal draws for a block of runs.

A gamma variable is proposed as d(1 + e)³, with d its shape less ⅓ and e a normal over 3√d, and
then kept or rejected (Marsaglia and Tsang, 2000).
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._engine.compiling import in_any_run, unfused
from jaxbandit._engine.streams import (
    Stream,
    normal_from,
    normal_pair,
    quick_log,
    scattered,
    uniform_from,
)

_GROUP = 16  # the longest reduction that a CPU vectorises
_IDLE_SHAPE = 1e6  # for draws that are not used: it is all but never rejected


class _Proposal(NamedTuple):
    """Of one gamma variable, or of two that are kept or rejected together. Each `e` is float32."""

    d: Sequence[Array]
    e: Sequence[Array]
    uniform: Array

    def draw(self, is_kept: Array) -> Array:
        """The variable, or the ratio of the two, or else 0."""
        gammas = (d * (1 + e.astype(d.dtype)) ** 3 for d, e in zip(self.d, self.e, strict=True))
        return jnp.where(is_kept, functools.reduce(jnp.divide, gammas), 0)

    def is_kept(self) -> Array:
        """With chance exp Σ 3d r, for r = log(1 + e) − e + e²/2 − e³/3. A NaN is kept."""
        exponent, is_negative = jnp.float32(0), jnp.bool(False)
        for d, e in zip(self.d, self.e, strict=True):
            # Where r would cancel, as it does for large shapes, its series is used.
            series = 1 / 4 - e * (1 / 5 - e * (1 / 6 - e * (1 / 7 - e * (1 / 8 - e / 9))))
            r = quick_log(1 + e) - e * (1 - e * (1 / 2 - e / 3))
            exponent += 3 * d.astype(e.dtype) * jnp.where(jnp.abs(e) < 0.2, -(e**4) * series, r)
            is_negative |= e <= -1
        return ~(is_negative | (quick_log(self.uniform) > exponent))

    def is_surely_kept(self) -> Array:
        """A quicker test, since −r ≤ e⁴/(4 min(1, 1 + e))."""
        least, loss = jnp.float32(0), jnp.float32(0)
        for d, e in zip(self.d, self.e, strict=True):
            least, loss = jnp.where(e < least, e, least), loss + d.astype(e.dtype) * e**4
        return (1 - self.uniform) * (1 + least) > 0.75 * loss


@jax.jit
def gamma(stream: Stream, shapes: Array) -> Array:
    """Draws of Gamma(shape, 1), for shapes of at least 1, as an array (N, *stream's shape).

    Each key of `stream` must be fresh. It serves its own column, whatever the others hold.
    """
    return _until_kept(functools.partial(_single, stream), shapes)


@jax.jit
def beta_odds(stream: Stream, a: Array, b: Array) -> Array:
    """Like `gamma`, for the odds of Beta(a, b), which are the ratio of two gamma variables."""
    return _until_kept(functools.partial(_pair, stream), a, b)


@jax.jit
def log_gamma(stream: Stream, shapes: Array) -> Array:
    """Like `gamma`, for any positive shapes. A small shape's draw would underflow: take its log."""
    return jnp.log(gamma(stream, shapes + 1)) + _lowering(stream, shapes, 1)


@jax.jit
def beta_log_odds(stream: Stream, a: Array, b: Array) -> Array:
    """For any positive `a` and `b`."""
    lowering = _lowering(stream, a, 1) - _lowering(stream, b, 2)
    return jnp.log(beta_odds(stream, a + 1, b + 1)) + lowering


def beta_draws(stream: Stream, a: Array, b: Array) -> Array:
    return jax.nn.sigmoid(beta_log_odds(stream, a, b))


def chi_square(stream: Stream, freedom: Array) -> Array:
    """Like `gamma`, for χ² laws of whole degrees of `freedom`. Without any, the draw is 0."""
    number = lax.broadcasted_iota(jnp.int32, freedom.shape, 0)
    single = normal_from(stream.cheap_bits(-1 - number), freedom.dtype) ** 2
    several = 2 * gamma(stream, jnp.where(freedom > 1, freedom / 2, _IDLE_SHAPE))
    return jnp.where(freedom > 1, several, jnp.where(freedom > 0, single, 0))


def normals(stream: Stream, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """Drawn in float32, which is several times quicker."""
    places = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return unfused(stream.normal(places, 0, jnp.float32)).astype(dtype)


def _lowering(stream: Stream, shapes: Array, use: int) -> Array:
    """What turns the log of a Gamma(shape + 1) variable into that of a Gamma(shape) one."""
    number = lax.broadcasted_iota(jnp.int32, shapes.shape, 0)
    return jnp.log(uniform_from(stream.cheap_bits(-use - 2 * number), shapes.dtype)) / shapes


def _until_kept(propose: Callable[..., _Proposal], *shapes: Array) -> Array:
    """`propose(number, *shapes)` makes the proposal of that number."""
    size, runs = len(shapes[0]), shapes[0].shape[1:]
    groups = -(-size // _GROUP)
    rows = -(-size // groups)
    padding = jnp.full((rows * groups - size, *runs), _IDLE_SHAPE, shapes[0].dtype)
    tables = [jnp.concatenate([each, padding]).reshape(rows, groups, *runs) for each in shapes]
    row, group = (lax.broadcasted_iota(jnp.int32, tables[0].shape, axis) for axis in (0, 1))

    def first_in_doubt(draws: Array) -> Array:
        return jnp.where(draws == 0, row, rows).min(axis=0)

    def at(pending: Array, table: Array) -> Array:
        chosen, *others = jnp.unstack(table)
        for number, other in enumerate(others, 1):
            chosen = jnp.where(pending == number, other, chosen)
        return chosen

    # The quick test keeps nearly all the first proposals. Each group then settles one variable at
    # a time: by the full test of that same proposal, or else by a new one.
    def settle(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        retry, draws, pending = state
        chosen = unfused([at(pending, table) for table in tables])
        both = (propose(number * groups + group[0], *chosen) for number in (pending, retry))
        old, new = (unfused(each.draw(each.is_kept())) for each in both)
        settled = jnp.where(old == 0, new, old)
        draws = unfused(draws + jnp.where(row == pending[None], settled[None], 0))
        return retry + 1, draws, first_in_doubt(draws)

    first = propose(row * groups + group, *tables)
    draws = unfused(first.draw(first.is_surely_kept()))
    state = jnp.int32(rows), draws, first_in_doubt(draws)
    draws = lax.while_loop(lambda state: in_any_run((state[2] < rows).any()), settle, state)[1]
    return draws.reshape(-1, *runs)[:size]


def _single(stream: Stream, number: Array, shape: Array) -> _Proposal:
    normal = normal_from(stream.cheap_bits(2 * number), jnp.float32)
    return _proposal([shape], [normal], stream.cheap_bits(2 * number + 1))


def _pair(stream: Stream, number: Array, a: Array, b: Array) -> _Proposal:
    word, other = scattered(stream.high, number), stream.cheap_bits(number)
    return _proposal([a, b], normal_pair(other, word), scattered(word, other))


def _proposal(shapes: Sequence[Array], normals: Sequence[Array], word: Array) -> _Proposal:
    d = [shape - 1 / 3 for shape in shapes]
    e = [z / (3 * jnp.sqrt(each.astype(z.dtype))) for each, z in zip(d, normals, strict=True)]
    return _Proposal(d, e, uniform_from(word, jnp.float32))
