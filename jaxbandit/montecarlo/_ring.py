"""A ring of one run's latest entries."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit import _checks
from jaxbandit._errors import InputTypeError
from jaxbandit._types import PyTree
from jaxbandit.montecarlo._compile import apart


class Ring(NamedTuple):
    """Entry number i is at place i mod room, on the first axis of each of a pytree's arrays."""

    entries: PyTree

    @classmethod
    def of(cls, blank: PyTree, room: int) -> "Ring":
        return cls(jax.tree.map(lambda x: jnp.broadcast_to(x, (room, *jnp.shape(x))), blank))

    @staticmethod
    def room_for(name: str, lag: int) -> int:
        """To read `lag` entries behind the newest. As a power of 2, it seldom recompiles."""
        if _checks.is_traced(lag):
            raise InputTypeError(f"{name} sets the shape of the state, so it must be a Python int")
        return 1 << lag.bit_length()

    def read(self, number: Array) -> PyTree:
        def read(rows: Array) -> Array:
            place = number & (len(rows) - 1)
            return lax.dynamic_index_in_dim(rows, place, 0, False, allow_negative_indices=False)

        return apart(jax.tree.map(read, self.entries))

    def written(self, number: Array, entry: PyTree) -> "Ring":
        """Write before reading, or XLA copies the ring at each step."""

        def write(rows: Array, new: Array) -> Array:
            place, new = number & (len(rows) - 1), jnp.asarray(new, rows.dtype)
            return lax.dynamic_update_index_in_dim(
                rows, new, place, 0, allow_negative_indices=False
            )

        return Ring(jax.tree.map(write, self.entries, entry))
