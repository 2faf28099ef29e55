"""The driver for NVIDIA GPUs from the A100 on: one kernel, with a thread for each run.

A run's state stays in registers from the first step of a call to the last. At each stop the kernel
writes out the meter's reading, and the records are made from those afterwards, in float64.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit._core.types import PyTree, Records
from jaxbandit._engine.batching import LaneProgram, across_runs, per_run, spread
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.drivers import mosaic
from jaxbandit._engine.drivers.scanned import Attempt, attempt, runs_at
from jaxbandit._engine.drivers.schedule import STRETCH, Span, folded_if, reading_of, widened
from jaxbandit._engine.step import Match, Meter, State, Streams, marked

LONGEST = 2**31 - STRETCH  # steps, which the kernel's loops count in 32 bits


def play(
    match: Match,
    streams: Streams,
    state: State,
    span: Span,
    records: Records,
    interpret: object = None,
) -> tuple[State, Records, PyTree]:
    """Raises `NoLanesError` for a step that is not elementwise."""
    run, stops = runs_at(match, streams, state, span), span.recorder.stops
    width = len(streams.ties.low)
    last_slot = jnp.searchsorted(stops, span.until, method="compare_all")
    numbers = jnp.concatenate([jnp.stack([span.t, span.until, span.slot, last_slot]), stops])
    loop = _Loop((match, marked(streams)), run)
    snapshot_forms = [
        jax.ShapeDtypeStruct((len(stops), width), each.dtype)
        for each in LaneProgram.opened(loop.reading)
    ]
    vectors, snapshots = mosaic.launch(
        loop.run, numbers.astype(jnp.int32), loop.inputs, loop.state, snapshot_forms, interpret
    )

    def row(reading: list[Array], slot: Array) -> PyTree:
        return span.recorder.row(
            widened(spread(LaneProgram.closed(reading, loop.reading), width)), slot
        )

    slots = jnp.arange(len(stops))
    is_new = (slots >= span.slot) & (slots <= last_slot)
    rows = jax.vmap(row)(snapshots, slots)
    records = jax.tree.map(lambda new, old: jnp.where(is_new, new.T, old.T).T, rows, records)
    state = LaneProgram.closed(vectors, run).state
    return state, records, reading_of(match.meter, state, width)


advance = compiled(play, static_argnames="interpret")


class _Loop:
    """What each thread does. Its state is an `Attempt`, as a list of vectors with `t` first."""

    def __init__(self, fixed: tuple[Match, Streams], run: Attempt) -> None:
        def try_step(fixed: tuple[Match, Streams], state: tuple[Attempt, Array]) -> Attempt:
            return attempt(fixed, state[0], state[1] if run.loops else None)

        def fold(_: None, run: Attempt) -> Attempt:
            return run._replace(state=folded_if(run.t & (STRETCH - 1) == 0, run.state))

        def read(meter: Meter, run: Attempt) -> PyTree:
            return meter.read(run.state)

        self._clock, self._run = fixed[0].agent.clock, run
        self._attempt = LaneProgram(try_step, fixed, (run, run.t), run)
        self._fold = LaneProgram(fold, None, run, run)
        width = run.t.values.shape[-1]
        self.reading = per_run(spread(across_runs(read, fixed[0].meter, run), width))
        self._read = LaneProgram(read, fixed[0].meter, run, self.reading)
        self.inputs = [*self._attempt.inputs, *self._read.inputs]
        self.state = LaneProgram.opened(run)

    def run(self, kernel: mosaic.Kernel, inputs: list[Array], state: list[Array]) -> list[Array]:
        """The kernel's numbers are these four, and then the stops."""
        t, until, first_slot, last_slot = map(kernel.number, range(4))
        cut = len(self._attempt.inputs)

        def steps(state: list[Array], t: Array, end: Array) -> list[Array]:
            ends = kernel.ops.repeated(end).astype(self._clock)

            def attempts(count: Array, state: list[Array]) -> list[Array]:
                def body(_: Array, state: list[Array]) -> list[Array]:
                    return self._attempt(inputs[:cut], [*state, ends], kernel.ops)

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
            kernel.snapshot(slot, self._read(inputs[cut:], place[1], kernel.ops))
            return place

        return lax.fori_loop(first_slot, last_slot + 1, to_stop, (t, state))[1]
