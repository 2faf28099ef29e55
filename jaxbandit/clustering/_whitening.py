"""Discount the directions in which an instrument is noisiest.

Real noise is seldom the same in all directions. After few pulls its main direction can look like
the best split of the arms, and the arms at either end then look too certain to be pulled again.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandit.clustering._fit import Model
from jaxbandit.clustering._pool import Pool, Scatter
from jaxbandit.clustering._procedure import when

_MOST_DIMENSIONS = 64  # beyond these, a covariance costs more than the fit


class NoiseShape(NamedTuple):
    """Σeeᵀ (d, d) over so many `repeats`, each e being a draw of the noise of one pull."""

    products: Array
    repeats: Array

    @classmethod
    def empty(cls, dim: int) -> "NoiseShape | None":
        return cls(jnp.zeros((dim, dim)), jnp.zeros(())) if 1 < dim <= _MOST_DIMENSIONS else None

    def absorb(self, before: Pool, after: Pool) -> "NoiseShape":
        """How far fresh pulls move the mean of an arm that was pulled before is all noise."""
        fresh = after.counts - before.counts
        scale = jnp.where(fresh > 0, before.counts * after.counts / jnp.maximum(fresh, 1), 0)
        noise = (after.means - before.means) * jnp.sqrt(scale)[:, None]
        repeats = (scale > 0).sum(dtype=scale.dtype)
        return NoiseShape(self.products + noise.T @ noise, self.repeats + repeats)

    def whitened(self, pool: Pool, scores: Array) -> Pool:
        """The pool in axes where the arms' means scatter alike, if the noise is clearly uneven."""
        dim = len(self.products)
        shape = dim * self.products / jnp.trace(self.products)  # NaN without noise, so not uneven
        # John's statistic, which is about d + 1, give or take 2, for even noise.
        uneven = self.repeats * ((shape**2).sum() / dim - 1) > 2 * dim + 12

        def transformed(pool: Pool) -> Pool:
            model, (values, axes) = Model.of(pool, scores), jnp.linalg.eigh(shape)
            spread = model.spread / model.noise
            # No direction counts as quieter than the mean: the items themselves may vary there.
            gains = 1 / (jnp.maximum(values, 1) + spread * pool.counts.mean())
            gains /= gains.max()
            within, between = (
                Scatter(each.total * (gains * values).mean(), each.freedom)
                for each in (pool.within, pool.between)
            )
            return Pool(pool.counts, model.points @ (axes * jnp.sqrt(gains)[None]), within, between)

        return when(uneven, transformed, pool)
