"""One run, as a pure function that a user can compile, map and build on."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.traced_values import without_our_frames
from jaxbandit._core.types import PolicyState, PyTree
from jaxbandit._engine.accumulators import folded
from jaxbandit._engine.batching import across_runs, for_narrow_caller
from jaxbandit._engine.compiling import keyed_by
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.step import Agent as StepAgent
from jaxbandit._engine.step import Match, State, Streams, first_state, noise_at, step
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.agents import choice_fault, player_of
from jaxbandit._protocol.any_game import Agent, Game
from jaxbandit._protocol.bandit import for_horizon, instance_of, reward_fault
from jaxbandit._protocol.environment import as_bandit
from jaxbandit._protocol.feedback import Feedback, player_digest, policy_state, with_feedback
from jaxbandit._protocol.referee import Reading
from jaxbandit._protocol.tally import Tallied
from jaxbandit._studies.regret.games.pairing import AnyAgent, Pairing, Table
from jaxbandit._studies.regret.games.simulating import refuse_agents, refuse_options
from jaxbandit.bandits import Bandit, Environment, RewardTable

_LONGEST_IN_FLOAT32 = 2**24  # steps that its counts can hold


class Rollout(NamedTuple):
    """One run of n steps. It is a pytree, so `jax.vmap` gives each field a first axis."""

    arms: Array
    rewards: Array
    regret: Array
    state: PolicyState

    @property
    def actions(self) -> PyTree:
        """The `arms`, by the name that suits a game."""
        return self.arms

    @property
    def observations(self) -> PyTree:
        """The `rewards`, by the name that suits a game."""
        return self.rewards


@without_our_frames
def rollout(
    bandit: Bandit | Environment | Game,
    policy: AnyAgent,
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

    For a game it gives `actions` and `observations`, which are pytrees with the rounds on their
    first axis. Once the game is done they are NaN, −1 or False, and the regret stays as it is.

    >>> import jax, jaxbandit as jb
    >>> sure = jb.bandits.Bernoulli([0.0, 1.0])
    >>> trace = jb.rollout(sure, jb.policies.ETC(m=2), 6, jax.random.key(0))
    >>> trace.arms.tolist(), trace.regret.tolist()
    ([0, 1, 0, 1, 1, 1], [1.0, 1.0, 2.0, 2.0, 2.0, 2.0])
    """
    feedback, key = Feedback.checked(batch, delay), _checked_key(key)
    if not isinstance(policy, AnyAgent):
        raise InputTypeError(f"policy must be one policy, such as UCB(), got {policy!r}")
    if checks.is_traced(horizon):
        raise InputTypeError("horizon sets the shape of the result, so it must be a Python int")
    horizon, dtype = checks.horizon(horizon), jnp.result_type(float)
    require_memory(24 * horizon, f"A rollout of {horizon:,} steps", "use simulate")
    if isinstance(bandit, Game):
        refuse_options(feedback)
        trace = _game_rollout(Table(bandit, horizon).paired(policy), horizon, key)
        return trace if dtype == np.float64 else jax.tree.map(_narrowed, trace)
    refuse_agents(bandit, [policy])
    assert not isinstance(policy, Agent)
    bandit = for_horizon(as_bandit(bandit), horizon)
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
    for_bandit, for_run = jax.random.split(key)
    with jax.enable_x64(bool(is_wide)):
        inner = np.dtype("f8") if is_delicate else dtype
        game, gaps = instance_of(bandit, for_bandit, inner, limits)
        player = player_of(policy, bandit.n_arms, inner, horizon, traits.context)
        tallied = Tallied(game, bandit.n_arms, inner, traits.changes)
        with keyed_by(player_digest(player, feedback) + traits.code_digest):
            arguments = tallied, with_feedback(player, feedback), gaps, for_run
            played = _compiled(_play, horizon, bool(is_wide) and dtype != np.float64, *arguments)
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


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _compiled(
    play: Callable[..., PyTree], length: int, is_widened: bool, *arguments: PyTree
) -> PyTree:
    """If it `is_widened`, the caller has 64-bit types off, and their own `jit` could not lower a
    64-bit draw of `jax.random`. The rewriter spells such draws out.
    """
    play = functools.partial(play, length)
    if not is_widened:
        return play(*arguments)
    with for_narrow_caller():
        return across_runs(play, *arguments)


def _play(
    length: int, game: Tallied, agent: StepAgent, gaps: Array, key: Array
) -> tuple[Rollout, Array]:
    """Also gives the sum of the rewards so far."""
    streams = _streams(key)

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


def _game_rollout(pairing: Pairing, horizon: int, key: Array) -> Rollout:
    digest, is_widened = pairing.trace_code(), not jax.enable_x64.value
    with jax.enable_x64(True), keyed_by(digest):
        trace, reading = _compiled(_play_game, horizon, is_widened, pairing.match(), key)
    if not checks.is_traced(trace):
        pairing.check(jax.device_get(reading), horizon)
        pairing.check_curves({"regret": trace.regret}, horizon)
    return trace


def _play_game(length: int, match: Match, key: Array) -> tuple[Rollout, Reading]:
    (game, agent, meter), streams = match, _streams(key)

    def one_round(state: State, t: Array) -> tuple[State, PyTree]:
        state, (turn, *move) = step(game, agent, state, t, *noise_at(game, agent, streams, t))
        if turn.is_over is not None:
            move = jax.tree.map(lambda x: jnp.where(turn.is_over, _blank(x), x), move)
        reading = meter.read(state)
        return folded(state), (
            *move,
            jnp.where(reading.is_sound, reading.curves["regret"], jnp.nan),
        )

    state, (actions, observations, regret) = lax.scan(
        one_round, match.init(streams), jnp.arange(length)
    )
    return Rollout(actions, observations, regret, state.mind), meter.read(state)


def _blank(like: Array) -> Array:
    return jnp.asarray({"f": jnp.nan, "i": -1}.get(like.dtype.kind, 0), like.dtype)


def _streams(key: Array) -> Streams:
    return Streams(*(Stream(*pair) for pair in jax.random.bits(key, (4, 2), jnp.uint32)))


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
