"""When a driver records, and when it folds its sums.

Sums are folded at multiples of `STRETCH`, and nowhere else, so that a run's bits depend neither on
which steps are recorded nor on where the runner pauses.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit._types import Operand, PyTree, Records
from jaxbandit.bandits._internal import moves
from jaxbandit.batching import across_runs, per_run, spread
from jaxbandit.policies._internal import ContextualPolicy, folded
from jaxbandit.step._metrics import Totals
from jaxbandit.step._noise import Streams
from jaxbandit.step._step import Carry, Game, Rules, first_carry, first_world, seeded

STRETCH = 64


class Recorder(Protocol):
    """A pytree that says what a study records."""

    @property
    def stops(self) -> Operand:
        """The steps to record, one for each slot, in order. The last may be repeated."""

    def row(self, totals: Totals, slot: Array) -> PyTree:
        """A pytree of arrays of shape (W,), from totals that have the runs on their last axis."""


class Span(NamedTuple):
    """Play from step `t` to `until`, which is at most the last stop. `slot` is the next to fill."""

    t: Operand
    until: Operand
    slot: Operand
    recorder: Recorder


class _Place(NamedTuple):
    t: Array
    carry: Carry
    slot: Array
    records: Records


#: Plays the runs from one step to a later one of the same stretch.
Player = Callable[[Carry, Array, Array], Carry]


def walk(
    span: Span, carry: Carry, records: Records, player_from: Callable[[Array], Player], width: int
) -> tuple[Carry, Records]:
    """`player_from(first)` prepares the stretch that begins at step `first`."""

    def stretch(place: _Place) -> _Place:
        first = place.t // STRETCH * STRETCH
        end, play = jnp.minimum(first + STRETCH, span.until), player_from(first)

        def to_next_stop(place: _Place) -> _Place:
            stop = row_of(span.recorder.stops, place.slot)
            t = jnp.minimum(stop, end)
            carry = play(place.carry, place.t, t)
            row = lax.cond(
                t == stop,
                lambda: span.recorder.row(totals_of(carry, width), place.slot),
                lambda: jax.tree.map(lambda rows: jnp.zeros_like(rows[0]), place.records),
            )
            return _Place(
                t, carry, place.slot + (t == stop), written(place.records, place.slot, row)
            )

        place = lax.while_loop(lambda place: place.t < end, to_next_stop, place)
        carry = across_runs(folded_if, end == first + STRETCH, place.carry, like=place.carry)
        return place._replace(carry=carry)

    place = _Place(span.t.astype(jnp.int64), carry, span.slot.astype(jnp.int32), records)
    place = lax.while_loop(lambda place: place.t < span.until, stretch, place)
    return place.carry, place.records


def folded_if(due: Array, carry: Carry) -> Carry:
    return jax.tree.map(functools.partial(_chosen, due), folded(carry), carry)


def totals_of(carry: Carry, width: int) -> Totals:
    return spread(across_runs(lambda carry: carry.totals, carry), width)


def first_runs(game: Game, rules: Rules, streams: Streams, *, own_tally: bool) -> Carry:
    """The carry of all the runs at step 0, with marks on what differs between them."""
    streams = marked(streams)
    world = across_runs(first_world, rules.world, streams) if moves(rules.world) else None
    carry = first_carry(game, rules, world, own_tally=own_tally)
    if isinstance(rules.policy, ContextualPolicy):
        return carry._replace(state=across_runs(seeded, rules.policy, carry.state, streams))
    return carry


def marked(streams: Streams) -> Streams:
    return per_run(streams)._replace(common=streams.common)


def written(records: Records, slot: Array, row: PyTree) -> Records:
    def write(rows: Array, new: Array) -> Array:
        return lax.dynamic_update_index_in_dim(rows, new, slot, 0, allow_negative_indices=False)

    return jax.tree.map(write, records, row)


def row_of(rows: Array, number: Array) -> Array:
    return lax.dynamic_index_in_dim(rows, number, keepdims=False, allow_negative_indices=False)


def _chosen(due: Array, new: Array, old: Array) -> Array:
    return old if new is old else jnp.where(due, new, old)
