"""Stepping: every pull, one after another, for a whole study or to replay one of its runs."""

import dataclasses
import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputTypeError
from jaxbandit._core.types import AnyArray
from jaxbandit._engine.compiling import keyed_by, on_host
from jaxbandit._engine.drivers import STRETCH, Span, begin, workload_of
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Chunk, Plan, Workload, width_within
from jaxbandit._engine.step import Match, streams_of
from jaxbandit._protocol.capabilities import capabilities
from jaxbandit._protocol.feedback import Feedback, with_feedback
from jaxbandit._protocol.games import BanditGame, rewards_of
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit._protocol.tally import ByStatistics, ByTally, Tallied
from jaxbandit._studies.regret.job import SLOTS, RegretJob, Underway, Window, nearest
from jaxbandit._studies.regret.study import Study
from jaxbandit.bandits import Bandit, Environment, RewardTable

_MOST_WAITING, _NARROWEST = 2**22, 16  # pulls in a chunk, and its runs


class SteppingJob(RegretJob):
    method = "step"

    @property
    def dtype(self) -> np.dtype:
        return self.study.bandit.traits.stepping_dtype(self.study.horizon)

    @property
    def width(self) -> int:
        if self._player.plays_alone(4 * self._cells):
            return 1
        waiting = max(self._room, 1) * (1 + self._context_size // 2)
        return width_within(_MOST_WAITING, waiting, least=_NARROWEST, most=super().width)

    @property
    def bytes_per_run(self) -> int:
        """A pull that waits has an arm, a reward, a link and a note, and is copied at a pause."""
        context = self._context_size
        return super().bytes_per_run + (48 + 24 * context) * self._room + 64 * context

    @property
    def workload(self) -> Workload:
        with on_host():
            game = self._instances(Chunk(np.uint64(0), 0, self.width)).game
            return workload_of(self._match(game), self.study.horizon)

    def start(self, chunk: Chunk) -> Underway:
        game, means, _, order = self._instances(chunk)
        window, records = self._window(means), self._blank_records(chunk.width)
        whole = Span(0, int(window.stops[-1]), 0, window)
        play = begin(self._match(game), streams_of(chunk), whole, records)
        return Underway(means, window, play, order=order)

    def _work(self, state: Underway, effort: int) -> tuple[Underway, int]:
        window, t = state.window, state.runs.t
        until = min(int(window.stops[-1]), (t // STRETCH + effort) * STRETCH)
        play, totals = state.runs.advanced(Span(t, until, state.filled, window))
        self._check(nearest(totals), until)
        filled = int(np.searchsorted(window.stops[: window.size], until, side="right"))
        done, stretches = until / self.study.horizon, -(-(until - t) // STRETCH)
        return state._replace(runs=play, filled=filled, done=done, totals=totals), stretches

    def _match(self, game: BanditGame) -> Match:
        bandit, own = self.study.bandit, self.study.record.own
        agent = with_feedback(self._player, self.study.feedback)
        keeps_latest = bool(set(self._curves) - {"arm_pulls"})
        if (
            self.study.is_classical
            and capabilities(self.policy).is_plain
            and not (keeps_latest or own)
        ):
            return Match(game, agent, ByStatistics())
        tallied = Tallied(game, bandit.n_arms, self.dtype, bandit.traits.changes, keeps_latest)
        return Match(tallied, agent, ByTally(own))

    @property
    def _room(self) -> int:
        return self.study.feedback.room(self.study.horizon) if self.study.feedback else 0

    @property
    def _context_size(self) -> int:
        return math.prod(self.study.bandit.traits.context or (0,))


class _ArmLog(SteppingJob):
    """The study's own kernel, on the run's own chunk, is sure to make the same choices.

    With the arms' numbers in place of their gaps, its "regret" grows by the number of the arm
    pulled.
    """

    _in_hindsight = False

    def _window(self, means: Floats, recorded: int = 0) -> Window:
        window = super()._window(means, recorded)
        return dataclasses.replace(window, gaps=np.indices(window.gaps.shape, np.float64)[0])


class _PullLog(SteppingJob):
    """On arms that change, a reward cannot be worked out afterwards, so it is recorded."""

    _curves = "_arm", "_reward"


def replay(
    bandit: Bandit | Environment,
    policy: AnyPolicy,
    horizon: int,
    run: int = 0,
    seed: int = 0,
    *,
    steps: int | None = None,
    shuffle: bool = False,
    batch: int = 1,
    delay: ArrayLike = 0,
) -> pd.DataFrame:
    """Run number `run` of `simulate(..., method="step")` on a CPU, with the same arguments.

    The frame has a row for each t from 1 to `steps` (by default the horizon), with the `arm`
    pulled, its `reward`, and the `regret` so far.

    >>> import jaxbandit as jb
    >>> sure = jb.bandits.Bernoulli([0.0, 1.0], names=["old", "new"])
    >>> jb.replay(sure, jb.policies.ETC(m=1), horizon=4).arm.tolist()
    ['old', 'new', 'new', 'new']
    """
    if not isinstance(policy, AnyPolicy):
        raise InputTypeError(f"policy must be one policy, such as UCB(), got {policy!r}")
    study = Study.checked(bandit, [policy], horizon, [], shuffle)
    steps = checks.integer("steps", study.horizon if steps is None else steps, most=study.horizon)
    plan = Plan(runs=checks.integer("run", run, least=0) + 1, seed=seed, device="cpu")
    require_memory(100 * steps, f"A replay of {steps:,} steps", "lower steps")
    times = np.arange(1, steps + 1)
    study = study._replace(times=times, feedback=Feedback.checked(batch, delay))
    kind = _PullLog if study.bandit.traits.changes else _ArmLog
    job = kind(policy.scaled_to(study.bandit).for_study(study.bandit, study.horizon), study)
    lane = (plan.runs - 1) % job.width
    chunk = Chunk(np.uint64(plan.seed), plan.runs - 1 - lane, job.width)
    with on_host(), keyed_by(job.code_digest):
        state = job.start(chunk)
        pulls = (_recorded if study.bandit.traits.changes else _worked_out)(job, state, lane)
    arm = pulls["arm"] if state.order is None else state.order[pulls["arm"], lane]
    columns = pulls | {"arm": np.array(study.bandit.names)[arm]}
    return pd.DataFrame(columns, index=pd.Index(times, name="t"))


def _windows(job: SteppingJob, state: Underway) -> Iterator[Mapping[str, AnyArray]]:
    for _ in range(0, len(job.study.times), SLOTS):
        state, _, _, rows = job.advance(state, effort=SLOTS)
        yield rows


def _recorded(job: SteppingJob, state: Underway, lane: int) -> dict[str, np.ndarray]:
    names = "_arm", "_reward", "regret"
    windows = [np.array([rows[name][:, lane] for name in names]) for rows in _windows(job, state)]
    arm, reward, regret = np.hstack(windows)
    return {"arm": arm.astype(int), "reward": reward, "regret": regret}


def _worked_out(job: SteppingJob, state: Underway, lane: int) -> dict[str, np.ndarray]:
    bandit, times = job.study.bandit, job.study.times
    game, stream = state.runs.match.game, state.runs.streams.game
    game = game.game if isinstance(game, Tallied) else game
    arms, rewards, logged = [], [], np.zeros((1, job.width))
    for number, rows in enumerate(_windows(job, state)):
        logged = np.concatenate([logged[-1:], rows["regret"]])
        pulled = np.resize(np.diff(logged, axis=0).astype(np.int32), (SLOTS, job.width))
        paid = rewards_of(game, stream, number * SLOTS + np.arange(SLOTS), pulled)
        arms.append(pulled[:, lane].copy())
        rewards.append(np.asarray(paid)[:, lane].astype(np.float64))
    arm, reward = np.concatenate(arms)[: len(times)], np.concatenate(rewards)[: len(times)]
    means = np.broadcast_to(state.means, (bandit.n_arms, job.width))[:, lane]
    if isinstance(bandit, RewardTable):
        regret = bandit.best_totals[times - 1] - reward.cumsum()
    else:
        regret = (means.max() - means)[arm].cumsum()
    return {"arm": arm, "reward": reward, "regret": regret}
