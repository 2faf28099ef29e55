"""Plots for papers: the user's style, steady colours, zeros and heat maps."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from cycler import cycler
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import rgb_to_hsv, same_color, to_rgb

import jaxbandit as jb
from jaxbandit._results import style
from jaxbandit.policies import ETC, UCB, Uniform

SAVED = sorted((Path(__file__).parent / "saved").glob("*.nc"))
BANDIT = jb.bandits.Gaussian([0.5, 0.0])
PAPER = {
    "figure.figsize": (3.3, 2.5),
    "figure.dpi": 72,
    "axes.grid": False,
    "axes.titlesize": 5,
    "legend.fontsize": 4,
    "axes.prop_cycle": cycler(color=["red", "lime", "blue"]),
}


@pytest.fixture(scope="module")
def result():
    return jb.simulate(BANDIT, {"etc": ETC(5), "ucb": UCB(), "even": Uniform()}, 100, runs=32)


def colours(ax):
    return {line.get_label(): line.get_color() for line in ax.lines}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_every_plot_obeys_the_users_style(path):
    with plt.rc_context(PAPER):
        before = dict(plt.rcParams)
        ax = jb.load(path).plot()
        assert dict(plt.rcParams) == before
    assert (*ax.figure.get_size_inches(), ax.figure.dpi) == (3.3, 2.5, 72)
    assert ax.spines["top"].get_visible()
    assert not ax.xaxis.get_gridlines()[0].get_visible()
    assert ax.title.get_fontsize() == 5
    if ax.lines:
        assert ax.lines[0].get_color() in ("red", "lime", "blue")
        assert ax.get_legend().get_texts()[0].get_fontsize() == 4


def test_a_policy_keeps_its_colour(result):
    first = colours(result.plot())
    assert len(set(first.values())) == 3
    assert colours(result.sel("even", "etc").plot_distribution()).items() <= first.items()
    other = jb.simulate(BANDIT, {"new": ETC(7), "ucb": UCB()}, 100, runs=32)
    second = colours(other.plot())
    assert second["ucb"] == first["ucb"]
    assert second["new"] not in first.values()
    assert same_color(result.sel("even").plot_pulls().patches[0].get_facecolor(), first["even"])


@given(st.lists(st.lists(st.sampled_from("abcdefghijklmnop"), unique=True), max_size=6))
def test_no_two_lines_of_a_figure_look_alike(figures):
    for names in figures:
        assert len({repr(look) for look in style.looks(names)}) == len(names)


def test_colours_can_be_chosen(result):
    usual = colours(result.plot())
    assert colours(result.plot(colors={"ucb": "k", "absent": "r"})) == usual | {"ucb": "k"}
    assert list(colours(result.plot(colors=["r", "g", "b"])).values()) == ["r", "g", "b"]
    assert colours(result.plot()) == usual
    with pytest.raises(ValueError, match="one for each of"):
        result.plot(colors=["r"])
    with pytest.raises(ValueError, match=r"colors\['ucb'\] is 'bleu'"):
        result.plot(colors={"ucb": "bleu"})


def test_zeros_are_marked_on_a_logarithmic_axis(result):
    assert result.regret.sel(policy="etc")[0] == 0
    ax = result.sel("etc").plot(logy=True, band=None)
    assert ax.get_yscale() == "log"
    assert "an arrowhead marks 0" in ax.get_ylabel()
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [1]
    assert 0.1 < ax.get_ylim()[0] < 0.5


@pytest.mark.filterwarnings("error")
def test_an_axis_with_nothing_but_zeros_stays_linear():
    tied = jb.simulate(jb.bandits.Gaussian([0.5, 0.5]), Uniform(), 100, runs=32)
    for ax, axis in [(tied.plot(logy=True), "y"), (tied.plot_distribution(logx=True), "x")]:
        ax.figure.canvas.draw()
        assert getattr(ax, f"get_{axis}scale")() == "linear"
        assert "no value is above 0" in getattr(ax, f"get_{axis}label")()


def test_a_heat_map_shows_each_value_in_its_cell():
    def study(gap, n):
        return jb.simulate(jb.bandits.Gaussian([gap, 0.0]), Uniform(), n, runs=32)

    ax = jb.sweep(study, {"gap": [0.2, 1.0], "n": [10, 100]}).plot()
    shown = {text.get_position(): float(text.get_text()) for text in ax.texts}
    assert sorted(shown.values()) == [1, 5, 10, 50]
    for (row, column), value in np.ndenumerate(ax.images[0].get_array()):
        assert shown[column, row] == pytest.approx(value)


def test_a_figure_with_no_bound_is_drawn_with_a_warning(result):
    with pytest.warns(UserWarning, match="no theorem that applies") as caught:
        ax = result.sel("even").plot(bounds=True)
    assert list(colours(ax)) == ["even"]
    assert caught[0].filename == __file__


def test_no_two_colours_are_shades_of_one():
    hues, saturations, _ = rgb_to_hsv([to_rgb(style.colour(number)) for number in range(6)]).T
    hues = np.sort(hues[saturations > 0])
    assert 360 * np.diff(hues, append=hues[0] + 1).min() > 25
    bars = [style.bar(style.line(number)) for number in range(18)]
    assert len(set(map(repr, bars))) == 18
    assert not any("alpha" in bar for bar in bars)


def test_a_comparison_reads_well_in_a_notebook():
    shown = jb.Comparison(-3.14159, 0.2718, -3.6789, -2.6042, "a<b: few runs")._repr_html_()
    assert "<b>−3.14</b> ± 0.27" in shown
    assert "from −3.68 to −2.60, lies below 0" in shown
    assert "a&lt;b" in shown
    assert "no difference is shown" in jb.Comparison(1, 1, -1, 3, "")._repr_html_()
    assert "nan" not in jb.Comparison(*[np.nan] * 4, "one run")._repr_html_()
