"""Choose between stepping and leaping, from a study's parameters alone."""

import jax
import jax.numpy as jnp

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit.bandits import Bernoulli
from jaxbandit.batching import reads
from jaxbandit.montecarlo import on_host, under
from jaxbandit.policies._internal import (
    AnyPolicy,
    ImportanceWeightedPolicy,
    built_in_policies,
    frozen_chances,
    frozen_stats,
    has_frozen_law,
    is_monotone,
)
from jaxbandit.regret._batches import BatchLeapingJob
from jaxbandit.regret._job import RegretJob
from jaxbandit.regret._leaping import IndexLeapingJob
from jaxbandit.regret._monotone import LEAPS_PER_TIME, check_monotone, expected_leaps
from jaxbandit.regret._scheduled import ScheduledLeapingJob, is_scheduled
from jaxbandit.regret._stepping import SteppingJob
from jaxbandit.regret._study import Study
from jaxbandit.regret._sums import has_sums, sums_of

_SHORTEST_LEAPT = 50_000  # shorter studies are quick anyway, and stepped runs can be replayed
_STEPS_PER_LEAP = 30  # what a leap costs
_STEPS_PER_BATCH = 100  # likewise, for each possible delay
_MOST_BATCHES_WAITING = 1024


def job_for(policy: AnyPolicy, study: Study, method: str) -> RegretJob:
    method = _checks.choice("method", method, ("auto", "step", "leap"))
    policy = policy._scaled_to(study.bandit)._facing(study.bandit, study.horizon)
    study = study.played_by(policy)
    if method == "step" or (method == "auto" and study.horizon < _SHORTEST_LEAPT):
        return SteppingJob(policy, study)
    job = _leaping_job(policy, study)
    if job is None and method == "leap":
        raise InputError(
            f'method="leap" does not support {policy!r} on a {type(study.bandit).__name__} bandit. '
            f'{_what_leaps(study)}: use method="auto".'
        )
    if job is None or (method == "auto" and _cost_in_steps(job) >= study.horizon):
        return SteppingJob(policy, study)
    return job


def _leaping_job(policy: AnyPolicy, study: Study) -> RegretJob | None:
    """One that keeps the law of stepping."""
    if study.record.names:
        return None
    if study.is_classical and sums_of(study.bandit, study.horizon) is not None:
        if is_scheduled(policy):
            return ScheduledLeapingJob(policy, study)
        return _checked(IndexLeapingJob(policy, study)) if is_monotone(policy) else None
    if not has_sums(study.bandit):
        return None
    if is_scheduled(policy):
        return BatchLeapingJob(policy, study)
    if study.feedback is None or not has_frozen_law(policy):
        return None
    job = BatchLeapingJob(policy, study)
    return job if _needs_only_sums(job) else None


def _checked(job: IndexLeapingJob) -> IndexLeapingJob:
    if type(job.policy) not in built_in_policies().values():
        with under(job.edition):
            check_monotone(job.policy, job.study)
    return job


def _needs_only_sums(job: BatchLeapingJob) -> bool:
    """Pending pulls change within a batch, and only coins' sums give their variances."""
    weighs = isinstance(job.policy, ImportanceWeightedPolicy)

    def blank(zeros: jax.Array) -> object:
        return frozen_stats(zeros, zeros, zeros if weighs else None, zeros[0])

    with on_host(), under(job.edition):
        stats = jax.eval_shape(blank, jax.ShapeDtypeStruct((job.study.bandit.n_arms,), jnp.float64))
        _, read = reads(frozen_chances, job._traced_policy, stats)
    is_coin = issubclass(job.study.bandit._law, Bernoulli)
    return not read._pending and (is_coin or not any(read._squares))


def _cost_in_steps(job: RegretJob) -> float:
    if isinstance(job, BatchLeapingJob):
        fits = job.batches_waiting <= _MOST_BATCHES_WAITING
        return _STEPS_PER_BATCH * job.leaps * job.lags if fits else float("inf")
    if isinstance(job, IndexLeapingJob):
        with under(job.edition):
            return _STEPS_PER_LEAP * expected_leaps(job.policy, job.study)
    return _STEPS_PER_LEAP * LEAPS_PER_TIME * len(job.study.times)


def _what_leaps(study: Study) -> str:
    if study.record.names:
        return "It makes no single pulls, so it can record no other curve"
    if study.is_classical:
        return (
            "It supports ETC, Uniform, Greedy, UCB, AnytimeUCB, UCB1, MOSS, KLUCB and any "
            "@monotone index, on Bernoulli and Gaussian bandits, and the first two on priors"
        )
    return (
        "On Bernoulli or Gaussian rewards whose means are fixed or Piecewise, it supports ETC and "
        "Uniform, and over batches the policies that learn only counts and sums"
    )
