"""What the stepping and leaping kernels are given, and what they record."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxbandit.montecarlo import Chunk, Stream, compiled

SLOTS = 128  # the steps that one call can record


class Streams(NamedTuple):
    """Each run's streams, shape (W,), and one that all runs share."""

    rewards: Stream
    policy: Stream
    ties: Stream
    common: Stream


class Window(NamedTuple):
    """The next `size` steps to record, and what regret is measured against at each of them.

    `stops` is (SLOTS,), padded with its last step. `best` is (SLOTS, 1) and `gaps` is (K, 1), with
    W for 1 if the runs differ.
    """

    stops: Any
    size: Any
    best: Any
    gaps: Any


class Tally(NamedTuple):
    """Each run's pulls, shape (K, W), and the sum of its rewards, shape (W,), in float64."""

    pulls: Any
    total_reward: Any


class Records(NamedTuple):
    """Pseudo-regret and realised regret: a row of shape (W,), or a row for each slot."""

    regret: Any
    realised_regret: Any


@compiled
def streams_of(chunk: Chunk) -> Streams:
    purposes = chunk.streams().at(jnp.arange(3)[:, None])
    rewards, policy, ties = (Stream(*words) for words in zip(*purposes, strict=True))
    return Streams(rewards, policy, ties, chunk.common_stream())


def blank_records(streams: Streams) -> Records:
    empty = jnp.zeros((SLOTS, len(streams.ties.low)), jnp.float64)
    return Records(empty, empty)


def measured(tally: Tally, gaps: Array, best: Array) -> Records:
    return Records((gaps * tally.pulls).sum(axis=0), best - tally.total_reward)


def written(records: Records, slot: Array, row: Records) -> Records:
    def write(rows: Array, new: Array) -> Array:
        return lax.dynamic_update_index_in_dim(rows, new, slot, 0, allow_negative_indices=False)

    return Records(*map(write, records, row))
