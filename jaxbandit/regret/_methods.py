"""Choose between stepping and leaping, from a study's parameters alone."""

from jaxbandit import _checks
from jaxbandit.montecarlo import under
from jaxbandit.policies import ETC, Policy, Uniform
from jaxbandit.policies._internal import built_in_policies, is_monotone, is_plain, keeps
from jaxbandit.regret._job import RegretJob
from jaxbandit.regret._leaping import IndexLeapingJob
from jaxbandit.regret._monotone import check_monotone, expected_leaps
from jaxbandit.regret._scheduled import ScheduledLeapingJob
from jaxbandit.regret._stepping import SteppingJob
from jaxbandit.regret._study import Study
from jaxbandit.regret._sums import sums_of

_SHORTEST_LEAPT = 50_000  # shorter studies are quick anyway, and stepped runs can be replayed
_STEPS_PER_LEAP = 30  # what a leap costs
_HOOKS = "index", "unpulled_go_first", "init_extra", "update_extra"


def job_for(policy: Policy, study: Study, method: str) -> RegretJob:
    method = _checks.choice("method", method, ("auto", "step", "leap"))
    if method == "step" or (method == "auto" and study.horizon < _SHORTEST_LEAPT):
        return SteppingJob(policy, study)
    kind = _leaping_job(type(policy))
    if kind is None or sums_of(study.bandit, study.horizon) is None:
        if method == "auto":
            return SteppingJob(policy, study)
        able = [name for name, each in built_in_policies().items() if _leaping_job(each)]
        raise ValueError(
            f'method="leap" does not support {policy!r} on a {type(study.bandit).__name__} bandit. '
            f"It supports {', '.join(able)} and any @monotone index, on Bernoulli and Gaussian "
            'bandits: use method="auto".'
        )
    job = kind(policy, study)
    with under(job.edition):
        if kind is IndexLeapingJob and type(policy) not in built_in_policies().values():
            check_monotone(policy, study)
        pays = method == "leap" or _STEPS_PER_LEAP * _leaps(kind, policy, study) < study.horizon
    return job if pays else SteppingJob(policy, study)


def _leaping_job(kind: type[Policy]) -> type[RegretJob] | None:
    """A subclass with rules of its own may break the bounds that a leap relies on."""
    if is_plain(kind) and (keeps(kind, ETC, *_HOOKS) or keeps(kind, Uniform, *_HOOKS)):
        return ScheduledLeapingJob
    return IndexLeapingJob if is_monotone(kind) else None


def _leaps(kind: type[RegretJob], policy: Policy, study: Study) -> float:
    return expected_leaps(policy, study) if kind is IndexLeapingJob else 8.0 * len(study.times)
