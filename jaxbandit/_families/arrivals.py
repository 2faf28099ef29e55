"""Poisson counts and exponential waiting times, whose priors are gamma laws."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import xlog1py

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.types import AnyArray
from jaxbandit._engine.binomial import binomial
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import log_gamma
from jaxbandit._families.base import Family, Given
from jaxbandit._families.best_chance import LogGamma
from jaxbandit._families.divergences import Expansion, divergence_root, excess, log_ratio_term
from jaxbandit._families.quantiles import gamma_quantile
from jaxbandit._protocol.games import Sampler, Support, per_arm
from jaxbandit._protocol.stats import Stats

_LARGEST_MEAN = 1e8
# A binomial of this many trials is within mean/trials of the Poisson law, in total variation.
_TRIALS = 1e15


class _PoissonSampler(Sampler):
    chances: AnyArray
    zero: AnyArray  # in the kernel's dtype

    def noise(self, stream: Stream, steps: Array) -> Stream:
        return stream.at(steps)

    def reward(self, noise: Stream, arm: Array) -> Array:
        chance = per_arm(self.chances, arm)
        if chance.dtype == np.float32:  # a rollout may lack the 64-bit types of `binomial`
            return jax.random.poisson(noise.keys(), chance * _TRIALS).astype(self.zero.dtype)
        return binomial(noise, _TRIALS, chance).astype(self.zero.dtype)


class _ExponentialSampler(Sampler):
    scales: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        return -jnp.log(stream.uniform(steps, 0, self.scales.dtype))

    def reward(self, noise: Array, arm: Array) -> Array:
        return per_arm(self.scales, arm) * noise


class PoissonFamily(Family):
    """The prior on the mean is Gamma(shape, rate), by default Jeffreys's (1/2, 0)."""

    support = Support(0, math.inf, whole=True)

    def checked(self, means: object) -> Floats:
        return checks.vector("means", means, 0, _LARGEST_MEAN)

    def deviation(self, means: Floats) -> Floats:
        return np.sqrt(means)

    def divergence(self, p: Floats, q: Floats, rise: Floats) -> Floats:
        return excess(p, q, rise)

    def sampler(self, means: AnyArray, sigma: AnyArray, dtype: np.dtype) -> Sampler:
        return _PoissonSampler(means / _TRIALS, np.zeros((), dtype))

    def kl(self, p: Array, q: Array, given: Given) -> Array:
        return log_ratio_term(p, q, p - q) + (q - p)

    def upper(self, mean: Array, level: Array, given: Given) -> Array:
        def expand(y: Array) -> Expansion:
            per_q = 1 / (mean + y)
            return y - xlog1py(mean, y / jnp.maximum(mean, 1e-30)), y * per_q, mean * per_q**2

        return mean + divergence_root(expand, level, mean, 6 * mean)

    def draw(self, stats: Stats, stream: Stream, given: Given) -> Array:
        shape, rate = self.posterior(stats, given)
        return jnp.exp(log_gamma(stream, shape)) / rate

    def quantile(self, stats: Stats, tail: Array, given: Given) -> Array:
        shape, rate = self.posterior(stats, given)
        return gamma_quantile(shape, tail, 1.0) / rate

    def posterior(self, stats: Stats, given: Given) -> tuple[Array, Array]:
        shape, rate = given.prior or (0.5, 0)
        return shape + stats.sums, rate + stats.counts

    def log_concave(self, first: Array, second: Array) -> LogGamma:
        return LogGamma(first, second)


class ExponentialFamily(Family):
    """The prior on the rate, 1/mean, is Gamma(shape, rate), by default Jeffreys's (0, 0)."""

    support = Support(0, math.inf)

    @property
    def least_mean(self) -> float:
        return 1e-100

    def checked(self, means: object) -> Floats:
        return checks.positives("means", means)

    def deviation(self, means: Floats) -> Floats:
        return means

    def divergence(self, p: Floats, q: Floats, rise: Floats) -> Floats:
        return excess(q, p, -rise) / q

    def sampler(self, means: AnyArray, sigma: AnyArray, dtype: np.dtype) -> Sampler:
        return _ExponentialSampler(means.astype(dtype))

    def kl(self, p: Array, q: Array, given: Given) -> Array:
        shortfall = (p - q) / q
        return shortfall - jnp.where(shortfall > -0.5, jnp.log1p(shortfall), jnp.log(p / q))

    def upper(self, mean: Array, level: Array, given: Given) -> Array:
        def expand(y: Array) -> Expansion:  # in y = log(q/mean)
            shrunk = jnp.expm1(-y)
            return y + shrunk, -shrunk, 1 + shrunk

        one = jnp.ones_like(mean)
        return mean * jnp.exp(divergence_root(expand, level, one, 3 * one))

    def draw(self, stats: Stats, stream: Stream, given: Given) -> Array:
        shape, rate = self.posterior(stats, given)
        return rate * jnp.exp(-log_gamma(stream, shape))

    def quantile(self, stats: Stats, tail: Array, given: Given) -> Array:
        shape, rate = self.posterior(stats, given)
        return rate / gamma_quantile(shape, tail, -1.0)

    def posterior(self, stats: Stats, given: Given) -> tuple[Array, Array]:
        shape, rate = given.prior or (0, 0)
        return shape + stats.counts, rate + stats.sums

    def log_concave(self, first: Array, second: Array) -> LogGamma:
        return LogGamma(first, second, -1)
