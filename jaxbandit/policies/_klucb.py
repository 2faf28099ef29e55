"""KL-UCB, and its variants KL-UCB+ and KL-UCB++."""

import contextlib
import inspect
from collections.abc import Callable

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._errors import InputTypeError
from jaxbandit.policies._index import IndexPolicy, monotone
from jaxbandit.policies._model_based import FamilyPolicy
from jaxbandit.policies._stats import Stats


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
            _checks.choice("exploration", self.exploration, ("standard", "plus", "plusplus"))

    @property
    def _may_be_monotone(self) -> bool:
        return not callable(self.exploration)

    @monotone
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
