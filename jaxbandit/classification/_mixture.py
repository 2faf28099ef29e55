"""Mixtures of isotropic Gaussians."""

import functools
import math
import reprlib

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._engine.machine import require_memory
from jaxbandit.classification._model import Model, scores

_WIDEST = 1e100  # of a length, and of its inverse: variances stay within floats


class Mixture:
    """Class k has probability `weights[k]`, and its points are N(`centers[k]`, `sigma[k]`² I).

    `centers` has shape (K, d), with K ≥ 2. `sigma` is one number or K of them. `weights` has
    shape (K,) and adds up to 1; by default the classes are equally likely.

    >>> mixture = Mixture([[0.0, 0.0], [3.0, 4.0]], sigma=[1.0, 2.0], weights=[0.75, 0.25])
    >>> mixture.n_groups, mixture.dim, mixture.separation
    (2, 2, 2.5)
    """

    def __init__(
        self, centers: ArrayLike, sigma: ArrayLike = 1.0, weights: ArrayLike | None = None
    ) -> None:
        checks.same_order(sigma=sigma, weights=weights, centers=centers)
        self._centers = checks.array("centers", centers, -_WIDEST, _WIDEST)
        if self._centers.ndim != 2 or len(self._centers) < 2 or self._centers.size == 0:
            raise InputError(
                f"centers has shape {self._centers.shape}: give a row for each of at least two "
                "classes, such as [[-1.0], [1.0]]"
            )
        k = len(self._centers)
        sigmas = checks.array("sigma", sigma)
        if not ((sigmas >= 1 / _WIDEST) & (sigmas <= _WIDEST)).all():
            raise InputError(
                f"sigma must be positive, from 1e-100 to 1e100, got {reprlib.repr(sigma)}"
            )
        self._sigmas = _per_class("sigma", np.full(k, sigmas) if sigmas.ndim == 0 else sigmas, k)
        given = checks.vector("weights", np.full(k, 1 / k) if weights is None else weights)
        shares = checks.probabilities("weights", given)
        if abs(given.sum() - 1) < 1e-14:
            shares = given  # so that 0.6 is not shown as 0.6000000000000001
        self._weights = _per_class("weights", shares, k)
        if not shares.all():
            raise InputError(f"weights[{shares.argmin()}] is 0: leave that class out")
        self._layout: tuple[str, dict[str, object]] | None = None

    @classmethod
    def symmetric(
        cls, dim: int, separation: float, sigma: ArrayLike = 1.0, weights: ArrayLike | None = None
    ) -> "Mixture":
        """Two classes, at +Δ and −Δ on the first of `dim` axes, where Δ is `separation`.

        >>> Mixture.symmetric(dim=2, separation=1.5).centers.tolist()
        [[1.5, 0.0], [-1.5, 0.0]]
        """
        dim, length = checks.integer("dim", dim), checks.real("separation", separation, 0)
        mixture = cls(_padded(np.array([[length], [-length]]), dim), sigma, weights)
        mixture._layout = "symmetric", {"dim": dim, "separation": length}
        return mixture

    @classmethod
    def simplex(
        cls,
        n_groups: int,
        dim: int,
        separation: float,
        sigma: ArrayLike = 1.0,
        weights: ArrayLike | None = None,
    ) -> "Mixture":
        """K classes around the origin, every two centres 2 × `separation` apart, for d ≥ K − 1.

        >>> round(Mixture.simplex(n_groups=4, dim=3, separation=1.5).separation, 12)
        1.5
        """
        from scipy.linalg import helmert  # slow to import

        k, dim = checks.integer("n_groups", n_groups, least=2), checks.integer("dim", dim)
        length = checks.real("separation", separation, 0)
        if dim < k - 1:
            raise InputError(f"{k} equidistant centres need dim of at least {k - 1}, got {dim}")
        require_memory(32 * k * k, f"A simplex of n_groups={k:,}", "lower n_groups")
        mixture = cls(_padded(helmert(k).T * math.sqrt(2) * length, dim), sigma, weights)
        mixture._layout = "simplex", {"n_groups": k, "dim": dim, "separation": length}
        return mixture

    @property
    def centers(self) -> Floats:
        """The classes' means, of shape (K, d)."""
        return self._centers

    @property
    def sigma(self) -> float | Floats:
        """The standard deviation on each axis: a float if the classes share it, else shape (K,)."""
        return self._sigmas if np.ptp(self._sigmas) else float(self._sigmas[0])

    @property
    def weights(self) -> Floats:
        """The classes' probabilities, of shape (K,)."""
        return self._weights

    @property
    def n_groups(self) -> int:
        """K, the number of classes."""
        return self._centers.shape[0]

    @property
    def dim(self) -> int:
        """d, the number of features."""
        return self._centers.shape[1]

    @property
    def separation(self) -> float:
        """Δ, half the least distance between two centres."""
        return float(self._distances.min() / 2)

    def sample(self, n: int, seed: int = 0) -> tuple[Floats, NDArray[np.int64]]:
        """n independent points, of shape (n, d), and their classes from 0, of shape (n,).

        >>> x, y = Mixture.symmetric(dim=3, separation=1.0).sample(10, seed=1)
        >>> x.shape, y.shape
        ((10, 3), (10,))
        """
        n, seed = checks.integer("n", n), checks.integer("seed", seed, least=0)
        require_memory(32 * n * self.dim, f"A sample of n={n:,}", "lower n")
        generator = np.random.default_rng(seed)
        y = generator.choice(self.n_groups, n, p=self._weights)
        noise = generator.standard_normal((n, self.dim))
        return self._centers[y] + self._sigmas[y, None] * noise, y

    def log_density(self, x: ArrayLike) -> Floats:
        """Lemma 51: log Σ πₖ gₖ(x), in NumPy. `x` has shape (..., d), and the result (...).

        >>> Mixture.symmetric(dim=1, separation=1.0).log_density([[0.0]]).round(4)
        array([-1.4189])
        """
        varying, constant = scores(self._model(), x)
        return special.logsumexp(varying, axis=-1) + constant

    def posterior(self, x: ArrayLike) -> Floats:
        """Lemma 52: πₖ gₖ(x)/Σ πⱼ gⱼ(x), in NumPy. `x` has shape (..., d), the result (..., K).

        >>> Mixture.symmetric(dim=1, separation=1.0, weights=[0.8, 0.2]).posterior([0.0]).round(4)
        array([0.8, 0.2])
        """
        return special.softmax(scores(self._model(), x)[0], axis=-1)

    def __repr__(self) -> str:
        maker, arguments = self._recipe()
        return f"{maker}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"

    def _recipe(self) -> tuple[str, dict[str, object]]:
        """The constructor that gives this mixture, and its arguments."""
        layout, arguments = self._layout or ("", {"centers": self._centers.tolist()})
        arguments = arguments | {"sigma": np.asarray(self.sigma).tolist()}
        if np.ptp(self._weights):
            arguments["weights"] = self._weights.tolist()
        return f"Mixture.{layout}".rstrip("."), arguments

    def _model(self) -> Model:
        return Model(self._centers, self._sigmas**2, self._weights)

    @functools.cached_property
    def _distances(self) -> Floats:
        """Between every two centres."""
        from scipy.spatial.distance import pdist  # slow to import

        return pdist(self._centers)


def _per_class(name: str, values: Floats, n_groups: int) -> Floats:
    if values.shape != (n_groups,):
        raise InputError(
            f"{name} has shape {values.shape}: give one for each of {n_groups} classes"
        )
    values.flags.writeable = False
    return values


def _padded(centers: Floats, dim: int) -> Floats:
    require_memory(32 * len(centers) * dim, f"The centres in dim={dim:,}", "lower dim")
    return np.pad(centers, ((0, 0), (0, dim - centers.shape[1])))
