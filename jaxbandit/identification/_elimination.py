"""Procedures that spend a budget in rounds, and drop arms after each."""

import abc
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit import _checks
from jaxbandit.identification._fixed_budget import FixedBudget
from jaxbandit.identification._ranking import highest, ranking_scratch
from jaxbandit.policies import Stats, argmax


class _Rounds(NamedTuple):
    """When each round `ends`, the arms still `alive`, and the sums that no longer count."""

    ends: Array
    alive: Array
    forgotten: Array


class _Elimination(FixedBudget):
    @abc.abstractmethod
    def _survivors(self, n_arms: int) -> np.ndarray:
        """The arms in each round."""

    @abc.abstractmethod
    def _pulls(self, survivors: np.ndarray) -> Array:
        """Of each of them, in each round."""

    def init_extra(self, stats: Stats) -> _Rounds:
        """The schedule, and the surviving arms."""
        survivors = self._survivors(stats.n_arms)
        ends = jnp.cumsum(self._pulls(survivors) * survivors).astype(stats.t.dtype)
        return _Rounds(ends, jnp.ones(stats.n_arms, bool), jnp.zeros_like(stats.sums))

    def sample(self, stats: Stats, key: Array) -> tuple[Array, _Rounds]:
        """The least pulled survivor, once any round that has just ended has dropped its arms."""
        rounds, after = stats.extra, np.append(self._survivors(stats.n_arms)[1:], 1)

        def dropped() -> tuple[Array, Array]:
            count = jnp.where(rounds.ends <= stats.t, after.astype(np.int32), stats.n_arms).min()
            return highest(_scores(stats), count, key), stats.sums

        is_over = (rounds.ends == stats.t).any()
        alive, sums = lax.cond(is_over, dropped, lambda: (rounds.alive, rounds.forgotten))
        rounds = _Rounds(rounds.ends, alive, rounds.forgotten if self._keeps_pulls else sums)
        return jnp.argmin(jnp.where(alive, stats.counts, jnp.inf)), rounds

    def stop(self, stats: Stats, key: Array) -> Array:
        """Whether the last round is over, which may leave a few pulls unspent."""
        return stats.t >= stats.extra.ends[-1]

    def recommend(self, stats: Stats, key: Array) -> Array:
        """The winner of the last round."""
        return argmax(_scores(stats), key)

    @property
    def _keeps_pulls(self) -> bool:
        return True

    def _scratch(self, n_arms: int) -> int:
        return ranking_scratch(n_arms)


def _scores(stats: Stats) -> Array:
    """The survivors have the same counts, so their sums rank them."""
    return jnp.where(stats.extra.alive, stats.sums - stats.extra.forgotten, -jnp.inf)


class SuccessiveRejects(_Elimination):
    """Drops the worst mean after each of K − 1 phases (Audibert, Bubeck and Munos).

    Phase k brings each survivor to ⌈(n − K)/(ℓ(K + 1 − k))⌉ pulls, and at least one, for a budget n
    and ℓ = ½ + ½ + ⅓ + … + 1/K. It has nothing to tune.

    >>> SuccessiveRejects(budget=600)
    SuccessiveRejects(budget=600)
    """

    def _survivors(self, n_arms: int) -> np.ndarray:
        return np.arange(n_arms, 1, -1)

    def _pulls(self, survivors: np.ndarray) -> Array:
        # A quotient that is whole must not be rounded up for its last bit.
        shares = (1 - 1e-14) / ((0.5 + (1 / survivors).sum()) * survivors)
        reached = jnp.maximum(jnp.ceil((self.budget - survivors[0]) * shares), 1)
        return jnp.diff(reached, prepend=0)


class SequentialHalving(_Elimination):
    """Keeps the better half of the arms after each of R = ⌈log₂K⌉ rounds (Karnin, Koren, Somekh).

    Each of s survivors gets ⌊budget/(sR)⌋ pulls, so the budget must be at least KR. They are judged
    on that round alone or, with `keep`, on all their pulls, which errs less.

    >>> SequentialHalving(budget=600, keep=True)
    SequentialHalving(budget=600, keep=True)
    """

    keep: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("keep", _checks.flag)

    @property
    def _keeps_pulls(self) -> bool:
        return self.keep

    def _survivors(self, n_arms: int) -> np.ndarray:
        return -(-n_arms // 2 ** np.arange((n_arms - 1).bit_length()))

    def _pulls(self, survivors: np.ndarray) -> Array:
        return jnp.asarray(self.budget) // (survivors * len(survivors))

    def _least_budget(self, n_arms: int) -> int:
        return n_arms * (n_arms - 1).bit_length()
