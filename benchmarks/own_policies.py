"""Users' policies on one core, beside UCB1 and a plain `vmap` of `scan` of the same code."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import plain
import timing

import jaxbandit as jb

RUNS = 1024


class Forgetful(jb.policies.IndexPolicy):
    rate: float = 0.1

    def init_extra(self, stats: jb.policies.Stats) -> Any:
        return jnp.ones_like(stats.means)

    def update_extra(self, stats: jb.policies.Stats, arm: Any, reward: Any) -> Any:
        return stats.extra.at[arm].add(self.rate * (reward - stats.extra[arm]))

    def index(self, stats: jb.policies.Stats) -> Any:
        return stats.extra


class Counting(jb.policies.Policy):
    """Keeps each arm's wins and pulls, from one imagined pull that won."""

    def init(self, n_arms: int, horizon: Any) -> Any:
        return jnp.ones(n_arms), jnp.ones(n_arms)

    def update(self, state: Any, arm: Any, reward: Any) -> Any:
        return state[0].at[arm].add(reward), state[1].at[arm].add(1)


class Optimist(Counting):
    def select(self, state: Any, key: Any) -> Any:
        wins, pulls = state
        return jnp.argmax(wins / pulls + jnp.sqrt(2 * jnp.log(pulls.sum()) / pulls))


class Dithering(Counting):
    def select(self, state: Any, key: Any) -> Any:
        coin, die = jax.random.split(key)
        anywhere = jax.random.randint(die, (), 0, len(state[0]))
        return jnp.where(jax.random.uniform(coin) < 0.1, anywhere, jnp.argmax(state[0] / state[1]))


class Boltzmann(Counting):
    def select(self, state: Any, key: Any) -> Any:
        return jax.random.categorical(key, 10 * state[0] / state[1])


class Normal(Counting):
    def select(self, state: Any, key: Any) -> Any:
        wins, pulls = state
        return jnp.argmax(wins / pulls + jax.random.normal(key, wins.shape) / jnp.sqrt(pulls))


class Posterior(Counting):
    def select(self, state: Any, key: Any) -> Any:
        return jnp.argmax(jax.random.beta(key, state[0], 1 + state[1] - state[0]))


class RunnerUp(Counting):
    def select(self, state: Any, key: Any) -> Any:
        return jnp.argsort(state[0] / state[1])[-1 - jax.random.bernoulli(key, 0.1)]


class Windowed(jb.policies.Policy):
    """Keeps each arm's last 100 rewards."""

    def init(self, n_arms: int, horizon: Any) -> Any:
        return jnp.ones((n_arms, 100)), jnp.zeros(n_arms, int)

    def select(self, state: Any, key: Any) -> Any:
        return jnp.argmax(state[0].mean(axis=1))

    def update(self, state: Any, arm: Any, reward: Any) -> Any:
        window, pulls = state
        return window.at[arm, pulls[arm] % 100].set(reward), pulls.at[arm].add(1)


class Smoothed(Counting):
    """Shares evidence between neighbouring arms, through a matrix."""

    def select(self, state: Any, key: Any) -> Any:
        wins, pulls = state
        kernel = 0.5 ** jnp.abs(jnp.arange(len(wins))[:, None] - jnp.arange(len(wins)))
        return jnp.argmax(kernel @ wins / (kernel @ pulls) + pulls**-0.5)


def study(policy: jb.policies.Policy, means: np.ndarray, horizon: int) -> functools.partial:
    return functools.partial(jb.simulate, jb.bandits.Bernoulli(means), policy, horizon, RUNS)


def against_ucb1() -> None:
    means = np.linspace(0.05, 0.95, 10)
    policies = {"UCB1": jb.policies.UCB1(), "Forgetful": Forgetful()}
    timings = timing.race({name: study(each, means, 10_000) for name, each in policies.items()}, 9)
    ucb1, own = timing.print_speeds(
        timings, dict.fromkeys(timings, RUNS / 100), "M pulls/s"
    ).values()
    timing.print_target("Forgetful's time / UCB1's", ucb1 / own, most=2)


def against_plain() -> None:
    for policy, n_arms, horizon in [
        *((kind(), 10, 2000) for kind in (Optimist, Dithering, Boltzmann, Normal, Smoothed)),
        (RunnerUp(), 10, 1000),
        (Windowed(), 10, 1000),
        (Posterior(), 10, 50),
        (Optimist(), 2, 4000),
        (Optimist(), 200, 500),
    ]:
        means, name = np.linspace(0.05, 0.95, n_arms), f"{policy!r}, {n_arms} arms"
        theirs = plain.of_policy(policy, means, horizon, RUNS)
        timings = timing.race({name: study(policy, means, horizon), "plain": theirs}, rounds=3)
        ratio = timings["plain"].seconds / timings[name].seconds
        timing.print_target(f"{name} / plain", ratio, least=1)


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(1, against_ucb1)
    timing.on_cores(1, against_plain)
    if timing.has_avx512():
        print("With AVX2 only")
        timing.on_cores(1, against_ucb1, isa="AVX2")
