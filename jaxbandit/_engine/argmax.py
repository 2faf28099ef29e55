"""Choosing an arm: the one of highest score with ties broken uniformly, or one drawn at random.

Each arm gets a random priority whose low bits are the arm's number. The largest pair
(score, priority) is then a uniform choice among the tied arms, and it names its own arm.
"""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.streams import Stream, scattered, uniform_from

# A CPU vectorises a reduction over the runs only if its loop over the arms is short enough to
# unroll. Longer ones are done as a tree, which is several times faster.
_LONGEST_REDUCTION = 16
_FAN_IN = 8
_LONGEST_CHAIN = 5
_MOST_COUNTED = 64
_COMPARED_PER_PLACE = 8  # arms, up to which comparing all pairs beats finding each place in turn
_MOST_ARMS_IN_32_BITS = 256  # leaves 24 random bits, so that priorities all but never collide

_Pair = tuple[Array, Array]


def argmax(values: ArrayLike, key: Array) -> Array:
    """The position of the largest of `values`, shape (K,). `key` breaks ties uniformly.

    `jnp.argmax` takes the first, which makes regret depend on the order of the arms. A NaN raises
    `ValueError`, or gives −1 under a trace, which `simulate` reports.

    >>> import jax
    >>> sorted({int(argmax([1.0, 0.0, 1.0], jax.random.key(seed))) for seed in range(20)})
    [0, 2]
    """
    values = jnp.asarray(values)
    if values.ndim != 1 or not values.size or jnp.iscomplexobj(values):
        raise InputError(
            f"values must have one real number for each arm, got {values.dtype}{list(values.shape)}"
        )
    if not jnp.issubdtype(values.dtype, jnp.floating):  # floats could not tell large ones apart
        values = (values == values.max()).astype(jnp.float32)
    place = random_argmax(values, key)
    if not checks.is_traced(place) and int(place) < 0:
        raise InputError(f"values has a NaN, so it has no largest: {values}")
    return place


@jax.jit
def random_argmax(scores: Array, key: Array) -> Array:
    return best_arm(scores, quick_priorities(Stream.of(key), jnp.uint32(0), len(scores)))


def quick_priorities(stream: Stream, position: Array, n_arms: int) -> Array:
    """One run's priorities, shape (K,), from a cheap hash."""
    arms = lax.iota(jnp.uint32, n_arms)
    if n_arms > _MOST_ARMS_IN_32_BITS:
        return random_priorities(stream, position, arms, n_arms)
    return (scattered(stream.cheap_bits(position), arms) << _arm_bits(n_arms)) | arms


def random_priorities(stream: Stream, position: ArrayLike, arms: Array, n_arms: int) -> Array:
    """Independent priorities, in the shape to which `stream`, `position` and `arms` broadcast."""
    bits = stream.at(position, channel=arms)
    words = bits.high
    if n_arms > _MOST_ARMS_IN_32_BITS:
        wide = jnp.result_type(jnp.uint64)  # still 32 bits where a user's own trace has no more
        words = words.astype(wide) | (bits.low.astype(wide) << 32)
    return (words << _arm_bits(n_arms)) | arms.astype(words.dtype)


def scrambled(priorities: Array, word: Array) -> Array:
    """A run's own priorities, from those that many runs share and a random word.

    Multiplying by an odd number permutes the integers, so each run's priorities are again
    independent and uniform, at one multiplication an arm. A factor that ends in 0…01 keeps the
    arms' numbers in the low bits.
    """
    return priorities * ((word.astype(priorities.dtype) << _arm_bits(len(priorities))) | 1)


def best_arm(scores: Array, priorities: Array, *, light: bool = False) -> Array:
    """Reduce the first axis, the arms. The answer is −1 where a score is NaN.

    Only `light` scores, of a few operations, may be fused into the reduction. On a CPU, others
    would then run in scalar code.
    """
    priorities = _signed(priorities)
    if light and len(scores) % 2 == 0 and scores.dtype == jnp.float32:
        score, priority = _best_by_twos(scores, priorities)
    else:
        score, priority = _best(unfused(scores), priorities)
    arm = (priority & ((1 << _arm_bits(len(scores))) - 1)).astype(jnp.int32)
    return jnp.where(jnp.isnan(score), -1, arm)


def ranks(scores: Array, priorities: Array, most: int) -> Array:
    """Each arm's place from 0, in falling order of (score, priority). Both have shape (K,).

    Only places below `most` are told apart. If a score is NaN, no arm has such a place.
    """
    scores, priorities = unfused((scores, _signed(priorities)))
    if len(scores) <= _COMPARED_PER_PLACE * most:
        is_tied = (scores[:, None] == scores[None]) & (priorities[:, None] > priorities[None])
        places = ((scores[:, None] > scores[None]) | is_tied).sum(axis=0, dtype=jnp.int32)
        return unfused(jnp.where(jnp.isnan(scores).any(), most, places))

    def with_next(place: Array, places: Array) -> Array:
        is_left, least = places == most, jnp.iinfo(priorities.dtype).min
        arm = best_arm(jnp.where(is_left, scores, -jnp.inf), jnp.where(is_left, priorities, least))
        return jnp.where(arm_numbers(scores) == arm, place.astype(jnp.int32), places)

    return lax.fori_loop(0, most, with_next, jnp.full(len(scores), most, jnp.int32))


def arm_of_rank(ranks: Array, rank: Array) -> Array:
    """−1 if no arm has it."""
    return jnp.where(ranks == rank, arm_numbers(ranks), -1).max()


def best_by_count(scores: Array, word: Array) -> Array:
    """Like `best_arm`, for one run. One random word picks among the ties, which suits a GPU."""
    ties = jnp.cumsum((scores == scores.max()).astype(jnp.float32))
    chosen = ties[-1] * ((word >> 9).astype(jnp.float32) + 0.5) * 2.0**-23
    arm = jnp.int32(-1)  # where a score is NaN, as none then equals the largest
    for number in reversed(range(len(scores))):
        arm = jnp.where(ties[number] > chosen, number, arm)
    return arm


def tie_breakers(stream: Stream, position: Array, n_arms: int) -> Array:
    """One run's word for `best_by_count` or, for many arms, its priorities."""
    if n_arms <= _MOST_COUNTED:
        return stream.cheap_bits(position)
    return quick_priorities(stream, position, n_arms)


def _signed(priorities: Array) -> Array:
    """These are compared faster."""
    return priorities.astype(jnp.int32 if priorities.itemsize == 4 else jnp.int64)


def _arm_bits(n_arms: int) -> int:
    return (n_arms - 1).bit_length()


def _best(scores: Array, priorities: Array) -> _Pair:
    score = _largest(scores)
    return score, _largest(jnp.where(scores == score, priorities, jnp.iinfo(priorities.dtype).min))


def _largest(values: Array) -> Array:
    if len(values) <= _LONGEST_REDUCTION:
        return values.max(axis=0)
    cut = len(values) // _FAN_IN * _FAN_IN
    most = _largest(values[:cut].reshape(-1, _FAN_IN, *values.shape[1:]).max(axis=1))
    return jnp.maximum(most, values[cut:].max(axis=0)) if cut < len(values) else most


def _best_by_twos(scores: Array, priorities: Array) -> _Pair:
    """One kernel scores two arms and compares them, so comparisons hide behind divisions."""
    worst = jnp.float32(-jnp.inf), jnp.array(jnp.iinfo(priorities.dtype).min, priorities.dtype)
    winners = lax.reduce((scores.reshape(-1, 2), priorities.reshape(-1, 2)), worst, _better, (1,))
    if len(winners[0]) > _LONGEST_CHAIN:
        return _best(*winners)
    return functools.reduce(_better, zip(*winners, strict=True))


def _better(a: _Pair, b: _Pair) -> _Pair:
    keep = (a[0] > b[0]) | jnp.isnan(a[0]) | ((a[0] == b[0]) & (a[1] > b[1]))
    return jnp.where(keep, a[0], b[0]), jnp.where(keep, a[1], b[1])


def clocks(rates: Array, key: Array) -> Array:
    """An index whose largest entry falls on each arm with a chance in proportion to its rate.

    Of exponential clocks with these rates, that one rings first.
    """
    uniform = uniform_from(Stream.of(key).cheap_bits(arm_numbers(rates)), rates.dtype)
    return rates / -jnp.log1p(-uniform)


def own_clocks(probabilities: Array, key: Array) -> Array:
    """For a user's probabilities, which give NaN if they are none."""
    probabilities = jnp.asarray(probabilities)
    are_valid = (probabilities >= -1e-6).all() & (probabilities > 0).any()
    return clocks(jnp.where(are_valid, probabilities, jnp.nan), key)


def arm_numbers(like: Array) -> Array:
    """0, …, K − 1 along the first axis, in the shape of `like`."""
    return jax.lax.broadcasted_iota(jnp.int32, like.shape, 0)
