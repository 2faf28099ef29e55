"""Choose among trained models on a validation set, and know how good the choice is."""

from jaxbandit._studies.selection.losses import zero_one_losses
from jaxbandit._studies.selection.metrics import select_from_predictions
from jaxbandit._studies.selection.select import Selection, select, validation_size
from jaxbandit.holdout._fit import Fit, fit
from jaxbandit.holdout._problems import Resampled, ShrinkingThresholds, Thresholds
from jaxbandit.holdout._race import Race, race
from jaxbandit.holdout._simulate import HoldoutResult, simulate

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
