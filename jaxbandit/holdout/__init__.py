"""Choose among trained models on a validation set, and know how good the choice is."""

from jaxbandit.holdout._fit import fit
from jaxbandit.holdout._fitted import Fit
from jaxbandit.holdout._metrics import select_from_predictions
from jaxbandit.holdout._predictions import zero_one_losses
from jaxbandit.holdout._problems import Resampled, ShrinkingThresholds, Thresholds
from jaxbandit.holdout._race import Race, race
from jaxbandit.holdout._result import HoldoutResult
from jaxbandit.holdout._select import Selection, select, validation_size
from jaxbandit.holdout._simulate import simulate

__all__ = [
    "Fit",
    "HoldoutResult",
    "Race",
    "Resampled",
    "Selection",
    "ShrinkingThresholds",
    "Thresholds",
    "fit",
    "race",
    "select",
    "select_from_predictions",
    "simulate",
    "validation_size",
    "zero_one_losses",
]
