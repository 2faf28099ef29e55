"""What other packages use of this one, beyond its public names."""

from jaxbandit.policies._adversarial import ImportanceWeightedPolicy
from jaxbandit.policies._argmax import (
    best_arm,
    quick_priorities,
    random_argmax,
    random_priorities,
    scrambled,
)
from jaxbandit.policies._assumptions import Assumption, UnitInterval
from jaxbandit.policies._contextual import AnyPolicy, ContextualPolicy, name_of, seeing
from jaxbandit.policies._families import FAMILIES, Given
from jaxbandit.policies._forgetting import ForgettingPolicy
from jaxbandit.policies._frozen import frozen_chances, frozen_stats, has_frozen_law, weighted_sums
from jaxbandit.policies._index import is_monotone
from jaxbandit.policies._optimizers import checked_optimizer
from jaxbandit.policies._policy import built_in_policies
from jaxbandit.policies._sampling import own_clocks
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
    "AnyPolicy",
    "Assumption",
    "ContextualPolicy",
    "ForgettingPolicy",
    "Given",
    "ImportanceWeightedPolicy",
    "ScoringPolicy",
    "UnitInterval",
    "WideSum",
    "arm_numbers",
    "at_time",
    "best_arm",
    "blank_stats",
    "built_in_policies",
    "checked_optimizer",
    "family_of",
    "first_stats",
    "folded",
    "frozen_chances",
    "frozen_stats",
    "has_frozen_law",
    "is_monotone",
    "is_plain",
    "keeps",
    "name_of",
    "next_stats",
    "noise_scale",
    "own_clocks",
    "quick_priorities",
    "random_argmax",
    "random_priorities",
    "scores",
    "scrambled",
    "seeing",
    "totals_in_float64",
    "weighted_sums",
]
