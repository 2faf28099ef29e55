"""Batches and arms that change, on one core."""

import functools
import resource
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import timing

import jaxbandit as jb
from jaxbandit.policies import UCB1, DiscountedUCB, Thompson

MEANS = np.linspace(0.05, 0.95, 10)
COINS = jb.bandits.Bernoulli(MEANS)
HORIZON, RUNS = 10_000, 1024
P1 = jb.bandits.Piecewise(
    [(0.3, 0.5, 0.9), (0.3, 0.2, 0.9), (0.3, 0.2, 0.1), (0.7, 0.2, 0.1), (0.7, 0.5, 0.1)],
    [1000] * 5,
)


class OwnCoins(jb.bandits.Environment):
    def init(self, key: Any) -> Any:
        return None

    def expected(self, state: Any, t: Any) -> Any:
        return jnp.asarray(MEANS)

    def pull(self, state: Any, t: Any, arm: Any, key: Any) -> Any:
        return state, jax.random.bernoulli(key, jnp.asarray(MEANS)[arm])


def steps() -> None:
    study = functools.partial(jb.simulate, horizon=HORIZON, runs=RUNS, method="step")
    contenders = {
        "UCB1": lambda: study(COINS, UCB1()),
        "UCB1 on an Environment": lambda: study(OwnCoins(), UCB1()),
        "DiscountedUCB": lambda: study(COINS, DiscountedUCB(0.999)),
        "UCB1, two further curves": lambda: study(
            COINS, UCB1(), record=["optimal_rate", "mean_reward"]
        ),
        "UCB1, batch=100": lambda: study(COINS, UCB1(), batch=100),
        "UCB1, delay=100": lambda: study(COINS, UCB1(), delay=100),
        "UCB1, batch=100, random delay": lambda: study(COINS, UCB1(), batch=100, delay=[0.25] * 4),
    }
    work = dict.fromkeys(contenders, RUNS * HORIZON / 1e6)
    plain, own, discounted, *_ = timing.print_speeds(
        timing.race(contenders), work, "M pulls/s"
    ).values()
    timing.print_target("an Environment's time / the plain study's", plain / own, most=2)
    timing.print_target("DiscountedUCB's time / UCB1's", plain / discounted, most=2)


def batches() -> None:
    study = functools.partial(jb.simulate, COINS, Thompson(), runs=256)
    timings = timing.race(
        {
            "10⁴ single pulls": lambda: study(horizon=10**4),
            "10⁷ pulls in 30 batches": lambda: study(horizon=10**7, batch=333_334),
            "10¹⁰ pulls in 30 batches": lambda: study(horizon=10**10, batch=333_333_334),
        }
    )
    single, batched, longer = timing.print_speeds(
        timings, dict.fromkeys(timings, 256), "runs/s"
    ).values()
    timing.print_target("Thompson: 30 batches' time / 10⁴ pulls'", single / batched, most=1)
    timing.print_target("time at 1,000 times the batch", batched / longer, most=1.5)


def policies() -> None:
    names = "SlidingWindowUCB DiscountedUCB DiscountedThompson Exp3S MonitoredUCB GLRKLUCB"
    tuned = {name: getattr(jb.policies, name).tuned(5000, 4, 3) for name in names.split()}
    studies = {n: functools.partial(jb.simulate, P1, each, 5000, 512) for n, each in tuned.items()}
    timing.print_speeds(timing.race(studies, 2), dict.fromkeys(studies, 2.56), "M pulls/s on P1")


def peak_memory(horizon: int) -> int:
    bandit = jb.bandits.Piecewise([[0.3, 0.6], [0.6, 0.3]], [horizon // 2] * 2)
    chosen = [jb.policies.GLRKLUCB(0.01, 0.01), jb.policies.SlidingWindowUCB(500)]
    jb.simulate(bandit, chosen, horizon, 256, batch=50, delay=100, record="optimal_rate")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    timing.print_machine()
    for part in (steps, batches, policies):
        timing.on_cores(1, part)
    short, long = (timing.on_cores(1, peak_memory, horizon) for horizon in (4000, 40_000))
    timing.print_target("peak memory at ten times the horizon", long / short, most=1.1)
