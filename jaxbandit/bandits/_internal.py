"""What other packages use of this one, beyond its public names."""

from jaxbandit.bandits._bandit import Sampler, per_arm
from jaxbandit.bandits._changing import Changing, MovingWorld, moves
from jaxbandit.bandits._environment import Hosted, as_bandit
from jaxbandit.bandits._from_table import observe
from jaxbandit.bandits._observed import Observed
from jaxbandit.bandits._piloted import PILOT, Piloted
from jaxbandit.bandits._scene import Scene, ShowingWorld, shows
from jaxbandit.bandits._support import Support

__all__ = [
    "PILOT",
    "Changing",
    "Hosted",
    "MovingWorld",
    "Observed",
    "Piloted",
    "Sampler",
    "Scene",
    "ShowingWorld",
    "Support",
    "as_bandit",
    "moves",
    "observe",
    "per_arm",
    "shows",
]
