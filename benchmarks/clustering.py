"""Speed and memory of `clustering.simulate`. An argument, such as 0.05, scales the runs."""

import resource
import sys

import clustering_plain as plain
import timing

from jaxbandit import clustering


def speed(scale: float) -> None:
    print("One core, n=1000, K=4, d=20")
    far, near = (clustering.GaussianArms.simplex(1000, 4, 20, s) for s in (3.0, 1.1))
    for arms, procedure, loop, options, runs in [
        (
            far,
            clustering.Representatives,
            plain.representatives,
            {"separation": 3.0, "delta": 0.05},
            4096,
        ),
        (near, clustering.AdaptiveMargin, plain.adaptive, {"budget": 3000}, 128),
    ]:
        _race(arms, procedure(4, **options), loop, options, max(int(runs * scale), 1))


def _race(arms, procedure, loop, options, runs: int) -> None:
    name, errors = type(procedure).__name__, {}

    def ours() -> None:
        errors["ours"] = float(
            clustering.simulate(arms, procedure, runs, progress=False).error.mean()
        )

    def theirs() -> None:
        errors["plain"] = plain.simulate(arms, loop, runs, **options)

    timings = timing.race({name: ours, "plain NumPy": theirs}, rounds=2)
    fast, slow = timing.print_speeds(timings, dict.fromkeys(timings, runs), "runs/s").values()
    print(f"  mean errors: {errors['ours']:.2%}, and {errors['plain']:.2%} for plain NumPy")
    timing.print_target(f"{name} / plain NumPy", fast / slow, least=3)


def memory(scale: float) -> None:
    runs = max(int(1000 * scale), 1)
    print(f"AdaptiveMargin, {runs:,} runs at n=300, d=1000")
    arms = clustering.GaussianArms.simplex(300, 3, 1000, 1.5)
    clustering.simulate(arms, clustering.AdaptiveMargin(3, 900), runs, progress=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    timing.print_target("peak memory, GB", peak, most=2)


if __name__ == "__main__":
    share = float(sys.argv[1]) if sys.argv[1:] else 1.0
    timing.print_machine()
    timing.on_cores(1, speed, share)
    timing.on_cores(len(timing.cores()), memory, share)
