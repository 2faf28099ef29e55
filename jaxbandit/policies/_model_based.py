"""The fields and checks of the policies that assume a family of reward laws."""

import dataclasses
from typing import ClassVar

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit._parameters import scale
from jaxbandit.bandits._internal import Support
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._families import FAMILIES, Family, Given
from jaxbandit.policies._policy import Policy


@dataclasses.dataclass(frozen=True, kw_only=True)
class _InFamily(Assumption):
    family: str
    uses_likelihood: bool

    def limits(self, seen: Support) -> Support:
        return self._needs(self.family)

    def _needs(self, name: str) -> Support:
        family = FAMILIES[name]
        return family.range._replace(whole=family.discrete and self.uses_likelihood)

    def objection(self, rewards: Support) -> str | None:
        if self._needs(self.family).contains(rewards):
            return None
        fitting = [name for name in FAMILIES if self._needs(name).contains(rewards)]
        if not rewards.whole and "poisson" in fitting:
            fitting.remove("poisson")
        advice = " or ".join(f'family="{name}"' for name in fitting)
        return f"needs {self._needs(self.family)}. Use {advice}"


class FamilyPolicy(Policy):
    family: str = "bernoulli"
    sigma: float = scale(default=1.0)

    _uses_likelihood: ClassVar[bool] = False

    def __post_init__(self) -> None:
        _checks.choice("family", self.family, FAMILIES)
        self._require("sigma", _checks.positive)
        if self.family != "gaussian" and not _checks.is_traced(self.sigma) and self.sigma != 1:
            raise InputError(
                f"sigma={self.sigma:g} would be ignored by the {self.family} family: "
                'leave it out, or use family="gaussian"'
            )

    @property
    def _family(self) -> Family:
        return FAMILIES[self.family]

    @property
    def _given(self) -> Given:
        return Given(self.sigma)

    def _arguments(self) -> dict[str, object]:
        arguments = super()._arguments()
        if self.family != "gaussian":
            del arguments["sigma"]
        return arguments

    @property
    def _assumption(self) -> Assumption:
        sigma = self.sigma if self.family == "gaussian" else None
        return _InFamily(sigma, family=self.family, uses_likelihood=self._uses_likelihood)


class BayesianPolicy(FamilyPolicy):
    prior: tuple[float, float] | None = None

    _uses_likelihood: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prior is not None:
            self._require("prior", self._checked_prior)

    def _checked_prior(self, name: str, prior: object) -> tuple[float, float]:
        values = _checks.vector(name, prior)
        if len(values) != 2:
            raise InputError(f"prior must be a pair of numbers, got {prior!r}")
        first = _checks.real if self.family == "gaussian" else _checks.positive
        return first("prior[0]", values[0]), _checks.positive("prior[1]", values[1])

    @property
    def _given(self) -> Given:
        return Given(self.sigma, self.prior)
