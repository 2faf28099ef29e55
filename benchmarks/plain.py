"""The obvious way to simulate a bandit in JAX: `vmap` of `scan`, with a key for each step."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import xlogy

Index = Callable[[jax.Array, jax.Array, jax.Array, jax.Array], jax.Array]


def ucb1(key: jax.Array, wins: jax.Array, counts: jax.Array, t: jax.Array) -> jax.Array:
    return jnp.where(counts == 0, jnp.inf, wins / counts + jnp.sqrt(2 * jnp.log(t) / counts))


def simulation(
    index: Index, means: np.ndarray, horizon: int, runs: int, random: bool = False
) -> Callable[[], Any]:
    """A call that returns the mean regret on Bernoulli arms. It keeps no curve."""

    def one_run(key: jax.Array, means: jax.Array) -> jax.Array:
        def step(state: Any, inputs: Any) -> Any:
            (wins, counts), (key, t) = state, inputs
            for_index, for_reward = jax.random.split(key) if random else (key, key)
            arm = jnp.argmax(index(for_index, wins, counts, t))
            reward = jax.random.bernoulli(for_reward, means[arm])
            return (wins.at[arm].add(reward), counts.at[arm].add(1)), None

        inputs = jax.random.split(key, horizon), jnp.arange(horizon, dtype=jnp.float32)
        (_, counts), _ = jax.lax.scan(step, (jnp.zeros(len(means)),) * 2, inputs)
        return (counts * (means.max() - means)).sum()

    all_runs = jax.jit(jax.vmap(one_run, in_axes=(0, None)))
    return lambda: float(all_runs(jax.random.split(jax.random.key(0), runs), means).mean())


def of_policy(policy: Any, means: np.ndarray, horizon: int, runs: int) -> Callable[[], Any]:
    """The same for a policy's own `init`, `select` and `update`, in JAX's default float32."""

    def one_run(key: jax.Array, means: jax.Array) -> jax.Array:
        def step(carry: Any, key: jax.Array) -> Any:
            for_policy, for_reward = jax.random.split(key)
            arm = policy.select(carry[0], for_policy)
            reward = jax.random.bernoulli(for_reward, means[arm]).astype(float)
            return (policy.update(carry[0], arm, reward), carry[1] + means.max() - means[arm]), None

        first = policy.init(len(means), horizon), 0.0
        return jax.lax.scan(step, first, jax.random.split(key, horizon))[0][1]

    all_runs = jax.jit(jax.vmap(one_run, in_axes=(0, None)))
    return lambda: float(all_runs(jax.random.split(jax.random.key(0), runs), means).mean())


def thompson(key: jax.Array, wins: jax.Array, counts: jax.Array, t: jax.Array) -> jax.Array:
    return jax.random.beta(key, 1 + wins, 1 + counts - wins)


def klucb(key: jax.Array, wins: jax.Array, counts: jax.Array, t: jax.Array) -> jax.Array:
    """Bisection to 2⁻²¹ = 5e-7, about the accuracy of `KLUCB` in float32."""
    means = wins / counts
    entropy = xlogy(means, means) + xlogy(1 - means, 1 - means)

    def halve(_: int, bounds: Any) -> Any:
        middle = (bounds[0] + bounds[1]) / 2
        divergence = entropy - xlogy(means, middle) - xlogy(1 - means, 1 - middle)
        inside = counts * divergence <= jnp.log(t)
        return jnp.where(inside, middle, bounds[0]), jnp.where(inside, bounds[1], middle)

    low, high = jax.lax.fori_loop(0, 20, halve, (means, jnp.ones_like(means)))
    return jnp.where(counts == 0, jnp.inf, (low + high) / 2)
