"""What the policies for arms that change have in common."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.policies._policy import Policy
from jaxbandit.policies._stats import arm_numbers

LONGEST_WINDOW = 10**7
_LONGEST_PERIOD = 2**30


class ForgettingPolicy(Policy):
    """Its index reads statistics of its own, in which an arm can be unpulled again."""

    @property
    def unpulled_go_first(self) -> bool:
        return False


def tuning(horizon: int, n_changes: int, n_arms: int) -> tuple[int, int, int]:
    """The arguments of `tuned`, checked. No change counts as one, as formulas divide by it."""
    horizon = _checks.horizon(horizon)
    changes = _checks.integer("n_changes", n_changes, least=0, most=horizon)
    return max(horizon, 2), max(changes, 1), _checks.integer("n_arms", n_arms)


def unseen_first(counts: Array, index: Array) -> Array:
    return jnp.where(counts > 0, index, jnp.inf)


def in_turn_or(index: Array, rounds: Array, share: Array | float) -> Array:
    """In each period of ⌊K/share⌋ `rounds`, the first K go to the arms in order."""
    period = jnp.floor(len(index) / jnp.maximum(share, len(index) / _LONGEST_PERIOD) * (1 + 1e-7))
    turn = rounds % period.astype(rounds.dtype)
    forced = (arm_numbers(index) == turn).astype(index.dtype)
    return jnp.where((turn < len(index)) & (share > 0), forced, index)
