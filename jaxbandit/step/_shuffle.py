"""`shuffle=True`: each run sees the arms in its own order, the same for every policy."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._checks import Floats
from jaxbandit._types import Operand, PyTree
from jaxbandit.bandits._internal import (
    MovingWorld,
    Sampler,
    Scene,
    ShowingWorld,
    World,
    moves,
    per_arm,
    shows,
)
from jaxbandit.batching import PerRun
from jaxbandit.montecarlo import Chunk, Stream, compiled

_ORDER_CHANNEL = 2  # the kernels take their streams from channel 0, and a prior from 1


class _ShuffledSampler(NamedTuple):
    listed: Sampler
    order: Operand

    def noise(self, stream: Stream, steps: Array) -> PyTree:
        return self.listed.noise(stream, steps)

    def reward(self, noise: PyTree, arm: Array) -> Array:
        return self.listed.reward(noise, per_arm(self.order, arm))


class _ShuffledWorld(NamedTuple):
    listed: MovingWorld
    order: Operand

    def init(self, stream: Stream) -> PyTree:
        return self.listed.init(stream)

    def noise(self, stream: Stream, steps: Array) -> PyTree:
        return self.listed.noise(stream, steps)

    def expected(self, state: PyTree, t: Array) -> Array:
        return jnp.broadcast_to(
            per_arm(self.listed.expected(state, t), self.order), self.order.shape
        )

    def pull(self, state: PyTree, t: Array, arm: Array, noise: PyTree) -> tuple[PyTree, Array]:
        return self.listed.pull(state, t, per_arm(self.order, arm), noise)


class _ShuffledScenes(NamedTuple):
    listed: ShowingWorld
    order: Operand

    def noise(self, stream: Stream, steps: Array) -> PyTree:
        return self.listed.noise(stream, steps)

    def scene(self, noise: PyTree) -> Scene:
        context, means, _ = listed = self.listed.scene(noise)
        context = context[self.order] if context.ndim == 2 else context
        return Scene(context, means[self.order], listed)

    def paid(self, scene: Scene, noise: PyTree, arm: Array) -> Array:
        return self.listed.paid(scene.hidden, noise, per_arm(self.order, arm))


def arm_order(chunk: Chunk, n_arms: int) -> np.ndarray:
    """Shape (K, W): the arm of the bandit that stands at each place of each run."""
    return np.asarray(_lots(chunk, n_arms)).argsort(axis=0).astype(np.int32)


def shuffled(world: Any, means: Floats, order: np.ndarray) -> tuple[World, Floats]:
    kind = _ShuffledScenes if shows(world) else _ShuffledWorld if moves(world) else _ShuffledSampler
    return kind(world, PerRun(order)), np.take_along_axis(means, order, axis=0)


@functools.partial(compiled, static_argnames="n_arms")
def _lots(chunk: Chunk, n_arms: int) -> Array:
    return chunk.streams().at(jnp.arange(n_arms)[:, None], _ORDER_CHANNEL).as_uint64()
