import pickle
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from scipy import stats

import jaxbandit as jb
from jaxbandit._engine.compiling import pinned_settings
from jaxbandit._engine.runner.job import Chunk
from jaxbandit.classification import (
    Bayes,
    GaussianMLE,
    Mixture,
    NearestMean,
    SymmetricPlugIn,
    _job,
    simulate,
)
from jaxbandit.classification._draws import Frame, _chi_squares
from tests.support import agrees, standard_error

PAIR = Mixture.symmetric(dim=5, separation=1.0)
ALL = {"bayes": Bayes(), "plug-in": SymmetricPlugIn(), "mean": NearestMean(), "mle": GaussianMLE()}


def one(mixture, classifier, n_train, runs=16_384, **options):
    result = simulate(mixture, classifier, n_train, runs, **options)
    return result.risk.item(), result.risk_se.item(), result.exact_risk.item()


@pytest.mark.parametrize("sigma", [1e-6, 1.0, 5.0])
@pytest.mark.parametrize(
    ("classifier", "s", "n", "dim", "reference"),
    [
        (SymmetricPlugIn(), 1, 10, 5, 0.2052178),
        (SymmetricPlugIn(), 2, 20, 100, 0.0921757),
        (SymmetricPlugIn(), 1.5, 1, 1, 0.1246880),
        (SymmetricPlugIn(), 3, 50, 1000, 0.0476365),
        (NearestMean(), 1, 10, 5, 0.2161012),
        (NearestMean(), 2, 6, 30, 0.1114602),
    ],
)
def test_reference_risks(classifier, s, n, dim, reference, sigma):
    risk, se, exact = one(Mixture.symmetric(dim, s * sigma, sigma), classifier, n)
    assert agrees(risk, reference, se)
    assert not agrees(risk, 1.1 * reference, se)
    assert exact == pytest.approx(reference, abs=5e-8)


def by_brute_force(mixture, kind, n, balanced, runs=5000, tests=12):
    """Whole samples and test points in every dimension, with the rules written out afresh."""
    rng, (k, d) = np.random.default_rng(0), mixture.centers.shape
    sigmas = np.broadcast_to(mixture.sigma, k)

    def points(y):
        return mixture.centers[y] + sigmas[y][..., None] * rng.standard_normal((*y.shape, d))

    y = rng.choice(k, (runs, n), p=mixture.weights)
    y = np.broadcast_to(np.arange(n) % k, y.shape) if balanced else y
    new_y = rng.choice(k, (runs, tests), p=mixture.weights)
    x, new_x = points(y), points(new_y)
    if kind == "plug-in":
        direction = (np.where(y == 0, 1, -1)[..., None] * x).mean(axis=1, keepdims=True)
        return (((new_x * direction).sum(axis=-1) < 0) != new_y).mean(axis=1)
    scores = []
    for c in range(k):
        inside = (y == c)[..., None]
        count = inside.sum(axis=1)
        mean = ((x * inside).sum(axis=1) / np.maximum(count, 1))[:, None]
        variance = (inside * (x - mean) ** 2).sum(axis=(1, 2))[:, None] / (d * np.maximum(count, 1))
        weight, variance = np.where(count > 1, count / n, 0), np.where(count > 1, variance, 1)
        if kind == "mean":
            weight, variance = 1.0 * (count > 0), 1
        if kind == "bayes":
            weight, mean, variance = mixture.weights[c], mixture.centers[c], sigmas[c] ** 2
        squares = ((new_x - mean) ** 2).sum(axis=-1)
        scores.append(weight * variance ** (-d / 2) * np.exp(-squares / (2 * variance)))
    return (np.argmax(scores, axis=0) != new_y).mean(axis=1)


def irregular(k, dim, spread):
    centers = spread * np.random.default_rng(dim).standard_normal((k, dim)) + 0.3
    return Mixture(centers, [1.0, 1.6, 0.7][:k], {2: [0.3, 0.7], 3: [0.2, 0.5, 0.3]}[k])


@pytest.mark.parametrize(
    ("mixture", "balanced"),
    [
        (irregular(2, 1, 1.5), False),
        (irregular(2, 3, 1.0), True),
        (irregular(2, 9, 0.5), False),
        (Mixture(np.zeros((2, 3)), [1.0, 2.0]), True),
        (irregular(3, 1, 2.0), True),
        (irregular(3, 5, 0.2), True),
        (irregular(3, 9, 0.7), False),
    ],
)
@pytest.mark.thorough(unless=r"mixture[01]")
def test_agrees_with_whole_samples(mixture, balanced):
    kinds = {name: ALL[name] for name in ALL if name != "plug-in" or mixture.n_groups == 2}
    n = 4 * mixture.n_groups + 1
    result = simulate(mixture, kinds, n, 16_384, balanced=balanced)
    for kind, risk, se in zip(kinds, result.risk.values, result.risk_se.values, strict=True):
        plain = by_brute_force(mixture, kind, n, balanced)
        assert agrees(risk, plain.mean(), np.hypot(se, standard_error(plain))), kind


@pytest.mark.parametrize("s", [0.1, 1.0, 3.2, 5.0])
def test_bayes_on_a_simplex(s):
    risk, se, exact = one(Mixture.simplex(3, 4, 2 * s, sigma=2.0), Bayes(), 3)
    assert exact == pytest.approx(jb.theory.simplex_bayes_risk(s, 3))
    assert agrees(risk, exact, se)
    assert se < 0.01 * exact  # even when errors are too rare to be counted


@pytest.mark.parametrize("spread", [0.3, 1.0, 6.0])
def test_bayes_with_unequal_variances_against_an_integral(spread):
    centers, sigmas, weights = spread * np.array([0, 2, 3]), [1.0, 0.4, 2.0], [0.5, 0.2, 0.3]
    x, step = np.linspace(-20, 40, 100_001, retstep=True)
    joint = weights * stats.norm.pdf(x[:, None], centers, sigmas)
    expected = np.sort(joint, axis=1)[:, :-1].sum() * step
    risk, se, _ = one(Mixture(centers[:, None], sigmas, weights), Bayes(), 3)
    assert agrees(risk, expected, se + 1e-6 * expected)


def test_bayes_on_a_line():
    risk, se, _ = one(Mixture([[0.0], [2.0], [4.0]]), Bayes(), 3)
    assert agrees(risk, jb.theory.collinear_bayes_risk(1.0, 3), se)


@pytest.mark.parametrize(
    ("mixture", "expected"),
    [
        (Mixture.symmetric(3, 10.0), stats.norm.sf(10)),
        (Mixture.symmetric(3, 0.0), 0.5),
        (Mixture.symmetric(3, 0.0, weights=[0.2, 0.8]), 0.2),
        (
            Mixture.symmetric(3, 1.0, weights=[0.8, 0.2]),
            0.8 * stats.norm.sf(1 + np.log(2)) + 0.2 * stats.norm.sf(1 - np.log(2)),
        ),
        (Mixture.simplex(3, 2, 0.0), 2 / 3),
    ],
)
def test_risks_that_leave_nothing_to_chance(mixture, expected):
    row = simulate(mixture, Bayes(), 3, runs=10).summary().iloc[0]
    assert [row.risk, row.exact] == pytest.approx([expected] * 2, rel=1e-9, abs=0)
    assert row.note == ""


def test_every_classifier_reaches_the_bayes_risk_at_a_trillion_points():
    result = simulate(PAIR, ALL.values(), 10**12, runs=100, balanced=False)
    assert result.data.classifier[0] == "Bayes()"
    assert result.risk.values == pytest.approx(stats.norm.sf(1), abs=1e-5)


def test_unequal_counts_ruin_the_nearest_mean_in_high_dimension():
    result = simulate(Mixture.symmetric(10_000, 20.0), NearestMean(), [3, 4], runs=1000)
    assert result.risk.sel(n_train=3) > 0.49
    assert result.risk.sel(n_train=4) < jb.theory.nearest_mean_two_class_bound(20.0, 4, 10_000)


def test_a_distant_origin_changes_nothing():
    shifted = Mixture(PAIR.centers + 1e12)
    near, far = (simulate(m, [NearestMean(), GaussianMLE()], 10, 100) for m in (PAIR, shifted))
    assert far.run_risk.values == pytest.approx(near.run_risk.values, rel=1e-9)


def test_a_run_depends_on_its_seed_and_number_alone():
    whole = simulate(PAIR, ALL, [10, 50], 5000, balanced=False).run_risk
    with ThreadPoolExecutor(1) as pool, jax.numpy_rank_promotion("raise"):
        part = simulate(PAIR, {"mle": GaussianMLE()}, 50, 4200, balanced=False, executor=pool)
    assert part.run_risk.equals(whole.sel(classifier=["mle"], n_train=[50], run=range(4200)))
    other = simulate(PAIR, {"mle": GaussianMLE()}, 50, 4200, seed=2**32, balanced=False)
    assert not np.any(other.run_risk == part.run_risk)


def test_new_numbers_compile_nothing(caplog):
    simulate(PAIR, ALL, 10, 10)
    jax.config.update("jax_log_compiles", True)  # for the worker threads too
    try:
        simulate(Mixture.symmetric(77, 0.3, 2.0, [0.4, 0.6]), ALL, [12, 10**9], 20, seed=5)
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(0)
        assert "Compiling" in caplog.text
    finally:
        jax.config.update("jax_log_compiles", False)


def test_a_job_can_travel_to_another_process():
    job = pickle.loads(pickle.dumps(_job.RiskJob(GaussianMLE(), Frame.of(PAIR), (10,), True)))
    assert job.classifier == GaussianMLE()


def test_chi_square_draws_follow_their_law():
    freedom = np.array([0.0, 1, 2, 3, 50, 1e21])[:, None]
    with pinned_settings(jax.devices("cpu")[0]):
        chunks = [Chunk(np.uint64(0), 4096 * i, 4096) for i in range(10)]
        none, *some, huge = np.hstack([_chi_squares(chunk, 0, freedom) for chunk in chunks])
    assert not none.any()
    for draws, k in zip(some, freedom[1:5, 0], strict=True):
        assert stats.kstest(draws, stats.chi2(k).cdf).pvalue > 1e-4
    assert stats.kstest((huge - 1e21) / np.sqrt(2e21), stats.norm.cdf).pvalue > 1e-4


def test_summary_file_and_plot(tmp_path):
    result = simulate(PAIR, {"$a_": SymmetricPlugIn(), "b": GaussianMLE()}, [100, 10], 500)
    result.save(tmp_path / "risk.nc")
    loaded = jb.load(tmp_path / "risk.nc")
    assert loaded.data.identical(result.data)
    assert repr(loaded) == repr(result)
    assert loaded.parameters["mixture"]["arguments"] == {"dim": 5, "separation": 1.0, "sigma": 1.0}
    table = loaded.summary()
    assert list(table) == ["risk", "se", "low", "high", "exact", "note"]
    assert table.loc[("b", 10), "risk"] == pytest.approx(result.run_risk[1, 1].mean().item())
    ax = loaded.plot(logy=True)
    ax.figure.canvas.draw()
    assert ax.lines[0].get_xydata().tolist() == [[n, table.risk["$a_", n]] for n in (10, 100)]


def test_summary_warns_when_rare_samples_carry_the_risk():
    result = simulate(Mixture.symmetric(1, 5.0), SymmetricPlugIn(), [1, 1000], runs=1000)
    assert list(result.summary().note != "") == [True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((PAIR, NearestMean(), []), "n_train must be a flat list"),
        ((PAIR, NearestMean(), [10.5]), "n_train must hold whole numbers"),
        ((PAIR, NearestMean(), 10**13), "n_train must be at most"),
        ((PAIR, GaussianMLE(), [10, 3]), "n_train of at least 4"),
        ((PAIR, NearestMean, 10), r"write NearestMean\(...\)"),
        ((PAIR, NearestMean(), 10, 10**12), "GB of memory"),
        ((PAIR, Bayes(Mixture.symmetric(5, 2.0)), 10), "another mixture"),
        ((Mixture.simplex(3, 2, 1.0), SymmetricPlugIn(), 9), "needs 2 classes"),
        ((Mixture.symmetric(2, 1.0, 1e-20), Bayes(), 9), "raise sigma"),
        (([[0.0], [1.0]], Bayes(), 9), "mixture must be a Mixture"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        simulate(*arguments)
