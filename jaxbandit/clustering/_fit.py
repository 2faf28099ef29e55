"""A Gaussian mixture fitted to the arms' means, each arm being scored without its own pulls.

The mean of N pulls of an arm of group k is taken to be N(c_k, (τ² + v/N) I): v is the variance of
a pull, and τ² that of the true means within a group. Groups are on the first axis, as in (K, n).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit.clustering._kmeans import embed, kmeans, one_hot
from jaxbandit.clustering._pool import Pool
from jaxbandit.clustering._procedure import best, products
from jaxbandit.montecarlo import Stream

START_SWEEPS = 10
_STARTS, _LLOYD_STEPS = 10, 15


class Model(NamedTuple):
    """What the sweeps of a fit hold fixed."""

    points: Array  # (n, d): the arms' means, centred
    norms: Array  # (n,): their squared lengths
    weights: Array  # (n,): 1/(τ² + v/N)
    shrinkage: Array  # the prior precision of a centre
    noise: Array  # v
    spread: Array  # τ²

    @classmethod
    def of(cls, pool: Pool, scores: Array) -> "Model":
        """The variances come from hard labels: soft ones could collapse to 1/K everywhere."""
        (n, dim), n_groups = pool.means.shape, len(scores)
        counts, limits = jnp.maximum(pool.counts, 1), jnp.finfo(pool.means.dtype)
        points = pool.means - pool.means.mean(axis=0, keepdims=True)
        norms, members = (points**2).sum(axis=1), one_hot(best(scores), n_groups, points)
        sizes = members.sum(axis=1)
        lengths = ((members @ points) ** 2).sum(axis=1) / jnp.maximum(sizes, 1)
        residual = jnp.maximum(norms.sum() - lengths.sum(), 0) / (dim * max(n - n_groups, 1))
        exposure = (1 / counts).mean()
        noise = jnp.where(pool.scatter.freedom > 0, pool.scatter.variance, residual / exposure)
        spread = jnp.maximum(residual - noise * exposure, 0)
        # Rounding limits how sharp a fit can be, which also covers data without any noise.
        floor = jnp.maximum(limits.eps**0.5 * norms.mean() / dim, limits.tiny**0.4)
        weights = 1 / jnp.maximum(spread + noise / counts, floor)
        # Roots of the sizes, so that one large group near the origin does not shrink the others.
        variance, votes = (1 / weights).mean(), jnp.sqrt(sizes)
        excess = (lengths / dim - variance * (1 - sizes / n)) / jnp.maximum(sizes, 1)
        prior = jnp.maximum(votes @ excess / votes.sum(), variance * n_groups / (4 * n))
        return cls(points, norms, weights, 1 / prior, noise, spread)

    def centers(self, members: Array) -> Array:
        """The shrunken centres (K, d), measured from the mean of the arms."""
        weighted = members * self.weights[None]
        return weighted @ self.points / (weighted.sum(axis=1, keepdims=True) + self.shrinkage)

    def scores(self, members: Array) -> Array:
        """The log-density of each arm in each group, as the other arms predict it.

        With its own pulls in the centre, an arm would drag the centre along and look certain.
        """
        own, weights, norms = members * self.weights[None], self.weights[None], self.norms[None]
        precision = own.sum(axis=1, keepdims=True) + self.shrinkage
        centers = own @ self.points / precision
        distances = (
            norms - 2 * products(centers, self.points) + (centers**2).sum(axis=1, keepdims=True)
        )
        # Leaving an arm out moves the centre straight away from it.
        others = jnp.maximum(precision - own, self.shrinkage)
        surprise = distances * precision**2 / (others * (others + weights))
        sizes = jnp.log1p(members.sum(axis=1, keepdims=True))
        return sizes - (weights * surprise + self.points.shape[1] * jnp.log1p(weights / others)) / 2

    def swept(self, scores: Array, sweeps: ArrayLike, barred: ArrayLike = 0.0) -> Array:
        """The scores after some sweeps. No arm joins a group for which `barred` is −∞."""

        def sweep(_: Array, last: Array) -> Array:
            return self.scores(memberships(last + barred))

        return lax.fori_loop(0, sweeps, sweep, scores)


def memberships(scores: Array) -> Array:
    return jax.nn.softmax(scores, axis=0)


def certain(members: Array) -> Array:
    """Scores that stand for hard memberships."""
    return jnp.where(members > 0, 0, -jnp.inf).astype(members.dtype)


def leads(scores: Array) -> Array:
    """How far each score is above the best of the arm's others. Its largest is the arm's margin."""
    leading = one_hot(best(scores), len(scores), scores) > 0
    second = jnp.where(leading, -jnp.inf, scores).max(axis=0, keepdims=True)
    return scores - jnp.where(leading, second, scores.max(axis=0, keepdims=True))


def spectral_start(means: Array, n_groups: int, stream: Stream) -> Array:
    """Scores (K, n) for the best k-means of the arms in their K − 1 principal axes."""
    labels = kmeans(embed(means, n_groups), n_groups, stream, _STARTS, _LLOYD_STEPS)
    return certain(one_hot(labels, n_groups, means))
