"""Stochastic gradient ascent on the expected reward of a softmax policy."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.policies._sampling import SamplingPolicy, at_arm, exponential_weights
from jaxbandit.policies._stats import Stats, WideSum, observed


class _Learner(NamedTuple):
    preferences: WideSum
    optimizer_state: Any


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

    optimizer: Any = None
    learning_rate: float = 0.1
    baseline: bool = True

    def __post_init__(self) -> None:
        self._require("learning_rate", _checks.positive)
        self._require("baseline", _checks.flag)
        if self.optimizer is None:
            return
        if not all(callable(getattr(self.optimizer, name, None)) for name in ("init", "update")):
            raise TypeError(
                f"optimizer must be an optax optimiser, such as optax.adam(0.05), got "
                f"{self.optimizer!r}. For plain steps, give learning_rate= instead."
            )
        if self.learning_rate != 0.1:
            raise ValueError("learning_rate would be ignored: give it to the optimizer instead")

    def _arguments(self) -> dict[str, Any]:
        unused = "optimizer" if self.optimizer is None else "learning_rate"
        return {name: value for name, value in super()._arguments().items() if name != unused}

    def _for_each_run(self, method: str, preferences: Array) -> Any:
        import optax

        function = getattr(self.optimizer or optax.sgd(self.learning_rate), method)
        return function if preferences.ndim == 1 else jax.vmap(function, -1, -1)

    def _started(self, stats: Stats) -> Stats:
        preferences = WideSum.zeros(stats.counts.shape, stats.t.dtype)
        start = self._for_each_run("init", preferences.value)(preferences.value)
        return stats.with_extra(_Learner(preferences, start))

    def _weights(self, stats: Stats) -> Array:
        return exponential_weights(stats.extra.preferences.value)

    def _observed(self, stats: Stats, arm: Array, reward: Array) -> Stats:
        preferences, before = stats.extra
        chances = self.probabilities(stats)
        advantage = reward.astype(chances.dtype)
        if self.baseline:
            advantage = jnp.where(
                stats.t > 0, advantage - stats._sums.value.sum(axis=0) / stats.t, 0
            )
        loss_gradient = advantage[None] * (chances - at_arm(jnp.ones_like(chances), arm))
        step, after = self._for_each_run("update", chances)(
            loss_gradient, before, preferences.value
        )
        after = jax.tree.map(lambda old, new: new.astype(old.dtype), before, after)
        learner = _Learner(preferences.plus(step.astype(chances.dtype)), after)
        return observed(stats, arm, reward).with_extra(learner)
