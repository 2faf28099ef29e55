"""An accelerator's driver is trusted only once it has agreed with the ordinary step on the CPU."""

from collections.abc import Callable

import jax
import numpy as np
from jax import Array, lax

from jaxbandit._core.types import PyTree, Records
from jaxbandit._engine.batching import PerRun, across_runs, is_marked
from jaxbandit._engine.compiling import compiled, on_host
from jaxbandit._engine.drivers import scanned
from jaxbandit._engine.drivers.schedule import STRETCH, Span, reading_of, walk
from jaxbandit._engine.step import Match, State, Streams, marked

_STEPS, _RUNS = 2 * STRETCH, 1024
_MOST_DIFFERING = 0.03  # of the runs: the devices round differently, which may flip a near tie
_ROUNDING = 1e-4  # of float32 sums, relative to the largest


class Trial:
    """The first steps of a chunk's first runs."""

    def __init__(self, match: Match, streams: Streams, span: Span, records: Records) -> None:
        self._span = span._replace(until=min(_STEPS, int(span.recorder.stops[-1])))
        self._width = len(streams.ties.low)

        def of_first_runs(leaf: PyTree) -> PyTree:
            return self._narrowed(leaf) if isinstance(leaf, PerRun) else jax.device_get(leaf)

        match = jax.tree.map(of_first_runs, match, is_leaf=is_marked)
        inputs = self._narrowed((streams, self._span, records))
        with on_host():
            self._expected = self._outcome(*_ordinary(match, *inputs))

    def disagreement(self, play: Callable[[Span], tuple[Records, PyTree]]) -> str | None:
        """`play` gives a driver's records and its last reading."""
        found = self._outcome(*self._narrowed(play(self._span)))
        differing = jax.tree.leaves(jax.tree.map(_differences, self._expected, found))
        share = np.vstack(differing).any(axis=0).mean()
        if share > _MOST_DIFFERING:
            return f"{share:.0%} of its trial runs differ from those of the CPU"
        return None

    def _outcome(self, records: Records, reading: PyTree) -> PyTree:
        filled = int(np.searchsorted(self._span.recorder.stops, self._span.until))
        return jax.device_get((jax.tree.map(lambda rows: rows[:filled], records), reading))

    def _narrowed(self, tree: PyTree) -> PyTree:
        def narrowed(leaf: Array) -> Array:
            return leaf[..., :_RUNS] if np.shape(leaf)[-1:] == (self._width,) else leaf

        return jax.device_get(jax.tree.map(narrowed, tree))


@compiled
def _ordinary(match: Match, streams: Streams, span: Span, records: Records) -> PyTree:
    """With an accelerator's noise, but with real loops and branches, and no lanes."""

    def one_step(t: Array, state: State) -> State:
        t = t.astype(match.agent.clock)
        return across_runs(Match.after, match, marked(streams), state, t, like=state)

    def play(state: State, t: Array, until: Array) -> State:
        return lax.fori_loop(t, until, one_step, state)

    state, width = scanned.first_state(match, streams), len(streams.ties.low)
    _, records, reading = walk(
        span, state, records, lambda _: play, lambda x: reading_of(match.meter, x, width)
    )
    return records, reading


def _differences(expected: np.ndarray, found: np.ndarray) -> np.ndarray:
    """With a column for each run."""
    size = np.abs(expected, dtype=float).max(where=np.isfinite(expected), initial=0)
    is_close = np.isclose(expected, found, rtol=0, atol=_ROUNDING * size, equal_nan=True)
    return ~is_close.reshape(-1, expected.shape[-1])
