"""Rewards that reach the policy late, or in batches."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import static
from jaxbandit._core.types import Operand, PolicyState, PyTree
from jaxbandit._core.users_code import holds_users_code
from jaxbandit._engine.accumulators import Ring
from jaxbandit._engine.step import Agent, Noise
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.agents import Player, agent_digest

_MOST_LAGS = 10**5
_MOST_COMPARED = 32
_DELAY_CHANNEL = 2  # of the policy's stream, whose own draws are on channel 0


class Feedback(NamedTuple):
    """The choice after t pulls sees the first batch × ⌊max(0, t − delay)/batch⌋ rewards.

    With `chances`, shape (L,), each pull instead waits 0 to L − 1 further batches.
    """

    batch: Operand
    delay: Operand
    chances: Operand = None

    @classmethod
    def checked(cls, batch: int, delay: ArrayLike) -> "Feedback | None":
        """None if it is instant."""
        batch = checks.integer("batch", batch, most=checks.MAX_HORIZON)
        if checks.is_single(delay):
            delay = checks.integer("delay", delay, least=0, most=checks.MAX_HORIZON)
            return cls(batch, delay) if batch > 1 or delay else None
        chances = checks.vector("delay", delay, least=0)
        if abs(chances.sum() - 1) > 1e-6:
            raise InputError(
                f"delay adds up to {chances.sum():g}. Give a number of steps, or the probabilities "
                "of a delay of 0, 1, 2, ... batches, which must sum to 1."
            )
        possible = np.flatnonzero(chances)
        if len(possible) == 1:
            return cls.checked(batch, batch * int(possible[0]))
        checks.integer("The longest delay, in batches,", possible[-1], most=_MOST_LAGS)
        return cls(batch, 0, chances[: possible[-1] + 1] / chances.sum())

    @property
    def arguments(self) -> dict[str, object]:
        return {"batch": self.batch, "delay": self.delay if self.chances is None else self.chances}

    def room(self, horizon: int) -> int:
        """For the pulls that can be waiting at once."""
        if self.batch + self.delay > horizon:
            return 1  # none is ever read
        lags = 1 if self.chances is None else len(self.chances)
        return Ring.room_for("batch", min(self.batch * lags + self.delay, horizon) - 1)

    def noise(self, stream: Stream, steps: Array) -> Array | None:
        """Each pull's delay, in batches."""
        if self.chances is None:
            return None
        uniform = stream.uniform(steps, _DELAY_CHANNEL, self.chances.dtype)
        edges = self.chances.cumsum()[:-1]
        if len(edges) > _MOST_COMPARED:
            return jnp.searchsorted(edges, uniform, method="scan_unrolled")
        return (uniform[..., None] > edges).sum(axis=-1, dtype=jnp.int32)


class Queue(NamedTuple):
    """The reports on their way, by the number of their pull.

    `news` is the step of the next delivery, and `sent` is how many there have been. Random delays
    need a list for each coming delivery: `links` has the report that follows each report, and then
    the first of each list, and `tails` has the last of each list.
    """

    reports: Ring
    news: Array
    sent: Array
    links: Array | None = None
    tails: Array | None = None


class Waiting(NamedTuple):
    state: PolicyState
    queue: Queue


class Late(Agent):
    """A player whose rewards wait in a queue, with `room` for so many pulls."""

    player: Player
    feedback: Feedback
    room: int = static()

    def init(self, stream: Stream) -> Waiting:
        state, (batch, delay, chances) = self.player.init(stream), self.feedback
        _, ticket = jax.eval_shape(
            self.player.pulled, state, self.player.blank_context, jnp.int32(0)
        )
        report = jax.tree.map(jnp.zeros_like, ticket), jnp.zeros((), self.dtype)
        news = jnp.asarray(batch + delay, int)
        queue = Queue(Ring.of(report, self.room), news, jnp.zeros_like(news))
        if chances is None:
            return Waiting(state, queue)
        lists = Ring.room_for("delay", len(chances) - 1)
        links, tails = jnp.zeros(self.room + lists, jnp.int32), jnp.arange(lists, dtype=jnp.int32)
        return Waiting(state, queue._replace(links=links, tails=self.room + tails))

    def noise(self, stream: Stream, steps: Array) -> Array | None:
        return self.feedback.noise(stream, steps)

    def act(self, mind: Waiting, context: PyTree, t: Array, noise: Noise) -> tuple[Waiting, Array]:
        return mind, self.player.choose(mind.state, context, t, noise)

    def learn(
        self, mind: Waiting, context: PyTree, arm: Array, reward: Array, t: Array, noise: Noise
    ) -> Waiting:
        """Post this pull's report, and deliver those that are due, in the order of their pulls."""
        state, ticket = self.player.pulled(mind.state, context, arm)
        batch, t = self.feedback.batch, t.astype(mind.queue.news.dtype)
        queue = mind.queue._replace(reports=mind.queue.reports.written(t, (ticket, reward)))
        is_news = t + 1 == queue.news
        if self.feedback.chances is None:
            first = queue.sent * batch
            end = jnp.where(is_news, first + batch, first)
            state = lax.fori_loop(first, end, functools.partial(self._deliver, queue), state)
        else:
            state, queue = self._through_lists(Waiting(state, queue), t, noise.own, is_news)
        news = jnp.where(is_news, queue.news + batch, queue.news)
        sent = jnp.where(is_news, queue.sent + 1, queue.sent)
        return Waiting(state, queue._replace(news=news, sent=sent))

    def _deliver(self, queue: Queue, number: Array, state: PolicyState) -> PolicyState:
        return self.player.delivered(state, *queue.reports.read(number))

    def _through_lists(self, mind: Waiting, t: Array, lag: Array, is_news: Array) -> Waiting:
        state, queue = mind
        assert queue.links is not None
        assert queue.tails is not None
        last = len(queue.tails) - 1
        place, now = (t & (self.room - 1)).astype(jnp.int32), (queue.sent & last).astype(jnp.int32)
        due = (now + lag) & last
        links, tails = queue.links.at[queue.tails[due]].set(place), queue.tails.at[due].set(place)
        head, tail = self.room + now, tails[now]

        def next_report(pair: tuple[Array, PolicyState]) -> tuple[Array, PolicyState]:
            place = links[pair[0]]
            return place, self._deliver(queue, place, pair[1])

        end = jnp.where(is_news, tail, head)
        _, state = lax.while_loop(lambda pair: pair[0] != end, next_report, (head, state))
        tails = tails.at[now].set(jnp.where(is_news, head, tail))
        return Waiting(state, queue._replace(links=links, tails=tails))


def with_feedback(player: Player, feedback: Feedback | None) -> Player | Late:
    if feedback is None:
        return player
    late = dataclasses.replace(player, is_late=True, counts_steps=False)
    room = feedback.room(player.horizon)
    return Late(player.n_arms, player.dtype, player.horizon, late, feedback, room)


def policy_state(mind: PyTree) -> PolicyState:
    return mind.state if isinstance(mind, Waiting) else mind


def player_digest(
    player: Player,
    feedback: Feedback | None,
    read: Callable[[Player, PolicyState], PyTree] | None = None,
) -> str:
    """Of any user's code in the policy, or in what is `read` of its state."""
    if read is None and not holds_users_code(player.policy):
        return ""

    def reading(agent: Agent, mind: PyTree) -> PyTree:
        return read and read(
            agent.player if isinstance(agent, Late) else player, policy_state(mind)
        )

    return agent_digest(with_feedback(player, feedback), player.blank_context, reading)
