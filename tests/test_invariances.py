"""The table of invariances: other units, an offset, and another order or other names of the arms
give the same answer in law, or a refusal. Each public algorithm has a row, with its defaults.
"""

import inspect

import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit import clustering, contextual, experiments, games, identification
from jaxbandit import policies as p
from jaxbandit._core.parameters import Parameters
from tests.support import agrees

pytestmark = pytest.mark.filterwarnings("ignore::jaxbandit.JaxbanditWarning")

RUNS = 256
MEANS = np.array([0.8, 0.5, 0.2])
GAUSSIAN = {"family": "gaussian"}

#: A unit, an offset, and an order of the arms. The first change is none.
CHANGES = [(1, 0, [0, 1, 2]), (100, 0, [0, 1, 2]), (0.01, 0, [0, 1, 2]), (1, -7, [0, 1, 2])]
CHANGES += [(1, 0, [2, 0, 1])]

# An argument that has no default, and is in the rewards' units, changes with them.
FOR_ANY_REWARDS = [
    *(p.UCB(), p.UCB1(), p.AnytimeUCB(), p.AdaUCB(), p.MOSS(), p.SuccessiveElimination()),
    *(p.KLUCB(**GAUSSIAN), p.IMED(**GAUSSIAN), p.Thompson(**GAUSSIAN), p.BayesUCB(**GAUSSIAN)),
    *(p.ETC(10), p.Greedy(), p.EpsilonGreedy(), p.Softmax(), p.GradientBandit(), p.Uniform()),
    *(p.SlidingWindowUCB(100), p.DiscountedUCB(0.99), p.CountPending(p.UCB())),
    *(p.RestartOracle(p.UCB()), p.Floored(p.UCB(), 0.05)),
    lambda unit, offset: p.MonitoredUCB(20, 30 * unit, 0.1),
]
FOR_A_RANGE = [p.UCBV(), p.UCBTuned(), p.NonParametricThompson()]
FOR_ZERO_TO_ONE = [p.Exp3(), p.Exp3IX(), p.Exp3S(0.1, 0.01), p.TsallisINF()]
FOR_ZERO_TO_ONE += [p.DiscountedThompson(), p.GLRKLUCB(0.01, 0.05)]
CONTEXTUAL = [contextual.LinUCB(), contextual.LinTS(), contextual.OFUL(), contextual.SquareCB()]
CONTEXTUAL += [contextual.Neural(hidden=8, batch=8, memory=64)]
FOR_CLICKS = [contextual.LogisticThompson()]
IDENTIFYING = [
    *(identification.TopTwo(**GAUSSIAN), identification.TrackAndStop(**GAUSSIAN)),
    *(identification.LUCB(**GAUSSIAN), identification.RoundRobin(**GAUSSIAN)),
    identification.Stopped(p.Softmax(), **GAUSSIAN),
    *(identification.EvenBudget(30), identification.SequentialHalving(30)),
    identification.SuccessiveRejects(30),
    lambda unit, offset: identification.APT(60, 0.65 * unit + offset),
    lambda unit, offset: identification.UCBE(30, unit**2),
]
CLUSTERING = [
    *(clustering.UniformKMeans(2, 120), clustering.AdaptiveMargin(2, 240)),
    *(clustering.KnownCenters(120), clustering.Certified(2, 0.05)),
    *(clustering.Supervised(120), clustering.AdaptiveOracle(120)),
    lambda unit, offset: clustering.ACB(2, 2 * unit),
    lambda unit, offset: clustering.Representatives(2, unit, 0.5),
]
DESIGNS = [experiments.Design([30, 60, 90, 120], control="y", stop="lift")]
AGENTS = [kind(p.UCB1()) for kind in (games.Top, games.RhoRand, games.MCTopM, games.Selfish)]
ABOUT_ZERO = [clustering.SymmetricPair()]  # whose groups are at μ and −μ


def made(row, unit=1, offset=0):
    return row if isinstance(row, Parameters) else row(unit, offset)


def rows(table):
    return pytest.mark.parametrize("row", table, ids=lambda row: type(made(row)).__name__)


def assert_alike(figures, changes=CHANGES):
    """`figures(unit, offset, order)` has a number for each run, in the first units."""
    first, *others = (np.asarray(figures(*change), float) for change in changes)
    assert first.any()
    for change, other in zip(changes[1:], others, strict=True):
        error = np.sqrt((first.var() + other.var()) / len(first))
        assert agrees(other.mean(), first.mean(), error + 0.005 * first.mean()), change


def names(order):
    return ["xyz"[arm] for arm in order]


def gaussian(unit, offset, order):
    return jb.bandits.Gaussian(unit * MEANS[order] + offset, 0.5 * unit, names=names(order))


def regrets(bandit, policy):
    return jb.simulate(bandit, policy, 300, RUNS, times=[]).final_regret[0]


def test_every_public_algorithm_has_a_row():
    table = [*FOR_ANY_REWARDS, *FOR_A_RANGE, *FOR_ZERO_TO_ONE, *CONTEXTUAL, *FOR_CLICKS]
    table += [*IDENTIFYING, *CLUSTERING, *ABOUT_ZERO, *DESIGNS, *AGENTS]
    public = [
        getattr(x, name)
        for x in (p, contextual, identification, clustering, experiments, games)
        for name in x.__all__
    ]
    classes = [each for each in public if inspect.isclass(each) and issubclass(each, Parameters)]
    classes = [each for each in classes if not issubclass(each, games.Game)]
    assert {type(made(row)) for row in table} == {x for x in classes if not inspect.isabstract(x)}


@rows(FOR_ANY_REWARDS)
@pytest.mark.thorough(unless=r"UCB1|Thompson|ETC|Softmax")
def test_a_policy_for_any_rewards(row):
    assert_alike(
        lambda unit, offset, order: (
            regrets(gaussian(unit, offset, order), made(row, unit, offset)) / unit
        )
    )


def test_the_table_catches_a_scale_that_stays_put():
    with pytest.raises(AssertionError):
        assert_alike(lambda unit, *rest: regrets(gaussian(unit, *rest), p.UCB(sigma=0.5)) / unit)


@rows(FOR_A_RANGE)
@pytest.mark.thorough
def test_a_policy_for_rewards_in_a_range(row):
    def figures(unit, offset, order):
        samples = {
            x: unit * (np.arange(10) < 10 * MEANS[arm]) + offset
            for x, arm in zip(names(order), order, strict=True)
        }
        return regrets(jb.bandits.Empirical(samples), row) / unit

    # Rewards within [0, 1] keep the textbook's scale.
    assert_alike(figures, [change for change in CHANGES if change[0] >= 1])


@rows(FOR_ZERO_TO_ONE)
@pytest.mark.thorough
def test_a_policy_for_zero_to_one(row):
    def figures(unit, offset, order):
        return regrets(jb.bandits.Bernoulli(MEANS[order], names=names(order)), row)

    assert_alike(figures, [CHANGES[0], CHANGES[-1]])
    for samples in ([0, 100], [-7, -6]):
        with pytest.raises(jb.InputError, match="needs"):
            regrets(jb.bandits.Empirical({"a": samples, "b": samples}), row)


THETAS = np.array([[1, 0], [0, 1], [0.6, 0.6]])


@pytest.mark.thorough(unless="^Lin")
@rows(CONTEXTUAL)
def test_a_contextual_policy(row):
    def figures(unit, offset, order):
        world = contextual.Disjoint(3 * unit * THETAS[order], sigma=1.5 * unit, names=names(order))
        return regrets(world, row) / unit

    assert_alike(figures, [change for change in CHANGES if not change[1]])
    with pytest.raises(jb.InputError, match="expects rewards near 0"):
        regrets(contextual.Disjoint(np.c_[[100] * 3, THETAS], intercept=True), row)


@rows(FOR_CLICKS)
def test_a_contextual_policy_for_clicks(row):
    def figures(unit, offset, order):
        return regrets(contextual.Disjoint(THETAS[order], family="logistic"), row)

    assert_alike(figures, [CHANGES[0], CHANGES[-1]])
    with pytest.raises(jb.InputError, match="needs"):
        regrets(contextual.Disjoint(100 * THETAS), row)


@rows(IDENTIFYING)
@pytest.mark.thorough(unless=r"TopTwo|Rejects")
def test_an_identification_procedure(row):
    def figures(unit, offset, order):
        result = identification.simulate(
            gaussian(unit, offset, order), made(row, unit, offset), runs=RUNS
        )
        is_budgeted = isinstance(made(row), identification.FixedBudget)
        return 1 - result.correct[0] if is_budgeted else result.pulls_used[0]

    assert_alike(figures)


@rows(AGENTS)
@pytest.mark.thorough
def test_an_agent(row):
    def figures(unit, offset, order):
        return regrets(games.SeveralPlayers(gaussian(unit, offset, order), 2), row) / unit

    # A collision pays 0 whatever the offset, so an offset makes another game.
    assert_alike(figures, [x for x in CHANGES if isinstance(row, games.Top) or not x[1]])


@rows(DESIGNS)
def test_a_design(row):
    def figures(unit, offset, order):
        result = experiments.simulate(gaussian(unit, offset, order), row, RUNS)
        return result.pulls_used[0] + result.regret[0] / unit

    assert_alike(figures, [*CHANGES, (1e-9, 0, [0, 1, 2]), (1, 1e9, [0, 1, 2])])


@pytest.mark.thorough
@rows(CLUSTERING + ABOUT_ZERO)
def test_a_clustering_procedure(row):
    def figures(unit, offset, order):
        labels = np.arange(60) % 2 if order == sorted(order) else np.arange(60) < 30
        arms = clustering.GaussianArms(
            unit * np.array([[1, 0], [-1, 0]]) + offset, 1 * labels, 0.9 * unit
        )
        result = clustering.simulate(arms, made(row, unit, offset), runs=RUNS)
        is_budgeted = not isinstance(made(row), clustering.Certified | clustering.ACB)
        return result.error[0] if is_budgeted else result.pulls_used[0]

    assert_alike(figures, [change for change in CHANGES if not (change[1] and row in ABOUT_ZERO)])
