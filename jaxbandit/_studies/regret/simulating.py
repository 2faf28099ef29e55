"""`simulate`: check a study, run it, and gather its fields."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.files import PathLike
from jaxbandit._core.parameters import named
from jaxbandit._core.traced_values import without_our_frames
from jaxbandit._core.types import DeviceLike
from jaxbandit._engine import runner
from jaxbandit._engine.runner import Plan, all_named_in
from jaxbandit._protocol.any_game import Agent, Game
from jaxbandit._protocol.bandit import ArmKind, description_of
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._protocol.policy import AnyPolicy, ContextualPolicy
from jaxbandit._results import provenance, scale_fields
from jaxbandit._studies.regret import known
from jaxbandit._studies.regret.games.pairing import AnyAgent
from jaxbandit._studies.regret.games.simulating import refuse_agents, refuse_options, simulate_game
from jaxbandit._studies.regret.job import drivers_of
from jaxbandit._studies.regret.known import unseen_regret
from jaxbandit._studies.regret.methods import job_for, why_stepped
from jaxbandit._studies.regret.recording import (
    Curves,
    Gathered,
    Keeping,
    Record,
    Shapes,
    shared_shapes,
)
from jaxbandit._studies.regret.result import RegretResult
from jaxbandit._studies.regret.study import Study, warn_of_scale
from jaxbandit.bandits import Bandit, Environment
from jaxbandit.policies import Policy

REGRET_NAMES: dict[ArmKind, str] = {
    "fixed": "pseudo-regret",
    "prior": "Bayesian regret",
    "table": "regret against the best arm in hindsight",
    "changing": "dynamic regret",
    "piecewise": "dynamic regret",
    "markov": "dynamic regret",
    "contextual": "contextual regret",
}


@without_our_frames
def simulate(
    bandit: Bandit | Environment | Game,
    policies: AnyAgent | Iterable[AnyAgent] | Mapping[str, AnyAgent],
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
        bandit: Or a `games.Game`, which defines its own regret. A game takes no `shuffle`, `batch`
            or `delay`, and never leaps.
        policies: One policy, a list (named by their reprs) or a dict. A game takes agents too.
        times: The steps to record. The horizon is always among them. By default, about 230 that
            suit both linear and logarithmic axes.
        keep_runs: Keep each run's regret, pulls, drawn means and recorded curves, in fields whose
            names begin with `run_`.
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
            your own JAX functions from a policy's state to a number or an array, or a list of both.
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
    plan = Plan(runs, seed, workers, device, executor, checkpoint, progress)
    feedback, curves = Feedback.checked(batch, delay), Curves.checked(record)
    keeping = Keeping.checked(keep_runs, quantiles)
    if isinstance(bandit, Game):
        refuse_options(feedback, shuffle, method)
        return simulate_game(bandit, policies, horizon, times, curves, keeping, plan)
    given: dict[str, AnyPolicy] = named("policies", policies, Policy, ContextualPolicy, Agent)
    refuse_agents(bandit, given.values())
    study = Study.checked(bandit, given.values(), horizon, times, shuffle)
    study = study._replace(curves=keeping.curves, feedback=feedback, record=curves)
    chosen = {name: policy.scaled_to(study.bandit) for name, policy in given.items()}
    checks.storable("The bandit", study.bandit.names)
    jobs = [job_for(policy, study, method) for policy in chosen.values()]
    shapes = shared_shapes({name: job.shapes for name, job in zip(chosen, jobs, strict=True)})
    keeping.check_room(len(jobs), plan.runs, len(study.times), shapes, study.bandit.n_arms)
    for policy in chosen.values():
        warn_of_scale(policy, study.bandit)

    bandit, horizon = study.bandit, study.horizon
    described = description_of(bandit)
    parameters = {"bandit": described.record, "policies": chosen, "horizon": horizon}
    parameters |= {"shuffle": True} if study.shuffle else {}
    parameters |= study.feedback.arguments if study.feedback else {}
    outcomes = runner.run(jobs, plan)
    data = _fields(Gathered(outcomes, keeping), bandit, shapes)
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


def _fields(found: Gathered, bandit: Bandit, shapes: Shapes) -> xr.Dataset:
    data = found.regret(REGRET_NAMES[bandit.traits.kind])
    data.update(found.averaged("realised_regret", ("t",), "realised regret"))
    data.update(found.averaged("pulls", ("arm",), "mean pulls"))
    best_rate = "pulls of a best arm" if bandit.traits.changes else "best arm most pulled"
    data["best_arm_rate"] = "policy", found.mean("best_arm_rate"), {"long_name": best_rate}
    data["total_reward"] = "policy", found.mean("total_reward")
    data["arm_mean"] = "arm", found.mean("arm_mean")[0]
    data.update(found.curves(shapes, bandit.n_arms))
    if bandit.traits.kind == "prior":
        ranked = found.mean("ranked_pulls")
        data["ranked_pulls"] = ("policy", "arm_rank"), ranked, {"long_name": "mean pulls"}
        data.coords["arm_rank"] = 1 + np.arange(bandit.n_arms)
        if found.keeping.every_run:
            data["run_arm_mean"] = ("run", "arm"), found.by_run("arm_mean")[0]
    return data
