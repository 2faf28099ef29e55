"""An upper bound on sigma, from two rounds in which every arm is pulled equally often."""

import math

import jax.numpy as jnp
from jax import Array

from jaxbandit.clustering._pool import Pool

_LEAST_FREEDOM = 200
_UNEVEN = 7.0  # even noise passes each of the two tests with a chance of 1 − e⁻⁷ or more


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
