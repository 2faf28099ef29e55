"""Non-parametric Thompson sampling."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale, static
from jaxbandit.montecarlo import Stream, apart, gamma
from jaxbandit.policies._assumptions import Assumption, AtMost
from jaxbandit.policies._index import RandomIndexPolicy
from jaxbandit.policies._stats import Stats, arm_numbers, blank_stats


class _History(NamedTuple):
    """Each arm's rewards in groups. Of the K × atoms rows, arm a has those from a × atoms."""

    anchors: Array  # a group's first reward
    groups: Stats  # of the rewards' distances below the bound


class NonParametricThompson(RandomIndexPolicy):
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

    bound: float = scale(default=1.0, unit="top")
    atoms: int = static(default=12)

    def __post_init__(self) -> None:
        self._require("bound", _checks.real)
        self._require("atoms", _checks.integer, 1, 1024)

    @property
    def unpulled_go_first(self) -> bool:
        return False

    @jax.jit
    def index(self, stats: Stats, key: Array) -> Array:
        groups, arms = stats.extra.groups, stats.counts
        sizes, stream = groups.counts, Stream.of(key)

        def by_arm(values: Array) -> Array:
            return values.reshape(len(arms), self.atoms).sum(axis=1)

        # The weights of a group's members, each exponential, add up to a gamma variable.
        weights = jnp.where(sizes > 0, gamma(apart(stream.at(0)), jnp.maximum(sizes, 1)), 0)
        inner = jnp.sqrt(by_arm(weights**2 * groups.variances / (sizes + 1)))
        noise = inner * stream.normal(arm_numbers(arms), 1, arms.dtype)
        for_bound = -jnp.log(stream.uniform(arm_numbers(arms), 2, arms.dtype))
        return -(by_arm(weights * groups.means) + noise) / (by_arm(weights) + for_bound)

    def init_extra(self, stats: Stats) -> _History:
        groups = blank_stats(stats.n_arms * self.atoms, stats.horizon, stats.t.dtype)
        return _History(groups.counts, groups)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _History:
        anchors, groups = stats.extra
        reward = reward.astype(anchors.dtype)
        used = groups.counts.reshape(-1, self.atoms)[arm] > 0
        distance = jnp.abs(anchors.reshape(-1, self.atoms)[arm] - reward)
        # An equal reward's group, or else an empty group, or else the nearest.
        cost = jnp.where(used, jnp.where(distance == 0, -2, distance), -1)
        row = arm * self.atoms + jax.lax.argmin(cost, 0, arm.dtype)
        opened = (arm_numbers(anchors) == row) & (groups.counts == 0)
        return _History(jnp.where(opened, reward, anchors), groups.after(row, self.bound - reward))

    @property
    def _assumption(self) -> Assumption:
        return AtMost(bound=self.bound)
