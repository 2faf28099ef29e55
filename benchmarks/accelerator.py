"""Both GPU drivers beside a plain `vmap` of `scan` and the CPU, on ten Bernoulli arms.

The targets are for one H100.
"""

import functools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np
import plain
import timing

import jaxbandit as jb

MEANS = np.linspace(0.05, 0.95, 10)
MOST_PLAIN_PULLS = 10**9  # it holds a key for each
MOST_CPU_PULLS = 10**8


def scanned(study: Callable[..., Any]) -> Any:
    with mock.patch("jaxbandit._engine.drivers.mosaic.supports", return_value=False):
        return study(device="gpu")


def compare(policy: jb.policies.Policy, horizon: int, runs: int, least: float) -> None:
    name, pulls = type(policy).__name__, runs * horizon
    print(f"{name}, {runs:,} runs of {horizon:,} steps")
    study = functools.partial(jb.simulate, jb.bandits.Bernoulli(MEANS), policy, horizon, runs)
    contenders = {"gpu": lambda: study(device="gpu"), "scanned": lambda: scanned(study)}
    if pulls <= MOST_PLAIN_PULLS:
        index = getattr(plain, name.lower())
        contenders["plain"] = plain.simulation(index, MEANS, horizon, runs, name == "Thompson")
    if pulls <= MOST_CPU_PULLS:
        contenders["cpu"] = lambda: study(device="cpu")
    timings = timing.race(contenders, rounds=2)
    speeds = timing.print_speeds(timings, dict.fromkeys(timings, pulls / 1e6), "M pulls/s")
    driver = study(device="gpu").driver.item()
    timing.print_target(f"M pulls/s, {driver}", speeds["gpu"], least)


def main_job() -> None:
    print("compare on five headlines, from a cold start")
    table = Path(__file__).parents[1] / "examples" / "headlines.csv"
    options = "--arm headline --successes clicks --trials impressions --horizon 100000 --runs 2048"
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "compare.nc"
        seconds = timing.cold_start("compare", table, *options.split(), "--out", saved)
        print(jb.load(saved).data[["device", "driver"]].to_pandas())
    timing.print_target("seconds", seconds, most=20)


if __name__ == "__main__":
    timing.print_machine()
    if jax.default_backend() != "gpu":
        sys.exit("JAX finds no GPU. Install the `cuda` extra.")
    main_job()  # first, while this process holds none of the GPU's memory
    print(f"On {len(jax.local_devices())} × {jax.local_devices()[0].device_kind}")
    compare(jb.policies.UCB1(), 10_000, 4096, least=2000)
    compare(jb.policies.UCB1(), 10_000, 2**20, least=40_000)
    compare(jb.policies.KLUCB(), 5000, 65_536, least=10_000)
    compare(jb.policies.Thompson(), 5000, 65_536, least=3000)
