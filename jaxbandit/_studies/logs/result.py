"""The result of replaying a log."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._results import Comparison, Result, exact_interval, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEW = 10


class ReplayResult(Result):
    """What `Log.replay` returns. Each field is an `xarray.DataArray`.

    | field | dims | meaning |
    |---|---|---|
    | `mean_reward`, `total_reward` | policy, run | over the rows that the run kept |
    | `reward_variance` | policy, run | of the rewards in those rows |
    | `kept` | policy, run | the rows kept, which are the rounds that the policy played |
    | `rows_read` | policy, run | the rows that it took to keep them |
    | `pulls` | policy, arm | the mean number of kept rows of each arm |
    | `shuffled_reward` | policy, order | without `shuffle`: the mean reward in other orders |
    | `scale_used` | policy | its `sigma` or the like, which is from the log if `scale_from_data` |
    | `design_effect` | policy | the factor on the variance, if the rows come in groups |
    | `effective_groups` | policy | how many such groups there are, or infinity |
    | `arm_mean` | arm | the mean reward over the whole log |
    """

    _study = "replay"

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """For each policy, its `mean_reward` with `se`, `low` and `high`, and the rows `kept`.

        The runs all read one log, so more of them cannot take away its noise. The error is that of
        the rewards in one run's kept rows, added to that of the mean over the runs. If all the
        runs took the rows in one order, it also has the luck of that order.
        """
        mean, error, kept = self._estimates()
        least, most = self.parameters["reward_range"]
        # As for a share, out of the number of rows that would give this error.
        share = (mean - least) / ((most - least) or 1)
        # Each arm may have its own few groups.
        freedom = np.maximum(self.effective_groups.values / self.data.sizes["arm"] - 1, 1)
        top = (1 + checks.fraction("level", level)) / 2
        student = special.stdtrit(np.minimum(freedom, 1e15), top) / special.ndtri(top)
        variance = (student * error / ((most - least) or 1)) ** 2
        spread = share * (1 - share)
        size = np.divide(spread, variance, kept.copy(), where=spread * variance > 0)
        low, high = (least + (most - least) * x for x in exact_interval(share * size, size, level))
        is_unknown = np.zeros(len(mean), bool)
        if "shuffled_reward" in self.data:
            luck = self.shuffled_reward.values - self.shuffled_reward.values.mean(axis=1)[:, None]
            is_unknown, luck = np.isnan(luck).any(axis=1), np.nan_to_num(luck)
            low = np.maximum(mean - _reach(mean - low, luck, level), least)
            high = np.minimum(mean + _reach(high - mean, -luck, level), most)
            error = np.hypot(error, luck.std(axis=1))
        rarer = np.minimum(share, 1 - share) * size
        note = "a few rewards carry the estimate, so the log is too short to rank policies"
        unknown = "its file lacks the luck of the rows' order, so replay it again"
        columns = {"mean_reward": mean, "se": error, "low": low, "high": high, "kept": kept}
        table = pd.DataFrame(columns, self.data.get_index("policy"))
        return self._with_scales(
            table.assign(note=np.select([rarer < _FEW, is_unknown], [note, unknown], ""))
        )

    def compare(self, a: str, b: str, level: float = 0.95) -> Comparison:
        """The mean reward of `a` less that of `b`: positive if `a` is the better.

        The interval takes their errors as independent, which is safe, as they share some rows.
        """
        summary = self.summary(level)
        first, second = (summary.loc[checks.choice("policy", x, summary.index)] for x in (a, b))
        difference = float(first.mean_reward - second.mean_reward)
        below = math.hypot(first.mean_reward - first.low, second.high - second.mean_reward)
        above = math.hypot(first.high - first.mean_reward, second.mean_reward - second.low)
        error, note = math.hypot(first.se, second.se), first.note or second.note
        return Comparison(difference, error, difference - below, difference + above, note)

    def plot(
        self, ax: "Axes | None" = None, *, level: float = 0.95, colors: style.Colors = None
    ) -> "Axes":
        """Draw each policy's mean reward with its interval, and return the axes."""
        summary = self.summary(level)
        title = f"About {summary.kept.mean():,.0f} rows kept, with {100 * level:g}% intervals"
        ax = style.axes(ax, "mean reward in the kept rows", "", title)
        looks = style.looks(summary.index, colors)
        for number, row in enumerate(summary.itertuples()):
            ax.plot([row.low, row.high], [number] * 2, color=looks[number]["color"])
            ax.plot(row.mean_reward, number, "o", color=looks[number]["color"])
        even = ax.axvline(
            float(self.arm_mean.mean()), linestyle=":", color="0.45", label="even traffic"
        )
        labels = [style.shortened(name, 32) for name in summary.index]
        ax.set_yticks(range(len(labels)), labels, **style.PLAIN_TEXT)
        ax.set_ylim(len(labels) - 0.5, -0.5)
        style.legend(ax, [even])
        return ax

    def _estimates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rewards, kept = self.mean_reward.values, self.kept.values.mean(axis=1)
        noise = (self.reward_variance / np.maximum(self.kept - 1, 1)).values.mean(axis=1)
        noise = noise * self.design_effect.values
        return rewards.mean(axis=1), np.sqrt(noise + rewards.var(axis=1) / rewards.shape[1]), kept

    def _subject(self) -> str:
        return f"Replay of {self.parameters['rows']:,} rows on {self.data.sizes['arm']:,} arms"


def _reach(margins: Floats, luck: Floats, level: float) -> Floats:
    """A quantile of the luck plus a normal error that has these margins, for each policy.

    A policy that can lock in has lopsided luck, far from normal, so no sum of squares would do.
    """
    top = (1 + level) / 2
    errors = np.outer(margins, special.ndtri((np.arange(999) + 0.5) / 999) / special.ndtri(top))
    return np.maximum(np.quantile(luck[..., None] + errors[:, None], top, axis=(1, 2)), margins)
