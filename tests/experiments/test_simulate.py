"""What a simulated experiment promises, whatever its values."""

import dataclasses

import jax.numpy as jnp
import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbandit as jb
from jaxbandit.bandits import Bernoulli
from jaxbandit.experiments import Design, calibrate, simulate
from jaxbandit.experiments._design import for_arms

ARMS = Bernoulli([0.3, 0.3, 0.35, 0.5], names=["old", "$a$", "b", "c"])
DESIGNS = {
    "short": Design([100, 300], stop=0.9, drop=0.01),
    "long": Design([100, 200, 400, 600], delay=30, stop=0.99, drop=0.01),
}


@pytest.fixture(scope="module")
def result():
    return simulate(ARMS, DESIGNS, 1000)


@given(
    steps=st.lists(st.integers(1, 80), min_size=1, max_size=5),
    rates=st.lists(st.sampled_from([0, 0.01, 0.5, 1]), min_size=4, max_size=4),
    delay=st.integers(0, 150),
    floor=st.floats(0, 0.25),
    soften=st.floats(0, 50),
    drop=st.floats(0, 0.5),
)
def test_the_books_balance_under_any_design(steps, rates, delay, floor, soften, drop):
    design = Design(np.cumsum(steps), soften, floor, delay=delay, stop=0.95, drop=drop)
    found = simulate(Bernoulli(rates), design, 20).data.isel(design=0)
    assert (found.pulls.sum("arm") == found.pulls_used).all()
    assert np.isin(found.pulls_used, np.minimum(np.add(design.looks, delay), design.size)).all()
    assert ((found.winner >= 0) | (found.pulls_used == design.size)).all()
    assert np.allclose(found.shares.sum("arm"), 1)
    assert not (found.lift_low >= found.lift_high)[:, 1:].any()
    assert (found.lift_high[:, 0] == 0).all()


def test_the_summary_is_made_of_the_runs(result):
    own, row = result.data.sel(design="long"), result.summary().loc["long"]
    expected = {
        "pulls": own.pulls_used.mean(),
        "winner": (own.winner >= 0).mean(),
        "wrong_winner": own.winner.isin([0, 1, 2]).mean(),
        "power": (own.winner == 3).mean(),
        "total_reward": own.total_reward.mean(),
        "best_share": (own.pulls[:, 3] / own.pulls_used).mean(),
        "lift_bias": own.lift[:, 3].mean() - 0.2,
        "coverage": (abs(own.lift - ARMS.means + 0.3) <= own.lift_high - own.lift)
        .all("arm")
        .mean(),
    }
    for name, value in expected.items():
        low, high = ("low", "high") if name == "pulls" else (f"{name}_low", f"{name}_high")
        assert row[name] == pytest.approx(float(value))
        assert row[low] <= row[name] < row[high]
    assert result.compare("short", "long", of="pulls").high < 0
    assert f"{row.power:.2%}" in repr(result)
    assert "wrong winner" in result.to_markdown()


def test_a_winner_that_only_equals_the_control_is_wrong():
    design = dataclasses.replace(DESIGNS["short"], stop=0.7)
    for rates, right in [([0.5, 0.5, 0.1, 0.1], []), ([0.1, 0.5, 0.5, 0.1], [1, 2])]:
        found = simulate(Bernoulli(rates), design, 200)
        assert (found.winner >= 0).mean() > 0.5
        assert (found.wrong == ~found.winner.isin([-1, *right])).all()


def test_results_are_saved_joined_swept_and_drawn(result, tmp_path):
    result.save(tmp_path / "r.nc")
    assert jb.load(tmp_path / "r.nc").data.identical(result.data)
    parts = [simulate(ARMS, {name: design}, 1000, workers=1) for name, design in DESIGNS.items()]
    assert jb.concat(parts).data.identical(result.data)
    assert result.sel("short").data.identical(parts[0].data)
    assert simulate(ARMS, DESIGNS, 7).lift.equals(result.lift[:, :7])

    def study(size):
        return simulate(ARMS, {"d": dataclasses.replace(DESIGNS["long"], looks=[100, size])}, 50)

    swept = jb.sweep(study, {"size": [200, 400]})
    assert swept.sel(size=400).summary().equals(study(400).summary())
    assert swept.plot(column="power").has_data()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        result.plot().figure.savefig(tmp_path / "r.svg")
    assert "$a$ (mean 0.3)" in (tmp_path / "r.svg").read_text("utf-8")
    stopped = result.plot_stops().lines[1].get_ydata()[-1]
    assert stopped == pytest.approx(result.summary().winner["long"])


def test_another_sweeps_axis_may_be_called_design():
    def study(design):
        return jb.simulate(
            jb.bandits.Bernoulli([0.6, 0.4]), {"etc": jb.policies.ETC(design)}, 100, 8
        )

    assert jb.sweep(study, {"design": [1, 2]}).sel(design=2).summary().equals(study(2).summary())


LEAST_LIFT = 0.3


class Futile(Design):
    def weights(self, look):
        return jnp.arange(len(look.means)) == look.number

    def stops(self, look):
        return (look.high < LEAST_LIFT).all()


def test_a_subclass_sets_the_shares_and_stops_and_sees_a_changed_global(monkeypatch):
    bandit, design = Bernoulli([0.5, 0.5, 0.5]), Futile([10**6, 2 * 10**6, 3 * 10**6], floor=0.05)
    found = simulate(bandit, design, 64)
    assert (found.pulls_used == 10**6).all() & (found.winner == -1).all()
    assert found.shares[0, 1:, 0].values.tolist() == [1, 1]
    monkeypatch.setitem(globals(), "LEAST_LIFT", -1.0)
    shares = simulate(bandit, design, 64).shares[0, 1:]
    assert np.allclose(shares, [[0.05, 0.9, 0.05], [0.05, 0.05, 0.9]], atol=1e-3)


class Negative(Design):
    def weights(self, look):
        return look.lift - 2


class Short(Design):
    def weights(self, look):
        return look.chances[1:]


def test_a_floor_that_was_left_out_suits_many_arms():
    assert [for_arms(Design([9]), range(k)).floor for k in (2, 5, 20)] == [0.1, 0.1, 0.025]


EQUAL = Bernoulli([0.3] * 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Design([100, 100]), "total at each look"),
        (lambda: Design(600), "flat list"),
        (lambda: Design(range(1, 10_002)), "at most 10,000"),
        (lambda: Design([9], stop="lifts"), "Did you mean 'lift'"),
        (lambda: Design([9], stop=95), r"\[0, 1\]"),
        (lambda: Design([9], alpha=0.95), "chance of a miss"),
        (lambda: simulate(ARMS, Design([9], floor=0.3)), "more than 1.*at most 0.25"),
        (lambda: simulate(ARMS, Design([9], floor=0.2, control_share=0.5)), "control's 0.5"),
        (lambda: simulate(ARMS, Design([9], control="Old")), "Did you mean 'old'"),
        (lambda: simulate(ARMS, Design([9], control=4)), "at most 3"),
        (lambda: simulate(Bernoulli([0.5]), Design([9])), "two or more"),
        (lambda: simulate(jb.bandits.Piecewise([[0, 1]], [5]), Design([9])), "planned size is 9"),
        (lambda: simulate(ARMS, Design([9]), 10**12), "lower runs"),
        (lambda: simulate(ARMS, Negative([99]), 9), "negative"),
        (lambda: simulate(ARMS, Short([99]), 9), "weights must return one for each arm"),
        (lambda: calibrate(ARMS, Design([9])), "equal arms"),
        (lambda: calibrate(EQUAL, Design([9], stop="lift")), "set alpha"),
        (lambda: calibrate(EQUAL, Futile([9])), "overrides stops"),
        (lambda: calibrate(EQUAL, Design([9]), 0.001, 1000), "at least 20,000"),
        (lambda: calibrate(EQUAL, Design([99], drop=0.45), runs=500), "lower drop"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(jb.InputError, match=message):
        call()
