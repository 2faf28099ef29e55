"""`simulate` and `calibrate`."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import xarray as xr

from jaxbandit import theory
from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.files import PathLike
from jaxbandit._core.parameters import named, with_fields
from jaxbandit._core.types import DeviceLike
from jaxbandit._core.users_code import overrides
from jaxbandit._engine import runner
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Outcome, Plan
from jaxbandit._protocol.bandit import description_of, family_of, for_horizon
from jaxbandit._protocol.environment import as_bandit
from jaxbandit._results import exact_interval, provenance
from jaxbandit.bandits import Bandit, Environment
from jaxbandit.experiments._design import Calibration, Design, for_arms
from jaxbandit.experiments._job import BY_ARM, BY_RUN, ExperimentJob
from jaxbandit.experiments._result import ExperimentResult
from jaxbandit.experiments._rules import Rules
from jaxbandit.experiments._traffic import Singly, kind_of_traffic

_FEWEST_EVENTS = 20  # false winners, from which a level is set
_SUREST = 1 - 1e-6  # a chance of being best is no more exact


def simulate(
    bandit: Bandit | Environment,
    designs: Design | Iterable[Design] | Mapping[str, Design],
    runs: int = 10_000,
    seed: int = 0,
    *,
    workers: int | None = None,
    device: DeviceLike = None,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> ExperimentResult:
    """Run each design `runs` times on `bandit`, to learn its size, its errors and its reward.

    On Bernoulli and Gaussian arms that are fixed, `Piecewise` or `FromPrior`, a look costs the same
    whatever its size. So it does on `Empirical` arms with few distinct rewards. Any other bandit is
    played pull by pull.

    Args:
        designs: One design, a list (named by their reprs) or a dict.
        workers, device, executor, checkpoint, progress: As for `jaxbandit.simulate`.

    >>> from jaxbandit import bandits
    >>> design = Design([100, 200, 300], stop="lift")
    >>> result = simulate(bandits.Bernoulli([0.2, 0.8]), {"adaptive": design}, runs=100)
    >>> result.lift.dims, int(result.winner.min())
    (('design', 'run', 'arm'), 1)
    """
    given: dict[str, Design] = named("designs", designs, Design)
    bandit = _checked_bandit(bandit)
    jobs = {name: _job(bandit, design) for name, design in given.items()}
    plan = Plan(runs, seed, workers, device, executor, checkpoint, progress)
    needed = 100 * len(jobs) * plan.runs * (bandit.n_arms + 1)
    require_memory(needed, f"The result (runs={plan.runs:,})", "lower runs")

    outcomes = runner.run(list(jobs.values()), plan)
    chosen = {name: job.design for name, job in jobs.items()}
    record, stored, digests = description_of(bandit)
    data = _fields(outcomes, list(chosen.values())).assign(stored)
    data = data.assign_coords(design=list(jobs), run=np.arange(plan.runs), arm=list(bandit.names))
    method = "step" if kind_of_traffic(bandit) is Singly else "leap"
    parameters = {"bandit": record, "designs": chosen}
    data.attrs = provenance(ExperimentResult._study, plan, outcomes, method, parameters, digests)
    data.attrs["bandit_kind"] = bandit.traits.kind
    return ExperimentResult(data)


def calibrate(
    bandit: Bandit | Environment,
    design: Design,
    false_winner: float = 0.05,
    runs: int = 20_000,
    seed: int = 0,
    **options: Any,
) -> Design:
    """The same design with the lowest `stop` that names a winner that seldom, among equal arms.

    The level is a quantile of each run's highest chance of being best. Fresh runs, which are those
    of `simulate` with this `seed`, then measure the rate. It is the new design's `calibration`,
    and printing the design shows it. It holds only for arms like these: a trend can multiply it.
    `options`, such as `device`, go to `simulate`.

    >>> from jaxbandit import bandits
    >>> design = calibrate(bandits.Bernoulli([0.3, 0.3]), Design([100, 200, 300]), runs=2000)
    >>> round(design.stop, 2), design.calibration.low < 0.05 < design.calibration.high
    (0.99, True)
    """
    rate, runs = checks.fraction("false_winner", false_winner), checks.integer("runs", runs)
    _require_calibrable(_checked_bandit(bandit), design)
    if rate * runs < _FEWEST_EVENTS:
        least = int(np.ceil(_FEWEST_EVENTS / rate))
        raise InputError(f"{runs:,} runs cannot show a rate of {rate:g}: use at least {least:,}")
    # Until a run stops, the level changes nothing in it. So one study serves for every level.
    never = with_fields(design, stop=1.0, calibration=None)
    tops = simulate(bandit, never, runs, checks.seed(seed) ^ 2**63, **options).top_chance.values[0]
    level = float(np.sort(tops)[-1 - int(rate * runs)])
    if level > _SUREST:
        fix = "lower drop, as the last arm left wins" if design.drop else 'use stop="lift"'
        raise InputError(
            f"No level of stop is high enough, as {np.mean(tops > _SUREST):.1%} of the runs become "
            f"all but sure of a false winner: raise false_winner, or {fix}"
        )
    design = with_fields(never, stop=float(np.ceil(1e6 * level) / 1e6))
    count = int((simulate(bandit, design, runs, seed, **options).winner >= 0).sum())
    low, high = map(float, exact_interval(count, runs, 0.95))
    return with_fields(design, calibration=Calibration(count / runs, low, high, runs))


def _require_calibrable(bandit: Bandit, design: Design) -> None:
    if not isinstance(design, Design):
        raise InputTypeError(f"design must be one Design, got {design!r}")
    if design.stop == "lift":
        raise InputError(
            'stop="lift" has no level to find, as it keeps false winners within alpha: set alpha, '
            "or leave stop out to calibrate a level for the chance of being best"
        )
    if own := [name for name in overrides(design) if name in ("winner", "stops")]:
        raise InputTypeError(
            f"{type(design).__name__} overrides {own[0]}, so its level is not known to be a chance "
            "of being best: try its levels with jaxbandit.sweep"
        )
    size = design.size
    if (gaps := for_horizon(bandit, size).gaps).max() > 1e-11 * np.abs(bandit.means).max():
        raise InputError(
            f"A winner is false only among equal arms, but these differ by up to {gaps.max():.3g}: "
            "give every arm the control's mean"
        )


def _checked_bandit(given: Bandit | Environment) -> Bandit:
    bandit = as_bandit(given)
    if bandit.traits.kind == "table":
        raise InputError(
            "A RewardTable has no true means to estimate: use Empirical, or Piecewise for arms "
            "that change"
        )
    if bandit.n_arms < 2:
        raise InputError("An experiment needs a control and another arm: give two or more")
    checks.storable("The bandit", bandit.names)
    return bandit


def _job(bandit: Bandit, design: Design) -> ExperimentJob:
    design = with_fields(for_arms(design, bandit.names), calibration=None)
    try:
        bandit = for_horizon(bandit, design.size)
    except InputError as error:
        raise InputError(str(error).replace("horizon", "planned size")) from None
    constant = theory.obrien_fleming_constant(design.looks, design.alpha / (bandit.n_arms - 1))
    return ExperimentJob(
        design, Rules.of(design, constant, family_of(bandit) == "bernoulli"), bandit
    )


def _fields(outcomes: list[Outcome], designs: list[Design]) -> xr.Dataset:
    data = xr.Dataset()
    for name in BY_RUN + BY_ARM:
        values = np.stack([each.kept.pop(name).T for each in outcomes])
        data[name] = ("design", "run", "arm")[: values.ndim], values
    most = max(len(design.looks) for design in designs)
    sizes = np.full((len(designs), most), np.nan)
    shares = np.full((*sizes.shape, data.sizes["arm"]), np.nan)
    for row, (design, outcome) in enumerate(zip(designs, outcomes, strict=True)):
        pulls = np.diff(outcome.moments["traffic"].mean, axis=0, prepend=0)
        sizes[row, : len(pulls)] = design.looks
        shares[row, : len(pulls)] = pulls / pulls.sum(axis=1, keepdims=True)
    return data.assign(
        look_size=(("design", "look"), sizes),
        shares=(("design", "look", "arm"), shares),
        arm_mean=(("design", "arm"), np.stack([x.moments["arm_mean"].mean for x in outcomes])),
        device=("design", [each.backend for each in outcomes]),
    ).assign_coords(look=1 + np.arange(most))
