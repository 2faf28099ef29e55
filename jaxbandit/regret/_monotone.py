"""What a `monotone` index says of a study before it runs: whether it is one, and how it leaps."""

import math
from typing import NamedTuple, NoReturn, cast

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._errors import InputError
from jaxbandit.montecarlo import compiled, on_host
from jaxbandit.policies import IndexPolicy, Stats
from jaxbandit.regret._study import Study

LEAPS_PER_TIME = 8.0  # what it costs to stop at a recorded time


class Arms(NamedTuple):
    """In place of `Stats`, some of the arms of a bandit of `n_arms`. The arrays broadcast."""

    counts: Array
    means: Array
    t: Array
    horizon: Array
    n_arms: int

    def index_by(self, policy: IndexPolicy) -> Array:
        return policy.index(cast(Stats, self))

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"A monotone index may read {', '.join(self._fields)}: not {name}")


def check_monotone(policy: IndexPolicy, study: Study) -> None:
    """On a grid, which finds a promise that is plainly false."""
    counts = np.geomspace(1, study.horizon, 16)
    means = np.quantile(study.bandit.means, np.linspace(0, 1, 8))
    t = np.maximum(counts, study.bandit.n_arms)
    values = _on_grid(policy, study, counts[:, None, None], means[:, None], t)
    values = np.where(counts[:, None, None] <= t, values, np.nan)
    slack = 1e-9 * np.nanmax(np.abs(values), where=np.isfinite(values), initial=0)
    faults = ("rises with an arm's count", "falls as an arm's mean rises", "falls as t rises")
    with np.errstate(invalid="ignore"):
        for axis, (sign, fault) in enumerate(zip((1, -1, -1), faults, strict=True)):
            if (sign * np.diff(values, axis=axis) > slack).any():
                raise InputError(f"The index of {policy!r} {fault}: take away its @monotone")


def expected_leaps(policy: IndexPolicy, study: Study) -> float:
    """Roughly. Close arms take turns in short bursts, and equal ones may never stop."""
    bandit, horizon, for_stops = study.bandit, study.horizon, LEAPS_PER_TIME * len(study.times)
    order = np.argsort(bandit.gaps)
    best, rivals = order[0], order[1:]
    if not len(rivals):
        return for_stops
    # A rival is pulled until its index, at its true mean, falls to the best mean.
    counts = np.geomspace(1, horizon, 128)[:, None]
    indices = _on_grid(policy, study, counts, bandit.means, float(horizon))
    pulls = np.where(indices[:, rivals] >= bandit.means[best], counts, 1).max(axis=0)
    # The leader's lead is then about the last fall of its nearest rival's index, gap/pulls. Leaps
    # last while the worst rewards do not use that up, so their number grows as log t.
    gap = bandit.gaps[rivals[0]]
    if gap == 0:
        return math.inf
    wear = max(bandit._noise[best], bandit.means[best] if bandit._support.bounded else 0)
    crossover = min(pulls[0] * wear / gap, horizon)
    return for_stops + (pulls.sum() + crossover * (1 + math.log(horizon / max(crossover, 1))))


def _on_grid(policy: IndexPolicy, study: Study, *grid: ArrayLike) -> np.ndarray:
    with on_host():
        return np.asarray(_indices(policy, *grid, float(study.horizon), study.bandit.n_arms))


def _broadcast_indices(
    policy: IndexPolicy, counts: Array, means: Array, t: Array, horizon: Array, n_arms: int
) -> Array:
    counts, means, _ = jnp.broadcast_arrays(counts, means, t)
    return jnp.broadcast_to(Arms(counts, means, t, horizon, n_arms).index_by(policy), counts.shape)


_indices = compiled(_broadcast_indices, static_argnames="n_arms")
