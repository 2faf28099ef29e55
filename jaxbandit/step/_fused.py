"""The driver for NVIDIA GPUs from Hopper on: one kernel, with a thread for each run.

A run's state stays in registers from the first step of a call to the last. At each stop the kernel
writes out its tally, and the records are made from those afterwards, in float64.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit._types import PyTree, Records
from jaxbandit.batching import LaneProgram, across_runs, per_run, spread
from jaxbandit.montecarlo import compiled
from jaxbandit.step import _mosaic
from jaxbandit.step._attempt import Run, attempt, clock, runs_at
from jaxbandit.step._metrics import Reading, Totals
from jaxbandit.step._noise import Streams
from jaxbandit.step._schedule import STRETCH, Span, folded_if, marked, totals_of
from jaxbandit.step._step import Carry, Game, Rules

LONGEST = 2**31 - STRETCH  # steps, which the kernel's loops count in 32 bits


def play(
    game: Game,
    rules: Rules,
    streams: Streams,
    carry: Carry,
    span: Span,
    records: Records,
    interpret: object = None,
) -> tuple[Carry, Records, Totals]:
    """Raises `NoLanesError` for a step that is not elementwise."""
    run, stops = runs_at(game, rules, streams, carry, span.t), span.recorder.stops
    width = len(streams.ties.low)
    last_slot = jnp.searchsorted(stops, span.until, method="compare_all")
    numbers = jnp.concatenate([jnp.stack([span.t, span.until, span.slot, last_slot]), stops])
    loop = _Loop(game, (rules, marked(streams)), run)
    snapshot_forms = [
        jax.ShapeDtypeStruct((len(stops), width), each.dtype)
        for each in LaneProgram.opened(loop.reading)
    ]
    vectors, snapshots = _mosaic.launch(
        loop.run, numbers.astype(jnp.int32), loop.inputs, loop.state, snapshot_forms, interpret
    )

    def row(reading: list[Array], slot: Array) -> PyTree:
        return span.recorder.row(
            spread(LaneProgram.closed(reading, loop.reading), width).totals, slot
        )

    slots = jnp.arange(len(stops))
    is_new = (slots >= span.slot) & (slots <= last_slot)
    rows = jax.vmap(row)(snapshots, slots)
    records = jax.tree.map(lambda new, old: jnp.where(is_new, new.T, old.T).T, rows, records)
    carry = LaneProgram.closed(vectors, run).carry
    return carry, records, totals_of(carry, width)


advance = compiled(play, static_argnames=("game", "interpret"))


class _Loop:
    """What each thread does. The state is the `Run`, as a list of vectors that starts with `t`."""

    def __init__(self, game: Game, fixed: tuple[Rules, Streams], run: Run) -> None:
        def try_step(fixed: tuple[Rules, Streams], state: tuple[Run, Array]) -> Run:
            return attempt(game, fixed, state[0], state[1] if run.loops else None)

        def fold(_: None, run: Run) -> Run:
            return run._replace(carry=folded_if(run.t & (STRETCH - 1) == 0, run.carry))

        def read(_: None, run: Run) -> Reading:
            return run.carry.reading

        self._game, self._run = game, run
        self._attempt = LaneProgram(try_step, fixed, (run, run.t), run)
        self._fold = LaneProgram(fold, None, run, run)
        width = run.t.values.shape[-1]
        self.reading = per_run(spread(across_runs(read, None, run), width))
        self._read = LaneProgram(read, None, run, self.reading)
        self.inputs, self.state = self._attempt.inputs, LaneProgram.opened(run)

    def run(self, kernel: _mosaic.Kernel, inputs: list[Array], state: list[Array]) -> list[Array]:
        """The kernel's numbers are these four, and then the stops."""
        t, until, first_slot, last_slot = map(kernel.number, range(4))

        def steps(state: list[Array], t: Array, end: Array) -> list[Array]:
            ends = clock(self._game, kernel.ops.repeated(end))

            def attempts(count: Array, state: list[Array]) -> list[Array]:
                def body(_: Array, state: list[Array]) -> list[Array]:
                    return self._attempt(inputs, [*state, ends], kernel.ops)

                return lax.fori_loop(jnp.int32(0), count, body, state)

            def catch_up(pair: tuple[Array, list[Array]]) -> tuple[Array, list[Array]]:
                state = attempts(*pair)
                return kernel.ops.largest((ends - state[0]).astype(jnp.int32)), state

            if not self._run.loops:
                return attempts(end - t, state)
            return lax.while_loop(lambda pair: pair[0] > 0, catch_up, (end - t, state))[1]

        def to_stop(slot: Array, place: tuple[Array, list[Array]]) -> tuple[Array, list[Array]]:
            stop = lax.min(kernel.number(4 + slot), until)

            def stretch(place: tuple[Array, list[Array]]) -> tuple[Array, list[Array]]:
                t, state = place
                end = lax.min((t | (STRETCH - 1)) + 1, stop)
                return end, self._fold([], steps(state, t, end), kernel.ops)

            place = lax.while_loop(lambda place: place[0] < stop, stretch, place)
            kernel.snapshot(slot, self._read([], place[1], kernel.ops))
            return place

        return lax.fori_loop(first_slot, last_slot + 1, to_stop, (t, state))[1]
