"""Arms that are Markov chains."""

import dataclasses
from collections.abc import Hashable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import AnyArray, Operand
from jaxbandit.bandits._bandit import per_arm
from jaxbandit.bandits._changing import Changing
from jaxbandit.bandits._support import Support
from jaxbandit.montecarlo import Stream, uniform_from

_MOST_STATES = 256
_RAREST_IN_FLOAT32 = 1e-4


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _MarkovWorld:
    """Its state is each arm's. `first` and `moves` are cumulative laws without their last entry."""

    first: AnyArray
    moves: AnyArray
    rewards: AnyArray
    means: Operand
    restless: bool = dataclasses.field(metadata={"static": True})

    def init(self, stream: Stream) -> Array:
        return self._drawn(self.first, stream)

    def noise(self, stream: Stream, steps: Array) -> Stream:
        return stream.at(steps)

    def expected(self, state: Array, t: Array) -> Array:
        return self.means

    def pull(self, state: Array, t: Array, arm: Array, noise: Stream) -> tuple[Array, Array]:
        moved = self._drawn(jax.vmap(per_arm)(self.moves, state), noise)
        moves = self.restless | (jnp.arange(len(state), dtype=arm.dtype) == arm)
        return jnp.where(moves, moved, state), per_arm(jax.vmap(per_arm)(self.rewards, state), arm)

    def _drawn(self, laws: AnyArray, stream: Stream) -> Array:
        uniform = uniform_from(
            stream.cheap_bits(jnp.arange(len(laws), dtype=jnp.uint32)), laws.dtype
        )
        return (uniform[:, None] > laws).sum(axis=1, dtype=jnp.int32)


class Markov(Changing):
    """Arm a pays for its state s, and then moves by the row `transitions[a][s]`. Shape (K, S, S).

    State s pays s, unless `rewards`, of shape (S,) or (K, S), says otherwise. A `restless` arm
    moves at every step, and a rested one only when it is pulled. Each arm starts from its
    stationary law. `regret` adds up the gaps between the stationary means. `realised_regret` is the
    weak regret t max μ − Σ rewards, which is negative for a policy that rides arms' good spells.
    `total_reward` and `mean_reward` are what was earned.

    >>> Markov([[[0.95, 0.05], [0.15, 0.85]], [[0.9, 0.1], [0.1, 0.9]]]).means
    array([0.25, 0.5 ])
    """

    _hides_its_state = True

    def __init__(
        self,
        transitions: ArrayLike,
        restless: bool = True,
        rewards: ArrayLike | None = None,
        *,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        self._transitions = _checked_transitions(transitions)
        self._restless = _checks.flag("restless", restless)
        shape = self._transitions.shape[:2]
        given = _checks.array("rewards", np.arange(shape[1]) if rewards is None else rewards)
        if given.shape not in (shape, shape[1:]):
            raise InputError(f"rewards has shape {given.shape}: give {shape[1:]}, or {shape}")
        self._rewards = np.broadcast_to(given, shape)
        self._laws = np.array([_stationary(*each) for each in enumerate(self._transitions)])
        means = (self._laws * self._rewards).sum(axis=1, keepdims=True)
        variances = (self._laws * (self._rewards - means) ** 2).sum(axis=1, keepdims=True)
        self._support = Support.of(given)
        self._average(means, np.sqrt(variances), None, names)

    def _arguments(self) -> dict[str, object]:
        transitions, rewards = self._transitions.tolist(), self._rewards.tolist()
        return {"transitions": transitions, "restless": self._restless, "rewards": rewards}

    def _needs_float64(self, horizon: int) -> bool:
        rarest = self._transitions.min(where=self._transitions > 0, initial=1)
        return bool(rarest < _RAREST_IN_FLOAT32) or super()._needs_float64(horizon)

    def _sampler(self, dtype: np.dtype) -> _MarkovWorld:
        first, moves = (
            x.cumsum(-1)[..., :-1].astype(dtype) for x in (self._laws, self._transitions)
        )
        return _MarkovWorld(first, moves, self._rewards.astype(dtype), self.means, self._restless)


def _checked_transitions(transitions: ArrayLike) -> Floats:
    chances = _checks.array("transitions", transitions, 0, 1)
    if chances.ndim != 3 or not chances.size or chances.shape[1] != chances.shape[2]:
        raise InputError(
            f"transitions has shape {chances.shape}: give a square matrix for each arm, (K, S, S)"
        )
    _checks.integer("The number of states", chances.shape[1], least=2, most=_MOST_STATES)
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
