"""The result of a game."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, NoReturn, Self

import numpy as np
import pandas as pd
import xarray as xr

from jaxbandit._core.errors import InputError, warn
from jaxbandit._results import Comparison, half_width, paired, spread_note, style, unseen_share
from jaxbandit._studies.regret import plots
from jaxbandit._studies.regret.result import RegretResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CODE = "the game's code"


class GameResult(RegretResult):
    """A regret study's result, with only the fields that mean something for its game."""

    _study = "game"
    _absent_fields: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("total_reward", "cumulative_reward"), "it has no method reward"),
        **dict.fromkeys(
            ("pulls", "run_pulls"), "its actions are not arms, and it has no arm_pulls"
        ),
        **dict.fromkeys(
            ("realised_regret", "best_arm_rate", "exact_regret", "unseen_regret", "arm_mean"),
            "it defines its own regret, and tells no arm's mean",
        ),
        "rounds": "it has no method done, so every run lasts until the horizon",
    }

    def __getattr__(self, name: str) -> xr.DataArray:
        data = vars(self).get("data", {})
        if (
            name in self._absent_fields
            and name.removeprefix("run_") not in data
            and name not in data
        ):
            raise AttributeError(f"This game has no {name}, as {self._absent_fields[name]}")
        return super().__getattr__(name)

    def compare(self, a: str, b: str, level: float = 0.95) -> Comparison:
        """The mean over runs of a's final regret minus b's, with a paired interval."""
        first, second = self.final_regret.sel(policy=[self._name(a), self._name(b)]).values
        return paired(first - second, level, (a != b) * float(np.abs([first, second]).max()))

    def plot_pulls(
        self, ax: "Axes | None" = None, *, logx: bool = False, colors: style.Colors = None
    ) -> "Axes":
        """Draw each agent's mean pulls of each arm, if the game counts them. Returns the axes."""
        if "pulls" not in self.data:
            raise InputError(f"This game has no pulls, as {self._absent_fields['pulls']}")
        return super().plot_pulls(ax, logx=logx, colors=colors)

    def replay(self, policy: str, run: int = 0, *, steps: int | None = None) -> NoReturn:
        """Refused, as actions and observations need not fit a table."""
        raise InputError(
            "A game's actions and observations need not fit a table. To see one run round by "
            "round, call jaxbandit.rollout(game, agent, horizon, key)."
        )

    def _summary_at(self, t: int, level: float) -> pd.DataFrame:
        data, finals = self.data.sel(t=t), self.final_regret.values
        runs, is_last = data.sizes["run"], t == self.data.attrs["horizon"]
        margin = half_width(data.regret_se, runs, level)
        # Runs that all agree leave room for a rare one that costs as much again.
        margin = margin + (data.regret_se == 0) * abs(data.regret) * unseen_share(runs, level)
        columns = {
            "regret": data.regret,
            "se": data.regret_se,
            "low": data.regret - margin,
            "high": data.regret + margin,
        }
        if "cumulative_reward" in data:
            columns["total_reward"] = data.cumulative_reward
        if "rounds" in data:
            columns["rounds"] = data.rounds.clip(max=t).mean("run")
        notes = [
            (note := spread_note(each)) and "at the horizon, " * (not is_last) + note
            for each in finals
        ]
        return self._with_scales(
            xr.Dataset(columns).drop_vars("t").to_dataframe().assign(note=notes)
        )

    def _subject(self) -> str:
        game = self.parameters["bandit"]["type"]
        return f"Regret in {game} at horizon {self.data.attrs['horizon']:,}"

    def _remarks(self) -> list[str]:
        return []

    def _far_from_exact(self, level: float) -> dict[str, float]:
        return {}

    def _theorems(self) -> list[plots.Overlay]:
        warn("bounds=True knows no theorem about a game. Give your own as a dict.")
        return []

    def _may_differ_from(self, other: Self) -> bool:
        """Equal digests of the game's code leave no doubt. Unequal ones are refused before."""
        mine, theirs = (json.loads(x.data.attrs.get("digests", "{}")) for x in (self, other))
        is_compared = any(name.startswith(CODE) for name in mine.keys() & theirs.keys())
        return not is_compared and super()._may_differ_from(other)
