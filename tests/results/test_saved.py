"""What a release has saved must open, whole, in every later one. Never regenerate these files."""

from pathlib import Path

import jax
import numpy as np
import pytest
import xarray as xr

import jaxbandit as jb
from jaxbandit._studies.sweeps.result import stacked
from jaxbandit._studies.upgrading import upgrade

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize(
    ("name", "last_figure"),
    [
        ("v1-regret", 1.3333333),
        ("v1-identification", 29.0),
        ("v1-classification", 0.16296357),
        ("v1-clustering", 0.125),
        ("v1-holdout", 0.0125),
        ("v1-contextual", 1.5793655),
        ("v1-replay", 0.33577892),
        ("v1-experiments", 32.5),
        ("v1-game", 8.375),
        ("v1-sweep", 2.5625),
    ],
)
def test_a_saved_result_opens_whole(name, last_figure, tmp_path):
    path = SAVED / f"{name}.nc"
    result, stored = jb.load(path), xr.load_dataset(path, engine="h5netcdf")
    for field, values in stored.variables.items():
        assert getattr(result, field).variable.equals(values)
    assert result.summary().iloc[-1, 0] == pytest.approx(last_figure)
    assert result.plot().has_data()
    result.save(tmp_path / "again.nc", raw_data=True)
    assert jb.load(tmp_path / "again.nc").data.identical(result.data)


@pytest.mark.parametrize(
    "bandit",
    [
        jb.bandits.Bernoulli([0.6, 0.4]),
        jb.bandits.FromPrior(lambda key: jax.random.uniform(key, (2,))),
        jb.bandits.Markov([[[0.9, 0.1], [0.3, 0.7]]] * 2),
    ],
    ids=["fixed", "prior", "markov"],
)
def test_the_upgrade_restores_what_an_older_file_lacks(bandit):
    new = jb.simulate(bandit, jb.policies.Greedy(), 100, 8).data
    added = (
        "device driver unseen_regret why_stepped scale_used scale_from_data ranked_pulls arm_rank"
    )
    old = new.drop_vars(added.split(), errors="ignore")
    old.attrs = {name: value for name, value in new.attrs.items() if name != "bandit_kind"}
    found = upgrade(old)
    assert found.variables.keys() == new.variables.keys()
    assert "device" not in old
    assert upgrade(new).identical(new)
    if new.attrs["bandit_kind"] == "prior":  # whose function a file does not hold
        assert found.ranked_pulls.isnull().all()
        with pytest.warns(jb.JaxbanditWarning, match="by position only"):
            jb.RegretResult(found).plot_pulls()
        found, new = (x.drop_vars(["ranked_pulls", "unseen_regret"]) for x in (found, new))
    xr.testing.assert_identical(found, new)


def test_an_older_sweep_opens_though_its_axis_has_the_name_of_a_newer_field(tmp_path):
    point = xr.load_dataset(SAVED / "v1-regret.nc", engine="h5netcdf").drop_encoding()
    jb.SweepResult(stacked([point, point], {"device": np.array(["a", "b"])})).save(
        tmp_path / "a.nc"
    )
    sweep = jb.load(tmp_path / "a.nc")
    name = point["policy"].values[0]
    assert sweep.sel(name).sel(device="b").device.item() == "cpu"
    assert len(sweep.summary()) == 2 * point.sizes["policy"]


def test_an_older_replay_says_that_its_interval_lacks_the_luck_of_the_order():
    assert jb.load(SAVED / "v1-replay.nc").summary().note.str.contains("replay it again").all()


def test_an_older_file_has_no_pulls_or_curves_by_run():
    bandit = jb.bandits.FromPrior(lambda key: jax.random.uniform(key, (2,)))
    new = jb.simulate(bandit, jb.policies.Greedy(), 100, 8, keep_runs=True, record="arm_pulls").data
    added = ["run_pulls", "run_arm_mean", "run_arm_pulls"]
    xr.testing.assert_equal(upgrade(new.drop_vars(added)), new.assign(new[added] * np.nan))
