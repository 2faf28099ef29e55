"""`simulate`: check a study, run it, and gather its fields."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.files import PathLike
from jaxbandit._core.parameters import named
from jaxbandit._core.types import DeviceLike
from jaxbandit._engine import runner
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Outcome, Plan, all_named_in
from jaxbandit._protocol.bandit import ArmKind, description_of
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._protocol.policy import AnyPolicy, ContextualPolicy
from jaxbandit._results import provenance, scale_fields
from jaxbandit._studies.regret import known
from jaxbandit._studies.regret.job import drivers_of
from jaxbandit._studies.regret.known import unseen_regret
from jaxbandit._studies.regret.methods import job_for, why_stepped
from jaxbandit._studies.regret.result import RegretResult
from jaxbandit._studies.regret.study import BUILT_IN, Curves, Record, Study
from jaxbandit.bandits import Bandit, Environment
from jaxbandit.policies import Policy

_QUANTILE_RUNS = 4096
REGRET_NAMES: dict[ArmKind, str] = {
    "fixed": "pseudo-regret",
    "prior": "Bayesian regret",
    "table": "regret against the best arm in hindsight",
    "changing": "dynamic regret",
    "piecewise": "dynamic regret",
    "markov": "dynamic regret",
    "contextual": "contextual regret",
}


def simulate(
    bandit: Bandit | Environment,
    policies: AnyPolicy | Iterable[AnyPolicy] | Mapping[str, AnyPolicy],
    horizon: int,
    runs: int = 1024,
    seed: int = 0,
    *,
    times: ArrayLike | None = None,
    keep_runs: bool = False,
    quantiles: ArrayLike | None = None,
    method: str = "auto",
    shuffle: bool = False,
    batch: int = 1,
    delay: ArrayLike = 0,
    record: Record | None = None,
    workers: int | None = None,
    device: DeviceLike = None,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> RegretResult:
    """Estimate each policy's regret Σ Δₐ E Tₐ(t) on `bandit`, from `runs` independent runs.

    Args:
        policies: One policy, a list (named by their reprs) or a dict.
        times: The steps to record. The horizon is always among them. By default, about 230 that
            suit both linear and logarithmic axes.
        keep_runs: Keep every run's curve, as `run_regret`.
        quantiles: Levels for `regret_quantile`. Without `keep_runs` they rest on the first 4,096
            runs, so that memory stays bounded.
        method: "step" makes every pull. "leap" draws long stretches of pulls at once, with the same
            law. "auto" chooses for each policy, from the study's parameters.
        shuffle: Each run sees the arms in its own random order, so that a policy which favours the
            first arm gains nothing by it. The result's arms keep the bandit's order.
        batch, delay: The choice after t pulls sees the first batch × ⌊max(0, t − delay)/batch⌋
            rewards. `delay` can instead be the probabilities of a delay of 0, 1, 2, ... batches,
            which is then drawn for each pull.
        record: Further curves: any of "optimal_rate", "mean_reward" and "arm_pulls", or a dict of
            your own JAX functions from a policy's state to a number, or a list of both.
        workers: Chunks of runs to work on at once. By default, one for each core.
        device: "cpu", "gpu", a `jax.Device` or a list of them. By default, the CPU or the GPUs,
            whichever should finish first. With "cpu", one machine always gives the same bits.
        executor: Runs the chunks in place of this process's threads.
        checkpoint: A folder that keeps finished chunks, from which the same study resumes.
        progress: Show a bar. By default, only on long work in a terminal or notebook.

    >>> import jaxbandit as jb
    >>> bandit = jb.bandits.Gaussian([0.5, 0.0])
    >>> result = jb.simulate(bandit, {"ucb": jb.policies.UCB()}, horizon=1000, runs=100)
    >>> result.regret.dims, result.final_regret.shape
    (('policy', 't'), (1, 100))
    """
    given: dict[str, AnyPolicy] = named("policies", policies, Policy, ContextualPolicy)
    study = Study.checked(bandit, given.values(), horizon, times, shuffle)
    chosen = {name: policy.scaled_to(study.bandit) for name, policy in given.items()}
    study = study._replace(feedback=Feedback.checked(batch, delay), record=Curves.checked(record))
    checks.storable("The bandit", study.bandit.names)
    plan = Plan(runs, seed, workers, device, executor, checkpoint, progress)
    levels, keep_runs = _levels(quantiles), checks.flag("keep_runs", keep_runs)
    curves = None if keep_runs else 0 if levels is None else _QUANTILE_RUNS
    kept = plan.runs if curves is None else min(plan.runs, curves)
    rows = 8 + 4 * len(study.record.names)
    rows += 4 * study.bandit.n_arms * ("arm_pulls" in study.record.names)
    require_memory(
        16 * len(chosen) * (plan.runs + (kept + rows) * len(study.times)),
        f"The result (runs={plan.runs:,}, {len(study.times):,} times)",
        "lower runs, record fewer times, or leave out keep_runs and quantiles",
    )
    jobs = [job_for(policy, study._replace(curves=curves), method) for policy in chosen.values()]
    for policy in chosen.values():
        study.warn_of_scale(policy)

    bandit, horizon = study.bandit, study.horizon
    described = description_of(bandit)
    parameters = {"bandit": described.record, "policies": chosen, "horizon": horizon}
    parameters |= {"shuffle": True} if study.shuffle else {}
    parameters |= study.feedback.arguments if study.feedback else {}
    outcomes = runner.run(jobs, plan)
    data = _fields(outcomes, study, keep_runs, levels)
    data = data.assign(
        exact_regret=("policy", [known.exact_regret(study, job.policy) for job in jobs]),
        is_random=("policy", [known.is_random(bandit, job.policy) for job in jobs]),
        method=("policy", [job.method for job in jobs]),
        why_stepped=("policy", [why_stepped(job, method) for job in jobs]),
        driver=("policy", [drivers_of(outcome) for outcome in outcomes]),
        device=("policy", [outcome.backend for outcome in outcomes]),
        precision=("policy", [job.dtype.name for job in jobs]),
        **scale_fields("policy", given, chosen),
    ).assign(described.stored)
    data = data.assign_coords(
        policy=list(chosen), t=study.times, run=np.arange(plan.runs), arm=list(bandit.names)
    )
    unseen = [unseen_regret(bandit, job.policy, data.isel(policy=i)) for i, job in enumerate(jobs)]
    data["unseen_regret"] = "policy", unseen
    methods = all_named_in(job.method for job in jobs)
    digests = described.digests | study.record.digests()
    data.attrs = provenance(RegretResult._study, plan, outcomes, methods, parameters, digests)
    data.attrs |= {"horizon": horizon, "bandit_kind": bandit.traits.kind}
    result = RegretResult(data)
    result._given_bandit, result._given_policies = bandit, chosen
    return result


def _levels(quantiles: ArrayLike | None) -> Floats | None:
    if quantiles is None:
        return None
    return np.unique(checks.vector("quantiles", checks.listed(quantiles), 0, 1))


def _fields(
    outcomes: list[Outcome], study: Study, keep_runs: bool, levels: Floats | None
) -> xr.Dataset:
    def mean(name: str) -> Floats:
        return np.stack([outcome.moments[name].mean for outcome in outcomes])

    def error(name: str) -> Floats:
        return np.stack([outcome.moments[name].standard_error for outcome in outcomes])

    def kept(name: str) -> Floats:
        return np.stack([outcome.kept.pop(name) for outcome in outcomes])

    def about(meaning: str) -> dict[str, str]:
        return {"long_name": meaning}

    regret_name = REGRET_NAMES[study.bandit.traits.kind]
    best_rate = "pulls of a best arm" if study.bandit.traits.changes else "best arm most pulled"
    curve, per_arm = ("policy", "t"), ("policy", "arm")
    data = xr.Dataset(
        {
            "regret": (curve, mean("regret"), about(regret_name)),
            "regret_se": (curve, error("regret")),
            "realised_regret": (curve, mean("realised_regret"), about("realised regret")),
            "realised_regret_se": (curve, error("realised_regret")),
            "final_regret": (
                ("policy", "run"),
                kept("final_regret"),
                about(f"final {regret_name}"),
            ),
            "pulls": (per_arm, mean("pulls"), about("mean pulls")),
            "total_reward": ("policy", mean("total_reward")),
            "arm_mean": ("arm", mean("arm_mean")[0]),
            "pulls_se": (per_arm, error("pulls")),
            "best_arm_rate": ("policy", mean("best_arm_rate"), about(best_rate)),
        }
    )
    for name in study.record.names:
        dims = (*curve, "arm") if name == "arm_pulls" else curve
        data[name] = dims, mean(name), about(BUILT_IN.get(name, name))
        data[f"{name}_se"] = dims, error(name)
    if "ranked_pulls" in outcomes[0].moments:
        data["ranked_pulls"] = ("policy", "arm_rank"), mean("ranked_pulls"), about("mean pulls")
        data.coords["arm_rank"] = 1 + np.arange(data.sizes["arm"])
    if keep_runs or levels is not None:
        curves = kept("regret").swapaxes(1, 2)
        if keep_runs:
            data["run_regret"] = ("policy", "run", "t"), curves, about(regret_name)
        if levels is not None:
            values = np.stack([np.quantile(each, levels, axis=0) for each in curves])
            data["regret_quantile"] = ("policy", "quantile", "t"), values, {"runs": curves.shape[1]}
            data.coords["quantile"] = levels
    return data
