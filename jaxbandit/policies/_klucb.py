"""KL-UCB, and its variants KL-UCB+ and KL-UCB++."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.policies._index import IndexPolicy, monotone
from jaxbandit.policies._model_based import FamilyPolicy
from jaxbandit.policies._stats import Stats


class KLUCB(FamilyPolicy, IndexPolicy):
    """Index: the largest q with N kl(m, q) ≤ log t. With `exploration="plus"` the bound is
    log(t/N), and with "plusplus" it is log⁺(x (1 + log⁺² x)), where x = n/(KN).

    Assumes rewards of its `family`: "bernoulli" (or any in [0, 1]), "gaussian" (with `sigma`),
    "poisson" or "exponential".

    Garivier and Cappé, *The KL-UCB Algorithm for Bounded Stochastic Bandits and Beyond* (2011);
    Ménard and Garivier, *A minimax and asymptotically optimal algorithm for stochastic bandits*
    (2017).

    >>> KLUCB(exploration="plus")
    KLUCB(family='bernoulli', exploration='plus')
    """

    exploration: str = "standard"

    def __post_init__(self) -> None:
        super().__post_init__()
        _checks.choice("exploration", self.exploration, ("standard", "plus", "plusplus"))

    @monotone
    def index(self, stats: Stats) -> Array:
        if self.exploration == "standard":
            level = jnp.log(stats.t)
        elif self.exploration == "plus":
            level = jnp.log(jnp.maximum(stats.t / stats.counts, 1))
        else:
            level = jnp.log(jnp.maximum(stats.horizon / (stats.n_arms * stats.counts), 1))
            level += jnp.log1p(level**2)
        return self._family.upper(stats.means, level / stats.counts, self._given)
