"""Names that `theory` exports."""

from jaxbandit.theory._chernoff import chernoff_lower_tail_bound, chernoff_upper_tail_bound
from jaxbandit.theory._coding import entropy, huffman_code, huffman_length, huffman_length_bounds
from jaxbandit.theory._pair_posterior import symmetric_pair_posterior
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

__all__ = [
    "RepresentativesSizes",
    "bounded_mean_tail_bound",
    "bounded_subgaussian_sigma",
    "chernoff_lower_tail_bound",
    "chernoff_upper_tail_bound",
    "chi_square_threshold",
    "collinear_bayes_risk",
    "entropy",
    "gaussian_bilinear_form_threshold",
    "gaussian_quadratic_form_threshold",
    "huffman_code",
    "huffman_length",
    "huffman_length_bounds",
    "known_centers_risk_bound",
    "known_centers_separation",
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
    "representatives_error_bound",
    "representatives_separation",
    "representatives_sizes",
    "simplex_bayes_risk",
    "simplex_bayes_risk_bound",
    "subgaussian_tail_bound",
    "symmetric_pair_error",
    "symmetric_pair_error_bound",
    "symmetric_pair_error_law",
    "symmetric_pair_posterior",
    "symmetric_pair_recovery",
    "symmetric_pair_recovery_bound",
    "symmetric_pair_separation",
    "two_class_bayes_risk",
]
