"""One procedure on one bandit, as a job."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxbandit._core.errors import InputError
from jaxbandit._core.types import AnyArray
from jaxbandit._engine.batching import across_runs, per_run, spread
from jaxbandit._engine.compiling import compiled, keyed_by, on_host, runs_on_cpu
from jaxbandit._engine.drivers import DRIVERS, STRETCH, Play, begin, unrecorded, workload_of
from jaxbandit._engine.runner import Advance, Chunk, Job, Workload, width_within
from jaxbandit._engine.step import Match, streams_of
from jaxbandit._engine.streams import BLANK_STREAM, Stream
from jaxbandit._protocol import stopping
from jaxbandit._protocol.agents import as_traced
from jaxbandit._protocol.bandit import Instances, bandit_digest, instances_of, reward_fault
from jaxbandit._protocol.games import Support
from jaxbandit._protocol.stopping import ByProgress, Progress, Stopping
from jaxbandit.bandits import Bandit
from jaxbandit.identification._procedure import Procedure, as_sets, is_one_arm, judged

DRIVER_NAMES = *DRIVERS, "rounds"
_CELLS_IN_CACHE = 4096  # arms × runs
_NARROWEST, _WIDEST = 16, 128  # runs in a block
_BLOCKS = 16  # in a chunk
_GPU_BLOCK = 2**16


class _Runs(NamedTuple):
    """Of a chunk, of which only the first `size` count."""

    play: Play
    instances: Instances
    running: NDArray[np.bool_]
    size: int


@dataclasses.dataclass(frozen=True)
class IdentificationJob(Job):
    """`steps` is a guess at the length of a run, from which a device is chosen."""

    procedure: Procedure
    bandit: Bandit
    cap: int
    shuffle: bool
    steps: float

    def trace_code(self) -> str:
        with on_host():
            return self._agent.trace_code() + bandit_digest(self.bandit)

    @property
    def dtype(self) -> np.dtype:
        return self.bandit.traits.stepping_dtype(self.cap + 1)

    @property
    def averaged(self) -> tuple[str, ...]:
        return "pulls", "shares", "answer_rate", "arm_mean"

    @property
    def kept(self) -> Mapping[str, int | None]:
        names = "pulls_used", "correct", "simple_regret", "status", "answer", "driver"
        return dict.fromkeys(names)

    def _fields(
        self,
        instances: Instances,
        pulls: np.ndarray,
        answers: np.ndarray,
        statuses: np.ndarray,
        driver: str,
    ) -> Mapping[str, AnyArray]:
        """Of the chunk's first runs, which are on the last axis of each array."""
        goal, own = self.procedure.goal, np.s_[..., : len(statuses)]
        chosen, means = as_sets(goal, answers, len(pulls), self.procedure), instances.means[own]
        if instances.order is not None:
            places = instances.order[own].argsort(axis=0)
            pulls = np.take_along_axis(pulls, places, axis=0)
            chosen = np.take_along_axis(chosen, places, axis=0)
        regret, is_right = judged(goal, means, chosen)
        has_stopped, used = statuses == stopping.STOPPED, pulls.sum(axis=0)
        return {
            "pulls": pulls,
            "shares": pulls / used,
            "answer_rate": (chosen & has_stopped).astype(float),
            "arm_mean": means + 0 * pulls,
            "pulls_used": used.astype(np.int64),
            "correct": np.where(has_stopped, is_right, np.nan),
            "simple_regret": regret,
            "status": statuses.astype(np.int8),
            "answer": np.where(is_one_arm(goal), chosen.argmax(axis=0), -1).astype(np.int32),
            "driver": np.full(len(statuses), DRIVER_NAMES.index(driver), np.int8),
        }

    @property
    def _agent(self) -> Stopping:
        return Stopping(self.bandit.n_arms, self.dtype, self.cap, as_traced(self.procedure))

    @property
    def _limits(self) -> Support | None:
        return self.bandit.traits.held_to(self.procedure._limits(self.bandit.traits.support))

    def _instances(self, chunk: Chunk) -> Instances:
        return instances_of(self.bandit, chunk, self.dtype, self._limits, self.shuffle)


class SteppingJob(IdentificationJob):
    """A unit of effort is a stretch of steps for one block.

    A chunk is played in rounds. After each, the runs that go on are gathered into as few blocks as
    hold them, so the cost follows the mean stopping time.
    """

    @property
    def width(self) -> int:
        return _BLOCKS * self._lanes

    @property
    def bytes_per_run(self) -> int:
        return 160 * self._cells

    @property
    def workload(self) -> Workload:
        with on_host():
            return workload_of(self._match(Chunk(np.uint64(0), 0, self.width))[0], self.steps)

    def start(self, chunk: Chunk) -> _Runs:
        match, instances = self._match(chunk)
        play = begin(match, streams_of(chunk), unrecorded(0, self.cap + 1), None)
        return _Runs(play, instances, np.ones(chunk.width, bool), chunk.width)

    def without_surplus(self, state: _Runs, size: int) -> _Runs:
        return state._replace(running=np.arange(len(state.running)) < size, size=size)

    def advance(self, state: _Runs, effort: int) -> Advance:
        t, running = state.play.t, state.running
        lanes = min(len(running), self._lanes if runs_on_cpu() else _GPU_BLOCK)
        blocks = -(-int(running.sum()) // lanes)
        stretches = max(min(effort // blocks, _round_length(t, blocks) // STRETCH), 1)
        until = min(t + stretches * STRETCH, self.cap + 1)  # a run is judged after its last pull
        play = state.play.compacted(running, until, lanes)
        statuses = _statuses(play)
        if (statuses[running] == stopping.BAD_REWARD).any():
            raise reward_fault(self.bandit, self._limits, until)
        if (statuses[running] == stopping.BAD_ARM).any():
            raise sampling_fault(self.procedure, self.bandit.n_arms, until)
        running = running & (statuses == stopping.RUNNING)
        left = running.sum() / state.size * max(1 - until / self.cap, 1e-3)
        return Advance(state._replace(play=play, running=running), 1 - left, blocks * stretches)

    def finish(self, state: _Runs) -> Mapping[str, AnyArray]:
        own, play = np.s_[..., : state.size], state.play
        ends = *_conclusions(self._agent, play.state.mind, play.streams.agent), _statuses(play)
        pulls, answers, statuses = (each[own] for each in jax.device_get(ends))
        return self._fields(state.instances, pulls, answers, statuses, play.driver)

    def _match(self, chunk: Chunk) -> tuple[Match, Instances]:
        instances = self._instances(chunk)
        return Match(instances.game, self._agent, ByProgress()), instances

    @functools.cached_property
    def _cells(self) -> int:
        """The size of a run, in arms of a usual procedure, which has up to 12 numbers for each."""
        n_arms = self.bandit.n_arms
        with on_host(), keyed_by(self.code_digest):
            stats, _ = _first_mind.eval_shape(self._agent, BLANK_STREAM)
        size = sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(stats))
        return max(self.procedure._scratch(n_arms), size // 4 - 2 * n_arms)

    @property
    def _lanes(self) -> int:
        return width_within(_CELLS_IN_CACHE, self._cells, least=_NARROWEST, most=_WIDEST)


_first_mind = jax.jit(Stopping.init)


def _statuses(play: Play) -> NDArray[np.int32]:
    return np.asarray(jax.tree.leaves(play.state.mind.ending.status)[0])


@compiled
def _conclusions(agent: Stopping, mind: Progress, stream: Stream) -> tuple[Array, Array]:
    """Of runs that have ended: their pulls, (K, W), and their answers, (W,) or (K, W)."""

    def of_run(agent: Stopping, mind: Progress, stream: Stream) -> tuple[Array, Array]:
        return mind.stats.counts.astype(float), agent.answer(mind, stream)

    return spread(across_runs(of_run, agent, mind, per_run(stream)), len(stream.low))


def _round_length(t: int, blocks: int) -> int:
    """A longer round gathers less often, but a run that ends idles for half of it."""
    return max(int(6 * math.sqrt(t)), t // 8 if blocks == 1 else 0)


def sampling_fault(procedure: Procedure, n_arms: int, steps: int) -> InputError:
    return InputError(
        f"{procedure!r} chose an arm out of range within the first {steps:,} steps. Its sample "
        f"must return 0 to {n_arms - 1}. For a NaN, `argmax` returns -1."
    )
