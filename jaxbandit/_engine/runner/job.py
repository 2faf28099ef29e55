"""What a study hands to the runner, and the moments that it gets back."""

import abc
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxbandit._core.checks import Floats
from jaxbandit._core.types import AnyArray, PyTree
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.streams import Stream


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Chunk:
    """`width` consecutive runs, from run number `first`. It can be passed to a compiled kernel."""

    seed: np.uint64
    first: int
    width: int = dataclasses.field(metadata={"static": True})

    def streams(self) -> Stream:
        """Each run's stream, shape (width,): a function of the seed and the run's number."""
        return self._root().at(self.first + jnp.arange(self.width), channel=0)

    def keys(self) -> jax.Array:
        """The same streams as keys for `jax.random`, shape (width,)."""
        return self.streams().keys()

    def common_stream(self) -> Stream:
        """One further stream, which is the same for all the runs of a study."""
        return self._root().at(0, channel=1)

    def _root(self) -> Stream:
        seed = jnp.asarray(self.seed)
        return Stream((seed >> 32).astype(jnp.uint32), seed.astype(jnp.uint32))


class Advance(NamedTuple):
    """The state of a chunk after `spent` more units of work, and the share that is now `done`.

    `rows` are fields that come in pieces, such as a curve. The runner reduces each piece at once
    and joins the pieces along their first axis, so whole curves are never held for every run.
    """

    state: PyTree
    done: float
    spent: int = 1
    rows: Mapping[str, AnyArray] = {}


class Workload(NamedTuple):
    """Rough costs, from which a device is chosen.

    One run takes `core_seconds` on a CPU core. A chunk takes at least `gpu_seconds` on a GPU,
    however narrow, and a full GPU does the work of `cores_per_gpu` cores. Before that, it
    takes `delay` seconds longer than a CPU to start and to compile.
    """

    core_seconds: float
    gpu_seconds: float = 0.0
    cores_per_gpu: float = 100.0
    delay: float = 6.0
    in_float64: bool = True


class Job(abc.ABC):
    """One series of runs, such as one policy on one bandit.

    The three methods are pure. They are called in worker threads under `pinned_settings`, and a
    job must pickle to reach an executor's processes. Every field has the runs on its last axis.
    """

    @property
    @abc.abstractmethod
    def width(self) -> int:
        """Runs in a chunk on a CPU. Bits can vary with it, so it depends on the study alone."""

    @property
    @abc.abstractmethod
    def bytes_per_run(self) -> int:
        """Roughly the working memory of a run in progress."""

    @property
    def workload(self) -> Workload:
        """It is asked for only where there is a GPU. By default, too little to be worth one."""
        return Workload(0.0)

    @functools.cached_property
    def code_digest(self) -> str:
        """Of the user's code when the job was made. The job's methods are called `keyed_by` it."""
        return self.trace_code()

    def trace_code(self) -> str:
        """`digest_of_trace` any user's code in the job, traced now and here."""
        return ""

    @property
    def averaged(self) -> tuple[str, ...]:
        """The fields whose mean and standard error are wanted."""
        return ()

    @property
    def kept(self) -> Mapping[str, int | None]:
        """The fields that are wanted run by run: for how many of the first runs, or None: all."""
        return {}

    @abc.abstractmethod
    def start(self, chunk: Chunk) -> PyTree:
        """The state before any work."""

    def without_surplus(self, state: PyTree, size: int) -> PyTree:
        """Only the chunk's first `size` runs will count, so the rest may be left unfinished."""
        return state

    @abc.abstractmethod
    def advance(self, state: PyTree, effort: int) -> Advance:
        """Do at most `effort` units of work, and wait until they are done.

        The runner scales `effort` so that a call lasts a fraction of a second, which is how Ctrl-C
        gets through. It comes from a clock, so no result may depend on it.
        """

    @abc.abstractmethod
    def finish(self, state: PyTree) -> Mapping[str, AnyArray]:
        """The fields of a chunk whose work is done."""


def _reduced(values: AnyArray, runs: int) -> tuple[AnyArray, AnyArray]:
    values = values[..., :runs].astype(np.float64, copy=False)
    # Measured from the first run, identical runs have a variance of exactly 0.
    shifted = values - values[..., :1]
    offset = shifted.mean(axis=-1, keepdims=True)
    shifted -= offset
    shifted *= shifted
    return values[..., 0] + offset[..., 0], shifted.sum(axis=-1)


_compiled_reduced = compiled(_reduced, static_argnums=1)


class Moments(NamedTuple):
    """The mean of `runs` values, and the sum of their squared deviations from it."""

    runs: int
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, values: AnyArray, runs: int | None = None) -> "Moments":
        """Reduce the first `runs` on the last axis of an array, on the device that holds it."""
        runs = values.shape[-1] if runs is None else runs
        reduce = _reduced if isinstance(values, np.ndarray) else _compiled_reduced
        return cls(runs, *map(np.asarray, reduce(values, runs)))

    @classmethod
    def joined(cls, pieces: Sequence["Moments"]) -> "Moments":
        """Successive pieces of one field, over the same runs."""
        if len(pieces) == 1:
            return pieces[0]
        runs, means, squares = zip(*pieces, strict=True)
        return cls(runs[0], np.concatenate(means), np.concatenate(squares))

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of runs (Chan, Golub and LeVeque's update)."""
        runs = self.runs + other.runs
        step = other.mean - self.mean
        squares = self.squares + other.squares + step**2 * (self.runs * other.runs / runs)
        return Moments(runs, self.mean + step * (other.runs / runs), squares)

    @property
    def standard_error(self) -> Floats:
        """Of the mean. It is NaN for a single run, which says nothing of the spread."""
        if self.runs < 2:
            return np.full_like(self.mean, np.nan)
        return np.sqrt(self.squares / (self.runs * (self.runs - 1)))
