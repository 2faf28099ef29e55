"""Sequential clustering: find the groups of arms that can be measured again and again."""

from jaxbandit.clustering._acb import ACB
from jaxbandit.clustering._adaptive_margin import AdaptiveMargin
from jaxbandit.clustering._arms import Arms, GaussianArms
from jaxbandit.clustering._assign import Assignment, assign
from jaxbandit.clustering._certified import Certified
from jaxbandit.clustering._custom import CustomArms
from jaxbandit.clustering._even import UniformKMeans
from jaxbandit.clustering._from_table import from_table
from jaxbandit.clustering._group_count import GroupCount, count_groups
from jaxbandit.clustering._job import error, misplaced
from jaxbandit.clustering._live import Run, run
from jaxbandit.clustering._measured import MeasuredArms
from jaxbandit.clustering._oracles import AdaptiveOracle, KnownCenters, Supervised
from jaxbandit.clustering._procedure import Procedure, Status
from jaxbandit.clustering._result import ClusteringResult, plot_error
from jaxbandit.clustering._search import Budget, Separation, budget_for, separation_for
from jaxbandit.clustering._simulate import simulate
from jaxbandit.clustering._thuot import Representatives, SymmetricPair

__all__ = [
    "ACB",
    "AdaptiveMargin",
    "AdaptiveOracle",
    "Arms",
    "Assignment",
    "Budget",
    "Certified",
    "ClusteringResult",
    "CustomArms",
    "GaussianArms",
    "GroupCount",
    "KnownCenters",
    "MeasuredArms",
    "Procedure",
    "Representatives",
    "Run",
    "Separation",
    "Status",
    "Supervised",
    "SymmetricPair",
    "UniformKMeans",
    "assign",
    "budget_for",
    "count_groups",
    "error",
    "from_table",
    "misplaced",
    "plot_error",
    "run",
    "separation_for",
    "simulate",
]
