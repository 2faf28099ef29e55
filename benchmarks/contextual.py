"""Contextual policies, logs and tuning, on one core. other_packages.py has LinUCB beside pymab."""

import functools
import resource
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import timing
from rivals.drive import D1, HORIZON

import jaxbandit as jb
from jaxbandit import contextual

RUNS = 1024


def context(key: jax.Array) -> jax.Array:
    z = jax.random.normal(key, (4,))
    return jnp.append(1, z / jnp.linalg.norm(z))


def plain_linucb(width: int) -> Callable[[], float]:
    """`vmap` of `scan` in float32, with Sherman and Morrison's update. It keeps no curve."""

    def step(state: Any, key: jax.Array) -> Any:
        (inverses, sums, regret), (for_context, for_reward) = state, jax.random.split(key)
        x = context(for_context)
        gains, means = inverses @ x, D1 @ x
        arm = jnp.argmax((gains * sums).sum(axis=1) + jnp.sqrt(gains @ x))
        reward, gain = means[arm] + 0.5 * jax.random.normal(for_reward), gains[arm]
        inverses = inverses.at[arm].add(-jnp.outer(gain, gain) / (1 + gain @ x))
        return (inverses, sums.at[arm].add(reward * x), regret + means.max() - means[arm]), None

    def one_run(key: jax.Array) -> jax.Array:
        first = jnp.tile(jnp.eye(5), (4, 1, 1)), jnp.zeros((4, 5)), 0.0
        return jax.lax.scan(step, first, jax.random.split(key, HORIZON))[0][2]

    all_runs = jax.jit(jax.vmap(one_run))
    keys = jax.random.split(jax.random.key(0), (RUNS // width, width))
    return lambda: float(np.mean([all_runs(each) for each in keys]))


def rounds() -> None:
    study = functools.partial(jb.simulate, contextual.Disjoint(D1, intercept=True), horizon=HORIZON)
    policies = contextual.LinUCB(), contextual.OFUL(), contextual.LinTS(), contextual.SquareCB()
    runs = {type(policy).__name__: RUNS for policy in policies}
    calls = {type(p).__name__: functools.partial(study, p, runs=RUNS) for p in policies}
    own, own_world = "LinUCB, on contexts from a user's function", contextual.Disjoint(D1, context)
    runs[own], calls[own] = RUNS, lambda: jb.simulate(own_world, policies[0], HORIZON, RUNS)
    for width in (128, RUNS):
        runs[f"plain, {width} wide"], calls[f"plain, {width} wide"] = RUNS, plain_linucb(width)
    runs["Neural"], calls["Neural"] = 8, functools.partial(study, contextual.Neural(), runs=8)
    work = {name: count * HORIZON / 1e6 for name, count in runs.items()}
    speeds = timing.print_speeds(timing.race(calls), work, "M rounds/s")
    plain = max(speed for name, speed in speeds.items() if name.startswith("plain"))
    timing.print_target("LinUCB on D1 / plain", speeds["LinUCB"] / plain, least=2)
    timing.print_target("and with a user's function", speeds[own] / plain, least=2)


def digits() -> None:
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    world = contextual.Labelled(np.column_stack([np.ones(len(labels)), pixels / 16]), labels)
    began = time.perf_counter()
    row = jb.simulate(world, contextual.LinUCB(), HORIZON, 1000).summary().iloc[0]
    print(
        f"  Digits: regret {row.regret:.1f} ± {row.se:.1f} in {time.perf_counter() - began:.0f} s"
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    timing.print_target("GB for 1,000 runs of LinUCB on Digits", peak, most=2)


def logs() -> None:
    def read(path: Path) -> contextual.Log:
        return contextual.Log(path, "arm", "click", "p", context=["age", "device"])

    rng, calls = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as folder:
        for rows in (10**5, 10**6):
            columns = {"arm": rng.integers(10, size=rows), "click": 1 * (rng.random(rows) < 0.1)}
            columns |= {"age": rng.integers(18, 90, rows), "device": rng.choice([*"abc"], rows)}
            path = Path(folder) / f"{rows}.csv"
            pd.DataFrame(columns).assign(p=0.1).to_csv(path, index=False)
            calls[f"read and evaluate {rows}"] = lambda path=path: read(path).evaluate(0)
            calls[f"replay {rows}"] = functools.partial(read(path).replay, jb.policies.UCB1(), 64)
        times = {name: each.seconds for name, each in timing.race(calls, rounds=3).items()}
    for what in ("read and evaluate", "replay"):
        print(f"  {what} a million rows: {times[f'{what} 1000000']:.1f} s")
        ratio = times[f"{what} 1000000"] / times[f"{what} 100000"]
        timing.print_target(f"{what}: ten times the rows", ratio, most=12)


def wide_log() -> None:
    """A thousand arms and a context of a thousand levels, beside ten of each."""

    def evaluate(levels: int) -> None:
        rng, rows = np.random.default_rng(0), 50_000
        arms, shops = rng.integers(levels, size=(2, rows))
        frame = pd.DataFrame({"arm": arms, "shop": shops, "click": rng.random(rows) < 0.1})
        log = contextual.Log(frame, "arm", "click", uniform=True, context="shop", categories="shop")
        log.evaluate(np.full(levels, 1 / levels))

    calls = {levels: functools.partial(evaluate, levels) for levels in (10, 1000)}
    narrow, wide = (each.seconds for each in timing.race(calls, rounds=3).values())
    print(f"  evaluate 50,000 rows, with 1,000 arms and 1,000 levels: {wide:.1f} s")
    timing.print_target("a hundred times the arms and the levels", wide / narrow, most=30)


def tuning() -> None:
    warnings.simplefilter("ignore")
    bandit, policy = jb.bandits.Bernoulli([0.6, 0.5, 0.3]), jb.policies.Softmax()
    calls = {
        "tune": lambda: jb.tune(bandit, policy, 1000, ["temperature"]),
        "simulate": lambda: jb.simulate(bandit, policy, 1000, 80 * 256),
    }
    timing.print_speeds(timing.race(calls, rounds=2), dict.fromkeys(calls, 20.48), "M pulls/s")


if __name__ == "__main__":
    timing.print_machine()
    for part in (rounds, digits, logs, wide_log, tuning):
        timing.on_cores(1, part)
