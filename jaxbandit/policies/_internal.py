"""What other packages use of this one, beyond its public names."""

from jaxbandit.policies._adversarial import ImportanceWeightedPolicy
from jaxbandit.policies._argmax import best_arm, quick_priorities, random_priorities, scrambled
from jaxbandit.policies._families import FAMILIES, Given
from jaxbandit.policies._forgetting import ForgettingPolicy
from jaxbandit.policies._frozen import frozen_chances, frozen_stats, has_frozen_law, weighted_sums
from jaxbandit.policies._index import is_monotone
from jaxbandit.policies._policy import built_in_policies
from jaxbandit.policies._scoring import (
    NAN_ADVICE,
    ScoringPolicy,
    first_stats,
    is_plain,
    keeps,
    next_stats,
    scores,
)
from jaxbandit.policies._stats import (
    WideSum,
    arm_numbers,
    at_time,
    blank_stats,
    folded,
    totals_in_float64,
)
from jaxbandit.policies._suited import family_of, noise_scale

__all__ = [
    "FAMILIES",
    "NAN_ADVICE",
    "ForgettingPolicy",
    "Given",
    "ImportanceWeightedPolicy",
    "ScoringPolicy",
    "WideSum",
    "arm_numbers",
    "at_time",
    "best_arm",
    "blank_stats",
    "built_in_policies",
    "family_of",
    "first_stats",
    "folded",
    "frozen_chances",
    "frozen_stats",
    "has_frozen_law",
    "is_monotone",
    "is_plain",
    "keeps",
    "next_stats",
    "noise_scale",
    "quick_priorities",
    "random_priorities",
    "scores",
    "scrambled",
    "totals_in_float64",
    "weighted_sums",
]
