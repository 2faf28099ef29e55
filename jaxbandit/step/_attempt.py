"""The step as the GPU's drivers take it: with no loop or branch, and a clock for each run.

A run whose rejection sampler needs more turns than an attempt gives it stays where it is, and goes
on at the next attempt. It makes the same pulls as it would have, only later.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit._types import Operand, PyTree
from jaxbandit.batching import (
    PerRun,
    Suspended,
    across_runs,
    loop_state,
    per_run,
    resumable,
    spread,
)
from jaxbandit.montecarlo import compiled
from jaxbandit.policies._internal import folded
from jaxbandit.step._noise import Streams, noise_at
from jaxbandit.step._schedule import first_runs, marked
from jaxbandit.step._step import Carry, Game, Rules, outcome, step


class Run(NamedTuple):
    t: Operand
    carry: Carry
    loops: list[Suspended]


@functools.partial(compiled, static_argnames="game")
def start(game: Game, rules: Rules, streams: Streams) -> Carry:
    def turn(carry: Carry, rules: Rules, streams: Streams) -> Carry:
        return folded(whole_step(game, rules, streams, carry, jnp.int32(0)))

    carry = first_runs(game, rules, streams, own_tally=True)
    read = functools.partial(outcome, rules.policy)
    carry = loop_state(turn, read, carry, rules, marked(streams))
    return per_run(spread(carry, len(streams.ties.low)))


def whole_step(game: Game, rules: Rules, streams: Streams, carry: Carry, t: Array) -> Carry:
    return step(
        game, rules, carry, t, noise_at(rules.world, rules.feedback, streams, t, game.n_arms)
    )[0]


def runs_at(game: Game, rules: Rules, streams: Streams, carry: Carry, t: Array) -> Run:
    """The runs at step `t`, with no loop pending."""

    def loops(*arguments: PyTree) -> list[Suspended]:
        found = jax.eval_shape(
            lambda: resumable(functools.partial(whole_step, game), None, *arguments)
        )
        return jax.tree.map(jnp.zeros_like, found[2])

    width, t = len(streams.ties.low), clock(game, t)
    blank = across_runs(loops, rules, marked(streams), carry, t)
    return Run(PerRun(spread(t, width)), carry, per_run(spread(blank, width)))


def attempt(game: Game, fixed: tuple[Rules, Streams], run: Run, until: Array | None) -> Run:
    """Try one step, unless the run has reached step `until`."""
    carry, finished, loops = resumable(
        functools.partial(whole_step, game), run.loops, *fixed, run.carry, run.t
    )
    if until is None:  # the caller knows that the step has no loop, and counts the attempts
        return Run(run.t + 1, carry, loops)
    is_due = run.t < until
    t, carry = jax.tree.map(
        lambda new, old: jnp.where(is_due & finished, new, old),
        (run.t + 1, carry),
        (run.t, run.carry),
    )
    # A run that waits at `until` must begin its next step afresh, from folded sums.
    return Run(t, carry, [loop._replace(pending=loop.pending & is_due) for loop in loops])


def clock(game: Game, t: Array) -> Array:
    """A float32 study is short enough for 32 bits, which a GPU prefers."""
    return t.astype(jnp.int32 if game.dtype == jnp.float32 else jnp.int64)
