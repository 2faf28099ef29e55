"""One run, as a pure function that a user can compile, map and build on."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import PolicyState, PyTree
from jaxbandit.bandits import Bandit, Environment, RewardTable
from jaxbandit.bandits._internal import as_bandit
from jaxbandit.montecarlo import Stream, require_memory, under
from jaxbandit.policies._internal import AnyPolicy, folded
from jaxbandit.step._edition import policy_edition
from jaxbandit.step._faults import choice_fault, reward_fault
from jaxbandit.step._feedback import Feedback
from jaxbandit.step._noise import Streams, noise_at
from jaxbandit.step._step import Carry, Game, Rules, first_run, step

_LONGEST_IN_FLOAT32 = 2**24  # steps that its counts can hold


class Rollout(NamedTuple):
    """One run of n steps. It is a pytree, so `jax.vmap` gives each field a first axis."""

    arms: Array
    rewards: Array
    regret: Array
    state: PolicyState


def rollout(
    bandit: Bandit | Environment,
    policy: AnyPolicy,
    horizon: int,
    key: Array,
    *,
    batch: int = 1,
    delay: ArrayLike = 0,
) -> Rollout:
    """Play one run, with all its randomness from `key`.

    It gives the `arms` pulled, their `rewards` and the `regret` so far, Σ Δₐ Tₐ(t), each of shape
    (horizon,), and the policy's last `state`. Regret, `batch` and `delay` are as in `simulate`.

    It works under your own `jit` and `vmap`, over the key and the policy's numeric fields. The
    bandit and the horizon are fixed. Its results are in JAX's default float type, on JAX's default
    device, though it computes in 64 bits where the bandit needs them. Under a trace nothing can be
    raised, so regret is NaN once the policy has had a NaN index or chosen an arm out of range.
    A policy that is itself traced has its scale as it stands, and takes none from the bandit.

    >>> import jax, jaxbandit as jb
    >>> sure = jb.bandits.Bernoulli([0.0, 1.0])
    >>> trace = jb.rollout(sure, jb.policies.ETC(m=2), 6, jax.random.key(0))
    >>> trace.arms.tolist(), trace.regret.tolist()
    ([0, 1, 0, 1, 1, 1], [1.0, 1.0, 2.0, 2.0, 2.0, 2.0])
    """
    bandit, feedback = as_bandit(bandit), Feedback.checked(batch, delay)
    if not isinstance(policy, AnyPolicy):
        raise InputTypeError(f"policy must be one policy, such as UCB(), got {policy!r}")
    if _checks.is_traced(horizon):
        raise InputTypeError("horizon sets the shape of the result, so it must be a Python int")
    horizon, dtype = _checks.horizon(horizon), jnp.result_type(float)
    require_memory(24 * horizon, f"A rollout of {horizon:,} steps", "use simulate")
    bandit = bandit._for_study(horizon)
    policy = policy._scaled_to(bandit)
    if not _checks.is_traced(policy):
        policy.check_study(bandit, horizon)
        bandit = bandit._held_to(policy._assumption.limits(bandit._support))
    policy = policy._facing(bandit, horizon)
    if dtype == np.float32 and horizon > _LONGEST_IN_FLOAT32:
        raise InputError(
            f"Float32 cannot count {horizon:,} steps: enable 64-bit types, with "
            'jax.config.update("jax_enable_x64", True), or use simulate'
        )
    # A user's function of the step would overflow an int32, as t**2 does at 46,341.
    is_delicate = bandit.stds.any() and bandit._needs_float64(horizon)
    is_wide = dtype == np.float64 or is_delicate or (bandit._changes and not bandit._context_shape)
    for_bandit, for_run = jax.random.split(_checked_key(key))
    with jax.enable_x64(bool(is_wide)):
        inner = np.dtype("f8") if is_delicate else dtype
        with under(bandit._edition):
            world, gaps = bandit._instance(for_bandit, inner)
        room = feedback.room(horizon) if feedback else 0
        game = Game(bandit.n_arms, inner, room, context=bandit._context_shape)
        rules = Rules(world, policy, horizon, feedback)
        with under(policy_edition(game, policy, horizon) + bandit._edition):
            played = _play(game, rules, horizon, gaps, for_run)
        trace, earned = played if dtype == np.float64 else jax.tree.map(_narrowed, played)
    if isinstance(bandit, RewardTable):
        best = bandit._best_total(np.arange(1, horizon + 1), bandit.means)[0].astype(dtype)
        trace = trace._replace(regret=jnp.where(jnp.isnan(trace.regret), jnp.nan, best - earned))
    if not _checks.is_traced(trace):
        if not np.isfinite(trace.rewards).all():
            raise reward_fault(bandit, horizon)
        if np.isnan(trace.regret[-1]):
            raise choice_fault(policy, bandit.n_arms, horizon)
    return trace


@functools.partial(jax.jit, static_argnames=("game", "length"))
def _play(game: Game, rules: Rules, length: int, gaps: Array, key: Array) -> tuple[Rollout, Array]:
    """Also gives the sum of the rewards so far."""
    words = jax.random.bits(key, (4, 2), jnp.uint32)
    streams = Streams(*(Stream(*pair) for pair in words))

    def one_step(carry: Carry, t: Array) -> tuple[Carry, PyTree]:
        noise = noise_at(rules.world, rules.feedback, streams, t, game.n_arms)
        carry, pull = step(game, rules, carry, t, noise)
        assert carry.tally is not None
        pulls, earned, dynamic, _ = carry.tally
        regret = (gaps * pulls).sum() if dynamic is None else dynamic.regret.value
        all_counted = pulls.sum() == (t + 1).astype(pulls.dtype)
        return folded(carry), (
            pull.arm,
            pull.reward,
            jnp.where(all_counted, regret, jnp.nan),
            earned.value,
        )

    first = first_run(game, rules, streams)
    carry, (arms, rewards, regret, earned) = lax.scan(one_step, first, jnp.arange(length))
    return Rollout(arms, rewards, regret, carry.state), earned


def _checked_key(key: Array) -> Array:
    is_new = isinstance(key, Array) and jnp.issubdtype(key.dtype, jax.dtypes.prng_key)
    if getattr(key, "shape", None) != (() if is_new else (2,)):
        raise InputTypeError(
            f"key must be one key, such as jax.random.key(0), got {key!r}. "
            "For several runs, use jax.vmap over jax.random.split(key, runs)."
        )
    return key


def _narrowed(values: Array) -> Array:
    narrow = {"float64": jnp.float32, "int64": jnp.int32, "uint64": jnp.uint32}.get(
        str(values.dtype)
    )
    return values.astype(narrow) if narrow else values
