"""The nearest mean through `classification.simulate`, beside whole samples in NumPy."""

import functools

import numpy as np
import timing

from jaxbandit.classification import Mixture, NearestMean, simulate

GROUPS = 4


def ours(dim: int, n_train: int, runs: int) -> None:
    simulate(Mixture.simplex(GROUPS, dim, 1.5), NearestMean(), n_train, runs, progress=False)


def whole_samples(dim: int, n_train: int, runs: int) -> float:
    """Draws every training point, and one new point of each class."""
    rng, centers = np.random.default_rng(0), Mixture.simplex(GROUPS, dim, 1.5).centers
    means = centers + rng.standard_normal((runs, n_train // GROUPS, GROUPS, dim)).mean(axis=1)
    new = centers + rng.standard_normal((runs, GROUPS, dim))
    nearest = ((new[:, :, None] - means[:, None]) ** 2).sum(axis=-1).argmin(axis=-1)
    return float((nearest != np.arange(GROUPS)).mean())


def one_core(runs: int = 65_536) -> None:
    print(f"One core, {GROUPS} classes")
    cases = {
        "d=20, n_train=100": (ours, 20, 100, runs),
        "d=20, n_train=1e9": (ours, 20, 10**9, runs),
        "d=10,000, n_train=100": (ours, 10_000, 100, runs),
        "whole samples in NumPy, d=20, n_train=100": (whole_samples, 20, 100, runs // 8),
    }
    timings = timing.race({name: functools.partial(*case) for name, case in cases.items()})
    work = {name: case[-1] / 1e3 for name, case in cases.items()}
    small, large, *_ = timing.print_speeds(timings, work, "k runs/s").values()
    timing.print_target("time at n_train=1e9 / at 100", small / large, most=1.2)


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(1, one_core)
