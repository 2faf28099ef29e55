"""What all the policies of a regret study share, checked before anything is compiled."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxbandit import _checks, montecarlo
from jaxbandit._errors import warn
from jaxbandit.bandits import Bandit, Environment
from jaxbandit.bandits._internal import as_bandit
from jaxbandit.policies._internal import AnyPolicy
from jaxbandit.regret._curves import Curves
from jaxbandit.step import Feedback

_TIMES_PER_SCALE = 128
_SIGMA_RATIOS = 1 / 3, 5  # UCB1's own σ of 1 is 4.6 times the deviation of a 5% coin


class Study(NamedTuple):
    """`times` are the steps to record. Whole curves are kept for `curves` runs, or None: all."""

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
        horizon = _checks.horizon(horizon)
        bandit = as_bandit(bandit)._for_study(horizon)
        for policy in policies:
            policy._scaled_to(bandit).check_study(bandit, horizon)
        return cls(
            bandit,
            horizon,
            _recorded_steps(times, horizon),
            shuffle=_checks.flag("shuffle", shuffle),
        )

    @property
    def is_classical(self) -> bool:
        """Whether the arms are fixed and feedback is instant, as the theorems assume."""
        return self.feedback is None and not self.bandit._changes

    @property
    def stepping_dtype(self) -> np.dtype:
        return self.bandit._stepping_dtype(self.horizon)

    def played_by(self, policy: AnyPolicy) -> "Study":
        limits = policy._assumption.limits(self.bandit._support)
        return self._replace(bandit=self.bandit._held_to(limits))

    def warn_of_scale(self, policy: AnyPolicy) -> None:
        sigma, noise = policy._assumption.sigma, self.bandit._noise.max()
        if sigma is None or noise == 0 or _SIGMA_RATIOS[0] <= sigma / noise <= _SIGMA_RATIOS[1]:
            return
        warn(
            f"{policy!r} has a sigma far from the bandit's noise, whose deviation is at most "
            f"{noise:.3g}. It will explore too {'much' if sigma > noise else 'little'}: "
            f"try sigma={noise:.3g}, or policies.suited_to(bandit)."
        )


def _recorded_steps(times: ArrayLike | None, horizon: int) -> NDArray[np.int64]:
    if times is None:
        linear = np.linspace(0, horizon, _TIMES_PER_SCALE + 1)[1:]
        decades = 10.0 ** np.arange(len(str(horizon)))
        logarithmic = np.geomspace(1, horizon, _TIMES_PER_SCALE - len(decades))
        times = np.concatenate([linear, logarithmic, decades]).round().clip(1, horizon)
    elif isinstance(times, range):
        montecarlo.require_memory(128 * len(times), f"times={times}", "record fewer times")
    return np.union1d(_checks.integers("times", times, 1, horizon), [horizon])
