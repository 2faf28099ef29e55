"""`shuffle=True`: each run sees the arms in its own order, the same for every policy."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._checks import Floats
from jaxbandit.bandits._internal import Sampler, per_arm
from jaxbandit.batching import PerRun
from jaxbandit.montecarlo import Chunk, Stream, compiled

_ORDER_CHANNEL = 2  # the kernels take their streams from channel 0, and a prior from 1


class _ShuffledSampler(NamedTuple):
    listed: Any
    order: Any

    def noise(self, stream: Stream, steps: Array) -> Any:
        return self.listed.noise(stream, steps)

    def reward(self, noise: Any, arm: Array) -> Array:
        return self.listed.reward(noise, per_arm(self.order, arm))


def arm_order(chunk: Chunk, n_arms: int) -> np.ndarray:
    """Shape (K, W): the arm of the bandit that stands at each place of each run."""
    return np.asarray(_lots(chunk, n_arms)).argsort(axis=0).astype(np.int32)


def shuffled(sampler: Sampler, means: Floats, order: np.ndarray) -> tuple[Sampler, Floats]:
    return _ShuffledSampler(sampler, PerRun(order)), np.take_along_axis(means, order, axis=0)


def _draw_lots(chunk: Chunk, n_arms: int) -> Array:
    high, low = chunk.streams().at(jnp.arange(n_arms)[:, None], _ORDER_CHANNEL)
    return (high.astype(jnp.uint64) << 32) | low


_lots = compiled(_draw_lots, static_argnames="n_arms")
