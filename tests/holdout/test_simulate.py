import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import jaxbandit as jb
from jaxbandit import holdout, theory
from jaxbandit.holdout import Resampled, ShrinkingThresholds, Thresholds, _jobs
from tests.support import agrees

PROBLEM = Thresholds([0.3, 0.45, 0.6, 0.8], margin=0.4)
BOUNDS = ["slow_bound", "small_risk_bound", "noise_bound"]


@pytest.mark.parametrize(
    ("problem", "n", "value"),
    [
        (Thresholds([0.5, 0.6], 0.5), 50, 0.00396725),
        (PROBLEM, 30, 0.0433114),
        (Thresholds(np.linspace(0, 1, 11), 0.5), 100, 0.00638541),
        (Thresholds(np.linspace(0, 1, 11), 0.5, 0.5), 100, 0.0155081),
    ],
)
def test_reference_values(problem, n, value):
    result = holdout.simulate(problem, n, runs=20_000)
    law = theory.threshold_choice_law(problem.thresholds, n, problem.margin, problem.alpha)
    assert agrees(result.excess_risk, value, result.excess_risk_se)
    assert not agrees(result.excess_risk, 1.2 * value, result.excess_risk_se)
    assert agrees(result.choice_rate[0], law, np.sqrt(law * (1 - law) / 20_000) + 2e-5)
    assert result.exact_excess_risk.item() == pytest.approx(value, rel=1e-5)


@pytest.mark.parametrize("alpha", [1, 0.75, 0.5, 0.25])
def test_the_shrinking_grid_shows_the_rate(alpha):
    sizes = [1e3, 1e4, 1e5, 1e6]
    result = holdout.simulate(ShrinkingThresholds(0.5, alpha), sizes, runs=8192)
    slope = np.polyfit(np.log(sizes), np.log(result.excess_risk), 1)[0]
    assert slope == pytest.approx(-1 / (2 - alpha), abs=0.03)


def test_a_trillion_examples_cost_no_more_steps():
    problem = Thresholds([0.5, 0.9], margin=1e-6)
    result = holdout.simulate(problem, 10**12, runs=8192)
    assert agrees(result.excess_risk, 4e-7 * stats.norm.sf(np.sqrt(0.4)), result.excess_risk_se)
    assert problem._case(10**12).job._steps == problem._case(10).job._steps


def test_every_bound_lies_above_the_truth():
    rng = np.random.default_rng(0)
    problems = [
        Thresholds(np.sort(rng.random(count)), h, alpha)
        for count, h, alpha in itertools.product([2, 12], [0.1, 1], [0.3, 1])
    ]
    problems += [Resampled(scale * rng.random((8, 3))) for scale in (0.05, 1)]
    for problem in problems:
        table = holdout.simulate(problem, [1, 30, 500, 10**7], runs=1024).summary()
        assert np.all(table.high <= table[BOUNDS].min(axis=1))


@pytest.mark.parametrize(("n", "job"), [(11, _jobs.ResamplingJob), (101, _jobs.CountingJob)])
def test_resampling_follows_the_binomial(n, job):
    problem = Resampled(np.repeat([[1, 0, 1], [0, 1, 1]], [9, 11], axis=0))
    result = holdout.simulate(problem, n, runs=10_000)
    assert type(problem._case(n).job) is job
    assert agrees(result.excess_risk, 0.1 * stats.binom.sf(n // 2, n, 0.45), result.excess_risk_se)


@pytest.mark.parametrize("n", [20, 200])
def test_resampling_agrees_with_a_plain_loop(n):
    rng = np.random.default_rng(1)
    losses = rng.random((8, 3))
    risks = losses.mean(axis=0)
    plain = risks[losses[rng.integers(8, size=(5000, n))].sum(axis=1).argmin(axis=1)] - risks.min()
    result = holdout.simulate(losses, n, runs=5000)
    assert plain.std() > 0
    assert agrees(result.excess_risk, plain.mean(), np.sqrt(2) * result.excess_risk_se)


def test_the_noise_condition_of_a_matrix_is_the_least_that_holds():
    losses = np.random.default_rng(2).random((50, 4))
    problem = Resampled(losses)
    squares = ((losses.T - losses[:, problem.risks.argmin()]) ** 2).mean(axis=1)

    def w(r):
        return np.sqrt(np.max(squares * r / np.maximum(problem.excess_risks, r)))

    for n in 3, 10**5:
        assert problem._case(n).tau == pytest.approx(theory.holdout_tau(n, w))


def test_a_run_depends_on_its_seed_and_number_alone():
    many = holdout.simulate(PROBLEM, [30, 300], runs=2500, seed=5, workers=2)
    few = holdout.simulate(pickle.loads(pickle.dumps(PROBLEM)), 300, 1100, seed=5, workers=1)
    np.testing.assert_array_equal(many.choice[1, :1100], few.choice[0])
    assert (holdout.simulate(PROBLEM, 300, 1100, seed=6).choice != few.choice).any()


@pytest.mark.parametrize(
    "problem",
    [PROBLEM, ShrinkingThresholds(0.5), pd.DataFrame({"$a": [0, 1], "b": [1, 0.5], "c": [1, 1]})],
)
def test_a_saved_result_is_whole(problem, tmp_path):
    result = holdout.simulate(problem, [10, 100], runs=200)
    result.save(tmp_path / "result.nc")
    loaded = jb.load(tmp_path / "result.nc")
    xr.testing.assert_identical(loaded.data, result.data)
    assert repr(loaded) == repr(result)
    ax = loaded.plot()
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    drawn = [line.get_ydata() for line in ax.lines if "bound" in line.get_label()]
    np.testing.assert_array_equal(drawn, result.data[BOUNDS].to_dataarray())


def test_the_summary_says_when_runs_saw_no_mistake():
    notes = holdout.simulate(PROBLEM, [30, 10**5], runs=500).summary().note.tolist()
    assert notes[0] == ""
    assert "no variance" in notes[1]
    for problem in Thresholds([0.4], 0.5), Thresholds([0.3, 0.7], 0.5):
        assert holdout.simulate(problem, 30, runs=500).summary().note.tolist() == [""]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Thresholds([0.6, 0.4], 0.5), "must increase"),
        (lambda: Thresholds([], 0.5), "thresholds"),
        (lambda: Thresholds([0.4, np.nan], 0.5), "finite"),
        (lambda: Thresholds([0.4], 0.5, alpha=0), "alpha"),
        (lambda: holdout.simulate(PROBLEM, []), "empty"),
        (lambda: holdout.simulate(PROBLEM, [0]), "n_validation"),
        (lambda: holdout.simulate(Thresholds, 10), "problem must be"),
        (lambda: holdout.simulate(PROBLEM, 10, runs=10**12), "memory"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("spelt", [str, Path])
def test_a_file_of_losses_is_a_problem(spelt, tmp_path):
    (tmp_path / "losses.csv").write_text("a,b\n0,1\n0,1\n")
    result = holdout.simulate(spelt(tmp_path / "losses.csv"), 5, runs=4)
    assert result.choice_rate.values.tolist() == [[1, 0]]
