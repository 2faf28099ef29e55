"""Gaussian rewards, of a known deviation σ."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtri

from jaxbandit._core.checks import Floats
from jaxbandit._core.types import AnyArray
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._engine.streams import Stream
from jaxbandit._families.base import Family, Given, Picker, Sums
from jaxbandit._families.best_chance import Normal
from jaxbandit._families.tails import NormalTails
from jaxbandit._protocol.games import Sampler, Support, per_arm
from jaxbandit._protocol.stats import Stats


class _GaussianSampler(Sampler):
    """`sigma` is one number where it can be, as that lets the noise be scaled in bulk."""

    centres: AnyArray
    sigma: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        return stream.normal(steps, 0, self.centres.dtype) * (1 if self.sigma.ndim else self.sigma)

    def reward(self, noise: Array, arm: Array) -> Array:
        scale = per_arm(self.sigma, arm) if self.sigma.ndim else 1
        return per_arm(self.centres, arm) + scale * noise


class _GaussianSums(Sums):
    def draw(self, stream: Stream, pick: Picker, sizes: Array) -> Array:
        noise = pick(self.stds) * stream.normal(0, 0, jnp.float64)
        return sizes * pick(self.means) + jnp.sqrt(sizes) * noise

    def floor(self, pick: Picker) -> tuple[Array, Array | float]:
        return pick(self.means), self.reach * pick(self.stds)


class GaussianFamily(Family):
    """The noise has deviation σ. The prior is (mean, deviation), by default flat."""

    support, sums, tails = Support(), _GaussianSums, NormalTails

    def deviation(self, means: Floats) -> Floats:
        return np.ones_like(means)

    def divergence(self, p: Floats, q: Floats, rise: Floats) -> Floats:
        return rise**2 / 2

    def sampler(self, means: AnyArray, sigma: AnyArray, dtype: np.dtype) -> Sampler:
        return _GaussianSampler(means.astype(dtype), sigma.astype(dtype))

    def kl(self, p: Array, q: Array, given: Given) -> Array:
        return ((q - p) / given.sigma) ** 2 / 2

    def upper(self, mean: Array, level: Array, given: Given) -> Array:
        return mean + given.sigma * jnp.sqrt(2 * level)

    def draw(self, stats: Stats, stream: Stream, given: Given) -> Array:
        centre, spread = self.posterior(stats, given)
        return centre + spread * stream.normal(arm_numbers(centre), 0, centre.dtype)

    def quantile(self, stats: Stats, tail: Array, given: Given) -> Array:
        centre, spread = self.posterior(stats, given)
        return centre - spread * ndtri(tail)

    def posterior(self, stats: Stats, given: Given) -> tuple[Array, Array]:
        if given.prior is None:
            return stats.means, given.sigma / jnp.sqrt(stats.counts)
        mean, deviation = given.prior
        weight = stats.counts + (given.sigma / deviation) ** 2
        return mean + (stats.means - mean) * (stats.counts / weight), given.sigma / jnp.sqrt(weight)

    def log_concave(self, first: Array, second: Array) -> Normal:
        return Normal(first, second)
