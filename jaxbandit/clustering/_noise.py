"""The random draws behind a block of pulls."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from jaxbandit.montecarlo import Stream

_BLOCKS = 16
_LEAST_BLOCK = 1024  # numbers


def normal_rows(stream: Stream, wanted: Array, dim: int, dtype: DTypeLike) -> Array:
    """Standard normals (n, dim), of which only the `wanted` rows are meaningful.

    Most rounds pull few arms, so rows are drawn in blocks until there are enough.
    """
    rows = min(max(-(-len(wanted) // _BLOCKS), -(-_LEAST_BLOCK // dim)), len(wanted))
    size, slots = rows * dim, jnp.cumsum(wanted, dtype=jnp.int32)

    def fill(block: Array, drawn: Array) -> Array:
        fresh = stream.normal(
            block.astype(jnp.uint32) * size + jnp.arange(size, dtype=jnp.uint32), 0, dtype
        )
        return lax.dynamic_update_index_in_dim(drawn, fresh, block, 0)

    empty = jnp.zeros((-(-len(wanted) // rows), size), dtype)
    drawn = lax.fori_loop(jnp.int32(0), -(-slots[-1] // rows), fill, empty)
    return drawn.reshape(-1, dim).at[jnp.maximum(slots - 1, 0)].get(mode="promise_in_bounds")
