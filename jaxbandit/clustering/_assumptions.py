"""Tests of what a certificate assumes, which stay valid however the pulls were chosen.

Each is the log of a mean of likelihood ratios, over a grid of alternatives. While the assumption
holds, Ville's inequality bounds by α the chance that it ever reaches log(1/α). Data are in units
of sigma.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit.clustering._pool import Pool, Scatter

_EXCESSES = 2.0 ** np.arange(-14, 10, 1.5)


def against_sigma(scatter: Scatter) -> Array:
    """The evidence that the variance of a pull is above 1."""
    excess = jnp.asarray(_EXCESSES, scatter.total.dtype)
    return _log_mean(
        (scatter.total * excess / (1 + excess) - scatter.freedom * jnp.log1p(excess)) / 2
    )


def against_equal_means(pool: Pool, members: Array) -> Array:
    """The evidence that the arms' true means vary within the groups of `members` (K, n)."""

    def log_ratio(spread: Array) -> Array:
        gain = pool.counts * spread
        weights = pool.counts * gain / (1 + gain)
        # The centres that make the ratio least, so that it is below the one at the true centres.
        own = members * weights[None]
        centers = own @ pool.means / jnp.maximum(own.sum(axis=1, keepdims=True), 1e-30)
        distances = ((pool.means - members.T @ centers) ** 2).sum(axis=1)
        return (weights * distances - pool.means.shape[1] * jnp.log1p(gain)).sum() / 2

    return _log_mean(lax.map(log_ratio, jnp.asarray(_EXCESSES, members.dtype)))


def _log_mean(logs: Array) -> Array:
    return jax.nn.logsumexp(logs) - math.log(len(logs))
