"""Draw validation sets and choose on each, as jobs for the runner."""

import abc
import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core.checks import Floats
from jaxbandit._core.types import AnyArray, PyTree
from jaxbandit._engine.binomial import binomial
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.runner import Advance, Chunk, Job, Workload, width_within
from jaxbandit._engine.streams import Stream

_TOTALS_IN_CACHE = 2**15  # runs × candidates
_CORE_SECONDS_PER_COUNT = 2e-7  # a binomial draw
_CORE_SECONDS_PER_TOTAL = 1e-9
_GPU_SECONDS_PER_STEP = 5e-5  # each goes back to the host


class _State(NamedTuple):
    chunk: Chunk
    table: PyTree
    tally: PyTree
    step: int = 0


@dataclasses.dataclass(frozen=True, eq=False)
class ChoiceJob(Job):
    """Each run draws `n` examples, and gives the `choice` made on them. Effort is in steps."""

    n: int

    @property
    def workload(self) -> Workload:
        return Workload(self._steps * self._step_seconds, self._steps * _GPU_SECONDS_PER_STEP)

    @property
    def kept(self) -> Mapping[str, int | None]:
        return {"choice": None}

    def advance(self, state: _State, effort: int) -> Advance:
        until = min(state.step + effort, self._steps)
        tally = _advance(self._step, state.chunk, state.table, state.tally, state.step, until)
        after = state._replace(tally=jax.block_until_ready(tally), step=until)
        return Advance(after, done=until / self._steps, spent=until - state.step)

    @property
    @abc.abstractmethod
    def _steps(self) -> int: ...

    @property
    @abc.abstractmethod
    def _step_seconds(self) -> float:
        """Of one run, on a core."""

    @property
    @abc.abstractmethod
    def _step(self) -> Callable[..., PyTree]:
        """The next tally, from the streams, the table, the step's number and the tally."""


def _loop(
    step: Callable[..., PyTree],
    chunk: Chunk,
    table: PyTree,
    tally: PyTree,
    first: Array,
    until: Array,
) -> PyTree:
    streams = chunk.streams()
    return jax.lax.fori_loop(first, until, lambda at, old: step(streams, table, at, old), tally)


_advance = compiled(_loop, static_argnums=0)


def _shares_of_the_rest(masses: Floats, outside: float = 0.0) -> Floats:
    """A multinomial is a chain of binomials, each on the points that no earlier cell has taken."""
    rest = masses[::-1].cumsum()[::-1] + outside
    return masses / np.where(rest > 0, rest, 1)


class _Walk(NamedTuple):
    """Each (runs,). `height` is the errors of the current threshold, less the fewest so far."""

    left: AnyArray
    height: AnyArray
    choice: AnyArray


@dataclasses.dataclass(frozen=True, eq=False)
class ThresholdJob(ChoiceJob):
    """A step counts the 1s, or the 0s, between two thresholds: `masses` has shape (N − 1, 2)."""

    masses: Floats
    outside: float

    width = 1024
    bytes_per_run = 512
    _step_seconds = _CORE_SECONDS_PER_COUNT

    def start(self, chunk: Chunk) -> _State:
        shares = _shares_of_the_rest(self.masses.ravel(), self.outside)
        # Padded to a power of two, so that most grids share one compilation.
        table = np.zeros(1 << max(len(shares), 255).bit_length())
        table[: len(shares)] = shares
        zeros = np.zeros(chunk.width)
        return _State(chunk, table, _Walk(zeros + self.n, zeros, zeros.astype(np.int32)))

    def finish(self, state: _State) -> Mapping[str, AnyArray]:
        return {"choice": np.asarray(state.tally.choice)}

    @property
    def _steps(self) -> int:
        return max(self.masses.size, 1)

    @property
    def _step(self) -> Callable[..., PyTree]:
        return _cross_cell


def _cross_cell(streams: Stream, shares: Array, at: Array, walk: _Walk) -> _Walk:
    count = binomial(streams.at(at), walk.left, shares[at])
    # Raising the threshold past a cell gets its 1s wrong, and then its 0s right.
    height = walk.height + jnp.where(at % 2 == 0, count, -count)
    choice = jnp.where(height < 0, (at // 2 + 1).astype(jnp.int32), walk.choice)
    return _Walk(walk.left - count, jnp.maximum(height, 0), choice)


@dataclasses.dataclass(frozen=True, eq=False)
class ResamplingJob(ChoiceJob):
    """A step adds one random row of `losses` to the totals, which have shape (runs, N)."""

    losses: Floats

    @property
    def width(self) -> int:
        return width_within(_TOTALS_IN_CACHE, self.losses.shape[1], least=16, most=256)

    @property
    def bytes_per_run(self) -> int:
        return 512 + 32 * self.losses.shape[1] + self.losses.nbytes // self.width

    def start(self, chunk: Chunk) -> _State:
        tally = np.full(chunk.width, float(self.n)), np.zeros((chunk.width, self.losses.shape[1]))
        return _State(chunk, jax.device_put(self._table()), tally)

    def finish(self, state: _State) -> Mapping[str, AnyArray]:
        totals = np.asarray(state.tally[1])
        # 0.1 + 0.2 and 0.3 are a tie, which goes to the first, whatever the rounding.
        tied = totals <= totals.min(axis=1, keepdims=True) * (1 + 1e-14)
        return {"choice": tied.argmax(axis=1).astype(np.int32)}

    def _table(self) -> PyTree:
        return self.losses

    @property
    def _steps(self) -> int:
        return self.n

    @property
    def _step_seconds(self) -> float:
        return (self.losses.shape[1] + 10) * _CORE_SECONDS_PER_TOTAL

    @property
    def _step(self) -> Callable[..., PyTree]:
        return _add_example


def _add_example(
    streams: Stream, losses: Array, at: Array, tally: tuple[Array, Array]
) -> tuple[Array, Array]:
    rows = (streams.uniform(at, 0, jnp.float64) * len(losses)).astype(jnp.int32)
    return tally[0], tally[1] + losses.at[rows].get(mode="clip")


@dataclasses.dataclass(frozen=True, eq=False)
class CountingJob(ResamplingJob):
    """For a large n: a step adds all the copies of one distinct row, drawn as one count."""

    frequencies: Floats

    def _table(self) -> PyTree:
        return self.losses, _shares_of_the_rest(self.frequencies)

    @property
    def _steps(self) -> int:
        return len(self.losses)

    @property
    def _step_seconds(self) -> float:
        return super()._step_seconds + _CORE_SECONDS_PER_COUNT

    @property
    def _step(self) -> Callable[..., PyTree]:
        return _add_copies


def _add_copies(
    streams: Stream, table: tuple[Array, Array], at: Array, tally: tuple[Array, Array]
) -> tuple[Array, Array]:
    (losses, shares), (left, totals) = table, tally
    copies = binomial(streams.at(at), left, shares[at])
    return left - copies, totals + copies[:, None] * losses[at]
