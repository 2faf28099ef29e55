"""What the pulls so far say of each arm: the sufficient statistics."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._errors import InputError


class Scatter(NamedTuple):
    """Squared deviations of pulls from their own arm's mean, and their degrees of freedom."""

    total: Array
    freedom: Array

    def plus(self, other: "Scatter") -> "Scatter":
        return Scatter(self.total + other.total, self.freedom + other.freedom)

    @property
    def variance(self) -> Array:
        return self.total / jnp.maximum(self.freedom, 1)


class Pool(NamedTuple):
    """`counts` (n,) and `means` (n, d), and the scatter within the blocks of pulls and between."""

    counts: Array
    means: Array
    within: Scatter
    between: Scatter

    @classmethod
    def empty(cls, n_arms: int, dim: int) -> "Pool":
        nothing = Scatter(jnp.zeros(()), jnp.zeros(()))
        return cls(jnp.zeros(n_arms), jnp.zeros((n_arms, dim)), nothing, nothing)

    @property
    def scatter(self) -> Scatter:
        return self.within.plus(self.between)

    def in_units_of(self, unit: Array) -> "Pool":
        within, between = (
            Scatter(x.total / unit**2, x.freedom) for x in (self.within, self.between)
        )
        return Pool(self.counts, self.means / unit, within, between)

    def absorb(self, counts: Array, sums: ArrayLike, squares: ArrayLike) -> "Pool":
        dtype, dim = self.means.dtype, self.means.shape[1]
        counts, sums = counts.astype(dtype), checked_sums(sums, self.means)
        squares = jnp.where(counts > 1, jnp.asarray(squares, dtype), 0)
        divisor, total = jnp.maximum(counts, 1), self.counts + counts
        inside = jnp.where(counts > 1, squares - (sums**2).sum(axis=1) / divisor, 0).sum()
        # Beside a large offset that difference is only rounding error, and is better unknown.
        resolved = inside > 64 * jnp.finfo(dtype).eps * squares.sum()
        within = Scatter(
            jnp.where(resolved, inside, 0), jnp.where(resolved, dim * (divisor - 1).sum(), 0)
        )
        step, share = sums / divisor[:, None] - self.means, counts / jnp.maximum(total, 1)
        between = Scatter(
            (self.counts * share * (step**2).sum(axis=1)).sum(),
            dim * (self.counts * counts > 0).sum(dtype=dtype),
        )
        means = self.means + share[:, None] * step
        return Pool(total, means, self.within.plus(within), self.between.plus(between))


def checked_sums(sums: ArrayLike, like: Array) -> Array:
    if jnp.shape(sums) != like.shape:
        raise InputError(f"sums has shape {jnp.shape(sums)}: give (n_arms, dim) = {like.shape}")
    return jnp.asarray(sums, like.dtype)
