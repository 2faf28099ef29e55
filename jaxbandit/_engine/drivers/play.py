"""A chunk's runs in the hands of the fastest driver that their device and their step allow."""

import functools
import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple

import jax
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxbandit._core.errors import warn
from jaxbandit._core.types import AnyArray, Operand, PyTree, Records
from jaxbandit._engine.batching import (
    NoLanesError,
    PerRun,
    is_marked,
    one_run,
    operation_count,
)
from jaxbandit._engine.compiling import compiled, digest_in_force, runs_on_cpu
from jaxbandit._engine.drivers import blocks, fused, mosaic, scanned
from jaxbandit._engine.drivers.schedule import Span
from jaxbandit._engine.drivers.trial import Trial
from jaxbandit._engine.runner import Workload
from jaxbandit._engine.step import Match, State, Streams
from jaxbandit._engine.streams import Stream

DRIVERS: dict[str, Callable[..., tuple[State, Records, PyTree]]] = {
    "blocks": blocks.advance,
    "scanned": scanned.advance,
    "fused": fused.advance,
}
# Fitted to UCB1 on an H100 and on its machine's cores, which are half as fast as a desktop's.
_CORE_SECONDS_PER_OPERATION = 5e-11
_CORES_PER_GPU = 300
# Estimates for the scanned driver, as only compiling shows whether the fused one takes a step.
_GPU_SECONDS_PER_STEP, _GPU_SECONDS_PER_OPERATION = 3e-6, 2e-9
_GPU_DELAY, _DELAY_PER_OPERATION = 12.0, 2e-3
_MOST_TAKEN_APART = 16_000  # a larger step stays in arrays, whose size costs no further kernels
_trusted: dict[Hashable, str] = {}
_warned: set[jax.Device] = set()
_on_trial = threading.Lock()


class _NoRecords(NamedTuple):
    stops: AnyArray

    def row(self, reading: PyTree, slot: Array) -> None:
        return None


def unrecorded(t: int, until: int) -> Span:
    return Span(t, until, 0, _NoRecords(np.array([until])))


class Play(NamedTuple):
    driver: str
    match: Match
    streams: Streams
    state: State
    records: Records
    t: int = 0

    def advanced(self, span: Span) -> tuple["Play", PyTree]:
        """Also gives the meter's reading."""
        is_scanned, horizon = self.driver == "scanned", self.match.agent.horizon
        options = {"attempts": scanned.round_for(horizon)} if is_scanned else {}
        state, records, reading = DRIVERS[self.driver](
            self.match, self.streams, self.state, span, self.records, **options
        )
        return self._replace(state=state, records=records, t=span.until), reading

    def compacted(self, running: NDArray[np.bool_], until: int, lanes: int) -> "Play":
        """Only the `running` runs, gathered into blocks of `lanes`, are played to step `until`.

        Every block has the same kernel, and a run's noise follows its own streams. So its bits do
        not depend on which runs it sits beside.
        """
        order = np.argsort(~running, kind="stable").astype(np.int32).reshape(-1, lanes)
        count, span = -(-int(running.sum()) // lanes), unrecorded(self.t, until)
        state = _in_blocks(self.driver, self.match, self.streams, self.state, span, order, count)
        return self._replace(state=state, t=until)


def begin(match: Match, streams: Streams, span: Span, records: Records) -> Play:
    """The runs at step 0, on the default device. `span` is the first that they will be given."""
    if runs_on_cpu():
        return Play("blocks", match, streams, blocks.start(match, streams), records)
    play = Play("scanned", match, streams, scanned.start(match, streams), records)
    leaves, structure = jax.tree.flatten(one_run((match, play.state, records, span)))
    case = digest_in_force(), jax.default_device.value, len(streams.ties.low), structure, *leaves
    with _on_trial:
        if case not in _trusted:
            _trusted[case] = _trusted_driver(play, Trial(match, streams, span, records))
    return play._replace(driver=_trusted[case])


def workload_of(match: Match, steps: float) -> Workload:
    """Of runs of so many `steps`, from the operations in one."""

    def first_step(match: Match, streams: Streams, t: Array) -> PyTree:
        return match.meter.read(match.after(streams, match.init(streams), t))

    word: Operand = jax.ShapeDtypeStruct((), np.uint32)
    operations = operation_count(first_step, match, Streams(*[Stream(word, word)] * 4), 0)
    lanes = min(operations, _MOST_TAKEN_APART)
    return Workload(
        steps * operations * _CORE_SECONDS_PER_OPERATION,
        steps * (_GPU_SECONDS_PER_STEP + lanes * _GPU_SECONDS_PER_OPERATION),
        _CORES_PER_GPU,
        _GPU_DELAY + lanes * _DELAY_PER_OPERATION,
        match.agent.dtype == np.float64,
    )


@functools.partial(compiled, static_argnames="driver")
def _in_blocks(
    driver: str,
    match: Match,
    streams: Streams,
    state: State,
    span: Span,
    order: Array,
    count: Array,
) -> State:
    advance = DRIVERS[driver].__wrapped__  # type: ignore[attr-defined]

    def play_block(number: Array, now: State) -> State:
        runs = order[number]

        def taken(leaf: PyTree, shared: PyTree) -> PyTree:
            return PerRun(leaf.values[..., runs]) if isinstance(leaf, PerRun) else shared

        def put(leaf: PyTree, new: PyTree) -> PyTree:
            if not isinstance(leaf, PerRun):
                return new
            return PerRun(leaf.values.at[..., runs].set(new.values, unique_indices=True))

        own_match = jax.tree.map(taken, match, match, is_leaf=is_marked)
        own_streams = jax.tree.map(lambda x: x[runs] if x.ndim else x, streams)
        # What the runs share is read from before the round, as each block moves it on.
        block = jax.tree.map(taken, now, state, is_leaf=is_marked)
        block, _, _ = advance(own_match, own_streams, block, span, None)
        return jax.tree.map(put, now, block, is_leaf=is_marked)

    return lax.fori_loop(0, count, play_block, state)


def _trusted_driver(play: Play, trial: Trial) -> str:
    def disagreement(driver: str) -> str | None:
        def records_and_reading(span: Span) -> tuple[Records, PyTree]:
            after, reading = play._replace(driver=driver).advanced(span)
            return after.records, reading

        return trial.disagreement(records_and_reading)

    device, width, fault = jax.default_device.value, len(play.streams.ties.low), None
    fits = width % mosaic.BLOCK == 0 and play.match.agent.horizon <= fused.LONGEST
    if fits and mosaic.supports(device):
        try:
            if not (fault := disagreement("fused")):
                return "fused"
        except (NoLanesError, NotImplementedError):  # the step is no work for this kernel
            pass
        except Exception as error:  # of any type, from a compiler or a device
            fault = f"it failed with {type(error).__name__}: {error}"
    if wrong := disagreement("scanned"):
        raise RuntimeError(f'{device} plays this study wrongly, as {wrong}: use device="cpu".')
    if fault and device not in _warned:
        _warned.add(device)
        warn(f"The scanned driver, which is slower, replaces the fused kernel on {device}: {fault}")
    return "scanned"
