"""A procedure's part in a step: it may end its run, which from then on adds nothing.

The runs share one clock, so a run that has ended still passes through the step. Its statistics stay
as they are, and its `Ending` keeps the `extra` that it had.
"""

from typing import NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._errors import InputTypeError
from jaxbandit._types import PyTree
from jaxbandit.batching import as_dtypes_of, settled_state
from jaxbandit.montecarlo import Stream, apart
from jaxbandit.policies import Stats
from jaxbandit.policies._internal import at_time, blank_stats
from jaxbandit.step._player import as_arm

RUNNING, STOPPED, CAPPED, BAD_ARM, BAD_REWARD = range(-1, 4)
_Tree = TypeVar("_Tree")


class Stopper(Protocol):
    """What `identification.Procedure` documents."""

    @property
    def unpulled_go_first(self) -> bool: ...
    def init_extra(self, stats: Stats) -> PyTree: ...
    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> PyTree: ...
    def sample(self, stats: Stats, key: Array) -> PyTree: ...
    def stop(self, stats: Stats, key: Array) -> Array: ...
    def recommend(self, stats: Stats, key: Array) -> Array: ...


class Ending(NamedTuple):
    """Only those parts of `extra` that the answer reads are ever computed."""

    status: Array
    extra: PyTree


def first_state(
    procedure: Stopper, n_arms: int, cap: ArrayLike, dtype: np.dtype
) -> tuple[Stats, Ending]:
    def after(extra: PyTree) -> PyTree:
        arm, noted = _sample(procedure, blank.with_extra(extra), _any_key())
        return procedure.update_extra(blank.with_extra(noted), arm, jnp.zeros((), dtype))

    blank = blank_stats(n_arms, cap, dtype)
    methods = f"{type(procedure).__name__}.sample or update_extra"
    extra = settled_state(procedure.init_extra(blank), after, methods)
    return blank.with_extra(extra), Ending(jnp.int32(RUNNING), extra)


def choose(
    procedure: Stopper, stats: Stats, ending: Ending, t: Array, key: Array
) -> tuple[Stats, Ending, Array]:
    """Stop after `t` pulls, or pick the next arm. The cap is the horizon of `stats`."""
    stats, was_running = at_time(stats, t), ending.status == RUNNING
    stops = _stop(procedure, stats, key) & (t >= stats.n_arms)
    arm, extra = _sample(procedure, stats, key)
    extra = as_dtypes_of(stats.extra, extra)
    if procedure.unpulled_go_first:
        arm, extra = _where(t < stats.n_arms, (t.astype(arm.dtype), stats.extra), (arm, extra))
    status = jnp.where((arm < 0) | (arm >= stats.n_arms), BAD_ARM, RUNNING)
    status = jnp.where(stops, STOPPED, jnp.where(stats.t >= stats.horizon, CAPPED, status))
    ending = _where(was_running, Ending(status.astype(jnp.int32), stats.extra), ending)
    return stats.with_extra(extra), ending._replace(status=apart(ending.status)), arm


def learn(
    procedure: Stopper, stats: Stats, ending: Ending, arm: Array, reward: Array
) -> tuple[Stats, Ending]:
    extra = as_dtypes_of(stats.extra, procedure.update_extra(stats, arm, reward))
    is_bad = (ending.status == RUNNING) & ~(jnp.abs(reward) < jnp.inf)
    return (
        stats.after(*counted(ending, arm, reward)).with_extra(extra),
        ending._replace(status=jnp.where(is_bad, BAD_REWARD, ending.status)),
    )


def counted(ending: Ending, arm: Array, reward: Array) -> tuple[Array, Array]:
    """The pull, or once the run has ended one of no arm, which pays nothing."""
    is_running = ending.status == RUNNING
    return jnp.where(is_running, arm, -1), jnp.where(is_running, reward, 0)


def answer(procedure: Stopper, stats: Stats, ending: Ending, stream: Stream | None = None) -> Array:
    """Of a run that has ended, with the key of its last step. With no `stream`, for its form."""
    t = stats.counts.sum().astype(jnp.int64)
    key = _any_key() if stream is None else stream.at(t).keys()
    found = procedure.recommend(at_time(stats, t).with_extra(ending.extra), key)
    if _are_booleans(found, (stats.n_arms,)):
        return found
    return as_arm(found, stats.n_arms, procedure, "recommend", ", or a boolean for each arm")


def _sample(procedure: Stopper, stats: Stats, key: Array) -> tuple[Array, PyTree]:
    choice = procedure.sample(stats, key)
    is_pair = isinstance(choice, tuple) and len(choice) == 2
    arm, extra = choice if is_pair else (choice, stats.extra)
    return as_arm(arm, stats.n_arms, procedure, "sample", ", or it and the next extra"), extra


def _stop(procedure: Stopper, stats: Stats, key: Array) -> Array:
    stops = procedure.stop(stats, key)
    if not _are_booleans(stops, ()):
        raise InputTypeError(
            f"{type(procedure).__name__}.stop must return one boolean, got {stops}"
        )
    return jnp.asarray(stops)


def _are_booleans(values: Array, shape: tuple[int, ...]) -> bool:
    is_array = isinstance(values, bool | np.bool_ | np.ndarray | Array)
    return is_array and jnp.shape(values) == shape and jnp.result_type(values) == np.bool_


def _any_key() -> Array:
    return Stream(jnp.uint32(0), jnp.uint32(0)).keys()


def _where(condition: Array, first: _Tree, second: _Tree) -> _Tree:
    """A leaf that the two share is not copied, which matters if it is large."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), first, second)
