"""Procedures that spend a budget of pulls, and then answer."""

from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit._parameters import later
from jaxbandit.bandits import Bandit
from jaxbandit.identification._fixed_confidence import in_turn
from jaxbandit.identification._goal import Goal
from jaxbandit.identification._procedure import Procedure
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
        self._require("budget", _checks.integer, 1, _checks.MAX_HORIZON)

    def stop(self, stats: Stats, key: Array) -> Array:
        """Whether the budget is spent."""
        return stats.t >= self.budget

    def _cap(self, given: int | None) -> int:
        if given is not None and given < self.budget:
            raise InputError(f"cap={given:,} would cut every run of {self!r} short: leave it out")
        return self.budget

    def _facing(self, n_arms: int, cap: int, bandit: Bandit | None) -> Self:
        if self.budget < (least := self._least_budget(n_arms)):
            raise InputError(
                f"{self!r} needs at least {least:,} pulls for {n_arms:,} arms: raise its budget"
            )
        return super()._facing(n_arms, cap, bandit)

    def _least_budget(self, n_arms: int) -> int:
        return n_arms


class EvenBudget(FixedBudget):
    """Pulls each arm ⌊budget/K⌋ times: the fixed A/B test, which ships the best mean.

    `top`, `epsilon` and `threshold` set another `Goal`.

    >>> EvenBudget(500, threshold=0.5).goal
    Goal(top=1, epsilon=0.0, threshold=0.5)
    """

    top: int = later(default=1, static=True)
    epsilon: float = later(default=0.0)
    threshold: float | None = later(default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("top", _checks.integer)
        self._require("epsilon", _checks.real, 0)
        if self.threshold is not None:
            self._require("threshold", _checks.real)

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
        self._require("alpha", _checks.real, 0)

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
        self._require("threshold", _checks.real)
        self._require("epsilon", _checks.real, 0)

    @property
    def goal(self) -> Goal:
        """The arms that reach the threshold."""
        return Goal(epsilon=self.epsilon, threshold=self.threshold)

    def sample(self, stats: Stats, key: Array) -> Array:
        """The arm whose side is the least sure."""
        distances = jnp.abs(stats.means - self.threshold) + self.epsilon
        return argmax(-jnp.sqrt(stats.counts) * distances, key)
