"""What a certificate assumes: a bound on sigma, and tests of the data in units of sigma."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit.clustering._fit import Pool, Scatter

_LEAST_FREEDOM = 200
_UNEVEN = 7.0  # even noise passes each of the two tests with a chance of 1 − e⁻⁷ or more
_EXCESSES = 2.0 ** np.arange(-14, 10, 1.5)


def pilot_pulls(n_arms: int, dim: int) -> int:
    """Of each arm, in each of the two rounds."""
    return math.ceil((_LEAST_FREEDOM / (n_arms * dim) + 1) / 2)


def sigma_bound(first: Pool, both: Pool, risk: Array) -> Array:
    """If the noise is Gaussian and even, sigma is above this with probability at most `risk`.

    If it is clearly stronger in one direction or for one arm, the bound is raised to match.
    """
    (n_arms, dim), scatter = first.means.shape, both.scatter
    variance = scatter.total / _chi_square_floor(scatter.freedom, risk)
    # Each row is one draw of the noise of a single pull.
    noise = (both.means - first.means) * jnp.sqrt(both.counts)[:, None]
    gram = noise.T @ noise if dim < n_arms else noise @ noise.T
    along = jnp.linalg.eigvalsh(gram)[-1]
    most_along = (math.sqrt(n_arms) + math.sqrt(dim) + math.sqrt(2 * _UNEVEN)) ** 2
    # The true noisiest direction gives a χ² of n degrees, which is no more than `along`.
    in_a_direction = along / _chi_square_floor(jnp.asarray(n_arms, along.dtype), risk)
    own, level = (noise**2).sum(axis=1).max(), _UNEVEN + math.log(n_arms)
    most_own = dim + 2 * math.sqrt(dim * level) + 2 * level
    bounds = [
        variance,
        jnp.where(along > most_along * scatter.variance, in_a_direction, 0),
        jnp.where(own > most_own * scatter.variance, own / dim, 0),
        jnp.finfo(along.dtype).eps * both.means.var(axis=0).max(),  # for arms with no noise
        jnp.finfo(along.dtype).tiny ** 0.8,
    ]
    return jnp.sqrt(jnp.stack(bounds).max()).astype(along.dtype)


def _chi_square_floor(freedom: Array, risk: Array) -> Array:
    """By Chernoff's bound, a χ² is below uf with chance at most exp(−f(u − 1 − log u)/2)."""
    cost = -2 * jnp.log(risk) / freedom
    share = jnp.maximum(1 - jnp.sqrt(2 * cost), 0)
    for _ in range(8):  # each rises towards the root, and stays below it
        share = jnp.exp(share - 1 - cost)
    return share * freedom


# Tests of what a certificate assumes, on data in units of sigma.
#
# Each gives evidence that reaches log(1/α) with probability at most α while the assumption holds.
# The first two are logs of mean likelihood ratios, so by Ville's inequality that is so however the
# pulls were chosen. A false alarm withholds a certificate, and never grants one.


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
