"""One procedure on one bandit, as a job. A unit of effort is a stretch of steps for one block.

A chunk is played in rounds. After each, the runs that go on are gathered into as few blocks as
hold them, so the cost follows the mean stopping time.
"""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxbandit import step
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import AnyArray
from jaxbandit.bandits import Bandit
from jaxbandit.bandits._internal import World
from jaxbandit.identification._goal import as_sets, is_one_arm, judged
from jaxbandit.identification._procedure import Procedure
from jaxbandit.montecarlo import (
    Advance,
    Chunk,
    Job,
    Workload,
    on_host,
    runs_on_cpu,
    under,
    width_within,
)
from jaxbandit.step import DRIVERS, STRETCH, Game, Play, Rules, stopping

_CELLS_IN_CACHE = 4096  # arms × runs
_NARROWEST, _WIDEST = 16, 128  # runs in a block
_BLOCKS = 16  # in a chunk
_GPU_BLOCK = 2**16
_FIRST_STATE = jax.jit(stopping.first_state, static_argnames=("n_arms", "dtype"))


class State(NamedTuple):
    """`order` is that of the arms in each run, if they are shuffled. Only `size` runs count."""

    play: Play
    means: Floats
    order: np.ndarray | None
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

    def current_edition(self) -> str:
        with on_host():
            own = step.procedure_edition(self._game, step.as_traced(self.procedure), self.cap)
        return own + self.bandit._current_edition()

    @property
    def dtype(self) -> np.dtype:
        return self.bandit._stepping_dtype(self.cap + 1)

    @property
    def width(self) -> int:
        return _BLOCKS * self._lanes

    @property
    def bytes_per_run(self) -> int:
        return 160 * self._cells

    @property
    def workload(self) -> Workload:
        with on_host():
            world = self.bandit._instances(Chunk(np.uint64(0), 0, self.width), self.dtype)
            return step.workload(self._game, self._rules(world.sampler), self.steps)

    @property
    def averaged(self) -> tuple[str, ...]:
        return "pulls", "shares", "answer_rate", "arm_mean"

    @property
    def kept(self) -> Mapping[str, int | None]:
        names = "pulls_used", "correct", "simple_regret", "status", "answer", "driver"
        return dict.fromkeys(names)

    def start(self, chunk: Chunk) -> State:
        sampler, means = self.bandit._instances(chunk, self.dtype)
        order = step.arm_order(chunk, len(means)) if self.shuffle else None
        if order is not None:
            sampler, _ = step.shuffled(sampler, means, order)
        span, streams = step.unrecorded(0, self.cap + 1), step.streams_of(chunk)
        play = step.begin(self._game, self._rules(sampler), streams, span, None)
        return State(play, means, order, np.ones(chunk.width, bool), chunk.width)

    def without_surplus(self, state: State, size: int) -> State:
        return state._replace(running=np.arange(len(state.running)) < size, size=size)

    def advance(self, state: State, effort: int) -> Advance:
        t, running = state.play.t, state.running
        lanes = min(len(running), self._lanes if runs_on_cpu() else _GPU_BLOCK)
        blocks = -(-int(running.sum()) // lanes)
        stretches = max(min(effort // blocks, _round_length(t, blocks) // STRETCH), 1)
        until = min(t + stretches * STRETCH, self.cap + 1)  # a run is judged after its last pull
        play = step.compacted(state.play, running, until, lanes)
        statuses = step.statuses(play)
        if (statuses[running] == stopping.BAD_REWARD).any():
            raise step.reward_fault(self.bandit, until)
        if (statuses[running] == stopping.BAD_ARM).any():
            raise sampling_fault(self.procedure, self.bandit.n_arms, until)
        running = running & (statuses == stopping.RUNNING)
        left = running.sum() / state.size * max(1 - until / self.cap, 1e-3)
        return Advance(state._replace(play=play, running=running), 1 - left, blocks * stretches)

    def finish(self, state: State) -> Mapping[str, AnyArray]:
        goal, own = self.procedure.goal, np.s_[..., : state.size]
        pulls, answers = (each[own] for each in step.conclusions(state.play))
        chosen = as_sets(goal, answers, len(pulls), self.procedure)
        if state.order is not None:
            places = state.order[own].argsort(axis=0)
            pulls, chosen = (np.take_along_axis(x, places, axis=0) for x in (pulls, chosen))
        means, statuses = state.means[own], step.statuses(state.play)[own]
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
            "driver": np.full(state.size, list(DRIVERS).index(state.play.driver), np.int8),
        }

    @property
    def _game(self) -> Game:
        return Game(self.bandit.n_arms, self.dtype, stops=True)

    def _rules(self, sampler: World) -> Rules:
        return Rules(sampler, step.as_traced(self.procedure), self.cap)

    @functools.cached_property
    def _cells(self) -> int:
        """The size of a run, in arms of a usual procedure, which has up to 12 numbers for each."""
        n_arms, procedure = self.bandit.n_arms, step.as_traced(self.procedure)
        with on_host(), under(self.edition):
            stats, _ = _FIRST_STATE.eval_shape(procedure, n_arms, self.cap, self.dtype)
        size = sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(stats))
        return max(self.procedure._scratch(n_arms), size // 4 - 2 * n_arms)

    @property
    def _lanes(self) -> int:
        return width_within(_CELLS_IN_CACHE, self._cells, least=_NARROWEST, most=_WIDEST)


def _round_length(t: int, blocks: int) -> int:
    """A longer round gathers less often, but a run that ends idles for half of it."""
    return max(int(6 * math.sqrt(t)), t // 8 if blocks == 1 else 0)


def sampling_fault(procedure: Procedure, n_arms: int, steps: int) -> InputError:
    return InputError(
        f"{procedure!r} chose an arm out of range within the first {steps:,} steps. Its sample "
        f"must return 0 to {n_arms - 1}. For a NaN, `argmax` returns -1."
    )
