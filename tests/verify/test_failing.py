"""The checks can fail: a wrong constant turns its row red."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxbandit as jb
from jaxbandit._studies.logs.models import Target
from jaxbandit._studies.verify import annex, classification, contextual, holdout, regret
from jaxbandit._studies.verify.rows import (
    MISS,
    Verdict,
    at_least,
    at_most,
    equal,
    estimate,
    printed,
    share,
)
from jaxbandit._studies.verify.running import failures, run_check


def red(check):
    return {row.item for _, row in failures([run_check(check)])}


@pytest.mark.parametrize(
    ("name", "check", "item"),
    [("UCB", regret.ucb, "Algorithm 2"), ("AnytimeUCB", regret.anytime_ucb, "Algorithm 3")],
)
def test_a_wrong_constant_in_an_index(name, check, item, monkeypatch):
    right = getattr(jb.policies, name)
    # The index then has 2.2 for its 2.
    monkeypatch.setattr(jb.policies, name, lambda sigma: right(sigma=sigma * 1.1**0.5))
    assert red(check) == {item}


def test_a_wrong_constant_in_etc(monkeypatch):
    right = jb.policies.ETC

    def wrong(m):
        return right(m + 1)

    wrong.tuned = right.tuned
    monkeypatch.setattr(jb.policies, "ETC", wrong)
    assert red(regret.explore_then_commit) == {"Algorithm 1"}


@pytest.mark.parametrize("factor", [0.99, 1.01])
@pytest.mark.parametrize(
    ("name", "check", "item"),
    [
        ("ucb_bound", regret.ucb, "Theorem 12"),
        ("known_centers_risk_bound", classification.known_centres, "Theorem 37"),
        ("subgaussian_tail_bound", annex.subgaussian, "Lemma 8 Corollary 9"),
        ("chernoff_upper_tail_bound", annex.chernoff, "Lemma 46"),
        ("huffman_length", annex.codes, "Theorem 50"),
        ("hoeffding_maximum_bound", holdout.deviations, "Lemma 2"),
        ("holdout_excess_tail", holdout.opposite_rules, "§3.2 tail"),
    ],
)
def test_a_wrong_constant_in_a_bound(name, check, item, factor, monkeypatch):
    right = getattr(jb.theory, name)
    monkeypatch.setattr(jb.theory, name, lambda *given, **more: factor * right(*given, **more))
    assert " ".join(sorted(red(check), key=item.find)) == item


def test_an_interval_astride_the_bound_neither_holds_nor_refutes():
    astride = estimate(0.9, 0.1)
    assert at_most("", "", astride, 1).verdict is Verdict.FAILS
    assert at_least("", "", astride, 0.8).verdict is Verdict.FAILS
    assert printed(at_most("", "", astride, 0.8)).verdict is Verdict.FAILS
    assert equal("", "", astride, 1).verdict is Verdict.HOLDS


@given(st.integers(0, 4), st.sampled_from([2.0, np.nan, np.inf]), st.sampled_from([1e-80, 1, 1e9]))
def test_one_bad_point_fails_a_row_at_any_scale(place, bad, scale):
    values = np.ones(5)
    values[place] = bad
    with np.errstate(invalid="ignore"):
        assert at_most("", "", scale * values, scale).verdict is Verdict.FAILS
        assert at_least("", "", scale, scale * values).verdict is Verdict.FAILS
        assert equal("", "", scale * values, scale).verdict is Verdict.FAILS


@pytest.mark.parametrize("hits", [0, 3, 50])
def test_a_share_has_the_exact_interval(hits):
    wanted = stats.binomtest(hits, 50).proportion_ci(1 - MISS)
    assert share(np.arange(50) < hits)[1:] == pytest.approx(wanted, rel=1e-5)


def test_a_wrong_ellipsoid_or_weight(monkeypatch):
    radius, chances = jb.contextual.OFUL.radius, Target.chances_of
    monkeypatch.setattr(jb.contextual.OFUL, "radius", lambda *given: 0.99 * radius(*given))
    monkeypatch.setattr(Target, "chances_of", lambda *given: 1.1 * chances(*given))
    monkeypatch.setattr(contextual, "_Watched", type("Again", (contextual._Watched,), {}))
    assert red(contextual.ellipsoid) == {"OFUL's ellipsoid"}
    assert "IPS" in red(contextual.propensity_scoring)
