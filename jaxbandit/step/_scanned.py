"""The driver for any accelerator: loops of fixed length, with no branch inside.

XLA settles each loop of traced length on the host, so there is only one such test for a `_ROUND`
of attempts. The step is taken apart into lanes if it is small, and otherwise runs on whole arrays.
"""

import contextlib
import functools
from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from jaxbandit._types import Records
from jaxbandit.batching import LaneProgram, PerRun, Vectors, across_runs
from jaxbandit.montecarlo import compiled
from jaxbandit.step._attempt import Run, attempt, clock, runs_at
from jaxbandit.step._metrics import Totals
from jaxbandit.step._noise import Streams
from jaxbandit.step._schedule import Span, marked, totals_of, walk
from jaxbandit.step._step import Carry, Game, Rules

# Longer rounds ask the host less often, but waste more attempts when a stop comes early.
_ROUND = 16
_MOST_UNROLLED = 4000  # operations; compiling grows faster than their number

_Round = Callable[[Run, Array], Run]


@functools.partial(compiled, static_argnames=("game", "unroll"))
def advance(
    game: Game,
    rules: Rules,
    streams: Streams,
    carry: Carry,
    span: Span,
    records: Records,
    unroll: int = 4,
) -> tuple[Carry, Records, Totals]:
    blank = runs_at(game, rules, streams, carry, span.t)
    one_round = round_of(game, rules, streams, blank, unroll)

    def play(carry: Carry, t: Array, until: Array) -> Carry:
        until = clock(game, until)
        run = Run(PerRun(jnp.full_like(blank.t.values, t)), carry, blank.loops)
        return lax.while_loop(
            lambda run: (run.t.values < until).any(), lambda run: one_round(run, until), run
        ).carry

    width = len(streams.ties.low)
    carry, records = walk(span, carry, records, lambda first: play, width)
    return carry, records, totals_of(carry, width)


def round_of(game: Game, rules: Rules, streams: Streams, like: Run, unroll: int) -> _Round:
    """A function that gives each run `_ROUND` attempts to get nearer to a step."""
    fixed = rules, marked(streams)
    with contextlib.suppress(Exception):  # whole arrays take any step, and show any real fault
        return _in_lanes(game, fixed, like, unroll)

    def in_arrays(run: Run, until: Array) -> Run:
        def body(_: Array, run: Run) -> Run:
            return across_runs(functools.partial(attempt, game), fixed, run, until, like=run)

        return lax.fori_loop(0, _ROUND, body, run)

    return in_arrays


def _in_lanes(game: Game, fixed: tuple[Rules, Streams], like: Run, unroll: int) -> _Round:
    program = LaneProgram(
        lambda fixed, state: attempt(game, fixed, *state), fixed, (like, like.t), like
    )
    ops = Vectors(jnp.zeros(like.t.values.shape, jnp.int32))
    unroll = max(1, min(unroll, _MOST_UNROLLED // program.operations))

    def in_lanes(run: Run, until: Array) -> Run:
        def body(_: Array, vectors: list[Array]) -> list[Array]:
            return program(program.inputs, [*vectors, jnp.full_like(like.t.values, until)], ops)

        return program.closed(
            lax.fori_loop(0, _ROUND, body, program.opened(run), unroll=unroll), run
        )

    return in_lanes
