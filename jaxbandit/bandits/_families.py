"""The reward laws that are named by a `family`, and set by their means."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import AnyArray
from jaxbandit.bandits._bandit import Bandit
from jaxbandit.bandits._bernoulli import Bernoulli, bernoulli_sampler
from jaxbandit.bandits._exponential import Exponential, exponential_sampler
from jaxbandit.bandits._gaussian import Gaussian, gaussian_sampler
from jaxbandit.bandits._poisson import Poisson, poisson_sampler
from jaxbandit.bandits._worlds import Sampler

_LAWS: dict[str, type[Bandit]] = {
    "bernoulli": Bernoulli,
    "gaussian": Gaussian,
    "poisson": Poisson,
    "exponential": Exponential,
}
_SAMPLERS = {
    "bernoulli": bernoulli_sampler,
    "poisson": poisson_sampler,
    "exponential": exponential_sampler,
}


class Family(NamedTuple):
    """`sigma` is one number, or one for each arm."""

    name: str
    sigma: AnyArray

    @classmethod
    def checked(cls, name: str, sigma: ArrayLike) -> "Family":
        family = cls(_checks.choice("family", name, _LAWS), _checks.array("sigma", sigma, least=0))
        if name != "gaussian" and (family.sigma != 1).any():
            raise InputError(
                f'sigma={sigma!s} would be ignored: leave it out, or use family="gaussian"'
            )
        return family

    @property
    def law(self) -> type[Bandit]:
        return _LAWS[self.name]

    def holding(self, means: Floats, what: str) -> Bandit:
        """One bandit with all these means, shape (K, any), in a row. `what` gave them."""
        if self.sigma.shape not in ((), means.shape[:1]):
            raise InputError(f"sigma must be one number, or one for each of {len(means)} arms")
        law: Callable[..., Bandit] = self.law
        sigmas = [np.broadcast_to(self.sigma, means.T.shape).T.ravel()] * (law is Gaussian)
        try:
            return law(means.ravel(), *sigmas)
        except ValueError as error:
            fault = str(error).partition("] ")[2] or error
            raise InputError(
                f"{what} a mean that the {self.name} family forbids: it {fault}"
            ) from None

    def sampler(self, means: AnyArray, dtype: np.dtype) -> Sampler:
        """For the means of one run, shape (K,), or of several, shape (K, W)."""
        if self.name == "gaussian":
            return gaussian_sampler(means, dtype, self.sigma)
        return _SAMPLERS[self.name](means, dtype)
