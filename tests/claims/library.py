"""The claims of the library's results and live procedures."""

import numpy as np
import pandas as pd

import jaxbandit as jb
from jaxbandit import clustering, identification
from jaxbandit import policies as p
from jaxbandit.contextual import Log
from tests.claims.row import Claims
from tests.games.own import WINS, Always, AnyPair, Duels


def seed_from(rng):
    return int(rng.integers(2**31))


def regrets(bandit, policies, horizon=1000, runs=200):
    """Both policies have an exact regret."""

    def trial(rng):
        result = jb.simulate(bandit, policies, horizon, runs, seed=seed_from(rng), times=[])
        table = result.summary()
        found, (first, second) = result.compare(*table.index), table.exact
        return (
            not table.low.iloc[0] - 1e-6 <= first <= table.high.iloc[0] + 1e-6,
            not found.low - 1e-6 <= first - second <= found.high + 1e-6,
        )

    return trial


def duels(wins, horizon=20, runs=200):
    """A duel of any two arms costs the mean disadvantage, and one of the best costs nothing."""
    game, truth = Duels(np.array(wins)), horizon * (np.mean(wins[0]) - 0.5)
    agents = {"any": AnyPair(), "first": Always(lambda: (0, 0))}

    def trial(rng):
        result = jb.simulate(game, agents, horizon, runs, seed=seed_from(rng), times=[])
        row, found = result.summary().loc["any"], result.compare("any", "first")
        return not row.low <= truth <= row.high, not found.low <= truth <= found.high

    return trial


def finds_the_better(rng):
    bandit = jb.bandits.Gaussian([0.5, 0])
    result = jb.simulate(bandit, [p.ETC(10), p.Uniform()], 1000, 200, seed=seed_from(rng), times=[])
    table = result.summary()
    return table.high.iloc[0] < table.low.iloc[1], result.compare(*table.index).high < 0


REGRET = Claims(
    "simulate",
    {"The summary's interval": 0.05, "The comparison's interval": 0.05},
    {
        "frequent failures": regrets(jb.bandits.Gaussian([0.5, 0]), [p.ETC(10), p.ETC(30)]),
        "a few failures": regrets(jb.bandits.Gaussian([0.5, 0]), [p.ETC(40), p.ETC(60)], 10**5),
        "failures too rare to see": regrets(
            jb.bandits.Gaussian([0.5, 0]), [p.ETC(150), p.ETC(300)], 10**9
        ),
        "in other units": regrets(jb.bandits.Gaussian([1050, 1000], 100), [p.ETC(10), p.ETC(30)]),
        "mostly zeros": regrets(jb.bandits.Bernoulli([0.05, 0.01]), [p.ETC(100), p.ETC(200)]),
        "a game of duels": duels(WINS),
    },
    finds_the_better,
    quick_tries=60,
)


def replayed(policy, means, rows=2000):
    """Replay keeps about half of the rows, and so stands for that many steps of the policy."""
    truth = []

    def trial(rng):
        if not truth:
            played = jb.simulate(jb.bandits.Bernoulli(means), policy, rows // 2, 20_000, times=[])
            truth.append(max(means) - played.summary().regret.item() / (rows // 2))
        found = replay(rng, policy, means, rows)
        return (not found.low.item() <= truth[0] <= found.high.item(),)

    return trial


def replay(rng, policy, means, rows):
    arms = rng.integers(2, size=rows)
    frame = pd.DataFrame({"arm": arms, "click": 1 * (rng.random(rows) < np.take(means, arms))})
    return Log(frame, "arm", "click", uniform=True).replay(policy, runs=32).summary()


def replayed_by_user(rng):
    """Each of 100 users keeps one arm, and has a rate of her own. Both arms have a mean of ½."""
    users, rates = rng.integers(100, size=2000), rng.random(100)
    clicks = 1 * (rng.random(2000) < rates[users])
    frame = pd.DataFrame({"user_id": users, "arm": users % 2, "click": clicks})
    found = Log(frame, "arm", "click", uniform=True).replay(p.Thompson(), runs=32).summary()
    return (not found.low.item() <= 0.5 <= found.high.item(),)


REPLAY = Claims(
    "Log.replay",
    {"The interval": 0.05},
    {
        "ETC(20), which may commit wrongly": replayed(p.ETC(20), [0.5, 0.4]),
        "Greedy, which may lock in": replayed(p.Greedy(), [0.6, 0.3]),
        "Thompson": replayed(p.Thompson(), [0.5, 0.4]),
        "mostly zeros": replayed(p.ETC(20), [0.02, 0.01]),
        "grouped by user": replayed_by_user,
    },
    lambda rng: (replay(rng, p.Thompson(), [0.8, 0.2], 2000).low.item() > 0.5,),
    tries=400,
    quick_tries=30,
)


def identified(rng, means, noise, sigma):
    procedure = identification.TopTwo(family="gaussian", sigma=sigma)
    return identification.run(
        procedure, lambda arm: means[arm] + noise(rng), len(means), seed=seed_from(rng), cap=300
    )


def is_proved(run):
    return run.status is identification.Status.STOPPED and run.guarantee == "proved"


def wrongly_proved(means, noise, sigma):
    def trial(rng):
        run = identified(rng, means, noise, sigma)
        return (is_proved(run) and run.answer != np.argmax(means),)

    return trial


LIVE = Claims(
    "identification.run",
    {"The answer is proved": 0.05},
    {
        "the right sigma, in other units": wrongly_proved(
            [0, 10, 20], lambda rng: rng.normal(0, 10), 10
        ),
        "three times the noise of sigma": wrongly_proved(
            [0, 0.5, 1], lambda rng: rng.normal(0, 3), 1
        ),
        "ten times the noise of sigma": wrongly_proved(
            [0, 0.5, 1], lambda rng: rng.normal(0, 10), 1
        ),
        "skewed": wrongly_proved([0, 1, 2], lambda rng: rng.exponential(), 1),
    },
    lambda rng: (is_proved(identified(rng, [0, 5, 10], lambda rng: rng.normal(), 1)),),
    tries=400,
    quick_tries=40,
)


def certified(rng, noise, distance=4):
    """The shares of runs that are certified, and that are certified and wrong."""
    arms = clustering.GaussianArms([[0, 0, 0], [distance, 0, 0]], np.arange(12) % 2, noise)
    result = clustering.simulate(arms, clustering.Certified(2, 0.05), runs=16, seed=seed_from(rng))
    is_certified = result.status == clustering.Status.OK
    return float(is_certified.mean()), float((is_certified & (result.error > 0)).mean())


CERTIFIED = Claims(
    "Certified",
    {"The groups are certified": 0.05},
    {
        "unit noise": lambda rng: certified(rng, 1)[1:],
        "in other units": lambda rng: certified(rng, 100, 400)[1:],
        "one noisy feature": lambda rng: certified(rng, [0.1, 0.1, 5])[1:],
        "one noisy item": lambda rng: certified(rng, [5] + [0.5] * 11)[1:],
    },
    lambda rng: certified(rng, 1)[:1],
    tries=100,
    quick_tries=10,
)
