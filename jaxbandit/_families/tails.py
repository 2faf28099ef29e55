"""The tails of posteriors, from which Thompson sampling leaps.

Each law is log-concave. Beyond a point x its density therefore lies under the tangent exponential,
so the tail's mass is at most f(x)/|slope of log f at x|. Arrays have any shapes that broadcast.
"""

import abc
import math
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit._core.parameters import Pytree
from jaxbandit._engine.binomial import stirling_error
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import beta_log_odds, beta_odds, normals
from jaxbandit._families.divergences import bernoulli_kl


class Tails(Pytree):
    """From the two parameters that `Family.posterior` gives."""

    first: Array
    second: Array

    @abc.abstractmethod
    def draws(self, stream: Stream, is_default: bool) -> Array:
        """One for each arm. `is_default` is whether the prior is."""

    @abc.abstractmethod
    def below(self, z: Array | float) -> Array:
        """A point with about as much mass below it as a standard normal has below −z."""

    @abc.abstractmethod
    def lowest(self) -> Self:
        """One law whose `tail` below any point is at least that of each of these, or between."""

    @abc.abstractmethod
    def slope(self, x: Array) -> Array:
        """Of the log-density."""

    @abc.abstractmethod
    def density(self, x: Array) -> Array: ...

    def ceiling(self, x: Array) -> Array:
        """At least the density, where that is quicker."""
        return self.density(x)

    def tail(self, x: Array, side: Array | int) -> Array:
        """At least the mass above x for a `side` of 1, or below it for −1."""
        rate = -side * self.slope(x)
        return jnp.where(rate > 0, self.ceiling(x) / rate, jnp.inf)


class NormalTails(Tails):
    """Of a centre and a deviation."""

    def draws(self, stream: Stream, is_default: bool) -> Array:
        return self.first + self.second * normals(stream, self.first.shape, self.first.dtype)

    def below(self, z: Array | float) -> Array:
        return self.first - z * self.second

    def lowest(self) -> Self:
        return type(self)(self.first.min(), self.second.max())

    def slope(self, x: Array) -> Array:
        return (self.first - x) / self.second**2

    def density(self, x: Array) -> Array:
        z = (x - self.first) / self.second
        return jnp.exp(-z * z / 2) / (self.second * math.sqrt(2 * math.pi))


class LogOddsTails(Tails):
    """Of the log-odds of Beta(a, b), which are log-concave for all a and b."""

    def draws(self, stream: Stream, is_default: bool) -> Array:
        """In float32, which resolves a posterior of 10¹⁰ pulls to 2% of its deviation.

        No run has two arms that are so well known and yet overlap: each of their pulls is a turn.
        """
        a, b = self.first.astype(jnp.float32), self.second.astype(jnp.float32)
        draws = jnp.log(beta_odds(stream, a, b)) if is_default else beta_log_odds(stream, a, b)
        return draws.astype(float)

    def below(self, z: Array | float) -> Array:
        """The odds are a ratio of two gamma variables, whose cube roots are nearly normal."""
        a, b = self.first, self.second
        step = z / (3 * jnp.sqrt(a * b * (a + b)))
        return jnp.log(a / b * (jnp.maximum(1 - step * b, 1e-3) / (1 + step * a)) ** 3)

    def lowest(self) -> Self:
        return type(self)(self.first.min(), self.second.max())

    def slope(self, x: Array) -> Array:
        mean, rest = _both_chances(x)
        return self.first * rest - self.second * mean

    def density(self, x: Array) -> Array:
        errors = stirling_error(jnp.stack([self.first + self.second, self.first, self.second]))
        return self.ceiling(x) * jnp.exp(errors[0] - errors[1] - errors[2])

    def ceiling(self, x: Array) -> Array:
        """Stirling's formula, without the errors, in which nothing cancels."""
        a, b, n, (mean, rest) = self.first, self.second, self.first + self.second, _both_chances(x)
        divergence = bernoulli_kl(a, b, n * mean, n * rest, self.slope(x))
        return jnp.sqrt(a * b / (2 * math.pi * n)) * jnp.exp(-divergence)


def _both_chances(log_odds: Array) -> tuple[Array, Array]:
    return unfused((jax.nn.sigmoid(log_odds), jax.nn.sigmoid(-log_odds)))
