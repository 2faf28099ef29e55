"""A fresh bandit for each run."""

from collections.abc import Callable, Hashable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError, InputTypeError, warn
from jaxbandit._types import AnyArray
from jaxbandit._users_code import holds_users_code
from jaxbandit.bandits._bandit import Bandit, Instances
from jaxbandit.bandits._families import Family
from jaxbandit.bandits._piloted import PILOT, Piloted
from jaxbandit.bandits._worlds import Sampler
from jaxbandit.batching import PerRun
from jaxbandit.montecarlo import Chunk, Stream, compiled, edition_of, on_host

_PILOT_CHUNKS, _PILOT_WIDTH = 4, 256
INSTANCE_CHANNEL = 1  # the kernels take their streams from channel 0


@compiled
def _draw(prior: Partial, chunk: Chunk) -> Array:
    return jax.vmap(lambda key: jnp.asarray(prior(key), jnp.float64))(
        chunk.streams().at(0, INSTANCE_CHANNEL).keys()
    )


def _one_draw(prior: Partial, word: Array) -> Array:
    return jnp.asarray(prior(Stream(word, word).keys()), jnp.float64)


class FromPrior(Piloted):
    """Each run draws its own means, `prior(key)` of shape (K,), so regret is Bayesian regret.

    Rewards then follow `family`: "bernoulli", "gaussian" (with `sigma`), "poisson" or
    "exponential". All the policies of a study meet the same instance in run r. The attributes
    `means`, `gaps` and `stds` are averages over a pilot of 1,024 instances.

    >>> import jax
    >>> FromPrior(lambda key: jax.random.uniform(key, (10,))).n_arms
    10
    """

    _regret_name = "Bayesian regret"

    def __init__(
        self,
        prior: Callable[[Array], ArrayLike],
        family: str = "bernoulli",
        sigma: float = 1.0,
        *,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        if not callable(prior):
            raise InputTypeError(f"prior must be a function from a key to the means, got {prior!r}")
        self._prior = prior if isinstance(prior, Partial) else Partial(prior)
        self._family = Family.checked(family, _checks.real("sigma", sigma, least=0))
        self._names = names
        self._run_pilot()

    @property
    def gaps(self) -> Floats:
        """The mean of max μ − μₐ under the prior, shape (K,)."""
        return self._mean_gaps

    @property
    def _law(self) -> type[Bandit]:
        return self._family.law

    def _current_edition(self) -> str:
        if not holds_users_code(self._prior):
            return ""
        with on_host():
            return edition_of(_one_draw, self._prior, np.uint32(0))

    def _learn(self) -> None:
        chunks = (Chunk(PILOT, i * _PILOT_WIDTH, _PILOT_WIDTH) for i in range(_PILOT_CHUNKS))
        pilot = np.concatenate([self._means_of(chunk) for chunk in chunks], axis=1)
        self._mean_gaps = (pilot.max(axis=0) - pilot).mean(axis=1)
        # The extremes of the pilot decide the precision.
        self._extremes = self._with_means(np.stack([pilot.min(axis=1), pilot.max(axis=1)], axis=1))
        self._support = self._extremes._support
        Bandit.__init__(self, pilot.mean(axis=1), self._mean_stds(pilot), self._names)
        if not np.ptp(pilot, axis=1).any():
            warn(
                f"prior gave the same means for {pilot.shape[1]:,} keys, so every run meets the "
                "same instance. Draw with jax.random and the key that it is given: NumPy's "
                "generators, or a fixed key, draw only once."
            )

    def _arguments(self) -> dict[str, object]:
        return {
            "prior": self._prior.func,
            "family": self._family.name,
            "sigma": float(self._family.sigma),
        }

    def _needs_float64(self, horizon: int) -> bool:
        return self._extremes._needs_float64(horizon)

    def _means_of(self, chunk: Chunk) -> Floats:
        means = np.asarray(_draw(self._prior, chunk))
        if means.ndim != 2 or not means.size:
            raise InputError(
                f"prior must return one mean for each arm, got shape {means.shape[1:]}"
            )
        return means.T

    def _with_means(self, means: Floats) -> Bandit:
        """One bandit that holds all the arms of (K, W) instances, in a row."""
        return self._family.holding(means, "prior gave")

    def _mean_stds(self, pilot: Floats) -> Floats:
        return self._with_means(pilot).stds.reshape(pilot.shape).mean(axis=1)

    def _sampler(self, dtype: np.dtype) -> Sampler:
        raise NotImplementedError("each chunk has samplers of its own")

    def _sampler_of(self, means: AnyArray, dtype: np.dtype) -> Sampler:
        """For the means of one run, shape (K,), or of several, shape (K, W)."""
        return self._family.sampler(means, dtype)

    def _instance(self, key: Array, dtype: np.dtype) -> tuple[Sampler, Array]:
        means = jnp.asarray(jax.tree.map(jnp.asarray, self._prior)(key), dtype)
        return self._sampler_of(means, dtype), means.max() - means

    def _instances(self, chunk: Chunk, dtype: np.dtype) -> Instances:
        means = self._means_of(chunk)
        self._with_means(means)  # checks them
        sampler = self._sampler_of(means, dtype)
        return Instances(jax.tree.map(lambda x: PerRun(x) if x.ndim else x, sampler), means)
