"""What other packages use of this one, beyond its public names."""

from jaxbandit.clustering._plots import spreading_axes

__all__ = ["spreading_axes"]
