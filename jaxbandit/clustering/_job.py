"""One procedure on one set of arms as a job, and its error under the best relabelling."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core.errors import InputError
from jaxbandit._core.types import AnyArray, PyTree
from jaxbandit._core.users_code import is_ours
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.runner import Advance, Chunk, Job, Workload, width_within
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._arms import Arms, Sampler
from jaxbandit.clustering._procedure import Procedure, check_progress, procedure_digest

_ORDER, _PROCEDURE, _PULLS = range(3)  # channels of a run's stream
_CORE_SECONDS_PER_CELL = 1.5e-8  # in one pass over the arms
_GPU_SECONDS_PER_PASS = 0.02
_CELLS_IN_BATCH, _CELLS_IN_CHUNK = 2**11, 2**19  # runs × arms × dimensions


def misplaced(labels: ArrayLike, truth: ArrayLike) -> NDArray[np.bool_]:
    """Which arms are in the wrong group, once the groups are matched one to one at best.

    The matching is exact for any number of groups, and the two sides may have different numbers.
    Labels are any numbers or texts, of shape (n_arms,).

    >>> misplaced([1, 1, 0, 0, 0], ["a", "a", "a", "b", "b"]).tolist()
    [False, False, True, False, False]
    """
    labels, truth = np.asarray(labels), np.asarray(truth)
    if labels.ndim != 1 or labels.shape != truth.shape or not len(labels):
        raise InputError(
            f"labels has shape {labels.shape} and truth {truth.shape}: give two flat, equal lists"
        )
    found, true = (np.unique(each, return_inverse=True)[1] for each in (labels, truth))
    partner = np.full(found.max() + 1, -1)
    rows, columns, _ = _matching(found, true)
    partner[rows] = columns
    return partner[found] != true


def error(labels: ArrayLike, truth: ArrayLike) -> float:
    """The share of arms that are `misplaced`.

    >>> error([1, 1, 0, 0, 0], [0, 0, 0, 1, 1])
    0.2
    """
    return float(misplaced(labels, truth).mean())


def errors(labels: NDArray[np.int64], truth: NDArray[np.int64]) -> NDArray[np.float64]:
    """The `error` of each row of (runs, n_arms), without its cost for each call."""
    n_arms = labels.shape[1]
    if labels.min() < 0 or labels.max() >= n_arms:
        labels = np.array([np.unique(row, return_inverse=True)[1] for row in labels])
    right = np.array([_matching(*pair)[2] for pair in zip(labels, truth, strict=True)])
    return (n_arms - right) / n_arms


def _matching(found: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    from scipy.optimize import linear_sum_assignment

    height, width = found.max() + 1, true.max() + 1
    table = np.bincount(found * width + true, minlength=height * width).reshape(height, width)
    rows, columns = linear_sum_assignment(table, maximize=True)
    return rows, columns, table[rows, columns].sum()


# One procedure on one set of arms, as a job for the runner.
#
# A chunk is worked through in batches, each small enough to stay in a CPU's cache.


class _Layout(NamedTuple):
    dim: int
    batch: int
    dtype: np.dtype


class _Tally(NamedTuple):
    """A kernel cannot raise, so a run also keeps what would show a fault."""

    pulls: Array
    rounds: Array
    least_request: Array
    is_spoilt: Array  # by a measurement that is NaN or infinite


class _Run(NamedTuple):
    state: PyTree
    tally: _Tally


class _Record(NamedTuple):
    labels: Array
    status: Array
    tally: _Tally


class _Progress(NamedTuple):
    first: Array  # of the batch under way
    runs: _Run
    records: _Record


def _batched(function: Callable[..., PyTree], batch: int) -> Callable[..., PyTree]:
    """`vmap`, except that a single run keeps its branches and its in-place updates."""
    if batch > 1:
        return jax.vmap(function)

    def single(*arguments: PyTree) -> PyTree:
        return jax.tree.map(lambda x: x[None], function(*jax.tree.map(lambda x: x[0], arguments)))

    return single


def _begin(procedure: Procedure, n_arms: int, layout: _Layout, stream: Stream) -> _Run:
    def narrowed(leaf: Array) -> Array:
        leaf = jnp.asarray(leaf)
        return leaf.astype(layout.dtype) if leaf.dtype == jnp.float64 else leaf

    state = procedure.init(n_arms, layout.dim, stream.at(0, _PROCEDURE).keys())
    zero = jnp.zeros((), int)
    tally = _Tally(jnp.zeros(n_arms, int), zero, zero, jnp.asarray(False))
    return _Run(jax.tree.map(narrowed, state), tally)


def _rounds(
    procedure: Procedure, sampler: Sampler, effort: Array, run: _Run, stream: Stream, order: Array
) -> _Run:
    procedure = procedure._in_order(order)

    def play(run: _Run) -> _Run:
        pulls, rounds, least, is_spoilt = run.tally
        counts = jnp.asarray(procedure.request(run.state), int)
        sums, squares = sampler.pull(stream.at(rounds, _PULLS), order, jnp.maximum(counts, 0))
        state = procedure.update(run.state, sums, squares)
        least = jnp.minimum(least, counts.min())
        is_spoilt |= ~jnp.isfinite(squares).all()
        return _Run(state, _Tally(pulls + counts, rounds + 1, least, is_spoilt))

    def goes_on(run: _Run) -> Array:
        return jnp.logical_not(procedure.done(run.state)) & (run.tally.rounds < until)

    until = run.tally.rounds + effort
    return lax.while_loop(goes_on, play, run)


def _record(procedure: Procedure, run: _Run) -> _Record:
    labels, status = procedure.labels(run.state), procedure.status(run.state)
    return _Record(jnp.asarray(labels, int), jnp.asarray(status, jnp.int8), run.tally)


def _advance(
    procedure: Procedure,
    sampler: Sampler,
    streams: Stream,
    orders: Array,
    progress: _Progress | None,
    effort: Array,
    layout: _Layout,
) -> tuple[_Progress, Array]:
    (width, n_arms), batch = orders.shape, layout.batch
    begin = _batched(lambda stream: _begin(procedure, n_arms, layout, stream), batch)
    record = _batched(lambda run: _record(procedure, run), batch)

    def own(whole: PyTree, first: Array) -> PyTree:
        return jax.tree.map(lambda x: lax.dynamic_slice_in_dim(x, first, batch), whole)

    if progress is None:
        runs = begin(own(streams, jnp.zeros((), int)))
        shapes = jax.eval_shape(record, runs)
        records = jax.tree.map(lambda x: jnp.zeros((width, *x.shape[1:]), x.dtype), shapes)
        return _Progress(jnp.zeros((), int), runs, records), effort

    def work(carry: tuple[_Progress, Array]) -> tuple[_Progress, Array]:
        (first, runs, records), left = carry
        play = _batched(lambda *each: _rounds(procedure, sampler, left, *each), batch)
        after = play(runs, *own((streams, orders), first))
        left -= jnp.maximum((after.tally.rounds - runs.tally.rounds).max(), 1)
        records = jax.tree.map(
            lambda whole, part: lax.dynamic_update_slice_in_dim(whole, part, first, 0),
            records,
            record(after),
        )
        over = _batched(lambda run: jnp.asarray(procedure.done(run.state)), batch)(after).all()
        first = jnp.where(over, first + batch, first)
        after = lax.cond(over, lambda: begin(own(streams, first)), lambda: after)
        return _Progress(first, after, records), left

    return lax.while_loop(
        lambda carry: (carry[0].first < width) & (carry[1] > 0), work, (progress, effort)
    )


def _lots(chunk: Chunk, n_arms: int) -> tuple[Stream, Array]:
    """Each run's stream, and the number of each arm behind random leading bits."""
    streams, arms = chunk.streams(), jnp.arange(n_arms, dtype=jnp.uint32)
    bits = jax.vmap(lambda stream: stream.at(arms, _ORDER))(streams).as_uint64()
    return streams, bits & ~_arm_bits(n_arms) | arms[None]


def _arm_bits(n_arms: int) -> np.uint64:
    return np.uint64(2 ** n_arms.bit_length() - 1)


_advance_kernel = compiled(_advance, static_argnames="layout")
_lots_kernel = compiled(_lots, static_argnames="n_arms")


class _State(NamedTuple):
    inputs: tuple[PyTree, ...]
    orders: np.ndarray
    layout: _Layout
    progress: _Progress


@dataclasses.dataclass(frozen=True)
class ClusteringJob(Job):
    """A unit of effort is one round of one batch."""

    procedure: Procedure
    arms: Arms
    keeps_runs: bool = False

    @property
    def dtype(self) -> np.dtype:
        """A user's procedure gets float64, which any constant in it will agree with."""
        built_in = is_ours(type(self.procedure))
        modest = (getattr(self.procedure, "budget", None) or 0) <= 10**4 * self.arms.n_arms
        return np.dtype("f4" if built_in and modest and self.arms._suits_float32() else "f8")

    @property
    def width(self) -> int:
        scale = 8 if self.procedure._is_light else 1
        return width_within(scale * _CELLS_IN_CHUNK, self._cells, most=scale * 64)

    @property
    def bytes_per_run(self) -> int:
        n, dim, groups = self.arms.n_arms, self.arms.dim, getattr(self.procedure, "n_groups", 1)
        return 8 * (8 * n * dim + 4 * min(n, dim) ** 2 + 16 * n * groups + 2 * groups**2 * dim)

    @property
    def workload(self) -> Workload:
        """A GPU gains less here, as it is slow at small eigenproblems."""
        n, dim = self.arms.n_arms, self.arms.dim
        passes = 1 if self.procedure._is_light else 30 + min(n, dim) / 4
        seconds = n * dim * passes * _CORE_SECONDS_PER_CELL
        return Workload(seconds, passes * _GPU_SECONDS_PER_PASS, cores_per_gpu=30)

    @property
    def kept(self) -> Mapping[str, int | None]:
        runs = None if self.keeps_runs else 1
        return {"error": None, "pulls_used": None, "status": None, "labels": runs, "pulls": runs}

    def trace_code(self) -> str:
        own = procedure_digest(self.procedure, self.arms.n_arms, self.arms.dim)
        return own + self.arms._trace_code()

    def start(self, chunk: Chunk) -> _State:
        streams, lots = _lots_kernel(chunk, self.arms.n_arms)
        # NumPy sorts many times faster than XLA does on a CPU.
        orders = (np.sort(np.asarray(lots)) & _arm_bits(self.arms.n_arms)).astype(np.int32)
        on_cpu = lots.device.platform == "cpu"
        batch = width_within(_CELLS_IN_BATCH, self._cells, most=16) if on_cpu else chunk.width
        layout = _Layout(self.arms.dim, batch, self.dtype)
        inputs = self.procedure, self.arms._sampler(self.dtype), streams, orders
        return _State(inputs, orders, layout, _advance_kernel(*inputs, None, 0, layout)[0])

    def advance(self, state: _State, effort: int) -> Advance:
        progress, left = _advance_kernel(*state.inputs, state.progress, effort, state.layout)
        pulls, rounds, least, is_spoilt = map(np.asarray, progress.records.tally)
        if is_spoilt.any():
            raise InputError(
                f"A measurement of {self.arms!r} was NaN or infinite: mend the sampler"
            )
        check_progress(self.procedure, least, pulls.sum(axis=1), rounds)
        done = int(progress.first) / len(state.orders)
        return Advance(state._replace(progress=progress), done, effort - int(left))

    def finish(self, state: _State) -> Mapping[str, AnyArray]:
        labels, status, (pulls, *_) = jax.device_get(state.progress.records)
        places = state.orders[: None if self.keeps_runs else 1].argsort(axis=1)
        return {
            "error": errors(labels, self.arms.labels[state.orders]),
            "pulls_used": pulls.sum(axis=1),
            "status": status,
            "labels": np.take_along_axis(labels[: len(places)], places, axis=1).T,
            "pulls": np.take_along_axis(pulls[: len(places)], places, axis=1).T,
        }

    @property
    def _cells(self) -> int:
        return self.arms.n_arms * self.arms.dim
