"""The driver for any accelerator: loops of fixed length, with no branch inside.

Each run has its own clock. One whose rejection sampler needs more turns than an attempt gives it
stays where it is, and goes on at the next attempt. It makes the same pulls, only later.

XLA settles each loop of traced length on the host, so there is only one such test for a `_ROUND`
of attempts. The step is taken apart into lanes if it is small, and otherwise runs on whole arrays.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit._core.types import Operand, PyTree, Records
from jaxbandit._engine.accumulators import folded
from jaxbandit._engine.batching import (
    LaneProgram,
    NoLanesError,
    PerRun,
    Suspended,
    Vectors,
    across_runs,
    loop_state,
    per_run,
    resumable,
    spread,
    where_changed,
)
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.drivers.schedule import Span, reading_of, walk
from jaxbandit._engine.step import Match, State, Streams, marked

# Longer rounds ask the host less often, but waste more attempts when a stop comes early.
_ROUND = 16
_MOST_UNROLLED = 4000  # operations; compiling grows faster than their number


class Attempt(NamedTuple):
    """A run at its own step `t`, with any loops of that step that it has not finished."""

    t: Operand
    state: State
    loops: list[Suspended]


_Round = Callable[[Attempt, Array], Attempt]


@compiled
def start(match: Match, streams: Streams) -> State:
    def turn(state: State, match: Match, streams: Streams) -> State:
        return folded(match.after(streams, state, jnp.int32(0)))

    state = across_runs(Match.init, match, marked(streams))
    state = loop_state(turn, match.outcome, state, match, marked(streams))
    return per_run(spread(state, len(streams.ties.low)))


@functools.partial(compiled, static_argnames="unroll")
def advance(
    match: Match, streams: Streams, state: State, span: Span, records: Records, unroll: int = 4
) -> tuple[State, Records, PyTree]:
    blank, width = runs_at(match, streams, state, span), len(streams.ties.low)
    one_round = round_of(match, streams, blank, unroll)

    def play(state: State, t: Array, until: Array) -> State:
        until = until.astype(match.agent.clock)
        run = Attempt(PerRun(jnp.full_like(blank.t.values, t)), state, blank.loops)
        return lax.while_loop(
            lambda run: (run.t.values < until).any(), lambda run: one_round(run, until), run
        ).state

    return walk(span, state, records, lambda _: play, lambda x: reading_of(match.meter, x, width))


def runs_at(match: Match, streams: Streams, state: State, span: Span) -> Attempt:
    """The runs at the span's first step, with no loop pending."""

    def loops(*arguments: PyTree) -> list[Suspended]:
        found = jax.eval_shape(lambda: resumable(Match.after, None, *arguments))
        return jax.tree.map(jnp.zeros_like, found[2])

    width, t = len(streams.ties.low), jnp.asarray(span.t, match.agent.clock)
    blank = across_runs(loops, match, marked(streams), state, t)
    return Attempt(PerRun(spread(t, width)), state, per_run(spread(blank, width)))


def attempt(fixed: tuple[Match, Streams], run: Attempt, until: Array | None) -> Attempt:
    """Try one step, unless the run has reached step `until`."""
    state, finished, loops = resumable(Match.after, run.loops, *fixed, run.state, run.t)
    if until is None:  # the caller knows that the step has no loop, and counts the attempts
        return Attempt(run.t + 1, state, loops)
    is_due = run.t < until
    t, state = where_changed(is_due & finished, (run.t + 1, state), (run.t, run.state))
    # A run that waits at `until` must begin its next step afresh, from folded sums.
    return Attempt(t, state, [loop._replace(pending=loop.pending & is_due) for loop in loops])


def round_of(match: Match, streams: Streams, like: Attempt, unroll: int) -> _Round:
    """A function that gives each run `_ROUND` attempts to get nearer to a step."""
    fixed = match, marked(streams)

    def in_arrays(run: Attempt, until: Array) -> Attempt:
        def body(_: Array, run: Attempt) -> Attempt:
            return across_runs(attempt, fixed, run, until, like=run)

        return lax.fori_loop(0, _ROUND, body, run)

    try:
        return _in_lanes(fixed, like, unroll)
    except NoLanesError:
        return in_arrays


def _in_lanes(fixed: tuple[Match, Streams], like: Attempt, unroll: int) -> _Round:
    program = LaneProgram(lambda fixed, state: attempt(fixed, *state), fixed, (like, like.t), like)
    ops = Vectors(jnp.zeros(like.t.values.shape, jnp.int32))
    unroll = max(1, min(unroll, _MOST_UNROLLED // program.operations))

    def in_lanes(run: Attempt, until: Array) -> Attempt:
        def body(_: Array, vectors: list[Array]) -> list[Array]:
            return program(program.inputs, [*vectors, jnp.full_like(like.t.values, until)], ops)

        vectors = lax.fori_loop(0, _ROUND, body, program.opened(run), unroll=unroll)
        return program.closed(vectors, run)

    return in_lanes
