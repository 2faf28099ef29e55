"""Arms whose means are a function of the step."""

import copy
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from jaxbandit._checks import Floats
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import PyTree
from jaxbandit.bandits._bandit import Bandit
from jaxbandit.bandits._changing import Paying, Scheduled
from jaxbandit.bandits._families import Family
from jaxbandit.bandits._piloted import Piloted
from jaxbandit.montecarlo import Stream, compiled, edition_of, on_host

_BLOCK = 4096  # steps
_MOST_CELLS = 2**20  # steps × arms that are checked before a study


class _DriftingWorld(NamedTuple):
    means: Partial
    least: float
    most: float
    paying: Paying

    def init(self, stream: Stream) -> None:
        return None

    def noise(self, stream: Stream, steps: Array) -> PyTree:
        return self.paying.noise(stream, steps)

    def expected(self, state: None, t: Array) -> Array:
        """NaN out of the family's range, which the study then reports."""
        means = _means_at(self.means, t)
        return jnp.where((means >= self.least) & (means <= self.most), means, jnp.nan)

    def pull(self, state: None, t: Array, arm: Array, noise: PyTree) -> tuple[None, Array]:
        return None, self.paying.reward(self.expected(state, t), noise, arm)


def _means_at(means: Partial, t: Array) -> Array:
    values = jnp.asarray(means(t), float)
    if values.ndim != 1 or not values.size:
        raise InputError(f"means(t) must return one mean for each arm, got shape {values.shape}")
    return values


_means_over = compiled(jax.vmap(_means_at, (None, 0), 1))


class Drifting(Scheduled, Piloted):
    """At step t, counted from 0, the arms have the means `means(t)`, a JAX function of shape (K,).

    Rewards follow `family`, as for `Piecewise`, and regret is dynamic. A mean that leaves the
    family's range is an error. The attributes `means`, `gaps` and `stds` are those of step 0, and a
    result's `arm_mean` is the average over its horizon.

    >>> import jax.numpy as jnp
    >>> Drifting(lambda t: jnp.array([0.8 - t / 1e4, 0.5]), family="gaussian").means
    array([0.8, 0.5])
    """

    def __init__(
        self,
        means: Callable[[Array], ArrayLike],
        family: str = "bernoulli",
        sigma: ArrayLike = 1.0,
        *,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        if not callable(means):
            raise InputTypeError(f"means must be a function of the step t, got {means!r}")
        self._function = means if isinstance(means, Partial) else Partial(means)
        self._family = Family.checked(family, sigma)
        self._names, self._horizon = names, 1
        self._run_pilot()

    def _for_horizon(self, horizon: int) -> Bandit:
        faced = copy.copy(self)
        faced._horizon = horizon
        faced._run_pilot()
        return faced

    def _current_edition(self) -> str:
        with on_host():
            return edition_of(_means_at, self._function, np.int64(0))

    def _learn(self) -> None:
        """From every step, or from evenly spaced ones if they are too many."""
        n_arms = jax.eval_shape(_means_at, self._function, np.int64(0)).size
        count = min(self._horizon, max(_MOST_CELLS // n_arms, 2))
        steps = np.linspace(0, self._horizon - 1, count).round().astype(np.int64)
        blocks = np.resize(steps, (-(-count // _BLOCK), _BLOCK))
        means = np.hstack([_means_over(self._function, block) for block in blocks])[:, :count]
        least, most = self._range
        wrong = ~((means >= least) & (means <= most))
        first = int(wrong.any(axis=0).argmax())
        if wrong.any():
            arm = int(wrong[:, first].argmax())
            raise InputError(
                f"means({steps[first]}) gives arm {arm} the mean {means[arm, first]:g}, which the "
                f"{self._family.name} family forbids: clip it, lower the horizon, or change family"
            )
        self._follow(means, None, self._names, "means gave")

    @property
    def _range(self) -> Floats:
        support = self._family.law._support
        return np.clip([support.low, support.high], -1e100, 1e100)

    def _arguments(self) -> dict[str, object]:
        family, sigma = self._family
        return {"means": self._function.func, "family": family, "sigma": sigma.tolist()}

    def _sampler(self, dtype: np.dtype) -> _DriftingWorld:
        least, most = self._range
        return _DriftingWorld(self._function, least, most, self._paying(dtype))
