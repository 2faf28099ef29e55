"""The protocol that every procedure follows, and the goal by which its answer is judged."""

import abc
import enum
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import Parameters
from jaxbandit._core.types import PyTree
from jaxbandit._engine.argmax import arm_numbers, quick_priorities
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol import stopping
from jaxbandit._protocol.games import Support
from jaxbandit.bandits import Bandit
from jaxbandit.policies import Stats, argmax

_ROUNDING = 4 * np.finfo(float).eps  # 0.4 − 0.3 is more than 0.1, in floats
_MOST_PAIRED = 64  # arms for which comparing every pair, in vectors, beats a sort
DEFAULT_CAP = 10**6


class Goal(NamedTuple):
    """The `top` best arms or, with a `threshold`, all the arms whose mean reaches it.

    An answer's simple regret is the m-th best mean, for m = `top`, less the lowest mean in the
    answer. With a threshold, it is the largest |μₐ − threshold| of an arm on the wrong side. An
    answer is right if that is at most `epsilon`.

    >>> from jaxbandit.identification import LUCB
    >>> LUCB(top=2, epsilon=0.1).goal
    Goal(top=2, epsilon=0.1, threshold=None)
    """

    top: int = 1
    epsilon: float = 0.0
    threshold: float | None = None


def is_one_arm(goal: Goal) -> bool:
    return goal.threshold is None and goal.top == 1


def check_goal(goal: Goal, n_arms: int, owner: object) -> None:
    if not isinstance(goal, Goal):
        raise InputTypeError(f"{type(owner).__name__}.goal must be a property that gives a Goal")
    checks.real("epsilon", goal.epsilon, least=0)
    top = checks.integer("top", goal.top)
    if goal.threshold is not None:
        checks.real("threshold", goal.threshold)
        if top != 1:
            raise InputError(f"{owner!r} has both a top and a threshold: leave one out")
    elif n_arms == 1:
        raise InputError("There is one arm only, so there is nothing to choose: give two or more")
    elif top >= n_arms:
        raise InputError(f"{owner!r} has nothing to choose among {n_arms} arms: lower top")


def has_no_single_answer(goal: Goal, means: Floats) -> bool:
    """Whether no amount of data could settle it, for means of shape (K,)."""
    if goal.threshold is not None:
        return goal.epsilon == 0 and goal.threshold in means
    ranked = np.sort(means)[::-1]
    return bool(goal.epsilon == 0 and ranked[goal.top - 1] == ranked[goal.top])


def judged(goal: Goal, means: Floats, chosen: NDArray[np.bool_]) -> tuple[Floats, np.ndarray]:
    """Each run's simple regret, and whether it is right. `means` broadcasts to `chosen`, (K, W)."""
    if goal.threshold is None:
        aim = np.sort(means, axis=0)[-goal.top]
        regret = aim - np.where(chosen, means, np.inf).min(axis=0)
    else:
        aim, above = goal.threshold, means - goal.threshold
        regret = np.maximum(np.where(chosen, -above, above).max(axis=0), 0)
    allowed = goal.epsilon and goal.epsilon + _ROUNDING * (np.abs(aim) + goal.epsilon)
    return regret, regret <= allowed


def as_sets(goal: Goal, answers: np.ndarray, n_arms: int, owner: object) -> NDArray[np.bool_]:
    """What `recommend` gave for W runs, as booleans of shape (K, W)."""
    is_arm = answers.ndim == 1
    chosen = np.arange(n_arms)[:, None] == answers if is_arm else answers
    if (is_arm and not is_one_arm(goal)) or (
        goal.threshold is None and (chosen.sum(axis=0) != goal.top).any()
    ):
        wanted = f"an arm from 0 to {n_arms - 1}. For a NaN, `argmax` returns -1"
        if not is_one_arm(goal):
            count = "" if goal.threshold is not None else f", of which {goal.top} are true"
            wanted = f"a boolean for each arm{count}"
        raise InputError(f"For {goal}, {type(owner).__name__}.recommend must return {wanted}")
    return chosen


def highest(values: Array, count: Array | int, key: Array) -> Array:
    """A boolean for each arm, of which `count` are true. It may be traced."""
    n_arms = len(values)
    if isinstance(count, int) and count == 1:
        return arm_numbers(values) == argmax(values, key)
    priorities = quick_priorities(Stream.of(key), jnp.uint32(0), n_arms)

    def beats(value: Array, priority: Array) -> Array:
        return (value > values) | ((value == values) & (priority > priorities))

    if n_arms <= _MOST_PAIRED:
        return beats(values[:, None], priorities[:, None]).sum(axis=0, dtype=jnp.int32) < count
    in_order = lax.sort((values, priorities), num_keys=2)
    return ~beats(*(each[n_arms - count] for each in in_order))


def ranking_scratch(n_arms: int) -> int:
    """Roughly the numbers that `highest` works on, where the count is not 1."""
    return min(n_arms, _MOST_PAIRED) * n_arms // 8 + n_arms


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
        if objection := self._objection(bandit.traits.support):
            raise InputError(f"The bandit pays {bandit.traits.support}, but {self!r} {objection}.")

    def _objection(self, rewards: Support) -> str | None:
        """If these rewards break its assumptions, what it "needs ...", and the fix."""
        return None

    def _limits(self, seen: Support) -> Support:
        """The rewards that would not break its assumptions, beside those `seen`."""
        return Support()

    def _cap(self, given: int | None) -> int:
        """The most pulls that a run may make."""
        return given or DEFAULT_CAP

    def _prepared(self, n_arms: int, cap: int, bandit: Bandit | None) -> Self:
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
