"""Arms that a user's own function measures."""

import copy
import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.tree_util import Partial
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import describe
from jaxbandit._engine.compiling import compiled, digest_of_trace, keyed_by, on_host
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._arms import LARGEST, Arms, checked_labels

_VALUES_AT_ONCE = 4096
_PILOT_VALUES, _PILOT_PULLS = 2**22, (2, 4096)


class _CustomSampler(NamedTuple):
    sample: Partial

    def draw(self, stream: Stream, arm: Array) -> Array:
        value = jnp.asarray(self.sample(stream.keys(), arm.astype(jnp.int32)), float)
        if value.ndim > 1 or not value.size:
            raise InputError(f"sampler must return one vector, got shape {value.shape}")
        return value.reshape(-1)

    def pull(self, stream: Stream, order: Array, counts: Array) -> tuple[Array, Array]:
        """The pulls of all the arms are lined up and made in blocks, so few are wasted."""
        (dim,), ends = jax.eval_shape(self.draw, stream, order[0]).shape, jnp.cumsum(counts)
        size = min(max(_VALUES_AT_ONCE // dim, 8), 256)

        def add(block: Array, totals: tuple[Array, Array]) -> tuple[Array, Array]:
            numbers = block * size + jnp.arange(size)
            places = jnp.searchsorted(ends, numbers, side="right")
            values = jax.vmap(self.draw)(stream.at(numbers), order[places % len(order)])
            sums = totals[0].at[places].add(values, mode="drop")
            return sums, totals[1].at[places].add((values**2).sum(axis=1), mode="drop")

        empty = jnp.zeros((len(order), dim)), jnp.zeros(len(order))
        return lax.fori_loop(0, -(-ends[-1] // size), add, empty)


_pull = compiled(_CustomSampler.pull)


@functools.partial(compiled, static_argnames="count")
def _draws(sampler: _CustomSampler, stream: Stream, arm: Array, count: int) -> Array:
    return jax.vmap(sampler.draw, (0, None))(stream.at(jnp.arange(count)), arm)


class CustomArms(Arms):
    """Arm i returns `sampler(key, i)`, a JAX function of a random key and a traced arm number.

    It gives one measurement, of shape (dim,). `labels` (n_arms,) are the true groups, from 0. A
    pilot estimates `sigma`, the root of the mean variance of a feature, and the `centers`
    (n_groups, dim) unless you give them. Of the procedures, only `KnownCenters` reads those.

    >>> labels = jnp.array([0, 0, 1, 1])
    >>> def heavy_tailed(key, arm):
    ...     return 5.0 * labels[arm] + jax.random.t(key, df=4, shape=(3,))
    >>> CustomArms(heavy_tailed, labels).centers.round().tolist()[1]
    [5.0, 5.0, 5.0]
    """

    def __init__(
        self,
        sampler: Callable[[Array, Array], ArrayLike],
        labels: ArrayLike,
        centers: ArrayLike | None = None,
    ) -> None:
        if not callable(sampler):
            raise InputTypeError(f"sampler must be a function of (key, arm), got {sampler!r}")
        self._function, self._labels = sampler, checked_labels(labels, np.size(labels))
        sizes, self.n_arms = np.bincount(self._labels), len(self._labels)
        if not sizes.all():
            raise InputError(f"labels has no {sizes.argmin()}: number the groups 0, 1, 2 and so on")
        self._given_centers = None if centers is None else checks.array("centers", centers)
        self._learn()

    @property
    def labels(self) -> NDArray[np.int64]:
        return self._labels

    @property
    def centers(self) -> Floats:
        return self._centers

    def __repr__(self) -> str:
        return f"CustomArms(n_arms={self.n_arms}, n_groups={self.n_groups}, dim={self.dim})"

    def _for_study(self) -> Arms:
        """A global that the sampler reads may have changed since the pilot."""
        if self._trace_code() == self._code_digest:
            return self
        fresh = copy.copy(self)
        fresh._learn()
        return fresh

    def _learn(self) -> None:
        """Run the pilot, and set every attribute that follows from it."""
        self._code_digest = self._trace_code()
        means, self.sigma = self._pilot()
        sizes = np.bincount(self._labels)
        estimated = np.stack([np.bincount(self._labels, column) / sizes for column in means.T], 1)
        self._centers = estimated if self._given_centers is None else self._given_centers
        if self._centers.shape != estimated.shape:
            raise InputError(
                f"centers has shape {self._centers.shape}: give (n_groups, dim) = {estimated.shape}"
            )

    def _pilot(self) -> tuple[Floats, float]:
        """The arms' means, and sigma, from two halves."""
        sampler, arms = self._sampler(), np.arange(self.n_arms)
        with on_host(), keyed_by(self._code_digest):
            streams = [Stream(jnp.uint32(0), jnp.uint32(half)) for half in range(2)]
            (self.dim,) = jax.eval_shape(sampler.draw, streams[0], arms[0]).shape
            require_memory(64 * self.n_arms * self.dim, "The arms", "give fewer")
            pulls = int(np.clip(_PILOT_VALUES // (2 * self.n_arms * self.dim), *_PILOT_PULLS))
            halves = [_pull(sampler, each, arms, np.full(self.n_arms, pulls)) for each in streams]
        (first, squares), (second, more) = jax.device_get(halves)
        if not (sound := squares + more < LARGEST**2).all():
            raise InputError(
                f"sampler(key, {sound.argmin()}) gave NaN or too large a value: mend it"
            )
        means = (first + second) / (2 * pulls)
        total = (squares + more).sum()
        variance = (total - 2 * pulls * (means**2).sum()) / (means.size * (2 * pulls - 1))
        # Beside a large offset that difference is only rounding error.
        is_resolved = variance * means.size * pulls > 1e-12 * total
        variance = variance if is_resolved else ((first - second) ** 2).mean() / (2 * pulls)
        return means, float(np.sqrt(variance))

    def _trace_code(self) -> str:
        def probe(word: Array, arm: Array) -> Array:
            return self._sampler().draw(Stream(word, word), arm)

        with on_host():
            return digest_of_trace(probe, np.uint32(0), np.int32(0))

    def _measure(self, generator: np.random.Generator, arm: int, count: int) -> Floats:
        stream = Stream(*generator.integers(2**32, size=2, dtype=np.uint32))
        sampler, padded = self._sampler(), max(64, 1 << count.bit_length())
        # Traced at each call, since an instrument can outlive a change to the sampler's globals.
        with on_host(), keyed_by(self._trace_code()):
            return np.asarray(_draws(sampler, stream, np.int32(arm), padded))[:count]

    def _sampler(self, dtype: np.dtype | None = None) -> _CustomSampler:
        return _CustomSampler(Partial(self._function))

    def _record(self) -> dict[str, object]:
        return {"type": "CustomArms", "sampler": describe(self._function), "sigma": self.sigma}
