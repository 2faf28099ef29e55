"""The CPU's driver: a block of runs that stays in cache, with noise drawn in bulk.

XLA runs a loop body of up to eight kernels in sequence, and a longer one through a scheduler that
costs a microsecond a step. So the innermost loop does nothing that can be done once a stretch.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit._types import PyTree, Records
from jaxbandit.bandits._internal import Sampler
from jaxbandit.batching import across_runs, alone, loop_state, per_run
from jaxbandit.montecarlo import Stream, apart, compiled
from jaxbandit.policies._internal import folded, random_priorities, scrambled
from jaxbandit.step._feedback import Feedback
from jaxbandit.step._metrics import Totals
from jaxbandit.step._noise import Noise, Streams
from jaxbandit.step._schedule import STRETCH, Player, Span, first_runs, row_of, totals_of, walk
from jaxbandit.step._step import Carry, Game, Rules, outcome, step


class _Bulk(NamedTuple):
    """Noise with a row for each step. All the runs scramble the same `priorities` by a `word`."""

    world: PyTree
    policy: Stream
    word: Array
    priorities: Array
    delay: Array | None


@functools.partial(compiled, static_argnames="game")
def start(game: Game, rules: Rules, streams: Streams) -> Carry:
    def turn(carry: Carry, rules: Rules, t: Array, row: _Bulk) -> Carry:
        return folded(_step(game, rules, carry, t, row))

    t = jnp.zeros((), jnp.int64)
    bulk = _drawn.eval_shape(game.n_arms, rules.world, rules.feedback, streams, t)
    row = jax.tree.map(lambda rows: jnp.zeros(rows.shape[1:], rows.dtype), bulk)
    carry = first_runs(game, rules, streams, own_tally=False)
    carry, rules = alone((carry, rules), len(streams.ties.low))
    return loop_state(turn, functools.partial(outcome, rules.policy), carry, rules, t, row)


@functools.partial(compiled, static_argnames="game")
def advance(
    game: Game, rules: Rules, streams: Streams, carry: Carry, span: Span, records: Records
) -> tuple[Carry, Records, Totals]:
    one_run, width = functools.partial(_step, game), len(streams.ties.low)
    rules = alone(rules, width)

    def player_from(first: Array) -> Player:
        bulk = _drawn(game.n_arms, rules.world, rules.feedback, streams, first)

        def one_step(place: tuple[Array, Carry]) -> tuple[Array, Carry]:
            after = apart(place[0] + 1)  # counting first spares XLA a copy of the counter
            t, carry = after - 1, place[1]
            noise = jax.tree.map(lambda rows: row_of(rows, t - first), bulk)
            return after, across_runs(one_run, rules, carry, t, noise, like=carry)

        def play(carry: Carry, t: Array, until: Array) -> Carry:
            return lax.while_loop(lambda place: place[0] < until, one_step, (t, carry))[1]

        return play

    carry, records = walk(span, carry, records, player_from, width)
    return carry, records, totals_of(carry, width)


@functools.partial(jax.jit, static_argnames="n_arms")  # so that all policies share its trace
def _drawn(
    n_arms: int, world: Sampler, feedback: Feedback | None, streams: Streams, first: Array
) -> _Bulk:
    def drawn(part: Sampler | Feedback, stream: Stream, steps: Array) -> PyTree:
        return part.noise(stream, steps)

    steps = first + jnp.arange(STRETCH)[:, None]
    bulk = _Bulk(
        across_runs(drawn, world, per_run(streams.rewards), steps[:, 0]),
        per_run(streams.policy.at(steps)),
        per_run(streams.ties.cheap_bits(steps)),
        random_priorities(streams.common, steps, jnp.arange(n_arms), n_arms),
        feedback and across_runs(drawn, feedback, per_run(streams.policy), steps[:, 0]),
    )
    return alone(bulk, len(streams.ties.low))


def _step(game: Game, rules: Rules, carry: Carry, t: Array, row: _Bulk) -> Carry:
    noise = Noise(row.world, row.policy, scrambled(row.priorities, row.word), row.delay)
    return step(game, rules, carry, t, noise)[0]
