"""Policies that work out a distribution over the arms, and draw from it."""

import abc
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import scale
from jaxbandit._core.types import PyTree
from jaxbandit._core.users_code import jit_if_ours, overrides
from jaxbandit._engine.accumulators import WideSum
from jaxbandit._engine.argmax import clocks, own_clocks
from jaxbandit._protocol.index import RandomIndexPolicy, Shortcuts, unpulled_first
from jaxbandit._protocol.stats import Stats, at_arm

if TYPE_CHECKING:
    from optax import GradientTransformation


class SamplingPolicy(RandomIndexPolicy):
    _has_own_chances: ClassVar[bool] = True

    @property
    def unpulled_go_first(self) -> bool:
        return False

    @property
    def shortcuts(self) -> Shortcuts:
        return Shortcuts(statistics_only=True, chances=self.probabilities)

    @jit_if_ours
    def probabilities(self, state: Stats) -> Array:
        """The chance that `select` returns each arm, shape (K,)."""
        weights = self._weights(state)
        return weights / weights.sum()

    @jit_if_ours
    def index(self, stats: Stats, key: Array) -> Array:
        if "probabilities" not in overrides(self):
            return clocks(self._weights(stats), key)  # which need no total
        return own_clocks(self.probabilities(stats), key)

    @abc.abstractmethod
    def _weights(self, stats: Stats) -> Array:
        """Proportional to the probabilities of the arms, and at most about 1."""


class Softmax(SamplingPolicy):
    """After one pull of each arm, pull an arm with probability proportional to exp(m/temperature).

    Assumes nothing of the rewards. The temperature is in their unit.

    Cesa-Bianchi, Gentile, Lugosi and Neu, *Boltzmann Exploration Done Right* (2017), show its
    limits.

    >>> policy = Softmax(temperature=1.0)
    >>> state = policy.update(policy.update(policy.init(2, 100), 0, 1000.0), 1, 1001.0)
    >>> [round(p, 3) for p in policy.probabilities(state).tolist()]
    [0.269, 0.731]
    """

    temperature: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("temperature", checks.positive)

    def _weights(self, stats: Stats) -> Array:
        behind = stats.means - stats.means.max()
        return unpulled_first(stats, jnp.exp(behind / self.temperature))


class _Learner(NamedTuple):
    preferences: WideSum
    optimizer_state: PyTree


class GradientBandit(SamplingPolicy):
    """Pull arms with probabilities π = softmax(H). After reward x from arm a, move H along
    (x − x̄)(eₐ − π), where x̄ is the mean of the earlier rewards, or 0 without `baseline`.

    Assumes nothing of the rewards, though the step size must suit their unit.

    `optimizer` is any optax optimiser, and each new one recompiles. Without one, the steps are
    plain, of size `learning_rate`. The first reward is its own baseline. Sutton and Barto,
    *Reinforcement Learning: An Introduction* (2018), section 2.8.

    >>> import optax
    >>> policy = GradientBandit(optax.adam(0.05))
    >>> policy.probabilities(policy.init(2, 100)).tolist()
    [0.5, 0.5]
    """

    optimizer: "GradientTransformation | None" = None
    learning_rate: float = scale(default=0.1, power=-1)
    baseline: bool = True

    def __post_init__(self) -> None:
        self._require("learning_rate", checks.positive)
        self._require("baseline", checks.flag)
        if self.optimizer is None:
            return
        advice = " For plain steps, give learning_rate= instead."
        self._require("optimizer", checks.optimizer, advice)
        if self.learning_rate != 0.1:
            raise InputError("learning_rate would be ignored: give it to the optimizer instead")

    def _arguments(self) -> dict[str, object]:
        unused = "optimizer" if self.optimizer is None else "learning_rate"
        return {name: value for name, value in super()._arguments().items() if name != unused}

    def init_extra(self, stats: Stats) -> _Learner:
        preferences = WideSum.zeros(stats.counts.shape, stats.t.dtype)
        return _Learner(preferences, self._optimizer.init(preferences.value))

    def note(self, stats: Stats, arm: Array) -> Array:
        """All the probabilities, since a late reward's gradient is that of its own time."""
        return self.probabilities(stats)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _Learner:
        preferences, before = stats.extra
        chances = self.probabilities(stats) if stats.note is None else stats.note
        advantage = reward.astype(chances.dtype)
        if self.baseline:
            advantage = jnp.where(stats.t > 0, advantage - stats.sums.sum() / stats.t, 0)
        loss_gradient = advantage * (chances - at_arm(jnp.ones_like(chances), arm))
        step, after = self._optimizer.update(loss_gradient, before, preferences.value)
        after = jax.tree.map(lambda old, new: new.astype(old.dtype), before, after)
        return _Learner(preferences.plus(step.astype(chances.dtype)), after)

    @property
    def _optimizer(self) -> "GradientTransformation":
        import optax

        return self.optimizer or optax.sgd(self.learning_rate)

    def _weights(self, stats: Stats) -> Array:
        preferences = stats.extra.preferences.value
        return jnp.exp(preferences - preferences.max())
