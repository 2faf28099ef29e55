"""The claims of `compare` and `size`."""

import functools

import numpy as np
import pandas as pd
from scipy import stats

import jaxbandit as jb
from jaxbandit._studies.observed.observing import Choices, observe
from jaxbandit.bandits import Bernoulli, Empirical, Piecewise
from jaxbandit.cli._compare_study import Contest
from jaxbandit.cli._size_report import Plan, sequential_tests
from jaxbandit.policies import ETC
from tests.claims.row import Claims

COUNTS = {"arm": "arm", "successes": "won", "trials": "shown"}
LOG = {"arm": "arm", "reward": "x"}
HORIZON, RUNS = 3000, 256


def read(frame, **choices):
    """As a user would, who is asked for the period."""
    columns = COUNTS if "won" in frame else LOG
    try:
        return observe(frame, columns, False, Choices({}, **choices))
    except jb.InputError as error:
        if "--period day" not in str(error):
            raise
        return by_day(frame)


def by_day(frame):
    columns = COUNTS if "won" in frame else LOG
    return observe(frame, columns | {"period": "day"}, False, Choices({}))


def counts(rng, rates, shown):
    rates, shown = np.broadcast_arrays(np.atleast_2d(rates), shown)
    day, arm = np.indices(rates.shape).reshape(2, -1)
    won = rng.binomial(shown, rates).ravel()
    return pd.DataFrame({"day": day, "arm": arm, "shown": shown.ravel(), "won": won})


def revenue(rng, size, buyers=1.0):
    """With a mean of 1."""
    return rng.lognormal(-1.125, 1.5, size) * (rng.random(size) < buyers) / buyers


def log(sizes, rewards):
    return pd.DataFrame({"arm": np.repeat(np.arange(len(sizes)), sizes), "x": rewards})


def visits(rng, means=(0, 0)):
    """Each of 60 users sees one arm, and comes back often."""
    users = np.repeat(np.arange(60), rng.integers(1, 20, 60))
    arms = users % len(means)
    x = np.take(means, arms) + rng.normal(size=60)[users] + rng.normal(size=len(users))
    return pd.DataFrame({"arm": arms, "x": x, "user_id": users})


def ramp_up(rng):
    """Both arms fall alike, by a little or a lot, while the second gets more of the traffic."""
    rates = np.linspace(0.05 + rng.uniform(0, 0.02), 0.05, 8)[:, None]
    second = np.linspace(100, 1000, 8).astype(int)
    return counts(rng, rates, np.column_stack([2000 - second, second]))


def differ(draw, how=read):
    return lambda rng: (how(draw(rng)).arms_differ,)


DIFFERENCE = Claims(
    "compare",
    {"The arms differ": 0.05},
    {
        "five equal rates": differ(lambda rng: counts(rng, [0.03] * 5, 1000)),
        "rare clicks, split unevenly": differ(lambda rng: counts(rng, 0.003, [2000, 200, 100])),
        "40 arms": differ(lambda rng: counts(rng, [0.01] * 40, 300)),
        "skewed": differ(lambda rng: log([400, 40, 40], revenue(rng, 480))),
        "mostly zeros": differ(lambda rng: log([900, 100], revenue(rng, 1000, 0.03))),
        "other units": differ(lambda rng: log([8, 30], 1e6 + rng.normal(0, [3] * 8 + [1] * 30))),
        "drifting, in a ramp-up": differ(ramp_up),
        "drifting, by period": differ(
            lambda rng: counts(rng, rng.uniform(0.02, 0.06, (30, 1)), [120] * 3), by_day
        ),
        "grouped": differ(visits),
    },
    differ(lambda rng: counts(rng, [0.03, 0.03, 0.06], 2000)),
)


def real_gains(contest, name, bandit):
    """Of the verdict's own two policies, on the true arms."""
    policies = {"test": ETC(contest.tests[contest.best_test]), "bandit": contest.rivals[name]}
    finals = jb.simulate(bandit, policies, HORIZON, RUNS, seed=1, times=[]).final_regret.values
    return finals[0] - finals[1]


def verdict(observed, truth="posterior"):
    contest = Contest.run(observed, truth, HORIZON, RUNS, specs=["thompson"], sizes=[50, 200])
    return contest, contest.gain(contest.best_rival)


def misses(draw, how=read, truth="posterior"):
    def trial(rng):
        frame, bandit = draw(rng)
        if not (observed := how(frame)).arms_differ:
            return 0, 0
        contest, gain = verdict(observed, truth)
        real = real_gains(contest, gain.name, bandit)
        return np.mean((real < gain.low) | (real > gain.high)), (gain.worse <= 0.1) * np.mean(
            real < 0
        )

    return trial


def clicks(rng, spread=0.05):
    rates = rng.uniform(0.1 - spread, 0.1 + spread, 3)
    return counts(rng, rates, 500), Bernoulli(rates)


def sales(rng, buyers, unit=1):
    population = unit * revenue(rng, (3, 20_000), buyers) * rng.uniform(0.4, 2, (3, 1))
    sample = rng.choice(population, 1000, axis=1)
    return log([1000] * 3, sample.ravel()), Empirical(population)


def trends(rng):
    rates = np.linspace(*rng.uniform(0.05, 0.2, (2, 3)), 5)
    return counts(rng, rates, 200), Piecewise(rates, [600] * 5)


def promises_a_gain(rng):
    gain = verdict(read(counts(rng, [0.9, 0.8, 0.02], 5000)))[1]
    return gain.low > 0, gain.worse <= 0.1


GAIN = Claims(
    "compare",
    {"The gain is in its range": 0.05, "The bandit wins, at a chance of 90% or more": 0.1},
    {
        "rates that differ a little": misses(clicks),
        "equal rates": misses(functools.partial(clicks, spread=0)),
        "skewed, in other units": misses(functools.partial(sales, buyers=1, unit=1000)),
        "mostly zeros": misses(functools.partial(sales, buyers=0.2)),
        "drifting, by period": misses(trends, by_day),
    },
    promises_a_gain,
    tries=150,
    quick_tries=6,
)


def z_test_misses(samples, plan):
    """Whether a plain test of the planned size fails to tell the last arm from the first."""
    error = np.sqrt((samples[0].var(ddof=1) + samples[-1].var(ddof=1)) / samples.shape[1])
    bar = stats.norm.isf(plan.main.alpha / 2 / (len(samples) - 1))
    return (abs(samples[-1].mean() - samples[0].mean()) <= bar * error,)


def sized_from_rates(*rates, factor=1.0):
    def trial(rng):
        plan = Plan.of(Bernoulli(rates), 0.05, 0.8, control=0)
        size = round(factor * plan.main.each)
        return z_test_misses(rng.random((len(rates), size)) < np.c_[list(rates)], plan)

    return trial


def sized_from_a_table(buyers, unit=1):
    def trial(rng):
        table = unit * revenue(rng, 2000, buyers)
        population = np.stack([table, 1.6 * table])
        plan = Plan.of(read(log([2000] * 2, population.ravel())).bandit, 0.05, 0.8, None)
        drawn = np.stack([rng.choice(each, plan.main.each) for each in population])
        return z_test_misses(drawn, plan)

    return trial


POWER = Claims(
    "size",
    {"The fixed test finds the gap": 0.2},
    {
        "two rates": sized_from_rates(0.1, 0.14),
        "two variants and a control": sized_from_rates(0.1, 0.14, 0.14),
        "rare clicks": sized_from_rates(0.002, 0.006),
        "skewed, in other units": sized_from_a_table(1, 1e4),
        "mostly zeros": sized_from_a_table(0.1),
    },
    lambda rng: (not sized_from_rates(0.1, 0.14, factor=3)(rng)[0],),
)


def sequential(bandit):
    cap = 4 * Plan.of(bandit, 0.05, 0.8, None).main.total
    result = jb.identification.simulate(bandit, sequential_tests(bandit, 0.05), 32, cap=cap)
    return result.summary()


def names_a_wrong_arm(draw):
    return lambda rng: (sequential(draw(rng)).error.max(),)


def amounts(rng, buyers):
    table = revenue(rng, 1000, buyers)
    return Empirical([table, rng.uniform(1.5, 2.5) * table])


SEQUENTIAL = Claims(
    "size",
    {"A sequential test names the best arm": 0.05},
    {
        "two rates": names_a_wrong_arm(lambda rng: Bernoulli([0.1, rng.uniform(0.15, 0.3)])),
        "skewed": names_a_wrong_arm(functools.partial(amounts, buyers=1)),
        "mostly zeros": names_a_wrong_arm(functools.partial(amounts, buyers=0.1)),
    },
    lambda rng: ((sequential(Bernoulli([0.1, rng.uniform(0.3, 0.4)])).capped < 0.5).all(),),
    tries=100,
    quick_tries=5,
)
