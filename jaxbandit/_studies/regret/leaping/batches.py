"""Leaping over batches: while a policy learns nothing, its pulls and their rewards are few draws.

A leap ends at the next event: the end of a batch, a delivery, a breakpoint or a recorded time.
A policy with a schedule takes the arms in turn, and any other policy's pulls are multinomial.
"""

import dataclasses
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._core.types import AnyArray, Operand
from jaxbandit._engine.accumulators import Ring
from jaxbandit._engine.argmax import arm_numbers, best_arm, random_priorities
from jaxbandit._engine.batching import across_runs, per_run, spread
from jaxbandit._engine.binomial import multinomial
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.drivers import written
from jaxbandit._engine.runner import Chunk, Workload
from jaxbandit._engine.step import Streams, streams_of
from jaxbandit._engine.streams import Stream
from jaxbandit._families import Sums
from jaxbandit._protocol.capabilities import capabilities, frozen_chances
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._protocol.index import ScoringPolicy, Shortcuts
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit._protocol.stats import Stats, from_totals
from jaxbandit._protocol.tally import Dynamic, Totals
from jaxbandit._studies.regret.job import RegretJob, Underway, Window, in_order, nearest
from jaxbandit._studies.regret.leaping.scheduled import Turns, in_turn
from jaxbandit.bandits import Piecewise

_NEVER = 2**62
_CORE_SECONDS_PER_DRAW = 3e-7
_GPU_SECONDS_PER_DRAW = 1e-4  # of a whole chunk: the arms are drawn one after another


class _Cycle(NamedTuple):
    """In place of a policy that takes turns. It learns from its first `trial` pulls.

    It commits once they are all delivered, or else, if it has a `deadline`, at that step.
    """

    turns: Turns
    trial: Operand
    deadline: Operand = _NEVER


class _Deliveries(NamedTuple):
    """`last_news` is the step of the last one that matters."""

    feedback: Feedback
    last_news: int


class _Setting(NamedTuple):
    """`means` is (segments, K, 1 or W). Nothing delivered after `last_news` changes a choice."""

    policy: AnyPolicy | _Cycle
    feedback: Feedback
    last_news: Operand
    horizon: Operand
    law: Sums
    means: Operand
    ends: Operand


class _Packet(NamedTuple):
    """Rewards, added up for each arm and run. `weighted` is for an importance-weighted policy."""

    counts: Operand
    sums: Operand
    weighted: Operand = None


class _Runs(NamedTuple):
    """`waiting` has a packet for each batch on its way. `chances` are all 0 during a cycle."""

    t: Operand
    slot: Operand
    totals: Totals
    known: _Packet
    waiting: _Packet
    chances: Operand
    has_news: Operand  # so `chances` are out of date
    records: dict[str, AnyArray]
    streams: Streams


def frozen_stats(counts: Array, sums: Array, weighted: Array | None, horizon: Array) -> Stats:
    """The variances are those of rewards of 0 or 1."""
    squares = sums * (counts - sums) / jnp.maximum(counts, 1)
    return from_totals(counts, sums, squares, horizon, weighted)


def _weighted_sums(
    policy: ScoringPolicy, counts: Array, sums: Array, chances: Array, horizon: Array
) -> Array:
    weighted, stats = (
        capabilities(policy).shortcuts.weighted,
        frozen_stats(counts, sums, None, horizon),
    )
    assert weighted is not None
    return jnp.where(counts > 0, counts * weighted(stats, stats.means, chances), 0)


def _chances(setting: _Setting, runs: _Runs) -> Array:
    known, streams = runs.known, runs.streams
    if isinstance(setting.policy, _Cycle):
        numbers, (_, trial, deadline) = arm_numbers(known.sums), setting.policy
        means = jnp.where(known.counts > 0, known.sums / jnp.maximum(known.counts, 1), -jnp.inf)
        chosen = best_arm(means, random_priorities(streams.ties, 0, numbers, len(numbers)))
        is_due = jnp.where(deadline < _NEVER, runs.t >= deadline, known.counts.sum(axis=0) == trial)
        return ((numbers == chosen) & is_due) * 1.0

    def of_run(policy: ScoringPolicy, known: _Packet, horizon: Array) -> Array:
        return frozen_chances(policy, frozen_stats(*known, horizon))

    chances = across_runs(of_run, setting.policy, per_run(known), setting.horizon)
    return spread(chances, len(streams.ties.low))


def _pulls(setting: _Setting, runs: _Runs, end: Array) -> Array:
    """Each arm's, from now to `end`."""
    policy, stream = setting.policy, runs.streams.agent
    if not isinstance(policy, _Cycle):
        return multinomial(stream.at(runs.t), (end - runs.t).astype(float), runs.chances)
    before, after = (
        in_turn(stream, t, arm_numbers(runs.chances), policy.turns) for t in (runs.t, end)
    )
    return jnp.where(runs.chances.any(axis=0), runs.chances * (end - runs.t), after - before)


def _packets(setting: _Setting, runs: _Runs, counts: Array, means: Array) -> _Packet:
    """Shape (delays, K, W): what these pulls pay, by the batches that it takes to arrive."""
    lags, cells = setting.feedback.chances, runs.streams.game.at(runs.t, arm_numbers(counts))
    late = (
        counts[None] if lags is None else multinomial(cells.at(0, 1), counts, lags[:, None, None])
    )
    fresh: Stream = cells.at(jnp.arange(len(late))[:, None, None])
    sums = dataclasses.replace(setting.law, means=means).draw(fresh, lambda values: values, late)
    if runs.known.weighted is None:
        return _Packet(late, sums)
    weigh = jax.vmap(_weighted_sums, (None, 0, 0, None, None))
    inputs = setting.policy, *per_run((late, sums, runs.chances)), setting.horizon
    return _Packet(late, sums, across_runs(weigh, *inputs).values)


def _added(totals: Totals, counts: Array, sums: Array, means: Array) -> Totals:
    dynamic, best = totals.dynamic, means.max(axis=0)
    if dynamic is not None:
        terms = ((counts * each).sum(axis=0) for each in (best - means, best, means == best))
        dynamic = Dynamic(*map(jnp.add, dynamic, terms))
    return Totals(totals.pulls + counts, totals.reward + sums.sum(axis=(0, 1)), dynamic)


def _leap(setting: _Setting, window: Window, runs: _Runs) -> _Runs:
    (batch, delay, _), t, last = setting.feedback, runs.t, len(runs.waiting.counts) - 1
    segment, stop = (t >= setting.ends).sum(), window.stops[runs.slot]
    trial, deadline = setting.policy[1:] if isinstance(setting.policy, _Cycle) else (_NEVER, _NEVER)
    delivered = jnp.maximum(t - delay, 0) // batch
    news, batch_end = delay + (delivered + 1) * batch, (t // batch + 1) * batch
    listens = t < setting.last_news
    events = [stop, setting.ends[segment], jnp.where(t < trial, trial, _NEVER)]
    end = jnp.array([*events, jnp.where(listens, jnp.minimum(news, batch_end), _NEVER)]).min()

    counts = _pulls(setting, runs, end)
    packets = _packets(setting, runs, counts, setting.means[segment])
    totals = _added(runs.totals, counts, packets.sums, setting.means[segment])
    places = (t // batch + jnp.arange(len(packets.counts))) & last
    waiting = jax.tree.map(
        lambda rows, new: rows.at[places].add(new * (t < trial)), runs.waiting, packets
    )

    is_news, place = listens & (end == news), delivered & last
    arriving = jax.tree.map(lambda rows: rows[place] * is_news, waiting)
    known = jax.tree.map(jnp.add, runs.known, arriving)
    waiting = jax.tree.map(lambda rows, gone: rows.at[place].add(-gone), waiting, arriving)
    records = written(runs.records, runs.slot, window.row(totals, runs.slot))
    slot, has_news = runs.slot + (end == stop), is_news | (end == deadline)
    return _Runs(end, slot, totals, known, waiting, runs.chances, has_news, records, runs.streams)


@compiled
def _advance(setting: _Setting, window: Window, runs: _Runs, effort: Array) -> tuple[Array, _Runs]:
    def next_leap(state: tuple[Array, _Runs]) -> tuple[Array, _Runs]:
        number, runs = state
        chances = lax.cond(runs.has_news, lambda: _chances(setting, runs), lambda: runs.chances)
        return number + 1, _leap(setting, window, runs._replace(chances=chances))

    return lax.while_loop(
        lambda state: (state[0] < effort) & (state[1].slot < window.size),
        next_leap,
        (jnp.array(0), runs),
    )


@dataclasses.dataclass(frozen=True)
class BatchLeapingJob(RegretJob):
    """A unit of effort is a leap."""

    method = "leap"
    _widest = 64  # a draw by rejection lasts as long as its unluckiest run

    @property
    def leaps(self) -> float:
        """At most."""
        (batch, delay, _), last_news = self._deliveries
        bandit, horizon = self.study.bandit, self.study.horizon
        segments = len(bandit.lengths) if isinstance(bandit, Piecewise) else 1
        events = min(last_news, horizon) / batch * (2 if delay % batch else 1)
        return len(self.study.times) + segments + events

    @property
    def lags(self) -> int:
        chances = self._deliveries.feedback.chances
        return 1 if chances is None else len(chances)

    @property
    def batches_waiting(self) -> int:
        batch, delay, _ = self._deliveries.feedback
        return Ring.room_for("delay", min(delay, self.study.horizon) // batch + self.lags)

    @property
    def bytes_per_run(self) -> int:
        return super().bytes_per_run + 100 * self.batches_waiting * self.study.bandit.n_arms

    @property
    def workload(self) -> Workload:
        draws = self.leaps * self.study.bandit.n_arms * (4 if self._shortcuts.chances else 2)
        return Workload(draws * self.lags * _CORE_SECONDS_PER_DRAW, draws * _GPU_SECONDS_PER_DRAW)

    def start(self, chunk: Chunk) -> Underway:
        bandit, width = self.study.bandit, chunk.width
        _, means, segments, order = self._instances(chunk)
        table = (
            means[None] if segments is None else np.stack([in_order(x, order) for x in segments])
        )
        ends = bandit.lengths.cumsum() if isinstance(bandit, Piecewise) else np.array([_NEVER])
        law, stds = self.study.sums(), in_order(bandit.stds[:, None], order)
        assert law is not None
        law = dataclasses.replace(law, means=None, stds=stds)  # each leap sets the means
        setting = _Setting(
            self._chooser, *self._deliveries, float(self.study.horizon), law, table, ends
        )
        cells, lanes = np.zeros((bandit.n_arms, width)), np.zeros(width)
        known = _Packet(cells, cells, cells if self._shortcuts.weighted else None)
        waiting = jax.tree.map(lambda _: np.zeros((self.batches_waiting, *cells.shape)), known)
        totals = Totals(
            cells, lanes, Dynamic(lanes, lanes, lanes) if bandit.traits.changes else None
        )
        zero, records = np.int64(0), self._blank_records(width)
        runs = _Runs(
            zero, zero, totals, known, waiting, cells, np.True_, records, streams_of(chunk)
        )
        return Underway(means, self._window(means), runs, order=order, fixed=setting)

    def _work(self, state: Underway, effort: int) -> tuple[Underway, int]:
        runs = state.runs._replace(slot=np.int64(state.filled))
        spent, runs = _advance(state.fixed, state.window, runs, effort)
        self._check(nearest(runs.totals), int(runs.t))
        done, filled = int(runs.t) / self.study.horizon, int(runs.slot)
        return state._replace(runs=runs, filled=filled, done=done, totals=runs.totals), int(spent)

    @property
    def _shortcuts(self) -> Shortcuts:
        return capabilities(self.policy).shortcuts

    @property
    def _chooser(self) -> AnyPolicy | _Cycle:
        rounds = self._shortcuts.rounds
        if rounds is None:
            return self._traced_policy
        if rounds == math.inf:
            return _Cycle(Turns(True, True), _NEVER)
        turns, pulls = Turns(False, False), int(rounds) * self.study.bandit.n_arms
        if self._shortcuts.waits:
            return _Cycle(turns, pulls)
        batch, delay, chances = self.study.feedback or Feedback(1, 0)
        arrived = max(pulls - delay, 0) // batch * batch
        return _Cycle(turns, arrived if chances is None else pulls, pulls)

    @property
    def _deliveries(self) -> _Deliveries:
        """A cycle needs few, or none."""
        feedback, player = self.study.feedback or Feedback(1, 0), self._chooser
        if not isinstance(player, _Cycle):
            return _Deliveries(feedback, _NEVER)
        if player.trial == _NEVER:
            return _Deliveries(Feedback(self.study.horizon, 0), 0)
        batch, delay, chances = feedback
        if player.deadline < _NEVER:
            at_once = Feedback(player.deadline, 0)
            return _Deliveries(at_once if chances is None else feedback, player.deadline)
        batches = -(-player.trial // batch)
        if chances is not None:
            return _Deliveries(feedback, (batches + len(chances) - 1) * batch)
        trial_known = batches * batch + delay
        return _Deliveries(Feedback(trial_known, 0), trial_known)
