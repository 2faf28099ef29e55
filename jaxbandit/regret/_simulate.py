"""`simulate`: check a study, run it, and gather its fields."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from jaxbandit import _checks, montecarlo
from jaxbandit._checks import Floats
from jaxbandit._named import named
from jaxbandit.bandits import Bandit
from jaxbandit.policies import Policy
from jaxbandit.regret import _known, _record
from jaxbandit.regret._job import Setting, SteppingJob, check_study
from jaxbandit.regret._result import RegretResult
from jaxbandit.results import provenance

_QUANTILE_RUNS = 4096
_TIMES_PER_SCALE = 128


def simulate(
    bandit: Bandit,
    policies: Policy | Iterable[Policy] | Mapping[str, Policy],
    horizon: int,
    runs: int = 1024,
    seed: int = 0,
    *,
    times: ArrayLike | None = None,
    keep_runs: bool = False,
    quantiles: ArrayLike | None = None,
    method: str = "auto",
    workers: int | None = None,
    device: Any = None,
    executor: Executor | None = None,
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
        method: "step" or "auto", which steps.
        workers: Chunks of runs to work on at once. By default, one for each core.
        device: "cpu", "gpu", a `jax.Device` or a list of them. By default, JAX's own choice.
        executor: Runs the chunks in place of this process's threads.
        progress: Show a bar. By default, only on long work in a terminal or notebook.

    >>> import jaxbandit as jb
    >>> bandit = jb.bandits.Gaussian([0.5, 0.0])
    >>> result = jb.simulate(bandit, {"ucb": jb.policies.UCB()}, horizon=1000, runs=100)
    >>> result.regret.dims, result.final_regret.shape
    (('policy', 't'), (1, 100))
    """
    chosen: dict[str, Policy] = named("policies", policies, Policy)
    horizon = check_study(bandit, chosen.values(), horizon)
    plan = montecarlo.Plan(
        runs=runs, seed=seed, workers=workers, device=device, executor=executor, progress=progress
    )
    _checks.choice("method", method, ("auto", "step"))
    steps, levels = _recorded_steps(times, horizon), _levels(quantiles)
    keep_runs = _checks.flag("keep_runs", keep_runs)
    curves = plan.runs if keep_runs else 0 if levels is None else min(plan.runs, _QUANTILE_RUNS)
    montecarlo.require_memory(
        16 * len(chosen) * (plan.runs + (curves + 8) * len(steps)),
        f"The result (runs={plan.runs:,}, {len(steps):,} times)",
        "lower runs, record fewer times, or leave out keep_runs and quantiles",
    )

    setting = Setting.of(bandit, horizon, steps)
    outcomes = montecarlo.run(
        [SteppingJob(each, setting, curves) for each in chosen.values()], plan
    )

    data = _fields(outcomes, setting, keep_runs, levels)
    data["exact_regret"] = (
        "policy",
        [_known.exact_regret(bandit, p, horizon) for p in chosen.values()],
    )
    data = data.assign(_record.bandit_fields(bandit)).assign_coords(
        policy=list(chosen), t=steps, run=np.arange(plan.runs), arm=list(bandit.names)
    )
    parameters = {"bandit": _record.bandit_record(bandit), "policies": chosen, "horizon": horizon}
    data.attrs = provenance(RegretResult._study, plan, "step", parameters)
    data.attrs |= {"horizon": horizon, "precision": setting.dtype.name}
    result = RegretResult(data)
    result._policies = chosen
    return result


def _recorded_steps(times: ArrayLike | None, horizon: int) -> NDArray[np.int64]:
    if times is None:
        linear = np.linspace(0, horizon, _TIMES_PER_SCALE + 1)[1:]
        decades = 10.0 ** np.arange(len(str(horizon)))
        logarithmic = np.geomspace(1, horizon, _TIMES_PER_SCALE - len(decades))
        times = np.concatenate([linear, logarithmic, decades]).round().clip(1, horizon)
    elif isinstance(times, range):
        montecarlo.require_memory(128 * len(times), f"times={times}", "record fewer times")
    return np.union1d(_checks.integers("times", times, 1, horizon), [horizon])


def _levels(quantiles: ArrayLike | None) -> Floats | None:
    if quantiles is None:
        return None
    return np.unique(_checks.vector("quantiles", np.atleast_1d(quantiles), 0, 1))


def _fields(
    outcomes: list[montecarlo.Outcome], setting: Setting, keep_runs: bool, levels: Floats | None
) -> xr.Dataset:
    def mean(name: str) -> Floats:
        return np.stack([outcome.moments[name].mean for outcome in outcomes])

    def error(name: str) -> Floats:
        return np.stack([outcome.moments[name].standard_error for outcome in outcomes])

    def kept(name: str) -> Floats:
        return np.stack([outcome.kept.pop(name) for outcome in outcomes])

    def about(meaning: str) -> dict[str, str]:
        return {"long_name": meaning}

    curve, per_arm = ("policy", "t"), ("policy", "arm")
    realised = setting.times * setting.best_mean - mean("total_reward")
    data = xr.Dataset(
        {
            "regret": (curve, mean("regret"), about("mean pseudo-regret")),
            "regret_se": (curve, error("regret")),
            "realised_regret": (curve, realised, about("mean realised regret")),
            "realised_regret_se": (curve, error("total_reward")),
            "final_regret": (("policy", "run"), kept("final_regret"), about("final pseudo-regret")),
            "pulls": (per_arm, mean("pulls"), about("mean pulls")),
            "pulls_se": (per_arm, error("pulls")),
            "best_arm_rate": ("policy", mean("best_arm_rate"), about("best arm most pulled")),
        }
    )
    if keep_runs or levels is not None:
        curves = kept("regret").swapaxes(1, 2)
        if keep_runs:
            data["run_regret"] = ("policy", "run", "t"), curves, about("pseudo-regret")
        if levels is not None:
            values = np.stack([np.quantile(each, levels, axis=0) for each in curves])
            data["regret_quantile"] = ("policy", "quantile", "t"), values, {"runs": curves.shape[1]}
            data.coords["quantile"] = levels
    return data
