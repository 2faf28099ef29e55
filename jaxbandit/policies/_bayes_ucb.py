"""Bayes-UCB."""

import jax
from jax import Array

from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._model_based import BayesianPolicy
from jaxbandit.policies._stats import Stats


class BayesUCB(BayesianPolicy, IndexPolicy):
    """Index: the quantile 1 − 1/(t + 1) of the posterior of the arm's mean.

    Assumes rewards of its `family`, with a `prior` as for Thompson.

    Kaufmann, Cappé and Garivier, *On Bayesian Upper Confidence Bounds for Bandit Problems* (2012).

    >>> BayesUCB("poisson")
    BayesUCB(family='poisson', prior=None)
    """

    @jax.jit
    def index(self, stats: Stats) -> Array:
        return self._family.quantile(stats, 1 / (stats.t + 1), self._given)
