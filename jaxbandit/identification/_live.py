"""`run`: one procedure on a user's instrument."""

import dataclasses
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.parameters import Textbook
from jaxbandit._engine.compiling import compiled, keyed_by, on_host
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.step import Noise, streams_of
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol import stopping
from jaxbandit._protocol.agents import as_traced
from jaxbandit._protocol.games import Support
from jaxbandit._protocol.stopping import Progress, Stopping
from jaxbandit.identification._fixed_confidence import FixedConfidence
from jaxbandit.identification._job import sampling_fault
from jaxbandit.identification._procedure import CAVEATS, Procedure, Status, as_sets, is_one_arm
from jaxbandit.identification._simulate import checked_cap, prepared_for

_FLOAT = np.dtype("f8")
_LARGEST = 1e100  # whose square stays finite
_REPEATS = 8  # which show a sigma that is three times too small, nearly always
_FALSE_ALARM = 0.002


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What `identification.run` returns.

    `answer` is an arm, or a tuple of arms if the goal is a set. Unless `status` is `STOPPED`, it is
    only the best guess so far. `arms` and `rewards` list the pulls in order, and `guarantee` is as
    in `IdentificationResult`, or "contradicted".
    """

    answer: int | tuple[int, ...]
    status: Status
    arms: NDArray[np.int64]
    rewards: Floats
    n_arms: int
    guarantee: str

    @property
    def pulls_used(self) -> int:
        """The pulls in all."""
        return len(self.arms)

    @property
    def pulls(self) -> NDArray[np.int64]:
        """Of each arm, shape (K,)."""
        return np.bincount(self.arms, minlength=self.n_arms)

    @property
    def means(self) -> Floats:
        """Of each arm's rewards, shape (K,), and NaN for an arm with none."""
        sums, pulls = np.bincount(self.arms, self.rewards, self.n_arms), self.pulls
        return sums / np.where(pulls, pulls, np.nan)

    def __repr__(self) -> str:
        caveat = f"; {CAVEATS[self.guarantee]}" if self.guarantee in CAVEATS else ""
        facts = f"answer {self.answer}, {self.pulls_used:,} pulls, status {self.status.name}"
        return f"Run({facts}{caveat})"


def run(
    procedure: Procedure,
    measure: Callable[[int], float],
    n_arms: int,
    seed: int = 0,
    *,
    cap: int | None = None,
    resume: Run | None = None,
) -> Run:
    """Identify among real things: `measure(arm)` returns one new reward of an arm, from 0 to K − 1.

    It makes at most `cap` pulls, by default 10⁶ or a fixed budget's own, and warns if it gets
    there. If it is interrupted, or `measure` fails, the exception has the pulls so far as its
    attribute `run`. Pass that, or a capped run, as `resume` with the same procedure and seed, and
    nothing is measured twice.

    The Gaussian family needs its `sigma`. A run that stops before it has eight repeats makes those
    too. If the repeats are noisier than `sigma` allows, the `guarantee` is "contradicted".

    >>> from jaxbandit import identification
    >>> identification.run(identification.TopTwo(delta=0.01), lambda arm: arm == 2, n_arms=3).answer
    2
    """
    if not isinstance(procedure, Procedure):
        raise InputTypeError(f"procedure must be one such as TopTwo(delta=0.05), got {procedure!r}")
    if not callable(measure):
        raise InputTypeError(f"measure must be a function of the arm, got {measure!r}")
    if resume is not None and not isinstance(resume, Run):
        raise InputTypeError(f"resume must be a Run, got {type(resume).__name__}")
    if isinstance(sigma := _sigma_of(procedure), Textbook):
        raise InputError(
            f"{type(procedure).__name__} needs sigma, the deviation of one measurement, as its "
            "guarantee rests on it. Measure one arm some twenty times, and give a generous value."
        )
    n_arms, cap = checks.integer("n_arms", n_arms), procedure._cap(checked_cap(cap))
    seed = checks.seed(seed)
    require_memory(256 * procedure._scratch(n_arms), "The run", "lower n_arms")
    session = _Session(prepared_for(procedure, n_arms, cap, None), n_arms, cap, seed)
    if resume is not None:
        session.replay(resume)
    try:
        while session.is_running:
            session.learn(_measured(measure, session.arm, procedure))
        if session.status == stopping.BAD_ARM:
            raise sampling_fault(procedure, n_arms, len(session.arms) + 1)
    except BaseException as error:
        vars(error)["run"] = session.concluded(Status.INTERRUPTED)
        error.add_note("The pulls so far are this error's `run`: pass it as `resume` to go on.")
        raise
    if session.status == Status.CAPPED:
        warn(
            f"{procedure!r} reached the cap of {cap:,} pulls, so its answer is only a guess. To go "
            "on, pass this run as resume, with a higher cap."
        )
    found = session.concluded(Status(session.status))
    if found.guarantee == "contradicted":
        warn(
            f"The measurements are noisier than sigma={sigma:g}, so the answer of {procedure!r} "
            "has no guarantee. Run it again with a larger sigma."
        )
    return found


def _sigma_of(procedure: Procedure) -> float | None:
    is_gaussian = isinstance(procedure, FixedConfidence) and procedure.family == "gaussian"
    return vars(procedure)["sigma"] if is_gaussian else None


def _are_noisier(arms: NDArray[np.int64], rewards: Floats, sigma: float) -> bool:
    """By a χ² test of each arm's repeats, and of all of them together."""
    pulls = np.bincount(arms)
    means = np.bincount(arms, rewards) / np.maximum(pulls, 1)
    squares, freedom = (
        np.bincount(arms, ((rewards - means[arms]) / sigma) ** 2),
        np.maximum(pulls - 1, 0),
    )
    each = special.chdtrc(freedom[pulls > 1], squares[pulls > 1])
    together = special.chdtrc(max(freedom.sum(), 1), squares.sum())
    return bool(min(each.min(initial=1) * max(len(each), 1), together) < _FALSE_ALARM / 2)


def _measured(measure: Callable[[int], object], arm: int, procedure: Procedure) -> float:
    value = checks.array(f"measure({arm})", measure(arm), -_LARGEST, _LARGEST)
    if value.size != 1:
        raise InputError(f"measure({arm}) returned shape {value.shape}: return one number")
    if objection := procedure._objection(Support.of(value)):
        raise InputError(
            f"measure({arm}) returned {value.item()!r}, but {procedure!r} {objection}."
        )
    return value.item()


class _Session:
    """A run between two pulls. JAX's settings are pinned only here, not around the instrument."""

    def __init__(self, procedure: Procedure, n_arms: int, cap: int, seed: int) -> None:
        self._procedure, self._n_arms, self._cap = procedure, n_arms, cap
        self._agent = Stopping(n_arms, _FLOAT, cap, as_traced(procedure))
        self.arm: int = 0
        self.arms: list[int] = []
        self.rewards: list[float] = []
        with on_host():
            self._code_digest = self._agent.trace_code()
            streams = streams_of(Chunk(np.uint64(seed), 0, 1))
        self._stream = Stream(*(np.asarray(words)[0] for words in streams.agent))
        self._take(_begin)

    @property
    def is_running(self) -> bool:
        """A few pulls can pass for evidence if `sigma` is too small, and only repeats show that."""
        if self.status != stopping.STOPPED or _sigma_of(self._procedure) is None:
            return self.status == stopping.RUNNING
        return len(self.arms) < min(len(set(self.arms)) + _REPEATS, self._cap)

    def learn(self, reward: float) -> None:
        self.arms.append(self.arm)
        self.rewards.append(reward)
        if self.status == stopping.RUNNING:
            self._take(_go_on, self._state, self.arm, reward, len(self.arms))
        if self.status == stopping.STOPPED:
            self.arm = len(self.arms) % self._n_arms

    def replay(self, earlier: Run) -> None:
        for arm, reward in zip(earlier.arms.tolist(), earlier.rewards.tolist(), strict=True):
            if not self.is_running or arm != self.arm or earlier.n_arms != self._n_arms:
                raise InputError(
                    f"resume departs from this run after {len(self.arms):,} pulls: give the "
                    "procedure, n_arms and seed that made it, and a cap that is no lower"
                )
            self.learn(reward)

    def concluded(self, status: Status) -> Run:
        goal, n_arms = self._procedure.goal, self._n_arms
        with on_host(), keyed_by(self._code_digest):
            found = np.asarray(_answer(self._agent, self._state, self._stream))
        arms = np.flatnonzero(as_sets(goal, found[..., None], n_arms, self._procedure)).tolist()
        made = np.array(self.arms[: len(self.rewards)], np.int64), np.array(self.rewards)
        answer = arms[0] if is_one_arm(goal) else tuple(arms)
        sigma, guarantee = _sigma_of(self._procedure), self._procedure._guarantee(None)
        is_contradicted = sigma is not None and len(self.rewards) and _are_noisier(*made, sigma)
        return Run(answer, status, *made, n_arms, "contradicted" if is_contradicted else guarantee)

    def _take(self, kernel: Callable[..., tuple[Progress, Array]], *arguments: object) -> None:
        with on_host(), keyed_by(self._code_digest):
            self._state, arm = kernel(self._agent, self._stream, *arguments)
            self.status, self.arm = int(self._state.ending.status), int(arm)


def _act(agent: Stopping, stream: Stream, mind: Progress, t: Array) -> tuple[Progress, Array]:
    no_ties = jnp.zeros(0)  # a procedure breaks its own, with the step's key
    return agent.act(mind, None, t, Noise(stream.at(t), no_ties))


@compiled
def _begin(agent: Stopping, stream: Stream) -> tuple[Progress, Array]:
    return _act(agent, stream, agent.init(stream), jnp.int64(0))


@compiled
def _go_on(
    agent: Stopping, stream: Stream, mind: Progress, arm: Array, reward: Array, t: Array
) -> tuple[Progress, Array]:
    mind = agent.learn(mind, None, arm.astype(np.int32), reward.astype(_FLOAT), t)
    return _act(agent, stream, mind, t)


_answer = compiled(Stopping.answer)
