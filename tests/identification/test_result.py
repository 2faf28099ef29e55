import numpy as np
import pytest
from scipy import stats

import jaxbandit as jb
from jaxbandit import identification as ident
from tests.identification.table import H, instance

B2 = instance("B2")


@pytest.fixture(scope="module")
def capped():
    procedures = {"$x$": ident.TrackAndStop(**H), "rejects": ident.SuccessiveRejects(500)}
    return ident.simulate(B2, procedures, 2048, cap=2000, shuffle=True, progress=False)


def texts(ax):
    ax.figure.canvas.draw()
    found = ax.figure.findobj(lambda artist: hasattr(artist, "get_text"))
    return " ".join(each.get_text() for each in found)


def test_a_capped_run_is_neither_right_nor_wrong(capped):
    row, own = capped.summary().loc["$x$"], capped.data.sel(procedure="$x$")
    assert row.capped == pytest.approx(0.17, abs=0.04)
    assert row.pulls == pytest.approx(1255, abs=4.4 * row.se)
    assert np.array_equal(own.correct.isnull(), own.status == ident.Status.CAPPED)
    assert row["median"] < row.q90 == 2000
    assert "heuristic" in row.note
    assert "the mean and q90, q99 are each a lower bound" in row.note
    assert row.lower_bound == pytest.approx(326.642 * 0.8 * np.log(9), rel=1e-5)


def test_the_error_rate_has_the_exact_interval(capped):
    row, wrong = capped.summary(0.9).loc["rejects"], (capped.correct[1] == 0).sum().item()
    wanted = stats.binomtest(wrong, 2048).proportion_ci(0.9)
    assert (row.error_low, row.error_high) == pytest.approx(wanted)
    assert row.note == ""


def test_a_comparison_is_paired_and_keeps_the_doubts(capped):
    found = capped.compare("$x$", "rejects", of="error")
    gaps = -np.diff((capped.correct == 0).values.astype(float), axis=0)
    assert (found.difference, found.se) == pytest.approx((gaps.mean(), stats.sem(gaps[0])))
    assert "heuristic" in found.note
    assert capped.compare("$x$", "rejects").difference > 700


@pytest.mark.parametrize("plot", ["plot", "plot_shares", "plot_errors"])
def test_every_plot_labels_the_heuristic(capped, plot):
    assert "[heuristic] $x$" in texts(getattr(capped, plot)())


def test_lucb_says_that_its_default_has_no_proof():
    assert "no proof" in repr(ident.run(ident.LUCB(), lambda arm: arm, 2))
    assert ident.LUCB(stopping="kaufmann-koolen")._guarantee(B2) == "proved"
    assert ident.TopTwo(family="gaussian")._guarantee(jb.bandits.StudentT([1, 0], 3)) != "proved"


def test_a_result_is_saved_resumed_and_swept(capped, tmp_path):
    capped.save(tmp_path / "r.nc")
    assert jb.load(tmp_path / "r.nc").summary().equals(capped.summary())

    def study(delta, **options):
        procedure = {"tas": ident.TrackAndStop(delta, stopping="heuristic")}
        return ident.simulate(B2, procedure, 100, cap=3000, shuffle=True, **options)

    swept = jb.sweep(study, {"delta": [0.1, 0.01]})
    for _ in range(2):
        for delta in (0.1, 0.01):
            stored = study(delta, checkpoint=tmp_path / "chunks", workers=1)
            assert stored.data.equals(swept.sel(delta=delta).data)
    assert swept.plot().get_title("left").endswith("capped: tas; heuristic: tas")
