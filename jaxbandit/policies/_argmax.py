"""The arm of highest score, with ties broken uniformly at random, in one reduction.

Each arm gets a random priority whose low bits are the arm's number. The largest pair
(score, priority) is then a uniform choice among the tied arms, and it names its own arm.
"""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit.montecarlo import Stream

# A CPU vectorises a reduction over the runs only if its loop over the arms is short enough to
# unroll. Longer ones are done as a tree, which is several times faster.
_LONGEST_REDUCTION = 16
_FAN_IN = 8
_MOST_ARMS_IN_32_BITS = 256  # leaves 24 random bits, so that priorities all but never collide

_Pair = tuple[Array, Array]


def random_priorities(stream: Stream, position: ArrayLike, arms: Array, n_arms: int) -> Array:
    """Independent priorities, in the shape to which `stream`, `position` and `arms` broadcast."""
    bits = stream.at(position, channel=arms)
    words = bits.high
    if n_arms > _MOST_ARMS_IN_32_BITS:
        wide = jnp.result_type(jnp.uint64)  # still 32 bits where a user's own trace has no more
        words = words.astype(wide) | (bits.low.astype(wide) << 32)
    return (words << _arm_bits(n_arms)) | arms.astype(words.dtype)


def scrambled(priorities: Array, words: Array) -> Array:
    """Priorities of shape (K, W) from those of shape (K,) and a random word for each run.

    Multiplying by an odd number permutes the integers, so each run's priorities are again
    independent and uniform, at one multiplication an arm. A factor that ends in 0…01 keeps the
    arms' numbers in the low bits.
    """
    factors = (words.astype(priorities.dtype) << _arm_bits(len(priorities))) | 1
    return priorities[:, None] * factors


def best_arm(scores: Array, priorities: Array) -> Array:
    """Reduce the first axis, the arms. The answer is −1 where a score is NaN."""
    signed = jnp.int32 if priorities.dtype == jnp.uint32 else jnp.int64  # compared faster
    score, priority = _best((scores, priorities.astype(signed)))
    arm = (priority & ((1 << _arm_bits(len(scores))) - 1)).astype(jnp.int32)
    return jnp.where(jnp.isnan(score), -1, arm)


def _arm_bits(n_arms: int) -> int:
    return (n_arms - 1).bit_length()


def _better(a: _Pair, b: _Pair) -> _Pair:
    keep = (a[0] > b[0]) | jnp.isnan(a[0]) | ((a[0] == b[0]) & (a[1] > b[1]))
    return jnp.where(keep, a[0], b[0]), jnp.where(keep, a[1], b[1])


def _reduce(pair: _Pair, axis: int) -> _Pair:
    scores, priorities = pair
    lowest = jnp.iinfo(priorities.dtype).min
    worst = jnp.array(-jnp.inf, scores.dtype), jnp.array(lowest, priorities.dtype)
    return lax.reduce(pair, worst, _better, (axis,))


def _best(pair: _Pair) -> _Pair:
    scores, priorities = pair
    if len(scores) <= _LONGEST_REDUCTION or scores.ndim == 1:
        return _reduce(pair, 0)
    groups, left_over = divmod(len(scores), _FAN_IN)
    cut, shape = groups * _FAN_IN, (groups, _FAN_IN, *scores.shape[1:])
    best = _best(_reduce((scores[:cut].reshape(shape), priorities[:cut].reshape(shape)), 1))
    return _better(best, _reduce((scores[cut:], priorities[cut:]), 0)) if left_over else best
