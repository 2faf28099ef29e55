"""The arms of highest value, with ties broken uniformly at random."""

import jax.numpy as jnp
from jax import Array, lax

from jaxbandit.montecarlo import Stream
from jaxbandit.policies import argmax
from jaxbandit.policies._internal import arm_numbers, quick_priorities

_MOST_PAIRED = 64  # arms for which comparing every pair, in vectors, beats a sort


def highest(values: Array, count: Array | int, key: Array) -> Array:
    """A boolean for each arm, of which `count` are true. It may be traced."""
    n_arms = len(values)
    if isinstance(count, int) and count == 1:
        return arm_numbers(values) == argmax(values, key)
    priorities = quick_priorities(Stream.of(key), jnp.uint32(0), n_arms)

    def beats(value: Array, priority: Array) -> Array:
        return (value > values) | ((value == values) & (priority > priorities))

    if n_arms <= _MOST_PAIRED:
        return beats(values[:, None], priorities[:, None]).sum(axis=0, dtype=jnp.int32) < count
    in_order = lax.sort((values, priorities), num_keys=2)
    return ~beats(*(each[n_arms - count] for each in in_order))


def ranking_scratch(n_arms: int) -> int:
    """Roughly the numbers that `highest` works on, where the count is not 1."""
    return min(n_arms, _MOST_PAIRED) * n_arms // 8 + n_arms
