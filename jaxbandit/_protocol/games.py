"""Bandits as games: an action is an arm, and the observation is its reward."""

import abc
import functools
import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit._core.parameters import static
from jaxbandit._core.types import Operand, PyTree
from jaxbandit._engine.batching import PerRun, across_runs, per_run
from jaxbandit._engine.compiling import compiled, unfused
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.step import Game
from jaxbandit._engine.streams import Stream

_MOST_SELECTED = 16  # arms for which a chain of comparisons, in vectors, beats a gather
_ORDER_CHANNEL = 2  # the kernels take their streams from channel 0, and a prior from 1


class Support(NamedTuple):
    """The numbers from `low` to `high`, or only the `whole` ones among them."""

    low: float = -math.inf
    high: float = math.inf
    whole: bool = False

    @classmethod
    def of(cls, values: ArrayLike) -> "Support":
        values = np.asarray(values, np.float64)
        return cls(
            float(values.min()), float(values.max()), bool((values == np.floor(values)).all())
        )

    @property
    def bounded(self) -> bool:
        return self.high - self.low < math.inf

    def contains(self, other: "Support") -> bool:
        return self.low <= other.low and other.high <= self.high and (other.whole or not self.whole)

    def kept_within(self, reward: Array) -> Array:
        """NaN in place of a reward outside it. In a kernel, its own fields are traced too."""
        is_broken = jnp.logical_and(self.whole, reward != jnp.floor(reward))
        return jnp.where((reward < self.low) | (reward > self.high) | is_broken, jnp.nan, reward)

    def __str__(self) -> str:
        if self.low == self.high:
            return f"a reward of {self.low:g}"
        if self == (0, 1, True):
            return "rewards of 0 or 1"
        rewards = "whole rewards" if self.whole else "rewards"
        if self.bounded:
            return f"{rewards} in [{self.low:g}, {self.high:g}]"
        return f"{rewards} of {self.low:g} or more" if self.low > -math.inf else "unbounded rewards"


class BanditGame(Game):
    def means(self, world: PyTree, t: Array, noise: PyTree) -> Array | None:
        """The arms' at this step, shape (K,), or None if they never change."""
        return None


class Sampler(BanditGame):
    """Fixed arms, whose parameters are in the kernel's dtype."""

    @abc.abstractmethod
    def reward(self, noise: PyTree, arm: Array) -> Array: ...

    def play(self, world: None, arm: Array, t: Array, noise: PyTree) -> tuple[None, Array]:
        return None, self.reward(noise, arm)


class Scene(NamedTuple):
    """One round. A policy sees the `context`, but not the arms' `means` or the reward's `luck`."""

    context: Array
    means: Array
    luck: PyTree


class Scenes(Sampler):
    """Arms with a fresh context in each round. Its `deal` gives a `Scene`."""

    def context(self, world: None, t: Array, noise: Scene) -> Array:
        return noise.context

    def means(self, world: None, t: Array, noise: Scene) -> Array:
        return noise.means


class Wrapped(BanditGame):
    """Another game, but for what a subclass changes."""

    game: BanditGame

    def init(self, stream: Stream) -> PyTree:
        return self.game.init(stream)

    def noise(self, stream: Stream, steps: Array) -> PyTree:
        return self.game.noise(stream, steps)

    def deal(self, noise: PyTree) -> PyTree:
        return self.game.deal(noise)

    def context(self, world: PyTree, t: Array, noise: PyTree) -> PyTree:
        return self.game.context(world, t, noise)

    def means(self, world: PyTree, t: Array, noise: PyTree) -> Array | None:
        return self.game.means(world, t, noise)


class Paid(Wrapped):
    """Rewards in the study's `dtype`, and NaN beyond any `limits`. The game gets a wide t."""

    dtype: np.dtype = static()
    limits: Support | None

    def means(self, world: PyTree, t: Array, noise: PyTree) -> Array | None:
        return self.game.means(world, t.astype(int), noise)

    def play(self, world: PyTree, arm: Array, t: Array, noise: PyTree) -> tuple[PyTree, Array]:
        world, reward = self.game.play(world, arm, t.astype(int), noise)
        reward = reward if self.limits is None else self.limits.kept_within(reward)
        return world, unfused(jnp.asarray(reward, self.dtype))


class Shuffled(Wrapped):
    """`order`, shape (K,), has the arm of the game that stands at each place."""

    order: Operand

    def context(self, world: PyTree, t: Array, noise: PyTree) -> Array | None:
        context = self.game.context(world, t, noise)
        return context[self.order] if context is not None and context.ndim == 2 else context

    def means(self, world: PyTree, t: Array, noise: PyTree) -> Array | None:
        if (means := self.game.means(world, t, noise)) is None:
            return None
        return jnp.broadcast_to(per_arm(means, self.order), self.order.shape)

    def play(self, world: PyTree, arm: Array, t: Array, noise: PyTree) -> tuple[PyTree, Array]:
        return self.game.play(world, per_arm(self.order, arm), t, noise)


def arm_order(chunk: Chunk, n_arms: int) -> np.ndarray:
    """Shape (K, W): each run's own, which is the same for every policy."""
    return np.asarray(_lots(chunk, n_arms)).argsort(axis=0).astype(np.int32)


@functools.partial(compiled, static_argnames="n_arms")
def _lots(chunk: Chunk, n_arms: int) -> Array:
    return chunk.streams().at(jnp.arange(n_arms)[:, None], _ORDER_CHANNEL).as_uint64()


def per_arm(values: Operand, arm: Array) -> Array:
    """An arm out of range gets some other arm's value, and is reported later."""
    if len(values) <= _MOST_SELECTED:
        return functools.reduce(
            lambda found, i: jnp.where(arm == i, values[i], found), range(1, len(values)), values[0]
        )
    return values.at[arm].get(mode="clip", wrap_negative_indices=False)


@compiled
def rewards_of(game: BanditGame, stream: Stream, steps: Array, arms: Array) -> Array:
    """What arms that do not change pay at these `steps`. `arms` and the result are (steps, W)."""

    def paid(game: BanditGame, stream: Stream, steps: Array, arms: Array) -> Array:
        return lax.map(
            lambda pull: game.play(None, *pull)[1], (arms, steps, game.noise(stream, steps))
        )

    return across_runs(paid, game, per_run(stream), steps, PerRun(arms)).values
