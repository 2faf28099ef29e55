"""The looks of a real experiment, replayed by its design's rules, and the doubts about them."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy import special

from jaxbandit import theory
from jaxbandit._core.checks import Floats
from jaxbandit._data import LEVEL, Cells, Rows, some_names
from jaxbandit._engine.compiling import compiled, keyed_by, on_host
from jaxbandit._protocol.bandit import require_moderate
from jaxbandit.experiments._analysis import Analysis
from jaxbandit.experiments._design import Design, Look, period_ends
from jaxbandit.experiments._evidence import Evidence, Outcomes
from jaxbandit.experiments._record import Record
from jaxbandit.experiments._rules import Decision, Rules, design_fault

_LIFT_COLUMNS = ["lift", "low", "high"]
_FEW_EVENTS = 10
_STRETCHES = 2, 10  # into which time is cut, to see whether the rates change
_SUSPICIOUS = 1e-3


class _Schedule(NamedTuple):
    """The pulls that each period within the planned size counts for, and whether it is a look."""

    counted: Floats
    is_look: np.ndarray
    constant: float


class Replay:
    """Rewards are turned round if lower ones are better, and back again for the user."""

    def __init__(self, record: Record, design: Design, minimise: bool, retired: list[str]) -> None:
        self._record, self._design, self._minimise = record, design, minimise
        self._schedule = _scheduled(record.cells.sizes.sum(axis=1), design, len(record.arms))
        self._cells = Cells(*(each[: len(self._schedule.counted)] for each in record.cells))
        if self._cells.sizes.size:
            require_moderate(self._cells.means, np.sqrt(self._cells.squares))
        # Rows that go together count for fewer independent ones.
        self._worth = 1 / record.grouping.inflation if record.grouping.is_notable else 1.0
        constant = self._schedule.constant * np.sqrt(self._worth)
        self._rules = Rules.of(design, constant, record.are_coins)
        self._is_retired = np.isin(record.arms, retired)
        self._is_new = (self._cells.sizes.sum(axis=0) == 0) & ~self._is_retired

    def analysis(self) -> Analysis:
        record, design, cells = self._record, self._design, self._cells
        arms = pd.Index(record.arms, name="arm")
        with on_host(), keyed_by(self._rules.trace_code(len(arms))):
            decisions = dict(self._decisions())
            last = decisions[max(decisions)] if decisions else self._before_any_look()
            shares = self._with_new_arms(last)
        doubt = self._doubt(last)
        winner = None if last.winner < 0 or doubt else record.arms[last.winner]
        sizes, is_complete = cells.sizes.sum(axis=0), self._schedule.counted.sum() >= design.size
        means = (cells.sizes * cells.means).sum(axis=0) / np.where(sizes > 0, sizes, np.nan)
        totals = {"pulls": sizes.astype(np.int64), "mean": means, "chance": last.look.chances}
        lifts = [self._lifts(each.look) for each in (*decisions.values(), last)]
        looks = pd.MultiIndex.from_product(
            [[record.periods[place] for place in decisions], arms], names=["period", "arm"]
        )
        return Analysis(
            shares=pd.Series(shares, arms, name="share"),
            lifts=pd.DataFrame(lifts[-1], arms, _LIFT_COLUMNS),
            winner=winner,
            stop=bool((last.stops and not doubt) or is_complete),
            control=record.arms[self._rules.control],
            totals=pd.DataFrame(totals, arms),
            history=pd.DataFrame(np.vstack(lifts)[: len(looks)], looks, _LIFT_COLUMNS),
            notes=tuple(filter(None, [doubt, *self._notes(decisions)])),
            design=design,
            are_rates=record.are_coins,
        )

    def _decisions(self) -> Iterator[tuple[int, Decision]]:
        """At each look, by the place of its period."""
        (sizes, means, squares), worth = self._cells, self._worth
        means = self._record.are_coins - means if self._minimise else means
        evidence, has_come = Evidence.blank(len(self._is_new)), np.zeros(len(self._is_new), bool)
        is_in, number = has_come, 0
        for place, (counted, is_look) in enumerate(zip(*self._schedule[:2], strict=True)):
            period = Outcomes(worth * sizes[place], means[place], worth * squares[place])
            evidence = _after(evidence, period, worth * counted, self._rules.control)
            # An arm that was dropped and still gets traffic is back, unless that was on its way.
            is_pulled = sizes[place] > 0
            is_in = is_in | (is_pulled & ~has_come if self._design.delay else is_pulled)
            has_come = has_come | is_pulled
            if place == len(sizes) - 1:
                is_in = is_in & ~self._is_retired
            if is_look and is_in.any() and len(is_in) > 1:
                number += 1
                decision = jax.device_get(_decide(self._rules, evidence, is_in, np.int64(number)))
                if np.isnan(decision.shares).any():
                    raise design_fault(self._design, len(is_in), number)
                is_in = decision.look.is_in
                yield place, decision

    def _before_any_look(self) -> Decision:
        zeros = np.zeros(len(self._is_new))
        lift = np.where(np.arange(len(zeros)) == self._rules.control, 0, np.nan)
        look = Look(0, zeros, zeros, zeros > 0, zeros, lift, lift, lift)  # type: ignore[arg-type]
        return Decision(look, zeros, -1, False)  # type: ignore[arg-type]

    def _with_new_arms(self, last: Decision) -> Floats:
        """Each gets an even share. Its flat prior would give it nearly all, if rates are low."""
        is_in = (last.look.is_in & ~self._is_retired) | self._is_new
        if len(is_in) == 1 or (is_in == last.look.is_in).all():
            return np.asarray(last.shares) if len(is_in) > 1 else np.ones(1)
        even = 1 / is_in.sum()
        weights = np.where(self._is_new, even, last.shares * (1 - even * self._is_new.sum()))
        return np.asarray(_limited(self._rules, weights, is_in))

    def _lifts(self, look: Look) -> Floats:
        """Shape (K, 3), in the table's own terms."""
        if self._minimise:
            return 0 - np.transpose([look.lift, look.high, look.low])
        return np.transpose([look.lift, look.low, look.high])

    def _doubt(self, last: Decision) -> str:
        """Why a winner by the chance of being best is not to be named."""
        if last.winner < 0 or not isinstance(self._design.stop, float):
            return ""
        leader = f"{self._record.arms[last.winner]!r} has reached the level of stop"
        if self._is_new.any():
            return f"{leader}, but is not named the winner, as some arm has not been tried."
        count = len(self._cells.sizes)
        cuts = (np.arange(count) * min(parts, count) // count for parts in _STRETCHES)
        if len(_STRETCHES) * min(map(self._p_value_of_constant_rates, cuts)) > LEVEL:
            return ""
        return (
            f"{leader}, but is not named the winner. That rule assumes constant rates, and these "
            'differ between the periods. Go by the lifts, with stop="lift".'
        )

    def _p_value_of_constant_rates(self, stretches: np.ndarray) -> float:
        """The test for arms that differ within periods, with the two roles swapped."""
        periods, arms = np.nonzero(self._cells.sizes)
        rows = Rows(stretches[periods], *(each[periods, arms] for each in self._cells))
        return rows.cells(arms).p_value_of_lasting_gaps(
            self._record.are_coins, self._record.grouping
        )

    def _notes(self, decisions: dict[int, Decision]) -> Iterator[str]:
        record, cells, used = self._record, self._cells, len(self._schedule.counted)
        names = np.array(record.arms, object)
        if len(names) == 1:
            yield "Only the control is known. Name the other arms with arms= or --new."
        elif used and self._is_new.any():
            new = some_names([*names[self._is_new]])
            yield f"An arm with no outcomes yet gets an even share: {new}."
        if decisions:
            is_idle = (cells.sizes[-1] == 0) & decisions[max(decisions)].look.is_in
            if (is_idle := is_idle & ~self._is_retired).any():
                idle = some_names([*names[is_idle]])
                yield (
                    f"These arms had no pulls in the last period: {idle}. A lift needs the arm and "
                    "the control. Name one that is off with retired= or --retire."
                )
        if later := some_names(record.periods[used:]):
            yield f"These periods come after the planned size, and are left out: {later}."
        if waiting := some_names(record.waiting):
            yield f"These periods are still waiting, and are left out: {waiting}."
            if cells.sizes.sum() < self._design.size <= cells.sizes.sum() + record.pending:
                yield "With them the planned size is reached, so only their outcomes are needed."
        elif used > 1 and not later and self._newest_looks_unfinished():
            yield (
                f"Period {record.periods[-1]!r} has far lower outcomes than those before it. If "
                "some are still to come, leave it out with waiting=1 or --waiting 1."
            )
        if few := some_names([*names[(record.events < _FEW_EVENTS) & ~self._is_new]]):
            what = "successes or failures" if record.are_coins else "outcomes, or few but 0"
            yield f"The intervals are only rough, as these arms have few {what}: {few}."
        if self._worth < 1:
            yield (
                f"Rows with the same {record.grouping.column} go together, so they count for only "
                f"{self._worth:.0%} as many independent ones."
            )
        stops = [place for place, each in decisions.items() if each.stops]
        if stops and stops[-1] != max(decisions):
            yield f"The rule to stop was met at {record.periods[stops[0]]!r}, but is not met now."

    def _newest_looks_unfinished(self) -> bool:
        sizes, means, _ = self._cells
        is_newest = np.arange(len(sizes)) == len(sizes) - 1
        usual = (sizes * means)[:-1].sum(axis=0) / np.maximum(sizes[:-1].sum(axis=0), 1)
        is_low = sizes[-1] @ means[-1] < 0.7 * sizes[-1] @ usual
        return is_low and self._p_value_of_constant_rates(1 * is_newest) < _SUSPICIOUS


_after = compiled(Evidence.after)
_decide = compiled(Rules.decide)
_limited = compiled(Rules.limited)


def _scheduled(totals: Floats, design: Design, n_arms: int) -> _Schedule:
    """From the pulls in each period of the table."""
    ends = np.minimum(totals.cumsum(), design.size)
    ends = ends[: np.searchsorted(ends, design.size) + 1]
    counted, level = np.diff(ends, prepend=0), design.alpha / max(n_arms - 1, 1)
    is_look = np.isin(ends, design.looks)
    for planned in (design.looks, period_ends(design)):
        if np.array_equal(ends, planned[: len(ends)]) and is_look[-1:].all():
            return _Schedule(counted, is_look, theory.obrien_fleming_constant(design.looks, level))
    return _Schedule(counted, np.ones(len(ends), bool), -special.ndtri(level / 4))
