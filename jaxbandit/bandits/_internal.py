"""What other packages use of this one, beyond its public names."""

from jaxbandit.bandits._bandit import Sampler, per_arm
from jaxbandit.bandits._changing import MovingWorld, moves
from jaxbandit.bandits._environment import Hosted, as_bandit
from jaxbandit.bandits._from_table import observe
from jaxbandit.bandits._observed import Observed
from jaxbandit.bandits._support import Support

__all__ = [
    "Hosted",
    "MovingWorld",
    "Observed",
    "Sampler",
    "Support",
    "as_bandit",
    "moves",
    "observe",
    "per_arm",
]
