"""What other packages use of this one, beyond its public names."""

from jaxbandit.holdout._files import Long, ModelTable
from jaxbandit.holdout._metrics import METRICS, checked_metric, chosen_in
from jaxbandit.holdout._scale import Scale

__all__ = ["METRICS", "Long", "ModelTable", "Scale", "checked_metric", "chosen_in"]
