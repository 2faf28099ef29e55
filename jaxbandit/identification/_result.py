"""The result of an identification study."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit.identification import _plots
from jaxbandit.identification._procedure import CAVEATS, Status
from jaxbandit.montecarlo import Moments
from jaxbandit.results import (
    Comparison,
    Result,
    exact_interval,
    half_width,
    paired,
    spread_note,
    style,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_QUANTILES = {"median": 0.5, "q90": 0.9, "q99": 0.99}


class IdentificationResult(Result):
    """What `identification.simulate` returns. Each field is an `xarray.DataArray`.

    | field | dims | meaning |
    |---|---|---|
    | `pulls_used` | procedure, run | the stopping time, or the cap |
    | `status` | procedure, run | a `Status`: 0 if the run stopped, and 1 if it was capped |
    | `correct` | procedure, run | 1 if the answer is right, 0 if it is wrong, NaN if capped |
    | `simple_regret` | procedure, run | see `Goal`; for a capped run, of its answer so far |
    | `answer` | procedure, run | the position of the arm answered, or −1 for a set of arms |
    | `answer_rate` | procedure, arm | the share of runs that stopped with the arm in their answer |
    | `pulls`, `shares` | procedure, arm | the mean pulls, and the mean share of a run's pulls |
    | `characteristic_time` | procedure | T* of the bandit's law, for the procedure's goal |
    | `optimal_shares` | procedure, arm | the weights w* that reach T* |
    | `lower_bound` | procedure | T* kl(δ, 1 − δ), on the mean pulls of any rule that keeps δ |
    | `allowed_error`, `most_pulls` | procedure | its δ, and its cap |
    | `guarantee` | procedure | "proved", "heuristic", "unproved", "misspecified" or "none" |
    | `arm_mean` | arm | the true means |
    | `device`, `driver`, `precision` | procedure | where and how it ran |

    `answer_rate`, `pulls` and `shares` each have their `_se`. What theory does not give is NaN.
    """

    _study = "identification"

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each procedure.

        The columns are the mean `pulls`, its `se` and its interval from `low` to `high`; the
        `median` and the quantiles `q90` and `q99`; the `lower_bound`; the share of runs `capped`;
        the share of all runs in `error`, with Clopper and Pearson's exact interval from `error_low`
        to `error_high`; and a `note`, which says when the mean is only a lower bound and when the
        threshold has no proof.
        """
        used, runs = self.pulls_used.values, self.data.sizes["run"]
        moments, wrong = Moments.of(used.astype(float)), (self.correct.values == 0).sum(axis=1)
        margin = half_width(moments.standard_error, runs, level)
        quantiles = np.quantile(used, list(_QUANTILES.values()), axis=1, method="inverted_cdf")
        error_low, error_high = exact_interval(wrong, runs, level)
        columns = {
            "pulls": moments.mean,
            "se": moments.standard_error,
            "low": np.maximum(moments.mean - margin, self.data.sizes["arm"]),
            "high": moments.mean + margin,
            **dict(zip(_QUANTILES, quantiles, strict=True)),
            "lower_bound": self.lower_bound.values,
            "capped": (self.status.values == Status.CAPPED).mean(axis=1),
            "error": wrong / runs,
            "error_low": error_low,
            "error_high": error_high,
            "note": [self._note(name) for name in self._names()],
        }
        return self._with_scales(pd.DataFrame(columns, index=self.data.indexes["procedure"]))

    def compare(self, a: str, b: str, level: float = 0.95, *, of: str | None = None) -> Comparison:
        """The mean over runs of a's figure minus b's: negative if `a` is the better.

        `of` is "pulls", "error" or "simple_regret". By default it is the error for two fixed
        budgets, and otherwise the pulls. The two share each run's seed, so the interval is paired.
        """
        pair = self.data.sel(procedure=[self._name(a), self._name(b)])
        figures = {
            "pulls": pair.pulls_used,
            "error": pair.correct == 0,
            "simple_regret": pair.simple_regret,
        }
        usual = "error" if _plots.has_fixed_lengths(pair) else "pulls"
        of = _checks.choice("of", usual if of is None else of, figures)
        first, second = figures[of].values.astype(float)
        largest = {"pulls": 0, "error": 1, "simple_regret": np.ptp(self.arm_mean.values)}[of]
        found = paired(first - second, level, largest * (a != b))
        notes = [f"{name}: {note}" for name in (a, b) if (note := self._note(name))]
        return found._replace(note="; ".join(filter(None, [*notes, found.note])))

    def plot(
        self, ax: "Axes | None" = None, *, logx: bool = True, colors: style.Colors = None
    ) -> "Axes":
        """Draw the share of runs that have stopped by each time, beside the lower bound.

        If every procedure has a fixed budget, it is `plot_errors` instead. Returns the axes.
        """
        if _plots.has_fixed_lengths(self.data):
            return self.plot_errors(ax, colors=colors)
        return _plots.stopping_times(self.data, ax, _checks.flag("logx", logx), colors)

    def plot_shares(self, ax: "Axes | None" = None, *, colors: style.Colors = None) -> "Axes":
        """Draw each arm's share of the pulls beside the optimal one, and return the axes.

        The best arm is first. Beyond 20 arms, the rest are added up in one row.
        """
        return _plots.shares(self.data, ax, colors)

    def plot_errors(
        self, ax: "Axes | None" = None, *, level: float = 0.95, colors: style.Colors = None
    ) -> "Axes":
        """Draw each error rate with its exact interval, beside any δ, and return the axes."""
        return _plots.errors(self.data, self.summary(level), ax, level, colors)

    def _subject(self) -> str:
        return (
            f"Identification on {self.data.sizes['arm']:,} {self.parameters['bandit']['type']} arms"
        )

    def _caveats(self) -> dict[str, str]:
        is_capped = (self.status.values == Status.CAPPED).any(axis=1)
        return {
            name: ", ".join([kind] * (kind in CAVEATS) + ["capped"] * capped)
            for name, kind, capped in zip(
                self._names(), self.guarantee.values.tolist(), is_capped.tolist(), strict=True
            )
        }

    def _names(self) -> list[str]:
        return self.data["procedure"].values.tolist()

    def _name(self, name: str) -> str:
        return _checks.choice("procedure", name, self._names())

    def _note(self, name: str) -> str:
        own: Any = self.data.sel(procedure=name)
        notes = [CAVEATS.get(own.guarantee.item(), "")]
        used: Floats = own.pulls_used.values.astype(float)
        if capped := int((own.status == Status.CAPPED).sum()):
            cut = [key for key, level in _QUANTILES.items() if capped > (1 - level) * len(used)]
            what = f"the mean and {', '.join(cut)} are each" if cut else "the mean is"
            notes.append(
                f"{capped:,} of {len(used):,} runs reached the cap of {own.most_pulls.item():,} "
                f"and are neither right nor wrong, so {what} a lower bound"
            )
        elif np.ptp(used) or not np.isnan(own.allowed_error) or len(used) == 1:
            notes.append(spread_note(used))
        return "; ".join(filter(None, notes))
