"""Run in another package's environment: prints each policy's regret and speed as JSON."""

import contextlib
import json
import sys
import time

import numpy as np

MEANS = np.arange(1, 10) / 10
HORIZON, RUNS = 2000, 40
P1 = np.array([[3, 5, 9], [3, 2, 9], [3, 2, 1], [7, 2, 1], [7, 5, 1]]) / 10
GLR_RUNS = PLAYERS_RUNS = 8
PLAYERS = 6
D1 = np.array([[5, 0, 0, 0, 0], [3, 6, 0, 0, 0], [3, 0, 6, 0, 0], [1, -5, -5, 5, 5]]) / 10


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


def glr_on_p1() -> list[float]:
    """SMPyBandits' GLR-klUCB with local restarts, tuned as `GLRKLUCB.tuned` is."""
    from SMPyBandits.Policies import BernoulliGLR_IndexPolicy, klUCB

    rng, regrets, horizon = np.random.default_rng(0), [], 1000 * len(P1)
    for _ in range(GLR_RUNS):
        policy = BernoulliGLR_IndexPolicy(
            3,
            horizon=horizon,
            policy=klUCB,
            per_arm_restart=True,
            delta=(12 * horizon) ** -0.5,
            alpha0=0.05 * (12 * np.log(horizon) / horizon) ** 0.5,
            lazy_detect_change_only_x_steps=10,
            lazy_try_value_s_only_x_steps=10,
        )
        policy.startGame()
        regrets.append(0.0)
        for means, luck in zip(P1.repeat(1000, axis=0), rng.random(horizon), strict=True):
            arm = policy.choice()
            policy.getReward(arm, float(luck < means[arm]))
            regrets[-1] += means.max() - means[arm]
    return regrets


def musical_chairs() -> list[float]:
    """SMPyBandits' MCTopM with UCB1, driven directly, without its evaluator's bookkeeping."""
    from SMPyBandits.Policies import UCB
    from SMPyBandits.PoliciesMultiPlayers import MCTopM

    rng, regrets = np.random.default_rng(0), []
    for _ in range(PLAYERS_RUNS):
        players = MCTopM(PLAYERS, len(MEANS), UCB).children
        for player in players:
            player.startGame()
        regrets.append(HORIZON * MEANS[-PLAYERS:].sum())
        for rewards in (rng.random((HORIZON, len(MEANS))) < MEANS).astype(float):
            arms = [player.choice() for player in players]
            for player, arm in zip(players, arms, strict=True):
                if arms.count(arm) > 1:
                    player.handleCollision(arm, rewards[arm])
                else:
                    player.getReward(arm, rewards[arm])
                    regrets[-1] -= MEANS[arm]
    return regrets


def linucb_on_d1() -> tuple[float, float, float]:
    """pymab's Rust backend is its quickest, but cannot draw D1's contexts. So the regret is from
    its policy in a loop, and the speed from that backend, on Gaussian contexts of the same size.
    """
    import pymab

    rng, regrets = np.random.default_rng(0), np.zeros(RUNS)
    for run in range(RUNS):
        policy = pymab.policies.LinUCBPolicy(n_arms=4, n_features=5)
        for z in rng.normal(size=(HORIZON, 4)):
            context = np.tile(np.append(1, z / np.linalg.norm(z)), (4, 1))
            arm, means = policy.select_action(context=context, rng=rng), D1 @ context[0]
            policy.update(action=arm, reward=rng.normal(means[arm], 0.5), context=context)
            regrets[run] += means.max() - means[arm]
    began = time.perf_counter()
    pymab.Experiment(
        environment=pymab.LinearContextualEnvironment(D1, pymab.GaussianContextProvider(4, 5)),
        policies={"LinUCB": pymab.policies.LinUCBPolicy(n_arms=4, n_features=5)},
        config=pymab.ExperimentConfig(HORIZON, RUNS, seed=0, backend="rust"),
    ).run()
    speed = RUNS * HORIZON / (time.perf_counter() - began)
    return regrets.mean(), regrets.std(ddof=1) / RUNS**0.5, speed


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
        if run is smpybandits:
            began, regrets = time.perf_counter(), glr_on_p1()
            speed = GLR_RUNS * 1000 * len(P1) / (time.perf_counter() - began)
            report["GLRKLUCB"] = np.mean(regrets), np.std(regrets, ddof=1) / GLR_RUNS**0.5, speed
            __import__("SMPyBandits.PoliciesMultiPlayers")
            began, regrets = time.perf_counter(), musical_chairs()
            speed = PLAYERS_RUNS * HORIZON / (time.perf_counter() - began)
            report["MCTopM"] = np.mean(regrets), np.std(regrets, ddof=1) / PLAYERS_RUNS**0.5, speed
        else:
            report["LinUCB"] = linucb_on_d1()
    print(json.dumps(report))
