"""What each one-parameter exponential family provides, to bandits, policies and theory alike.

A family is parametrised by its mean. Arrays have an entry for each arm.
"""

import abc
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.parameters import Pytree
from jaxbandit._core.types import AnyArray, Operand
from jaxbandit._engine.streams import Stream
from jaxbandit._families.best_chance import Posterior
from jaxbandit._families.tails import Tails
from jaxbandit._protocol.games import Sampler, Support
from jaxbandit._protocol.stats import Stats

#: Picks the parameters of the arms in question out of an array of shape (K,).
Picker = Callable[[Array], Array]


class Given(NamedTuple):
    """A policy's parameters, as far as a family needs them. A `prior` of None is the default."""

    sigma: float
    prior: tuple[float, float] | None = None


class Sums(Pytree):
    """The law of the sum of many rewards, where that is one draw. Leaping needs it.

    A Gaussian walk is taken never to dip by more than `reach` deviations.
    """

    means: Operand
    stds: Operand
    reach: Operand = None

    @abc.abstractmethod
    def draw(self, stream: Stream, pick: Picker, sizes: Array) -> Array: ...

    def attempt(self, stream: Stream, pick: Picker, sizes: Array) -> tuple[Array, Array]:
        """Like `draw`, with no loop. It also says which draws stand, and which need a retry."""
        return self.draw(stream, pick, sizes), jnp.ones(sizes.shape, bool)

    def single(self, stream: Stream, pick: Picker) -> Array:
        """One reward."""
        return self.draw(stream, pick, jnp.ones(()))

    @abc.abstractmethod
    def floor(self, pick: Picker) -> tuple[Array, Array | float]:
        """(drift, slack): the first j of the next m rewards sum to ≥ j drift − slack √m."""


class Family(abc.ABC):
    #: Its rewards. The divergence gives valid confidence bounds for any in the same range.
    support: ClassVar[Support]
    #: Whether the default prior is a law, from which an unpulled arm can be drawn.
    proper: ClassVar[bool] = False
    sums: ClassVar[type[Sums] | None] = None
    tails: ClassVar[type[Tails] | None] = None

    @property
    def least_mean(self) -> float:
        return self.support.low

    def checked(self, means: object) -> Floats:
        """The means of a bandit's arms."""
        return checks.vector("means", means, self.support.low, self.support.high)

    def is_delicate(self, means: Floats) -> bool:
        """Whether its sampler needs more than 32 random bits for these means."""
        return False

    @abc.abstractmethod
    def deviation(self, means: Floats) -> Floats:
        """Of a reward, for σ = 1."""

    @abc.abstractmethod
    def divergence(self, p: Floats, q: Floats, rise: Floats) -> Floats:
        """`kl` in NumPy, for σ = 1, between any two means. `rise` is q − p, with all its digits."""

    @abc.abstractmethod
    def sampler(self, means: AnyArray, sigma: AnyArray, dtype: np.dtype) -> Sampler:
        """For the means of one run, shape (K,), or of several, shape (K, W)."""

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

    @abc.abstractmethod
    def log_concave(self, first: Array, second: Array) -> Posterior:
        """The posteriors with those parameters, of one increasing function of the mean."""
