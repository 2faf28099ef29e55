"""What other packages use of this one, beyond its public names."""

from jaxbandit.theory._arguments import probabilities
from jaxbandit.theory._threshold_law import Grid
from jaxbandit.theory._thresholds import cell_masses, rising_thresholds

__all__ = ["Grid", "cell_masses", "probabilities", "rising_thresholds"]
