"""Choose between stepping and leaping, from a study's parameters alone."""

import jax
import jax.numpy as jnp

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.users_code import holds_users_code
from jaxbandit._engine.batching import reads
from jaxbandit._engine.compiling import keyed_by, on_host
from jaxbandit._families import FAMILIES
from jaxbandit._protocol.agents import as_traced
from jaxbandit._protocol.capabilities import capabilities, frozen_chances
from jaxbandit._protocol.index import IndexPolicy, Shortcuts
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit._protocol.stats import unread
from jaxbandit._studies.regret.job import RegretJob
from jaxbandit._studies.regret.leaping.batches import BatchLeapingJob, frozen_stats
from jaxbandit._studies.regret.leaping.index import IndexLeapingJob, check_monotone
from jaxbandit._studies.regret.leaping.leader import LeaderLeapingJob
from jaxbandit._studies.regret.leaping.scheduled import ScheduledLeapingJob
from jaxbandit._studies.regret.leaping.thompson import ThompsonLeapingJob
from jaxbandit._studies.regret.stepping import SteppingJob
from jaxbandit._studies.regret.study import Study

_SHORTEST_LEAPT = 50_000  # shorter studies are quick anyway, and stepped runs can be replayed
_STEPS_PER_TIME = 240  # what a schedule's leap to a recorded time costs
_STEPS_PER_BATCH = 100  # likewise, for each possible delay
_MOST_BATCHES_WAITING = 1024


def job_for(policy: AnyPolicy, study: Study, method: str) -> RegretJob:
    method = checks.choice("method", method, ("auto", "step", "leap"))
    policy = policy.scaled_to(study.bandit).for_study(study.bandit, study.horizon)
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


def why_stepped(job: RegretJob, method: str) -> str:
    """What kept a long study from a shortcut that it would have had, or nothing."""
    study, can = job.study, capabilities(job.policy)
    if method != "auto" or job.method != "step" or study.horizon < _SHORTEST_LEAPT:
        return ""
    if _leaper(job.policy, can.shortcuts, study):
        return "record= needs every pull" if study.record.names else ""
    if not (_leaper(job.policy, can.inherited, study) and holds_users_code(job.policy)):
        return ""
    if can.overridden == ("index",) and can.inherited.monotone:
        return "its own index is not marked @monotone"
    return f"it overrides {' and '.join(can.overridden)}" if can.overridden else ""


def _leaper(policy: AnyPolicy, shortcuts: Shortcuts, study: Study) -> type[RegretJob] | None:
    """The kind of leaping that keeps the law of stepping, given these promises."""
    if study.sums() is None:
        return None
    if study.is_classical and shortcuts.rounds is None:
        if shortcuts.posterior and FAMILIES[shortcuts.posterior[0]].tails:
            return ThompsonLeapingJob
        return IndexLeapingJob if shortcuts.monotone else None
    if study.is_classical and study.bandit.traits.kind == "fixed":
        return ScheduledLeapingJob
    learns_sums = shortcuts.statistics_only or shortcuts.weighted
    has_law = shortcuts.chances or isinstance(policy, IndexPolicy)
    is_frozen = study.feedback is not None and learns_sums and has_law
    return BatchLeapingJob if shortcuts.rounds is not None or is_frozen else None


def _leaping_job(policy: AnyPolicy, study: Study) -> RegretJob | None:
    shortcuts = capabilities(policy).shortcuts
    if study.record.names or (kind := _leaper(policy, shortcuts, study)) is None:
        return None
    job = kind(policy, study)
    if isinstance(job, IndexLeapingJob) and holds_users_code(policy):
        with keyed_by(job.code_digest):
            check_monotone(job.policy, study)
    is_frozen = kind is BatchLeapingJob and shortcuts.rounds is None
    return None if is_frozen and not _needs_only_sums(job, shortcuts) else job


def _needs_only_sums(job: RegretJob, shortcuts: Shortcuts) -> bool:
    """Pending pulls change within a batch, and only coins' sums give their variances."""

    def blank(zeros: jax.Array) -> object:
        return frozen_stats(zeros, zeros, zeros if shortcuts.weighted else None, zeros[0])

    with on_host(), keyed_by(job.code_digest):
        stats = jax.eval_shape(blank, jax.ShapeDtypeStruct((job.study.bandit.n_arms,), jnp.float64))
        ignores_pending, ignores_variances = unread(
            reads(frozen_chances, as_traced(job.policy), stats)[1]
        )
    return ignores_pending and (ignores_variances or job.study.bandit.traits.family == "bernoulli")


def _cost_in_steps(job: RegretJob) -> float:
    if isinstance(job, BatchLeapingJob):
        fits = job.batches_waiting <= _MOST_BATCHES_WAITING
        return _STEPS_PER_BATCH * job.leaps * job.lags if fits else float("inf")
    if isinstance(job, LeaderLeapingJob):
        return job.steps_per_turn * job.turns
    return _STEPS_PER_TIME * len(job.study.times)


def _what_leaps(study: Study) -> str:
    if study.record.names:
        return "It makes no single pulls, so it can record no other curve"
    if study.is_classical:
        return (
            "It supports ETC, Uniform, Greedy, UCB, AnytimeUCB, UCB1, MOSS, KLUCB, IMED, Thompson "
            "and any @monotone index, on Bernoulli and Gaussian rewards"
        )
    return (
        "On Bernoulli or Gaussian rewards whose means are fixed or Piecewise, it supports ETC and "
        "Uniform, and over batches the policies that learn only counts and sums"
    )
