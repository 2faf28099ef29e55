"""What policies assume of the rewards, and what they say when it does not hold."""

import dataclasses
import math

from jaxbandit.bandits._internal import Support


@dataclasses.dataclass(frozen=True)
class Assumption:
    """Nothing but, perhaps, that the noise is of about `sigma`."""

    sigma: float | None = None

    def objection(self, rewards: Support) -> str | None:
        """If these rewards break it, what the policy "needs ...", and the fix."""
        return None

    def limits(self, seen: Support) -> Support:
        """The rewards that would not break it, beside those `seen`."""
        return Support()


@dataclasses.dataclass(frozen=True, kw_only=True)
class WithinLength(Assumption):
    bound: float

    def limits(self, seen: Support) -> Support:
        return Support(seen.high - self.bound, seen.low + self.bound)

    def objection(self, rewards: Support) -> str | None:
        width = rewards.high - rewards.low
        if width <= self.bound * (1 + 1e-12):
            return None
        fix = f"Use bound={width!r}" if rewards.bounded else "Use a policy that takes a sigma"
        return f"needs rewards within an interval of length {self.bound:g}. {fix}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class AtMost(Assumption):
    bound: float

    def limits(self, seen: Support) -> Support:
        return Support(high=self.bound)

    def objection(self, rewards: Support) -> str | None:
        if rewards.high <= self.bound:
            return None
        fix = f"Use bound={rewards.high!r}" if rewards.high < math.inf else "Use Thompson"
        return f"needs rewards of at most {self.bound:g}. {fix}"


class UnitInterval(Assumption):
    def limits(self, seen: Support) -> Support:
        return Support(0, 1)

    def objection(self, rewards: Support) -> str | None:
        if Support(0, 1).contains(rewards):
            return None
        fix = "Rescale them" if rewards.bounded else "Use a policy that takes a sigma"
        return f"needs {Support(0, 1)}. {fix}"
