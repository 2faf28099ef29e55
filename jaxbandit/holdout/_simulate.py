"""`simulate`: what choosing on n examples costs, beside what the theorems allow."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from jaxbandit import _checks, montecarlo, theory
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._files import PathLike
from jaxbandit._types import DeviceLike
from jaxbandit._users_code import refuse_overrides
from jaxbandit.holdout._losses import Matrix
from jaxbandit.holdout._problems import Case, Problem, Resampled
from jaxbandit.holdout._result import BOUNDS, HoldoutResult
from jaxbandit.results import provenance


def simulate(
    problem: Problem | Matrix | PathLike,
    n_validation: ArrayLike,
    runs: int = 10_000,
    seed: int = 0,
    *,
    workers: int | None = None,
    device: DeviceLike = None,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> HoldoutResult:
    """Estimate E L(f_k̂) − L(f*), the excess risk of the hold-out choice, at each validation size.

    Args:
        problem: `Thresholds`, `ShrinkingThresholds` or `Resampled`. A matrix of losses stands for
            `Resampled(losses)`.
        n_validation: One size or several, up to 10¹². They are sorted.
        workers, device, executor, checkpoint, progress: As for `jaxbandit.simulate`.

    >>> from jaxbandit.holdout import Thresholds
    >>> result = simulate(Thresholds([0.3, 0.45, 0.6], margin=0.2), [50, 500], runs=1000)
    >>> result.excess_risk.dims, result.choice.shape
    (('n_validation',), (2, 1000))
    """
    is_losses = isinstance(problem, os.PathLike) or np.iterable(problem)
    if isinstance(problem, type) or not (isinstance(problem, Problem) or is_losses):
        raise InputTypeError(
            f"problem must be Thresholds(...), ShrinkingThresholds(...), Resampled(...) or a "
            f"matrix of losses, got {problem!r}"
        )
    problem = problem if isinstance(problem, Problem) else Resampled(problem)
    reason = "the losses are drawn from the problem's arguments. For your own, use Resampled"
    refuse_overrides(problem, reason, obeyed=["at"])
    sizes = np.unique(_checks.integers("n_validation", n_validation, most=_checks.MAX_HORIZON))
    if sizes.size == 0:
        raise InputError("n_validation is empty: give at least one size")
    plan = montecarlo.Plan(runs, seed, workers, device, executor, checkpoint, progress)
    montecarlo.require_memory(
        (8 * len(sizes) + 40) * plan.runs,
        f"The result (runs={plan.runs:,}, {len(sizes):,} sizes)",
        "lower runs, or give fewer sizes",
    )
    cases = [problem._case(n) for n in sizes.tolist()]
    if len({len(case.names) for case in cases}) > 1:
        raise InputError("at must give the same number of thresholds for every n_validation")
    _checks.storable("problem", cases[0].names)
    outcomes = montecarlo.run([case.job for case in cases], plan)

    data = _fields(cases, np.stack([outcome.kept.pop("choice") for outcome in outcomes]))
    data["device"] = "n_validation", [outcome.backend for outcome in outcomes]
    data = data.assign_coords(n_validation=sizes, candidate=cases[0].names, run=range(plan.runs))
    method = "resample" if isinstance(problem, Resampled) else "multinomial"
    parameters = {"problem": problem._record(), "n_validation": sizes}
    data.attrs = provenance(HoldoutResult._study, plan, outcomes, method, parameters)
    return HoldoutResult(data)


def _fields(cases: Sequence[Case], choices: np.ndarray) -> xr.Dataset:
    size, table = "n_validation", ("n_validation", "candidate")
    pairs = zip(cases, choices, strict=True)
    moments = [montecarlo.Moments.of(case.excess[chosen]) for case, chosen in pairs]
    counts = [np.bincount(chosen, minlength=len(cases[0].names)) for chosen in choices]
    bounds = zip(BOUNDS, np.transpose([_bounds(case) for case in cases]), strict=True)
    return xr.Dataset(
        {
            "excess_risk": (size, [m.mean for m in moments], {"long_name": "mean excess risk"}),
            "excess_risk_se": (size, [m.standard_error for m in moments]),
            "exact_excess_risk": (size, [case.exact for case in cases]),
            **{name: (size, values) for name, values in bounds},
            "tau": (size, [case.tau for case in cases]),
            "choice": ((size, "run"), choices),
            "choice_rate": (table, np.stack(counts) / choices.shape[1]),
            "candidate_excess": (table, np.stack([case.excess for case in cases])),
        }
    )


def _bounds(case: Case) -> tuple[float, float, float]:
    n, count, best = case.job.n, len(case.excess), case.excess.min()
    if count == 1:
        return best, best, best
    return (
        theory.holdout_slow_bound(n, count, best_excess=best),
        theory.holdout_small_risk_bound(n, count, case.floor + best, best_excess=best),
        theory.holdout_noise_bound(n, count, case.tau, best_excess=best),
    )
