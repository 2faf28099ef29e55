"""The result of a regret study."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._engine.runner import Moments
from jaxbandit._protocol.bandit import CHANGING_KINDS, ArmKind
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit._results import Comparison, Result, half_width, spread_note, style, unseen_share
from jaxbandit._studies.regret import known, plots, restoring
from jaxbandit._studies.regret.recording import BUILT_IN
from jaxbandit._studies.regret.stepping import replay
from jaxbandit._studies.regret.study import Study
from jaxbandit.bandits import Bandit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# An unseen lock-in is worth a note at this many margins, and at this share of the mean.
_FAR, _NOTABLE = 3, 0.1
_SURE = 0.999  # the level at which a mean is far from its exact value


class RegretResult(Result):
    """What `simulate` returns. Each field is an `xarray.DataArray`.

    | field | dims | meaning |
    |---|---|---|
    | `regret`, `regret_se` | policy, t | mean pseudo-regret Σ Δₐ Tₐ(t), and its standard error |
    | `realised_regret`, `realised_regret_se` | policy, t | mean of t μ* − Σ rewards |
    | `final_regret` | policy, run | each run's pseudo-regret at the horizon |
    | `pulls`, `pulls_se` | policy, arm | mean pulls at the horizon |
    | `ranked_pulls` | policy, arm_rank | on `FromPrior`: the same by rank in each run, best first |
    | `unseen_regret` | policy | roughly the most that lock-ins too rare for the runs could add |
    | `best_arm_rate` | policy | share of runs in which a best arm is the most pulled |
    | `exact_regret` | policy | the expected regret at the horizon, or NaN if no formula is known |
    | `total_reward` | policy | the expected sum of the rewards |
    | `arm_mean` | arm | the bandit's means, averaged over the runs if they differ |
    | `method`, `precision` | policy | "step" or "leap", and the kernel's float type |
    | `why_stepped` | policy | what kept a long study from leaping, if it otherwise might have |
    | `device`, `driver` | policy | "cpu" or "gpu"; "blocks", "fused", "scanned" or "leaps" |
    | `scale_used` | policy | its `sigma` or the like: the bandit's, if `scale_from_data` |
    | `is_random` | policy | false where every run is bound to have about the same regret |
    | `regret_quantile` | policy, quantile, t | with `quantiles`; rests on `attrs["runs"]` runs |
    | `run_regret` | policy, run, t | whole curves, with `keep_runs=True` |
    | `run_pulls` | policy, run, arm | each run's pulls, with `keep_runs=True` |
    | `run_arm_mean` | run, arm | on `FromPrior`: each run's drawn means, with `keep_runs=True` |
    | `optimal_rate` | policy, t | with `record`: the chance that pull number t is of a best arm |
    | `mean_reward` | policy, t | with `record`: the expected reward of pull number t |
    | `arm_pulls` | policy, t, arm | with `record`: mean pulls so far |
    | a name of your own | policy, t | with `record`: the mean of your function of the state |

    Each recorded curve has its `_se`, and with `keep_runs=True` its `run_` too. A function that
    returns an array adds its own dims. On arms that change, regret is dynamic, `best_arm_rate` is
    the share of pulls that went to a best arm of their time, and `arm_mean` is an average over the
    horizon (for an `Environment`, the means at the first step, averaged over its pilot).
    On a `RewardTable`, regret is against the best arm in hindsight, as `regret.long_name` says.
    If a policy uses its horizon, its curve at t is not its regret for horizon t.

    The result of a game has only the fields that mean something for it. If the game has a `reward`,
    it also has `cumulative_reward` (policy, t), and if it has a `done`, `rounds` (policy, run).
    """

    _study = "regret"
    _optional_fields: ClassVar[Mapping[str, str]] = {
        "regret_quantile": "quantiles=[0.05, 0.5, 0.95]",
        **dict.fromkeys(("run_regret", "run_pulls"), "keep_runs=True"),
        **{name + ending: f'record=["{name}"]' for name in BUILT_IN for ending in ("", "_se")},
    }

    def __init__(self, data: xr.Dataset) -> None:
        super().__init__(data)
        # The objects themselves, which a loaded result has to rebuild.
        self._given_bandit: Bandit | None = None
        self._given_policies: Mapping[str, AnyPolicy] = {}

    def summary(self, level: float = 0.95, *, t: ArrayLike | None = None) -> pd.DataFrame:
        """A row for each policy, at the horizon, or after `t` steps, which must be a recorded time.

        The columns are `regret`, its `se`, its interval from `low` to `high`, the `exact` value if
        known, the expected `total_reward`, the `best_arm_rate`, and a `note` if the interval is
        not to be trusted. A list of times gives a row for each policy and time. Before the horizon,
        what was not recorded is NaN.
        """
        if np.ndim(t := self.data.attrs["horizon"] if t is None else t):
            tables = {int(each): self.summary(level, t=each) for each in checks.vector("t", t)}
            return pd.concat(tables, names=["t"]).swaplevel().loc[self._names()]
        return self._summary_at(self._recorded(t), level)

    def compare(self, a: str, b: str, level: float = 0.95) -> Comparison:
        """The mean over runs of a's final regret minus b's: negative if `a` is the better.

        The two policies share each run's seed, so the interval is a paired one. Where the runs
        may have missed rare failures, a policy's exact regret stands in for them if it is known,
        and otherwise the interval allows for its `unseen_regret`. On `Markov` arms it compares
        `realised_regret`, and takes the two errors as independent.
        """
        if self._misses_good_spells and a != b:
            last = self.data.sel(policy=[self._name(a), self._name(b)]).isel(t=-1)
            mean = -float(last.realised_regret.diff("policy").item())
            error = float(np.hypot(*last.realised_regret_se.values))
            margin = half_width(error, last.sizes["run"], level)
            return Comparison(mean, error, mean - margin, mean + margin, "")
        finals, doubts = {}, dict[str, str]()
        for name in map(self._name, (a, b)):
            own, note = self.data.sel(policy=name), self._note(name)
            is_replaced = bool(note) and not math.isnan(own.exact_regret)
            finals[name] = (
                0 * own.final_regret + own.exact_regret if is_replaced else own.final_regret
            )
            doubts |= {name: note} if note and not is_replaced else {}
        moments = Moments.of((finals[a] - finals[b]).values)
        mean, error = float(moments.mean), float(moments.standard_error)
        margin = half_width(error, moments.runs, level)
        below, above = (margin + (self._unseen(x) if x in doubts and a != b else 0) for x in (b, a))
        if error == mean == 0 and a != b and doubts:
            below = above = self._worst_unseen(level)
        notes = "; ".join(f"{name}: {note}" for name, note in doubts.items())
        return Comparison(mean, error, mean - below, mean + above, notes)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        band: str | None = "confidence",
        level: float = 0.95,
        logx: bool = False,
        logy: bool = False,
        bounds: bool | Mapping[str, Any] = False,
        colors: style.Colors = None,
    ) -> "Axes":
        """Draw the mean regret curves, and return the axes.

        Args:
            band: "confidence" for the mean's interval at `level`, "quantile" for the spread of the
                runs between the outermost `quantiles` simulated, or None.
            bounds: True adds each policy's theorem, where its hypotheses hold. A dict adds your
                own, by label: each a function of the array of times, or its values, or a number.
                If no theorem applies, a warning says so.
            colors: A dict of colours by policy, or a list. By default a name keeps the colour that
                it had in earlier figures. The other plots take it too.
        """
        if checks.choice("band", band, ("confidence", "quantile", None)) == "quantile" and (
            self.data.sizes.get("quantile", 0) < 2
        ):
            raise InputError('band="quantile" needs a study with, say, quantiles=[0.05, 0.95]')
        if isinstance(bounds, Mapping):
            overlays = plots.own_bounds(self.data, bounds)
        else:
            overlays = self._theorems() if checks.flag("bounds", bounds) else []
        missed = self._far_from_exact(level)
        ax = plots.curves(self.data, ax, band, level, logx, logy, overlays, missed, colors)
        return plots.with_breakpoints(ax, self._breakpoints())

    def plot_curve(
        self,
        name: str,
        ax: "Axes | None" = None,
        *,
        level: float = 0.95,
        logx: bool = False,
        colors: style.Colors = None,
    ) -> "Axes":
        """Draw a curve that the study was asked to `record`, with its bands, and return the axes.

        A curve of the arms has a line for each policy and each of the six most pulled arms. Any
        other array has one for each of its first six entries.
        """
        curves = [n for n, each in self.data.items() if f"{n}_se" in self.data and "t" in each.dims]
        if name not in curves:
            raise InputError(f"{name!r} was not recorded. {checks.alternatives(name, curves)}")
        ax = plots.recorded(self.data, name, ax, level, logx, colors)
        return plots.with_breakpoints(ax, self._breakpoints())

    def plot_pulls(
        self, ax: "Axes | None" = None, *, logx: bool = False, colors: style.Colors = None
    ) -> "Axes":
        """Draw each policy's mean pulls of each arm, best arm first, and return the axes.

        Beyond 20 arms, the rest are added up in one row. On a `FromPrior` bandit the arms differ
        from run to run, so they are shown by their rank in each run.
        """
        if self._kind == "prior" and self.ranked_pulls.isnull().any():
            warn(
                "This file has the pulls by position only, and the arms differ from run to run, so "
                "every policy may look uniform. Simulate again to see them by rank."
            )
        return plots.pulls(self.data, ax, logx, colors)

    def plot_distribution(
        self, ax: "Axes | None" = None, *, logx: bool = False, colors: style.Colors = None
    ) -> "Axes":
        """Draw the share of runs whose final regret is at least x, and return the axes.

        The share is on a logarithmic axis, which shows the rare bad runs.
        """
        return plots.distribution(self.data, ax, logx, colors)

    def replay(self, policy: str, run: int = 0, *, steps: int | None = None) -> pd.DataFrame:
        """One run of the policy of that name, pull by pull: see `jaxbandit.replay`."""
        algorithm = self._policy(self._name(policy))
        if algorithm is None:
            raise InputError(
                f"{policy!r} holds a function of your own, and a file holds no code: "
                "call jaxbandit.replay(bandit, policy, horizon, run, seed)"
            )
        if self.data.method.sel(policy=policy) == "leap":
            raise InputError(f'{policy!r} leapt, and so made no single pulls: use method="step"')
        run = checks.integer("run", run, least=0, most=self.data.sizes["run"] - 1)
        attrs = self.data.attrs
        device = self.device.sel(policy=policy).item()
        if device != "cpu":
            raise InputError(f'{policy!r} ran on a {device}, and a replay needs device="cpu"')
        given = self.parameters.keys() & {"shuffle", "batch", "delay"}
        options = {name: self.parameters[name] for name in given}
        pulls = replay(
            self._bandit(), algorithm, attrs["horizon"], run, attrs["seed"], steps=steps, **options
        )
        recorded = float(self.final_regret.sel(policy=policy, run=run))
        whole = len(pulls) == attrs["horizon"]
        if whole and not math.isclose(pulls.regret.iloc[-1], recorded, rel_tol=1e-7, abs_tol=1e-9):
            raise InputError(
                f"Run {run} cannot be reproduced here. It was made with {attrs['versions']}, and "
                "your own code may have changed since: simulate it again, and replay that."
            )
        return pulls

    def _subject(self) -> str:
        name = self.regret.long_name[0].upper() + self.regret.long_name[1:]
        kind, arms = self.parameters["bandit"]["type"], self.data.sizes["arm"]
        subject = f"{name} on {arms:,} {kind} arms at horizon {self.data.attrs['horizon']:,}"
        batch, delay = self.parameters.get("batch", 1), self.parameters.get("delay", 0)
        subject += f", in batches of {batch:,}" if batch > 1 else ""
        if isinstance(delay, list):
            return f"{subject}, with random delays"
        return f"{subject}, with a delay of {delay:,}" if delay else subject

    def _recorded(self, t: Any) -> int:
        t, times = checks.integer("t", t, most=self.data.attrs["horizon"]), self.data["t"].values
        if t not in times:
            place = np.searchsorted(times, t)
            nearest = " and ".join(map(str, times[max(place - 1, 0) : place + 1]))
            raise InputError(
                f"t={t} was not recorded, and the nearest times are {nearest}: take one of those, "
                f"or simulate with times=[{t}]"
            )
        return t

    def _summary_at(self, t: int, level: float) -> pd.DataFrame:
        data = self.data.sel(t=t)
        regret, margin = data.regret, half_width(data.regret_se, data.sizes["run"], level)
        columns = {
            "regret": regret,
            "se": data.regret_se,
            "low": np.maximum(regret - margin, plots.least_regret(data)),
            "high": regret + margin,
            "exact": data.exact_regret,
            "total_reward": data.total_reward,
            "best_arm_rate": data.best_arm_rate,
        }
        table = xr.Dataset(columns).drop_vars("t").to_dataframe()
        if t < self.data.attrs["horizon"]:
            return self._before_the_horizon(table, t)
        if self._misses_good_spells:
            table.insert(5, "realised_regret", data.realised_regret.values)
        table["high"] += [self._widening(name, level) for name in self._names()]
        return self._with_scales(table.assign(note=[self._note(name) for name in self._names()]))

    def _far_from_exact(self, level: float) -> dict[str, float]:
        """The exact regret of each policy whose runs have missed it."""
        finals = self.summary(level)
        margins = half_width(finals.se, self.data.sizes["run"], _SURE) + 1e-6 * finals.exact
        return finals.exact[(finals.exact - finals.regret).abs() > margins].to_dict()

    def _before_the_horizon(self, table: pd.DataFrame, t: int) -> pd.DataFrame:
        exact, total = np.full(len(table), np.nan), np.nan
        if self._kind in ("fixed", "prior"):
            best = (self.total_reward + self.regret[:, -1]).values / self.data.attrs["horizon"]
            total = t * best - table.regret
        if self._kind in ("fixed", "prior") and (bandit := self._bandit_if_known()):
            feedback = Feedback.checked(
                self.parameters.get("batch", 1), self.parameters.get("delay", 0)
            )
            study = Study(bandit, t, np.array([t]), feedback=feedback)
            exact[:] = [known.exact_regret(study, self._policy(name)) for name in self._names()]
        # Rare failures that unsettle the last figure have, as a rule, begun by now.
        notes = [(note := self._note(name)) and f"at the horizon, {note}" for name in self._names()]
        return table.assign(exact=exact, total_reward=total, best_arm_rate=np.nan, note=notes)

    def _remarks(self) -> list[str]:
        reasons = zip(self._names(), self.why_stepped.values, strict=True)
        return [f"{name} was stepped, and did not leap, as {why}." for name, why in reasons if why]

    @property
    def _kind(self) -> ArmKind:
        return self.data.attrs["bandit_kind"]

    @property
    def _misses_good_spells(self) -> bool:
        """Regret on Markov arms rests on their stationary means, and not on what was earned."""
        return self._kind == "markov"

    def _joined(self, others: Sequence[Self]) -> Self:
        joined, every = super()._joined(others), (self, *others)
        joined._given_bandit = next(filter(None, (each._given_bandit for each in every)), None)
        joined._given_policies = {
            name: each._given_policies[name]
            for each in every
            for name in each._given_policies.keys() & each._names()
        }
        return joined

    def _may_differ_from(self, other: Self) -> bool:
        one, another = self._given_bandit, other._given_bandit
        holds_code = super()._may_differ_from(other)
        if one is None or another is None or not holds_code:
            return holds_code
        if one.traits.code_digest != another.traits.code_digest and not np.allclose(
            one.stds, another.stds
        ):
            raise InputError("The bandits' functions differ: simulate again, with the same one")
        return one.traits.code_digest != another.traits.code_digest

    def _breakpoints(self) -> Floats:
        record = self.parameters["bandit"]
        if record["type"] != "Piecewise" or "module" in record:
            return np.zeros(0)
        means, lengths = (record["arguments"][name] for name in ("means", "lengths"))
        return np.cumsum(lengths)[:-1][np.diff(means, axis=0).any(axis=1)]

    def _names(self) -> list[str]:
        return self.data["policy"].values.tolist()

    def _name(self, name: str) -> str:
        return checks.choice("policy", name, self._names())

    def _bandit_if_known(self) -> Bandit | None:
        return self._given_bandit or restoring.restored_bandit(self.parameters["bandit"], self.data)

    def _bandit(self) -> Bandit:
        if (bandit := self._bandit_if_known()) is None:
            raise InputError(
                "This needs the bandit's own function or table, which the file does not hold: "
                "simulate again, and save a table with raw_data=True"
            )
        return bandit

    def _policy(self, name: str) -> AnyPolicy | None:
        return self._given_policies.get(name) or restoring.restored_policy(
            self.parameters["policies"][name]
        )

    def _note(self, name: str) -> str:
        own = self.data.sel(policy=name)
        if not own.is_random:
            return ""
        finals, exact = own.final_regret.values, float(own.exact_regret)
        note, unseen = spread_note(finals, exact), self._unseen(name)
        margin = half_width(float(own.regret_se[-1]), len(finals))
        if math.isnan(exact) and unseen > max(_FAR * margin, _NOTABLE * finals.mean()):
            lock_in = (
                "it can lock on a wrong arm, and a lock-in too rare for these runs could add up to "
                f"about {float(f'{unseen:.2g}'):,g} to the mean, so raise runs"
            )
            return "; ".join(filter(None, [note, lock_in]))
        return note

    def _unseen(self, name: str) -> float:
        return float(self.unseen_regret.sel(policy=name))

    def _widening(self, name: str, level: float) -> float:
        """What the runs may have missed. If they all agree, their own interval has no width."""
        own = self.data.sel(policy=name)
        if not self._note(name) or own.sizes["run"] == 1:
            return 0.0
        mean, margin = (
            float(own.regret[-1]),
            half_width(float(own.regret_se[-1]), own.sizes["run"], level),
        )
        if not math.isnan(own.exact_regret):
            return max(float(own.exact_regret) - mean - margin, 0)
        known = self._unseen(name)
        return known if known or mean else self._worst_unseen(level)

    def _worst_unseen(self, level: float) -> float:
        cost = self.data.attrs["horizon"] * np.ptp(self.arm_mean.values)
        cost = max(cost, np.abs(self.final_regret.values).max())
        return float(cost) * unseen_share(self.data.sizes["run"], level)

    def _theorems(self) -> list[plots.Overlay]:
        bandit, times, overlays = self._bandit_if_known(), self.data["t"].values, []
        if "batch" in self.parameters or self._kind in CHANGING_KINDS:
            reason = ", as they assume fixed arms and instant feedback"
        elif bandit is None:
            reason = ", as a file does not hold the bandit's own function or table"
        else:
            overlays = [
                plots.Overlay(f"{bound.name} for {name}", bound.times, bound.values, name)
                for name in self._names()
                if (bound := known.upper_bound(bandit, self._policy(name), times))
            ]
            reason = (
                ". There are bounds for ETC, and for AnytimeUCB and UCB (with its default delta) "
                "if the rewards are sigma-subgaussian, which here takes "
                f"sigma={bandit.traits.subgaussian:g}"
            )
        if not overlays:
            warn(f"bounds=True found no theorem that applies{reason}. Give your own as a dict.")
        return overlays
