"""A user's own reward law."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit.bandits._bandit import PILOT, Bandit, Sampler
from jaxbandit.bandits._support import Support
from jaxbandit.montecarlo import Chunk, Stream, compiled, on_host

_PILOT_DRAWS = 2048
_SUSPICIOUS = 6  # standard errors


class _CustomSampler(NamedTuple):
    draw: Partial

    def noise(self, stream: Stream, steps: Array) -> Stream:
        return stream.at(steps)

    def reward(self, noise: Stream, arm: Array) -> Array:
        reward = self.draw(noise.keys(), arm)
        if jnp.shape(reward):
            raise ValueError(f"sampler must return one number, got shape {jnp.shape(reward)}")
        return jnp.asarray(reward, float)


@compiled
def _pilot(sampler: _CustomSampler, chunk: Chunk, arm: Array) -> Array:
    return jax.vmap(sampler.reward, (0, None))(chunk.streams().at(arm), arm.astype(jnp.int32))


class Custom(Bandit):
    """Arm a pays `sampler(key, a)`, a JAX function of a random key and a traced arm number.

    `means`, shape (K,), are the exact means, from which regret is computed. A pilot of 2,048 draws
    an arm warns if they look wrong. It also gives `stds`, and the range of rewards against which
    policies' assumptions are checked.

    >>> import jax, jax.numpy as jnp
    >>> def laplace(key, arm):
    ...     return jnp.array([0.5, 0.0])[arm] + jax.random.laplace(key)
    >>> Custom(laplace, means=[0.5, 0.0]).gaps
    array([0. , 0.5])
    """

    _prefers_float64 = True  # a pilot cannot tell what its rewards need

    def __init__(
        self,
        sampler: Callable[[Array, Array], Any],
        means: ArrayLike,
        *,
        names: Iterable[Any] | None = None,
    ) -> None:
        if not callable(sampler):
            raise TypeError(f"sampler must be a function of (key, arm), got {sampler!r}")
        means = _checks.vector("means", means)
        self._function = sampler
        stds, supports = np.zeros_like(means), []
        for arm, mean in enumerate(means):
            with on_host():
                draws = np.asarray(_pilot(self._sampler(), Chunk(PILOT, 0, _PILOT_DRAWS), arm))
            _checks.array(f"The draws of sampler(key, {arm})", draws)
            stds[arm] = draws.std()
            supports.append(Support.of(draws))
            # Draws that are all alike may only have missed a rare reward.
            slack = _SUSPICIOUS * max(stds[arm], abs(mean) ** 0.5 * (np.ptp(draws) == 0))
            if abs(draws.mean() - mean) > slack / _PILOT_DRAWS**0.5:
                warnings.warn(
                    f"means[{arm}] is {mean:g}, but the sampler's draws average {draws.mean():g}. "
                    "Regret is computed from means, so check both.",
                    stacklevel=2,
                )
        lows, highs, whole = zip(*supports, strict=True)
        self._support = Support(min(lows), max(highs), all(whole))
        super().__init__(means, stds, names)

    @property
    def _subgaussian_scale(self) -> float:
        return np.inf  # a pilot proves nothing

    def _arguments(self) -> dict[str, Any]:
        return {"sampler": self._function, "means": self.means.tolist()}

    def _sampler(self, dtype: Any = None) -> Sampler:
        return _CustomSampler(Partial(self._function))
