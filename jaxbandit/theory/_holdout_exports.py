"""Names that `theory` exports."""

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
from jaxbandit.theory._oracle import (
    holdout_excess_tail,
    holdout_noise_bound,
    holdout_slow_bound,
    holdout_small_risk_bound,
    holdout_tau,
    holdout_tsybakov_tau,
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

__all__ = [
    "bernstein_deviation",
    "bernstein_relative_tail",
    "bernstein_tail",
    "exponential_tail_mean_bound",
    "gaussian_tail_mean_bound",
    "hoeffding_maximum_bound",
    "hoeffding_tail",
    "holdout_excess_tail",
    "holdout_noise_bound",
    "holdout_slow_bound",
    "holdout_small_risk_bound",
    "holdout_tau",
    "holdout_tsybakov_tau",
    "shrinking_thresholds",
    "threshold_bayes_risk",
    "threshold_choice_law",
    "threshold_excess_risk",
    "threshold_holdout_excess",
    "threshold_pair_excess",
    "union_bound",
]
