"""A user's own arms that change, and how they become a bandit and a game."""

import abc

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._core import checks
from jaxbandit._core.errors import InputTypeError, warn
from jaxbandit._core.parameters import Parameters
from jaxbandit._core.types import PyTree
from jaxbandit._engine.batching import as_dtypes_of, settled_state
from jaxbandit._engine.compiling import compiled, digest_of_trace, on_host
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.bandit import PILOT, SUSPICIOUS, Averages, Bandit, Piloted
from jaxbandit._protocol.games import BanditGame, Support

_PILOT_RUNS, _PILOT_STEPS = 64, 64


class Environment(Parameters):
    """Your own arms that change: three pure functions of one run, on a state that is any pytree.

    Annotated fields are the constructor's arguments, as for a policy. The step t counts from 0.
    Regret is dynamic: at each step, the largest of `expected` less that of the arm pulled. A short
    pilot gives the noise and the range of rewards against which policies' assumptions are checked.
    A later reward that breaks them is an error too.

    >>> import jax, jax.numpy as jnp
    >>> class Tiring(Environment):
    ...     decay: float = 0.9
    ...     def init(self, key):
    ...         return jnp.zeros(2)  # each arm's pulls
    ...     def expected(self, state, t):
    ...         return self.decay**state
    ...     def pull(self, state, t, arm, key):
    ...         return state.at[arm].add(1), self.decay ** state[arm] + jax.random.normal(key)
    >>> Tiring(0.5).expected(jnp.array([0.0, 2.0]), 2).tolist()
    [1.0, 0.25]
    """

    @abc.abstractmethod
    def init(self, key: Array) -> PyTree:
        """The state before the first pull. In run r, all policies get the same `key`."""

    @abc.abstractmethod
    def expected(self, state: PyTree, t: Array) -> Array:
        """The mean reward of each arm, were it pulled now. Shape (K,)."""

    @abc.abstractmethod
    def pull(self, state: PyTree, t: Array, arm: Array, key: Array) -> tuple[PyTree, Array]:
        """The next state, and the reward of `arm`, a scalar. `key` is fresh."""


class _OwnGame(BanditGame):
    """The user's functions, with their answers checked."""

    own: Environment

    def init(self, stream: Stream) -> PyTree:
        def after(state: PyTree) -> PyTree:
            return self._pulled(state, jnp.zeros((), int), jnp.int32(0), stream)[0]

        return settled_state(self.own.init(stream.keys()), after, f"{type(self.own).__name__}.pull")

    def noise(self, stream: Stream, steps: Array) -> Stream:
        return stream.nearby(steps)

    def means(self, state: PyTree, t: Array, noise: Stream | None = None) -> Array:
        name, means = f"{type(self.own).__name__}.expected", self.own.expected(state, t)
        return checks.returned(name, means, (None,), "one mean for each arm").astype(float)

    def play(self, state: PyTree, arm: Array, t: Array, noise: Stream) -> tuple[PyTree, Array]:
        after, reward = self._pulled(state, t, arm, noise)
        return as_dtypes_of(state, after), reward

    def _pulled(self, state: PyTree, t: Array, arm: Array, noise: Stream) -> tuple[PyTree, Array]:
        answer = self.own.pull(state, t, arm, noise.keys())
        if not (isinstance(answer, tuple) and len(answer) == 2 and np.shape(answer[1]) == ()):
            raise InputTypeError(
                f"{type(self.own).__name__}.pull must return the next state and one reward, "
                f"got {answer}"
            )
        return answer[0], jnp.asarray(answer[1])


def _first_step(game: _OwnGame, word: Array, t: Array, arm: Array) -> PyTree:
    state = game.init(Stream(word, word))
    return state, game.means(state, t), game.play(state, arm, t, Stream(word, word))


@compiled
def _pilot(game: _OwnGame, chunk: Chunk) -> tuple[Array, Array, Array]:
    """Runs that pull the arms in turn: the means, arms and rewards, by run and step."""

    def one_run(stream: Stream, offset: Array) -> tuple[Array, Array, Array]:
        def step(state: PyTree, t: Array) -> tuple[PyTree, tuple[Array, Array, Array]]:
            means = game.means(state, t)
            arm = ((offset * _PILOT_STEPS + t) % len(means)).astype(jnp.int32)
            state, reward = game.play(state, arm, t, stream.at(t))
            return state, (means, arm, reward.astype(float))

        return lax.scan(step, game.init(stream.at(0, 1)), jnp.arange(_PILOT_STEPS))[1]

    return jax.vmap(one_run)(chunk.streams(), jnp.arange(chunk.width))


class EnvironmentBandit(Piloted):
    """An `Environment` as a bandit. Its `means` are those of the first step."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._run_pilot()

    def __repr__(self) -> str:
        return repr(self.environment)

    def _for_horizon(self, horizon: int) -> Bandit:
        return self

    def _trace_code(self) -> str:
        with on_host():
            return digest_of_trace(
                _first_step, self._game(), np.uint32(0), np.int64(0), np.int32(0)
            )

    def _learn(self) -> None:
        means, arms, rewards = map(np.asarray, _pilot(self._game(), Chunk(PILOT, 0, _PILOT_RUNS)))
        checks.array(f"The means that {self!r} expects", means)
        checks.array(f"The rewards of {self!r}", rewards)
        surprises = rewards - np.take_along_axis(means, arms[..., None], 2)[..., 0]
        noise = np.sqrt(np.mean(surprises**2))
        allowed = SUSPICIOUS * noise / surprises.size**0.5 + 1e-6 * np.abs(means).max()
        # Rewards that are all alike may only have missed a rare one.
        if abs(surprises.mean()) > allowed and np.ptp(rewards):
            warn(
                f"The rewards of {self!r} are {surprises.mean():+.3g} from its expected means, on "
                "average. Regret is computed from expected, so check both."
            )
        first = Averages.of(means[:, 0].T, np.full(means[:, 0].T.shape, noise))
        gaps = (means.max(axis=2, keepdims=True) - means).mean(axis=(0, 1))
        Bandit.__init__(
            self,
            first.means,
            first.stds,
            None,
            Support.of(rewards),
            kind="changing",
            gaps=gaps,
            is_estimated=True,
        )

    def _record(self) -> Environment:
        return self.environment

    def _game(self, dtype: np.dtype | None = None) -> _OwnGame:
        return _OwnGame(self.environment)


def as_bandit(given: Bandit | Environment) -> Bandit:
    if isinstance(given, Environment):
        return EnvironmentBandit(given)
    if not isinstance(given, Bandit):
        raise InputTypeError(
            f"bandit must come from jaxbandit.bandits, such as Gaussian(means), got {given!r}"
        )
    return given
