"""Arms that are Markov chains."""

from collections.abc import Hashable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import static
from jaxbandit._core.types import AnyArray, Operand
from jaxbandit._engine.streams import Stream, uniform_from
from jaxbandit._protocol.bandit import Averages, Bandit, float32_steps
from jaxbandit._protocol.games import BanditGame, Support, per_arm

_MOST_STATES = 256
_RAREST_IN_FLOAT32 = 1e-4


class _MarkovGame(BanditGame):
    """Its world is each arm's state. `first` and `moves` are cumulative, but for the last 1."""

    first: AnyArray
    moves: AnyArray
    rewards: AnyArray
    stationary: Operand
    restless: bool = static()

    def init(self, stream: Stream) -> Array:
        return self._drawn(self.first, stream)

    def noise(self, stream: Stream, steps: Array) -> Stream:
        return stream.at(steps)

    def means(self, state: Array, t: Array, noise: Stream) -> Array:
        return self.stationary

    def play(self, state: Array, arm: Array, t: Array, noise: Stream) -> tuple[Array, Array]:
        moved = self._drawn(jax.vmap(per_arm)(self.moves, state), noise)
        moves = self.restless | (jnp.arange(len(state), dtype=arm.dtype) == arm)
        return jnp.where(moves, moved, state), per_arm(jax.vmap(per_arm)(self.rewards, state), arm)

    def _drawn(self, laws: AnyArray, stream: Stream) -> Array:
        uniform = uniform_from(
            stream.cheap_bits(jnp.arange(len(laws), dtype=jnp.uint32)), laws.dtype
        )
        return (uniform[:, None] > laws).sum(axis=1, dtype=jnp.int32)


class Markov(Bandit):
    """Arm a pays for its state s, and then moves by the row `transitions[a][s]`. Shape (K, S, S).

    State s pays s, unless `rewards`, of shape (S,) or (K, S), says otherwise. A `restless` arm
    moves at every step, and a rested one only when it is pulled. Each arm starts from its
    stationary law. `regret` adds up the gaps between the stationary means. `realised_regret` is the
    weak regret t max μ − Σ rewards, which is negative for a policy that rides arms' good spells.
    `total_reward` and `mean_reward` are what was earned.

    >>> Markov([[[0.95, 0.05], [0.15, 0.85]], [[0.9, 0.1], [0.1, 0.9]]]).means
    array([0.25, 0.5 ])
    """

    def __init__(
        self,
        transitions: ArrayLike,
        restless: bool = True,
        rewards: ArrayLike | None = None,
        *,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        self._transitions = _checked_transitions(transitions)
        self._restless = checks.flag("restless", restless)
        shape = self._transitions.shape[:2]
        given = checks.array("rewards", np.arange(shape[1]) if rewards is None else rewards)
        if given.shape not in (shape, shape[1:]):
            raise InputError(f"rewards has shape {given.shape}: give {shape[1:]}, or {shape}")
        self._rewards = np.broadcast_to(given, shape)
        self._laws = np.array([_stationary(*each) for each in enumerate(self._transitions)])
        means = (self._laws * self._rewards).sum(axis=1, keepdims=True)
        variances = (self._laws * (self._rewards - means) ** 2).sum(axis=1, keepdims=True)
        means, stds, _ = Averages.of(means, np.sqrt(variances))
        rarest = self._transitions.min(where=self._transitions > 0, initial=1)
        steps = 0 if rarest < _RAREST_IN_FLOAT32 else float32_steps(means, stds)
        super().__init__(means, stds, names, Support.of(given), kind="markov", float32_steps=steps)

    def _arguments(self) -> dict[str, object]:
        transitions, rewards = self._transitions.tolist(), self._rewards.tolist()
        return {"transitions": transitions, "restless": self._restless, "rewards": rewards}

    def _game(self, dtype: np.dtype) -> _MarkovGame:
        first, moves = (
            x.cumsum(-1)[..., :-1].astype(dtype) for x in (self._laws, self._transitions)
        )
        return _MarkovGame(first, moves, self._rewards.astype(dtype), self.means, self._restless)


def _checked_transitions(transitions: ArrayLike) -> Floats:
    chances = checks.array("transitions", transitions, 0, 1)
    if chances.ndim != 3 or not chances.size or chances.shape[1] != chances.shape[2]:
        raise InputError(
            f"transitions has shape {chances.shape}: give a square matrix for each arm, (K, S, S)"
        )
    checks.integer("The number of states", chances.shape[1], least=2, most=_MOST_STATES)
    totals = chances.sum(axis=2, keepdims=True)
    for arm, state, _ in np.argwhere(np.abs(totals - 1) > 1e-6)[:1]:
        raise InputError(
            f"transitions[{arm}][{state}] adds up to {totals[arm, state, 0]:g}: "
            "each row must sum to 1"
        )
    return chances / totals


def _stationary(arm: int, transitions: Floats) -> Floats:
    from scipy.linalg import null_space

    # The diagonal is rebuilt from the rest of its row, as 1 − p would cancel for a slow chain.
    rates = transitions - np.diag(transitions.diagonal())
    laws = null_space((rates - np.diag(rates.sum(axis=1))).T, 1e-14)
    if laws.shape[1] != 1:
        raise InputError(
            f"transitions[{arm}] has more than one stationary law, so the arm has no mean: let "
            "some state be reachable from all the others"
        )
    law = np.abs(laws[:, 0])
    return law / law.sum()
