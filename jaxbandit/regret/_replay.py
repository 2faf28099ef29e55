"""One run of a study, pull by pull."""

import jax
import numpy as np
import pandas as pd
from jax import Array

from jaxbandit import _checks, montecarlo
from jaxbandit._checks import Floats
from jaxbandit.bandits import Bandit, RewardTable
from jaxbandit.bandits._internal import Sampler
from jaxbandit.batching import PerRun, across_runs, per_run
from jaxbandit.montecarlo import Chunk, Stream, compiled
from jaxbandit.policies import Policy
from jaxbandit.regret._stepping import SteppingJob
from jaxbandit.regret._study import Study
from jaxbandit.regret._window import SLOTS, Window


class _ArmLog(SteppingJob):
    """The study's own kernel, on the run's own chunk, is sure to make the same choices.

    With the arms' numbers in place of their gaps, its "regret" grows by the number of the arm
    pulled.
    """

    _in_hindsight = False

    def _window(self, means: Floats, recorded: int = 0) -> Window:
        window = super()._window(means, recorded)
        return window._replace(gaps=np.indices(window.gaps.shape, np.float64)[0])


def replay(
    bandit: Bandit,
    policy: Policy,
    horizon: int,
    run: int = 0,
    seed: int = 0,
    *,
    steps: int | None = None,
    shuffle: bool = False,
) -> pd.DataFrame:
    """Run number `run` of `simulate(..., method="step")` on a CPU, with the same arguments.

    The frame has a row for each t from 1 to `steps` (by default the horizon), with the `arm`
    pulled, its `reward`, and the `regret` so far.

    >>> import jaxbandit as jb
    >>> sure = jb.bandits.Bernoulli([0.0, 1.0], names=["old", "new"])
    >>> jb.replay(sure, jb.policies.ETC(m=1), horizon=4).arm.tolist()
    ['old', 'new', 'new', 'new']
    """
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be one policy, such as UCB(), got {policy!r}")
    study = Study.checked(bandit, [policy], horizon, [], shuffle)
    steps = _checks.integer("steps", study.horizon if steps is None else steps, most=study.horizon)
    plan = montecarlo.Plan(runs=_checks.integer("run", run, least=0) + 1, seed=seed, device="cpu")
    montecarlo.require_memory(100 * steps, f"A replay of {steps:,} steps", "lower steps")
    times = np.arange(1, steps + 1)
    job = _ArmLog(policy, study._replace(times=times))
    lane = (plan.runs - 1) % job.width
    chunk = Chunk(np.uint64(plan.seed), plan.runs - 1 - lane, job.width)
    arms, rewards, logged = [], [], np.zeros((1, job.width))
    with montecarlo.on_host(), montecarlo.under(job.edition):
        state = job.start(chunk)
        sampler, stream = state.runs.rules.world, state.runs.streams.rewards
        for first in range(0, steps, SLOTS):
            state, _, _, rows = job.advance(state, effort=SLOTS)
            logged = np.concatenate([logged[-1:], rows["regret"]])
            pulled = np.resize(np.diff(logged, axis=0).astype(np.int32), (SLOTS, job.width))
            paid = _rewards(sampler, stream, first + np.arange(SLOTS), pulled)
            arms.append(pulled[:, lane].copy())
            rewards.append(np.asarray(paid)[:, lane].astype(np.float64))
    arm, reward = np.concatenate(arms)[:steps], np.concatenate(rewards)[:steps]
    means = np.broadcast_to(state.means, (study.bandit.n_arms, job.width))[:, lane]
    if isinstance(study.bandit, RewardTable):
        regret = study.bandit._best_total(times, means)[0] - reward.cumsum()
    else:
        regret = (means.max() - means)[arm].cumsum()
    arm = arm if state.order is None else state.order[arm, lane]
    columns = {"arm": np.array(study.bandit.names)[arm], "reward": reward, "regret": regret}
    return pd.DataFrame(columns, index=pd.Index(times, name="t"))


@compiled
def _rewards(sampler: Sampler, stream: Stream, steps: Array, arms: Array) -> Array:
    def paid(sampler: Sampler, stream: Stream, steps: Array, arms: Array) -> Array:
        return jax.lax.map(lambda step: sampler.reward(*step), (sampler.noise(stream, steps), arms))

    return across_runs(paid, sampler, per_run(stream), steps, PerRun(arms)).values
