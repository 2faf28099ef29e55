"""The sizes of A/B tests. `size` and `compare` must size the properly powered one alike."""

import numpy as np

from jaxbandit import theory
from jaxbandit.bandits import Bandit, Bernoulli
from jaxbandit.policies._internal import noise_scale

_TEST_SIZES = 5


def powered_size(bandit: Bandit, **levels: float) -> int:
    """The pulls of each arm. `levels` are the `alpha` and `power` of `theory.fixed_sample_size`."""
    stds = None if isinstance(bandit, Bernoulli) else bandit.stds
    return theory.fixed_sample_size(bandit.means, stds, **levels)


def round_sizes(bandit: Bandit, horizon: int) -> list[int]:
    """Round sizes about the best one, so that the A/B test is not set up to lose."""
    most = max(horizon // bandit.n_arms, 1)
    ladder = [m for power in range(13) for digit in (1, 2, 5) if (m := digit * 10**power) <= most]
    if len(ladder) <= _TEST_SIZES:
        return ladder
    # A normal approximation is enough to find the neighbourhood.
    sigma = float(np.sqrt(np.mean(bandit.stds**2))) or noise_scale(bandit)
    best = np.argmin([theory.etc_regret(-bandit.gaps, m, horizon, sigma) for m in ladder])
    first = int(np.clip(best - _TEST_SIZES // 2, 0, len(ladder) - _TEST_SIZES))
    return ladder[first : first + _TEST_SIZES]
