"""LUCB: sample the two arms whose confidence intervals overlap most."""

from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._errors import InputTypeError
from jaxbandit._parameters import static
from jaxbandit._users_code import overrides
from jaxbandit.bandits import Bandit
from jaxbandit.identification._fixed_confidence import FixedConfidence
from jaxbandit.identification._goal import Goal
from jaxbandit.identification._procedure import Procedure
from jaxbandit.identification._ranking import highest
from jaxbandit.montecarlo import apart
from jaxbandit.policies import Stats, argmax
from jaxbandit.policies._internal import FAMILIES, Given


class LUCB(FixedConfidence):
    """Pulls the lowest lower end among the `top` best means, then the highest upper end outside.

    Arm a's interval is {q: Nₐ d(mₐ, q) ≤ β}, and it stops once those two ends overlap by at most
    ε. **The mixture threshold has no proof for these intervals**, and the result says so. Take
    `stopping="kaufmann-koolen"` for one that has.

    >>> LUCB(delta=0.1, top=2).goal.top
    2
    """

    top: int = static(default=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("top", _checks.integer)

    @property
    def goal(self) -> Goal:
        """The `top` best arms, to within `epsilon`."""
        return Goal(self.top, self.epsilon)

    def init_extra(self, stats: Stats) -> Array:
        """The second arm of a pair while it waits for its pull, and otherwise −1."""
        return jnp.int32(-1)

    def sample(self, stats: Stats, key: Array) -> tuple[Array, Array]:
        """The next arm of the pair, and the one that then waits."""
        inside, outside = (argmax(ends, key) for ends in self._ends(stats, key))
        is_new = stats.extra < 0
        return jnp.where(is_new, inside, stats.extra), jnp.where(is_new, outside, -1)

    def stop(self, stats: Stats, key: Array) -> Array:
        """Whether the intervals have parted, between two pairs of pulls."""
        inside, outside = self._ends(stats, key)
        overlap = inside.max() + outside.max() - self._mirror
        return (stats.extra < 0) & (overlap <= self.epsilon)

    def _ends(self, stats: Stats, key: Array) -> tuple[Array, Array]:
        """The lower ends inside the top, mirrored, and the upper ends outside. Others are −∞."""
        inside, counts = highest(stats.means, self.goal.top, key), stats.counts
        level = self.required_evidence(stats, counts, counts) / counts
        means = jnp.where(inside, self._mirror - stats.means, stats.means)
        ends = apart(FAMILIES[self.family].upper(means, level, Given(self.sigma)))
        return jnp.where(inside, ends, -jnp.inf), jnp.where(inside, -jnp.inf, ends)

    @property
    def _mirror(self) -> int:
        """x ↦ `_mirror` − x keeps the family, and turns lower ends into upper ones."""
        return int(self.family == "bernoulli")

    def _facing(self, n_arms: int, cap: int, bandit: Bandit | None) -> Self:
        if "evidence" in (own := overrides(self)) and not {"sample", "stop"} & set(own):
            raise InputTypeError(
                f"{type(self).__name__} overrides evidence, which would be ignored: LUCB compares "
                "intervals. Override required_evidence, sample or stop."
            )
        return super()._facing(n_arms, cap, bandit)

    def _guarantee(self, bandit: Bandit | None) -> str:
        return "unproved" if self.stopping == "mixture" else super()._guarantee(bandit)

    def _scratch(self, n_arms: int) -> int:
        return Procedure._scratch(self, n_arms)
