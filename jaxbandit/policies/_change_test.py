"""The generalised likelihood ratio for a change in the mean of rewards in [0, 1].

After n rewards, a split at s is a point (s, sum of the first s). The statistic is convex in that
point, so it is largest at a corner of the points' convex hull. A random walk's hull has about
log n corners on each side, so only those are kept (Romano, Eckley, Fearnhead and Rigaill, 2023).
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

CORNERS = 24


class Hull(NamedTuple):
    """The lower side and the upper side, shape (2, CORNERS). Each starts at the origin, and has a
    size of 0 in the places that it does not use.
    """

    sizes: Array
    sums: Array

    @classmethod
    def empty(cls, shape: tuple[int, ...], dtype: DTypeLike) -> "Hull":
        return cls(*[jnp.zeros((*shape, 2, CORNERS), dtype)] * 2)

    def statistic(self, n: Array, total: Array) -> Array:
        """The largest s kl(m₁..ₛ, m) + (n − s) kl(mₛ₊₁..ₙ, m) over the splits so far."""
        mean, (sizes, sums) = total / n, self
        excess = sums - sizes * mean
        gain = _divergence(sizes, mean, excess) + _divergence(n - sizes, mean, -excess)
        return jnp.where((sizes > 0) & (total > 0) & (total < n), gain, 0).max(axis=1).max()

    def with_split(self, n: Array, total: Array) -> "Hull":
        """The new point hides the corners beyond the one from which its slope is most extreme.

        A side that is full gives up its newest corner.
        """
        places = lax.broadcasted_iota(jnp.int32, self.sizes.shape, 1)
        is_lower = lax.broadcasted_iota(jnp.int32, self.sizes.shape, 0) == 0
        slopes = (total - self.sums) / (n - self.sizes)
        slopes = jnp.where(
            (self.sizes > 0) | (places == 0), jnp.where(is_lower, slopes, -slopes), -jnp.inf
        )
        new = jnp.minimum(lax.argmax(slopes, 1, jnp.int32) + 1, CORNERS - 1)[:, None]
        sizes = jnp.where(places < new, self.sizes, jnp.where(places == new, n, 0))
        return Hull(sizes, jnp.where(places == new, total, self.sums))


def _divergence(size: Array, mean: Array, excess: Array) -> Array:
    """size × kl(mean + excess/size, mean). No term is much larger than `excess`."""

    def term(expected: Array, excess: Array) -> Array:
        seen = expected + excess
        rounded = seen / expected
        # Goldberg's factor makes a logarithm do for log1p, which is slower.
        log1p = jnp.where(rounded == 1, 1, jnp.log(rounded) / (rounded - 1)) * (excess / expected)
        return jnp.where(seen > 0, seen * log1p, 0)

    return term(size * mean, excess) + term(size * (1 - mean), -excess)
