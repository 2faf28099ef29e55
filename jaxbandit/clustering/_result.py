"""The result of a clustering study."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxbandit import _checks
from jaxbandit.clustering import _plots
from jaxbandit.clustering._procedure import COMPLAINTS
from jaxbandit.montecarlo import Moments
from jaxbandit.results import (
    Comparison,
    Result,
    exact_interval,
    half_width,
    interval,
    paired,
    spread_note,
    style,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ClusteringResult(Result):
    """What `clustering.simulate` returns. Each field is an `xarray.DataArray`.

    | field | dims | meaning |
    |---|---|---|
    | `error` | procedure, run | share of arms misplaced, under the best relabelling |
    | `pulls_used` | procedure, run | pulls spent |
    | `status` | procedure, run | what the procedure said of its run: a `Status` |
    | `recovery_rate` | procedure | share of runs with no arm misplaced |
    | `exact_error` | procedure | the expected error, or NaN if no formula is known |
    | `device` | procedure | where it ran: "cpu" or "gpu" |
    | `first_labels`, `first_pulls` | procedure, arm | the labels and the pulls of run 0 |
    | `true_labels` | arm | each arm's group |
    | `centers` | group, feature | the groups' centres |
    """

    _study = "clustering"

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each procedure.

        The columns are the mean `error`, its `se`, its interval from `low` to `high`, the `exact`
        value if known, the `recovery_rate`, the mean `pulls`, the share of runs `flagged` by their
        status, the intervals of those last three (`recovery_low`, `recovery_high` and so on), and a
        `note` on flagged runs and on an interval that is not to be trusted.
        """
        data = self.data
        moments = Moments.of(data.error.values)
        low, high = interval(moments.mean, moments.standard_error, moments.runs, level)
        columns = {
            "error": moments.mean,
            "se": moments.standard_error,
            "low": low,
            "high": high,
            "exact": data.exact_error.values,
            "recovery_rate": data.recovery_rate.values,
            "pulls": data.pulls_used.mean("run").values,
            "flagged": (data.status != 0).mean("run").values,
            **self._further_intervals(level),
            "note": [self._note(name) for name in data["procedure"].values],
        }
        return self._with_scales(pd.DataFrame(columns, index=data.indexes["procedure"]))

    def compare(self, a: str, b: str, level: float = 0.95, *, of: str = "error") -> Comparison:
        """The mean over runs of a's figure minus b's, with a paired interval.

        `of` is "error", "pulls" or "recovery". The two share each run's seed and order of the arms.
        """
        names = [
            _checks.choice("procedure", x, self.data["procedure"].values.tolist()) for x in (a, b)
        ]
        pair = self.data.sel(procedure=names)
        figures = {"error": pair.error, "pulls": pair.pulls_used, "recovery": pair.error == 0}
        first, second = figures[_checks.choice("of", of, figures)].values.astype(float)
        if a == b:
            return Comparison(0.0, 0.0, 0.0, 0.0, "")
        return paired(first - second, level, largest=0 if of == "pulls" else 1)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        level: float = 0.95,
        logy: bool = False,
        colors: style.Colors = None,
    ) -> "Axes":
        """Draw the error against the pulls spent, and return the axes.

        Procedures that differ only in their budget are joined by a line.
        """
        return _plots.plot_error([self], "budget", ax, level=level, logy=logy, colors=colors)

    def plot_pulls(self, procedure: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw where that procedure, or the first, spent the pulls of run 0. Returns the axes."""
        names = self.data["procedure"].values.tolist()
        name = names[0] if procedure is None else _checks.choice("procedure", procedure, names)
        own = self.data.sel(procedure=name)
        return _plots.pulls(
            name, own.first_pulls.values, own.first_labels.values, own.true_labels.values, ax
        )

    def _subject(self) -> str:
        arms = self.parameters["arms"]
        return (
            f"Clustering {arms['n_arms']:,} arms into {arms['n_groups']} groups, "
            f"dim {arms['dim']:,}, separation {arms['separation']:.4g}, sigma {arms['sigma']:.4g}"
        )

    def _further_intervals(self, level: float) -> dict[str, np.ndarray]:
        data, pulls = self.data, Moments.of(self.data.pulls_used.values.astype(float))
        margin = half_width(pulls.standard_error, pulls.runs, level)
        ends = {
            "recovery": exact_interval((data.error.values == 0).sum(axis=1), pulls.runs, level),
            "pulls": (pulls.mean - margin, pulls.mean + margin),
            "flagged": exact_interval((data.status.values != 0).sum(axis=1), pulls.runs, level),
        }
        return {
            f"{name}_{side}": values
            for name, pair in ends.items()
            for side, values in zip(("low", "high"), pair, strict=True)
        }

    def _note(self, name: str) -> str:
        own = self.data.sel(procedure=name)
        notes = [
            f"{count:,} of {own.sizes['run']:,} runs {complaint}"
            for status, complaint in COMPLAINTS.items()
            if (count := np.count_nonzero(own.status.values == status))
        ]
        notes.append(spread_note(own.error.values, float(own.exact_error)))
        return "; ".join(filter(None, notes))
