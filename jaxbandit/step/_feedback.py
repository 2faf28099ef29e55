"""Rewards that reach the policy late, or in batches."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit._types import Operand, PolicyState, PyTree
from jaxbandit.montecarlo import Ring, Stream

_MOST_LAGS = 10**5
_MOST_COMPARED = 32
_DELAY_CHANNEL = 2  # of the policy's stream, whose own draws are on channel 0

#: Takes the policy's state and a report, and gives its next state.
Deliver = Callable[[PolicyState, PyTree], PolicyState]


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
        batch = _checks.integer("batch", batch, most=_checks.MAX_HORIZON)
        if _checks.is_single(delay):
            delay = _checks.integer("delay", delay, least=0, most=_checks.MAX_HORIZON)
            return cls(batch, delay) if batch > 1 or delay else None
        chances = _checks.vector("delay", delay, least=0)
        if abs(chances.sum() - 1) > 1e-6:
            raise InputError(
                f"delay adds up to {chances.sum():g}. Give a number of steps, or the probabilities "
                "of a delay of 0, 1, 2, ... batches, which must sum to 1."
            )
        possible = np.flatnonzero(chances)
        if len(possible) == 1:
            return cls.checked(batch, batch * int(possible[0]))
        _checks.integer("The longest delay, in batches,", possible[-1], most=_MOST_LAGS)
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


class Mail(NamedTuple):
    """The reports on their way, by the number of their pull.

    `news` is the step of the next delivery, and `sent` is how many there have been. Random delays
    need a queue for each coming delivery: `links` has the report that follows each report, and then
    the first of each queue, and `tails` has the last of each queue.
    """

    reports: Ring
    news: Array
    sent: Array
    links: Array | None = None
    tails: Array | None = None


def empty_mail(feedback: Feedback, report: PyTree, room: int) -> Mail:
    news = jnp.asarray(feedback.batch + feedback.delay, int)
    mail = Mail(Ring.of(report, room), news, jnp.zeros_like(news))
    if feedback.chances is None:
        return mail
    queues = Ring.room_for("delay", len(feedback.chances) - 1)
    tails = room + jnp.arange(queues, dtype=jnp.int32)
    return mail._replace(links=jnp.zeros(room + queues, jnp.int32), tails=tails)


def exchange(
    feedback: Feedback,
    mail: Mail,
    t: Array,
    report: PyTree,
    lag: Operand,
    deliver: Deliver,
    state: PolicyState,
) -> tuple[Mail, PolicyState]:
    """Post the report of pull `t`, and deliver those that are due, in the order of their pulls."""
    t = t.astype(mail.news.dtype)
    mail, is_news = mail._replace(reports=mail.reports.written(t, report)), t + 1 == mail.news
    if feedback.chances is None:
        first = mail.sent * feedback.batch
        end = jnp.where(is_news, first + feedback.batch, first)
        state = lax.fori_loop(
            first, end, lambda i, state: deliver(state, mail.reports.read(i)), state
        )
    else:
        mail, state = _through_queues(mail, t, lag, is_news, deliver, state)
    news = jnp.where(is_news, mail.news + feedback.batch, mail.news)
    return mail._replace(news=news, sent=jnp.where(is_news, mail.sent + 1, mail.sent)), state


def _through_queues(
    mail: Mail, t: Array, lag: Array, is_news: Array, deliver: Deliver, state: PolicyState
) -> tuple[Mail, PolicyState]:
    assert mail.links is not None
    assert mail.tails is not None
    queues, room = len(mail.tails), len(mail.links) - len(mail.tails)
    place, now = (t & (room - 1)).astype(jnp.int32), (mail.sent & (queues - 1)).astype(jnp.int32)
    queue = (now + lag) & (queues - 1)
    links, tails = mail.links.at[mail.tails[queue]].set(place), mail.tails.at[queue].set(place)
    head, tail = room + now, tails[now]

    def next_report(pair: tuple[Array, PolicyState]) -> tuple[Array, PolicyState]:
        place = links[pair[0]]
        return place, deliver(pair[1], mail.reports.read(place))

    last = jnp.where(is_news, tail, head)
    _, state = lax.while_loop(lambda pair: pair[0] != last, next_report, (head, state))
    tails = tails.at[now].set(jnp.where(is_news, head, tail))
    return mail._replace(links=links, tails=tails), state
