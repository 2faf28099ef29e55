import io

import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit.bandits import Empirical, Gaussian
from jaxbandit.policies import ETC, UCB1
from tests.support import ROOT


def study(gap=0.5, horizon=100):
    return jb.simulate(Gaussian([gap, 0.3, 0.0]), {"etc": ETC(3), "$u$": UCB1()}, horizon, 20)


@pytest.fixture(scope="module")
def grid():
    return jb.sweep(study, {"gap": np.array([0.5, 0.1 + 0.2, 1.0]), "horizon": [300, 20]})


def test_each_point_is_its_own_study_even_after_saving(grid, tmp_path):
    grid.save(tmp_path / "grid.nc")
    for whole in (grid, jb.load(tmp_path / "grid.nc")):
        assert whole.sel(gap=0.3, horizon=20).data.identical(study(0.1 + 0.2, 20).data)
        assert whole.summary().xs(1.0).xs(300).equals(study(1.0, 300).summary())


def test_times_that_a_point_lacks_are_nan(grid):
    assert grid.regret.dims == ("gap", "horizon", "policy", "t")
    curve = grid.regret.sel(gap=0.5, horizon=20)
    np.testing.assert_array_equal(curve.sel(t=slice(1, 20)), study(0.5, 20).regret)
    assert curve.sel(t=slice(21, None)).isnull().all()


def test_points_may_differ_in_their_arms_and_runs():
    def varied(arms):
        return jb.simulate(
            Empirical({name: [0, ord(name)] for name in arms}), {"e": ETC(1)}, 9, len(arms)
        )

    whole = jb.sweep(varied, {"arms": ["cb", "abc"]})
    for arms in ("cb", "abc"):
        assert whole.sel(arms=arms).data.identical(varied(arms).data)
    assert "seed 0" in repr(whole)


def test_a_numeric_sweep_compiles_once_under_one_bar(capsys, compilations):
    class Counted(jb.policies.IndexPolicy):
        c: float

        def index(self, stats):
            return stats.means + self.c / stats.counts

    def counted(c, gap, horizon):
        return jb.simulate(Gaussian([gap, 0]), {"c": Counted(c)}, horizon, 10, progress=True)

    counted(1.0, 1.0, 10)
    once, _ = len(compilations), capsys.readouterr()
    jb.sweep(counted, {"c": [1, 2.5], "gap": [0.1, 1], "horizon": [10, 500]}, progress=True)
    assert len(compilations) == once > 0
    assert capsys.readouterr().err.count("\n") == 1


def test_lines_and_heat_maps_show_the_summary(grid):
    regret = grid.summary().regret
    lines = grid.plot(horizon=300).lines
    assert lines[1].get_ydata().tolist() == regret[:, 300, "$u$"].sort_index().tolist()
    cells = grid.plot(policy="etc").images[0].get_array()
    assert cells[1, 2] == regret[1.0, 20, "etc"]
    panels = grid.plot()
    panels.figure.savefig(io.BytesIO())
    assert [panel.get_title() for panel in panels.child_axes] == ["etc", "$u$"]


def test_the_worst_case_over_a_family_lies_above_theorem_22():
    def hard(gap):
        return jb.simulate(Gaussian([gap, 0, 0]), {"ucb": UCB1()}, 500, 200)

    worst = jb.sweep(hard, {"gap": np.geomspace(0.01, 1, 6)}).summary().low.max()
    assert worst > jb.theory.minimax_lower_bound(3, 500)


@pytest.mark.parametrize(
    ("function", "axes", "message"),
    [
        (
            lambda m: jb.simulate(Gaussian([1, 0, 0]), ETC(m), 10, 2),
            {"m": [1, 2]},
            "same at each point",
        ),
        (lambda t: study(), {"t": [1]}, "name of a field"),
        (lambda gap: gap, {"gap": [1]}, "must return the result"),
        (study, {"gap": []}, "empty"),
        (study, {"gap": 0.5}, "list of values"),
        (study, {"gap": [1, 1.0]}, "repeats"),
        (study, {"gap": range(10**12)}, "at most"),
        (study, {}, "dict of lists"),
    ],
)
def test_mistakes_are_named(function, axes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        jb.sweep(function, axes)


@pytest.fixture(scope="module")
def marked():
    """A study whose result says which point it was made for."""
    data = jb.load(ROOT / "tests/results/saved/v1-holdout.nc").data.assign(device="cpu")
    return lambda **point: jb.holdout.HoldoutResult(data.assign_attrs(comment=repr(point)))


@pytest.mark.parametrize(
    "values",
    [
        [2**60, 2**60 + 1],
        [1, 2**64 - 2, 2**64 - 1],
        [-1, 2**63],
        [0.5, 2**60, 2**60 + 1],
        [1e10, 1e10 + 1, np.inf],
        [0.1, np.nan],
    ],
    ids=str,
)
def test_each_value_selects_its_own_point_even_after_saving(marked, values, tmp_path):
    jb.sweep(marked, {"x": values}).save(tmp_path / "s.nc")
    grid = jb.load(tmp_path / "s.nc")
    for value in values:
        assert grid.sel(x=value).data.attrs["comment"] == repr({"x": value})
    with pytest.raises(ValueError, match="Choose from"):
        grid.sel(x=2**60 + 2)


@pytest.mark.parametrize("axes", [{"x\0": [1]}, {"point_record": [1]}, {".": [1]}, {"x": ["\0a"]}])
def test_a_sweep_that_cannot_be_saved_never_starts(axes):
    with pytest.raises(ValueError, match="saved"):
        jb.sweep(lambda **point: 1 / 0, axes)


def test_an_axis_may_have_the_name_of_a_newer_field(marked):
    with pytest.raises(jb.InputError, match="name of a field"):
        jb.sweep(marked, {"device": ["a", "b"]})
