"""Bounds and exact laws, in NumPy and SciPy at float64. Nothing here simulates.

Numbered statements are those of Thuot, *Problème de bandit et clustering*, scaled to any σ.
A function raises `ValueError` for input outside the hypotheses of its statement.
"""

from jaxbandit.theory._divergence import (
    bretagnolle_huber,
    divergence_decomposition,
    kl_bernoulli,
    kl_discrete,
    kl_exponential,
    kl_gaussian,
    kl_poisson,
)
from jaxbandit.theory._etc import etc_bound, etc_regret, etc_regret_bernoulli, etc_tuned_bound
from jaxbandit.theory._lower_bounds import (
    hard_pair,
    high_probability_lower_bound,
    lai_robbins_constant,
    minimax_lower_bound,
)
from jaxbandit.theory._regret import regret_decomposition
from jaxbandit.theory._ucb import (
    anytime_ucb_bound,
    anytime_ucb_gap_free_bound,
    anytime_ucb_simple_bound,
    exceedance_bound,
    ucb_bound,
    ucb_gap_free_bound,
)

__all__ = [
    "anytime_ucb_bound",
    "anytime_ucb_gap_free_bound",
    "anytime_ucb_simple_bound",
    "bretagnolle_huber",
    "divergence_decomposition",
    "etc_bound",
    "etc_regret",
    "etc_regret_bernoulli",
    "etc_tuned_bound",
    "exceedance_bound",
    "hard_pair",
    "high_probability_lower_bound",
    "kl_bernoulli",
    "kl_discrete",
    "kl_exponential",
    "kl_gaussian",
    "kl_poisson",
    "lai_robbins_constant",
    "minimax_lower_bound",
    "regret_decomposition",
    "ucb_bound",
    "ucb_gap_free_bound",
]
from jaxbandit.theory._classification_exports import *  # noqa: E402, F403
from jaxbandit.theory._holdout_exports import *  # noqa: E402, F403
