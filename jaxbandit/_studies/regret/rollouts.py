"""One run, as a pure function that a user can compile, map and build on."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.types import PolicyState, PyTree
from jaxbandit._engine.accumulators import folded
from jaxbandit._engine.compiling import keyed_by
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.step import Agent, State, Streams, first_state, noise_at, step
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.agents import choice_fault, player_of
from jaxbandit._protocol.bandit import for_horizon, instance_of, reward_fault
from jaxbandit._protocol.environment import as_bandit
from jaxbandit._protocol.feedback import Feedback, player_digest, policy_state, with_feedback
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit._protocol.tally import Tallied
from jaxbandit.bandits import Bandit, Environment, RewardTable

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
    if checks.is_traced(horizon):
        raise InputTypeError("horizon sets the shape of the result, so it must be a Python int")
    horizon, dtype = checks.horizon(horizon), jnp.result_type(float)
    require_memory(24 * horizon, f"A rollout of {horizon:,} steps", "use simulate")
    bandit = for_horizon(bandit, horizon)
    policy, traits, limits = policy.scaled_to(bandit), bandit.traits, None
    if not checks.is_traced(policy):
        policy.check_study(bandit, horizon)
        limits = traits.held_to(policy.assumption.limits(traits.support))
    policy = policy.for_study(bandit, horizon)
    if dtype == np.float32 and horizon > _LONGEST_IN_FLOAT32:
        raise InputError(
            f"Float32 cannot count {horizon:,} steps: enable 64-bit types, with "
            'jax.config.update("jax_enable_x64", True), or use simulate'
        )
    # A user's function of the step would overflow an int32, as t**2 does at 46,341.
    is_delicate = bandit.stds.any() and horizon > traits.float32_steps
    is_wide = dtype == np.float64 or is_delicate or (traits.changes and not traits.context)
    for_bandit, for_run = jax.random.split(_checked_key(key))
    with jax.enable_x64(bool(is_wide)):
        inner = np.dtype("f8") if is_delicate else dtype
        game, gaps = instance_of(bandit, for_bandit, inner, limits)
        player = player_of(policy, bandit.n_arms, inner, horizon, traits.context)
        tallied = Tallied(game, bandit.n_arms, inner, traits.changes)
        with keyed_by(player_digest(player, feedback) + traits.code_digest):
            played = _play(tallied, with_feedback(player, feedback), horizon, gaps, for_run)
        trace, earned = played if dtype == np.float64 else jax.tree.map(_narrowed, played)
    if isinstance(bandit, RewardTable):
        best = bandit.best_totals.astype(dtype)
        trace = trace._replace(regret=jnp.where(jnp.isnan(trace.regret), jnp.nan, best - earned))
    if not checks.is_traced(trace):
        if not np.isfinite(trace.rewards).all():
            raise reward_fault(bandit, limits, horizon)
        if np.isnan(trace.regret[-1]):
            raise choice_fault(policy, bandit.n_arms, horizon)
    return trace


@functools.partial(jax.jit, static_argnames="length")
def _play(
    game: Tallied, agent: Agent, length: int, gaps: Array, key: Array
) -> tuple[Rollout, Array]:
    """Also gives the sum of the rewards so far."""
    words = jax.random.bits(key, (4, 2), jnp.uint32)
    streams = Streams(*(Stream(*pair) for pair in words))

    def one_step(state: State, t: Array) -> tuple[State, PyTree]:
        state, (_, arm, reward) = step(game, agent, state, t, *noise_at(game, agent, streams, t))
        pulls, earned, dynamic, _ = state.world.tally
        regret = (gaps * pulls).sum() if dynamic is None else dynamic.regret.value
        all_counted = pulls.sum() == (t + 1).astype(pulls.dtype)
        return folded(state), (arm, reward, jnp.where(all_counted, regret, jnp.nan), earned.value)

    state, (arms, rewards, regret, earned) = lax.scan(
        one_step, first_state(game, agent, streams), jnp.arange(length)
    )
    return Rollout(arms, rewards, regret, policy_state(state.mind)), earned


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
