"""When a driver records, and when it folds its sums.

Sums are folded at multiples of `STRETCH`, and nowhere else, so that a run's bits depend neither on
which steps are recorded nor on where the runner pauses.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit._core.types import Operand, PyTree, Records
from jaxbandit._engine.accumulators import folded
from jaxbandit._engine.batching import across_runs, spread, where_changed
from jaxbandit._engine.step import Meter, State

STRETCH = 64


class Recorder(Protocol):
    """A pytree that says what a study records."""

    @property
    def stops(self) -> Operand:
        """The steps to record, one for each slot, in order. The last may be repeated."""

    def row(self, reading: PyTree, slot: Array) -> PyTree:
        """A pytree of arrays of shape (W,), from a reading that has the runs on their last axis."""


class Span(NamedTuple):
    """Play from step `t` to `until`, which is at most the last stop. `slot` is the next to fill."""

    t: Operand
    until: Operand
    slot: Operand
    recorder: Recorder


class _Place(NamedTuple):
    t: Array
    state: State
    slot: Array
    records: Records


#: Plays the runs from one step to a later one of the same stretch.
Stretch = Callable[[State, Array, Array], State]


def walk(
    span: Span,
    state: State,
    records: Records,
    stretch_from: Callable[[Array], Stretch],
    read: Callable[[State], PyTree],
) -> tuple[State, Records, PyTree]:
    """`stretch_from(first)` prepares the stretch that begins at step `first`."""

    def stretch(place: _Place) -> _Place:
        first = place.t // STRETCH * STRETCH
        end, play = jnp.minimum(first + STRETCH, span.until), stretch_from(first)

        def to_next_stop(place: _Place) -> _Place:
            stop = row_of(span.recorder.stops, place.slot)
            t = jnp.minimum(stop, end)
            state = play(place.state, place.t, t)
            row = lax.cond(
                t == stop,
                lambda: span.recorder.row(read(state), place.slot),
                lambda: jax.tree.map(lambda rows: jnp.zeros_like(rows[0]), place.records),
            )
            return _Place(
                t, state, place.slot + (t == stop), written(place.records, place.slot, row)
            )

        place = lax.while_loop(lambda place: place.t < end, to_next_stop, place)
        state = across_runs(folded_if, end == first + STRETCH, place.state, like=place.state)
        return place._replace(state=state)

    place = _Place(span.t.astype(jnp.int64), state, span.slot.astype(jnp.int32), records)
    place = lax.while_loop(lambda place: place.t < span.until, stretch, place)
    return place.state, place.records, read(place.state)


def folded_if(due: Array, state: State) -> State:
    return where_changed(due, folded(state), state)


def reading_of(meter: Meter, state: State, width: int) -> PyTree:
    """Plain arrays, with the runs on their last axis."""
    return widened(spread(across_runs(lambda meter, state: meter.read(state), meter, state), width))


def widened(reading: PyTree) -> PyTree:
    return jax.tree.map(lambda x: x.astype(float) if x.dtype.kind == "f" else x, reading)


def written(records: Records, slot: Array, row: PyTree) -> Records:
    def write(rows: Array, new: Array) -> Array:
        return lax.dynamic_update_index_in_dim(rows, new, slot, 0, allow_negative_indices=False)

    return jax.tree.map(write, records, row)


def row_of(rows: Array, number: Array) -> Array:
    return lax.dynamic_index_in_dim(rows, number, keepdims=False, allow_negative_indices=False)
