"""Tests of what a certificate assumes, on data in units of sigma.

Each gives evidence that reaches log(1/α) with probability at most α while the assumption holds.
The first two are logs of mean likelihood ratios, so by Ville's inequality that is so however the
pulls were chosen. A false alarm withholds a certificate, and never grants one.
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


def hidden_direction(pool: Pool, members: Array) -> Array:
    """The evidence that the arms vary within groups along one direction, as a further group would.

    Were the pulls fixed in advance, the largest singular value of the standardised residuals would
    exceed √n + √d + t with probability at most exp(−t²/2). This returns t²/2. Pulls are chosen by
    what is seen along the differences of the centres, so those directions are left out.
    """
    own = members * pool.counts[None]
    centers = own @ pool.means / jnp.maximum(own.sum(axis=1, keepdims=True), 1)
    residuals = (pool.means - members.T @ centers) * jnp.sqrt(pool.counts)[:, None]
    basis = jnp.linalg.qr((centers[1:] - centers[:1]).T)[0]
    residuals -= residuals @ basis @ basis.T
    n, dim = residuals.shape
    gram = residuals.T @ residuals if dim < n else residuals @ residuals.T
    largest = jnp.sqrt(jnp.maximum(jnp.linalg.eigvalsh(gram)[-1], 0))
    return jnp.maximum(largest - math.sqrt(n) - math.sqrt(dim), 0) ** 2 / 2


def _log_mean(logs: Array) -> Array:
    return jax.nn.logsumexp(logs) - math.log(len(logs))
