"""Arms to cluster, and the Gaussian ones."""

import abc
import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import DTypeLike
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import Operand
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import chi_square

_BLOCKS = 16
_LEAST_BLOCK = 1024  # numbers
LARGEST = 1e100  # squares must stay within float64


def normal_rows(stream: Stream, wanted: Array, dim: int, dtype: DTypeLike) -> Array:
    """Standard normals (n, dim), of which only the `wanted` rows are meaningful.

    Most rounds pull few arms, so rows are drawn in blocks until there are enough.
    """
    rows = min(max(-(-len(wanted) // _BLOCKS), -(-_LEAST_BLOCK // dim)), len(wanted))
    size, slots = rows * dim, jnp.cumsum(wanted, dtype=jnp.int32)

    def fill(block: Array, drawn: Array) -> Array:
        fresh = stream.normal(
            block.astype(jnp.uint32) * size + jnp.arange(size, dtype=jnp.uint32), 0, dtype
        )
        return lax.dynamic_update_index_in_dim(drawn, fresh, block, 0)

    empty = jnp.zeros((-(-len(wanted) // rows), size), dtype)
    drawn = lax.fori_loop(jnp.int32(0), -(-slots[-1] // rows), fill, empty)
    return drawn.reshape(-1, dim).at[jnp.maximum(slots - 1, 0)].get(mode="promise_in_bounds")


class Sampler(Protocol):
    """The law of the arms, as a pytree for a kernel."""

    def pull(self, stream: Stream, order: Array, counts: Array) -> tuple[Array, Array]:
        """Σx (n, d) and Σ‖x‖² (n,) over `counts[i]` pulls of arm `order[i]`."""


class Arms(abc.ABC):
    """`n_arms` arms that return vectors of length `dim`.

    `labels` (n_arms,) holds each arm's true group, as a row of `centers` (n_groups, dim).
    """

    n_arms: int
    dim: int
    sigma: float

    @property
    @abc.abstractmethod
    def labels(self) -> NDArray[np.int64]: ...

    @property
    @abc.abstractmethod
    def centers(self) -> Floats: ...

    @property
    def n_groups(self) -> int:
        return len(self.centers)

    @property
    def separation(self) -> float:
        """Δ, half the least distance between two centres."""
        from scipy.spatial.distance import pdist

        return float(pdist(self.centers).min(initial=math.inf) / 2)

    def instrument(self, seed: int = 0) -> Callable[[int, int], Floats]:
        """A `measure(arm, count)` that pulls these arms, to rehearse `clustering.run` with."""
        generator = np.random.default_rng(checks.integer("seed", seed, least=0))
        return lambda arm, count: self._measure(generator, arm, count)

    @abc.abstractmethod
    def _measure(self, generator: np.random.Generator, arm: int, count: int) -> Floats: ...

    @abc.abstractmethod
    def _sampler(self, dtype: np.dtype) -> Sampler: ...

    @abc.abstractmethod
    def _record(self) -> dict[str, object]:
        """What a result keeps of these arms, beside their centres and labels."""

    def _suits_float32(self) -> bool:
        return False

    def _for_study(self) -> "Arms":
        """The arms that a study meets, if it starts now."""
        return self

    def _trace_code(self) -> str:
        """See `digest_of_trace`."""
        return ""


def checked_labels(labels: ArrayLike, n_groups: int) -> NDArray[np.int64]:
    checked = checks.integers("labels", labels, 0, n_groups - 1)
    if checked.ndim != 1 or len(checked) < 2:
        raise InputError(
            f"labels has shape {checked.shape}: give a flat list, for two arms or more"
        )
    checked.flags.writeable = False
    return checked


class _GaussianSampler(NamedTuple):
    """`sigma` is one number, or has shape (n, d), or (n, 1) if it is the same for each feature."""

    centers: Operand
    labels: Operand
    sigma: Operand

    def pull(self, stream: Stream, order: Array, counts: Array) -> tuple[Array, Array]:
        dtype, dim = self.centers.dtype, self.centers.shape[1]
        pulls, noise = counts.astype(dtype), normal_rows(stream, counts > 0, dim, dtype)
        means = self.centers.at[self.labels[order]].get(mode="promise_in_bounds")
        sigma = self.sigma[order] if self.sigma.ndim else self.sigma
        sums = pulls[:, None] * means + sigma * jnp.sqrt(pulls)[:, None] * noise
        repeats, divisor = jnp.maximum(pulls - 1, 0), jnp.maximum(pulls, 1)
        columns = sigma.shape[1] if sigma.ndim else 1  # of features that share a σ
        freedom = jnp.repeat(dim // columns * repeats, columns)
        scatter = sigma**2 * chi_square(stream.at(0, 1), freedom).reshape(-1, columns)
        return sums, (sums**2).sum(axis=1) / divisor + scatter.sum(axis=1)


class GaussianArms(Arms):
    """Arm i returns N(centers[labels[i]], σ²I). `centers` is (n_groups, dim).

    `sigma` is one number, or differs by arm (n_arms, 1), by feature (1, dim) or both (n_arms, dim).
    A flat list serves if its length tells which. The attribute `sigma` is then the largest, and
    `sigmas` has them all, in the shape (n_arms, dim).

    >>> GaussianArms([[0, 0], [3, 4]], labels=[0, 0, 1], sigma=0.5)
    GaussianArms(n_arms=3, n_groups=2, dim=2, separation=2.5, sigma=0.5)
    """

    def __init__(self, centers: ArrayLike, labels: ArrayLike, sigma: ArrayLike = 1.0) -> None:
        self._centers = checks.array("centers", centers, -LARGEST, LARGEST)
        if self._centers.ndim != 2 or 0 in self._centers.shape:
            raise InputError(
                f"centers has shape {self._centers.shape}: give a row for each group, "
                "as in [[0, 0], [3, 4]]"
            )
        self._labels = checked_labels(labels, len(self._centers))
        self.n_arms, self.dim = len(self._labels), self._centers.shape[1]
        noise = _checked_sigma(sigma, self.n_arms, self.dim)
        self.sigma, self._uneven = float(noise.max()), noise if np.ptp(noise) else None
        if np.abs(self._centers).max() > 1e12 * self.sigma:
            raise InputError(
                f"sigma is {sigma!r}, which rounding would lose beside centers as large as "
                f"{np.abs(self._centers).max():g}: subtract their offset, or raise sigma"
            )

    @classmethod
    def simplex(
        cls,
        n_arms: int,
        n_groups: int,
        dim: int,
        separation: float,
        sigma: ArrayLike = 1.0,
        weights: ArrayLike | None = None,
    ) -> "GaussianArms":
        """Centres about the origin, each 2 × `separation` from the others. dim ≥ n_groups − 1.

        The groups are equal, or as nearly in proportion to `weights` as whole numbers allow.
        """
        n_groups = checks.integer("n_groups", n_groups, least=2)
        n_arms = checks.integer("n_arms", n_arms, least=n_groups)
        if (dim := checks.integer("dim", dim)) < n_groups - 1:
            raise InputError(
                f"dim is {dim}, and {n_groups} equidistant centres need {n_groups - 1}: raise dim"
            )
        require_memory(32 * (n_arms + n_groups * dim), "The arms", "lower n_arms or dim")
        # Helmert's contrasts: an orthonormal basis of the vectors that add up to zero.
        group, axis = np.arange(n_groups)[:, None], np.arange(1, n_groups)
        corners = ((group < axis) - axis * (group == axis)) / np.sqrt(axis * (axis + 1))
        centers = np.pad(corners, ((0, 0), (0, dim - len(axis))))
        scale = math.sqrt(2) * checks.real("separation", separation, 0, LARGEST / 2)
        labels = np.repeat(np.arange(n_groups), _sizes(n_arms, n_groups, weights))
        return cls(scale * centers, labels, sigma)

    @classmethod
    def symmetric(
        cls, n_arms: int, dim: int, separation: float, sigma: ArrayLike = 1.0
    ) -> "GaussianArms":
        """Two equal groups with opposite centres, each `separation` from the origin."""
        return cls.simplex(n_arms, 2, dim, separation, sigma)

    @property
    def labels(self) -> NDArray[np.int64]:
        return self._labels

    @property
    def centers(self) -> Floats:
        return self._centers

    @property
    def sigmas(self) -> Floats:
        noise = self.sigma if self._uneven is None else self._uneven
        return np.broadcast_to(noise, (self.n_arms, self.dim))

    def __repr__(self) -> str:
        return (
            f"GaussianArms(n_arms={self.n_arms}, n_groups={self.n_groups}, dim={self.dim}, "
            f"separation={self.separation:.6g}, sigma{'=' if self._uneven is None else '≤'}"
            f"{self.sigma:.6g})"
        )

    def _measure(self, generator: np.random.Generator, arm: int, count: int) -> Floats:
        return generator.normal(self.centers[self.labels[arm]], self.sigmas[arm], (count, self.dim))

    def _sampler(self, dtype: np.dtype) -> Sampler:
        groups = self.centers.astype(dtype), self.labels.astype(np.int32)
        if self._uneven is None:
            return _GaussianSampler(*groups, dtype.type(self.sigma))
        return _GaussianSampler(*groups, self.sigmas[:, : self._uneven.shape[1]].astype(dtype))

    def _record(self) -> dict[str, object]:
        uneven = {} if self._uneven is None else {"sigmas": self._uneven.tolist()}
        return {"type": "GaussianArms", "sigma": self.sigma, **uneven}

    def _suits_float32(self) -> bool:
        reach, least = np.abs(self.centers).max(), self.sigmas.min()
        return least > 1e-4 and self.sigma < 1e4 and reach < 16 * min(least, self.separation)


def _checked_sigma(sigma: ArrayLike, n_arms: int, dim: int) -> Floats:
    """With two axes, each of which is whole or of length 1."""
    if checks.is_single(sigma):
        sigma = [[checks.real("sigma", checks.positive("sigma", sigma), 1 / LARGEST, LARGEST)]]
    noise = checks.array("sigma", sigma, 1 / LARGEST, LARGEST)
    if noise.ndim == 1 and n_arms != dim:
        noise = noise[:, None] if len(noise) == n_arms else noise[None]
    if noise.ndim != 2 or len(noise) not in (1, n_arms) or noise.shape[1] not in (1, dim):
        raise InputError(
            f"sigma has shape {np.shape(sigma)}: give one number, ({n_arms}, 1) for each arm, "
            f"(1, {dim}) for each feature, or ({n_arms}, {dim})"
        )
    return noise


def _sizes(n_arms: int, n_groups: int, weights: ArrayLike | None) -> NDArray[np.int64]:
    shares = np.ones(n_groups) if weights is None else checks.vector("weights", weights, 0)
    if len(shares) != n_groups or not shares.all():
        raise InputError(f"weights is {weights!r}: give {n_groups} positive numbers")
    exact = n_arms * shares / shares.sum()
    sizes = np.floor(exact).astype(np.int64)
    sizes[np.argsort(sizes - exact, kind="stable")[: n_arms - sizes.sum()]] += 1
    if not sizes.all():
        raise InputError(f"weights {weights!r} leave a group of {n_arms} arms empty: raise n_arms")
    return sizes
