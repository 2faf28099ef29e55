"""Memory, long logs and checkpoints."""

import resource
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import timing

import jaxbandit as jb

BANDIT = jb.bandits.Bernoulli(np.linspace(0.05, 0.95, 10))


def peak_gigabytes(horizon: int, runs: int) -> float:
    jb.simulate(BANDIT, jb.policies.UCB1(), horizon, runs, method="step", progress=False)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def long_log() -> None:
    rng, rows = np.random.default_rng(0), 10**7
    for kind, rewards in [
        ("0/1", rng.binomial(1, 0.02, rows)),
        ("real", rng.normal(50, 9, rows).round(4)),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "log.csv"
            arms = pd.Categorical.from_codes(
                rng.integers(0, 20, rows), [f"page {i}" for i in range(20)]
            )
            pd.DataFrame({"visit": np.arange(rows), "arm": arms, "x": rewards}).to_csv(
                path, index=False
            )
            contenders = {
                "ours": lambda path=path: jb.bandits.from_table(path, arm="arm", reward="x"),
                "pandas": lambda path=path: pd.read_csv(path),
            }
            ours, theirs = timing.race(contenders, rounds=2).values()
        timing.print_target(
            f"1e7 rows of {kind} rewards / read_csv", ours.seconds / theirs.seconds, most=2
        )


def checkpoints() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def study(kept: bool) -> None:
            place = tempfile.mkdtemp(dir=folder) if kept else None
            jb.simulate(
                BANDIT, jb.policies.UCB1(), 10_000, 16_384, checkpoint=place, progress=False
            )

        without, kept = timing.race(
            {"without": lambda: study(False), "with": lambda: study(True)}, 7
        ).values()
    timing.print_target(
        "time with checkpoints / without", kept.seconds / without.seconds, most=1.05
    )


if __name__ == "__main__":
    timing.print_machine()
    cores = len(timing.cores())
    usual, longer = (timing.on_cores(cores, peak_gigabytes, n, 1024) for n in (10**5, 10**6))
    timing.print_target("peak memory at ten times the horizon", longer / usual, most=1.1)
    timing.print_target(
        "GB for a million runs", timing.on_cores(cores, peak_gigabytes, 100, 10**6), most=1
    )
    timing.on_cores(cores, long_log)
    timing.on_cores(cores, checkpoints)
