"""Non-parametric Thompson sampling."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import static
from jaxbandit.bandits._support import Support
from jaxbandit.montecarlo import Stream, gamma
from jaxbandit.policies._scoring import ScoringPolicy
from jaxbandit.policies._stats import Stats, arm_numbers, blank_stats, observed


class _History(NamedTuple):
    """Each arm's rewards in groups. Arm a has the rows from a × atoms of the (K × atoms, ...)."""

    anchors: Array  # a group's first reward
    groups: Stats  # of the rewards' distances below the bound


class NonParametricThompson(ScoringPolicy):
    """Average each arm's rewards and one more, equal to `bound`, under uniformly random
    (Dirichlet) weights, and pull the arm with the largest average.

    Assumes rewards of at most `bound`.

    Equal rewards are stored together, so memory does not grow with the horizon. That is exact while
    an arm has paid at most `atoms` distinct values. A further value joins the nearest group, whose
    inner spread is drawn as a normal, which keeps the average's exact mean and variance. The cost
    is proportional to `atoms`: 2 are enough for rewards of 0 or 1. Riou and Honda, *Bandit
    Algorithms Based on Thompson Sampling for Bounded Reward Distributions* (2020).

    >>> NonParametricThompson(bound=5.0, atoms=5)
    NonParametricThompson(bound=5.0, atoms=5)
    """

    bound: float = 1.0
    atoms: int = static(default=12)

    def __post_init__(self) -> None:
        self._require("bound", _checks.real)
        self._require("atoms", _checks.integer, 1, 1024)

    @property
    def _cells_per_arm(self) -> int:
        return 2 * self.atoms

    def _objection(self, rewards: Support) -> str | None:
        if rewards.high <= self.bound:
            return None
        fix = f"Use bound={rewards.high!r}" if rewards.high < math.inf else "Use Thompson"
        return f"needs rewards of at most {self.bound:g}. {fix}"

    def _started(self, stats: Stats) -> Stats:
        n_arms, *runs = stats.counts.shape
        groups = blank_stats((n_arms * self.atoms, *runs), stats.horizon, stats.t.dtype, True)
        return stats.with_extra(_History(groups.counts, groups))

    def _scores(self, stats: Stats, stream: Stream) -> Array:
        groups, arms = stats.extra.groups, stats.counts
        sizes = groups.counts

        def by_arm(values: Array) -> Array:
            return values.reshape(len(arms), self.atoms, *arms.shape[1:]).sum(axis=1)

        # The weights of a group's members, each exponential, add up to a gamma variable.
        weights = jnp.where(sizes > 0, gamma(stream.at(0), jnp.maximum(sizes, 1)), 0)
        inner = jnp.sqrt(by_arm(weights**2 * groups.variances / (sizes + 1)))
        noise = inner * stream.normal(arm_numbers(arms), 1, arms.dtype)
        for_bound = -jnp.log(stream.uniform(arm_numbers(arms), 2, arms.dtype))
        return -(by_arm(weights * groups.means) + noise) / (by_arm(weights) + for_bound)

    def _observed(self, stats: Stats, arm: Array, reward: Array) -> Stats:
        anchors, groups = stats.extra
        reward = reward.astype(anchors.dtype)
        rows = arm[None] * self.atoms + arm_numbers(anchors[: self.atoms])
        used = jnp.take_along_axis(groups.counts, rows, axis=0, mode="clip") > 0
        distance = jnp.abs(jnp.take_along_axis(anchors, rows, axis=0, mode="clip") - reward[None])
        # An equal reward's group, or else an empty group, or else the nearest.
        cost = jnp.where(used, jnp.where(distance == 0, -2, distance), -1)
        row = arm * self.atoms + cost.argmin(axis=0).astype(arm.dtype)
        opened = (arm_numbers(anchors) == row[None]) & (groups.counts == 0)
        anchors = jnp.where(opened, reward[None], anchors)
        history = _History(anchors, observed(groups, row, self.bound - reward))
        return observed(stats, arm, reward).with_extra(history)
