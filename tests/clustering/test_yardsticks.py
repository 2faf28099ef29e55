"""The oracles, the search for a separation, the spectral threshold and the lower bound."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import jaxbandit as jb
from jaxbandit import clustering, theory
from jaxbandit.clustering import AdaptiveOracle, GaussianArms, KnownCenters, Supervised
from tests.support import agrees, standard_error


def plain_supervised(arms, pulls, runs):
    """The centres have a normal prior about the other arms' mean, with their true variance."""
    rng, errors, prior = np.random.default_rng(0), [], (arms.centers**2).mean()
    own = arms.labels[:, None] == np.arange(arms.n_groups)
    others = own.sum(axis=0) - own
    precisions = pulls * others + 1 / prior
    for _ in range(runs):
        means = rng.normal(arms.centers[arms.labels], pulls**-0.5)
        origins = (means.sum(axis=0) - means) / (arms.n_arms - 1)
        sums = own.T @ means - own[..., None] * means[:, None]
        centers = (pulls * sums + origins[:, None] / prior) / precisions[..., None]
        variances = 1 / pulls + 1 / precisions
        surprises = ((means[:, None] - centers) ** 2).sum(axis=2) / variances
        labels = (surprises + arms.dim * np.log(variances)).argmin(axis=1)
        errors.append(clustering.error(labels, arms.labels))
    return np.array(errors)


def test_supervised_is_a_classifier_that_has_not_seen_its_arm():
    arms = GaussianArms.simplex(60, 3, 100, 1.2)
    ours = clustering.simulate(arms, Supervised(120), runs=400).error.values[0]
    plain = plain_supervised(arms, 2, 400)
    error = np.hypot(standard_error(ours), standard_error(plain))
    assert agrees(ours.mean(), plain.mean(), error)
    assert not agrees(1.15 * ours.mean(), plain.mean(), error)
    # With its own pulls in its centre, it would be right even where there are no groups.
    blind = clustering.simulate(GaussianArms.simplex(60, 3, 100, 0), Supervised(120), runs=64)
    assert blind.error.mean() > 0.5


def test_the_adaptive_oracle_has_its_known_error():
    result = clustering.simulate(GaussianArms.simplex(1000, 4, 20, 1.1), AdaptiveOracle(3000), 64)
    row = result.summary().iloc[0]
    assert agrees(row.error, 0.0166, np.hypot(row.se, 0.0003))
    assert (result.pulls_used == 3000).all()


def test_on_an_instrument_the_oracles_must_be_told():
    arms = GaussianArms.symmetric(6, 2, 4.0)
    for procedure, wanted in [(Supervised(6), "truth"), (AdaptiveOracle(12), "centers")]:
        with pytest.raises(jb.InputError, match=f"needs {wanted}"):
            clustering.run(procedure, arms.instrument(), 6, 2)
    run = clustering.run(Supervised(6, list("aaabbb")), arms.instrument(), 6, 2)
    assert run.labels.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("pulls", [1, 100])
def test_the_separation_found_is_that_of_the_exact_law(pulls):
    found = clustering.separation_for(0.05, KnownCenters(20 * pulls), 20, 2, 5, runs=2048)
    assert 1 < found.separation * pulls**0.5 / -special.ndtri(0.05) < 1.04
    assert agrees(
        found.error, special.ndtr(-found.separation * pulls**0.5), (found.high - found.low) / 4
    )


def test_a_search_that_cannot_end_says_why():
    with pytest.raises(jb.InputError, match="lower error"):
        clustering.separation_for(0.9, KnownCenters(20), 20, 2, 5)
    with pytest.raises(jb.InputError, match="leave them out"):
        clustering.separation_for(0.1, KnownCenters(20, np.eye(2, 5)), 20, 2, 5)


def test_the_principal_axes_see_the_groups_only_above_the_threshold():
    def overlap(factor, n=900, dim=450, pulls=2):
        arms = GaussianArms.simplex(n, 3, dim, factor * theory.spectral_threshold(n, 3, dim, pulls))
        means = np.random.default_rng(0).normal(arms.centers[arms.labels], pulls**-0.5)
        return (np.linalg.eigh(means.T @ means)[1][:2, -2:] ** 2).sum() / 2

    def limit(factor):
        """Of the squared cosine, by Paul (2007)."""
        return (1 - factor**-4) / (1 + 0.5**0.5 / factor**2)

    assert overlap(0.75) < 0.05
    assert overlap(1.5) == pytest.approx(limit(1.5), abs=0.05)
    assert theory.spectral_threshold(400, [2, 8], 100, 0.5).tolist() == [1, 2]


@given(st.lists(st.integers(1, 50), min_size=2, max_size=4), st.integers(0, 1000))
def test_the_lower_bound_is_the_least_over_the_shares(sizes, seed):
    centers = np.random.default_rng(seed).normal(size=(len(sizes), 3))
    moves = [(k, j) for k, j in np.ndindex(len(sizes), len(sizes)) if k != j and sizes[k] > 1]
    found = theory.clustering_lower_bound(2 * centers, sizes, 0.1, sigma=2) / (0.8 * np.log(9))

    def slack(logs):
        w = np.exp(logs)
        return [
            np.log(((centers[k] - centers[j]) ** 2).sum() / (sizes[k] / w[k] + 1 / w[j]))
            for k, j in moves
        ]

    if not moves:
        assert found == 0
        return
    least = optimize.minimize(
        special.logsumexp,
        np.full(len(sizes), 10.0),
        constraints={"type": "ineq", "fun": slack},
        tol=1e-12,
    )
    assert found == pytest.approx(2 * np.exp(least.fun), rel=1e-5)


def test_the_lower_bound_at_its_edges():
    assert theory.clustering_lower_bound([[0], [0], [1]], [2, 2, 2], 0.1) == np.inf
    assert theory.clustering_lower_bound([[0], [1]], [2, 2], 0.5) == 0
    with pytest.raises(jb.InputError, match="a row and a size for each group"):
        theory.clustering_lower_bound([[0], [1]], [2], 0.1)


def test_a_study_at_a_fixed_confidence_shows_the_lower_bound():
    arms = GaussianArms([[0, 0, 0], [4, 0, 0]], np.arange(12) % 2, 2.0)
    table = clustering.simulate(
        arms, [clustering.Certified(2, 0.05), KnownCenters(12)], 16
    ).summary()
    assert table.lower_bound.iloc[0] == pytest.approx(4 * 14 / 8 * 0.9 * np.log(19))
    assert table.lower_bound.iloc[0] < table.pulls.iloc[0]
    assert np.isnan(table.lower_bound.iloc[1])
    assert "lower_bound" not in clustering.simulate(arms, KnownCenters(12), 16).summary()
