"""The protocol, for one run. Every driver loops over `step`, and none knows what is in it."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit.bandits._internal import Sampler
from jaxbandit.montecarlo import apart
from jaxbandit.policies import Policy
from jaxbandit.policies._internal import WideSum, is_plain, totals_in_float64
from jaxbandit.step import _player
from jaxbandit.step._noise import Noise


class Game(NamedTuple):
    """What fixes the shapes of a step. `dtype` is that of the rewards and of their statistics."""

    n_arms: int
    dtype: np.dtype


class Rules(NamedTuple):
    """What stays the same throughout a run."""

    world: Sampler
    policy: Policy
    horizon: Any


class Totals(NamedTuple):
    """A run's pulls, shape (K,), and the sum of its rewards, in float64."""

    pulls: Array
    reward: Array


class Tally(NamedTuple):
    """The metrics. A fault leaves its mark here, so that no step spends anything looking for one:
    an arm out of range is not counted, and a NaN reward stays in the sum.
    """

    pulls: Array
    reward: WideSum

    def plus(self, arm: Array, reward: Array) -> "Tally":
        pulls = self.pulls.at[arm].add(1, mode="drop", wrap_negative_indices=False)
        return Tally(pulls, self.reward.plus(reward))

    @property
    def totals(self) -> Totals:
        return Totals(self.pulls.astype(jnp.float64), self.reward.in_float64)


class Carry(NamedTuple):
    """What a step changes. There is no `tally` where the policy's own statistics serve as one."""

    state: Any
    tally: Tally | None

    @property
    def totals(self) -> Totals:
        return Totals(*totals_in_float64(self.state)) if self.tally is None else self.tally.totals


class Pull(NamedTuple):
    arm: Array
    reward: Array


def first_carry(game: Game, rules: Rules, *, own_tally: bool) -> Carry:
    state = _player.first_state(rules.policy, game.n_arms, rules.horizon, game.dtype)
    tally = Tally(jnp.zeros(game.n_arms, game.dtype), WideSum.zeros((), game.dtype))
    return Carry(state, tally if own_tally or not is_plain(rules.policy) else None)


def step(game: Game, rules: Rules, carry: Carry, t: Array, noise: Noise) -> tuple[Carry, Pull]:
    """Pull number `t`, from 0. The driver folds the carry's sums at least every 64 steps."""
    arm = apart(_player.choose(rules.policy, carry.state, t, noise, game.n_arms))
    reward = apart(rules.world.reward(noise.world, arm).astype(game.dtype))
    state = _player.learn(rules.policy, carry.state, t, arm, reward)
    tally = None if carry.tally is None else carry.tally.plus(arm, reward)
    return Carry(state, tally), Pull(arm, reward)
