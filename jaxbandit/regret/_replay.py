"""One run of a study, pull by pull."""

import dataclasses
from collections.abc import Iterator, Mapping

import jax
import numpy as np
import pandas as pd
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks, montecarlo
from jaxbandit._checks import Floats
from jaxbandit._errors import InputTypeError
from jaxbandit._types import AnyArray
from jaxbandit.bandits import Bandit, Environment, RewardTable
from jaxbandit.bandits._internal import Sampler
from jaxbandit.batching import PerRun, across_runs, per_run
from jaxbandit.montecarlo import Chunk, Stream, compiled
from jaxbandit.policies._internal import AnyPolicy
from jaxbandit.regret._job import State
from jaxbandit.regret._stepping import SteppingJob
from jaxbandit.regret._study import Study
from jaxbandit.regret._window import SLOTS, Window
from jaxbandit.step import Feedback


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
    steps = _checks.integer("steps", study.horizon if steps is None else steps, most=study.horizon)
    plan = montecarlo.Plan(runs=_checks.integer("run", run, least=0) + 1, seed=seed, device="cpu")
    montecarlo.require_memory(100 * steps, f"A replay of {steps:,} steps", "lower steps")
    times = np.arange(1, steps + 1)
    study = study._replace(times=times, feedback=Feedback.checked(batch, delay))
    kind = _PullLog if study.bandit._changes else _ArmLog
    job = kind(policy._scaled_to(study.bandit)._facing(study.bandit, study.horizon), study)
    lane = (plan.runs - 1) % job.width
    chunk = Chunk(np.uint64(plan.seed), plan.runs - 1 - lane, job.width)
    with montecarlo.on_host(), montecarlo.under(job.edition):
        state = job.start(chunk)
        pulls = (_recorded if study.bandit._changes else _worked_out)(job, state, lane)
    arm = pulls["arm"] if state.order is None else state.order[pulls["arm"], lane]
    columns = pulls | {"arm": np.array(study.bandit.names)[arm]}
    return pd.DataFrame(columns, index=pd.Index(times, name="t"))


def _windows(job: SteppingJob, state: State) -> Iterator[Mapping[str, AnyArray]]:
    for _ in range(0, len(job.study.times), SLOTS):
        state, _, _, rows = job.advance(state, effort=SLOTS)
        yield rows


def _recorded(job: SteppingJob, state: State, lane: int) -> dict[str, np.ndarray]:
    names = "_arm", "_reward", "regret"
    windows = [np.array([rows[name][:, lane] for name in names]) for rows in _windows(job, state)]
    arm, reward, regret = np.hstack(windows)
    return {"arm": arm.astype(int), "reward": reward, "regret": regret}


def _worked_out(job: SteppingJob, state: State, lane: int) -> dict[str, np.ndarray]:
    bandit, times = job.study.bandit, job.study.times
    sampler, stream = state.runs.rules.world, state.runs.streams.rewards
    arms, rewards, logged = [], [], np.zeros((1, job.width))
    for number, rows in enumerate(_windows(job, state)):
        logged = np.concatenate([logged[-1:], rows["regret"]])
        pulled = np.resize(np.diff(logged, axis=0).astype(np.int32), (SLOTS, job.width))
        paid = _rewards(sampler, stream, number * SLOTS + np.arange(SLOTS), pulled)
        arms.append(pulled[:, lane].copy())
        rewards.append(np.asarray(paid)[:, lane].astype(np.float64))
    arm, reward = np.concatenate(arms)[: len(times)], np.concatenate(rewards)[: len(times)]
    means = np.broadcast_to(state.means, (bandit.n_arms, job.width))[:, lane]
    if isinstance(bandit, RewardTable):
        regret = bandit._best_total(times, means)[0] - reward.cumsum()
    else:
        regret = (means.max() - means)[arm].cumsum()
    return {"arm": arm, "reward": reward, "regret": regret}


@compiled
def _rewards(sampler: Sampler, stream: Stream, steps: Array, arms: Array) -> Array:
    def paid(sampler: Sampler, stream: Stream, steps: Array, arms: Array) -> Array:
        return jax.lax.map(lambda step: sampler.reward(*step), (sampler.noise(stream, steps), arms))

    return across_runs(paid, sampler, per_run(stream), steps, PerRun(arms)).values
