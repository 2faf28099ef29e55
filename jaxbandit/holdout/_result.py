"""The result of a hold-out study."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from jaxbandit.results import Result, interval, spread_note, style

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
