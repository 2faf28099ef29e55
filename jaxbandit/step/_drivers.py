"""Which driver plays a chunk of runs: the fastest one that its device and its step allow."""

import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._errors import warn
from jaxbandit._types import Operand, Records
from jaxbandit.batching import NoLanesError, one_run, operation_count
from jaxbandit.montecarlo import Stream, Workload, edition_in_force, runs_on_cpu
from jaxbandit.step import _attempt, _blocks, _fused, _mosaic, _scanned
from jaxbandit.step._metrics import Tally, Totals
from jaxbandit.step._noise import Streams
from jaxbandit.step._schedule import STRETCH, Span
from jaxbandit.step._step import Carry, Game, Rules, first_run

DRIVERS: dict[str, Callable[..., tuple[Carry, Records, Totals]]] = {
    "blocks": _blocks.advance,
    "scanned": _scanned.advance,
    "fused": _fused.advance,
}

# Fitted to UCB1 on an H100 and on its machine's cores, which are half as fast as a desktop's.
_CORE_SECONDS_PER_OPERATION = 5e-11
_GPU_SECONDS_PER_STEP = 3e-6
_CORES_PER_GPU = 300

_TRIAL_STEPS = 2 * STRETCH
_MOST_DISAGREEING = 0.01  # of the runs: rounding may flip a near tie

_verdicts: dict[Hashable, bool] = {}
_warned: set[jax.Device] = set()
_on_trial = threading.Lock()


class Play(NamedTuple):
    """A chunk's runs in the hands of a driver."""

    driver: str
    game: Game
    rules: Rules
    streams: Streams
    carry: Carry
    records: Records
    t: int = 0

    def advanced(self, span: Span, **options: int) -> tuple["Play", Totals]:
        carry, records, totals = DRIVERS[self.driver](
            self.game, self.rules, self.streams, self.carry, span, self.records, **options
        )
        return self._replace(carry=carry, records=records, t=span.until), totals


def begin(game: Game, rules: Rules, streams: Streams, span: Span, records: Records) -> Play:
    """The runs at step 0, on the default device. `span` is the first that they will be given."""
    if runs_on_cpu():
        return Play("blocks", game, rules, streams, _blocks.start(game, rules, streams), records)
    scanned = Play("scanned", game, rules, streams, _attempt.start(game, rules, streams), records)
    device, width = jax.default_device.value, len(streams.ties.low)
    fits = width % _mosaic.BLOCK == 0 and rules.horizon <= _fused.LONGEST
    if not (fits and _mosaic.supports(device)):
        return scanned
    leaves, structure = jax.tree.flatten(one_run((rules, scanned.carry, records, span)))
    case = edition_in_force(), device, game, width, structure, tuple(leaves)
    with _on_trial:
        if case not in _verdicts:
            _verdicts[case] = _passes_trial(scanned, span, device)
    return scanned._replace(driver="fused") if _verdicts[case] else scanned


def workload(game: Game, rules: Rules, steps: float) -> Workload:
    """Of runs of so many `steps`, from the operations in one."""

    def first_step(rules: Rules, streams: Streams, t: Array) -> Tally | None:
        return _attempt.whole_step(game, rules, streams, first_run(game, rules, streams), t).tally

    word: Operand = jax.ShapeDtypeStruct((), np.uint32)
    operations = operation_count(first_step, rules, Streams(*[Stream(word, word)] * 4), 0)
    seconds = steps * operations * _CORE_SECONDS_PER_OPERATION
    return Workload(seconds, steps * _GPU_SECONDS_PER_STEP, _CORES_PER_GPU)


def _passes_trial(scanned: Play, span: Span, device: jax.Device) -> bool:
    """Play a short stretch with both drivers."""
    span = span._replace(until=min(_TRIAL_STEPS, int(span.recorder.stops[-1])))
    fault: str | None
    try:
        fused, totals = jax.block_until_ready(scanned._replace(driver="fused").advanced(span))
    except (NoLanesError, NotImplementedError):  # the step is no work for this kernel
        return False
    except Exception as error:  # of any type, from a compiler or a device
        fault = f"it failed with {type(error).__name__}: {error}"
    else:
        scanned, expected = scanned.advanced(span, unroll=1)  # which compiles sooner
        filled = int(np.searchsorted(span.recorder.stops, span.until))
        share = _share_differing((expected, scanned.records), (totals, fused.records), filled)
        fault = f"{share:.0%} of its trial runs went wrong" if share > _MOST_DISAGREEING else None
    if fault and device not in _warned:
        _warned.add(device)
        warn(f"The scanned driver, which is slower, replaces the fused kernel on {device}: {fault}")
    return not fault


def _share_differing(
    expected: tuple[Totals, Records], found: tuple[Totals, Records], filled: int
) -> float:
    """Of the runs, in their totals or in the first `filled` rows of their records."""
    rounding = 1e-5 * jnp.nanmax(jnp.abs(expected[0].reward))  # in a float32 sum of the rewards

    def differ(a: Array, b: Array) -> Array:
        return ~jnp.isclose(a, b, rtol=1e-5, atol=rounding, equal_nan=True)

    in_totals = expected[0].pulls != found[0].pulls, differ(expected[0].reward, found[0].reward)
    in_records = jax.tree.map(
        lambda a, b: differ(a, b)[:filled].reshape(-1, a.shape[-1]), expected[1], found[1]
    )
    return float(jnp.vstack(jax.tree.leaves((in_totals, in_records))).any(axis=0).mean())
