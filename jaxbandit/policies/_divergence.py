"""Policies that assume a family of rewards, and go by its divergence."""

import contextlib
import dataclasses
import inspect
from collections.abc import Callable
from typing import ClassVar

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import scale
from jaxbandit._families import FAMILIES, Family, Given
from jaxbandit._protocol.capabilities import monotone
from jaxbandit._protocol.games import Support
from jaxbandit._protocol.index import IndexPolicy, Shortcuts
from jaxbandit._protocol.policy import Assumption, Policy
from jaxbandit._protocol.stats import Stats


@dataclasses.dataclass(frozen=True, kw_only=True)
class _InFamily(Assumption):
    family: str
    uses_likelihood: bool

    def limits(self, seen: Support) -> Support:
        return self._needs(self.family)

    def _needs(self, name: str) -> Support:
        support = FAMILIES[name].support
        return support._replace(whole=support.whole and self.uses_likelihood)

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
        checks.choice("family", self.family, FAMILIES)
        self._require("sigma", checks.positive)
        if self.family != "gaussian" and not checks.is_traced(self.sigma) and self.sigma != 1:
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
    def assumption(self) -> Assumption:
        sigma = self.sigma if self.family == "gaussian" else None
        return _InFamily(sigma=sigma, family=self.family, uses_likelihood=self._uses_likelihood)


class KLUCB(FamilyPolicy, IndexPolicy):
    """Index: the largest q with N kl(m, q) ≤ log t. With `exploration="plus"` the bound is
    log(t/N), and with "plusplus" it is log⁺(x (1 + log⁺² x)), where x = n/(KN). It can also be
    your own JAX function, `f(t)` or `f(t, counts)`, which gives the bound. Below 0 it counts as 0.

    Assumes rewards of its `family`: "bernoulli" (or any in [0, 1]), "gaussian" (with `sigma`),
    "poisson" or "exponential".

    Garivier and Cappé, *The KL-UCB Algorithm for Bounded Stochastic Bandits and Beyond* (2011);
    Ménard and Garivier, *A minimax and asymptotically optimal algorithm for stochastic bandits*
    (2017).

    >>> KLUCB(exploration="plus")
    KLUCB(family='bernoulli', exploration='plus')
    >>> import jax.numpy as jnp
    >>> KLUCB(exploration=lambda t: jnp.log(t) + 3 * jnp.log(jnp.log(t)))
    KLUCB(family='bernoulli', exploration=<<lambda>>)
    """

    exploration: str | Callable[..., ArrayLike] = "standard"

    def __post_init__(self) -> None:
        super().__post_init__()
        if callable(self.exploration):
            _argument_count(self.exploration)
        else:
            checks.choice("exploration", self.exploration, ("standard", "plus", "plusplus"))

    @property
    def shortcuts(self) -> Shortcuts:
        return Shortcuts(statistics_only=True, monotone=not callable(self.exploration))

    def index(self, stats: Stats) -> Array:
        if callable(self.exploration):
            given = (stats.t, stats.counts)[: _argument_count(self.exploration)]
            level = jnp.maximum(jnp.asarray(self.exploration(*given), stats.t.dtype), 0)
        elif self.exploration == "standard":
            level = jnp.log(stats.t)
        elif self.exploration == "plus":
            level = jnp.log(jnp.maximum(stats.t / stats.counts, 1))
        else:
            level = jnp.log(jnp.maximum(stats.horizon / (stats.n_arms * stats.counts), 1))
            level += jnp.log1p(level**2)
        return self._family.upper(stats.means, level / stats.counts, self._given)


def _argument_count(function: Callable[..., ArrayLike]) -> int:
    signature = inspect.signature(function)
    for count in (1, 2):
        with contextlib.suppress(TypeError):
            signature.bind(*range(count))
            return count
    raise InputTypeError(f"exploration takes {signature}: give a function of t, or of t and counts")


class IMED(FamilyPolicy, IndexPolicy):
    """Pull the arm with the least N kl(m, best m) + log N. Its `index` is the negative of that.

    Assumes rewards of its `family`: "bernoulli" (or any in [0, 1]), "gaussian" (with `sigma`),
    "poisson" or "exponential".

    Honda and Takemura, *Non-Asymptotic Analysis of a New Bandit Algorithm for Semi-Bounded Rewards*
    (2015).

    >>> IMED("gaussian", sigma=2.0)
    IMED(family='gaussian', sigma=2.0)
    """

    @monotone
    def index(self, stats: Stats) -> Array:
        counts, means = stats.counts, stats.means
        best = jnp.where(counts > 0, means, -jnp.inf).max()
        divergence = jnp.where(means == best, 0, self._family.kl(means, best, self._given))
        return -(counts * divergence + jnp.log(counts))
