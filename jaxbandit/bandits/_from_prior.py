"""A fresh bandit for each run."""

from collections.abc import Callable, Hashable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputTypeError, warn
from jaxbandit._core.types import AnyArray, Operand
from jaxbandit._core.users_code import holds_users_code
from jaxbandit._engine.batching import PerRun
from jaxbandit._engine.compiling import compiled, digest_of_trace, on_host, runs_on_cpu
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.streams import BLANK_STREAM, Stream
from jaxbandit._families import Law
from jaxbandit._protocol.bandit import (
    INSTANCE_CHANNEL,
    PILOT,
    Bandit,
    Instances,
    Piloted,
    require_moderate,
)
from jaxbandit._protocol.games import BanditGame, Sampler

_PILOT_RUNS = 1024
_BLOCK = 64  # a CPU draws so many runs' means at a time, so that the prior is compiled once


def _one_draw(prior: Partial, stream: Stream) -> Array:
    return checks.returned("prior", prior(stream.keys()), (None,), "one mean for each arm").astype(
        float
    )


@compiled
def _draw(prior: Partial, chunk: Chunk) -> Array:
    return jax.vmap(_one_draw, (None, 0))(prior, chunk.streams().at(0, INSTANCE_CHANNEL))


class FromPrior(Piloted):
    """Each run draws its own means, `prior(key)` of shape (K,), so regret is Bayesian regret.

    Rewards then follow `family`: "bernoulli", "gaussian" (with `sigma`), "poisson" or
    "exponential". All the policies of a study meet the same instance in run r. The attributes
    `means`, `gaps` and `stds` are averages over a pilot of 1,024 instances.

    >>> import jax
    >>> FromPrior(lambda key: jax.random.uniform(key, (10,))).n_arms
    10
    """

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
        self._law = Law.checked(family, checks.real("sigma", sigma, least=0))
        self._names = names
        self._run_pilot()

    def _trace_code(self) -> str:
        if not holds_users_code(self._prior):
            return ""
        with on_host():
            return digest_of_trace(_one_draw, self._prior, BLANK_STREAM)

    def _learn(self) -> None:
        pilot = self._means_of(Chunk(PILOT, 0, _PILOT_RUNS))
        stds = self._law.deviations(pilot, "prior gave")
        require_moderate(pilot, stds)
        Bandit.__init__(
            self,
            pilot.mean(axis=1),
            stds.mean(axis=1),
            self._names,
            self._law.support,
            kind="prior",
            gaps=(pilot.max(axis=0) - pilot).mean(axis=1),
            family=self._law.family,
            float32_steps=self._law.float32_steps(pilot, stds),
        )
        if not np.ptp(pilot, axis=1).any():
            warn(
                f"prior gave the same means for {pilot.shape[1]:,} keys, so every run meets the "
                "same instance. Draw with jax.random and the key that it is given: NumPy's "
                "generators, or a fixed key, draw only once."
            )

    def _arguments(self) -> dict[str, object]:
        return {
            "prior": self._prior.func,
            "family": self._law.family,
            "sigma": float(self._law.sigma),
        }

    def _means_of(self, chunk: Chunk) -> Floats:
        width = _BLOCK if runs_on_cpu() else chunk.width
        firsts = range(chunk.first, chunk.first + chunk.width, width)
        blocks = [_draw(self._prior, Chunk(chunk.seed, first, width)) for first in firsts]
        return np.concatenate(blocks)[: chunk.width].T

    def _game(self, dtype: np.dtype) -> Sampler:
        raise NotImplementedError("each run has a game of its own")

    def _instance(self, key: Array, dtype: np.dtype) -> tuple[BanditGame, Array]:
        means = jnp.asarray(jax.tree.map(jnp.asarray, self._prior)(key), dtype)
        return self._game_at(means, dtype, lambda values: values), means.max() - means

    def _instances(self, chunk: Chunk, dtype: np.dtype) -> Instances:
        means = self._means_of(chunk)
        require_moderate(means, self._law.deviations(means, "prior gave"))
        return Instances(self._game_at(means, dtype, PerRun), means)

    def _game_at(
        self, means: AnyArray, dtype: np.dtype, mark: Callable[[AnyArray], Operand]
    ) -> BanditGame:
        """For the means of one run, shape (K,), or of several, shape (K, W), which get a `mark`."""
        return jax.tree.map(lambda x: mark(x) if x.ndim else x, self._law.sampler(means, dtype))
