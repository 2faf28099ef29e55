"""Games whose action is a list of arms: several plays, several players, a ranked list."""

import abc
from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import derived, static, with_fields
from jaxbandit._core.types import Operand, PyTree
from jaxbandit._core.users_code import is_ours
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.any_game import Game, Observation, Spec
from jaxbandit._protocol.bandit import Bandit, sampler_of
from jaxbandit._protocol.games import BanditGame
from jaxbandit.bandits import Bernoulli


class _Law(NamedTuple):
    """The arms, with their `means` and whether each `is_best`: one of the M of highest mean."""

    sampler: BanditGame
    means: Operand
    is_best: Operand


class _Score(NamedTuple):
    """The rounds so far, the expected regret, and each arm's pulls, shape (K,)."""

    rounds: Array
    regret: Array
    pulls: Array


class _ListGame(Game):
    """An action is M arms. The built-in agents choose them by a policy's index."""

    _law: _Law | None = derived(default=None, init=False, static=False)

    _given: ClassVar[str] = "bandit"  # the field that holds the arms
    _has_collisions: ClassVar[bool] = False

    @property
    def spec(self) -> Spec:
        """A `Spec`, whose `plays` is the length of an action."""
        return Spec(len(self._arms.means), self._length, self._has_collisions)

    def init(self, key: Array) -> _Score:
        return _Score(jnp.zeros((), int), jnp.zeros(()), jnp.zeros(len(self._arms.means)))

    def play(self, state: _Score, action: ArrayLike, key: Array) -> tuple[_Score, Observation]:
        arms, law = self._listed(action), self._arms
        # An arm's draw is at its own number, so players who collide see the same one.
        noise = law.sampler.noise(Stream.of(key), arms.astype(jnp.uint32))
        draws = jax.vmap(lambda arm, luck: law.sampler.play(None, arm, state.rounds, luck)[1])
        pulls = unfused((arms[:, None] == jnp.arange(len(law.means))[None]).sum(0, dtype=jnp.int32))
        regret = state.regret + self._shortfall(pulls)
        after = _Score(state.rounds + 1, regret, state.pulls + pulls)
        return after, self._observed(arms, unfused(draws(arms, noise)))

    def regret(self, state: _Score) -> Array:
        return state.regret

    def reward(self, state: _Score) -> Array:
        """The expected reward so far."""
        return state.rounds * self._best_reward - state.regret

    def arm_pulls(self, state: _Score) -> Array:
        return state.pulls

    def fouls(self, state: _Score, action: ArrayLike) -> Mapping[str, Array]:
        arms, last = self._listed(action), len(self._arms.means) - 1
        fouls = {f"it played an arm that is not 0 to {last}": ((arms < 0) | (arms > last)).any()}
        if self._has_collisions:
            return fouls
        return fouls | {"it played the same arm twice in a list": _is_shared(arms).any()}

    @property
    @abc.abstractmethod
    def _length(self) -> int: ...

    @abc.abstractmethod
    def _bandit(self) -> Bandit: ...

    def _shortfall(self, pulls: Array) -> Array:
        """A round's regret, given its pulls. Arm by arm, it is exactly 0 for the best list."""
        _, means, is_best = self._arms
        return ((is_best.astype(float) - (pulls == 1)) * means).sum()

    @property
    def _best_reward(self) -> Array:
        return (self._arms.is_best * self._arms.means).sum()

    def _observed(self, arms: Array, rewards: Array) -> Observation:
        collided = _is_shared(arms) if self._has_collisions else jnp.zeros(arms.shape, bool)
        return Observation(rewards, jnp.ones(arms.shape, bool), collided)

    def _listed(self, action: PyTree) -> Array:
        arms = jnp.asarray(action)
        if arms.shape != (self._length,) or arms.dtype.kind not in "iu":
            raise InputTypeError(
                f"An action of {type(self).__name__} is {self._length} arms, as integers of shape "
                f"({self._length},), got {arms.dtype} of shape {arms.shape}"
            )
        if arms.itemsize > 4:  # it must stay out of range if it was
            arms = jnp.clip(arms.astype(int), -1, len(self._arms.means))
        return arms.astype(jnp.int32)

    @property
    def _arms(self) -> _Law:
        return self._law or self._law_of(self._bandit(), jnp.result_type(float))

    def _law_of(self, bandit: Bandit, dtype: np.dtype) -> _Law:
        ranks = np.argsort(-bandit.means, kind="stable").argsort()
        return _Law(sampler_of(bandit, dtype), bandit.means, ranks < self._length)

    def _prepared(self, bandit: Bandit, horizon: int) -> Self:
        game = with_fields(self, _law=self._law_of(bandit, bandit.traits.stepping_dtype(horizon)))
        # Without the arms as they were given, for which a kernel would compile again.
        return with_fields(game, **{self._given: None}) if is_ours(type(self)) else game

    def _require_length(self, name: str) -> None:
        self._require(name, checks.integer)
        if (n_arms := self._bandit().n_arms) < self._length:
            raise InputError(
                f"{name}={self._length:,} is more than the {n_arms:,} arms: lower it, or add arms"
            )


def _is_shared(arms: Array) -> Array:
    """Whether each entry's arm is in the list again."""
    return (arms[:, None] == arms[None]).sum(axis=0, dtype=jnp.int32) > 1


class _BanditGame(_ListGame):
    bandit: Bandit = static()

    def __post_init__(self) -> None:
        name = type(self).__name__
        if not isinstance(self.bandit, Bandit):
            raise InputTypeError(
                f"{name} needs a bandit, such as bandits.Bernoulli(means), got {self.bandit!r}"
            )
        if self.bandit.traits.kind != "fixed":
            raise InputError(
                f"{name} needs arms that are the same in every round and run, as its regret is "
                f"against the best of them, got {self.bandit!r}. For others, write a games.Game."
            )

    def _bandit(self) -> Bandit:
        return self.bandit


class SeveralPlays(_BanditGame):
    """Play M = `plays` different arms in each round, and see all their rewards.

    A round's regret is the sum of the M best means, less that of the arms played. Anantharam,
    Varaiya and Walrand, *Asymptotically efficient allocation rules for the multiarmed bandit
    problem with multiple plays* (1987).

    >>> import jaxbandit as jb
    >>> SeveralPlays(jb.bandits.Bernoulli([0.2, 0.5, 0.8]), plays=2).spec
    Spec(n_arms=3, plays=2, collisions=False)
    """

    plays: int = static()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_length("plays")

    @property
    def _length(self) -> int:
        return self.plays


class SeveralPlayers(_BanditGame):
    """Each of M `players` chooses an arm. Those who choose the same one collide, and earn nothing.

    Each still sees her arm's draw, and knows whether she collided. A round's regret is the sum of
    the M best means, less that of the arms with exactly one player. Besson and Kaufmann,
    *Multi-Player Bandits Revisited* (2018), with sensing.

    >>> import jaxbandit as jb
    >>> SeveralPlayers(jb.bandits.Bernoulli([0.2, 0.5, 0.8]), players=2).spec
    Spec(n_arms=3, plays=2, collisions=True)
    """

    players: int = static()

    _has_collisions: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_length("players")

    @property
    def _length(self) -> int:
        return self.players


class Cascade(_ListGame):
    """Show M = `length` items in order. The user reads down the list, and stops at her first click.

    She clicks on item a with the chance μₐ = `attractions[a]`, and the items below her click are
    not seen. A round's regret is Π(1 − μ) over the items shown, less that over the M best. Its
    reward is a click. Kveton, Szepesvári, Wen and Ashkan, *Cascading Bandits* (2015).

    >>> Cascade([0.2, 0.5, 0.8], length=2)
    Cascade(attractions=(0.2, 0.5, 0.8), length=2)
    """

    attractions: ArrayLike = static()
    length: int = static()

    _given: ClassVar[str] = "attractions"

    def __post_init__(self) -> None:
        chances = checks.vector("attractions", self.attractions, 0, 1)
        object.__setattr__(self, "attractions", tuple(chances.tolist()))
        self._require_length("length")

    @property
    def _length(self) -> int:
        return self.length

    def _bandit(self) -> Bandit:
        return Bernoulli(self.attractions)

    def _shortfall(self, pulls: Array) -> Array:
        return jnp.maximum(self._no_click(pulls > 0) - self._no_click(self._arms.is_best), 0)

    @property
    def _best_reward(self) -> Array:
        return 1 - self._no_click(self._arms.is_best)

    def _no_click(self, is_shown: Array) -> Array:
        return jnp.where(is_shown, 1 - self._arms.means, 1).prod()

    def _observed(self, arms: Array, rewards: Array) -> Observation:
        places = jnp.arange(len(arms), dtype=jnp.int32)
        seen = places <= jnp.where(rewards > 0, places, len(arms)).min()
        return Observation(jnp.where(seen, rewards, 0), seen, jnp.zeros(arms.shape, bool))
