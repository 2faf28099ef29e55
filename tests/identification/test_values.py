"""Against values from independent scalar simulations, with their standard errors, or exact sums."""

import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit import identification as ident
from tests.identification.table import H, instance, simulate
from tests.support import agrees, standard_error

M, KK = {"delta": 0.01}, {"delta": 0.01, "stopping": "kaufmann-koolen"}
COLUMNS = "B1", "B2", "B3", "G1", "G2"
PULLS = {
    "tracking": (ident.TrackAndStop, H, [4104, 1398, 588, 1826, 580], [29, 10, 4, 13, 2]),
    "eb-tci": (ident.TopTwo, H, [4283, 1541, 560, 1942, 699], [25, 8, 4, 11, 3]),
    "lucb": (ident.LUCB, H, [8273, 2703, 1156, 3719, None], [43, 25, 6, 19, None]),
    "uniform": (ident.RoundRobin, H, [6771, 2328, 1072, 3040, 1217], [45, 13, 7, 20, 5]),
    "t3c": (
        ident.TopTwo,
        H | {"leader": "thompson"},
        [3983, 1373, 542, 1830, 599],
        [41, 11, 6, 21, 4],
    ),
    "tracking,M": (ident.TrackAndStop, M, [15343, 4813, 2017, 5776, 1542], [170, 44, 24, 69, 12]),
    "eb-tci,M": (ident.TopTwo, M, [16153, 5403, 1943, 6084, 2029], [80, 21, 12, 33, 6]),
    "eb-tci,KK": (ident.TopTwo, KK, [None, 13867, None, 8727, 3132], [None, 33, None, 38, 7]),
}
ERROR_RATES = {
    "tracking": [0.0061, 0.0011, 0.0001, 0.0031, 0],
    "eb-tci": [0.0046, 0.0008, 0.0001, 0.0031, 0.0001],
}
BUDGETS = {"A1": 2000, "A2": 2000, "A4": 600, "A6": 6000, "A7": 6000, "G1": 600}
ERRORS = {
    "even": (np.inf, [0.435806, 0.418754, 0.216594, 0.312916, 0.523542, 0.123587]),
    "rejects": (1e5, [0.1865, 0.1737, 0.1516, 0.1908, 0.1943, 0.0972]),
    "halving": (1e5, [0.3402, 0.3216, 0.2286, 0.2536, 0.3253, 0.1305]),
    "keep": (1e5, [0.2913, 0.2643, 0.1800, 0.1631, 0.2602, 0.1067]),
    "ucbe": (1e4, [0.165, 0.154, 0.122, 0.110, 0.173, 0.079]),
}


def takes(result, pulls, se):
    used = result.pulls_used.values
    return agrees(used.mean(), pulls, np.hypot(se, standard_error(used)))


def errs(result, rate, their_runs=np.inf):
    wrong = result.correct.values == 0
    pooled = max(rate, wrong.mean())
    return agrees(wrong.mean(), rate, np.sqrt(pooled * (1 / len(wrong) + 1 / their_runs)))


@pytest.mark.thorough(unless=r"^(tracking|eb-tci)-B2|^eb-tci,M-G1")
@pytest.mark.parametrize(
    ("rule", "name"),
    [(r, name) for r in PULLS for name, x in zip(COLUMNS, PULLS[r][2], strict=True) if x],
)
def test_mean_pulls_at_a_fixed_confidence(rule, name):
    (kind, options, means, errors), column = PULLS[rule], COLUMNS.index(name)
    procedure = kind(**options, family="gaussian" if name[0] == "G" else "bernoulli")
    result = simulate(instance(name), procedure, 2048, shuffle=True)
    assert takes(result, means[column], errors[column])
    assert not takes(result, 1.25 * means[column], errors[column])
    if rule in ERROR_RATES:
        assert errs(result, ERROR_RATES[rule][column], 1e4)


@pytest.mark.thorough(unless="^(halving|keep)-A4")
@pytest.mark.parametrize("name", BUDGETS)
@pytest.mark.parametrize("rule", ERRORS)
def test_errors_on_a_fixed_budget(rule, name):
    bandit, budget = instance(name), BUDGETS[name]
    gaps = np.maximum(bandit.gaps, np.sort(bandit.gaps)[1])
    procedure = {
        "even": ident.EvenBudget(budget),
        "rejects": ident.SuccessiveRejects(budget),
        "halving": ident.SequentialHalving(budget),
        "keep": ident.SequentialHalving(budget, keep=True),
        "ucbe": ident.UCBE(budget, 2 * budget / (gaps**-2.0).sum()),
    }[rule]
    result, (their_runs, rates) = simulate(bandit, procedure, 8192, shuffle=True), ERRORS[rule]
    rate = rates[list(BUDGETS).index(name)]
    assert errs(result, rate, their_runs)
    assert not errs(result, 1.6 * rate, their_runs)


def test_an_epsilon_good_arm():
    procedure = ident.TopTwo(**H, family="gaussian", epsilon=0.1)
    result = simulate(instance("G1"), procedure, 4096, shuffle=True)
    assert takes(result, 749, 5)
    assert errs(result, 0.027, 1e4)
    assert result.characteristic_time == pytest.approx(176.715, rel=1e-5)


def test_the_top_two_arms():
    result = simulate(instance("G1"), ident.LUCB(**H, family="gaussian", top=2), 512, shuffle=True)
    assert takes(result, 28604, 229)
    assert errs(result, 0.010, 4000)


def test_lucb_where_a_few_runs_barely_end():
    result = simulate(instance("G2"), ident.LUCB(**H, family="gaussian"), 4096, cap=10**4)
    assert agrees(result.pulls_used.median(), 1008, 3 * np.sqrt(1 + 1e4 / 4096))


def test_thresholding():
    bandit = jb.bandits.Bernoulli([0.1] * 3 + [0.35, 0.45, 0.55, 0.65] + [0.9] * 3)
    even = ident.EvenBudget(500, threshold=0.5, epsilon=0.1)
    assert errs(simulate(bandit, ident.APT(500, 0.5, 0.1), 20_000, shuffle=True), 0.0006, 1e5)
    assert errs(simulate(bandit, even, 20_000, shuffle=True), 0.030504)
    assert errs(simulate(instance("G1"), ident.APT(1000, 0.9), 20_000, shuffle=True), 0.3409, 1e5)
    even = ident.EvenBudget(1000, threshold=0.9)
    assert errs(simulate(instance("G1"), even, 20_000, shuffle=True), 0.302015)


@pytest.mark.thorough
@pytest.mark.parametrize("kind", [ident.RoundRobin, ident.TopTwo, ident.TrackAndStop])
@pytest.mark.parametrize("family", ["bernoulli", "gaussian"])
@pytest.mark.parametrize("stopping", ["mixture", "kaufmann-koolen"])
def test_the_proved_thresholds_keep_delta_on_a_near_tie(kind, family, stopping):
    law = jb.bandits.Bernoulli if family == "bernoulli" else jb.bandits.Gaussian
    procedure = kind(0.1, family, stopping=stopping)
    result = simulate(law([0.500001, 0.5]), procedure, 2048, cap=10**4, shuffle=True)
    assert result.guarantee == "proved"
    assert (result.correct == 0).mean() < 0.1 - 4 * np.sqrt(0.09 / 2048)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("stopping", "rate", "runs"), [("heuristic", 0.089, 20_000), ("mixture", 0.007, 2000)]
)
def test_the_errors_on_a_near_tie(stopping, rate, runs):
    bandit = jb.bandits.Bernoulli([0.500001, 0.5])
    procedure = ident.RoundRobin(0.1, stopping=stopping)
    assert errs(simulate(bandit, procedure, 8192, cap=10**4, shuffle=True), rate, runs)
