"""What a procedure looks for, and how far an answer falls short of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError, InputTypeError

_ROUNDING = 4 * np.finfo(float).eps  # 0.4 − 0.3 is more than 0.1, in floats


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
    _checks.real("epsilon", goal.epsilon, least=0)
    top = _checks.integer("top", goal.top)
    if goal.threshold is not None:
        _checks.real("threshold", goal.threshold)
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
