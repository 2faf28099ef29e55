"""A step's randomness. It is addressed by the step's number, so a pause changes no bit."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._types import Operand, PyTree
from jaxbandit.bandits._internal import World
from jaxbandit.montecarlo import Chunk, Stream, compiled, runs_on_cpu, threefry, under
from jaxbandit.policies._internal import quick_priorities
from jaxbandit.step._feedback import Feedback


class Streams(NamedTuple):
    """Each run's streams, and one that all runs share."""

    rewards: Stream
    policy: Stream
    ties: Stream
    common: Stream


class Noise(NamedTuple):
    """What the world and the policy draw from, and the priorities, shape (K,), that break ties."""

    world: PyTree
    policy: Stream
    priorities: Array
    delay: Array | None = None  # in batches, if it is random


def streams_of(chunk: Chunk) -> Streams:
    if runs_on_cpu():
        return jax.device_put(_streams_in_numpy(chunk))
    with under(""):  # it holds no user's code, so every edition can share one compilation
        return _streams_of(chunk)


@compiled
def _streams_of(chunk: Chunk) -> Streams:
    purposes = chunk.streams().at(jnp.arange(3)[:, None])
    rewards, policy, ties = (Stream(*words) for words in zip(*purposes, strict=True))
    return Streams(rewards, policy, ties, chunk.common_stream())


def _streams_in_numpy(chunk: Chunk) -> Streams:
    """The same bits, without the half second that it takes to compile so many hashes."""

    def hashed(key: Operand, positions: np.ndarray, channel: int = 0) -> Stream:
        words: Operand = np.array([positions, channel << 8 | positions >> 32]).astype(np.uint32)
        return Stream(*threefry(key[0], key[1], words[0], words[1]))

    root = np.array(divmod(int(chunk.seed), 2**32), np.uint32)[:, None]
    runs = hashed(root, chunk.first + np.arange(chunk.width))
    rewards, policy, ties = (hashed(runs, np.array([purpose])) for purpose in range(3))
    high, low = hashed(root, np.array([0]), channel=1)
    return Streams(rewards, policy, ties, Stream(high[0], low[0]))


def noise_at(
    world: World,
    feedback: Feedback | None,
    streams: Streams,
    t: Array,
    n_arms: int,
) -> Noise:
    """One run's noise at one step."""
    return Noise(
        world.noise(streams.rewards, t),
        streams.policy.at(t),
        quick_priorities(streams.ties, t, n_arms),
        feedback and feedback.noise(streams.policy, t),
    )
