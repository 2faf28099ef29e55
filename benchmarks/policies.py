"""Every policy's speed on one core, on ten Bernoulli arms, and two of them beside plain JAX."""

import functools

import numpy as np
import plain
import timing

import jaxbandit as jb
from jaxbandit._core.parameters import exported

MEANS = np.linspace(0.05, 0.95, 10)
HORIZON, RUNS = 2000, 512
SETTINGS = {"ETC": {"m": 50}, "Softmax": {"temperature": 0.1}}
ELSEWHERE = {
    "CountPending",
    "Floored",
    "RestartOracle",
    "SlidingWindowUCB",
    "DiscountedUCB",
    "Exp3S",
}
ELSEWHERE |= {"DiscountedThompson", "MonitoredUCB", "GLRKLUCB"}  # in changing.py


def study(policy: jb.policies.Policy, horizon: int = HORIZON) -> functools.partial:
    bandit = jb.bandits.Bernoulli(MEANS)
    return functools.partial(jb.simulate, bandit, policy, horizon, RUNS, method="step", times=[])


def against_plain() -> None:
    for policy, index, horizon, least in [
        (jb.policies.Thompson(), plain.thompson, 400, 10),
        (jb.policies.KLUCB(), plain.klucb, HORIZON, 5),
    ]:
        baseline = plain.simulation(index, MEANS, horizon, RUNS, random=index is plain.thompson)
        timings = timing.race({repr(policy): study(policy, horizon), "plain": baseline}, rounds=2)
        work = dict.fromkeys(timings, RUNS * horizon / 1e6)
        ours, theirs = timing.print_speeds(timings, work, "M pulls/s").values()
        timing.print_target(f"{type(policy).__name__} / plain vmap of scan", ours / theirs, least)


def every_policy() -> None:
    kinds = exported(jb.policies, jb.policies.Policy).items()
    chosen = {name: kind(**SETTINGS.get(name, {})) for name, kind in kinds if name not in ELSEWHERE}
    timings = timing.race({name: study(policy) for name, policy in chosen.items()}, 2)
    timing.print_speeds(timings, dict.fromkeys(timings, RUNS * HORIZON / 1e6), "M pulls/s")


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(1, against_plain)
    timing.on_cores(1, every_policy)
