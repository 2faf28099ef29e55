"""What other packages use of this one, beyond its public names."""

from jaxbandit.holdout._files import Long, ModelTable
from jaxbandit.holdout._metrics import METRICS, OF_CLASSES, checked_metric
from jaxbandit.holdout._scale import Scale
from jaxbandit.holdout._select import chosen_from

__all__ = ["METRICS", "OF_CLASSES", "Long", "ModelTable", "Scale", "checked_metric", "chosen_from"]
