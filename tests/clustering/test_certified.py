import numpy as np
import pytest
from scipy import stats

from jaxbandit import clustering
from jaxbandit.clustering import Certified, GaussianArms, Status
from jaxbandit.clustering._assumptions import _chi_square_floor

ARMS = GaussianArms.simplex(60, 3, 40, separation=1.6, sigma=2.0)


def study(arms=ARMS, runs=32, delta=0.1, sigma=2.0, budget=6000):
    # Unused centres give every study the same shapes, and so one compilation.
    centers = np.pad(arms.centers, ((0, 60 - arms.n_groups), (0, 0)), constant_values=1e3)
    procedure = Certified(3, delta, sigma, budget)
    result = clustering.simulate(GaussianArms(centers, arms.labels, arms.sigma), procedure, runs)
    return result.data.isel(procedure=0)


def test_it_fails_less_often_than_delta_and_not_for_want_of_trying():
    loose, strict = study(runs=128, delta=0.3), study(runs=32, delta=0.01)
    for data, delta in [(loose, 0.3), (strict, 0.01)]:
        failures = int(((data.error > 0) | (data.status != Status.OK)).sum())
        assert stats.binomtest(failures, data.sizes["run"], delta, "greater").pvalue > 1e-3
    assert (loose.error > 0).mean() > 0.02  # a needlessly high threshold would never fail
    assert loose.pulls_used.mean() < strict.pulls_used.mean() < 60 * 40
    assert strict.first_pulls.max() > 3 * strict.first_pulls.median()


def test_a_capped_run_says_so_and_keeps_to_its_budget():
    data = study(budget=500)
    assert (data.status == Status.CAPPED).all()
    assert data.pulls_used.max() <= 500


def test_too_few_true_groups_are_never_certified():
    assert (study(GaussianArms.symmetric(60, 40, 1.6, 2.0)).status == Status.CAPPED).all()


def test_an_understated_sigma_is_reported_and_an_overstated_one_is_safe():
    with pytest.warns(UserWarning, match="In 32 of 32 runs.*larger sigma"):
        assert (study(sigma=1.7).status == Status.NOISIER_THAN_SIGMA).all()
    cautious = study(sigma=2.5)
    assert (cautious.status == Status.OK).all()
    assert (cautious.error > 0).mean() <= 0.1


@pytest.mark.parametrize("n_groups", [4, 60])
@pytest.mark.thorough
def test_further_true_groups_are_reported(n_groups):
    if n_groups == 4:
        arms = GaussianArms.simplex(60, 4, 40, 2.0, 2.0)
    else:
        own = np.random.default_rng(0).normal(ARMS.centers[ARMS.labels], 0.4)
        arms = GaussianArms(own, np.arange(60), 2.0)
    status = study(arms).status
    assert (status == Status.OK).mean() <= 0.1
    assert (status == Status.UNEQUAL_MEANS).mean() > 0.5


UNEVEN = {
    "even": 1.3,
    "tiny": 1e-6,
    "by feature": np.where(np.arange(10) < 2, 3.0, 1.0),
    "by arm": np.where(np.arange(60) % 10 == 0, 3.0, 1.0),
}


@pytest.mark.thorough
@pytest.mark.parametrize("noise", UNEVEN)
def test_it_keeps_delta_without_sigma(noise):
    arms = GaussianArms.simplex(60, 3, 10, 0.6 * np.max(UNEVEN[noise]), UNEVEN[noise])
    data = clustering.simulate(arms, Certified(3, 0.1, sigma=None), 128).data
    failures = int(((data.error > 0) | (data.status != Status.OK)).sum())
    assert stats.binomtest(failures, 128, 0.1, "greater").pvalue > 1e-3
    assert data.pulls_used.mean() < 60 * 60


@pytest.mark.parametrize(("freedom", "risk"), [(2, 0.01), (30, 1e-6), (200, 0.008), (1e5, 0.008)])
def test_the_chi_square_floor_is_safe_and_close(freedom, risk):
    assert risk / 20 < stats.chi2.cdf(_chi_square_floor(freedom * 1.0, risk), freedom) <= risk


@pytest.mark.thorough
@pytest.mark.parametrize(("scale", "offset", "sigma"), [(1e-30, 0, 0.2), (1, 1e9, 0.2), (1, 0, 0)])
def test_live_it_estimates_the_noise_in_any_unit(scale, offset, sigma):
    rng = np.random.default_rng(0)

    def measure(arm, count):
        return scale * rng.normal(offset + arm % 2, sigma, (count, 2))

    run = clustering.run(Certified(2, 0.01, "auto"), measure, n_arms=10, dim=2)
    assert (run.status, clustering.error(run.labels, np.arange(10) % 2)) == (Status.OK, 0)
