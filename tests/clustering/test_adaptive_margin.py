"""Most tests share one size, and so one compilation."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxbandit import clustering, theory
from jaxbandit._engine.compiling import pinned_settings
from jaxbandit.clustering import AdaptiveMargin, GaussianArms
from jaxbandit.clustering._fit import Model, Pool, signal_of
from tests.support import agrees, standard_error


def errors(separation, budget, weights=None):
    arms = GaussianArms.simplex(1000, 4, 20, separation, weights=weights)
    result = clustering.simulate(arms, AdaptiveMargin(4, budget), runs=32)
    assert (result.pulls_used == budget).all()
    return result.error.values[0]


@pytest.mark.parametrize(("s", "pulls", "prototype"), [(1.1, 3, 0.0180), (0.6, 10, 0.0151)])
@pytest.mark.thorough(unless=r"^1\.1")
def test_it_beats_the_oracle_that_samples_evenly(s, pulls, prototype):
    mean = errors(s, 1000 * pulls).mean()
    assert 0.7 * prototype < mean < 1.3 * prototype
    assert mean < 0.3 * theory.simplex_bayes_risk(s * pulls**0.5, 4)


def test_it_finds_small_groups_beside_a_large_one():
    # Splitting the large group, as k-means does, would misplace about 30%.
    assert errors(1.1, 3000, weights=[70, 20, 7, 3]).mean() < 0.02
    assert errors(1.1, 3000, weights=[91, 3, 3, 3]).max() < 0.02


@pytest.mark.thorough
@pytest.mark.parametrize(("separation", "budget"), [(0.3, 2000), (0.5, 2000), (0.3, 5000)])
def test_on_a_weak_signal_it_is_no_worse_than_even_sampling(separation, budget):
    pair = {"adaptive": AdaptiveMargin(4, budget), "even": clustering.UniformKMeans(4, budget)}
    result = clustering.simulate(GaussianArms.simplex(1000, 4, 20, separation), pair, runs=192)
    found = result.compare("adaptive", "even")
    assert found.difference < 3 * found.se


@pytest.mark.parametrize("budget", [2000, 2999, 3001])
def test_awkward_budgets_are_spent_exactly(budget):
    assert errors(4.0, budget).max() == 0


def test_scores_are_the_densities_that_the_other_arms_predict():
    generator = np.random.default_rng(0)
    counts, members = generator.integers(2, 6, 9), generator.dirichlet(np.ones(3), 9).T
    sums = generator.normal(size=(9, 4)) * counts[:, None]
    with pinned_settings():
        squares = (sums**2).sum(axis=1) / counts + counts
        pool = jax.jit(Pool.absorb)(Pool.empty(9, 4), counts, sums, squares)
        model = jax.jit(Model.of)(pool, jnp.asarray(members))
        scores = np.asarray(jax.jit(Model.scores)(model, members))
    points, _, weights, shrinkage, *_ = map(np.asarray, model)
    for k, i in np.ndindex(3, 9):
        others = np.where(np.arange(9) == i, 0, members[k] * weights)
        precision = others.sum() + shrinkage
        gap, variance = points[i] - others @ points / precision, 1 / weights[i] + 1 / precision
        density = -(gap @ gap / variance + 4 * np.log(variance * weights[i])) / 2
        assert scores[k, i] == pytest.approx(density + np.log1p(members[k].sum()))


def test_live_it_copes_with_any_unit_an_offset_no_noise_and_a_lone_arm():
    truth, line = np.repeat([0, 1, 2], [12, 7, 1]), np.array([[0, 0], [1.0, 0], [2, 0]])
    for scale, offset, sigma in [
        (1, 0, 0.1),
        (1e-40, 0, 0.1),
        (1e40, 0, 0.1),
        (1, 1e9, 0.1),
        (1, 0, 0),
    ]:
        generator, asked = np.random.default_rng(0), np.zeros(20, int)

        def measure(arm, count, unit=(scale, offset, sigma), generator=generator, asked=asked):
            asked[arm] += count
            return unit[0] * generator.normal(line[truth[arm]] + unit[1], unit[2], (count, 2))

        run = clustering.run(AdaptiveMargin(3, 100), measure, n_arms=20, dim=2)
        assert clustering.error(run.labels, truth) == 0
        assert run.pulls_used == 100
        assert run.pulls.tolist() == asked.tolist()
    assert len(run.plot().collections) == 3


# These have many groups in high dimension, and share one compilation.


def hidden(separation, weights=None, pulls=10, scale=1):
    arms = GaussianArms.simplex(400, 20, 500, scale * separation, scale, weights)
    pair = {
        "ours": AdaptiveMargin(20, 400 * pulls),
        "even": clustering.UniformKMeans(20, 400 * pulls),
    }
    result = clustering.simulate(arms, pair, runs=12, keep_runs=True)
    assert (result.pulls_used == 400 * pulls).all()
    return result


def test_it_concentrates_where_even_pulls_hide_the_groups():
    result = hidden(theory.spectral_threshold(400, 20, 500, 10))
    ours, even = result.error.mean("run").values
    assert ours < 0.6 * even
    pulls = result.run_pulls.sel(procedure="ours")
    assert (pulls.max("arm") > 1.5 * 10).all()
    # The arms are listed by group, and the core must not favour the first.
    assert abs(pulls[:, :200].mean() / pulls.mean() - 1) < 0.1


def test_it_does_not_miss_a_small_group_for_having_concentrated():
    labels = hidden(1.3, weights=[1] + [5] * 19).run_labels.sel(procedure="ours").values
    truth = GaussianArms.simplex(400, 20, 500, 1, weights=[1] + [5] * 19).labels
    assert np.mean([clustering.misplaced(each, truth)[truth == 0] for each in labels]) < 0.25


@pytest.mark.parametrize("separation", [0.2, 0.8, 3.0])
def test_with_many_groups_it_is_no_worse_than_even_sampling(separation):
    found = hidden(separation, pulls=5).compare("ours", "even")
    assert found.difference <= 3 * found.se


@pytest.mark.thorough(unless="35")
@pytest.mark.parametrize(
    ("shape", "weights", "factor", "most"),
    [
        ((309, 11, 35), None, 0.7, 0.79),  # a chance split is no reason to merge groups
        ((300, 3, 200), [90, 7, 3], 4, 0.01),  # the large group must not be halved
        ((200, 2, 200), [1, 6], 2.5, 0.03),  # nor the small one filled up from it
    ],
    ids=str,
)
def test_nor_is_it_where_noise_suggests_other_sizes(shape, weights, factor, most):
    separation, budget = factor * theory.spectral_threshold(*shape, 3), 3 * shape[0]
    arms = GaussianArms.simplex(*shape, separation, weights=weights)
    pair = {
        "ours": AdaptiveMargin(shape[1], budget),
        "even": clustering.UniformKMeans(shape[1], budget),
    }
    result = clustering.simulate(arms, pair, runs=16)
    found = result.compare("ours", "even")
    assert found.difference <= 3 * found.se
    assert result.error[0].mean() < most


def test_nor_where_the_groups_come_in_families():
    axes = np.sqrt(2) * theory.spectral_threshold(320, 16, 400, 5) * np.eye(400)
    centers = axes[:16] + 1.5 * axes[16:20].repeat(4, axis=0)
    pair = {"ours": AdaptiveMargin(16, 1600), "even": clustering.UniformKMeans(16, 1600)}
    result = clustering.simulate(GaussianArms(centers, np.arange(320) % 16), pair, runs=16)
    found = result.compare("ours", "even")
    assert found.difference <= 2 * found.se


def test_with_many_groups_the_unit_changes_nothing():
    usual, large = (hidden(2.4, pulls=2, scale=scale).error[0] for scale in (1, 1000))
    assert agrees(usual.mean(), large.mean(), np.hypot(*map(standard_error, (usual, large))))


@pytest.mark.parametrize("sigma", [0, 0.1])
def test_live_with_few_arms_in_high_dimension(sigma):
    generator, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [4, 3, 1])

    def measure(arm, count):
        return 1e6 + generator.normal(np.eye(3, 40)[truth[arm]], sigma, (count, 40))

    run = clustering.run(AdaptiveMargin(3, 33), measure, n_arms=8, dim=40)
    assert (clustering.error(run.labels, truth), run.pulls_used) == (0, 33)


def test_the_signal_is_measured_without_any_labels():
    generator, counts = np.random.default_rng(0), np.repeat([1, 6], [60, 20])
    means, found = generator.normal(0, 0.2, (80, 50)), []
    with pinned_settings():
        measure = jax.jit(lambda *given: signal_of(Pool.empty(80, 50).absorb(counts, *given)))
        for _ in range(300):
            sums = counts[:, None] * generator.normal(means, 2 / counts[:, None] ** 0.5)
            scatter = 8 * generator.gamma(25 * (counts - 1))
            found.append(measure(sums, (sums**2).sum(axis=1) / counts + scatter))
    signals, errors = np.array(found).T
    truth = np.average(
        ((means - counts @ means / counts.sum()) ** 2).mean(axis=1), weights=counts**2
    )
    assert agrees(signals.mean(), truth, standard_error(signals))
    assert 0.8 < signals.std() / errors.mean() < 1.25
