"""The stepping kernel: every pull of a block of runs, one after another.

Noise is drawn in bulk for a stretch of steps, and partial sums are folded at its end. Stretches
begin at multiples of `STRETCH` and noise is addressed by step, so a run's bits do not depend on
which steps are recorded, nor on where the runner pauses.

On a CPU, XLA runs a loop body of up to eight kernels in sequence, and a longer one through a
scheduler that costs a microsecond a step. An index policy's step is exactly eight, so anything
more that the innermost loop carries is dear.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit.bandits._bandit import Sampler
from jaxbandit.montecarlo import compiled
from jaxbandit.policies import Policy
from jaxbandit.policies._argmax import random_priorities, scrambled
from jaxbandit.regret._kernel import (
    Records,
    Streams,
    Tally,
    Window,
    blank_records,
    measured,
    written,
)
from jaxbandit.regret._players import Players, Turn, start_players

STRETCH = 64


class _Carry(NamedTuple):
    t: Array
    players: Players
    slot: Array
    records: Records


start = compiled(start_players, static_argnames=("shape", "dtype"))


@compiled
def advance(
    policy: Policy,
    sampler: Sampler,
    streams: Streams,
    players: Players,
    t: Array,
    window: Window,
    until: Array,
) -> tuple[Players, Records, Tally]:
    """Step from `t` to `until`, which is at most the window's last stop, recording at each stop."""
    n_arms = len(window.gaps)

    def stretch(carry: _Carry) -> _Carry:
        first = carry.t // STRETCH * STRETCH
        end = jnp.minimum(first + STRETCH, until)
        steps = first + jnp.arange(STRETCH)[:, None]
        noise = (
            sampler.noise(streams.rewards, steps),
            streams.ties.cheap_bits(steps),
            random_priorities(streams.common, steps, jnp.arange(n_arms), n_arms),
        )

        def step(t: Array, players: Players) -> Players:
            luck, words, priorities = jax.tree.map(lambda rows: _row(rows, t - first), noise)
            pay = functools.partial(sampler.rewards, luck)
            return players.step(
                policy, Turn(t, streams.policy.at(t), scrambled(priorities, words), pay)
            )

        def to_next_stop(carry: _Carry) -> _Carry:
            stop = _row(window.stops, carry.slot)
            t = jnp.minimum(stop, end)
            players = lax.fori_loop(carry.t, t, step, carry.players)
            row = lax.cond(
                t == stop,
                lambda: measured(_tally(players), window.gaps, _row(window.best, carry.slot)),
                lambda: jax.tree.map(lambda rows: jnp.zeros_like(rows[0]), carry.records),
            )
            records = written(carry.records, carry.slot, row)
            return _Carry(t, players, carry.slot + (t == stop), records)

        carry = lax.while_loop(lambda carry: carry.t < end, to_next_stop, carry)
        whole = end == first + STRETCH
        folded = jax.tree.map(
            functools.partial(lax.select, whole), carry.players.folded(), carry.players
        )
        return carry._replace(players=folded)

    carry = _Carry(t.astype(jnp.int64), players, jnp.zeros((), jnp.int32), blank_records(streams))
    carry = lax.while_loop(lambda carry: carry.t < until, stretch, carry)
    return carry.players, carry.records, _tally(carry.players)


def _tally(players: Players) -> Tally:
    return Tally(players.pulls, players.total_reward)


def _row(rows: Array, number: Array) -> Array:
    return lax.dynamic_index_in_dim(rows, number, keepdims=False, allow_negative_indices=False)
