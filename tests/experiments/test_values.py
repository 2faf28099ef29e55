"""Simulated experiments against outside values, a plain NumPy twin, and exact laws."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxbandit as jb
from jaxbandit import theory
from jaxbandit.bandits import Bernoulli, Drifting, Empirical, Gaussian, Piecewise
from jaxbandit.experiments import Design, calibrate, simulate
from tests.experiments import twin
from tests.support import agrees, standard_error

HUNDREDS = Design(range(100, 601, 100), floor=0.1, stop=0.99, drop=0.01)
T3 = Design(range(300, 1501, 200), 0.5, 0.2, delay=100, stop=0.98, drop=0.02)
WEB = Design(range(7000, 98_001, 7000), floor=0.05)
RUNS = 4096


def one(bandit, design, runs=RUNS):
    return simulate(bandit, design, runs).data.isel(design=0)


def is_near(values, expected, their_runs=20_000):
    """Allowing for the noise of both sides."""
    values = np.asarray(values, float)
    error = values.std(axis=0) * np.sqrt(1 / len(values) + 1 / their_runs)
    return agrees(values.mean(axis=0), expected, error)


def rising(rates, rise, design):
    steps = np.linspace(0, rise, len(design.looks))[:, None]
    return Piecewise(steps + rates, np.diff(design.looks, prepend=0))


# Each design has the values of an outside NumPy program, and then those of adaptr 1.4.0.
@pytest.mark.parametrize(
    ("rates", "design", "sources"),
    [
        ([0.3] * 4, HUNDREDS, [(599.1, 0.0024, [150] * 4), (598.7, 0.0043, [150] * 4)]),
        (
            [0.3, 0.3, 0.35, 0.5],
            HUNDREDS,
            [(477.4, 0.627, [51.5, 51.7, 74.5, 299.7]), (474.6, 0.63, [51.4, 51.9, 73.2, 298.1])],
        ),
        (
            [0.25, 0.25, 0.32],
            T3,
            [(1177.9, 0.647, [288.6, 288.9, 600.5]), (1165.7, 0.651, [287.3, 284.6, 593.7])],
        ),
    ],
    ids=["T1", "T2", "T3"],
)
@pytest.mark.thorough(unless="T1|T2")
def test_published_designs(rates, design, sources):
    found = one(Bernoulli(rates), design)
    for (size, winners, pulls), runs in zip(sources, (20_000, 3000), strict=True):
        assert is_near(found.pulls_used, size, runs)
        assert is_near(found.winner >= 0, winners, runs)
        assert is_near(found.pulls, pulls, runs)


def test_those_values_catch_a_wrong_floor():
    found = one(Bernoulli([0.3, 0.3, 0.35, 0.5]), dataclasses.replace(HUNDREDS, floor=0.08))
    assert not is_near(found.pulls, [51.5, 51.7, 74.5, 299.7])


BETTER = [0.01, 0.014, 0.01, 0.01, 0.009]


@pytest.mark.parametrize(
    ("rates", "rise", "design", "missed", "shown", "successes"),
    [
        ([0.01] * 5, 0.01, WEB, 0.04, None, 1469.4),
        (BETTER, 0, WEB, 0.029, 0.493, 1243.1),
        (BETTER, 0, dataclasses.replace(WEB, soften=0), 0.033, 0.832, 1038.6),
        ([0.01] * 5, 0, WEB, 0.032, None, 980.0),
        ([0.2] * 4, 0.2, Design(range(100, 601, 100)), 0.033, None, 179.9),
        ([0.01] * 2, 0, Design(range(2000, 28_001, 2000), floor=0), 0.039, None, 280.1),
    ],
    ids=["web trend", "web better", "web even", "equal", "small trend", "no floor"],
)
@pytest.mark.thorough(unless="web")
def test_intervals_and_power_without_stopping(rates, rise, design, missed, shown, successes):
    found = one(rising(rates, rise, design), design)
    assert is_near(found.missed, missed)
    assert is_near(found.total_reward, successes)
    assert is_near(found.found, shown) if shown else found.found.isnull().all()


def test_five_looks_save_a_sixth():
    found = one(Bernoulli([0.03, 0.035]), Design(range(8120, 40_601, 8120), 0, stop="lift"))
    assert is_near(found.found, 0.79)
    assert is_near(found.pulls_used, 32_770)


def test_a_numeric_stop_fails_under_a_trend_and_the_summary_says_so():
    result = simulate(rising([0.01] * 5, 0.01, WEB), dataclasses.replace(WEB, stop=0.99), 1024)
    row = result.summary().iloc[0]
    assert abs(row.wrong_winner - 0.26) < 0.005 + 4 * np.sqrt(0.26 * 0.74 / 1024)
    assert "assumes constant rates" in row.note


MEANS, SIGMAS = np.array([0.0, 0.1, 0.45]), np.array([1.0, 0.5, 1.5])
SALES = np.array([[0] * 14 + [5, 9, 9, 30], [0] * 12 + [5, 5, 9, 9, 20, 60], [0] * 17 + [9]], float)
LATE = Design([60, 100, 200, 260], 0.7, 0.15, 1, 0.3, delay=70, stop="lift", drop=0.05)


def waves(t, np=np):
    return np.array([0.3, 0.35, 0.5]) + 0.2 * np.sin(t / 40)


@pytest.mark.parametrize(
    ("bandit", "reward"),
    [
        (Gaussian(MEANS, SIGMAS), lambda rng, t, arms: rng.normal(MEANS[arms], SIGMAS[arms])),
        (Empirical(SALES), lambda rng, t, arms: SALES[arms, rng.integers(18, size=len(arms))]),
        (jb.bandits.Exponential(1 + MEANS), lambda rng, t, arms: rng.exponential(1 + MEANS[arms])),
        (Drifting(lambda t: waves(t, jnp)), lambda rng, t, arms: rng.binomial(1, waves(t)[arms])),
    ],
    ids=["gaussian", "revenue", "exponential", "drifting"],
)
@pytest.mark.thorough(unless="gaussian|revenue|exponential")
def test_it_agrees_with_the_twin(bandit, reward):
    constant = theory.obrien_fleming_constant(LATE.looks, 0.025)
    are_coins = bandit.traits.family == "bernoulli"
    theirs = twin.simulate(twin.singly(reward), 3, LATE, 3000, constant, are_coins)
    ours = one(bandit, LATE)
    for name, values in theirs.items():
        assert is_near(ours[name], values.mean(axis=0), 3000), name
    assert is_near(ours.lift**2, (theirs["lift"] ** 2).mean(axis=0), 3000)


@pytest.mark.parametrize("size", [3000, 10**9], ids=["drawn", "counted"])
def test_resampled_rewards_have_their_exact_moments_at_any_size(size):
    design = dataclasses.replace(LATE, looks=[size], control_share=1 / 3)
    sales = SALES + (size < 10**9) * (SALES > 0) * np.arange(18)
    bandit = Empirical(sales if size == 10**9 else np.hstack([sales, np.zeros((3, 400))]))
    found = one(bandit, design)
    variances, arms = bandit.stds**2, [0, 2]
    z = (found.lift - found.true_lift)[:, arms] / np.sqrt(
        3 * (variances[arms] + variances[1]) / size
    )
    assert np.allclose(found.true_lift, bandit.means - bandit.means[1])
    assert agrees(z.mean("run"), 0, RUNS**-0.5)
    assert agrees((z**2).mean("run"), 1, (z**2).std("run") / RUNS**0.5)
    assert agrees(
        found.total_reward.mean(), size * bandit.means.mean(), standard_error(found.total_reward)
    )
    if size == 10**9:  # the noisier arm's own variance, and that of the pair
        both = (variances[0] + variances[1]) / 2 + (bandit.means[0] - bandit.means[1]) ** 2 / 4
        margin = stats.norm.isf(0.0125) * np.sqrt(3 * (both + variances[1]) / size)
        assert np.allclose((found.lift_high - found.lift)[:, 0], margin, rtol=1e-3)


def test_each_run_of_a_prior_is_judged_by_its_own_means():
    prior = jb.bandits.FromPrior(lambda key: jax.random.uniform(key, (4,)))
    found = one(prior, dataclasses.replace(HUNDREDS, drop=0.0, stop=0.9))
    # With the design's own prior, a winner is wrong with just the chance that the posterior gives.
    named = found.where(found.winner >= 0, drop=True)
    assert is_near(named.wrong - (1 - named.top_chance), 0, np.inf)
    assert named.wrong.mean() > 0.02
    assert (found.is_best.argmax("arm") == found.true_lift.argmax("arm")).all()


def test_the_regret_gives_the_winner_the_rest():
    bandit = Bernoulli([0.3, 0.3, 0.35, 0.5])
    found = one(bandit, HUNDREDS)
    rest = (600 - found.pulls_used.values) * bandit.gaps[found.winner.values]
    assert np.allclose(found.regret, found.pulls.values @ bandit.gaps + rest)
    assert np.isclose(100 * found.shares.sum("look").values @ bandit.gaps, found.regret.mean())


@pytest.mark.parametrize(
    ("looks", "constant"), [(1, 1.96), (2, 1.977), (5, 2.04), (6, 2.053), (14, 2.107)]
)
def test_obrien_and_flemings_constants(looks, constant):
    assert theory.obrien_fleming_constant(looks) == pytest.approx(constant, abs=5e-4)


def test_the_constant_and_the_factor_of_uneven_looks_against_a_normal_integral():
    times = np.array([0.1, 0.65, 1])
    bound = theory.obrien_fleming_constant([10, 65, 100], 0.01)
    drift = (stats.norm.isf(0.005) + stats.norm.ppf(0.9)) * theory.group_sequential_factor(
        [10, 65, 100], 0.01, 0.9
    ) ** 0.5
    for shift, crossed in ((0, 0.01), (drift, 0.9)):
        law = stats.multivariate_normal(shift * times, np.minimum.outer(times, times), seed=0)
        assert 1 - law.cdf([bound] * 3, lower_limit=[-bound] * 3) == pytest.approx(
            crossed, abs=1e-4
        )


def test_a_calibrated_level_keeps_its_rate_in_the_twin():
    equal = Bernoulli([0.3] * 4)
    design = calibrate(equal, HUNDREDS, false_winner=0.05, runs=RUNS)
    rate, low, high, runs = design.calibration
    assert (runs, rate) == (RUNS, (one(equal, design).winner >= 0).mean())
    assert f"{rate:.2%} of 4,096 fresh runs (95% interval {low:.2%} to {high:.2%})" in str(design)
    theirs = twin.simulate(twin.coins(equal.means), 4, design, 3000, 2)
    assert is_near(theirs["winner"] >= 0, 0.05, RUNS)
    assert dataclasses.replace(design, floor=0.2).calibration is None
