"""The protocol that every procedure follows."""

import abc
import enum
from typing import Self

from jax import Array

from jaxbandit._errors import InputError
from jaxbandit._parameters import Parameters
from jaxbandit._types import PyTree
from jaxbandit.bandits import Bandit
from jaxbandit.bandits._internal import Support
from jaxbandit.identification._goal import Goal, check_goal, is_one_arm
from jaxbandit.identification._ranking import highest, ranking_scratch
from jaxbandit.policies import Stats, argmax
from jaxbandit.step import stopping

DEFAULT_CAP = 10**6


class Status(enum.IntEnum):
    """How a run ended. A capped run is neither right nor wrong. Only a live one is interrupted."""

    STOPPED = stopping.STOPPED
    CAPPED = stopping.CAPPED
    INTERRUPTED = stopping.RUNNING


class Procedure(Parameters):
    """Three pure functions of one run's `Stats`: whether to stop, what to pull, what to answer.

    Before each pull, the three get the same fresh key, so that they agree on how a tie is broken.
    Fields are declared as for a policy. To write one part and keep the others, subclass
    `FixedConfidence`, `FixedBudget` or any built-in procedure.

    >>> from jaxbandit import bandits, identification
    >>> class FirstToTen(Procedure):
    ...     def sample(self, stats, key):
    ...         return argmax(-stats.counts, key)
    ...     def stop(self, stats, key):
    ...         return stats.sums.max() >= 10
    >>> result = identification.simulate(bandits.Bernoulli([1.0, 0.0]), FirstToTen(), runs=8)
    >>> float(result.correct.mean())
    1.0
    """

    @abc.abstractmethod
    def sample(self, stats: Stats, key: Array) -> Array | tuple[Array, PyTree]:
        """The arm to pull next, an integer scalar, or a pair of it and the next `stats.extra`."""

    @abc.abstractmethod
    def stop(self, stats: Stats, key: Array) -> Array:
        """Whether to stop now, a boolean scalar. It is ignored until K pulls have been made."""

    def recommend(self, stats: Stats, key: Array) -> Array:
        """The answer: an arm, or a boolean for each arm. By default, the `goal` of the means."""
        goal = self.goal
        if goal.threshold is not None:
            return stats.means >= goal.threshold
        return argmax(stats.means, key) if is_one_arm(goal) else highest(stats.means, goal.top, key)

    @property
    def goal(self) -> Goal:
        """What makes an answer right. By default, that it is a best arm."""
        return Goal()

    @property
    def unpulled_go_first(self) -> bool:
        """Whether each arm is pulled once, in turn, before `sample` is obeyed."""
        return True

    def init_extra(self, stats: Stats) -> PyTree:
        """The first `stats.extra`, any pytree of arrays, given blank `stats`. By default None."""
        return None

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> PyTree:
        """The next `stats.extra`, given the `stats` from before `arm` paid `reward`."""
        return stats.extra

    def check_study(self, bandit: Bandit, cap: int) -> None:
        """Raise `ValueError` if the procedure's assumptions rule this study out."""
        if objection := self._objection(bandit._support):
            raise InputError(f"The bandit pays {bandit._support}, but {self!r} {objection}.")

    def _objection(self, rewards: Support) -> str | None:
        """If these rewards break its assumptions, what it "needs ...", and the fix."""
        return None

    def _limits(self, seen: Support) -> Support:
        """The rewards that would not break its assumptions, beside those `seen`."""
        return Support()

    def _cap(self, given: int | None) -> int:
        """The most pulls that a run may make."""
        return given or DEFAULT_CAP

    def _facing(self, n_arms: int, cap: int, bandit: Bandit | None) -> Self:
        """The procedure that plays these arms, once checked. A live run has no bandit."""
        check_goal(self.goal, n_arms, self)
        return self

    def _guarantee(self, bandit: Bandit | None) -> str:
        """What is known of its error rate: "proved", "none", or a key of `CAVEATS`."""
        return "none"

    def _scratch(self, n_arms: int) -> int:
        """Roughly the numbers that a step works on, beyond its state."""
        return n_arms if self.goal.top == 1 else ranking_scratch(n_arms)


CAVEATS = {
    "heuristic": "its threshold is heuristic, and can err more often than delta",
    "unproved": "its threshold has no proof for its way of stopping, so it may not keep delta",
    "misspecified": "its proof needs sigma-subgaussian rewards, and these are not known to be",
    "contradicted": "the measurements are noisier than sigma, so its answer has no guarantee",
}
