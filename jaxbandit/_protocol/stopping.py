"""A procedure as an agent. It may end its run, which from then on adds nothing.

The runs share one clock, so a run that has ended still passes through the step. Its statistics stay
as they are, and its `Ending` keeps the `extra` that it had.
"""

from typing import NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core.errors import InputTypeError
from jaxbandit._core.types import PyTree
from jaxbandit._core.users_code import holds_users_code
from jaxbandit._engine.batching import as_dtypes_of, settled_state, where_changed
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.step import Agent, Meter, Noise, State
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.agents import agent_digest, as_arm
from jaxbandit._protocol.stats import Stats, at_time, blank_stats

RUNNING, STOPPED, CAPPED, BAD_ARM, BAD_REWARD = range(-1, 4)


class Stopper(Protocol):
    """What `identification.Procedure` documents."""

    @property
    def unpulled_go_first(self) -> bool: ...
    def init_extra(self, stats: Stats) -> PyTree: ...
    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> PyTree: ...
    def sample(self, stats: Stats, key: Array) -> PyTree: ...
    def stop(self, stats: Stats, key: Array) -> Array: ...
    def recommend(self, stats: Stats, key: Array) -> Array: ...


class Ending(NamedTuple):
    """Only those parts of `extra` that the answer reads are ever computed."""

    status: Array
    extra: PyTree


class Progress(NamedTuple):
    stats: Stats
    ending: Ending


class Stopping(Agent):
    """Its mind is its `Progress`, and its horizon is the cap."""

    procedure: Stopper

    def init(self, stream: Stream) -> Progress:
        def after(extra: PyTree) -> PyTree:
            arm, noted = self._sample(blank.with_extra(extra), _any_key())
            return self.procedure.update_extra(
                blank.with_extra(noted), arm, jnp.zeros((), self.dtype)
            )

        blank = blank_stats(self.n_arms, self.horizon, self.dtype)
        methods = f"{type(self.procedure).__name__}.sample or update_extra"
        extra = settled_state(self.procedure.init_extra(blank), after, methods)
        return Progress(blank.with_extra(extra), Ending(jnp.int32(RUNNING), extra))

    def act(self, mind: Progress, context: None, t: Array, noise: Noise) -> tuple[Progress, Array]:
        """Stop after `t` pulls, or pick the next arm."""
        stats, key = at_time(mind.stats, t), noise.stream.keys()
        stops = self._stop(stats, key) & (t >= self.n_arms)
        arm, extra = self._sample(stats, key)
        extra = as_dtypes_of(stats.extra, extra)
        if self.procedure.unpulled_go_first:
            opening = t.astype(arm.dtype), stats.extra
            arm, extra = where_changed(t < self.n_arms, opening, (arm, extra))
        status = jnp.where((arm < 0) | (arm >= self.n_arms), BAD_ARM, RUNNING)
        status = jnp.where(stops, STOPPED, jnp.where(stats.t >= stats.horizon, CAPPED, status))
        ending = Ending(status.astype(jnp.int32), stats.extra)
        ending = where_changed(mind.ending.status == RUNNING, ending, mind.ending)
        return Progress(
            stats.with_extra(extra), ending._replace(status=unfused(ending.status))
        ), arm

    def learn(
        self,
        mind: Progress,
        context: None,
        arm: Array,
        reward: Array,
        t: Array,
        noise: Noise | None = None,
    ) -> Progress:
        """Once the run has ended, a pull is of no arm, and pays nothing."""
        stats, ending = mind
        extra = as_dtypes_of(stats.extra, self.procedure.update_extra(stats, arm, reward))
        is_running = ending.status == RUNNING
        stats = stats.after(jnp.where(is_running, arm, -1), jnp.where(is_running, reward, 0))
        status = jnp.where(is_running & ~(jnp.abs(reward) < jnp.inf), BAD_REWARD, ending.status)
        return Progress(stats.with_extra(extra), ending._replace(status=status))

    def answer(self, mind: Progress, stream: Stream | None = None) -> Array:
        """Of an ended run, with the key of its last step. With no `stream`, only for its form."""
        t = mind.stats.counts.sum().astype(jnp.int64)
        key = _any_key() if stream is None else stream.at(t).keys()
        found = self.procedure.recommend(at_time(mind.stats, t).with_extra(mind.ending.extra), key)
        if _are_booleans(found, (self.n_arms,)):
            return found
        return as_arm(
            found, self.n_arms, self.procedure, "recommend", ", or a boolean for each arm"
        )

    def trace_code(self) -> str:
        return agent_digest(self, None, Stopping.answer) if holds_users_code(self.procedure) else ""

    def _sample(self, stats: Stats, key: Array) -> tuple[Array, PyTree]:
        choice = self.procedure.sample(stats, key)
        is_pair = isinstance(choice, tuple) and len(choice) == 2
        arm, extra = choice if is_pair else (choice, stats.extra)
        return as_arm(
            arm, self.n_arms, self.procedure, "sample", ", or it and the next extra"
        ), extra

    def _stop(self, stats: Stats, key: Array) -> Array:
        stops = self.procedure.stop(stats, key)
        if not _are_booleans(stops, ()):
            name = type(self.procedure).__name__
            raise InputTypeError(f"{name}.stop must return one boolean, got {stops}")
        return jnp.asarray(stops)


class ByProgress(Meter):
    def read(self, state: State) -> tuple[Array, Array]:
        return state.mind.stats.counts, state.mind.ending.status

    def outcome(self, agent: Agent, state: State) -> PyTree:
        assert isinstance(agent, Stopping)
        return self.read(state), agent.answer(state.mind)


def _are_booleans(values: Array, shape: tuple[int, ...]) -> bool:
    is_array = isinstance(values, bool | np.bool_ | np.ndarray | Array)
    return is_array and jnp.shape(values) == shape and jnp.result_type(values) == np.bool_


def _any_key() -> Array:
    return Stream(jnp.uint32(0), jnp.uint32(0)).keys()
