"""Algorithms 4 and 5, and the oracle, against their exact laws."""

import numpy as np
import pytest

from jaxbandit import clustering, theory
from jaxbandit.clustering import GaussianArms, KnownCenters, Representatives, Status, SymmetricPair
from tests.support import agrees, standard_error


@pytest.mark.parametrize(
    ("s", "n_arms", "dim", "mean", "recovery", "sigmas"),
    [
        (1, 20, 5, 0.1724174, 0.0238246, [0.1, 5]),
        (2, 50, 100, 0.0497639, 0.0809833, [1]),
        (0.3, 7, 3, 0.3228382, 0.0318418, [1e-30, 1e30]),
    ],
)
@pytest.mark.thorough(unless=r"sigmas0")
def test_symmetric_pair_has_its_exact_law(s, n_arms, dim, mean, recovery, sigmas):
    for sigma in sigmas:
        arms = GaussianArms.symmetric(n_arms, dim, s * sigma, sigma)
        result = clustering.simulate(arms, SymmetricPair(), runs=4000)
        row = result.summary().iloc[0]
        assert agrees(row["error"], mean, row["se"])
        assert agrees(row["recovery_rate"], recovery, np.sqrt(recovery * (1 - recovery) / 4000))
        assert row["exact"] == pytest.approx(mean, abs=1e-7)
        assert (result.pulls_used == 2 * n_arms).all()


def representatives(s, assumed, sigma=1.0, runs=64):
    arms = GaussianArms.simplex(1200, 3, 10, s * sigma, sigma)
    return clustering.simulate(arms, Representatives(3, assumed * sigma, 0.01), runs)


@pytest.mark.parametrize("sigma", [0.1, 1, 5])
@pytest.mark.thorough
def test_representatives_err_alike_in_every_unit(sigma):
    result = representatives(3.2, 3.2, sigma, runs=1000)
    errors = result.error.values[0]
    assert agrees(errors.mean(), 0.001369, np.hypot(standard_error(errors), 8e-6))
    assert errors.mean() < theory.representatives_error_bound(3.2, 1200, 10, 0.01, 3)
    assert (result.pulls_used == 61 * 19 + 3 * 400 + 1200).all()
    assert (result.status == Status.OK).all()


def test_representatives_report_too_few_and_too_many():
    few, many = representatives(3.2, 20), representatives(3.2, 0.1)
    assert (few.status == Status.TOO_FEW_REPRESENTATIVES).all()
    assert few.error.values == pytest.approx(2 / 3)
    assert (few.pulls_used == 61 * 19 + 400 + 1200).all()
    assert "64 of 64 runs found fewer" in repr(few)
    assert (many.status == Status.TOO_MANY_REPRESENTATIVES).all()


def test_the_oracle_has_the_bayes_risk_of_its_averages_even_far_from_the_origin():
    base = GaussianArms.simplex(60, 3, 4, 1.0, sigma=2.0)
    arms = GaussianArms(base.centers + 1e9, base.labels, 2.0)
    row = clustering.simulate(arms, KnownCenters(4 * 60 + 30), runs=2000).summary().iloc[0]
    expected = theory.simplex_bayes_risk(np.sqrt([4, 5]), 3, 2.0).mean()
    assert agrees(row["error"], expected, row["se"])
    assert row["pulls"] == 270
