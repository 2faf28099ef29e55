import io

import numpy as np
import pytest
from scipy import stats

import jaxbandit as jb
from jaxbandit.bandits import Bernoulli, Empirical, Gaussian
from jaxbandit.policies import ETC, UCB, UCB1, AnytimeUCB, Uniform

AWKWARD = r"_a $\oops$ <b>"


@pytest.fixture(scope="module")
def result():
    bandit = Gaussian([0.5, 0.3, 0.0], names=[AWKWARD, "é", "007"])
    policies = {"etc": ETC(20), "ucb": UCB(), AWKWARD: AnytimeUCB()}
    options = {"keep_runs": True, "quantiles": [0.1, 0.9], "method": "step", "device": "cpu"}
    return jb.simulate(bandit, policies, 1000, 300, seed=4, **options)


def test_fields_follow_from_the_runs(result):
    curves = result.run_regret
    assert curves.dims == ("policy", "run", "t")
    assert result.pulls.dims == ("policy", "arm")
    assert result.data.t[[0, -1]].values.tolist() == [1, 1000]
    np.testing.assert_array_equal(result.final_regret, curves[..., -1])
    np.testing.assert_allclose(result.regret, curves.mean("run"))
    np.testing.assert_allclose(result.regret_se, curves.std("run", ddof=1) / 300**0.5, atol=1e-12)
    quantiles = np.quantile(curves, [0.1, 0.9], axis=1).swapaxes(0, 1)
    np.testing.assert_allclose(result.regret_quantile, quantiles)


def test_optional_fields_say_how_to_get_them():
    result = jb.simulate(Gaussian([0.5, 0.3, 0.0]), UCB(), 10, 5000, times=[5], quantiles=0.5)
    assert (result.regret_quantile.runs, result.data.t.values.tolist()) == (4096, [5, 10])
    with pytest.raises(AttributeError, match="keep_runs=True"):
        _ = result.run_regret


def test_compare_is_the_paired_t_interval(result):
    runs = result.final_regret
    expected = stats.ttest_rel(runs[0], runs[1]).confidence_interval(0.9)
    comparison = result.compare("etc", "ucb", level=0.9)
    assert (comparison.low, comparison.high) == pytest.approx(expected)
    with pytest.raises(ValueError, match="Did you mean 'ucb'"):
        result.compare("etc", "UCB")


def test_a_summary_says_when_its_interval_misleads():
    policies = {
        "none fail": ETC(300),
        "few fail": ETC(150),
        "many fail": ETC(10),
        "even": Uniform(),
    }
    summary = jb.simulate(Gaussian([0.5, 0.0], 1.4), policies, 5000, 2000).summary()
    assert "no variance" in summary.note["none fail"]
    assert summary.exact["none fail"] > summary.regret["none fail"]
    assert "few runs dominate" in summary.note["few fail"]
    assert summary.note[["many fail", "even"]].tolist() == ["", ""]


def test_best_arm_rate_shares_a_tie():
    result = jb.simulate(Bernoulli([1, 0, 0]), [Uniform(), ETC(1)], 30, 10)
    assert result.best_arm_rate.values.tolist() == pytest.approx([1 / 3, 1])


def test_a_replay_is_the_run_itself(result):
    pulls = result.replay("ucb", run=299)
    recorded = result.run_regret.sel(policy="ucb", run=299)
    np.testing.assert_allclose(pulls.regret[recorded.t.values], recorded)
    assert result.replay("ucb", run=299, steps=10).equals(pulls[:10])


def test_a_loaded_result_is_whole(tmp_path):
    bandit = Empirical({"é": [1.0, 2.0], "NA": [0.5, 1.0, 2.5]})
    result = jb.simulate(bandit, {"u": UCB1(0.5)}, 50, 1, seed=2**64 - 1, device="cpu")
    result.save(tmp_path / "r.nc", raw_data=True)
    loaded = jb.load(tmp_path / "r.nc")
    assert loaded.data.identical(result.data)
    assert repr(loaded) == repr(result)
    assert loaded.parameters["policies"]["u"] == {"type": "UCB1", "arguments": {"sigma": 0.5}}
    assert 50 * 1.5 - loaded.replay("u").reward.sum() == pytest.approx(
        loaded.realised_regret[0, -1]
    )


def test_curves_bands_and_bounds_are_the_data(result):
    ax = result.plot(band="quantile", logx=True, logy=True, bounds=True)
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines}
    np.testing.assert_array_equal(drawn["ucb"], result.regret[1])
    assert drawn["Theorem 12 for ucb"] == jb.theory.ucb_bound([0.5, 0.3, 0], 1000)
    assert len(drawn) == 6
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == result.regret_quantile[0].max()
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert result.plot(bounds={"root": np.sqrt}).lines[-1].get_ydata()[-1] == 1000**0.5


def test_no_theorem_is_drawn_outside_its_hypotheses():
    result = jb.simulate(Gaussian([0.5, 0.3, 0.0]), UCB(sigma=0.5), 10, 5)
    with pytest.warns(UserWarning, match="no theorem"):
        ax = result.plot(bounds=True)
    assert ax.get_legend_handles_labels()[1] == list(result.regret.policy.values)


@pytest.mark.parametrize("plot", ["plot", "plot_pulls", "plot_distribution"])
def test_users_text_stays_text(result, plot):
    ax = getattr(result, plot)()
    ax.figure.savefig(io.BytesIO())  # would fail on \oops if it were typeset
    assert AWKWARD in [text.get_text() for text in ax.get_legend().get_texts()]
    assert "<b>" not in result._repr_html_()


def test_a_comparison_and_a_plot_use_an_exact_regret_that_the_runs_missed():
    result = jb.simulate(Gaussian([0.5, 0]), {"etc": ETC(150), "ucb": UCB()}, 10**9, 200)
    exact = 75 + 0.5 * (10**9 - 300) * stats.norm.cdf(-0.5 * np.sqrt(75))
    found = result.compare("etc", "ucb")
    assert found.difference == pytest.approx(exact - result.summary().regret["ucb"])
    assert found.low > 3000
    marks = {line.get_label(): line.get_ydata() for line in result.plot().lines}
    assert marks["etc: exact, with rare failures"] == pytest.approx(exact)
