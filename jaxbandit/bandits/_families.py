"""Fixed arms whose rewards follow one of the exponential families."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import FloatOrArray
from jaxbandit._families import FAMILIES, Law
from jaxbandit._protocol.bandit import Bandit
from jaxbandit._protocol.games import Sampler


class _InFamily(Bandit):
    def __init__(
        self, law: Law, means: ArrayLike, names: Iterable[Hashable] | None, **traits: Any
    ) -> None:
        self._law, means = law, FAMILIES[law.family].checked(means)
        stds = law.deviations(means[:, None], "means has")[:, 0]
        steps = law.float32_steps(means, stds)
        super().__init__(
            means, stds, names, law.support, family=law.family, float32_steps=steps, **traits
        )

    def _game(self, dtype: np.dtype) -> Sampler:
        return self._law.sampler(self.means, dtype)


class Bernoulli(_InFamily):
    """Arm a pays 1 with probability means[a], and otherwise 0. `means` and `names` are (K,).

    >>> Bernoulli([0.02, 0.01], names=["new", "old"]).names
    ('new', 'old')
    """

    def __init__(self, means: ArrayLike, *, names: Iterable[Hashable] | None = None) -> None:
        super().__init__(Law("bernoulli"), means, names)


class Gaussian(_InFamily):
    """Arm a pays N(means[a], sigma[a]²). `means` and `names` are (K,), as `sigma` may be.

    >>> Gaussian([0.5, 0.25, 0.0], sigma=2.0).gaps
    array([0.  , 0.25, 0.5 ])
    """

    def __init__(
        self, means: ArrayLike, sigma: ArrayLike = 1.0, *, names: Iterable[Hashable] | None = None
    ) -> None:
        checks.same_order(means=means, sigma=sigma)
        means, sigma = checks.vector("means", means), checks.array("sigma", sigma, least=0)
        if sigma.shape not in ((), means.shape):
            raise InputError(
                f"sigma must be one number, or one for each of {len(means)} arms: {sigma}"
            )
        law = Law("gaussian", sigma if np.ptp(sigma) else np.array(sigma.flat[0]))
        super().__init__(law, means, names, subgaussian=float(sigma.max()))

    @property
    def sigma(self) -> FloatOrArray:
        """The arms' standard deviation if they share one, and otherwise `stds`."""
        return self.stds if np.ptp(self.stds) else float(self.stds[0])

    def _arguments(self) -> dict[str, object]:
        return {"means": self.means.tolist(), "sigma": np.asarray(self.sigma).tolist()}


class Poisson(_InFamily):
    """Arm a pays a Poisson count of mean means[a], at most 10⁸. `means` and `names` are (K,).

    >>> Poisson([4.0, 1.0]).stds
    array([2., 1.])
    """

    def __init__(self, means: ArrayLike, *, names: Iterable[Hashable] | None = None) -> None:
        super().__init__(Law("poisson"), means, names)


class Exponential(_InFamily):
    """Arm a pays an exponential variable of mean means[a]. `means` and `names` are (K,).

    >>> Exponential([2.0, 0.5]).gaps
    array([0. , 1.5])
    """

    def __init__(self, means: ArrayLike, *, names: Iterable[Hashable] | None = None) -> None:
        super().__init__(Law("exponential"), means, names)
