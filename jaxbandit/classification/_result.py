"""The result of a classification study."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit.results import Result, interval, spread_note, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ClassificationResult(Result):
    """What `classification.simulate` returns. Each field is an `xarray.DataArray`.

    | field | dims | meaning |
    |---|---|---|
    | `risk`, `risk_se` | classifier, n_train | chance of misplacing a new point; standard error |
    | `exact_risk` | classifier, n_train | the same from a formula, or NaN if none is known |
    | `device` | classifier | where it ran: "cpu" or "gpu" |
    | `run_risk` | classifier, n_train, run | an unbiased estimate of the risk of each run's model |

    `run_risk` is the model's very risk for two classes and a rule with a single variance.
    """

    _study = "classification"

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each classifier and `n_train`.

        The columns are `risk`, its `se`, its interval from `low` to `high`, the `exact` value if
        known, and a `note` if the interval is not to be trusted.
        """
        data, (low, high) = self.data, self._interval(level)
        columns = {
            "risk": data.risk,
            "se": data.risk_se,
            "low": low,
            "high": high,
            "exact": data.exact_risk,
        }
        table = xr.Dataset(columns).to_dataframe(["classifier", "n_train"])
        runs = data.run_risk.values.reshape(len(table), -1)
        return table.assign(note=list(map(_note, runs, table["exact"])))

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        level: float = 0.95,
        logy: bool = False,
        colors: style.Colors = None,
    ) -> "Axes":
        """Draw risk against `n_train`, with intervals and exact values, and return the axes."""
        logy, order = _checks.flag("logy", logy), np.argsort(self.data["n_train"].values)
        sizes = self.data["n_train"].values[order]
        risk, exact, low, high = (
            field.values[:, order] for field in (self.risk, self.exact_risk, *self._interval(level))
        )
        title = f"Mean of {self.data.sizes['run']:,} runs, with {100 * level:g}% intervals"
        ax = style.axes(ax, "training points", "risk", title)
        looks, handles = style.looks(self.data["classifier"].values, colors), []
        for number, name in enumerate(self.data["classifier"].values):
            handles += ax.plot(sizes, risk[number], label=name, **style.marked(looks[number], "."))
            ax.vlines(sizes, low[number], high[number], color=looks[number]["color"])
        if (known := ~np.isnan(exact)).any():
            x = np.broadcast_to(sizes, exact.shape)[known]
            handles += ax.plot(
                x, exact[known], "o", color=style.ink(), alpha=0.7, fillstyle="none", label="exact"
            )
        style.log_scales(ax, True, logy)
        style.legend(ax, handles)
        return ax

    def _interval(self, level: float) -> tuple[xr.DataArray, xr.DataArray]:
        low, high = interval(self.risk, self.risk_se, self.data.sizes["run"], level)
        is_open = (self.risk_se != 0) | ~np.isclose(self.risk, self.exact_risk, rtol=1e-9, atol=0)
        return low.where(is_open, self.risk), high.where(is_open, self.risk)

    def _subject(self) -> str:
        attrs = self.data.attrs
        return f"Risk on {attrs['n_groups']:,} Gaussian classes in dimension {attrs['dim']:,}"


def _note(values: Floats, exact: float) -> str:
    if np.allclose(values, exact, rtol=1e-9, atol=0):
        return ""  # nothing was left to chance, as for the Bayes rule on two classes
    return spread_note(values, exact)
