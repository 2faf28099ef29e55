"""What other packages use of this one, beyond its public names."""

from jaxbandit.regret._methods import leaps

__all__ = ["leaps"]
