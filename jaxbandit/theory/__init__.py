"""Bounds and exact laws, in NumPy and SciPy at float64. Nothing here simulates.

Numbered statements are those of Thuot, *Problème de bandit et clustering*, scaled to any σ. Those
on hold-out are from Rynkiewicz, *Inégalités Oracles pour le hold-out*.
A function raises `ValueError` for input outside the hypotheses of its statement.
"""

from jaxbandit.theory._characteristic_time import characteristic_time
from jaxbandit.theory._chernoff import chernoff_lower_tail_bound, chernoff_upper_tail_bound
from jaxbandit.theory._coding import entropy, huffman_code, huffman_length, huffman_length_bounds
from jaxbandit.theory._concentration import (
    bernstein_deviation,
    bernstein_relative_tail,
    bernstein_tail,
    exponential_tail_mean_bound,
    gaussian_tail_mean_bound,
    hoeffding_maximum_bound,
    hoeffding_tail,
    union_bound,
)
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
from jaxbandit.theory._identification import (
    fixed_sample_size,
    identification_lower_bound,
    successive_rejects_bound,
    ucbe_bound,
)
from jaxbandit.theory._lower_bounds import (
    hard_pair,
    high_probability_lower_bound,
    lai_robbins_constant,
    minimax_lower_bound,
)
from jaxbandit.theory._oracle import (
    holdout_excess_tail,
    holdout_noise_bound,
    holdout_slow_bound,
    holdout_small_risk_bound,
    holdout_tau,
    holdout_tsybakov_tau,
)
from jaxbandit.theory._pair_posterior import symmetric_pair_posterior
from jaxbandit.theory._regret import regret_decomposition
from jaxbandit.theory._representatives import (
    RepresentativesSizes,
    representatives_error_bound,
    representatives_separation,
    representatives_sizes,
)
from jaxbandit.theory._risk_bounds import (
    known_centers_risk_bound,
    nearest_mean_risk_bound,
    nearest_mean_simple_bound,
    nearest_mean_two_class_bound,
    negative_inner_product_bound,
    plug_in_risk_bound,
    plug_in_risk_lower_bound,
    simplex_bayes_risk_bound,
)
from jaxbandit.theory._risks import (
    collinear_bayes_risk,
    nearest_mean_risk,
    negative_inner_product_probability,
    plug_in_disagreement,
    plug_in_risk,
    simplex_bayes_risk,
    two_class_bayes_risk,
)
from jaxbandit.theory._separation import (
    known_centers_separation,
    nearest_mean_separation,
    plug_in_separation,
    symmetric_pair_separation,
)
from jaxbandit.theory._symmetric_pair import (
    symmetric_pair_error,
    symmetric_pair_error_bound,
    symmetric_pair_error_law,
    symmetric_pair_recovery,
    symmetric_pair_recovery_bound,
)
from jaxbandit.theory._tails import (
    bounded_mean_tail_bound,
    bounded_subgaussian_sigma,
    chi_square_threshold,
    gaussian_bilinear_form_threshold,
    gaussian_quadratic_form_threshold,
    subgaussian_tail_bound,
)
from jaxbandit.theory._threshold_law import (
    threshold_choice_law,
    threshold_holdout_excess,
    threshold_pair_excess,
)
from jaxbandit.theory._thresholds import (
    shrinking_thresholds,
    threshold_bayes_risk,
    threshold_excess_risk,
)
from jaxbandit.theory._ucb import (
    anytime_ucb_bound,
    anytime_ucb_gap_free_bound,
    anytime_ucb_simple_bound,
    exceedance_bound,
    ucb_bound,
    ucb_gap_free_bound,
)

__all__ = [
    "RepresentativesSizes",
    "anytime_ucb_bound",
    "anytime_ucb_gap_free_bound",
    "anytime_ucb_simple_bound",
    "bernstein_deviation",
    "bernstein_relative_tail",
    "bernstein_tail",
    "bounded_mean_tail_bound",
    "bounded_subgaussian_sigma",
    "bretagnolle_huber",
    "characteristic_time",
    "chernoff_lower_tail_bound",
    "chernoff_upper_tail_bound",
    "chi_square_threshold",
    "collinear_bayes_risk",
    "divergence_decomposition",
    "entropy",
    "etc_bound",
    "etc_regret",
    "etc_regret_bernoulli",
    "etc_tuned_bound",
    "exceedance_bound",
    "exponential_tail_mean_bound",
    "fixed_sample_size",
    "gaussian_bilinear_form_threshold",
    "gaussian_quadratic_form_threshold",
    "gaussian_tail_mean_bound",
    "hard_pair",
    "high_probability_lower_bound",
    "hoeffding_maximum_bound",
    "hoeffding_tail",
    "holdout_excess_tail",
    "holdout_noise_bound",
    "holdout_slow_bound",
    "holdout_small_risk_bound",
    "holdout_tau",
    "holdout_tsybakov_tau",
    "huffman_code",
    "huffman_length",
    "huffman_length_bounds",
    "identification_lower_bound",
    "kl_bernoulli",
    "kl_discrete",
    "kl_exponential",
    "kl_gaussian",
    "kl_poisson",
    "known_centers_risk_bound",
    "known_centers_separation",
    "lai_robbins_constant",
    "minimax_lower_bound",
    "nearest_mean_risk",
    "nearest_mean_risk_bound",
    "nearest_mean_separation",
    "nearest_mean_simple_bound",
    "nearest_mean_two_class_bound",
    "negative_inner_product_bound",
    "negative_inner_product_probability",
    "plug_in_disagreement",
    "plug_in_risk",
    "plug_in_risk_bound",
    "plug_in_risk_lower_bound",
    "plug_in_separation",
    "regret_decomposition",
    "representatives_error_bound",
    "representatives_separation",
    "representatives_sizes",
    "shrinking_thresholds",
    "simplex_bayes_risk",
    "simplex_bayes_risk_bound",
    "subgaussian_tail_bound",
    "successive_rejects_bound",
    "symmetric_pair_error",
    "symmetric_pair_error_bound",
    "symmetric_pair_error_law",
    "symmetric_pair_posterior",
    "symmetric_pair_recovery",
    "symmetric_pair_recovery_bound",
    "symmetric_pair_separation",
    "threshold_bayes_risk",
    "threshold_choice_law",
    "threshold_excess_risk",
    "threshold_holdout_excess",
    "threshold_pair_excess",
    "two_class_bayes_risk",
    "ucb_bound",
    "ucb_gap_free_bound",
    "ucbe_bound",
    "union_bound",
]
