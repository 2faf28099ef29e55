"""`simulate`: check a study, run it, and gather its fields with what theory says of it."""

import contextlib
import functools
import math
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
import xarray as xr

from jaxbandit import theory
from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._core.files import PathLike
from jaxbandit._core.parameters import Textbook, in_units, named
from jaxbandit._core.traced_values import without_our_frames
from jaxbandit._core.types import DeviceLike
from jaxbandit._core.users_code import holds_users_code
from jaxbandit._engine import runner
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Outcome, Plan
from jaxbandit._protocol.bandit import description_of, for_horizon, units_of
from jaxbandit._protocol.environment import as_bandit
from jaxbandit._results import provenance, scale_fields
from jaxbandit.bandits import (
    Bandit,
)
from jaxbandit.identification._fixed_budget import Elimination
from jaxbandit.identification._fixed_confidence import FixedConfidence
from jaxbandit.identification._job import DRIVER_NAMES, IdentificationJob, SteppingJob
from jaxbandit.identification._procedure import Goal, Procedure, has_no_single_answer
from jaxbandit.identification._result import IdentificationResult
from jaxbandit.identification._rounds import FEWEST_ARMS, RoundsJob

_SIGMA_RATIOS = 0.95, 5  # to the noise


class Known(NamedTuple):
    """Each is NaN where it does not apply. `shares` has shape (K,)."""

    delta: float
    time: float
    shares: Floats
    lower_bound: float


def known(bandit: Bandit, procedure: Procedure) -> Known:
    if not isinstance(procedure, FixedConfidence):
        return Known(math.nan, math.nan, np.full(bandit.n_arms, math.nan), math.nan)
    delta, goal = procedure.delta, procedure.goal
    time, shares = _optimum(bandit, goal)
    # With several right answers, T* bounds the pulls only in the limit of a small δ.
    factor = math.nan if goal.epsilon else theory.identification_lower_bound(1.0, delta)
    return Known(delta, time, shares, time * factor)


def likely_pulls(bandit: Bandit, procedure: Procedure, cap: int) -> float:
    """To within a factor of a few. It asks only for gaps, so that it suits any arms."""
    if not isinstance(procedure, FixedConfidence):
        return cap
    gaps = np.sort(bandit.gaps + procedure.epsilon)[1:]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        time = 8 * np.sum((bandit.traits.noise.max() / gaps) ** 2)
    return float(np.fmin(cap, time * (10 - math.log(procedure.delta))))


@functools.lru_cache(maxsize=4)
def _optimum(bandit: Bandit, goal: Goal) -> tuple[float, Floats]:
    family = bandit.traits.family
    sigma = bandit.stds[0] if family == "gaussian" else 1.0
    is_known = bandit.traits.kind == "fixed"
    if family and is_known and (family != "gaussian" or np.ptp(bandit.stds) == 0):
        with contextlib.suppress(ValueError):  # arms that tie, have no noise, or are too many
            return theory.characteristic_time(bandit.means, family, sigma, **goal._asdict())
    return math.nan, np.full(bandit.n_arms, math.nan)


@without_our_frames
def simulate(
    bandit: Bandit,
    procedures: Procedure | Iterable[Procedure] | Mapping[str, Procedure],
    runs: int = 1024,
    seed: int = 0,
    *,
    cap: int | None = None,
    shuffle: bool = False,
    workers: int | None = None,
    device: DeviceLike = None,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> IdentificationResult:
    """Estimate each procedure's pulls and error rate on `bandit`, from `runs` independent runs.

    Args:
        procedures: One procedure, a list (named by their reprs) or a dict.
        cap: The most pulls of a run. By default 10⁶, or a fixed budget's own.
        shuffle: Each run sees the arms in its own random order, so that a procedure which favours
            the first arm gains nothing by it. The result's arms keep the bandit's order.
        workers, device, executor, checkpoint, progress: As for `jaxbandit.simulate`.

    >>> from jaxbandit import bandits, identification
    >>> bandit = bandits.Bernoulli([0.8, 0.5, 0.2])
    >>> result = simulate(bandit, {"top two": identification.TopTwo(delta=0.1)}, runs=100)
    >>> result.pulls_used.dims, float(result.correct.mean())
    (('procedure', 'run'), 1.0)
    """
    given: dict[str, Procedure] = named("procedures", procedures, Procedure)
    cap, shuffle = checked_cap(cap), checks.flag("shuffle", shuffle)
    bandit = _checked_bandit(bandit, max(each._cap(cap) for each in given.values()))
    chosen = {name: in_units(each, units_of(bandit)) for name, each in given.items()}
    plan = Plan(runs, seed, workers, device, executor, checkpoint, progress)
    require_memory(64 * len(chosen) * plan.runs, f"The result (runs={plan.runs:,})", "lower runs")
    jobs = [_job(bandit, each, each._cap(cap), shuffle) for each in chosen.values()]
    for procedure in given.values():
        _warn_of_misfit(bandit, procedure)

    outcomes = runner.run(jobs, plan)
    record, stored, digests = description_of(bandit)
    data = _fields(outcomes).assign(_facts(bandit, jobs)).assign(stored)
    data = data.assign(scale_fields("procedure", given, chosen))
    data = data.assign_coords(
        procedure=list(chosen), run=np.arange(plan.runs), arm=list(bandit.names)
    )
    parameters = {"bandit": record, "procedures": chosen, "cap": cap, "shuffle": shuffle}
    data.attrs = provenance(
        IdentificationResult._study, plan, outcomes, "step", parameters, digests
    )
    return IdentificationResult(data)


def checked_cap(cap: int | None) -> int | None:
    return None if cap is None else checks.integer("cap", cap, most=checks.MAX_HORIZON)


def prepared_for(procedure: Procedure, n_arms: int, cap: int, bandit: Bandit | None) -> Procedure:
    ready = procedure._prepared(n_arms, cap, bandit)
    if cap < n_arms:
        raise InputError(f"cap={cap:,} does not allow a pull of each of {n_arms:,} arms: raise it")
    return ready


def _checked_bandit(given: Bandit, cap: int) -> Bandit:
    bandit = as_bandit(given)
    if bandit.traits.kind not in ("fixed", "prior"):
        raise InputError(
            f"{type(given).__name__} has no fixed means, and so no best arm to identify: use arms "
            "such as Bernoulli, Gaussian or Empirical"
        )
    checks.storable("The bandit", bandit.names)
    return for_horizon(bandit, cap)


def _job(bandit: Bandit, procedure: Procedure, cap: int, shuffle: bool) -> IdentificationJob:
    ready = prepared_for(procedure, bandit.n_arms, cap, bandit)
    procedure.check_study(bandit, cap)
    in_rounds = isinstance(ready, Elimination) and not holds_users_code(ready)
    kind = RoundsJob if in_rounds and bandit.n_arms >= FEWEST_ARMS else SteppingJob
    return kind(ready, bandit, cap, shuffle, likely_pulls(bandit, procedure, cap))


def _warn_of_misfit(bandit: Bandit, procedure: Procedure) -> None:
    if not isinstance(procedure, FixedConfidence):
        return
    if bandit.traits.kind == "fixed" and has_no_single_answer(procedure.goal, bandit.means):
        warn(
            f"The best arms tie, so most runs of {procedure!r} will go on to the cap. Give it an "
            "epsilon, within which any arm is a right answer."
        )
    noise, (low, high) = bandit.traits.noise.max(), _SIGMA_RATIOS
    is_given = procedure.family == "gaussian" and not isinstance(procedure.sigma, Textbook)
    if is_given and noise and not low <= procedure.sigma / noise <= high:
        effect = "late" if procedure.sigma > noise else "soon, and may not keep its delta"
        warn(
            f"{procedure!r} has a sigma far from the bandit's noise, whose deviation is at most "
            f"{noise:.3g}. It will stop too {effect}: try sigma={noise:.3g}."
        )


def _fields(outcomes: list[Outcome]) -> xr.Dataset:
    data, names = xr.Dataset(), np.array(DRIVER_NAMES)
    for name in ("pulls_used", "correct", "simple_regret", "status", "answer"):
        data[name] = ("procedure", "run"), np.stack([each.kept.pop(name) for each in outcomes])
    for name in ("pulls", "shares", "answer_rate"):
        moments = [each.moments[name] for each in outcomes]
        data[name] = ("procedure", "arm"), np.stack([each.mean for each in moments])
        data[f"{name}_se"] = data[name].dims, np.stack([each.standard_error for each in moments])
    drivers = [" and ".join(names[np.unique(each.kept["driver"])]) for each in outcomes]
    return data.assign(
        arm_mean=("arm", outcomes[0].moments["arm_mean"].mean),
        driver=("procedure", drivers),
        device=("procedure", [each.backend for each in outcomes]),
    )


def _facts(bandit: Bandit, jobs: list[IdentificationJob]) -> dict[str, object]:
    """The fields that need no run."""
    deltas, times, shares, bounds = zip(*(known(bandit, j.procedure) for j in jobs), strict=True)
    return {
        "allowed_error": ("procedure", list(deltas)),
        "guarantee": ("procedure", [job.procedure._guarantee(bandit) for job in jobs]),
        "characteristic_time": ("procedure", list(times)),
        "optimal_shares": (("procedure", "arm"), np.stack(shares)),
        "lower_bound": ("procedure", list(bounds)),
        "most_pulls": ("procedure", [job.cap for job in jobs]),
        "precision": ("procedure", [job.dtype.name for job in jobs]),
    }
