"""Policies that keep `Stats` and pull the arm of highest score."""

import abc
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit.bandits._support import Support
from jaxbandit.montecarlo import Stream
from jaxbandit.policies._argmax import best_arm, random_priorities
from jaxbandit.policies._policy import Policy
from jaxbandit.policies._stats import Stats, arm_numbers, blank_stats, folded, observed


class ScoringPolicy(Policy):
    """The private hooks take one run, shape (K,), or a block of runs, shape (K, W).

    The public functions and the tuned kernel both call them, so each rule is written once.
    """

    @abc.abstractmethod
    def _scores(self, stats: Stats, stream: Stream) -> Array:
        """Each arm's score. `stream` holds this step's randomness for each run."""

    def _started(self, stats: Stats) -> Stats:
        """Blank statistics, with any `extra` that the policy needs."""
        return stats

    def _observed(self, stats: Stats, arm: Array, reward: Array) -> Stats:
        return observed(stats, arm, reward)

    def init(self, n_arms: int, horizon: ArrayLike) -> Any:
        """Blank `Stats`, in JAX's default float type."""
        n_arms = _checks.integer("n_arms", n_arms)
        if not _checks.is_traced(horizon):
            horizon = float(_checks.horizon(horizon))
        return self._started(blank_stats((n_arms,), horizon, jnp.result_type(float), True))

    def select(self, state: Any, key: Array) -> Array:
        """The arm to pull. A NaN score raises `ValueError`, or gives −1 under a trace."""
        arm = self._choose(state, key)
        if not _checks.is_traced(arm) and int(arm) < 0:
            raise ValueError(
                f"{self!r} has a NaN index in the state {state}. "
                "Look for 0/0, or the root or logarithm of a negative number."
            )
        return arm

    def update(self, state: Any, arm: ArrayLike, reward: ArrayLike) -> Any:
        """The state once `arm` has paid `reward`. Concrete values are checked."""
        counts = state._counts.total
        if not _checks.is_traced(arm):
            arm = _checks.integer("arm", arm, least=0, most=len(counts) - 1)
        if not _checks.is_traced(reward):
            largest = float(jnp.finfo(counts.dtype).max)
            reward = float(_checks.array("reward", reward, -largest, largest))
            if not _checks.is_traced(self) and (objection := self._objection(Support.of(reward))):
                raise ValueError(f"reward is {reward!r}, but {self!r} {objection}.")
        return _update(self, state, arm, reward)

    def _choose(self, stats: Stats, key: Array) -> Array:
        return _choose(self, stats, key)


def follows_hooks(policy: Policy) -> bool:
    """False once a subclass overrides a public function, which a kernel must then obey."""
    return all(
        getattr(type(policy), name) is getattr(ScoringPolicy, name)
        for name in ("init", "select", "update")
    )


def unpulled_first(stats: Stats, scores: Array) -> Array:
    """While some arms are unpulled, they score 1 and the others 0."""
    unpulled = stats.counts == 0
    # A kernel always pulls the arm that is selected, so in a block the clock is enough.
    opening = unpulled.any() if unpulled.ndim == 1 else stats.t < len(unpulled)
    return jnp.where(opening, unpulled.astype(scores.dtype), scores)


@jax.jit
def pick(scores: Array, key: Array) -> Array:
    """The arm of highest score in one run."""
    arms = arm_numbers(scores)
    return best_arm(scores, random_priorities(Stream.from_key(key), 0, arms, len(arms)))


@jax.jit
def _choose(policy: ScoringPolicy, stats: Stats, key: Array) -> Array:
    for_scores, for_ties = jax.random.split(key)
    return pick(policy._scores(stats, Stream.from_key(for_scores)), for_ties)


@jax.jit
def _update(policy: ScoringPolicy, stats: Stats, arm: Array, reward: Array) -> Stats:
    if arm.shape or reward.shape:
        raise ValueError(
            f"update takes one arm and one reward, got shapes {arm.shape} and {reward.shape}. "
            "Use jax.vmap for several runs."
        )
    return folded(policy._observed(stats, arm.astype(jnp.int32), reward))
