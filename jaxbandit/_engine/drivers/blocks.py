"""The CPU's driver: a block of runs that stays in cache, with noise drawn in bulk.

XLA runs a loop body of up to eight kernels in sequence, and a longer one through a scheduler that
costs a microsecond a step. So the innermost loop does nothing that can be done once a stretch.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit._core.types import PyTree, Records
from jaxbandit._engine.accumulators import folded
from jaxbandit._engine.argmax import random_priorities, scrambled
from jaxbandit._engine.batching import across_runs, alone, loop_state, per_run
from jaxbandit._engine.compiling import compiled, unfused
from jaxbandit._engine.drivers.schedule import STRETCH, Span, Stretch, reading_of, row_of, walk
from jaxbandit._engine.step import Agent, Game, Match, Noise, State, Streams, marked, step
from jaxbandit._engine.streams import Stream


class _Bulk(NamedTuple):
    """Noise with a row for each step. All the runs scramble the same `priorities` by a `word`."""

    game: PyTree
    stream: Stream
    word: Array
    priorities: Array
    agent: PyTree = None


@compiled
def start(match: Match, streams: Streams) -> State:
    def turn(state: State, match: Match, t: Array, row: _Bulk) -> State:
        return folded(_step(match, state, t, row))

    t = jnp.zeros((), jnp.int64)
    bulk = jax.eval_shape(_drawn, match, streams, t)
    row = jax.tree.map(lambda rows: jnp.zeros(rows.shape[1:], rows.dtype), bulk)
    state = across_runs(Match.init, match, marked(streams))
    state, match = alone((state, match), len(streams.ties.low))
    return loop_state(turn, match.outcome, state, match, t, row)


@compiled
def advance(
    match: Match, streams: Streams, state: State, span: Span, records: Records
) -> tuple[State, Records, PyTree]:
    width = len(streams.ties.low)
    match = alone(match, width)

    def stretch_from(first: Array) -> Stretch:
        bulk = _drawn(match, streams, first)

        def one_step(place: tuple[Array, State]) -> tuple[Array, State]:
            after = unfused(place[0] + 1)  # counting first spares XLA a copy of the counter
            t, state = after - 1, place[1]
            noise = jax.tree.map(lambda rows: row_of(rows, t - first), bulk)
            return after, across_runs(_step, match, state, t, noise, like=state)

        def play(state: State, t: Array, until: Array) -> State:
            return lax.while_loop(lambda place: place[0] < until, one_step, (t, state))[1]

        return play

    return walk(span, state, records, stretch_from, lambda x: reading_of(match.meter, x, width))


def _drawn(match: Match, streams: Streams, first: Array) -> _Bulk:
    bulk = _for_any_agent(match.agent.n_arms, match.game, streams, first)
    own = across_runs(_noise_of, match.agent, per_run(streams.agent), first)
    return alone(bulk._replace(agent=own), len(streams.ties.low))


@functools.partial(jax.jit, static_argnames="n_arms")  # so that all agents share its trace
def _for_any_agent(n_arms: int, game: Game, streams: Streams, first: Array) -> _Bulk:
    steps = first + jnp.arange(STRETCH)[:, None]
    return _Bulk(
        across_runs(_noise_of, game, per_run(streams.game), first),
        per_run(streams.agent.at(steps)),
        per_run(streams.ties.cheap_bits(steps)),
        random_priorities(streams.common, steps, jnp.arange(n_arms), n_arms),
    )


def _noise_of(part: Game | Agent, stream: Stream, first: Array) -> PyTree:
    return part.noise(stream, first + jnp.arange(STRETCH))


def _step(match: Match, state: State, t: Array, row: _Bulk) -> State:
    noise = Noise(row.stream, scrambled(row.priorities, row.word), row.agent)
    return step(match.game, match.agent, state, t, match.game.deal(row.game), noise)[0]
