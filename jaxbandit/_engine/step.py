"""The one step, for one run, and its randomness. Every driver loops over `step`.

It knows a game and an agent, and nothing else. Late feedback, shuffling, contexts and stopping are
composed into those two beforehand. Noise is addressed by the step's number, so a pause changes no
bit.
"""

import abc
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from jaxbandit._core.parameters import Pytree, static
from jaxbandit._core.types import Operand, PyTree
from jaxbandit._engine.argmax import tie_breakers
from jaxbandit._engine.batching import per_run
from jaxbandit._engine.compiling import compiled, keyed_by, runs_on_cpu, unfused
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.streams import Stream, threefry

_WORLD_CHANNEL, _MIND_CHANNEL = 1, 3  # of the agent's stream, whose own draws are on channel 0


class Streams(NamedTuple):
    """Each run's streams, and one that all runs share."""

    game: Stream
    agent: Stream
    ties: Stream
    common: Stream


class Noise(NamedTuple):
    """An agent's at one step: a fresh stream, priorities or a word for ties, and its own."""

    stream: Stream
    ties: Array
    own: PyTree = None


class Game(Pytree):
    """What an agent plays against. Its leaves are `PerRun` if the runs' games differ."""

    def init(self, stream: Stream) -> PyTree:
        """The world before the first step."""
        return None

    @abc.abstractmethod
    def noise(self, stream: Stream, steps: Array) -> PyTree:
        """What can be drawn for many steps at once: leaves in the shape of `steps`."""

    def deal(self, noise: PyTree) -> PyTree:
        """One step's noise, with any part that is too large to draw for many steps."""
        return noise

    def context(self, world: PyTree, t: Array, noise: PyTree) -> PyTree:
        return None

    @abc.abstractmethod
    def play(self, world: PyTree, action: PyTree, t: Array, noise: PyTree) -> tuple[PyTree, PyTree]:
        """The next world, and the observation."""


class Agent(Pytree):
    """It chooses among `n_arms`, for at most `horizon` steps. Its state is its mind.

    `dtype` is that of the rewards, and of its statistics.
    """

    n_arms: int = static()
    dtype: np.dtype = static()
    horizon: Operand
    fixed_horizon: int | None = static(default=None, kw_only=True)

    @property
    def told_horizon(self) -> Operand:
        """For a user's `init`, which needs a `fixed_horizon` if it makes a shape of it."""
        return self.fixed_horizon or self.horizon

    @property
    def clock(self) -> DTypeLike:
        """A float32 study is short enough for 32 bits, which a GPU prefers."""
        return jnp.int32 if self.dtype == jnp.float32 else jnp.int64

    @abc.abstractmethod
    def init(self, stream: Stream) -> PyTree: ...

    def noise(self, stream: Stream, steps: Array) -> PyTree:
        """As for a game. One step's becomes `Noise.own`."""
        return None

    @abc.abstractmethod
    def act(self, mind: PyTree, context: PyTree, t: Array, noise: Noise) -> tuple[PyTree, PyTree]:
        """The mind, which may note what it decided, and the action."""

    @abc.abstractmethod
    def learn(
        self,
        mind: PyTree,
        context: PyTree,
        action: PyTree,
        observation: PyTree,
        t: Array,
        noise: Noise,
    ) -> PyTree: ...


class State(NamedTuple):
    world: PyTree
    mind: PyTree


class Move(NamedTuple):
    context: PyTree
    action: PyTree
    observation: PyTree


class Meter(Pytree):
    """What a study reads of a state. What does not reach it is never computed."""

    @abc.abstractmethod
    def read(self, state: State) -> PyTree:
        """What is recorded. A driver widens its floats to 64 bits."""

    def outcome(self, agent: Agent, state: State) -> PyTree:
        """With whatever else is read once a run has ended."""
        return self.read(state)


class Match(NamedTuple):
    """What stays the same throughout a run."""

    game: Game
    agent: Agent
    meter: Meter

    def init(self, streams: Streams) -> State:
        return first_state(self.game, self.agent, streams)

    def after(self, streams: Streams, state: State, t: Array) -> State:
        game, agent, _ = self
        return step(game, agent, state, t, *noise_at(game, agent, streams, t))[0]

    def outcome(self, state: State) -> PyTree:
        return self.meter.outcome(self.agent, state)


def step(
    game: Game, agent: Agent, state: State, t: Array, luck: PyTree, noise: Noise
) -> tuple[State, Move]:
    """Step number `t`, from 0. The driver folds the state's sums at least every 64 steps."""
    world, mind = state
    context = game.context(world, t, luck)
    mind, action = agent.act(mind, context, t, noise)
    action = unfused(action)
    world, observation = game.play(world, action, t, luck)
    mind = agent.learn(mind, context, action, observation, t, noise)
    return State(world, mind), Move(context, action, observation)


def first_state(game: Game, agent: Agent, streams: Streams) -> State:
    world = game.init(streams.agent.at(0, _WORLD_CHANNEL))
    return State(world, agent.init(streams.agent.at(0, _MIND_CHANNEL)))


def noise_at(game: Game, agent: Agent, streams: Streams, t: Array) -> tuple[PyTree, Noise]:
    """The game's luck and the agent's noise, for a driver that draws one step's at a time."""
    ties = tie_breakers(streams.ties, t, agent.n_arms)
    noise = Noise(streams.agent.at(t), ties, agent.noise(streams.agent, t))
    return game.deal(game.noise(streams.game, t)), noise


def streams_of(chunk: Chunk) -> Streams:
    if runs_on_cpu():
        return jax.device_put(_streams_in_numpy(chunk))
    with keyed_by(""):  # it holds no user's code, so every study can share one compilation
        return _streams_of(chunk)


def marked(streams: Streams) -> Streams:
    return per_run(streams)._replace(common=streams.common)


@compiled
def _streams_of(chunk: Chunk) -> Streams:
    purposes = chunk.streams().at(jnp.arange(3)[:, None])
    game, agent, ties = (Stream(*words) for words in zip(*purposes, strict=True))
    return Streams(game, agent, ties, chunk.common_stream())


def _streams_in_numpy(chunk: Chunk) -> Streams:
    """The same bits, without the half second that it takes to compile so many hashes."""

    def hashed(key: Operand, positions: np.ndarray, channel: int = 0) -> Stream:
        words: Operand = np.array([positions, channel << 8 | positions >> 32]).astype(np.uint32)
        return Stream(*threefry(key[0], key[1], words[0], words[1]))

    root = np.array(divmod(int(chunk.seed), 2**32), np.uint32)[:, None]
    runs = hashed(root, chunk.first + np.arange(chunk.width))
    game, agent, ties = (hashed(runs, np.array([purpose])) for purpose in range(3))
    high, low = hashed(root, np.array([0]), channel=1)
    return Streams(game, agent, ties, Stream(high[0], low[0]))
