"""jaxbandit beside a plain `vmap` of `scan` on an accelerator, on ten Bernoulli arms."""

import functools

import jax
import numpy as np
import plain
import timing

import jaxbandit as jb

MEANS = np.linspace(0.05, 0.95, 10)


def compare(policy: jb.policies.Policy, index: plain.Index, horizon: int, runs: int) -> None:
    print(f"{type(policy).__name__}, {runs:,} runs of {horizon:,} steps")
    ours = functools.partial(jb.simulate, jb.bandits.Bernoulli(MEANS), policy, horizon, runs)
    theirs = plain.simulation(index, MEANS, horizon, runs, random=index is plain.thompson)
    timings = timing.race({"jaxbandit": ours, "plain": theirs}, rounds=1)
    timing.print_speeds(timings, dict.fromkeys(timings, runs * horizon / 1e6), "M pulls/s")


if __name__ == "__main__":
    timing.print_machine()
    print(f"On {len(jax.local_devices())} × {jax.local_devices()[0].device_kind}")
    for runs in (4096, 65_536, 262_144):
        compare(jb.policies.UCB1(), plain.ucb1, 10_000, runs)
    compare(jb.policies.KLUCB(), plain.klucb, 2000, 65_536)
    compare(jb.policies.Thompson(), plain.thompson, 500, 65_536)
    print("UCB1, 16,384 runs leaping to 1e7")
    study = functools.partial(
        jb.simulate, jb.bandits.Bernoulli(MEANS), jb.policies.UCB1(), 10**7, 16_384
    )
    timings = timing.race({"jaxbandit": functools.partial(study, method="leap")}, rounds=1)
    timing.print_speeds(timings, {"jaxbandit": 16_384 * 10}, "M pulls/s")
