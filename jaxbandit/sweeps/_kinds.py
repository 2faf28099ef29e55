"""Each study's kind of result, by the name that a file gives it."""

from jaxbandit.classification import ClassificationResult
from jaxbandit.clustering import ClusteringResult
from jaxbandit.contextual import ReplayResult
from jaxbandit.holdout import HoldoutResult
from jaxbandit.identification import IdentificationResult
from jaxbandit.regret import RegretResult
from jaxbandit.results import Result

_STUDIES: tuple[type[Result], ...] = (
    ClassificationResult,
    ClusteringResult,
    HoldoutResult,
    IdentificationResult,
    RegretResult,
    ReplayResult,
)
KINDS = {kind._study: kind for kind in _STUDIES}
