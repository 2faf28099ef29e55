"""One run of a study, pull by pull."""

from typing import Any

import numpy as np
import pandas as pd
from jax import Array

from jaxbandit import _checks, montecarlo
from jaxbandit.bandits import Bandit
from jaxbandit.bandits._bandit import Sampler
from jaxbandit.montecarlo import Chunk, Stream, compiled
from jaxbandit.policies import Policy
from jaxbandit.regret import _stepping
from jaxbandit.regret._job import Setting, SteppingJob, check_study


def replay(
    bandit: Bandit,
    policy: Policy,
    horizon: int,
    run: int = 0,
    seed: int = 0,
    *,
    steps: int | None = None,
) -> pd.DataFrame:
    """Run number `run` of `simulate(..., method="step")` on a CPU, with the same arguments.

    The frame has a row for each t from 1 to `steps` (by default the horizon), with the `arm`
    pulled, its `reward`, and the pseudo-`regret` so far.

    >>> import jaxbandit as jb
    >>> sure = jb.bandits.Bernoulli([0.0, 1.0], names=["old", "new"])
    >>> jb.replay(sure, jb.policies.ETC(m=1), horizon=4).arm.tolist()
    ['old', 'new', 'new', 'new']
    """
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be one policy, such as UCB(), got {policy!r}")
    horizon = check_study(bandit, [policy], horizon)
    steps = horizon if steps is None else _checks.integer("steps", steps, most=horizon)
    plan = montecarlo.Plan(runs=_checks.integer("run", run, least=0) + 1, seed=seed, device="cpu")
    montecarlo.require_memory(100 * steps, f"A replay of {steps:,} steps", "lower steps")
    times = np.arange(1, steps + 1)
    # The study's own kernel on the run's own chunk is sure to make the same choices. With the
    # arms' numbers in place of their gaps, its "regret" grows by the number of the arm pulled.
    setting = Setting.of(bandit, horizon, times)._replace(gaps=np.arange(float(bandit.n_arms)))
    job = SteppingJob(policy, setting)
    lane = (plan.runs - 1) % job.width
    chunk = Chunk(np.uint64(plan.seed), plan.runs - 1 - lane, job.width)
    with montecarlo.pinned_settings(plan.devices[0]):
        state, sums = job.start(chunk), []
        while state.t < steps:
            state, _, _, rows = job.advance(state, effort=_stepping.SLOTS)
            sums.append(rows["regret"][:, lane].copy())
        arms = np.diff(np.concatenate(sums), prepend=0).astype(np.int32)
        stream = Stream(*(np.asarray(words)[lane] for words in _stepping.streams(chunk).rewards))
        rewards = np.asarray(_rewards(setting.sampler, stream, times - 1, arms), np.float64)
    columns: dict[str, Any] = {"arm": np.array(bandit.names)[arms], "reward": rewards}
    columns["regret"] = bandit.gaps[arms].cumsum()
    return pd.DataFrame(columns, index=pd.Index(times, name="t"))


@compiled
def _rewards(sampler: Sampler, stream: Stream, steps: Array, arms: Array) -> Array:
    return sampler.rewards(sampler.noise(stream, steps), arms)
