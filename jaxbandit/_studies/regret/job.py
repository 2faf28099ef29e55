"""One policy on one bandit, as a job for the runner: what stepping and leaping have in common."""

import abc
import dataclasses
import functools
from collections.abc import Mapping
from typing import ClassVar, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import AnyArray, Operand, PyTree
from jaxbandit._engine.compiling import compiled, keyed_by, on_host, runs_on_cpu
from jaxbandit._engine.drivers import DRIVERS
from jaxbandit._engine.runner import Advance, Chunk, Job, Outcome, width_within
from jaxbandit._engine.streams import BLANK_STREAM
from jaxbandit._protocol.agents import Player, as_traced, choice_fault, player_of
from jaxbandit._protocol.bandit import Instances, bandit_digest, instances_of, reward_fault
from jaxbandit._protocol.feedback import player_digest
from jaxbandit._protocol.games import Support
from jaxbandit._protocol.policy import AnyPolicy, ContextualPolicy
from jaxbandit._protocol.tally import Totals
from jaxbandit._studies.regret.recording import Shapes, numbers_in
from jaxbandit._studies.regret.study import Study
from jaxbandit.bandits import RewardTable

SLOTS = 128  # the times in a window
#: What can play the runs. A chunk reports its place in this list, which a checkpoint can keep.
DRIVER_NAMES = ("leaps", *DRIVERS)
_CELLS_IN_CACHE = 4096  # arms × runs
_Tree = TypeVar("_Tree")


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Window:
    """The next `size` steps to record, and what regret is measured against at each of them.

    `stops` is (SLOTS,), padded with its last step. The best total at a stop is its `scale`, shape
    (SLOTS,), times `best`, shape (1,). `gaps` is (K, 1). Both have W for 1 if the runs differ. Arms
    that change bring their own totals instead. `curves` are the built-in ones to record too.
    """

    stops: Operand
    size: int
    scale: Operand
    best: Operand
    gaps: Operand
    curves: tuple[str, ...] = dataclasses.field(metadata={"static": True})

    def row(self, totals: Totals, slot: Array) -> dict[str, Array]:
        """Each field, with the runs on its last axis. `slot` is one number, or one for each run."""
        if totals.dynamic is None:
            regret = (self.gaps * totals.pulls).sum(axis=0)
            best = jnp.take(self.scale, slot, mode="clip") * self.best
        else:
            regret, best, _ = totals.dynamic
        row = {"regret": regret, "realised_regret": best - totals.reward, **(totals.own or {})}
        return row | {name: self._curve(name, totals).astype(float) for name in self.curves}

    def _curve(self, name: str, totals: Totals) -> Array:
        if name == "arm_pulls":
            return totals.pulls
        assert totals.latest is not None
        arm, reward, mean, gap = totals.latest
        if gap is None or mean is None:
            gap = jnp.where(jnp.arange(len(self.gaps))[:, None] == arm, self.gaps, 0).sum(axis=0)
            mean = self.best - gap
        return {"optimal_rate": gap == 0, "mean_reward": mean, "_arm": arm, "_reward": reward}[name]


class Underway(NamedTuple):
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

    method: ClassVar[str]
    _widest: ClassVar[int] = 256

    def trace_code(self) -> str:
        curves = self.study.record.own
        read = None if curves is None else lambda _, state: curves.of(state)
        with on_host():
            own = player_digest(self._player, self.study.feedback, read)
        return own + bandit_digest(self.study.bandit)

    @abc.abstractmethod
    def _work(self, state: Underway, effort: int) -> tuple[Underway, int]:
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
        return 160 * self._cells + 40 * SLOTS * (2 + numbers_in(self.shapes))

    @functools.cached_property
    def shapes(self) -> Shapes:
        """Of the curves that the user asked for."""
        (built_in, own), n_arms = self.study.record, self.study.bandit.n_arms
        shapes = {name: (n_arms,) if name == "arm_pulls" else () for name in built_in}
        if own is None:
            return shapes
        with on_host(), keyed_by(self.code_digest):
            values = jax.eval_shape(lambda player: own.of(player.init(BLANK_STREAM)), self._player)
        for name in (x for x in own.names if self.study.shuffle and n_arms in values[x].shape):
            raise InputError(
                f"record[{name!r}] may have an entry for each arm, and with shuffle=True each run "
                'has its arms in another order: leave shuffle out, or record "arm_pulls"'
            )
        return shapes | {name: values[name].shape for name in own.names}

    @property
    def averaged(self) -> tuple[str, ...]:
        usual = "regret", "realised_regret", "pulls", "best_arm_rate", "total_reward", "arm_mean"
        return *usual, *self.study.record.names, *["ranked_pulls"] * self._is_bayesian

    @property
    def kept(self) -> Mapping[str, int | None]:
        kept = {"final_regret": None, "regret": self.study.curves, "driver": None}
        further = "pulls", *self.study.record.names, *["arm_mean"] * self._is_bayesian
        return kept | dict.fromkeys(further if self.study.curves is None else ())

    def advance(self, state: Underway, effort: int) -> Advance:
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

    def finish(self, state: Underway) -> Mapping[str, AnyArray]:
        totals, means = nearest(state.totals), state.means
        if state.order is not None:
            places = state.order.argsort(axis=0)
            totals, means = totals._replace(pulls=_at(totals.pulls, places)), _at(means, places)
        fields = (_final_fields if runs_on_cpu() else _compiled_final_fields)(totals, means)
        if self._is_bayesian:
            fields["ranked_pulls"] = _at(totals.pulls, np.argsort(-means, axis=0, kind="stable"))
        driver = DRIVER_NAMES.index(state.runs.driver if self.method == "step" else "leaps")
        return {
            **fields,
            **({"total_reward": totals.reward} if self._counts_rewards else {}),
            "final_regret": state.last_regret,
            "driver": np.full(totals.reward.shape, driver, np.int8),
        }

    @functools.cached_property
    def _cells(self) -> int:
        """The size of a run, in arms of a usual policy, which has up to 12 numbers for each."""
        n_arms = self.study.bandit.n_arms
        with on_host(), keyed_by(self.code_digest):
            return max(n_arms, self._player.size // 4 - 2 * n_arms)

    @functools.cached_property
    def _player(self) -> Player:
        bandit, horizon = self.study.bandit, self.study.horizon
        return player_of(
            self._traced_policy, bandit.n_arms, self.dtype, horizon, bandit.traits.context
        )

    @property
    def _limits(self) -> Support | None:
        traits = self.study.bandit.traits
        return traits.held_to(self.policy.assumption.limits(traits.support))

    def _instances(self, chunk: Chunk) -> Instances:
        """With the means in each run's own order. An oracle wraps an index, which needs none."""
        shuffles = self.study.shuffle and not self.policy.assumption.listed_order
        found = instances_of(self.study.bandit, chunk, self.dtype, self._limits, shuffles)
        return found._replace(means=in_order(found.means, found.order))

    @property
    def _curves(self) -> tuple[str, ...]:
        curves = self.study.record.built_in
        return (*curves, "_reward") if self._counts_rewards and "mean_reward" in curves else curves

    @property
    def _is_bayesian(self) -> bool:
        return self.study.bandit.traits.kind == "prior"

    @property
    def _in_hindsight(self) -> bool:
        return self.study.bandit.traits.kind == "table"

    @property
    def _counts_rewards(self) -> bool:
        """Whether what a policy earns must be added up, as the arms' means do not give it."""
        return self._in_hindsight or self.study.bandit.traits.kind == "markov"

    @property
    def _traced_policy(self) -> AnyPolicy:
        return as_traced(self.policy)

    def _window(self, means: Floats, recorded: int = 0) -> Window:
        times = self.study.times
        stops = times.take(np.arange(recorded, recorded + SLOTS), mode="clip")
        best_total = stops.astype(np.float64), means.max(axis=0)
        if isinstance(bandit := self.study.bandit, RewardTable):
            best_total = bandit.best_totals[stops - 1], np.ones(1)
        size, gaps = min(SLOTS, len(times) - recorded), means.max(0) - means
        return Window(stops, size, *best_total, gaps, self._curves)

    def _blank_records(self, width: int) -> dict[str, AnyArray]:
        shapes = dict.fromkeys(("regret", "realised_regret", *self._curves), ())
        return blank_records(shapes | dict(self.shapes), width)

    def _check(self, totals: Totals, t: int) -> None:
        is_counted = (totals.pulls.sum(axis=0) == t).all()
        sums = totals.reward, *(totals.dynamic or ())
        are_finite = all((abs(each) < np.inf).all() for each in sums)
        # A choice that is NaN makes a leap's rewards NaN too, so it is then the one to blame.
        if not are_finite and (is_counted or self.method == "step"):
            raise reward_fault(self.study.bandit, self._limits, t)
        if not is_counted:
            raise choice_fault(self.policy, len(totals.pulls), t)


def blank_records(shapes: Shapes, width: int) -> dict[str, AnyArray]:
    zeros = (np if runs_on_cpu() else jnp).zeros
    return {name: zeros((SLOTS, *shape, width)) for name, shape in shapes.items()}


def drivers_of(outcome: Outcome) -> str:
    """There are several only if a job's devices differ in kind."""
    used = np.flatnonzero(np.bincount(outcome.kept["driver"]))
    return " and ".join(DRIVER_NAMES[number] for number in used)


def in_order(values: Floats, order: np.ndarray | None) -> Floats:
    """The arms' values, shape (K, 1 or W), at their places in each run."""
    return values if order is None else np.take_along_axis(values, order, axis=0)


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
