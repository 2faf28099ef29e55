"""What other packages use of this one, beyond its public names."""

from jaxbandit.holdout._files import read_losses, read_predictions

__all__ = ["read_losses", "read_predictions"]
