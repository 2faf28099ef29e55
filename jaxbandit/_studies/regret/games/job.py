"""One agent at one game, as a job for the runner."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxbandit._core.types import AnyArray, Operand
from jaxbandit._engine.compiling import keyed_by, on_host
from jaxbandit._engine.drivers import STRETCH, Play, Span, begin, workload_of
from jaxbandit._engine.runner import Advance, Chunk, Job, Workload, width_within
from jaxbandit._engine.step import Match, Streams, streams_of
from jaxbandit._engine.streams import BLANK_STREAM
from jaxbandit._protocol.referee import PolicySeat, Reading
from jaxbandit._studies.regret.games.pairing import Pairing
from jaxbandit._studies.regret.job import DRIVER_NAMES, SLOTS, blank_records, nearest
from jaxbandit._studies.regret.recording import Curves, Keeping, Shapes, numbers_in

_NUMBERS_IN_CACHE, _MOST_NUMBERS = 2**14, 2**24  # of the states of a chunk's runs


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Window:
    """The next steps to record, shape (SLOTS,) and padded with the last, and the curves' names."""

    stops: Operand
    names: tuple[str, ...] = dataclasses.field(metadata={"static": True})

    def row(self, reading: Reading, slot: Array) -> dict[str, Array]:
        return {name: reading.curves[name] for name in self.names}


class _Underway(NamedTuple):
    """The first `recorded` times have been handed over, and `filled` more are complete."""

    play: Play
    recorded: int = 0
    filled: int = 0
    reading: Reading | None = None


@dataclasses.dataclass(frozen=True)
class GameJob(Job):
    pairing: Pairing
    times: NDArray[np.int64]
    record: Curves
    keeping: Keeping

    def trace_code(self) -> str:
        return self.pairing.trace_code()

    @functools.cached_property
    def form(self) -> Reading:
        """The shapes of what one run shows."""
        with on_host(), keyed_by(self.code_digest):
            return _first_reading.eval_shape(self._match, Streams(*[BLANK_STREAM] * 4))

    @property
    def shapes(self) -> Shapes:
        """Of the curves other than regret."""
        wanted = (*self.record.names, "cumulative_reward")
        return {name: self.form.curves[name].shape for name in wanted if name in self.form.curves}

    @property
    def width(self) -> int:
        seat, size = self.pairing.seat, self._size
        if isinstance(seat, PolicySeat) and seat.player.plays_alone(size):
            return 1
        most = width_within(_NUMBERS_IN_CACHE, size, least=64, most=256)
        return width_within(_MOST_NUMBERS, size, most=most)

    @property
    def bytes_per_run(self) -> int:
        return 40 * (self._size + SLOTS * (1 + numbers_in(self.shapes)))

    @property
    def workload(self) -> Workload:
        with on_host():
            return workload_of(self._match, int(self.times[-1]))

    @property
    def averaged(self) -> tuple[str, ...]:
        return "regret", *self.shapes, *["pulls"] * ("arm_pulls" in self.form.curves)

    @property
    def kept(self) -> Mapping[str, int | None]:
        further = dict.fromkeys(self.averaged if self.keeping.every_run else ())
        usual = dict.fromkeys(("final_regret", "rounds", "driver"))
        return usual | further | {"regret": self.keeping.curves}

    def start(self, chunk: Chunk) -> _Underway:
        window = self._window(0)
        records = blank_records({"regret": (), **self.shapes}, chunk.width)
        whole = Span(0, int(window.stops[-1]), 0, window)
        return _Underway(begin(self._match, streams_of(chunk), whole, records))

    def advance(self, state: _Underway, effort: int) -> Advance:
        play, recorded, filled, _ = state
        window, size = self._window(recorded), min(SLOTS, len(self.times) - recorded)
        until = min(int(window.stops[-1]), (play.t // STRETCH + effort) * STRETCH)
        spent = -(-(until - play.t) // STRETCH)
        play, reading = play.advanced(Span(play.t, until, filled, window))
        self.pairing.check(reading := nearest(reading), until)
        filled = int(np.searchsorted(window.stops[:size], until, side="right"))
        is_over = reading.is_over is not None and bool(reading.is_over.all())
        if filled < size and not is_over:
            return Advance(_Underway(play, recorded, filled), until / self.times[-1], spent)
        rows = {name: rows[:filled] for name, rows in nearest(play.records).items()}
        self.pairing.check_curves(rows, until)
        if is_over:  # nothing changes from here on, so the horizon costs nothing
            left, until = len(self.times) - recorded - filled, self.times[-1]
            rows = {
                name: np.concatenate([own, np.repeat(reading.curves[name][None], left, axis=0)])
                for name, own in rows.items()
            }
        state = _Underway(play, recorded + filled, 0, reading)
        return Advance(state, until / self.times[-1], spent, rows)

    def finish(self, state: _Underway) -> Mapping[str, AnyArray]:
        assert state.reading is not None
        curves, rounds = state.reading.curves, state.reading.rounds
        driver = np.full(rounds.shape, DRIVER_NAMES.index(state.play.driver), np.int8)
        pulls = {"pulls": curves["arm_pulls"]} if "arm_pulls" in curves else {}
        return {"final_regret": curves["regret"], "rounds": rounds, "driver": driver, **pulls}

    @functools.cached_property
    def _match(self) -> Match:
        with on_host(), keyed_by(self.code_digest):
            return self.pairing.match()

    @functools.cached_property
    def _size(self) -> int:
        with on_host(), keyed_by(self.code_digest):
            return max(self.pairing.size(), 1)

    def _window(self, recorded: int) -> _Window:
        stops = self.times.take(np.arange(recorded, recorded + SLOTS), mode="clip")
        return _Window(stops, ("regret", *self.shapes))


@jax.jit
def _first_reading(match: Match, streams: Streams) -> Reading:
    return match.meter.read(match.init(streams))
