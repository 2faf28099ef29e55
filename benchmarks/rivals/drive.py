"""Run in another package's environment: prints each policy's regret and speed as JSON."""

import contextlib
import json
import sys
import time

import numpy as np

MEANS = np.arange(1, 10) / 10
HORIZON, RUNS = 2000, 40


def smpybandits(name: str) -> list[float]:
    from SMPyBandits import Policies

    kind = {"UCB1": Policies.UCB, "KLUCB": Policies.klUCB, "Thompson": Policies.Thompson}[name]
    rng, regrets = np.random.default_rng(0), []
    np.random.seed(0)  # noqa: NPY002 - the package draws from the global generator
    for _ in range(RUNS):
        policy = kind(len(MEANS))
        policy.startGame()
        regrets.append(0.0)
        for luck in rng.random(HORIZON):
            arm = policy.choice()
            policy.getReward(arm, float(luck < MEANS[arm]))
            regrets[-1] += MEANS.max() - MEANS[arm]
    return regrets


def pymab(name: str) -> list[float]:
    from pymab import BanditEnvironment, Experiment, ExperimentConfig, distributions, policies

    policy = {
        "UCB1": policies.UCBPolicy(n_arms=len(MEANS)),
        # Its default adds 3 log log t to the exploration rate, and it wants a positive factor.
        "KLUCB": policies.KLUCBPolicy(n_arms=len(MEANS), c=1e-9),
        "Thompson": policies.BernoulliThompsonSamplingPolicy(n_arms=len(MEANS)),
    }[name]
    result = Experiment(
        environment=BanditEnvironment(means=MEANS, reward_model=distributions.BernoulliReward()),
        policies={name: policy},
        config=ExperimentConfig(horizon=HORIZON, n_replicates=RUNS, seed=0),
    ).run()
    return result.regret.sum(axis=1).ravel().tolist()


if __name__ == "__main__":
    report, run = {}, {"smpybandits": smpybandits, "pymab": pymab}[sys.argv[1]]
    with contextlib.redirect_stdout(sys.stderr):
        __import__({"smpybandits": "SMPyBandits.Policies"}.get(sys.argv[1], sys.argv[1]))
        for name in ("UCB1", "KLUCB", "Thompson"):
            began = time.perf_counter()
            regrets = run(name)
            speed = RUNS * HORIZON / (time.perf_counter() - began)
            report[name] = np.mean(regrets), np.std(regrets, ddof=1) / RUNS**0.5, speed
    print(json.dumps(report))
