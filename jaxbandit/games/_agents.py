"""Agents that play lists of arms by a policy's index: one central learner, or a player for each."""

import abc
import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputTypeError
from jaxbandit._core.types import PyTree
from jaxbandit._engine.argmax import arm_numbers, arm_of_rank, best_arm, quick_priorities, ranks
from jaxbandit._engine.batching import as_dtypes_of, where_changed
from jaxbandit._engine.streams import BLANK_STREAM, Stream
from jaxbandit._protocol.agents import player_of
from jaxbandit._protocol.any_game import IndexAgent, Observation, Spec, as_observation, spec_of
from jaxbandit._protocol.capabilities import capabilities, refuse_own_chances, require_index
from jaxbandit._protocol.index import next_stats, scores
from jaxbandit._protocol.stats import Stats, at_time

_MOST_UNROLLED = 8  # plays in a round
_INDEX_CHANNEL = 1


class _ByIndex(IndexAgent):
    def __post_init__(self) -> None:
        require_index(self, self.policy)
        refuse_own_chances(self.policy, type(self).__name__)

    def _checked(self, given: object) -> Spec:
        if (spec := spec_of(given)) is None:
            raise InputTypeError(
                f"{type(self).__name__} plays lists of arms, so it needs a game whose spec is a "
                f"games.Spec, got {given!r}"
            )
        return spec

    def _blank(self, n_arms: int, horizon: ArrayLike) -> Stats:
        dtype = self._dtype or jnp.result_type(float)
        return player_of(self.policy, n_arms, dtype, horizon).init(BLANK_STREAM)

    def _updated(self, stats: Stats, arm: Array, reward: Array) -> Stats:
        reward = reward.astype(stats.horizon.dtype)
        if self._dtype is None or not capabilities(self.policy).is_plain:
            return as_dtypes_of(stats, self.policy.update(stats, arm, reward))
        return as_dtypes_of(stats, next_stats(self.policy, stats, arm, reward))  # a driver folds

    def _indices(self, stats: Stats, stream: Stream, player: Array) -> Array:
        """Unpulled arms come first, and the others keep their order behind them."""
        key = stream.at(player, _INDEX_CHANNEL).keys()
        index = scores(self.policy, stats, key, opening=jnp.array(False))
        if not self.policy.unpulled_go_first:
            return index
        unpulled = stats.counts == 0
        index = jnp.where(unpulled.any() & jnp.isnan(index), 0, index)
        return jnp.where(unpulled, jnp.inf, index)


def _ranks(indices: Array, stream: Stream, player: Array, most: int) -> Array:
    return ranks(indices, quick_priorities(stream, player, len(indices)), most)


class _Centre(NamedTuple):
    stats: Stats
    rounds: Array
    arms: Array  # of the last round


class Top(_ByIndex):
    """One learner, who plays the M arms of largest index, in falling order.

    It learns from each reward that it sees. The index's t counts rounds, or with `clock="pulls"`
    the rewards seen. With `Thompson` it is the MP-TS of Komiyama, Honda and Nakagawa, *Optimal
    Regret Analysis of Thompson Sampling in Stochastic Multi-armed Bandit Problem with Multiple
    Plays* (2015). At `SeveralPlayers` it is the central controller, whose players never collide.

    >>> import jaxbandit as jb
    >>> game = jb.games.SeveralPlays(jb.bandits.Bernoulli([1.0, 0.0, 1.0]), plays=2)
    >>> float(jb.simulate(game, Top(jb.policies.Greedy()), horizon=100, runs=8).regret[0, -1]) < 3
    True
    """

    clock: str = dataclasses.field(default="rounds", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("clock", self.clock, ("rounds", "pulls"))

    def init(self, spec: Spec, horizon: ArrayLike, key: Array) -> _Centre:
        n_arms, plays, _ = self._checked(spec)
        return _Centre(
            self._blank(n_arms, horizon), jnp.zeros((), int), jnp.zeros(plays, jnp.int32)
        )

    def act(self, state: _Centre, context: PyTree, key: Array) -> Array:
        stats = at_time(state.stats, state.rounds) if self.clock == "rounds" else state.stats
        stream, player, plays = Stream.of(key), jnp.uint32(0), len(state.arms)
        order = _ranks(self._indices(stats, stream, player), stream, player, plays)
        return jax.vmap(arm_of_rank, (None, 0))(order, jnp.arange(plays, dtype=jnp.int32))

    def learn(
        self, state: _Centre, context: PyTree, action: Array, observation: Observation
    ) -> _Centre:
        def learnt(stats: Stats, pull: tuple[Array, Array, Array]) -> tuple[Stats, None]:
            arm, reward, is_seen = pull
            return where_changed(is_seen, self._updated(stats, arm, reward), stats), None

        stats, pulls = state.stats, (action, *as_observation(observation, action)[:2])
        if len(action) > _MOST_UNROLLED:
            stats = lax.scan(learnt, stats, pulls)[0]
        else:  # statistics that the index does not read are then never computed
            for pull in zip(*pulls, strict=True):
                stats = learnt(stats, pull)[0]
        return _Centre(stats, state.rounds + 1, action)


class _Team(NamedTuple):
    """`stats` and `own` have the players on their first axis."""

    stats: Stats
    own: PyTree
    stream: Stream
    rounds: Array


class _Decentralised(_ByIndex):
    """Each player has her own statistics and luck. Its methods are written for one of them."""

    def init(self, spec: Spec, horizon: ArrayLike, key: Array) -> _Team:
        n_arms, players, has_collisions = self._checked(spec)
        if not has_collisions and players > 1:
            raise InputTypeError(
                f"The players of {type(self).__name__} can choose the same arm, which this game "
                "forbids: play games.SeveralPlayers, or use games.Top"
            )
        blank, stream = self._blank(n_arms, horizon), Stream.of(key)
        stats = jax.tree.map(lambda x: jnp.broadcast_to(x, (players, *x.shape)), blank)
        own = jax.vmap(lambda x: self._first(blank, stream.at(0), x, players))(_numbers(stats))
        return _Team(stats, own, stream, jnp.zeros((), int))

    def act(self, state: _Team, context: PyTree, key: Array) -> Array:
        players, stream = _numbers(state.stats), Stream.of(key)

        def choice(stats: Stats, own: PyTree, player: Array) -> Array:
            return self._choice(at_time(stats, state.rounds), own, stream, player, len(players))

        return jax.vmap(choice)(state.stats, state.own, players)

    def learn(
        self, state: _Team, context: PyTree, action: Array, observation: Observation
    ) -> _Team:
        players, rounds = _numbers(state.stats), state.rounds + 1
        stream = state.stream.at(rounds)

        def learnt(
            stats: Stats, own: PyTree, player: Array, arm: Array, seen: Observation
        ) -> tuple[Stats, PyTree]:
            stats = where_changed(seen.seen, self._updated(stats, arm, self._earned(seen)), stats)
            now = at_time(stats, rounds)
            return stats, self._next(now, own, stream, player, len(players), seen.collided)

        observation = as_observation(observation, action)
        stats, own = jax.vmap(learnt)(state.stats, state.own, players, action, observation)
        return _Team(stats, own, state.stream, rounds)

    def _first(self, stats: Stats, stream: Stream, player: Array, players: int) -> PyTree:
        """What she keeps beside her statistics."""
        return None

    @abc.abstractmethod
    def _choice(
        self, stats: Stats, own: PyTree, stream: Stream, player: Array, players: int
    ) -> Array: ...

    def _earned(self, observation: Observation) -> Array:
        return observation.rewards

    def _next(
        self,
        stats: Stats,
        own: PyTree,
        stream: Stream,
        player: Array,
        players: int,
        collided: Array,
    ) -> PyTree:
        return own


def _numbers(stats: Stats) -> Array:
    """Of the players."""
    return jnp.arange(len(stats.horizon), dtype=jnp.uint32)


def _below(bound: int, stream: Stream, player: Array) -> Array:
    """A uniform whole number from 0."""
    return (stream.cheap_bits(player) % bound).astype(jnp.int32)


class Selfish(_Decentralised):
    """Each player follows the policy by herself, and takes a collision for a reward of 0.

    It needs neither the number of players nor the arms' draws. In a few runs two players lock on
    one arm for ever, so look at `plot_distribution`. Bonnefoi and others, *Multi-Armed Bandit
    Learning in IoT Networks* (2017).

    >>> from jaxbandit.policies import KLUCB
    >>> Selfish(KLUCB())
    Selfish(policy=KLUCB(family='bernoulli', exploration='standard'))
    """

    def __post_init__(self) -> None:
        require_index(self, self.policy)  # she plays the policy's own choice, so any will do

    def _choice(
        self, stats: Stats, own: None, stream: Stream, player: Array, players: int
    ) -> Array:
        indices = self._indices(stats, stream, player)
        return best_arm(indices, quick_priorities(stream, player, len(indices)))

    def _earned(self, observation: Observation) -> Array:
        return jnp.where(observation.collided, 0, observation.rewards)


class RhoRand(_Decentralised):
    """Each player takes the arm whose index has rank r. She draws r from 1 to M at the start, and
    again after each collision.

    Anandkumar, Michael, Tang and Swami, *Distributed Algorithms for Learning and Cognitive Medium
    Access with Logarithmic Regret* (2011).

    >>> from jaxbandit.policies import UCB1
    >>> RhoRand(UCB1())
    RhoRand(policy=UCB1(sigma=1.0))
    """

    def _first(self, stats: Stats, stream: Stream, player: Array, players: int) -> Array:
        return _below(players, stream, player)

    def _choice(
        self, stats: Stats, own: Array, stream: Stream, player: Array, players: int
    ) -> Array:
        indices = self._indices(stats, stream, player)
        return arm_of_rank(_ranks(indices, stream, player, players), own)

    def _next(
        self, stats: Stats, own: Array, stream: Stream, player: Array, players: int, collided: Array
    ) -> Array:
        return jnp.where(collided, _below(players, stream, player), own)


class _Chair(NamedTuple):
    arm: Array
    is_seated: Array
    indices: Array  # by which she chose it


class MCTopM(_Decentralised):
    """Musical chairs among each player's M arms of largest index. She starts on any arm, unseated.

    If her arm has left her top M, she moves to one of those whose index was at most her arm's in
    the last round, and is unseated. Otherwise, if she collided while unseated, she moves to any of
    her top M. Otherwise she stays, seated. Each move is uniform. Besson and Kaufmann, *Multi-Player
    Bandits Revisited* (2018). Their figures come from code that tries the second rule first, as
    `collisions_first=True` does.

    >>> from jaxbandit.policies import UCB1
    >>> MCTopM(UCB1())
    MCTopM(policy=UCB1(sigma=1.0))
    """

    collisions_first: bool = dataclasses.field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("collisions_first", checks.flag)

    def _first(self, stats: Stats, stream: Stream, player: Array, players: int) -> _Chair:
        arm = _below(stats.n_arms, stream, player)
        return _Chair(arm, jnp.array(False), jnp.zeros_like(stats.counts))

    def _choice(
        self, stats: Stats, own: _Chair, stream: Stream, player: Array, players: int
    ) -> Array:
        return own.arm

    def _next(
        self,
        stats: Stats,
        own: _Chair,
        stream: Stream,
        player: Array,
        players: int,
        collided: Array,
    ) -> _Chair:
        indices = self._indices(stats, stream, player)
        is_top, is_hers = (
            _ranks(indices, stream, player, players) < players,
            arm_numbers(indices) == own.arm,
        )
        has_left, is_jostled = ~(is_top & is_hers).any(), collided & ~own.is_seated
        is_limited = has_left & ~is_jostled if self.collisions_first else has_left
        was_below = own.indices <= jnp.where(is_hers, own.indices, -jnp.inf).max()
        # With a NaN index she has no top M, and so gets the arm −1.
        is_open = jnp.where(is_top & (was_below | ~is_limited), 1, jnp.float32(0))
        lots = quick_priorities(stream, player + players, len(indices))
        other = jnp.where(is_top.any(), best_arm(is_open, lots), -1)
        moves = has_left | is_jostled
        return _Chair(jnp.where(moves, other, own.arm), ~moves, indices)
