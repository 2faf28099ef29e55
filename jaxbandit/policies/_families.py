"""The one-parameter exponential families, each written once for all the policies that use them.

A family is parametrised by its mean. Arrays have an entry for each arm.
"""

import abc
import math
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import ndtri, xlog1py

from jaxbandit.bandits._internal import Support
from jaxbandit.montecarlo import Stream, gamma, log_gamma
from jaxbandit.policies._quantiles import beta_quantile, gamma_quantile
from jaxbandit.policies._roots import Expansion, divergence_root
from jaxbandit.policies._stats import Stats, arm_numbers


class Given(NamedTuple):
    """A policy's parameters, as far as a family needs them. A `prior` of None is the default."""

    sigma: float
    prior: tuple[float, float] | None = None


class Family(abc.ABC):
    #: Rewards for which the divergence gives valid confidence bounds.
    range: ClassVar[Support]
    #: Whether the likelihood needs whole numbers.
    discrete: ClassVar[bool] = False
    #: Whether the default prior is a law, from which an unpulled arm can be drawn.
    proper: ClassVar[bool] = False

    @abc.abstractmethod
    def kl(self, p: Array, q: Array, given: Given) -> Array:
        """The divergence from mean p to mean q, for p < q."""

    @abc.abstractmethod
    def upper(self, mean: Array, level: Array, given: Given) -> Array:
        """The largest q with kl(mean, q) ≤ level."""

    @abc.abstractmethod
    def draw(self, stats: Stats, stream: Stream, given: Given) -> Array:
        """A posterior draw of each arm's mean, or one increasing function of them all."""

    @abc.abstractmethod
    def quantile(self, stats: Stats, tail: Array, given: Given) -> Array:
        """The value that each arm's mean exceeds with posterior probability `tail`."""

    @abc.abstractmethod
    def posterior(self, stats: Stats, given: Given) -> tuple[Array, Array]:
        """The two parameters of each arm's posterior, in the form of the prior's."""


def _times_log1p(weight: Array, x: Array) -> Array:
    """`xlog1py` in half the time: the log of the rounded 1 + x, plus what a small x lost by it."""
    rounded = 1 + x
    lost = x - (jnp.abs(rounded) - 1)  # without the abs, XLA would cancel the ones
    return jnp.where(weight == 0, 0, weight * (jnp.log(rounded) + jnp.where(x < 1, lost, 0)))


class _Bernoulli(Family):
    """The prior is Beta(a, b), by default (1, 1)."""

    range, discrete, proper = Support(0, 1), True, True

    def kl(self, p: Array, q: Array, given: Given) -> Array:
        return _times_log1p(p, (p - q) / q) + _times_log1p(1 - p, (q - p) / (1 - q))

    def upper(self, mean: Array, level: Array, given: Given) -> Array:
        return _bernoulli_upper(mean, level)

    def draw(self, stats: Stats, stream: Stream, given: Given) -> Array:
        shapes = jnp.concatenate(self.posterior(stats, given))
        if given.prior is None:
            return jnp.divide(*jnp.split(gamma(stream, shapes), 2))  # the odds
        return jnp.subtract(*jnp.split(log_gamma(stream, shapes), 2))

    def quantile(self, stats: Stats, tail: Array, given: Given) -> Array:
        return beta_quantile(*self.posterior(stats, given), tail)

    def posterior(self, stats: Stats, given: Given) -> tuple[Array, Array]:
        a, b = given.prior or (1, 1)
        counts, sums = stats._counts, stats._sums
        return a + sums.value, b + ((counts.total - sums.total) + (counts.recent - sums.recent))


@jax.jit
def _bernoulli_upper(mean: Array, level: Array) -> Array:
    """Solved for y = log((1 − mean)/(1 − q)), in which the divergence soon grows linearly."""
    room = jnp.maximum(1 - mean, 1e-20)
    odds = mean / room

    def expand(y: Array) -> Expansion:
        used = -jnp.expm1(-y)
        per_q = 1 / (mean + room * used)
        value = y - xlog1py(odds, used / jnp.maximum(odds, 1e-30))
        return value, used * per_q, mean * (1 - used) * per_q**2

    y = divergence_root(expand, level / room, mean, 6 * mean / (1 + mean))
    return mean - room * jnp.expm1(-y)


class _Gaussian(Family):
    """The noise has deviation σ. The prior is (mean, deviation), by default flat."""

    range = Support()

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


class _Poisson(Family):
    """The prior on the mean is Gamma(shape, rate), by default Jeffreys's (1/2, 0)."""

    range, discrete = Support(0, math.inf), True

    def kl(self, p: Array, q: Array, given: Given) -> Array:
        return _times_log1p(p, (p - q) / q) + (q - p)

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


class _Exponential(Family):
    """The prior on the rate, 1/mean, is Gamma(shape, rate), by default Jeffreys's (0, 0)."""

    range = Support(0, math.inf)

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


FAMILIES: dict[str, Family] = {
    "bernoulli": _Bernoulli(),
    "poisson": _Poisson(),
    "exponential": _Exponential(),
    "gaussian": _Gaussian(),
}
