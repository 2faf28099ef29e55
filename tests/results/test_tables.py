"""Tables for papers."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbandit as jb
from jaxbandit._results.tables import rounded_alike

AWKWARD = r"a_b & 5% $x$ | \input{y} <b>"


@pytest.fixture(scope="module")
def result():
    policies = {AWKWARD: jb.policies.UCB(), "1e3": jb.policies.Uniform()}
    return jb.simulate(jb.bandits.Gaussian([0.5, 0.0]), policies, 100, runs=64)


def test_latex_keeps_names_as_text_and_figures_in_their_columns(result, tmp_path):
    text = result.to_latex(tmp_path / "table.tex", columns=["exact"])
    assert (tmp_path / "table.tex").read_text("utf-8") == text
    assert text.isascii()
    begin, top, header, middle, first, second, bottom, end = text.splitlines()
    assert [begin, top, middle, bottom, end] == [
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"\midrule",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    header, first, second = (
        [cell.strip() for cell in re.split(r"(?<!\\)&", line.removesuffix(r"\\"))]
        for line in (header, first, second)
    )
    assert header == ["policy", r"regret $\pm$ se", r"95\% interval", "exact"]
    assert first[0] == (
        r"a\_b \& 5\% \$x\$ \textbar{} \textbackslash{}input\{y\} \textless{}b\textgreater{}"
    )
    row = result.summary().iloc[0]
    assert first[1] == rf"{row.regret:.2f} $\pm$ {row.se:.2f}"
    assert (second[0], second[3]) == ("1e3", "25")


def test_markdown_keeps_names_as_text(result):
    header, _, first, _ = result.to_markdown(level=0.9, t=50).splitlines()
    assert "90% interval" in header
    assert first.startswith(r"| a\_b \& 5% \$x\$ \| \\input{y} \<b\> ")
    assert f"{result.regret.sel(t=50)[0]:.2f} ±" in first
    with pytest.raises(ValueError, match="Did you mean 'exact'"):
        result.to_markdown(columns=["exakt"])


def test_a_doubtful_interval_keeps_its_note():
    result = jb.simulate(jb.bandits.Gaussian([0.5, 0.0]), {"etc": jb.policies.ETC(40)}, 10**4, 8)
    note = result.summary().note.item()
    assert note
    assert result.to_markdown().count("†") == result.to_latex().count(r"\dagger") == 2
    assert note[:20] in result.to_markdown()


@given(st.floats(-1e9, 1e9), st.floats(1e-6, 1e3))
def test_rounding_hides_nothing_that_the_error_resolves(mean, error):
    error = max(error, 1e-11 * abs(mean))
    values = [mean, error, mean - 2 * error, mean + 2 * error]
    for text, value in zip(rounded_alike(*values), values, strict=True):
        assert abs(float(text.replace(",", "").replace("−", "-")) - value) <= 0.051 * error


@pytest.mark.parametrize("path", sorted((Path(__file__).parent / "saved").glob("*.nc")))
def test_every_kind_of_result_has_a_row_for_each_of_its_summary(path):
    result = jb.load(path)
    rows = len(result.summary())
    assert sum(line.startswith("|") for line in result.to_markdown().splitlines()) == rows + 2
    assert sum(line.endswith(r"\\") for line in result.to_latex().splitlines()) == rows + 1
    assert "nan" not in result.to_markdown()
