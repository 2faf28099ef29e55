"""One design on one bandit, as a job.

A run that has stopped sends the rest of the planned pulls to its winner, or else to the control.
They count towards its regret and the shares over time, but not towards its size or its reward.
"""

import dataclasses
import functools
from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxbandit._core.types import AnyArray, Operand, PyTree
from jaxbandit._engine.batching import across_runs, per_run, spread, where_changed
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.runner import Advance, Chunk, Job, Workload, width_within
from jaxbandit._engine.step import streams_of
from jaxbandit._protocol.bandit import Bandit, bandit_digest, instances_of, reward_fault
from jaxbandit._protocol.games import Support
from jaxbandit.experiments._design import Design, period_ends
from jaxbandit.experiments._evidence import Evidence, period_weights
from jaxbandit.experiments._rules import Rules, design_fault
from jaxbandit.experiments._traffic import Payout, Singly, Traffic, kind_of_traffic

#: The fields that a result has for each run, and for each arm of each run.
BY_RUN = "pulls_used", "winner", "total_reward", "regret", "wrong", "found", "missed", "top_chance"
BY_ARM = "pulls", "lift", "lift_low", "lift_high", "true_lift", "is_best"
_CELLS_IN_CACHE = 2048  # arms × runs
_ROUNDING = 1e-11
# Rough costs of an arm at a look, and of a pull.
_CORE_SECONDS, _GPU_SECONDS = (1.5e-6, 3e-8), (3e-4, 1e-5)


class _Tally(NamedTuple):
    """`true_leads` is Σ hΔ for the true means. The `evidence` includes the pulls after a stop."""

    evidence: Evidence
    true_leads: Operand
    pulls: Operand
    mean_totals: Operand
    reward: Operand
    regret: Operand


class _Verdict(NamedTuple):
    """Of the latest look, or of the one at which the run stopped."""

    is_running: Operand
    pulls_used: Operand
    winner: Operand
    missed: Operand
    top_chance: Operand
    is_in: Operand
    shares: Operand
    lifts: Operand  # the estimate, the ends of its interval, and the truth


class _Runs(NamedTuple):
    """`splits` has the shares in force and those to come, each with the pull that it starts at."""

    traffic: Traffic
    world: PyTree
    tally: _Tally
    verdict: _Verdict
    splits: tuple[tuple[int, Array], ...]
    t: int = 0
    looks_made: int = 0
    period: Payout | None = None


@dataclasses.dataclass(frozen=True)
class ExperimentJob(Job):
    """A unit of effort is a period, or a part of one."""

    design: Design
    rules: Rules
    bandit: Bandit

    def trace_code(self) -> str:
        return self.rules.trace_code(self.bandit.n_arms) + bandit_digest(self.bandit)

    @property
    def width(self) -> int:
        return width_within(_CELLS_IN_CACHE, self.bandit.n_arms, least=16, most=512)

    @property
    def bytes_per_run(self) -> int:
        looks = np.array(self.design.looks)
        waiting = np.searchsorted(looks, looks + self.design.delay, "right") - np.arange(len(looks))
        return (1000 + 8 * int(waiting.max()) + 16 * min(len(looks), 1000)) * self.bandit.n_arms

    @property
    def workload(self) -> Workload:
        singles = self.design.size * (kind_of_traffic(self.bandit) is Singly)
        work = len(self._ends) * self.bandit.n_arms, singles
        return Workload(float(np.dot(work, _CORE_SECONDS)), float(np.dot(work, _GPU_SECONDS)))

    @property
    def averaged(self) -> tuple[str, ...]:
        return "traffic", "arm_mean"

    @property
    def kept(self) -> Mapping[str, int | None]:
        return dict.fromkeys(BY_RUN + BY_ARM)

    def start(self, chunk: Chunk) -> _Runs:
        instances = instances_of(self.bandit, chunk, np.dtype("f8"), self._limits)
        traffic = kind_of_traffic(self.bandit)(self.bandit, instances, streams_of(chunk))
        n_arms, share = self.bandit.n_arms, self.design.control_share
        cells, lanes = np.zeros((n_arms, chunk.width)), np.zeros(chunk.width)
        shares = cells + (1 / n_arms if share is None else (1 - share) / (n_arms - 1))
        shares[self.rules.control] = share or 1 / n_arms
        tally = _Tally(Evidence.blank(*cells.shape), cells, cells, cells, lanes, lanes)
        size, none = np.full(chunk.width, self.design.size), np.full(chunk.width, -1)
        lifts = np.zeros((4, *cells.shape))
        verdict = _Verdict(lanes == 0, size, none, lanes > 0, lanes, cells == 0, shares, lifts)
        return _Runs(traffic, traffic.first_world(), tally, verdict, ((0, jnp.asarray(shares)),))

    def advance(self, state: _Runs, effort: int) -> Advance:
        spent, rows = 0, []
        while spent < effort and state.t < self.design.size:
            state, spent = self._played(state), spent + 1
            if state.t == self.design.looks[state.looks_made]:
                state = self._looked(state)
                rows.append(np.asarray(state.tally.evidence.outcomes.sizes))
        done = state.t / self.design.size
        return Advance(state, done, spent, {"traffic": np.stack(rows)} if rows else {})

    def finish(self, state: _Runs) -> Mapping[str, AnyArray]:
        tally, verdict = jax.device_get((state.tally, state.verdict))
        means, winner, control = tally.mean_totals / state.t, verdict.winner, self.rules.control
        is_best = means >= means.max(axis=0) - _ROUNDING * np.abs(means).max(axis=0)
        is_named = np.arange(len(means))[:, None] == winner
        # An arm that only equals the control has not won, and nor has a control that is equalled.
        is_right = is_best & ((is_best.sum(axis=0) == 1) | ~is_best[control])
        lift, low, high, truth = verdict.lifts
        is_shown = low > 0
        is_shown[control] = (high < 0).sum(axis=0) == len(means) - 1
        is_found = (is_right & (is_named if self.design.stop else is_named | is_shown)).any(axis=0)
        by_run = (
            verdict.pulls_used,
            winner.astype(np.int32),
            tally.reward,
            tally.regret,
            (is_named & ~is_right).any(axis=0),
            np.where(is_right.any(axis=0), is_found, np.nan),
            verdict.missed,
            verdict.top_chance,
        )
        by_arm = tally.pulls.astype(np.int64), lift, low, high, truth, is_best
        return dict(zip(BY_RUN + BY_ARM, by_run + by_arm, strict=True), arm_mean=means)

    def _played(self, state: _Runs) -> _Runs:
        end = int(self._ends[np.searchsorted(self._ends, state.t, side="right")])
        splits = state.splits
        if len(splits) > 1 and splits[1][0] <= state.t:
            splits = splits[1:]
        world, paid, t = state.traffic.play(state.world, splits[0][1], state.t, end)
        if not all(np.isfinite(each).all() for each in (paid.outcomes.means, paid.regret)):
            raise reward_fault(self.bandit, self._limits, t)
        period = paid if state.period is None else _merged(state.period, paid)
        state = state._replace(world=world, splits=splits, t=t, period=period)
        if t < end:
            return state
        tally = _tallied(state.tally, period, state.verdict.pulls_used, t, self.rules.control)
        return state._replace(tally=tally, period=None)

    def _looked(self, state: _Runs) -> _Runs:
        verdict, number = state.verdict, state.looks_made + 1
        made = min(state.t + self.design.delay, self.design.size)
        if np.any(verdict.is_running):
            verdict = _judged(self.rules, state.tally, verdict, np.int64(number), made)
            if np.isnan(verdict.shares).any():
                raise design_fault(self.design, self.bandit.n_arms, number)
        splits = (*state.splits, (made, verdict.shares))
        return state._replace(verdict=verdict, splits=splits, looks_made=number)

    @functools.cached_property
    def _ends(self) -> NDArray[np.int64]:
        return period_ends(self.design)

    @property
    def _limits(self) -> Support | None:
        return self.bandit.traits.held_to(
            Support(0, 1, True) if self.rules.are_coins else Support()
        )


_merged = compiled(Payout.merged)


@compiled
def _tallied(
    tally: _Tally, period: Payout, pulls_used: Array, end: Array, control: Array
) -> _Tally:
    (sizes, means, _), totals, counts = period.outcomes, period.mean_totals, end <= pulls_used
    length = sizes.sum(axis=0)
    true_leads = period_weights(sizes, length, control) * (totals - totals[control]) / length
    return _Tally(
        tally.evidence.after(period.outcomes, length, control),
        tally.true_leads + true_leads,
        tally.pulls + counts * sizes,
        tally.mean_totals + totals,
        tally.reward + counts * (sizes * means).sum(axis=0),
        tally.regret + period.regret,
    )


@compiled
def _judged(rules: Rules, tally: _Tally, verdict: _Verdict, number: Array, made: Array) -> _Verdict:
    def of_run(rules: Rules, tally: _Tally, old: _Verdict, number: Array, made: Array) -> _Verdict:
        look, shares, winner, stops = rules.decide(tally.evidence, old.is_in, number)
        arms = jnp.arange(len(shares))
        truth = jnp.where(arms == rules.control, 0, tally.true_leads / tally.evidence.weights)
        shipped = (arms == jnp.where(winner < 0, rules.control, winner)) + 0 * shares
        new = _Verdict(
            ~stops,
            jnp.where(stops, made, old.pulls_used),
            winner,
            old.missed | ((truth < look.low) | (truth > look.high)).any(),
            jnp.maximum(old.top_chance, look.chances.max()),
            look.is_in,
            jnp.where(stops, shipped, shares),
            jnp.stack([look.lift, look.low, look.high, truth]),
        )
        return where_changed(old.is_running, new, old)

    judged = across_runs(of_run, rules, *per_run((tally, verdict)), number, made)
    return spread(judged, len(verdict.winner))
