"""The driver for any accelerator: loops of fixed length, with no branch inside.

Each run has its own clock. One whose rejection sampler needs more turns than an attempt gives it
stays where it is, and goes on at the next attempt. It makes the same pulls, only later.

XLA settles each loop of traced length on the host, so there is at most one such test for a round of
attempts. The step is taken apart into lanes if it is small, and otherwise runs on whole arrays.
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
from jaxbandit._engine.drivers.schedule import STRETCH, Span, reading_of, walk
from jaxbandit._engine.step import Match, State, Streams, marked

# Longer rounds ask the host less often, but waste more attempts when a stop comes early.
ROUND = 16
_LONG_HORIZON = 50_000  # from which the usual stops are far enough apart for rounds of a stretch
_MOST_UNROLLED = 4000  # operations; compiling grows faster than their number
_MOST_IN_LANES = 5000


class Attempt(NamedTuple):
    """A run at its own step `t`, with any loops of that step that it has not finished."""

    t: Operand
    state: State
    loops: list[Suspended]


class _Layout(NamedTuple):
    """How a loop holds the runs. Each of `opened` and `closed` copies them."""

    opened: Callable[[Attempt], PyTree]
    closed: Callable[[PyTree], Attempt]
    clocks: Callable[[PyTree], Array]
    attempt: Callable[[PyTree, Array], PyTree]
    unroll: int


def round_for(horizon: int) -> int:
    return STRETCH if horizon >= _LONG_HORIZON else ROUND


def first_state(match: Match, streams: Streams) -> State:
    def turn(state: State, match: Match, streams: Streams) -> State:
        return folded(match.after(streams, state, jnp.int32(0)))

    state = across_runs(Match.init, match, marked(streams))
    state = loop_state(turn, match.outcome, state, match, marked(streams))
    return per_run(spread(state, len(streams.ties.low)))


start = compiled(first_state)


@functools.partial(compiled, static_argnames=("unroll", "attempts"))
def advance(
    match: Match,
    streams: Streams,
    state: State,
    span: Span,
    records: Records,
    unroll: int = 4,
    attempts: int = ROUND,
) -> tuple[State, Records, PyTree]:
    """A round has so many `attempts`, unless a run may need more than one for a step."""
    blank, width = runs_at(match, streams, state, span), len(streams.ties.low)
    layout, attempts = layout_of(match, streams, blank, unroll), ROUND if blank.loops else attempts

    def play(state: State, t: Array, until: Array) -> State:
        def one_round(runs: PyTree) -> PyTree:
            return lax.fori_loop(
                0, attempts, lambda _, runs: layout.attempt(runs, until), runs, unroll=layout.unroll
            )

        until = until.astype(match.agent.clock)
        runs = layout.opened(Attempt(PerRun(jnp.full_like(blank.t.values, t)), state, blank.loops))
        if attempts == STRETCH:
            return layout.closed(one_round(runs)).state
        runs = lax.while_loop(lambda runs: (layout.clocks(runs) < until).any(), one_round, runs)
        return layout.closed(runs).state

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


def layout_of(match: Match, streams: Streams, like: Attempt, unroll: int) -> _Layout:
    fixed = match, marked(streams)
    in_arrays = _Layout(
        lambda run: run,
        lambda run: run,
        lambda run: run.t.values,
        lambda run, until: across_runs(attempt, fixed, run, until, like=run),
        1,
    )
    try:
        program = LaneProgram(lambda given, run: attempt(given, *run), fixed, (like, like.t), like)
    except NoLanesError:
        return in_arrays
    if program.operations > _MOST_IN_LANES:
        return in_arrays
    ops = Vectors(jnp.zeros(like.t.values.shape, jnp.int32))

    def in_lanes(vectors: list[Array], until: Array) -> list[Array]:
        return program(program.inputs, [*vectors, jnp.full_like(like.t.values, until)], ops)

    return _Layout(
        program.opened,
        lambda vectors: program.closed(vectors, like),
        lambda vectors: vectors[0],
        in_lanes,
        max(1, min(unroll, _MOST_UNROLLED // program.operations)),
    )
