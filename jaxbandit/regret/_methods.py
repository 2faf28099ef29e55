"""Choose between stepping and leaping, from a study's parameters alone."""

import math

import jax
import numpy as np
from jax import Array

from jaxbandit import _checks
from jaxbandit.montecarlo import compiled, pinned_settings
from jaxbandit.policies import ETC, Policy, Uniform
from jaxbandit.policies._monotone import Arms, MonotoneIndexPolicy
from jaxbandit.policies._policy import built_in_policies
from jaxbandit.policies._scoring import follows_hooks
from jaxbandit.regret._job import RegretJob
from jaxbandit.regret._leaping import IndexLeapingJob
from jaxbandit.regret._scheduled import ScheduledLeapingJob
from jaxbandit.regret._stepping_job import SteppingJob
from jaxbandit.regret._study import Study
from jaxbandit.regret._totals import totals_of

_SHORTEST_LEAPT = 50_000  # shorter studies are quick anyway, and stepped runs can be replayed
_STEPS_PER_LEAP = 30  # what a leap costs


def job_for(policy: Policy, study: Study, method: str) -> RegretJob:
    if _checks.choice("method", method, ("auto", "step", "leap")) == "step":
        return SteppingJob(policy, study)
    kind = _leaping_job(type(policy)) if follows_hooks(policy) else None
    if kind is not None and totals_of(study.bandit, study.horizon) is not None:
        if method == "leap" or _leaping_pays(policy, study):
            return kind(policy, study)
    elif method == "leap":
        able = [name for name, each in built_in_policies().items() if _leaping_job(each)]
        raise ValueError(
            f'method="leap" does not support {policy!r} on a {type(study.bandit).__name__} bandit. '
            f'It supports {", ".join(able)}, on Bernoulli and Gaussian bandits: use method="auto".'
        )
    return SteppingJob(policy, study)


def _leaping_job(kind: type[Policy]) -> type[RegretJob] | None:
    """A subclass with an index of its own may break the bounds that a leap relies on."""
    index = getattr(kind, "index", None)
    if issubclass(kind, ETC) or index is Uniform.index:
        return ScheduledLeapingJob
    return IndexLeapingJob if index is MonotoneIndexPolicy.index else None


def _leaping_pays(policy: Policy, study: Study) -> bool:
    if study.horizon < _SHORTEST_LEAPT:
        return False
    leaps = 8.0 * len(study.times)
    if isinstance(policy, MonotoneIndexPolicy):
        leaps += _expected_leaps(policy, study)
    return _STEPS_PER_LEAP * leaps < study.horizon


def _expected_leaps(policy: MonotoneIndexPolicy, study: Study) -> float:
    """Roughly. Close arms take turns in short bursts, and equal ones may never stop."""
    bandit, horizon = study.bandit, study.horizon
    order = np.argsort(bandit.gaps)
    best, rivals = order[0], order[1:]
    if not len(rivals):
        return 0
    # A rival is pulled until its index, at its true mean, falls to the best mean.
    counts = np.geomspace(1, horizon, 128)[:, None]
    with pinned_settings(jax.devices("cpu")[0]):
        indices = np.asarray(_indices(policy, counts, bandit.means, float(horizon)))
    pulls = np.where(indices[:, rivals] >= bandit.means[best], counts, 1).max(axis=0)
    # The leader's lead is then about the last fall of its nearest rival's index, gap/pulls. Leaps
    # last while the worst rewards do not use that up, so their number grows as log t.
    gap = bandit.gaps[rivals[0]]
    if gap == 0:
        return math.inf
    wear = max(bandit._noise[best], bandit.means[best] if bandit._support.bounded else 0)
    crossover = min(pulls[0] * wear / gap, horizon)
    return pulls.sum() + crossover * (1 + math.log(horizon / max(crossover, 1)))


@compiled
def _indices(policy: MonotoneIndexPolicy, counts: Array, means: Array, horizon: Array) -> Array:
    counts, means = jax.numpy.broadcast_arrays(counts, means)
    return policy._index_of(Arms(counts, means, horizon, horizon, means.shape[1]))
