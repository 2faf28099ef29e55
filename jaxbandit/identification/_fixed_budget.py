"""Procedures that spend a budget of pulls, and then answer."""

import abc
import dataclasses
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import static
from jaxbandit.bandits import Bandit
from jaxbandit.identification._fixed_confidence import in_turn
from jaxbandit.identification._procedure import Goal, Procedure, highest, ranking_scratch
from jaxbandit.policies import Stats, argmax


class FixedBudget(Procedure):
    """Stops after `budget` pulls, which must be at least K. A subclass needs only `sample`.

    >>> class Greedy(FixedBudget):
    ...     def sample(self, stats, key):
    ...         return argmax(stats.means, key)
    >>> Greedy(budget=100)
    Greedy(budget=100)
    """

    budget: int

    def __post_init__(self) -> None:
        self._require("budget", checks.integer, 1, checks.MAX_HORIZON)

    def stop(self, stats: Stats, key: Array) -> Array:
        """Whether the budget is spent."""
        return stats.t >= self.budget

    def _cap(self, given: int | None) -> int:
        if given is not None and given < self.budget:
            raise InputError(f"cap={given:,} would cut every run of {self!r} short: leave it out")
        return self.budget

    def _prepared(self, n_arms: int, cap: int, bandit: Bandit | None) -> Self:
        if self.budget < (least := self._least_budget(n_arms)):
            raise InputError(
                f"{self!r} needs at least {least:,} pulls for {n_arms:,} arms: raise its budget"
            )
        return super()._prepared(n_arms, cap, bandit)

    def _least_budget(self, n_arms: int) -> int:
        return n_arms


class EvenBudget(FixedBudget):
    """Pulls each arm ⌊budget/K⌋ times: the fixed A/B test, which ships the best mean.

    `top`, `epsilon` and `threshold` set another `Goal`.

    >>> EvenBudget(500, threshold=0.5).goal
    Goal(top=1, epsilon=0.0, threshold=0.5)
    """

    top: int = static(default=1, kw_only=True)
    epsilon: float = dataclasses.field(default=0.0, kw_only=True)
    threshold: float | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("top", checks.integer)
        self._require("epsilon", checks.real, 0)
        if self.threshold is not None:
            self._require("threshold", checks.real)

    @property
    def goal(self) -> Goal:
        """That of its fields."""
        return Goal(self.top, self.epsilon, self.threshold)

    def sample(self, stats: Stats, key: Array) -> Array:
        """Arm t mod K."""
        return in_turn(stats)

    def stop(self, stats: Stats, key: Array) -> Array:
        """Whether no whole turn is left in the budget."""
        return stats.t >= self.budget - self.budget % stats.n_arms


class UCBE(FixedBudget):
    """Pulls argmax mₐ + √(alpha/Nₐ), and answers the best mean (Audibert, Bubeck and Munos).

    A good `alpha` is 2 × budget/H₁, where H₁ = Σ 1/Δₐ² and the best arm has the least gap. That
    needs the true gaps, so `SuccessiveRejects` is the one to use on unknown arms.

    >>> UCBE(budget=2000, alpha=2.0)
    UCBE(budget=2000, alpha=2.0)
    """

    alpha: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("alpha", checks.real, 0)

    def sample(self, stats: Stats, key: Array) -> Array:
        """The arm of highest index."""
        return argmax(stats.means + jnp.sqrt(self.alpha / stats.counts), key)


class APT(FixedBudget):
    """Finds the arms whose mean reaches `threshold`, θ (Locatelli, Gutzeit and Carpentier).

    It pulls argmin √Nₐ (|mₐ − θ| + ε), and answers {a: mₐ ≥ θ}. An arm within `epsilon` of θ may
    fall on either side.

    >>> APT(budget=500, threshold=0.5, epsilon=0.1).goal
    Goal(top=1, epsilon=0.1, threshold=0.5)
    """

    threshold: float
    epsilon: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("threshold", checks.real)
        self._require("epsilon", checks.real, 0)

    @property
    def goal(self) -> Goal:
        """The arms that reach the threshold."""
        return Goal(epsilon=self.epsilon, threshold=self.threshold)

    def sample(self, stats: Stats, key: Array) -> Array:
        """The arm whose side is the least sure."""
        distances = jnp.abs(stats.means - self.threshold) + self.epsilon
        return argmax(-jnp.sqrt(stats.counts) * distances, key)


class _Rounds(NamedTuple):
    """When each round `ends`, the arms still `alive`, and the sums that no longer count."""

    ends: Array
    alive: Array
    forgotten: Array


class Schedule(NamedTuple):
    """For each round that has any: each survivor's `pulls`, and the arms `kept` after it."""

    pulls: np.ndarray
    kept: np.ndarray
    total: int


class Elimination(FixedBudget):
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

    def _schedule(self, n_arms: int) -> Schedule:
        survivors = self._survivors(n_arms)
        pulls = np.asarray(self._pulls(survivors)).astype(np.int64)
        kept = np.append(survivors[pulls > 0][1:], 1)
        return Schedule(pulls[pulls > 0], kept, int(pulls @ survivors))

    def _scratch(self, n_arms: int) -> int:
        return ranking_scratch(n_arms)


def _scores(stats: Stats) -> Array:
    """The survivors have the same counts, so their sums rank them."""
    return jnp.where(stats.extra.alive, stats.sums - stats.extra.forgotten, -jnp.inf)


class SuccessiveRejects(Elimination):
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


class SequentialHalving(Elimination):
    """Keeps the better half of the arms after each of R = ⌈log₂K⌉ rounds (Karnin, Koren, Somekh).

    Each of s survivors gets ⌊budget/(sR)⌋ pulls, so the budget must be at least KR. They are judged
    on that round alone or, with `keep`, on all their pulls, which errs less.

    >>> SequentialHalving(budget=600, keep=True)
    SequentialHalving(budget=600, keep=True)
    """

    keep: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("keep", checks.flag)

    @property
    def _keeps_pulls(self) -> bool:
        return self.keep

    def _survivors(self, n_arms: int) -> np.ndarray:
        return -(-n_arms // 2 ** np.arange((n_arms - 1).bit_length()))

    def _pulls(self, survivors: np.ndarray) -> Array:
        return jnp.asarray(self.budget) // (survivors * len(survivors))

    def _least_budget(self, n_arms: int) -> int:
        return n_arms * (n_arms - 1).bit_length()
