"""The laws whose sums over many pulls are one draw, and that leaping therefore supports.

`rows` picks the parameters of the arms in question out of arrays of shape (K,).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._checks import Floats
from jaxbandit._types import Operand
from jaxbandit.bandits import Bandit, Bernoulli, Gaussian
from jaxbandit.montecarlo import Stream, binomial, binomial_attempt

# The chance that, somewhere in a run, Gaussian rewards fall below the floor that a leap assumed.
FAILURE_PROBABILITY = 5e-10

Rows = Callable[[Array], Array]


class _BernoulliSums(NamedTuple):
    means: Operand

    def draw(self, stream: Stream, rows: Rows, sizes: Array) -> Array:
        return binomial(stream, sizes, rows(self.means))

    def attempt(self, stream: Stream, rows: Rows, sizes: Array) -> tuple[Array, Array]:
        """Like `draw`, with no loop. It also says which draws stand, and which need a retry."""
        draws = binomial_attempt(stream, sizes, rows(self.means))
        return draws, draws >= 0

    def floor(self, rows: Rows) -> tuple[Array, Array | float]:
        """(drift, slack): the first j of the next m rewards sum to ≥ j drift − slack √m."""
        return jnp.floor(rows(self.means)), 0.0


class _GaussianSums(NamedTuple):
    means: Operand
    stds: Operand
    reach: Operand

    def draw(self, stream: Stream, rows: Rows, sizes: Array) -> Array:
        noise = rows(self.stds) * stream.normal(0, 0, jnp.float64)
        return sizes * rows(self.means) + jnp.sqrt(sizes) * noise

    def attempt(self, stream: Stream, rows: Rows, sizes: Array) -> tuple[Array, Array]:
        return self.draw(stream, rows, sizes), jnp.ones(sizes.shape, bool)

    def floor(self, rows: Rows) -> tuple[Array, Array | float]:
        return rows(self.means), self.reach * rows(self.stds)


Sums = _BernoulliSums | _GaussianSums


def sums_of(bandit: Bandit, horizon: int) -> Sums | None:
    if isinstance(bandit, Bernoulli):
        return _BernoulliSums(bandit.means)
    if isinstance(bandit, Gaussian):
        # A walk of m steps ever dips below −reach σ√m with probability at most exp(−reach²/2), by
        # Doob's inequality, and a run makes at most `horizon` leaps.
        reach = math.sqrt(2 * math.log(horizon / FAILURE_PROBABILITY))
        return _GaussianSums(bandit.means, bandit.stds, np.float64(reach))
    return None


def has_sums(bandit: Bandit) -> bool:
    """For batches, which also take means that differ between runs or segments."""
    return bandit._follows_its_law and issubclass(bandit._law, Bernoulli | Gaussian)


def sums_at(bandit: Bandit, stds: Floats) -> Sums:
    """The law without its means, which each leap sets."""
    if issubclass(bandit._law, Bernoulli):
        return _BernoulliSums(None)
    return _GaussianSums(None, stds, None)
