"""`simulate`: what choosing on n examples costs, beside what the theorems allow."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from jaxbandit import theory
from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.files import PathLike
from jaxbandit._core.types import DeviceLike
from jaxbandit._core.users_code import refuse_overrides
from jaxbandit._engine import runner
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Moments, Plan
from jaxbandit._results import Result, interval, provenance, spread_note, style
from jaxbandit._studies.selection.losses import Matrix
from jaxbandit.holdout._problems import Case, Problem, Resampled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BOUNDS = {
    "slow_bound": "slow-rate bound",
    "small_risk_bound": "small-risk bound",
    "noise_bound": "noise-condition bound",
}


class HoldoutResult(Result):
    """What `holdout.simulate` returns. Each field is an `xarray.DataArray`.

    | field | dims | meaning |
    |---|---|---|
    | `excess_risk`, `excess_risk_se` | n_validation | the choice's mean risk above the Bayes risk |
    | `exact_excess_risk` | n_validation | its exact value, or NaN where that is not quick to find |
    | `device` | n_validation | where it ran: "cpu" or "gpu" |
    | `slow_bound`, `small_risk_bound`, `noise_bound` | n_validation | the three bounds on it |
    | `tau` | n_validation | τ* of the noise condition |
    | `choice` | n_validation, run | the place of the candidate chosen |
    | `choice_rate` | n_validation, candidate | the share of runs that choose it |
    | `candidate_excess` | n_validation, candidate | its excess risk |

    For `Resampled`, the best candidate's risk stands for the Bayes risk.
    """

    _study = "holdout"

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each validation size.

        The columns are `excess_risk`, its `se`, its interval from `low` to `high`, the `exact`
        value if known, the `best_rate` at which a best candidate is chosen, the three bounds, and
        a `note` if the interval is not to be trusted.
        """
        data, least = self.data, self._least_excess()
        most, runs = data.candidate_excess.max("candidate"), data.sizes["run"]
        # Mirror images about ½ are equally good, but for rounding, which is no spread.
        error = data.excess_risk_se * (
            np.isnan(data.excess_risk_se) | (data.excess_risk_se > 1e-12 * least)
        )
        low, high = interval(data.excess_risk, error, runs, level, least, most)
        proved = data[list(BOUNDS)].to_dataarray().min("variable")
        high = high.where(error != 0, np.minimum(high, np.maximum(proved, data.excess_risk)))
        is_best = data.candidate_excess <= least * (1 + 1e-12)
        columns = {
            "excess_risk": data.excess_risk,
            "se": data.excess_risk_se,
            "low": low,
            "high": high,
            "exact": data.exact_excess_risk,
            "best_rate": (data.choice_rate * is_best).sum("candidate"),
            **{name: data[name] for name in BOUNDS},
        }
        notes = [
            "" if no_choice else spread_note(excess[chosen], exact)
            for no_choice, excess, chosen, exact in zip(
                is_best.all("candidate").values,
                data.candidate_excess.where(~is_best, least).values,
                data.choice.values,
                data.exact_excess_risk.values,
                strict=True,
            )
        ]
        return xr.Dataset(columns).to_dataframe().assign(note=notes)

    def plot(
        self, ax: "Axes | None" = None, *, level: float = 0.95, colors: style.Colors = None
    ) -> "Axes":
        """Draw the excess risk and its three bounds on logarithmic axes, and return the axes.

        `colors` is a dict by the legend's labels, or a list for the simulation and the bounds.
        """
        table, least = self.summary(level), self._least_excess().values
        sizes, runs = table.index.to_numpy(), self.data.sizes["run"]
        title = f"Mean of {runs:,} runs, with {100 * level:g}% confidence bands"
        floor = "best candidate's" if self._kind() == "Resampled" else "Bayes"
        ax = style.axes(ax, "validation examples n", f"risk above the {floor} risk", title)
        own, *others = (
            x["color"] for x in style.looks_in_turn(["simulated", *BOUNDS.values()], colors)
        )
        handles = ax.plot(sizes, table.excess_risk, "o-", color=own, label="simulated")
        seen = table.where(table.excess_risk > 0)
        low = np.maximum(seen.low, seen.excess_risk / 10)  # a logarithmic axis has no 0
        ax.fill_between(sizes, low, seen.high, color=own, alpha=0.2, linewidth=0)
        if (table.exact > 0).any():
            exact = table.exact.where(table.exact > 0)
            handles += ax.plot(sizes, exact, "x", color=style.ink(), label="exact")
        for (name, label), colour in zip(BOUNDS.items(), others, strict=True):
            shape = "v" if len(sizes) == 1 else "--"
            handles += ax.plot(sizes, table[name], shape, color=colour, label=label)
        if least.all():
            handles += ax.plot(sizes, least, ":", color=style.ink(), label="best candidate")
        style.log_scales(ax, True, True)
        style.legend(ax, handles)
        return ax

    def _subject(self) -> str:
        return f"Hold-out among {self.data.sizes['candidate']:,} candidates of {self._kind()}"

    def _kind(self) -> str:
        return self.parameters["problem"]["type"]

    def _least_excess(self) -> xr.DataArray:
        return self.data.candidate_excess.min("candidate")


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
    sizes = np.unique(checks.integers("n_validation", n_validation, most=checks.MAX_HORIZON))
    if sizes.size == 0:
        raise InputError("n_validation is empty: give at least one size")
    plan = Plan(runs, seed, workers, device, executor, checkpoint, progress)
    require_memory(
        (8 * len(sizes) + 40) * plan.runs,
        f"The result (runs={plan.runs:,}, {len(sizes):,} sizes)",
        "lower runs, or give fewer sizes",
    )
    cases = [problem._case(n) for n in sizes.tolist()]
    if len({len(case.names) for case in cases}) > 1:
        raise InputError("at must give the same number of thresholds for every n_validation")
    checks.storable("problem", cases[0].names)
    outcomes = runner.run([case.job for case in cases], plan)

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
    moments = [Moments.of(case.excess[chosen]) for case, chosen in pairs]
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
