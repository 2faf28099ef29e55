"""Uneven noise and users' samplers against an exact error, and what is asked of their results."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxbandit import clustering
from jaxbandit._engine.compiling import on_host
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering import CustomArms, GaussianArms, KnownCenters
from tests.support import agrees

LABELS, CENTERS = np.arange(12) % 2, np.array([[0.5, 0.0, 0.0], [-0.5, 0.0, 0.0]])
BY_ARM, BY_FEATURE = np.linspace(0.5, 3, 12), np.array([2.0, 0.1, 5.0])


def own(sigmas):
    def sampler(key, arm):
        noise = jnp.asarray(sigmas)[arm] * jax.random.normal(key, (3,))
        return jnp.asarray(CENTERS)[arm % 2] + noise

    return CustomArms(sampler, LABELS, CENTERS)


@pytest.mark.thorough
@pytest.mark.parametrize("is_own", [False, True])
@pytest.mark.parametrize("sigma", [BY_ARM, BY_FEATURE, np.outer(BY_ARM, BY_FEATURE)])
def test_the_oracle_errs_as_the_noise_says_and_the_squares_have_their_law(sigma, is_own):
    sigmas = GaussianArms(CENTERS, LABELS, sigma).sigmas
    arms = own(sigmas) if is_own else GaussianArms(CENTERS, LABELS, sigma)
    row = clustering.simulate(arms, KnownCenters(12 * 50), 2000).summary().iloc[0]
    assert agrees(row.error, stats.norm.sf(0.5 * np.sqrt(50) / sigmas[:, 0]).mean(), row.se)

    order, counts = np.arange(12)[::-1], np.arange(12) * 1000
    with on_host():
        sampler, stream = arms._sampler(np.dtype("f8")), Stream(np.uint32(1), np.uint32(2))
        squares = jax.jit(type(sampler).pull)(sampler, stream, order, counts)[1]
    variances = sigmas[order] ** 2
    spread = np.sqrt(counts * (2 * (variances**2).sum(axis=1) + variances[:, 0]))
    assert agrees(squares, counts * (variances.sum(axis=1) + 0.25), spread)
    assert arms.instrument()(11, 4000).std(axis=0) == pytest.approx(sigmas[11], rel=0.05)


def test_a_pilot_finds_the_centres_and_a_changed_global_is_seen():
    shift = {"by": 4.0}
    arms = CustomArms(lambda key, arm: shift["by"] * (arm % 2) + jax.random.normal(key), LABELS)
    assert [*arms.centers[:, 0], arms.sigma] == pytest.approx([0, 4, 1], abs=0.02)
    assert clustering.simulate(arms, KnownCenters(120), 8).error.max() == 0
    shift["by"] = 0.0
    guessed = clustering.simulate(arms, KnownCenters(120), 64).summary().iloc[0]
    by_chance = sum(math.comb(12, k) * min(k, 12 - k) for k in range(13)) / (12 * 2**12)
    assert guessed.error == pytest.approx(by_chance, abs=4 * guessed.se)
    shift["by"] = np.nan
    with pytest.raises(ValueError, match="gave NaN"):
        clustering.simulate(arms, KnownCenters(120), 8)


def test_a_rare_nan_that_the_pilot_missed_is_reported(monkeypatch):
    monkeypatch.setattr("jaxbandit.clustering._custom._PILOT_PULLS", (2, 2))
    arms = CustomArms(lambda key, arm: arm % 2 + (jax.random.uniform(key) - 0.001) ** 0.5, LABELS)
    with pytest.raises(ValueError, match="NaN or infinite"):
        clustering.simulate(arms, KnownCenters(120), 128)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GaussianArms(CENTERS, [0, 1, 1], [1, 2, 3]), r"\(3, 1\) for each arm"),
        (lambda: GaussianArms(CENTERS, LABELS, [1, 2]), "shape"),
        (lambda: GaussianArms(CENTERS, LABELS, [1, 0, 2]), r"sigma\[1\]"),
        (lambda: CustomArms(lambda key, arm: jnp.ones((2, 2)), LABELS), "one vector"),
        (lambda: CustomArms(lambda key, arm: jnp.log(arm - 1.0), LABELS), "NaN"),
        (lambda: CustomArms(lambda key, arm: 1.0, LABELS + 1), "has no 0"),
    ],
)
def test_bad_arms(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_comparison_is_paired_and_the_summary_has_intervals():
    pair = {"few": KnownCenters(120), "many": KnownCenters(240)}
    result = clustering.simulate(GaussianArms(CENTERS, LABELS), pair, 500)
    found, wanted = result.compare("many", "few"), stats.ttest_rel(*result.error.values[::-1])
    assert (found.low, found.high) == pytest.approx(wanted.confidence_interval())
    assert found.se < 0.8 * np.hypot(*result.summary().se)
    assert result.compare("many", "few", of="pulls") == (120, 0, 120, 120, "")
    row, recovered = result.summary().loc["few"], int((result.error[0] == 0).sum())
    exact = stats.binomtest(recovered, 500).proportion_ci()
    assert (row.recovery_low, row.recovery_high) == pytest.approx(exact)


def test_budget_for_finds_the_oracles_exact_budget():
    arms = GaussianArms(CENTERS, LABELS)
    found = clustering.budget_for(arms, 0.02, KnownCenters(1), runs=4000)
    exact = 12 * (stats.norm.isf(0.02) / 0.5) ** 2
    assert exact * 0.98 <= found.budget <= exact * 1.15
    assert found.low < 0.02
    with pytest.raises(ValueError, match="raise most"):
        clustering.budget_for(arms, 0.02, KnownCenters(1), most=100)
    with pytest.raises(ValueError, match="raise runs"):
        clustering.budget_for(arms, 1e-7, KnownCenters(1))
    with pytest.raises(TypeError, match="must have a budget"):
        clustering.budget_for(arms, 0.1, clustering.SymmetricPair())
