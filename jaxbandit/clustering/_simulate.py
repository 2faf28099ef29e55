"""`simulate`: check a study, run it, and gather its fields."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor

import numpy as np
import xarray as xr

from jaxbandit import theory
from jaxbandit._core import checks
from jaxbandit._core.errors import InputTypeError, warn
from jaxbandit._core.files import PathLike
from jaxbandit._core.parameters import in_units, named
from jaxbandit._core.traced_values import without_our_frames
from jaxbandit._core.types import DeviceLike
from jaxbandit._core.users_code import refuse_overrides
from jaxbandit._engine import runner
from jaxbandit._engine.compiling import on_host
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Plan
from jaxbandit._results import provenance, scale_fields
from jaxbandit.clustering._arms import Arms, GaussianArms
from jaxbandit.clustering._job import ClusteringJob
from jaxbandit.clustering._procedure import (
    COMPLAINTS,
    Procedure,
    Status,
    check_procedure,
)
from jaxbandit.clustering._result import ClusteringResult


@without_our_frames
def simulate(
    arms: Arms,
    procedures: Procedure | Iterable[Procedure] | Mapping[str, Procedure],
    runs: int = 256,
    seed: int = 0,
    *,
    keep_runs: bool = False,
    workers: int | None = None,
    device: DeviceLike = None,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> ClusteringResult:
    """Estimate the share of `arms` that each procedure misplaces, from `runs` independent runs.

    The arms are shuffled afresh for each run, so that their order gives nothing away.

    Args:
        procedures: One procedure, a list (named by their reprs) or a dict.
        keep_runs: Keep every run's labels and pulls, as `run_labels` and `run_pulls`.
        workers, device, executor, checkpoint, progress: As for `jaxbandit.simulate`.

    >>> from jaxbandit import clustering
    >>> arms = clustering.GaussianArms.symmetric(n_arms=20, dim=5, separation=1.0)
    >>> result = clustering.simulate(arms, {"pair": clustering.SymmetricPair()}, runs=100)
    >>> result.error.dims, int(result.pulls_used.max())
    (('procedure', 'run'), 40)
    """
    arms = checked_arms(arms)
    given: dict[str, Procedure] = named("procedures", procedures, Procedure)
    chosen = {name: in_units(each, {"noise": arms.sigma or 1.0}) for name, each in given.items()}
    plan = Plan(runs, seed, workers, device, executor, checkpoint, progress)
    truth, keep_runs = arms.labels, checks.flag("keep_runs", keep_runs)
    require_memory(
        48 * len(chosen) * plan.runs * (1 + keep_runs * arms.n_arms),
        f"The result (runs={plan.runs:,})",
        "lower runs, or leave out keep_runs",
    )
    jobs = [ClusteringJob(each._prepared(arms), arms, keep_runs) for each in chosen.values()]
    with on_host():
        for job in jobs:
            check_procedure(job.procedure, arms.n_arms, arms.dim)
    outcomes = runner.run(jobs, plan)

    def kept(name: str) -> np.ndarray:
        return np.stack([outcome.kept[name] for outcome in outcomes])

    for name, statuses in zip(chosen, kept("status"), strict=True):
        if count := np.count_nonzero(statuses == Status.NOISIER_THAN_SIGMA):
            warn(
                f"In {count:,} of {plan.runs:,} runs, {name} "
                f"{COMPLAINTS[Status.NOISIER_THAN_SIGMA]}."
            )
    per_run, per_arm = ("procedure", "run"), ("procedure", "arm")
    flags = {
        "flag_values": np.array(list(Status), np.int8),
        "flag_meanings": " ".join(each.name.lower() for each in Status),
    }
    data = xr.Dataset(
        {
            "error": (per_run, kept("error"), {"long_name": "share of arms misplaced"}),
            "pulls_used": (per_run, kept("pulls_used")),
            "status": (per_run, kept("status"), flags),
            "recovery_rate": ("procedure", (kept("error") == 0).mean(axis=1)),
            "exact_error": ("procedure", [_exact(each, arms) for each in chosen.values()]),
            "lower_bound": ("procedure", [_lower_bound(each, arms) for each in chosen.values()]),
            "device": ("procedure", [outcome.backend for outcome in outcomes]),
            "first_labels": (per_arm, kept("labels")[..., 0]),
            "first_pulls": (per_arm, kept("pulls")[..., 0]),
            **scale_fields("procedure", given, chosen),
            "true_labels": ("arm", truth),
            "centers": (("group", "feature"), arms.centers),
        },
        {"procedure": list(chosen), "run": np.arange(plan.runs), "arm": np.arange(arms.n_arms)},
    )
    for name in ("labels", "pulls") if keep_runs else ():
        data[f"run_{name}"] = ("procedure", "run", "arm"), kept(name).swapaxes(1, 2)
    sizes = {"n_arms": arms.n_arms, "n_groups": arms.n_groups, "dim": arms.dim}
    record = arms._record() | sizes | {"separation": arms.separation}
    data.attrs = provenance(
        ClusteringResult._study, plan, outcomes, "rounds", {"arms": record, "procedures": chosen}
    )
    return ClusteringResult(data)


def checked_arms(arms: Arms) -> Arms:
    if not isinstance(arms, Arms):
        raise InputTypeError(
            f"arms must be GaussianArms, CustomArms or from from_table, got {arms!r}"
        )
    reason = "a simulation draws from the arms' own law. To use an instrument, call clustering.run"
    refuse_overrides(arms, reason, obeyed=["labels", "centers"])
    return arms._for_study()


def _exact(procedure: Procedure, arms: Arms) -> float:
    """A subclass may have changed the rule, so it inherits no formula."""
    return procedure._exact(arms) if "_exact" in vars(type(procedure)) else np.nan


def _lower_bound(procedure: Procedure, arms: Arms) -> float:
    """NaN unless it promises every label, on Gaussian arms. Less noise could only help it."""
    delta = procedure._risk
    if delta is None or not isinstance(arms, GaussianArms):
        return np.nan
    groups, sizes = np.unique(arms.labels, return_counts=True)
    return theory.clustering_lower_bound(arms.centers[groups], sizes, delta, arms.sigmas.min())
