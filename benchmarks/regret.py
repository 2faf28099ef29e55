"""UCB1 on ten Bernoulli arms, through the public `simulate`."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
import plain
import timing

import jaxbandit as jb

MEANS = np.linspace(0.05, 0.95, 10)
HORIZON = 10_000
RUNS = 4096
VECTORISED = Path(__file__).parents[2] / "shared" / "prototypes" / "ucb1_vectorised.c"


class OwnUCB(jb.policies.IndexPolicy):
    c: float = 2.0

    def index(self, stats: jb.policies.Stats) -> Any:
        return stats.means + jnp.sqrt(self.c * jnp.log(stats.t) / stats.counts)


def simulate(policy: jb.policies.Policy, runs: int = RUNS) -> None:
    jb.simulate(jb.bandits.Bernoulli(MEANS), policy, HORIZON, runs, method="step", progress=False)


def one_core() -> None:
    print("One core")
    contenders = {
        "UCB1": (RUNS, lambda: simulate(jb.policies.UCB1())),
        "a user's IndexPolicy": (RUNS, lambda: simulate(OwnUCB())),
        "plain, 256 runs": (256, plain.simulation(plain.ucb1, MEANS, HORIZON, 256)),
        "plain, 2048 runs": (2048, plain.simulation(plain.ucb1, MEANS, HORIZON, 2048)),
    }
    if shutil.which("cc"):
        in_c = timing.c_function("ucb1.c", "ucb1")
        contenders["scalar C loop"] = 2048, functools.partial(in_c, HORIZON, 2048)
    timings = timing.race({name: call for name, (_, call) in contenders.items()})
    work = {name: runs * HORIZON / 1e6 for name, (runs, _) in contenders.items()}
    ours, own, narrow, wide, *others = timing.print_speeds(timings, work, "M pulls/s").values()
    timing.print_target("UCB1 / the faster plain vmap of scan", ours / max(narrow, wide), least=4)
    timing.print_target("a user's IndexPolicy / UCB1", own / ours, least=0.9)
    for speed in others:
        timing.print_target("UCB1 / scalar C loop", ours / speed, least=1.5)


def against_vectorised_c() -> None:
    """That program keeps no curves and breaks no ties. It times itself."""
    if not (shutil.which("cc") and VECTORISED.exists()):
        return
    with tempfile.TemporaryDirectory() as folder:
        program, speeds = Path(folder, "ucb1"), []
        options = "-O3", "-march=native", "-mprefer-vector-width=512", "-ffast-math"
        subprocess.run(["cc", *options, VECTORISED, "-lm", "-o", program], check=True)
        timings = timing.race(
            {
                "UCB1": lambda: simulate(jb.policies.UCB1()),
                "C": lambda: speeds.append(float(subprocess.check_output(program).split()[0])),
            }
        )
    ours = RUNS * HORIZON / 1e6 / timings["UCB1"].seconds
    timing.print_target("UCB1 / a vectorised C loop", ours / max(speeds), least=0.6)


def two_cores() -> None:
    print("One core against two")
    both = timing.cores()

    def on(allowed: list[int]) -> None:
        timing.pin(allowed)
        simulate(jb.policies.UCB1(), 2 * RUNS)

    timings = timing.race({"two cores": lambda: on(both), "one core": lambda: on(both[:1])})
    work = dict.fromkeys(timings, 2 * RUNS * HORIZON / 1e6)
    two, one = timing.print_speeds(timings, work, "M pulls/s").values()
    timing.print_target("two cores / one core", two / one, least=1.6)


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(1, one_core)
    timing.on_cores(1, against_vectorised_c)
    if timing.has_avx512():
        print("With AVX2 only")
        timing.on_cores(1, one_core, isa="AVX2")
    if len(timing.cores()) > 1:
        timing.on_cores(2, two_cores)
