"""Games and agents as users write them: the step's protocol, with keys in place of its noise."""

import abc
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputTypeError
from jaxbandit._core.parameters import Parameters, derived, fields_of
from jaxbandit._core.types import PyTree
from jaxbandit._protocol.bandit import Bandit
from jaxbandit._protocol.index import ScoringPolicy


class Spec(NamedTuple):
    """What the built-in games tell their agents. Your own game may tell them anything.

    An action is a list of `plays` of the `n_arms`. With `collisions`, each entry is the choice of
    one player, and two players may choose the same arm.

    >>> Spec(n_arms=5)
    Spec(n_arms=5, plays=1, collisions=False)
    """

    n_arms: int
    plays: int = 1
    collisions: bool = False


class Observation(NamedTuple):
    """What the built-in games show of a list of M arms. Each field has shape (M,).

    `rewards` are the arms' draws, and are 0 where they were not `seen`. A player who `collided`
    sees her arm's draw, but earns nothing.

    >>> import jax, jaxbandit as jb
    >>> game, key = jb.games.Cascade([0.0, 1.0, 0.5], length=3), jax.random.key(0)
    >>> game.play(game.init(key), [0, 1, 2], key)[1].seen.tolist()
    [True, True, False]
    """

    rewards: Array
    seen: Array
    collided: Array


class Game(Parameters):
    """Your own game: pure functions of one run, on a state that is any pytree of arrays.

    Annotated fields are the constructor's arguments, as for a policy. The action and the
    observation are any pytrees. A study keeps the state's floats in float64.

    >>> import jax, jax.numpy as jnp, jaxbandit as jb
    >>> class Coins(Game):
    ...     chances: jax.Array
    ...     @property
    ...     def spec(self):
    ...         return Spec(n_arms=len(self.chances))
    ...     def init(self, key):
    ...         return jnp.zeros(())
    ...     def play(self, state, arm, key):
    ...         loss = self.chances.max() - self.chances[arm]
    ...         return state + loss, jax.random.bernoulli(key, self.chances[arm])
    ...     def regret(self, state):
    ...         return state
    >>> game = Coins(jnp.array([0.25, 0.75]))
    >>> float(jb.simulate(game, jb.policies.Uniform(), horizon=100, runs=8).regret[0, -1])
    25.0
    """

    @abc.abstractmethod
    def init(self, key: Array) -> PyTree:
        """The state before the first round. In run r, all agents meet the same keys."""

    @abc.abstractmethod
    def play(self, state: PyTree, action: PyTree, key: Array) -> tuple[PyTree, PyTree]:
        """The next state, and what the agent observes. `key` is fresh."""

    @abc.abstractmethod
    def regret(self, state: PyTree) -> ArrayLike:
        """The regret so far: one number."""

    @property
    def spec(self) -> Any:
        """What agents may know, which their `init` receives. By default None.

        If it has `n_arms`, as an attribute or a key, an action that is one integer is an arm. A
        policy can then play, and takes each observation for a reward.
        """
        return None

    def context(self, state: PyTree) -> PyTree:
        """What the agent sees before it acts. By default None. Draw it in `init` and `play`."""
        return None

    def reward(self, state: PyTree) -> ArrayLike | None:
        """The reward so far: one number. By default None, and the result then has no reward."""
        return None

    def done(self, state: PyTree) -> ArrayLike | None:
        """Whether the run has ended, after which nothing changes. By default it never does."""
        return None

    def arm_pulls(self, state: PyTree) -> ArrayLike | None:
        """Each arm's pulls so far, shape (K,). If an action is an arm, a study counts them."""
        return None

    def fouls(self, state: PyTree, action: PyTree) -> Mapping[str, ArrayLike]:
        """For each thing that the rules forbid, by name, whether this action does it.

        A kernel cannot raise, so a study looks at these, and stops with an error that names one.
        """
        return {}

    def _bandit(self) -> Bandit | None:
        """The arms on which it is played, if it has such."""
        return None

    def _prepared(self, bandit: Bandit, horizon: int) -> Self:
        """The game that a kernel gets, given those arms as this study meets them."""
        return self


class Agent(Parameters):
    """Your own player of a game: pure functions of one run, on a state that is any pytree.

    Annotated fields are the constructor's arguments, as for a policy.

    >>> import jax, jaxbandit as jb
    >>> class AnyTwo(Agent):
    ...     def init(self, spec, horizon, key):
    ...         return jax.numpy.arange(spec.n_arms)
    ...     def act(self, state, context, key):
    ...         return jax.random.permutation(key, state)[:2]
    ...     def learn(self, state, context, action, observation):
    ...         return state
    >>> game = jb.games.SeveralPlays(jb.bandits.Bernoulli([0.2, 0.5, 0.8]), plays=2)
    >>> jb.rollout(game, AnyTwo(), 10, jax.random.key(0)).actions.shape
    (10, 2)
    """

    @abc.abstractmethod
    def init(self, spec: Any, horizon: ArrayLike, key: Array) -> PyTree:
        """The state before the first round. `horizon` is traced, unless you need a Python int."""

    @abc.abstractmethod
    def act(self, state: PyTree, context: PyTree, key: Array) -> PyTree:
        """The action. `context` is the game's, or None, and `key` is fresh."""

    @abc.abstractmethod
    def learn(self, state: PyTree, context: PyTree, action: PyTree, observation: PyTree) -> PyTree:
        """The state once the game has answered `action` with `observation`."""


class IndexAgent(Agent):
    """It plays lists of arms by a policy's index. A study fits that policy to the rewards."""

    policy: ScoringPolicy
    _dtype: np.dtype | None = derived(default=None, init=False)


def spec_of(spec: object) -> Spec | None:
    """Any game's, in the built-in form. None if it has no `n_arms`."""

    def entry(name: str, usual: object) -> Any:
        return spec.get(name, usual) if isinstance(spec, Mapping) else getattr(spec, name, usual)

    if entry("n_arms", None) is None:
        return None
    n_arms = checks.integer("The spec's n_arms", entry("n_arms", None))
    plays = checks.integer("The spec's plays", entry("plays", 1), most=n_arms)
    return Spec(n_arms, plays, bool(entry("collisions", False)))


def as_observation(observation: PyTree, arms: Array) -> Observation:
    """A user's game may give the rewards alone."""
    if isinstance(observation, Observation):
        return observation
    if getattr(observation, "shape", None) != arms.shape:
        raise InputTypeError(
            f"The observation must be a reward for each of the {len(arms)} arms played, or a "
            f"games.Observation, got {observation}"
        )
    return Observation(observation, jnp.ones(arms.shape, bool), jnp.zeros(arms.shape, bool))


def bandit_of(game: Game) -> Bandit | None:
    return game._bandit()


def prepared(game: Game, bandit: Bandit, horizon: int) -> Game:
    return game._prepared(bandit, horizon)


def require_methods(part: Game | Agent) -> None:
    base = Game if isinstance(part, Game) else Agent
    for name in sorted(fields_of(part).keys() & vars(base).keys()):
        raise InputTypeError(
            f"{type(part).__name__} has a field named {name}, which hides the method of that "
            "name: rename the field"
        )
