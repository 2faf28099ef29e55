"""The families by name, and the rewards of one for means that vary."""

import dataclasses

import numpy as np

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import Pytree, static
from jaxbandit._core.types import AnyArray
from jaxbandit._families.arrivals import ExponentialFamily, PoissonFamily
from jaxbandit._families.base import Family
from jaxbandit._families.bernoulli import BernoulliFamily
from jaxbandit._families.gaussian import GaussianFamily
from jaxbandit._protocol.bandit import float32_steps
from jaxbandit._protocol.games import Sampler, Support

FAMILIES: dict[str, Family] = {
    "bernoulli": BernoulliFamily(),
    "poisson": PoissonFamily(),
    "exponential": ExponentialFamily(),
    "gaussian": GaussianFamily(),
}


class Law(Pytree):
    """A family with its `sigma`, which is one number or one for each arm."""

    family: str = static()
    sigma: AnyArray = dataclasses.field(default_factory=lambda: np.ones(()))

    @classmethod
    def checked(cls, family: str, sigma: object) -> "Law":
        law = cls(checks.choice("family", family, FAMILIES), checks.array("sigma", sigma, least=0))
        if family != "gaussian" and (law.sigma != 1).any():
            raise InputError(
                f'sigma={sigma!s} would be ignored: leave it out, or use family="gaussian"'
            )
        return law

    @property
    def support(self) -> Support:
        return FAMILIES[self.family].support

    def deviations(self, means: Floats, what: str) -> Floats:
        """Of the rewards at these means, shape (K, any), which `what` gave and which it checks."""
        if self.sigma.shape not in ((), means.shape[:1]):
            raise InputError(f"sigma must be one number, or one for each of {len(means)} arms")
        try:
            FAMILIES[self.family].checked(means.ravel())
        except InputError as error:
            fault = str(error).partition("] ")[2] or error
            raise InputError(
                f"{what} a mean that the {self.family} family forbids: it {fault}"
            ) from None
        return FAMILIES[self.family].deviation(means) * np.asarray(self.sigma)[..., None]

    def float32_steps(self, means: Floats, stds: Floats) -> float:
        return 0 if FAMILIES[self.family].is_delicate(means) else float32_steps(means, stds)

    def sampler(self, means: AnyArray, dtype: np.dtype) -> Sampler:
        return FAMILIES[self.family].sampler(means, self.sigma, dtype)
