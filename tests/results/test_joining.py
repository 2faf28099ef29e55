"""`sel`, `concat` and `summary(t=...)` must give what a study made for the purpose gives."""

from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import jaxbandit as jb
from jaxbandit.policies import ETC, UCB, Uniform

BANDIT = jb.bandits.Gaussian([0.5, 0.0])
POLICIES = {"etc": ETC(5), "ucb": UCB(), "even": Uniform()}
SAVED = Path(__file__).parent / "saved"


def regret(names=POLICIES, bandit=BANDIT, **options):
    chosen = {name: POLICIES[name] for name in names}
    return jb.simulate(bandit, chosen, **{"horizon": 100, "runs": 32} | options)


@pytest.fixture(scope="module")
def whole():
    return regret()


def test_a_policy_added_to_a_saved_study_gives_the_whole_study(whole, tmp_path):
    regret(["etc", "ucb"]).save(tmp_path / "old.nc")
    joined = jb.concat([jb.load(tmp_path / "old.nc"), regret(["even"])])
    xr.testing.assert_identical(joined.data, whole.data)
    assert joined.compare("ucb", "even") == whole.compare("ucb", "even")
    pd.testing.assert_frame_equal(joined.replay("ucb"), whole.replay("ucb"))
    joined.save(tmp_path / "new.nc")
    assert repr(jb.load(tmp_path / "new.nc")) == repr(whole)


def test_a_selection_is_the_study_of_those_policies(whole):
    xr.testing.assert_identical(whole.sel("even", "etc").data, regret(["even", "etc"]).data)
    assert whole.sel(policy=["ucb"]).data.identical(whole.sel("ucb").data)
    whole.sel("ucb").data.regret[:] = -1
    assert whole.regret.min() >= 0


@given(order=st.permutations(list(POLICIES)), cut=st.integers(1, 2))
def test_parts_join_again_in_any_order(whole, order, cut):
    joined = jb.concat(whole.sel(order[:cut]), whole.sel(order[cut:]))
    assert joined.data.identical(whole.sel(order).data)
    assert list(joined.parameters["policies"]) == order


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed, which is 0 in one, and 1 in the other"),
        ({"runs": 16}, "runs"),
        ({"horizon": 50}, "horizon"),
        ({"times": [3, 100]}, "recorded times"),
        ({"bandit": jb.bandits.Gaussian([0.5, 0.1])}, "bandit|mean"),
        ({"bandit": jb.bandits.Gaussian([0.5, 0.0], 2.0)}, "bandit|std"),
        ({"batch": 10}, "batch"),
        ({"shuffle": True}, "shuffle"),
        ({"record": ["optimal_rate"]}, "only one of them has optimal_rate, from record="),
    ],
)
def test_studies_that_differ_are_refused(whole, change, cause):
    with pytest.raises(ValueError, match=f"not of the same study.*({cause})"):
        jb.concat([whole.sel("ucb"), regret(["even"], **change)])


def test_tables_of_one_shape_are_told_apart():
    one, other = (
        jb.simulate(jb.contextual.Labelled(rows, [0, 1]), {name: Uniform()}, 10, runs=4)
        for name, rows in [("a", [[1, 0], [0, 1]]), ("b", [[1, 0], [0, 2]])]
    )
    with pytest.raises(ValueError, match="differ in bandit"):
        jb.concat(one, other)


def test_a_function_that_no_file_holds_cannot_be_compared_in_silence(tmp_path):
    def drifting(top):
        return jb.bandits.Drifting(lambda t: jax.numpy.array([top, 0.2]), "bernoulli")

    bandit = drifting(0.5)
    first = regret(["even"], bandit)
    jb.concat(first, regret(["etc"], bandit))
    with pytest.raises(ValueError, match="differ"):
        jb.concat(first, regret(["etc"], drifting(0.6)))
    first.save(tmp_path / "old.nc")
    with pytest.warns(UserWarning, match="function of your own"):
        jb.concat(jb.load(tmp_path / "old.nc"), regret(["etc"], bandit))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda r: r.sel("ubc"), ValueError, "Did you mean 'ucb'"),
        (lambda r: r.sel([]), ValueError, "at least one policy"),
        (lambda r: r.sel(procedure="ucb"), ValueError, "'policy'"),
        (lambda r: jb.concat([r, r]), ValueError, "'etc' is in more than one"),
        (lambda r: jb.concat([]), TypeError, "takes results"),
        (lambda r: jb.concat(r, "old.nc"), TypeError, "takes results"),
        (lambda r: jb.concat(r, jb.load(SAVED / "v1-holdout.nc")), ValueError, "different kinds"),
        (lambda r: jb.load(SAVED / "v1-holdout.nc").sel("a"), ValueError, "no algorithms"),
        (lambda r: r.summary(t=101), ValueError, "at most 100"),
        (lambda r: r.summary(t=[10, 2.5]), ValueError, "whole number"),
        (lambda r: regret(times=[10, 100]).summary(t=50), ValueError, "are 10 and 100"),
    ],
)
def test_mistakes_are_named(whole, call, error, cause):
    with pytest.raises(error, match=cause):
        call(whole)


@pytest.mark.parametrize("path", sorted(set(SAVED.glob("*.nc")) - {SAVED / "v1-holdout.nc"}))
def test_every_kind_of_saved_result_splits_and_joins(path, tmp_path):
    result = jb.load(path)
    table = result.summary()
    dim = next(x for x in table.index.names if x in ("policy", "procedure", "classifier", "design"))
    parts = [result.sel(name) for name in table.index.unique(dim)]
    assert all(len(part.summary().index.unique(dim)) == 1 for part in parts)
    jb.concat(parts).save(tmp_path / "joined.nc")
    pd.testing.assert_frame_equal(jb.load(tmp_path / "joined.nc").summary(), table)


def test_a_study_saved_by_the_first_release_takes_a_new_policy():
    old = jb.load(SAVED / "v1-regret.nc")
    attrs, bandit = old.data.attrs, old._bandit()
    kept = {"quantiles": old.data["quantile"].values} if "quantile" in old.data.dims else {}
    new = jb.simulate(
        bandit,
        {"new": Uniform()},
        attrs["horizon"],
        attrs["runs"],
        attrs["seed"],
        times=old.data["t"].values,
        keep_runs=True,
        **kept,
    )
    expected = pd.concat([old.summary(), new.summary()])
    pd.testing.assert_frame_equal(jb.concat(old, new).summary(), expected)


def test_sweeps_join_point_by_point():
    def swept(names, gaps=(0.2, 0.5)):
        return jb.sweep(lambda gap: regret(names, jb.bandits.Gaussian([gap, 0.0])), {"gap": gaps})

    both = swept(["etc", "even"])
    joined = jb.concat(swept(["etc"]), swept(["even"]))
    for gap in (0.2, 0.5):
        xr.testing.assert_identical(joined.sel(gap=gap).data, both.sel(gap=gap).data)
    assert repr(both.sel(gap=0.5, policy="etc")) == repr(regret(["etc"]))
    assert both.summary(t=50).loc[(0.5, "even"), "exact"] == 12.5
    with pytest.raises(ValueError, match="their axes"):
        jb.concat(both, swept(["ucb"], (0.2, 0.6)))


def test_an_earlier_summary_is_that_of_a_shorter_study():
    names, columns = ["etc", "even"], ["regret", "se", "low", "high", "exact", "total_reward"]
    long, short = regret(names, times=[40, 100]), regret(names, horizon=40)
    np.testing.assert_allclose(long.summary(t=40)[columns], short.summary()[columns], 1e-12)
    assert long.summary(t=40).best_arm_rate.isna().all()
    several = long.summary(t=[40, 100])
    assert several.index.tolist() == [("etc", 40), ("etc", 100), ("even", 40), ("even", 100)]
    pd.testing.assert_frame_equal(several.xs(100, level="t"), long.summary())


def test_replays_of_different_logs_are_not_joined():
    def replay(rewards, policy):
        frame = pd.DataFrame({"arm": np.random.default_rng(0).permutation(200) % 2})
        frame["r"] = frame.groupby("arm").cumcount().map(dict(enumerate(rewards)))
        return jb.contextual.Log(frame, "arm", "r", uniform=True).replay(policy, runs=4)

    first = replay([0, 1] * 50, ETC(5))
    assert len(jb.concat([first, replay([0, 1] * 50, Uniform())]).summary()) == 2
    with pytest.raises(jb.InputError, match="differ in the log"):
        jb.concat([first, replay([1, 0] * 50, Uniform())])


class Pulls:
    def __init__(self, arm):
        self.arm = arm

    def __call__(self, state):
        return state.counts[self.arm]


@pytest.mark.parametrize(
    "counter",
    [lambda arm: lambda state: state.counts[arm], Pulls, lambda arm: jax.jit(Pulls(arm).__call__)],
    ids=["closure", "object", "jitted method"],
)
def test_different_functions_under_one_name_are_not_joined(counter):
    def recorded(arm, policy):
        return jb.simulate(BANDIT, policy, 20, 4, record={"n": counter(arm)})

    first = recorded(0, ETC(5))
    assert len(jb.concat([first, recorded(0, UCB())]).summary()) == 2
    with pytest.raises(jb.InputError, match="differ in the function recorded as 'n'"):
        jb.concat([first, recorded(1, UCB())])


def test_files_without_their_observations_are_joined_only_if_those_were_the_same(tmp_path):
    def loaded(samples, policy):
        bandit = jb.bandits.Empirical({"a": samples, "b": [0, 1, 2]})
        jb.simulate(bandit, policy, 20, 4).save(tmp_path / "r.nc")
        return jb.load(tmp_path / "r.nc")

    first = loaded([1, 2, 3], ETC(5))
    assert len(jb.concat([first, loaded([1, 2, 3], UCB())]).summary()) == 2
    with pytest.raises(jb.InputError, match="differ in the table of rewards"):
        jb.concat([first, loaded([0, 2, 4], UCB())])
