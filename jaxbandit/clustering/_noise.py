"""The random draws behind a block of pulls."""

import math
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jaxbandit.montecarlo import Stream

_BLOCKS = 16
_LEAST_BLOCK = 1024  # numbers
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(6)]  # to 6e-8 on [−π/2, π/2]


def normals(stream: Stream, places: Array, dtype: Any) -> Array:
    """Standard normals. In float32, Box and Muller's method costs less than inversion."""
    if dtype != jnp.float32:
        return stream.normal(places, 0, dtype)
    high, low = stream.at(places)
    uniform = ((high >> 1).astype(jnp.int32).astype(dtype) + 0.5) * 2.0**-31
    angle = low.astype(jnp.int32).astype(dtype) * (math.pi * 2.0**-32)
    sine = jnp.zeros_like(angle)
    for coefficient in reversed(_SINE):  # XLA's own sine does not vectorise
        sine = sine * angle**2 + coefficient
    return jnp.sqrt(-2 * jnp.log(uniform)) * sine * angle


def normal_rows(stream: Stream, wanted: Array, dim: int, dtype: Any) -> Array:
    """Standard normals (n, dim), of which only the `wanted` rows are meaningful.

    Most rounds pull few arms, so rows are drawn in blocks until there are enough.
    """
    rows = min(max(-(-len(wanted) // _BLOCKS), -(-_LEAST_BLOCK // dim)), len(wanted))
    size, slots = rows * dim, jnp.cumsum(wanted, dtype=jnp.int32)

    def fill(block: Array, drawn: Array) -> Array:
        fresh = normals(
            stream, block.astype(jnp.uint32) * size + jnp.arange(size, dtype=jnp.uint32), dtype
        )
        return lax.dynamic_update_index_in_dim(drawn, fresh, block, 0)

    empty = jnp.zeros((-(-len(wanted) // rows), size), dtype)
    drawn = lax.fori_loop(jnp.int32(0), -(-slots[-1] // rows), fill, empty)
    return drawn.reshape(-1, dim).at[jnp.maximum(slots - 1, 0)].get(mode="promise_in_bounds")


def chi_square(stream: Stream, freedom: Array) -> Array:
    """A χ² draw for each whole number in `freedom`, by Marsaglia and Tsang's rejection method."""
    dtype, places = freedom.dtype, jnp.arange(len(freedom), dtype=jnp.uint32)
    shape = jnp.maximum(freedom / 2, 1) - 1 / 3

    def attempt(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        number, values, pending = carry
        own = stream.at(number, 1)
        normal, uniform = normals(own, places, dtype), own.uniform(places, 1, dtype)
        step = normal / jnp.sqrt(9 * shape)
        # The log of the acceptance ratio, less the terms that cancel. A series keeps its digits.
        tail = jnp.log1p(step) - step + step**2 / 2 - step**3 / 3
        tail = jnp.where(jnp.abs(step) < 0.02, step**4 * (step / 5 - 1 / 4), tail)
        accepted = (freedom == 1) | (jnp.log(uniform) < 3 * shape * tail)
        fresh = jnp.where(freedom == 1, normal**2, 2 * shape * (1 + step) ** 3)
        return number + 1, jnp.where(pending, fresh, values), pending & ~accepted

    start = jnp.int32(0), jnp.zeros_like(freedom), freedom > 0
    return lax.while_loop(lambda carry: carry[2].any(), attempt, start)[1]
