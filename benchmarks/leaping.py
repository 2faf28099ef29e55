"""Leaping against stepping, for UCB1 on ten Bernoulli arms from 0.05 to 0.95, on all the cores."""

import functools
import itertools

import numpy as np
import timing

import jaxbandit as jb

MEANS = np.linspace(0.05, 0.95, 10)


def study(means: np.ndarray, horizon: int, runs: int, method: str) -> functools.partial:
    bandit, policy = jb.bandits.Bernoulli(means), jb.policies.UCB1()
    return functools.partial(
        jb.simulate, bandit, policy, horizon, runs, method=method, progress=False
    )


def long_horizons() -> None:
    cores = len(timing.cores())
    # Stepping costs the same for each pull, so it is timed at a horizon that it can reach.
    sizes = {"stepping": (10**5, 1024 * cores, "step")}
    sizes |= {f"leaping to 1e{power}": (10**power, 64 * cores, "leap") for power in (7, 8, 9, 10)}
    timings = timing.race({name: study(MEANS, *size) for name, size in sizes.items()}, rounds=1)
    work = {name: horizon * runs / 1e6 for name, (horizon, runs, _) in sizes.items()}
    speeds = timing.print_speeds(timings, work, "M pulls/s")
    timing.print_target(
        "leaping to 1e9 / stepping", speeds["leaping to 1e9"] / speeds["stepping"], least=50
    )
    for shorter, longer in itertools.pairwise(list(sizes)[1:]):
        timing.print_target(
            f"time of {longer} / the one before",
            timings[longer].seconds / timings[shorter].seconds,
            most=2,
        )


def close_arms() -> None:
    for gap in (0, 0.01, 0.1, 0.3, 0.5):
        means = np.array([0.7, 0.7 - gap, 0.1])
        timings = timing.race(
            {method: study(means, 10**6, 512, method) for method in ("auto", "step")}, 1
        )
        ratio = timings["auto"].seconds / timings["step"].seconds
        timing.print_target(f"time of auto / stepping, at a gap of {gap}", ratio, most=1.5)


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(len(timing.cores()), long_horizons)
    timing.on_cores(len(timing.cores()), close_arms)
