"""A policy's state for a block of runs, with the tally that regret is read from."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit.montecarlo import Stream
from jaxbandit.policies import Policy, Stats
from jaxbandit.policies._argmax import best_arm
from jaxbandit.policies._scoring import ScoringPolicy, follows_hooks
from jaxbandit.policies._stats import (
    VariancesUntrackedError,
    arm_numbers,
    blank_stats,
    folded,
)


class Turn(NamedTuple):
    """What the runs need for step `t` (from 0): randomness, and the bandit's answer to arms."""

    t: Array
    stream: Stream
    priorities: Array
    pay: Callable[[Array], Array]


class TunedPlayers(NamedTuple):
    """Runs of a `ScoringPolicy`, on the last axis. The policy's own statistics are the tally."""

    stats: Stats
    # Carrying the scores makes XLA compute them in a loop of their own, which it vectorises.
    # Fused into the argmax, any but the lightest index would run in scalar code.
    scores: Array

    @classmethod
    def start(
        cls, policy: ScoringPolicy, shape: tuple[int, int], horizon: Array, dtype: Any
    ) -> "TunedPlayers":
        stream = Stream(*jnp.zeros((2, shape[1]), jnp.uint32))

        def begin(variances: bool) -> TunedPlayers:
            stats = policy._started(blank_stats(shape, horizon, dtype, variances))
            scores = jax.eval_shape(lambda: policy._scores(stats, stream))
            return cls(stats, jnp.zeros(shape, scores.dtype))

        try:
            return begin(variances=False)
        except VariancesUntrackedError:
            return begin(variances=True)

    def step(self, policy: Any, turn: Turn) -> "Players":
        # The clock is read from the loop's counter, which spares the step two small kernels.
        clock = self.stats._t
        stats = dataclasses.replace(self.stats, _t=clock.plus(turn.t.astype(clock.total.dtype)))
        scores = policy._scores(stats, turn.stream)
        arms = best_arm(scores, turn.priorities)
        stats = policy._observed(stats, arms, turn.pay(arms))
        return TunedPlayers(dataclasses.replace(stats, _t=clock), scores)

    def folded(self) -> "Players":
        return self._replace(stats=folded(self.stats))

    @property
    def pulls(self) -> Array:
        return self.stats._counts.in_float64

    @property
    def total_reward(self) -> Array:
        return self.stats._sums.in_float64.sum(axis=0)


class GeneralPlayers(NamedTuple):
    """Runs of any policy, through `vmap` of its public functions, with a tally beside them."""

    states: Any
    pulls: Array
    total_reward: Array

    @classmethod
    def start(
        cls, policy: Policy, shape: tuple[int, int], horizon: Array, dtype: Any
    ) -> "GeneralPlayers":
        n_arms, width = shape
        state = _in_lasting_dtypes(policy, policy.init(n_arms, horizon), dtype)
        states = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (width, *leaf.shape)), state)
        return cls(states, jnp.zeros(shape, jnp.float64), jnp.zeros(width, jnp.float64))

    def step(self, policy: Any, turn: Turn) -> "Players":
        def select_one(state: Any, key: Array) -> Array:
            arm = policy.select(state, key)
            if (
                arm is None
                or jnp.shape(arm)
                or not jnp.issubdtype(jnp.result_type(arm), jnp.integer)
            ):
                raise TypeError(
                    f"{type(policy).__name__}.select must return one integer, the arm, got {arm}"
                )
            return jnp.clip(jnp.asarray(arm, int), -1, len(self.pulls)).astype(jnp.int32)

        arms = jax.vmap(select_one)(self.states, turn.stream.keys())
        rewards = turn.pay(arms)
        states = jax.vmap(policy.update)(self.states, arms, rewards)
        return GeneralPlayers(
            jax.tree.map(_as_dtype_of, self.states, states),
            self.pulls + (arm_numbers(self.pulls) == arms),
            self.total_reward + rewards,
        )

    def folded(self) -> "Players":
        return self


Players = TunedPlayers | GeneralPlayers


def start_players(policy: Policy, shape: tuple[int, int], horizon: Array, dtype: Any) -> Players:
    """Players for (K arms, W runs)."""
    if isinstance(policy, ScoringPolicy) and follows_hooks(policy):
        return TunedPlayers.start(policy, shape, horizon, dtype)
    return GeneralPlayers.start(policy, shape, horizon, dtype)


def _as_dtype_of(model: Any, leaf: Any) -> Array:
    if jnp.issubdtype(model.dtype, jax.dtypes.prng_key):
        return leaf
    return jax.lax.convert_element_type(leaf, model.dtype)


def _in_lasting_dtypes(policy: Policy, state: Any, dtype: Any) -> Any:
    """Widen a first state to the dtypes that updates will give it, as a loop requires.

    A sum that starts as the integer 0 must not truncate the rewards that are added to it.
    """

    def widened(old: Array, new: Any) -> Array:
        if old.shape != new.shape:
            raise ValueError(
                f"{type(policy).__name__}.update changes an array of its state from shape "
                f"{old.shape} to {new.shape}. Give it its full shape in init."
            )
        if old.dtype != new.dtype:
            return old.astype(jnp.promote_types(old.dtype, new.dtype))
        return _as_dtype_of(old, old)

    state = jax.tree.map(jnp.asarray, state)
    while True:
        after = jax.eval_shape(policy.update, state, jnp.int32(0), jnp.zeros((), dtype))
        forms: list[Any] = [jax.tree.structure(state), jax.tree.structure(after)]
        if forms[0] != forms[1]:
            raise TypeError(
                f"{type(policy).__name__}.update must return a state of the form that init gives, "
                f"{forms[0]}, but returned {forms[1]}"
            )
        before, state = state, jax.tree.map(widened, state, after)
        if jax.tree.all(jax.tree.map(lambda a, b: a.dtype == b.dtype, before, state)):
            return state
