"""Leaping against stepping, for the most part on ten Bernoulli arms from 0.05 to 0.95."""

import functools
import itertools

import numpy as np
import timing

import jaxbandit as jb
from jaxbandit._studies.regret.methods import job_for
from jaxbandit._studies.regret.study import Study

MEANS = np.linspace(0.05, 0.95, 10)


def study(
    means: np.ndarray, horizon: int, runs: int, method: str, policy: str = "UCB1"
) -> functools.partial:
    bandit, chosen = jb.bandits.Bernoulli(means), getattr(jb.policies, policy)()
    return functools.partial(
        jb.simulate, bandit, chosen, horizon, runs, method=method, progress=False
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


def in_steps(policy: str, means: np.ndarray, horizon: int, runs: int) -> float:
    """The number of steps that take as long as leaping to the horizon."""
    steps = 200_000 // len(means)
    calls = study(means, horizon, runs, "leap", policy), study(means, steps, 256, "step", policy)
    leapt, stepped = timing.race(dict(zip("ab", calls, strict=True)), rounds=1).values()
    print(
        f"{policy} on {len(means)} arms to {horizon:.0e}: {leapt.seconds / runs * 1e3:.1f} ms a run"
    )
    return leapt.seconds / runs / (stepped.seconds / 256 / steps)


def other_policies() -> None:
    timing.print_target("its time, in steps", in_steps("Thompson", MEANS, 10**9, 256), most=50_000)
    many = np.array([0.5] + [0.4] * 99)
    timing.print_target("its time, in steps", in_steps("Thompson", many, 10**7, 64), most=10**6)
    print(f"  its time, in steps: {in_steps('IMED', MEANS, 10**9, 64):,.0f}")


def close_arms() -> None:
    for policy, gap in itertools.product(("UCB1", "IMED", "Thompson"), (0, 0.03, 0.1, 0.3, 0.6)):
        means = np.array([0.7, 0.7 - gap, 0.1])
        auto, step = (study(means, 300_000, 256, method, policy) for method in ("auto", "step"))
        bandit, chosen, horizon, _ = auto.args
        if job_for(chosen, Study.checked(bandit, [chosen], horizon, None), "auto").method == "step":
            print(f"  {policy} steps at a gap of {gap}")
            continue
        timings = timing.race({"auto": auto, "step": step}, 1)
        ratio = timings["auto"].seconds / timings["step"].seconds
        timing.print_target(f"{policy}: auto / stepping, at a gap of {gap}", ratio, most=1)


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(len(timing.cores()), long_horizons)
    timing.on_cores(1, other_policies)
    timing.on_cores(1, close_arms)
