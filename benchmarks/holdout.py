"""The hold-out study against plain NumPy, on one core: python benchmarks/holdout.py [RUNS]."""

import sys
from functools import partial

import numpy as np
import timing

from jaxbandit import holdout

GRID = holdout.Thresholds(np.linspace(0, 1, 11), margin=0.5)


def point_by_point(n: int, runs: int) -> float:
    rng, thresholds, total = np.random.default_rng(0), np.array(GRID.thresholds), 0.0
    excess = GRID.excess_risks
    for _ in range(runs):
        x = rng.random((n, 1))
        y = (x > 0.5) ^ (rng.random((n, 1)) < (1 - GRID.margin) / 2)
        total += excess[((x > thresholds) != y).sum(axis=0).argmin()]
    return total / runs


def measure(runs: int) -> None:
    few = max(runs // 100, 1)
    matrix = holdout.Resampled(np.random.default_rng(0).random((2000, 40)) < 0.2)
    studies = {f"Thresholds, n = {n:,}": (GRID, n, runs) for n in (100, 10**4, 10**8, 10**12)}
    studies["Resampled 2,000 × 40, n = 1,000"] = matrix, 1000, max(runs // 10, 1)
    studies["Resampled 2,000 × 40, n = 10⁹"] = matrix, 10**9, few
    calls = {name: partial(holdout.simulate, *study) for name, study in studies.items()}
    work = {name: study[-1] / 1e3 for name, study in studies.items()}
    plain = "NumPy, point by point, n = 10,000"
    calls[plain], work[plain] = partial(point_by_point, 10**4, few), few / 1e3
    speeds = timing.print_speeds(timing.race(calls, rounds=3), work, "thousand runs/s")
    growth = speeds["Thresholds, n = 10,000"] / speeds[f"Thresholds, n = {10**12:,}"]
    timing.print_target("Cost at n = 10¹² over that at 10⁴", growth, most=1.5)


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(1, measure, int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
