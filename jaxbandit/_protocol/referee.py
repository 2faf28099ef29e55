"""Users' games and agents as the step's own, with their answers checked and their fouls noted."""

import abc
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core import checks
from jaxbandit._core.errors import InputTypeError
from jaxbandit._core.parameters import static
from jaxbandit._core.types import Operand, PyTree
from jaxbandit._engine import step
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._engine.batching import as_dtypes_of, where_changed, widened_like
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.step import Meter, Noise, State
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.agents import Player
from jaxbandit._protocol.any_game import Agent, Game, Spec, as_observation
from jaxbandit._protocol.games import Support
from jaxbandit._protocol.stats import summed
from jaxbandit._protocol.tally import OwnCurves

#: The name of each leaf's type, or None for a key.
_Dtypes = tuple[str | None, ...]


class World(NamedTuple):
    """The game's state, with what the referee keeps. A fault stays in `paid` or in `fouls`."""

    state: PyTree
    rounds: Array
    pulls: Array
    paid: Array
    fouls: dict[str, Array]


class Turn(NamedTuple):
    """The step's context. `is_over` is None in a game that never ends."""

    context: PyTree
    is_over: Array | None


class Refereed(step.Game):
    """Its actions are arms if it has `n_arms`. Rewards are looked at only if it has `limits`."""

    game: Game
    limits: Support | None
    n_arms: int = static(default=0)
    dtypes: _Dtypes = static(default=())
    foul_names: tuple[str, ...] = static(default=())

    def init(self, stream: Stream) -> World:
        state = _cast(jax.tree.map(_widened, self.game.init(stream.keys())), self.dtypes)
        fouls = dict.fromkeys(self.foul_names, jnp.int32(0))
        return World(state, jnp.zeros((), int), jnp.zeros(self.n_arms), jnp.zeros(()), fouls)

    def noise(self, stream: Stream, steps: Array) -> Stream:
        return stream.nearby(steps)

    def context(self, world: World, t: Array, noise: Stream) -> Turn:
        return Turn(self.game.context(world.state), self.is_over(world.state))

    def play(self, world: World, action: PyTree, t: Array, noise: Stream) -> tuple[World, PyTree]:
        state, observation = played(self.game, world.state, action, noise)
        found = self.game.fouls(world.state, action)
        after = World(
            as_dtypes_of(world.state, state),
            world.rounds + 1,
            world.pulls + (arm_numbers(world.pulls) == action) if self.n_arms else world.pulls,
            world.paid + self._paid(action, observation),
            {name: seen | jnp.any(found[name]) for name, seen in world.fouls.items()},
        )
        is_over = self.is_over(world.state)
        return after if is_over is None else where_changed(is_over, world, after), observation

    def is_over(self, state: PyTree) -> Array | None:
        is_done = _answer(self.game, "done", state, (), "True or False")
        return None if is_done is None else is_done.astype(bool)

    def _paid(self, action: PyTree, observation: PyTree) -> Operand:
        if self.limits is None:
            return 0
        if self.n_arms:
            return self.limits.kept_within(as_reward(self.game, observation).astype(float))
        rewards, seen, _ = as_observation(observation, action)
        return jnp.where(seen, self.limits.kept_within(rewards.astype(float)), 0).sum()


def played(game: Game, state: PyTree, action: PyTree, stream: Stream) -> tuple[PyTree, PyTree]:
    answer = game.play(_copied(state), action, stream.keys())
    if not (type(answer) in (tuple, list) and len(answer) == 2):
        raise InputTypeError(
            f"{type(game).__name__}.play must return the next state and the observation, "
            f"got {answer}"
        )
    return answer[0], jax.tree.map(jnp.asarray, answer[1])


def as_reward(game: Game, observation: PyTree) -> Array:
    if getattr(observation, "shape", None) != ():
        raise InputTypeError(
            f"A policy learns from one reward, but {type(game).__name__}.play gives {observation}: "
            "return one number as the observation, or write a games.Agent"
        )
    return observation


class Seat(step.Agent):
    """An agent or a policy at a game. Once the game is over, it learns nothing."""

    def learn(
        self, mind: PyTree, turn: Turn, action: PyTree, observation: PyTree, t: Array, noise: Noise
    ) -> PyTree:
        after = as_dtypes_of(mind, self.learnt(_copied(mind), turn.context, action, observation, t))
        return after if turn.is_over is None else where_changed(turn.is_over, mind, after)

    @abc.abstractmethod
    def learnt(
        self, mind: PyTree, context: PyTree, action: PyTree, observation: PyTree, t: Array
    ) -> PyTree: ...


class AgentSeat(Seat):
    """A `spec` that is given stands for the game's own, whose numbers may be traced."""

    agent: Agent
    game: Game
    spec: Spec | None = static(default=None)
    dtypes: _Dtypes = static(default=())

    def init(self, stream: Stream) -> PyTree:
        mind = self.agent.init(self.spec or self.game.spec, self.told_horizon, stream.keys())
        return _cast(mind, self.dtypes)

    def act(self, mind: PyTree, turn: Turn, t: Array, noise: Noise) -> tuple[PyTree, PyTree]:
        action = self.agent.act(mind, turn.context, noise.stream.keys())
        if action is None:
            raise InputTypeError(f"{type(self.agent).__name__}.act must return an action")
        return mind, jax.tree.map(jnp.asarray, action)

    def learnt(
        self, mind: PyTree, context: PyTree, action: PyTree, observation: PyTree, t: Array
    ) -> PyTree:
        return self.agent.learn(mind, context, action, observation)


class PolicySeat(Seat):
    player: Player

    def init(self, stream: Stream) -> PyTree:
        return self.player.init(stream)

    def act(self, mind: PyTree, turn: Turn, t: Array, noise: Noise) -> tuple[PyTree, Array]:
        return self.player.act(mind, self._shown(turn.context), t, noise)

    def learnt(self, mind: PyTree, context: PyTree, arm: Array, reward: Array, t: Array) -> PyTree:
        reward = unfused(reward.astype(self.dtype))
        return self.player.learn(mind, self._shown(context), arm, reward, t)

    def _shown(self, context: PyTree) -> Array | None:
        return None if self.player.context_shape is None else jnp.asarray(context, self.dtype)


class Reading(NamedTuple):
    """`curves` are what can be recorded. The rest shows faults, and whether the run has ended."""

    curves: dict[str, Array]
    pulls: Array | None
    rounds: Array
    paid: Array
    fouls: dict[str, Array]
    is_over: Array | None

    @property
    def is_sound(self) -> Array:
        """Of one run, under a trace."""
        is_counted = self.pulls is None or self.pulls.sum() == self.rounds
        return jnp.isfinite(self.paid) & is_counted & (sum(self.fouls.values()) == 0)


class Scorer(Meter):
    """If it `reads_statistics`, the mind is `Stats` of every pull, which saves a tally."""

    referee: Refereed
    curves: OwnCurves | None
    reads_statistics: bool = static()

    def read(self, state: State) -> Reading:
        world, game = state.world, self.referee.game
        regret = checks.returned(_name(game, "regret"), game.regret(world.state), (), "one number")
        curves = {"regret": regret}
        if (reward := _answer(game, "reward", world.state, (), "one number")) is not None:
            curves["cumulative_reward"] = reward
        counted, paid = summed(state.mind) if self.reads_statistics else (world.pulls, world.paid)
        counted = counted if self.referee.n_arms else None
        pulls = _answer(game, "arm_pulls", world.state, (None,), "a count for each arm")
        if (pulls := counted if pulls is None else pulls) is not None:
            curves["arm_pulls"] = pulls
        curves = {name: value.astype(float) for name, value in curves.items()}
        own = self.curves.of(state.mind, world.state) if self.curves else {}
        is_over = self.referee.is_over(world.state)
        ended = None if is_over is None else is_over.astype(jnp.int32)  # no kernel writes a bool
        return Reading(curves | own, counted, world.rounds, paid, world.fouls, ended)


def _answer(
    game: Game, method: str, state: PyTree, shape: tuple[int | None, ...], wanted: str
) -> Array | None:
    """Of a method that a game may leave out."""
    if getattr(type(game), method) is getattr(Game, method):
        return None
    return checks.returned(_name(game, method), getattr(game, method)(state), shape, wanted)


def _name(part: object, method: str) -> str:
    return f"{type(part).__name__}.{method}"


# Neither state's form is known until the two have met, as each feeds the other.


class Forms(NamedTuple):
    """Of a round: the states, in the dtypes that every round leaves them in, and the action."""

    state: PyTree
    mind: PyTree
    action: PyTree
    fouls: dict[str, Operand]


def first_round(referee: Refereed, seat: Seat, word: Array) -> Forms:
    stream, t, game = Stream(word, word), jnp.zeros((), int), referee.game
    noise = Noise(stream, jnp.full(seat.n_arms, word))
    state, mind = referee.init(stream).state, seat.init(stream)
    learner = seat.agent if isinstance(seat, AgentSeat) else seat
    while True:
        before, turn = jax.tree.map(jnp.result_type, (state, mind)), Turn(game.context(state), None)
        action = seat.act(mind, turn, t, noise)[1]
        after, observation = played(game, state, action, stream)
        if isinstance(seat, PolicySeat):
            as_reward(game, observation)
        learnt = seat.learnt(_copied(mind), turn.context, action, observation, t)
        state = widened_like(state, after, _name(game, "play"))
        mind = widened_like(mind, learnt, _name(learner, "learn"))
        if jax.tree.map(jnp.result_type, (state, mind)) == before:
            return Forms(state, mind, action, dict(game.fouls(state, action)))


def dtypes_of(state: PyTree) -> _Dtypes:
    dtypes = (leaf.dtype for leaf in jax.tree.leaves(state))
    return tuple(each.name if isinstance(each, np.dtype) else None for each in dtypes)


def _cast(state: PyTree, dtypes: _Dtypes) -> PyTree:
    """With no `dtypes`, the leaves only become arrays."""
    leaves, structure = jax.tree.flatten(state)
    return jax.tree.unflatten(structure, map(jnp.asarray, leaves, dtypes or [None] * len(leaves)))


def _copied(state: PyTree) -> PyTree:
    """With dicts and lists of its own, since a user's function may change them in place."""
    return jax.tree.map(lambda leaf: leaf, state)


def _widened(leaf: Operand) -> Array:
    leaf = jnp.asarray(leaf)
    return leaf.astype(float) if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf
