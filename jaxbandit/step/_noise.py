"""A step's randomness. It is addressed by the step's number, so a pause changes no bit."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandit._types import PyTree
from jaxbandit.bandits._internal import World
from jaxbandit.montecarlo import Chunk, Stream, compiled, under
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
    with under(""):  # it holds no user's code, so every edition can share one compilation
        return _streams_of(chunk)


@compiled
def _streams_of(chunk: Chunk) -> Streams:
    purposes = chunk.streams().at(jnp.arange(3)[:, None])
    rewards, policy, ties = (Stream(*words) for words in zip(*purposes, strict=True))
    return Streams(rewards, policy, ties, chunk.common_stream())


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
