"""How UCB1's stepping scales with runs, horizon and arms, and with the law of the rewards."""

import functools

import numpy as np
import timing

import jaxbandit as jb


def study(law: str, arms: int, horizon: int, runs: int) -> functools.partial:
    means = np.linspace(0.05, 0.95, arms)
    bandit = {
        "Bernoulli": jb.bandits.Bernoulli(means),
        "Gaussian": jb.bandits.Gaussian(means),
        "Empirical": jb.bandits.Empirical(np.random.default_rng(0).normal(means, 1, (100, arms)).T),
    }[law]
    return functools.partial(jb.simulate, bandit, jb.policies.UCB1(), horizon, runs, method="step")


def one_core() -> None:
    sizes = {
        "the usual size": ("Bernoulli", 10, 10_000, 512),
        "ten times the runs": ("Bernoulli", 10, 10_000, 5120),
        "ten times the horizon": ("Bernoulli", 10, 100_000, 512),
        "ten times the arms": ("Bernoulli", 100, 10_000, 512),
        "2 arms": ("Bernoulli", 2, 10_000, 2048),
        "1,000 arms": ("Bernoulli", 1000, 10_000, 64),
        "Gaussian rewards": ("Gaussian", 10, 10_000, 2048),
        "empirical rewards": ("Empirical", 10, 10_000, 2048),
    }
    timings = timing.race({name: study(*size) for name, size in sizes.items()}, rounds=3)
    timing.print_speeds(
        timings, {name: n * runs / 1e6 for name, (*_, n, runs) in sizes.items()}, "M pulls/s"
    )
    for name in list(sizes)[1:4]:
        timing.print_target(
            f"time at {name}", timings[name].seconds / timings["the usual size"].seconds, most=12
        )


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(1, one_core)
