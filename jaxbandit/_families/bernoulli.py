"""Rewards of 0 or 1."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import xlog1py

from jaxbandit._core.checks import Floats
from jaxbandit._core.types import AnyArray
from jaxbandit._engine.binomial import binomial, binomial_attempt
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import beta_log_odds, beta_odds
from jaxbandit._families.base import Family, Given, Picker, Sums
from jaxbandit._families.best_chance import LogOdds
from jaxbandit._families.divergences import Expansion, bernoulli_kl, divergence_root, excess
from jaxbandit._families.quantiles import beta_quantile
from jaxbandit._families.tails import LogOddsTails
from jaxbandit._protocol.games import Sampler, Support, per_arm
from jaxbandit._protocol.stats import Stats, failures

# 31 random bits place a probability within 2.4e-10, which is 2.4e-5 of this one.
_RAREST_IN_32_BITS = 1e-5


class _BernoulliSampler(Sampler):
    """Compares integers, since a float32 uniform has too few bits for a rare reward.

    One bit is left spare, so that a mean of 1 has a threshold above every draw.
    """

    thresholds: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        bits = stream.at(steps)
        if self.thresholds.dtype == jnp.uint32:
            return bits.high >> 1
        return bits.as_uint64() >> 1

    def reward(self, noise: Array, arm: Array) -> Array:
        dtype = jnp.float32 if self.thresholds.dtype == jnp.uint32 else jnp.float64
        return (noise < per_arm(self.thresholds, arm)).astype(dtype)


class _BernoulliSums(Sums):
    def draw(self, stream: Stream, pick: Picker, sizes: Array) -> Array:
        return binomial(stream, sizes, pick(self.means))

    def attempt(self, stream: Stream, pick: Picker, sizes: Array) -> tuple[Array, Array]:
        draws = binomial_attempt(stream, sizes, pick(self.means))
        return draws, draws >= 0

    def single(self, stream: Stream, pick: Picker) -> Array:
        return (stream.as_uniform() < pick(self.means)).astype(float)

    def floor(self, pick: Picker) -> tuple[Array, Array | float]:
        return jnp.floor(pick(self.means)), 0.0


class BernoulliFamily(Family):
    """The prior is Beta(a, b), by default (1, 1)."""

    support, proper = Support(0, 1, whole=True), True
    sums, tails = _BernoulliSums, LogOddsTails

    def is_delicate(self, means: Floats) -> bool:
        rarer = np.minimum(means, 1 - means)
        return bool(np.any((rarer > 0) & (rarer < _RAREST_IN_32_BITS)))

    def deviation(self, means: Floats) -> Floats:
        return np.sqrt(means * (1 - means))

    def divergence(self, p: Floats, q: Floats, rise: Floats) -> Floats:
        return excess(p, q, rise) + excess(1 - p, 1 - q, -rise)

    def sampler(self, means: AnyArray, sigma: AnyArray, dtype: np.dtype) -> Sampler:
        bits = np.finfo(dtype).bits
        return _BernoulliSampler((means * 2.0 ** (bits - 1)).round().astype(f"uint{bits}"))

    def kl(self, p: Array, q: Array, given: Given) -> Array:
        return bernoulli_kl(p, 1 - p, q, 1 - q, p - q)

    def upper(self, mean: Array, level: Array, given: Given) -> Array:
        return _bernoulli_upper(mean, level)

    def draw(self, stats: Stats, stream: Stream, given: Given) -> Array:
        a, b = self.posterior(stats, given)
        return beta_odds(stream, a, b) if given.prior is None else beta_log_odds(stream, a, b)

    def quantile(self, stats: Stats, tail: Array, given: Given) -> Array:
        return beta_quantile(*self.posterior(stats, given), tail)

    def posterior(self, stats: Stats, given: Given) -> tuple[Array, Array]:
        a, b = given.prior or (1, 1)
        return a + stats.sums, b + failures(stats)

    def log_concave(self, first: Array, second: Array) -> LogOdds:
        return LogOdds.of(first, second)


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
