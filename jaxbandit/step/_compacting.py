"""Play only the runs that have not ended, gathered into blocks, under any driver.

Every block has the same width and so the same kernel, and a run's noise follows its own streams. So
its bits do not depend on which runs it sits beside.
"""

import functools
from typing import NamedTuple

import jax
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxbandit._types import AnyArray, PyTree
from jaxbandit.batching import PerRun, across_runs, is_marked, per_run, spread
from jaxbandit.montecarlo import Stream, compiled
from jaxbandit.step import _stopping
from jaxbandit.step._drivers import DRIVERS, Play
from jaxbandit.step._metrics import Totals
from jaxbandit.step._noise import Streams
from jaxbandit.step._schedule import Span, totals_of
from jaxbandit.step._step import Carry, Game, Rules


class _NoRecords(NamedTuple):
    stops: AnyArray

    def row(self, totals: Totals, slot: Array) -> None:
        return None


def unrecorded(t: int, until: int) -> Span:
    return Span(t, until, 0, _NoRecords(np.array([until])))


def compacted(play: Play, running: NDArray[np.bool_], until: int, lanes: int) -> Play:
    """The `running` runs at step `until`. `lanes` is a block's width, and divides the chunk's."""
    order = np.argsort(~running, kind="stable").astype(np.int32).reshape(-1, lanes)
    blocks, span = -(-int(running.sum()) // lanes), unrecorded(play.t, until)
    carry = _in_blocks(
        play.driver, play.game, play.rules, play.streams, play.carry, span, order, blocks
    )
    return play._replace(carry=carry, t=until)


def statuses(play: Play) -> NDArray[np.int32]:
    assert play.carry.ending is not None
    return np.asarray(jax.tree.leaves(play.carry.ending.status)[0])


def conclusions(play: Play) -> tuple[np.ndarray, np.ndarray]:
    """Of runs that have ended: their pulls, (K, W), and their answers, (W,) or (K, W)."""
    return jax.device_get(_conclude(play.rules.policy, play.carry, play.streams.policy))


@functools.partial(compiled, static_argnames=("driver", "game"))
def _in_blocks(
    driver: str,
    game: Game,
    rules: Rules,
    streams: Streams,
    carry: Carry,
    span: Span,
    order: Array,
    blocks: Array,
) -> Carry:
    advance = DRIVERS[driver].__wrapped__  # type: ignore[attr-defined]

    def play_block(number: Array, now: Carry) -> Carry:
        runs = order[number]

        def taken(leaf: PyTree, shared: PyTree) -> PyTree:
            return PerRun(leaf.values[..., runs]) if isinstance(leaf, PerRun) else shared

        def put(leaf: PyTree, new: PyTree) -> PyTree:
            if not isinstance(leaf, PerRun):
                return new
            return PerRun(leaf.values.at[..., runs].set(new.values, unique_indices=True))

        own_rules = jax.tree.map(taken, rules, rules, is_leaf=is_marked)
        own_streams = jax.tree.map(lambda x: x[runs] if x.ndim else x, streams)
        # What the runs share is read from before the round, as each block moves it on.
        block = jax.tree.map(taken, now, carry, is_leaf=is_marked)
        block, _, _ = advance(game, own_rules, own_streams, block, span, None)
        return jax.tree.map(put, now, block, is_leaf=is_marked)

    return lax.fori_loop(0, blocks, play_block, carry)


@compiled
def _conclude(procedure: _stopping.Stopper, carry: Carry, stream: Stream) -> tuple[Array, Array]:
    width = len(stream.low)
    answers = across_runs(_stopping.answer, procedure, carry.state, carry.ending, per_run(stream))
    return totals_of(carry, width).pulls, spread(answers, width)
