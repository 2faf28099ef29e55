"""Best-arm identification on one core: the cost of a pull, of a batch, and of a high cap."""

import functools
import resource
import shutil

import numpy as np
import timing

import jaxbandit as jb
from jaxbandit import identification

ARMS = jb.bandits.Bernoulli([0.3, 0.21, 0.2, 0.19, 0.18])
RULE = {"delta": 0.1, "stopping": "heuristic"}
RUNS = 4096


def pulls_used(
    procedure: identification.Procedure,
    bandit: jb.bandits.Bandit = ARMS,
    runs: int = RUNS,
    cap: int | None = None,
) -> np.ndarray:
    result = identification.simulate(bandit, procedure, runs, cap=cap, progress=False)
    return result.pulls_used.values[0]


def against_c() -> None:
    if not shutil.which("cc"):
        return
    for kind, name in [
        (identification.TopTwo, "top_two"),
        (identification.TrackAndStop, "track_and_stop"),
    ]:
        ours = functools.partial(pulls_used, kind(**RULE))
        theirs = functools.partial(timing.c_function("identification.c", name), RUNS)
        timings = timing.race({kind.__name__: ours, "scalar C loop": theirs}, rounds=3)
        means = [ours().mean(), theirs()]
        print(f"{kind.__name__}: a mean of {means[0]:,.0f} pulls, and {means[1]:,.0f} in C")
        work = {name: RUNS * mean / 1e6 for name, mean in zip(timings, means, strict=True)}
        speed, in_c = timing.print_speeds(timings, work, "M pulls/s").values()
        timing.print_target(f"{kind.__name__} / scalar C loop", speed / in_c, least=2)


def every_procedure() -> None:
    print("The others")
    chosen = {
        "RoundRobin": identification.RoundRobin(**RULE),
        "TopTwo, Thompson's leader": identification.TopTwo(**RULE, leader="thompson"),
        "TopTwo, epsilon = 0.05": identification.TopTwo(**RULE, epsilon=0.05),
        "LUCB": identification.LUCB(**RULE),
        "SuccessiveRejects": identification.SuccessiveRejects(2000),
        "SequentialHalving": identification.SequentialHalving(2000),
        "UCBE": identification.UCBE(2000, 5.0),
        "APT": identification.APT(2000, 0.25),
    }
    calls = {name: functools.partial(pulls_used, each) for name, each in chosen.items()}
    timings = timing.race(calls, rounds=1)
    work = {name: call().sum() / 1e6 for name, call in calls.items()}
    timing.print_speeds(timings, work, "M pulls/s")


def slowest_run() -> None:
    """The same kernel, on runs that all reach the cap, gives the cost of a pull with no idling."""
    procedure = identification.TrackAndStop(**RULE)
    used = pulls_used(procedure)
    level = int(used.mean())
    endless = identification.TrackAndStop(delta=1e-300, stopping="heuristic")
    print(f"A batch whose slowest run takes {used.max() / used.mean():.1f} times the mean")
    timings = timing.race(
        {
            "as they come": lambda: pulls_used(procedure),
            "all of the mean length": lambda: pulls_used(endless, cap=level),
        },
        rounds=3,
    )
    uneven, even = (each.seconds for each in timings.values())
    timing.print_target("its time / that of runs of the mean length", uneven / even, most=2)
    changed = (pulls_used(procedure, runs=100) != used[:100]).sum()
    timing.print_target("runs that change with the batch", changed, most=0)


def many_arms() -> None:
    def study(n_arms: int) -> functools.partial:
        bandit = jb.bandits.Bernoulli(np.linspace(0.05, 0.95, n_arms))
        return functools.partial(
            pulls_used, identification.SuccessiveRejects(20 * n_arms), bandit, 256
        )

    print("SuccessiveRejects, with a budget of 20 pulls for each arm")
    timings = timing.race({f"{n:,} arms": study(n) for n in (1000, 10_000)}, rounds=2)
    work = {name: 20 * n * 256 / 1e6 for name, n in zip(timings, (1000, 10_000), strict=True)}
    timing.print_speeds(timings, work, "M pulls of the budget a second")
    few, many = (each.seconds for each in timings.values())
    timing.print_target("time at ten times the arms", many / few, most=12)


def peak_memory(cap: int) -> int:
    close = jb.bandits.Bernoulli([0.500001, 0.5])
    pulls_used(identification.TopTwo(delta=1e-6), close, 128, cap)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    timing.print_machine()
    for part in (against_c, every_procedure, slowest_run, many_arms):
        timing.on_cores(1, part)
    print("Runs that reach the cap")
    low, high = (timing.on_cores(1, peak_memory, cap) for cap in (10**3, 10**6))
    timing.print_target("peak memory, cap 10⁶ / cap 10³", high / low, most=1.1)
