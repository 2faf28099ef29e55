"""Stochastic gradient ascent on the expected reward of a softmax policy."""

from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit._parameters import scale
from jaxbandit._types import PyTree
from jaxbandit.policies._optimizers import checked_optimizer
from jaxbandit.policies._sampling import SamplingPolicy, at_arm
from jaxbandit.policies._stats import Stats, WideSum

if TYPE_CHECKING:
    from optax import GradientTransformation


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
        self._require("learning_rate", _checks.positive)
        self._require("baseline", _checks.flag)
        if self.optimizer is None:
            return
        advice = " For plain steps, give learning_rate= instead."
        self._require("optimizer", checked_optimizer, advice)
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
