"""What all the policies of a regret study share, checked before anything is compiled."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import warn
from jaxbandit._families import FAMILIES, Sums
from jaxbandit._protocol.bandit import for_horizon
from jaxbandit._protocol.environment import as_bandit
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit._studies.regret.recording import Curves, recorded_steps
from jaxbandit.bandits import Bandit, Environment

# The chance that, somewhere in a run, Gaussian rewards fall below the floor that a leap assumed.
_FAILURE_PROBABILITY = 5e-10
_SIGMA_RATIOS = 1 / 3, 5  # UCB1's own σ of 1 is 4.6 times the deviation of a 5% coin


class Study(NamedTuple):
    """`times` are the steps to record. Curves of regret are kept for `curves` runs. With None,
    they are kept for all, and so is every other field of a run.
    """

    bandit: Bandit
    horizon: int
    times: NDArray[np.int64]
    curves: int | None = 0
    shuffle: bool = False
    feedback: Feedback | None = None
    record: Curves = Curves()

    @classmethod
    def checked(
        cls,
        bandit: Bandit | Environment,
        policies: Iterable[AnyPolicy],
        horizon: int,
        times: ArrayLike | None,
        shuffle: bool = False,
    ) -> "Study":
        horizon = checks.horizon(horizon)
        bandit = for_horizon(as_bandit(bandit), horizon)
        for policy in policies:
            policy.scaled_to(bandit).check_study(bandit, horizon)
        return cls(
            bandit,
            horizon,
            recorded_steps(times, horizon),
            shuffle=checks.flag("shuffle", shuffle),
        )

    @property
    def is_classical(self) -> bool:
        """Whether the arms are fixed and feedback is instant, as the theorems assume."""
        return self.feedback is None and not self.bandit.traits.changes

    def sums(self) -> Sums | None:
        """If the sum of many rewards is one draw, and their means are known before the run."""
        bandit, traits = self.bandit, self.bandit.traits
        kind = FAMILIES[traits.family].sums if traits.family else None
        if kind is None or traits.kind not in ("fixed", "prior", "piecewise"):
            return None
        # A walk of m steps ever dips below −reach σ√m with probability at most exp(−reach²/2), by
        # Doob's inequality, and a run makes at most `horizon` leaps.
        reach = math.sqrt(2 * math.log(self.horizon / _FAILURE_PROBABILITY))
        return kind(bandit.means, bandit.stds, np.float64(reach))

    def noise_at(self, means: Floats) -> Floats:
        """The rewards' deviations, if the arms have these means, shape (K, any)."""
        family, stds = self.bandit.traits.family, self.bandit.stds[:, None]
        if family is None or family == "gaussian":
            return np.broadcast_to(stds, means.shape)
        return FAMILIES[family].deviation(means)


def warn_of_scale(policy: AnyPolicy, bandit: Bandit) -> None:
    sigma, noise = policy.assumption.sigma, bandit.traits.noise.max()
    if sigma is None or noise == 0 or _SIGMA_RATIOS[0] <= sigma / noise <= _SIGMA_RATIOS[1]:
        return
    warn(
        f"{policy!r} has a sigma far from the bandit's noise, whose deviation is at most "
        f"{noise:.3g}. It will explore too {'much' if sigma > noise else 'little'}: "
        f"try sigma={noise:.3g}, or policies.suited_to(bandit)."
    )
