"""What other packages use of this one, beyond its public names."""

from jaxbandit.bandits._bandit import per_arm
from jaxbandit.bandits._changing import Changing
from jaxbandit.bandits._environment import Hosted, as_bandit
from jaxbandit.bandits._from_table import observe
from jaxbandit.bandits._layouts import Choices
from jaxbandit.bandits._observed import Observed
from jaxbandit.bandits._piloted import PILOT, Piloted
from jaxbandit.bandits._support import Support
from jaxbandit.bandits._worlds import MovingWorld, Sampler, Scene, ShowingWorld, World, moves, shows

__all__ = [
    "PILOT",
    "Changing",
    "Choices",
    "Hosted",
    "MovingWorld",
    "Observed",
    "Piloted",
    "Sampler",
    "Scene",
    "ShowingWorld",
    "Support",
    "World",
    "as_bandit",
    "moves",
    "observe",
    "per_arm",
    "shows",
]
