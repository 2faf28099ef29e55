"""One policy on one bandit, as a job for the runner: what the methods have in common."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import ClassVar, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxbandit._checks import Floats
from jaxbandit._types import AnyArray, Operand, PyTree
from jaxbandit.bandits import FromPrior, RewardTable
from jaxbandit.montecarlo import (
    Advance,
    Job,
    Outcome,
    compiled,
    on_host,
    runs_on_cpu,
    under,
    width_within,
)
from jaxbandit.policies._internal import AnyPolicy, ContextualPolicy
from jaxbandit.regret._study import Study
from jaxbandit.regret._window import SLOTS, Window
from jaxbandit.step import (
    DRIVERS,
    Game,
    Totals,
    as_traced,
    choice_fault,
    policy_edition,
    reward_fault,
    state_size,
)

#: What can play the runs. A chunk reports its place in this list, which a checkpoint can keep.
_DRIVER_NAMES = ("leaps", *DRIVERS)

_CELLS_IN_CACHE = 4096  # arms × runs
_Tree = TypeVar("_Tree")


class State(NamedTuple):
    """A chunk's runs. `runs` is the method's own, and has the window's `records`.

    The first `recorded` times have been handed over, and `filled` slots of `window` are complete.
    """

    means: Floats
    window: Window
    runs: PyTree = None
    recorded: int = 0
    filled: int = 0
    done: float = 0.0
    totals: PyTree = None
    last_regret: AnyArray | None = None
    order: np.ndarray | None = None  # of the arms in each run, if they are shuffled
    fixed: PyTree = None  # the method's own inputs


@dataclasses.dataclass(frozen=True)
class RegretJob(Job):
    policy: AnyPolicy
    study: Study
    _cells: int = dataclasses.field(init=False)  # the size of a run, in arms of a usual policy

    method: ClassVar[str]
    _widest: ClassVar[int] = 256

    def __post_init__(self) -> None:
        n_arms = self.study.bandit.n_arms
        with on_host(), under(self.edition):
            policy = self._game.blank_view(self._traced_policy)
            size = state_size(policy, n_arms, self.study.horizon, self.dtype)
        # A usual policy has up to 12 numbers for each arm.
        object.__setattr__(self, "_cells", max(n_arms, size // 4 - 2 * n_arms))

    def current_edition(self) -> str:
        with on_host():
            own = policy_edition(self._game, self._traced_policy, self.study.horizon)
        return own + self.study.bandit._current_edition()

    @abc.abstractmethod
    def _work(self, state: State, effort: int) -> tuple[State, int]:
        """Go on within the window: new `runs`, `filled`, `done` and `totals`, and the cost."""

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("f8")

    @property
    def width(self) -> int:
        # A step that learns from a context has some thirty kernels, each with a fixed cost.
        room = _CELLS_IN_CACHE * (2 if isinstance(self.policy, ContextualPolicy) else 1)
        return width_within(room, self._cells, least=64, most=self._widest)

    @property
    def bytes_per_run(self) -> int:
        rows = 2 + len(self.study.record.names)
        rows += self.study.bandit.n_arms * ("arm_pulls" in self.study.record.names)
        return 160 * self._cells + 40 * SLOTS * rows

    @property
    def averaged(self) -> tuple[str, ...]:
        usual = "regret", "realised_regret", "pulls", "best_arm_rate", "total_reward", "arm_mean"
        return *usual, *self.study.record.names, *["ranked_pulls"] * self._is_bayesian

    @property
    def kept(self) -> Mapping[str, int | None]:
        return {"final_regret": None, "regret": self.study.curves, "driver": None}

    def advance(self, state: State, effort: int) -> Advance:
        state, spent = self._work(state, effort)
        size = state.window.size
        if state.filled < size:  # whole windows only, as an accelerator compiles for each shape
            return Advance(state, state.done, spent)
        rows = {name: rows[:size] for name, rows in nearest(state.runs.records).items()}
        if self._in_hindsight:  # a table's reward is its own expected value
            rows["regret"] = rows["realised_regret"]
        if self._counts_rewards and "mean_reward" in rows:
            rows["mean_reward"] = rows["_reward"]
        if "arm_pulls" in rows and state.order is not None:
            rows["arm_pulls"] = _at(rows["arm_pulls"], state.order.argsort(axis=0)[None])
        last_regret = rows["regret"][-1]
        state = state._replace(recorded=state.recorded + size, filled=0, last_regret=last_regret)
        if state.done < 1:
            state = state._replace(window=self._window(state.means, state.recorded))
        return Advance(state, state.done, spent, rows)

    def finish(self, state: State) -> Mapping[str, AnyArray]:
        totals, means = nearest(state.totals), state.means
        if state.order is not None:
            places = state.order.argsort(axis=0)
            totals, means = totals._replace(pulls=_at(totals.pulls, places)), _at(means, places)
        fields = (_final_fields if runs_on_cpu() else _compiled_final_fields)(totals, means)
        if self._is_bayesian:
            fields["ranked_pulls"] = _at(totals.pulls, np.argsort(-means, axis=0, kind="stable"))
        driver = _DRIVER_NAMES.index(getattr(state.runs, "driver", "leaps"))
        return {
            **fields,
            **({"total_reward": totals.reward} if self._counts_rewards else {}),
            "final_regret": state.last_regret,
            "driver": np.full(totals.reward.shape, driver, np.int8),
        }

    @property
    def _game(self) -> Game:
        study = self.study
        room = study.feedback.room(study.horizon) if study.feedback else 0
        keeps_latest = bool(set(self._curves) - {"arm_pulls"})
        n_arms, context = study.bandit.n_arms, study.bandit._context_shape
        return Game(n_arms, self.dtype, room, keeps_latest, study.record.own, context=context)

    @property
    def _curves(self) -> tuple[str, ...]:
        curves = self.study.record.built_in
        return (*curves, "_reward") if self._counts_rewards and "mean_reward" in curves else curves

    @property
    def _shuffles(self) -> bool:
        """An oracle knows the arms by their places. It wraps an index, which needs no shuffle."""
        return self.study.shuffle and not self.policy._knows_the_arms

    @property
    def _is_bayesian(self) -> bool:
        return isinstance(self.study.bandit, FromPrior)

    @property
    def _in_hindsight(self) -> bool:
        return isinstance(self.study.bandit, RewardTable)

    @property
    def _counts_rewards(self) -> bool:
        """Whether what a policy earns must be added up, as the arms' means do not give it."""
        return self._in_hindsight or self.study.bandit._hides_its_state

    @property
    def _traced_policy(self) -> AnyPolicy:
        return as_traced(self.policy)

    def _window(self, means: Floats, recorded: int = 0) -> Window:
        times = self.study.times
        stops = times.take(np.arange(recorded, recorded + SLOTS), mode="clip")
        best_total = self.study.bandit._best_total(stops, means)
        size, gaps = min(SLOTS, len(times) - recorded), means.max(0) - means
        return Window(stops, size, *best_total, gaps, self._curves)

    def _blank_records(self, width: int) -> dict[str, AnyArray]:
        names = {"regret", "realised_regret", *self.study.record.names, *self._curves}
        zeros = (np if runs_on_cpu() else jnp).zeros
        per_arm = SLOTS, self.study.bandit.n_arms, width
        return {name: zeros(per_arm if name == "arm_pulls" else (SLOTS, width)) for name in names}

    def _check(self, totals: Totals, t: int) -> None:
        is_counted = (totals.pulls.sum(axis=0) == t).all()
        sums = totals.reward, *(totals.dynamic or ())
        are_finite = all((abs(each) < np.inf).all() for each in sums)
        # A choice that is NaN makes a leap's rewards NaN too, so it is then the one to blame.
        if not are_finite and (is_counted or self.method == "step"):
            raise reward_fault(self.study.bandit, t)
        if not is_counted:
            raise choice_fault(self.policy, len(totals.pulls), t)


def drivers_of(outcome: Outcome) -> str:
    """There are several only if a job's devices differ in kind."""
    used = np.flatnonzero(np.bincount(outcome.kept["driver"]))
    return " and ".join(_DRIVER_NAMES[number] for number in used)


def _at(values: Operand, places: np.ndarray) -> Operand:
    """Each run's values of the arms, shape (..., K, W), in another order."""
    return (np if isinstance(values, np.ndarray) else jnp).take_along_axis(values, places, axis=-2)


def _final_fields(totals: Totals, means: Operand) -> dict[str, Operand]:
    pulls = totals.pulls
    if totals.dynamic is not None:
        regret, best, hits = totals.dynamic
        fields = {"best_arm_rate": hits / pulls.sum(axis=0), "total_reward": best - regret}
        return {"pulls": pulls, "arm_mean": means + 0 * pulls, **fields}
    most_pulled, is_best = pulls == pulls.max(axis=0), means == means.max(axis=0)
    return {
        "pulls": pulls,
        # A tie for the most pulls counts as a uniform choice among the tied arms.
        "best_arm_rate": (most_pulled & is_best).sum(axis=0) / most_pulled.sum(axis=0),
        "total_reward": (means * pulls).sum(axis=0),
        "arm_mean": means + 0 * pulls,
    }


_compiled_final_fields = compiled(_final_fields)


def nearest(arrays: _Tree) -> _Tree:
    """A CPU's arrays as NumPy, which costs no copy. An accelerator's stay where they are."""
    return jax.tree.map(lambda x: np.asarray(x) if x.device.platform == "cpu" else x, arrays)
