"""What a run keeps of its past in bounded room: sums that stay accurate, and rings."""

from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputTypeError
from jaxbandit._core.types import PyTree
from jaxbandit._engine.compiling import runs_on_cpu, unfused

_Tree = TypeVar("_Tree")


class WideSum(NamedTuple):
    """A sum held in two floats, which has twice their precision if it is `folded` often.

    Alone, a float32 sum is 1% off after a million terms, and a float32 count stops at 2**24.
    """

    total: Array
    recent: Array

    @classmethod
    def zeros(cls, shape: tuple[int, ...], dtype: DTypeLike) -> "WideSum":
        return cls(jnp.zeros(shape, dtype), jnp.zeros(shape, dtype))

    @property
    def value(self) -> Array:
        return self.total + self.recent

    @property
    def in_float64(self) -> Array:
        return self.total.astype(jnp.float64) + self.recent.astype(jnp.float64)

    def plus(self, term: ArrayLike) -> "WideSum":
        return WideSum(self.total, self.recent + term)

    def folded(self) -> "WideSum":
        """Move what fits into the total, and keep the exact remainder (Knuth's two-sum)."""
        total = self.value
        moved = total - self.total
        return WideSum(total, (self.total - (total - moved)) + (self.recent - moved))


def folded(tree: _Tree) -> _Tree:
    """The same values, with each `WideSum` folded."""

    def is_sum(node: object) -> bool:
        return isinstance(node, WideSum)

    return jax.tree.map(lambda node: node.folded() if is_sum(node) else node, tree, is_leaf=is_sum)


def per_count(totals: Array, counts: Array) -> Array:
    """For whole counts, with 0/0 as 0. It is rounded correctly, so equal shares tie."""
    if runs_on_cpu() or counts.dtype != jnp.float32:
        return totals / jnp.where(counts > 0, counts, 1)  # `maximum` costs more: it looks for NaN
    # A GPU divides only roughly. Its fused multiply-add gives the exact remainder, to mend that.
    inverse = jnp.minimum(lax.rsqrt(counts) ** 2, 1)
    bits = lax.bitcast_convert_type(totals * inverse, jnp.int32)
    rough = lax.bitcast_convert_type(bits & -2, jnp.float32)  # which no compiler can fuse again
    return rough + (totals - rough * counts) * inverse


class Ring(NamedTuple):
    """Entry number i is at place i mod room, on the first axis of each of a pytree's arrays."""

    entries: PyTree

    @classmethod
    def of(cls, blank: PyTree, room: int) -> "Ring":
        return cls(jax.tree.map(lambda x: jnp.broadcast_to(x, (room, *jnp.shape(x))), blank))

    @staticmethod
    def room_for(name: str, lag: int) -> int:
        """To read `lag` entries behind the newest. As a power of 2, it seldom recompiles."""
        if checks.is_traced(lag):
            raise InputTypeError(f"{name} sets the shape of the state, so it must be a Python int")
        return 1 << lag.bit_length()

    def read(self, number: Array) -> PyTree:
        def read(rows: Array) -> Array:
            place = number & (len(rows) - 1)
            return lax.dynamic_index_in_dim(rows, place, 0, False, allow_negative_indices=False)

        return unfused(jax.tree.map(read, self.entries))

    def written(self, number: Array, entry: PyTree) -> "Ring":
        """Write before reading, or XLA copies the ring at each step."""

        def write(rows: Array, new: Array) -> Array:
            place, new = number & (len(rows) - 1), jnp.asarray(new, rows.dtype)
            return lax.dynamic_update_index_in_dim(
                rows, new, place, 0, allow_negative_indices=False
            )

        return Ring(jax.tree.map(write, self.entries, entry))
