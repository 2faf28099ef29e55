"""The solvers behind KLUCB and BayesUCB, from one pull to millions."""

import jax
import numpy as np
import pytest
from scipy import stats

from jaxbandit import theory
from jaxbandit._engine.compiling import pinned_settings
from jaxbandit._families.base import Given
from jaxbandit._families.quantiles import beta_quantile, gamma_quantile
from jaxbandit._families.registry import FAMILIES

SMALL = np.geomspace(1e-7, 0.5, 20)


def grid(dtype, *axes):
    return [axis.ravel().astype(dtype) for axis in np.meshgrid(*axes)]


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-6), ("f8", 1e-12)])
@pytest.mark.parametrize(
    ("family", "means", "most"),
    [
        ("bernoulli", np.r_[0, SMALL, 1 - SMALL, 1], 1),
        ("poisson", np.r_[0, SMALL, 1 / SMALL], 1e8),
        ("exponential", [1e-3, 1, 1e3], 1e17),
    ],
)
def test_upper_confidence_bounds_match_bisection(family, means, most, dtype, tolerance):
    means, levels = grid(dtype, means, np.r_[0, np.geomspace(1e-7, 28, 30)])
    with pinned_settings():
        found = jax.jit(FAMILIES[family].upper)(means, levels, Given(1.0))
    low, high = means.astype(float), np.full(len(means), float(most))
    for _ in range(160):
        middle = (low + high) / 2
        inside = getattr(theory, f"kl_{family}")(means, middle) <= levels
        low, high = np.where(inside, middle, low), np.where(inside, high, middle)
    np.testing.assert_allclose(found, low, rtol=tolerance)


def test_quantiles_match_scipy():
    sizes = [1, 1.5, 2, 5, 30, 1e3, 1e5]
    a, b, tails = grid("f4", sizes, sizes, [0.5, 0.1, 1e-3, 1e-7, 1e-12])
    beta, gamma = stats.beta(a.astype(float), b.astype(float)), stats.gamma(a.astype(float))
    for found, exact, law in [
        (beta_quantile(a, b, tails), beta.isf(tails.astype(float)), beta),
        (gamma_quantile(a, tails, 1.0), gamma.isf(tails.astype(float)), gamma),
        (gamma_quantile(a, tails, -1.0), gamma.ppf(tails.astype(float)), gamma),
    ]:
        assert (abs(np.asarray(found) - exact) <= 1e-4 * law.std() + 3e-7 * exact).all()
