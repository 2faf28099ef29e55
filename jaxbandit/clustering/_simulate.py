"""`simulate`, and the search that it serves for the budget that a given error needs."""

import dataclasses
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.files import PathLike
from jaxbandit._core.parameters import fields_of, in_units, named
from jaxbandit._core.traced_values import without_our_frames
from jaxbandit._core.types import DeviceLike
from jaxbandit._core.users_code import refuse_overrides
from jaxbandit._engine import runner
from jaxbandit._engine.compiling import on_host
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Plan
from jaxbandit._results import provenance, scale_fields
from jaxbandit.clustering._adaptive_margin import AdaptiveMargin
from jaxbandit.clustering._arms import Arms
from jaxbandit.clustering._job import ClusteringJob
from jaxbandit.clustering._procedure import (
    COMPLAINTS,
    MAX_BUDGET,
    Procedure,
    Status,
    check_procedure,
)
from jaxbandit.clustering._result import ClusteringResult

_MOST_PER_ARM = 10_000
_GROWTH, _PRECISION = 4, 1.05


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


class Budget(NamedTuple):
    """What `budget_for` returns.

    `budget` counts the pulls of all the arms together. `error`, from `low` to `high`, is the mean
    share of arms misplaced at that budget, on runs that the search did not see.
    """

    budget: int
    error: float
    low: float
    high: float


def budget_for(
    arms: Arms,
    error: float,
    procedure: Procedure | None = None,
    runs: int = 256,
    seed: int = 0,
    *,
    most: int | None = None,
    level: float = 0.95,
    **options: Any,
) -> Budget:
    """The least budget, to within 5%, at which the mean error's whole interval is below `error`.

    Args:
        procedure: One that has a field `budget`, whose value is ignored. By default,
            `AdaptiveMargin` with the arms' own number of groups.
        most: The search starts at two pulls an arm, and gives up at this many in all. By default,
            10,000 for each arm.
        options: Passed to `simulate`, such as `device`.

    >>> from jaxbandit import clustering
    >>> arms = clustering.GaussianArms.symmetric(n_arms=20, dim=5, separation=0.5)
    >>> 200 < budget_for(arms, 0.05, clustering.KnownCenters(budget=1)).budget < 280
    True
    """
    arms = checked_arms(arms)
    error, level = checks.fraction("error", error), checks.fraction("level", level)
    runs, least = checks.integer("runs", runs, least=2), 2 * arms.n_arms
    seed = checks.seed(seed)
    most = _MOST_PER_ARM * arms.n_arms if most is None else most
    most = checks.integer("most", most, least, MAX_BUDGET)
    chosen: Any = AdaptiveMargin(arms.n_groups, least) if procedure is None else procedure
    if not (isinstance(procedure, Procedure | None) and "budget" in fields_of(chosen)):
        raise InputTypeError(
            f"procedure must have a budget, as AdaptiveMargin has, got {procedure!r}"
        )

    def measured(budget: int, seed: int = seed) -> Budget:
        spending = dataclasses.replace(chosen, budget=budget)
        row = simulate(arms, spending, runs, seed, **options).summary(level).iloc[0]
        # Runs that misplace nothing are doubtful only by the rare arm that a further one might.
        high = row.high if row.error else row.high / arms.n_arms
        if row.error == 0 and high > error:
            raise InputError(
                f"No arm was misplaced at a budget of {budget:,}, but {runs:,} runs cannot show an "
                f"error as low as {error:g}: raise runs to {int(1.1 * runs * high / error):,}"
            )
        return Budget(budget, float(row.error), float(row.low), float(high))

    too_few = enough = least
    while (found := measured(enough)).high > error:
        if enough == most:
            raise InputError(
                f"The error is still {found.error:.3g} (up to {found.high:.3g}) at a budget of "
                f"{most:,}. If it is falling, raise most. If not, some arms lie nearer to another "
                "group than to their own, and no budget will reach it."
            )
        too_few, enough = enough, min(_GROWTH * enough, most)
    while enough > max(_PRECISION * too_few, too_few + 1):
        middle = round((too_few * enough) ** 0.5)
        too_few, enough = (middle, enough) if measured(middle).high > error else (too_few, middle)
    return measured(enough, seed ^ 2**63)
