"""An adaptive trial of four arms and six looks, beside the tests' vectorised NumPy twin."""

import resource
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import timing

import jaxbandit as jb
from jaxbandit.experiments import Design, even_looks, simulate

RATES = np.array([0.3, 0.3, 0.35, 0.5])
RUNS, TWINS_RUNS = 10_240, 1024


def design(size: int) -> Design:
    return Design(even_looks(size, 6), floor=0.1, stop=0.99, drop=0.01)


def measure() -> None:
    twin = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "experiments" / "twin.py"))
    rng, equal = np.random.default_rng(0), jb.bandits.Bernoulli([0.3] * 4)
    revenue = jb.bandits.Empirical((rng.random((4, 20_000)) < 0.03) * rng.lognormal(3, 1, 20_000))
    calls = {
        "600 patients": partial(simulate, jb.bandits.Bernoulli(RATES), design(600), RUNS),
        "600, equal arms": partial(simulate, equal, design(600), RUNS),
        "10¹², equal arms": partial(simulate, equal, design(10**12), RUNS),
        "100,000 visitors' revenue": partial(simulate, revenue, design(10**5), RUNS),
        "NumPy": partial(twin["simulate"], twin["coins"](RATES), 4, design(600), TWINS_RUNS, 2),
    }
    work = dict.fromkeys(calls, RUNS / 1e3) | {"NumPy": TWINS_RUNS / 1e3}
    ours, small, large, _, plain = timing.print_speeds(
        timing.race(calls, rounds=3), work, "thousand runs/s"
    ).values()
    timing.print_target("ms for a run", 1 / ours, most=0.2)
    timing.print_target("speed / NumPy's", ours / plain, least=1)
    timing.print_target("time at 10¹² / at 600", small / large, most=1.2)


def peak_memory(size: int) -> int:
    simulate(jb.bandits.Bernoulli(RATES), design(size), RUNS)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(1, measure)
    small, large = (timing.on_cores(1, peak_memory, size) for size in (600, 10**12))
    timing.print_target("peak memory at 10¹² / at 600", large / small, most=1.1)
