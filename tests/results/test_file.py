import json

import jax
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import jaxbandit as jb
from jaxbandit._core.files import replacing
from jaxbandit._core.parameters import describe
from jaxbandit._results.intervals import spread_note
from tests.support import ROOT


def test_a_failed_write_leaves_the_old_file_and_no_scraps(tmp_path):
    path = tmp_path / "r.nc"
    path.write_text("precious")

    def fail():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("attrs", "message"),
    [
        ({}, "r.nc is not a jaxbandit result"),
        ({"format_version": 99, "study": "regret"}, "r.nc has format version 99"),
        ({"format_version": 1, "study": "astrology"}, "unknown study"),
        (None, "r.nc is not a jaxbandit result"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, attrs, message):
    if attrs is None:
        (tmp_path / "r.nc").write_text("arm,reward\n")
    else:
        xr.Dataset(attrs=attrs).to_netcdf(tmp_path / "r.nc", engine="h5netcdf")
    with pytest.raises(ValueError, match=message):
        jb.load(tmp_path / "r.nc")


def test_spread_notes():
    normal = np.random.default_rng(0).normal(size=1000)
    assert spread_note(normal) == spread_note(normal[:10]) == spread_note(normal, exact=0) == ""
    assert "exact" in spread_note(normal, exact=1)
    assert "few runs" in spread_note(np.append(normal, 1000))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "r.nc"
    jb.load(ROOT / "tests/results/saved/v1-regret.nc").save(path)
    return path


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 7))
def test_no_flipped_bit_changes_a_loaded_result(saved, place, bit):
    image, damaged = bytearray(saved.read_bytes()), saved.with_name("damaged.nc")
    image[int(place * (len(image) - 48))] ^= 1 << bit
    damaged.write_bytes(image)
    with pytest.raises(ValueError, match=r"damaged\.nc is damaged"):
        jb.load(damaged)


def test_other_programs_notice_a_flipped_bit_too(saved):
    image, damaged = bytearray(saved.read_bytes()), saved.with_name("damaged.nc")
    assert xr.load_dataset(saved, engine="h5netcdf").identical(jb.load(saved).data)
    image[image.index(jb.load(saved).regret.values.tobytes()) + 3] ^= 1
    damaged.write_bytes(image)
    with pytest.raises(OSError, match="filter"):
        xr.load_dataset(damaged, engine="h5netcdf")


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_cut_file_gets_a_message(saved, share, command):
    image, cut = saved.read_bytes(), saved.with_name("cut.nc")
    cut.write_bytes(image[: int(share * len(image))])
    status, _, err = command("show", cut)
    assert (status, "damaged" in err) == (2, True)


@pytest.mark.parametrize(
    ("policy", "arms"), [("a\0b", "xy"), ("\udce9", "xy"), ("a", ["x\0", "y"]), ("a", [0, 2**70])]
)
def test_a_name_that_cannot_be_saved_is_refused_before_the_study(policy, arms):
    bandit = jb.bandits.Bernoulli([0.1, 0.2], names=list(arms))
    with pytest.raises(ValueError, match="save"):
        jb.simulate(bandit, {policy: jb.policies.UCB1()}, 10**11, method="step")


@pytest.mark.parametrize("value", [jax.random.key(1), np.array([1j]), np.datetime64("2026"), b"x"])
def test_any_field_can_be_recorded(value):
    assert json.loads(json.dumps(describe(value))) == describe(value)


def test_a_sweep_opens_without_its_observations(tmp_path):
    bandit = jb.bandits.Empirical({"a": [1.5, 2.5, 7], "b": [0, 3.25]})
    swept = jb.sweep(
        lambda m: jb.simulate(bandit, {"etc": jb.policies.ETC(m)}, 50, 4), {"m": [1, 2]}
    )
    swept.save(tmp_path / "r.nc")
    loaded = jb.load(tmp_path / "r.nc")
    assert ("samples" in loaded.data, loaded.summary().equals(swept.summary())) == (False, True)


def test_a_replaced_file_keeps_its_mode_and_a_read_only_one_stays(tmp_path):
    (path := tmp_path / "r.nc").touch(0o600)
    with replacing(path) as scratch:
        scratch.write_text("private")
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o400)
    with pytest.raises(jb.InputError, match="read-only"), replacing(path):
        pass
    assert path.read_text() == "private"


@pytest.mark.parametrize("is_a_table", [False, True])
def test_observations_are_saved_only_on_request(tmp_path, is_a_table):
    secrets = np.random.default_rng(0).random((50, 2))
    bandit = (
        jb.bandits.RewardTable(secrets)
        if is_a_table
        else jb.bandits.Empirical(dict(zip("ab", secrets.T, strict=True)))
    )
    result = jb.simulate(bandit, {"ucb": jb.policies.UCB1()}, 50, 4)
    result.save(tmp_path / "shared.nc")
    result.save(tmp_path / "whole.nc", raw_data=True)
    shared, whole = jb.load(tmp_path / "shared.nc"), jb.load(tmp_path / "whole.nc")
    assert not any(np.isin(secrets, x).any() for x in shared.data.values() if x.dtype.kind == "f")
    assert shared.summary().equals(result.summary())
    assert whole.replay("ucb", 0).equals(result.replay("ucb", 0))
    whole.save(tmp_path / "whole.nc")
    assert jb.load(tmp_path / "whole.nc").data.identical(result.data)
    jb.simulate(bandit, jb.policies.Uniform(), 50, 4).save(tmp_path / "other.nc")
    jb.concat(jb.load(tmp_path / "other.nc"), whole).save(tmp_path / "whole.nc")
    assert jb.load(tmp_path / "whole.nc").replay("ucb", 0).equals(result.replay("ucb", 0))
    whole.save(tmp_path / "whole.nc", raw_data=False)
    assert jb.load(tmp_path / "whole.nc").data.identical(shared.data)
    with pytest.raises(jb.InputError, match="raw_data=True"):
        shared.replay("ucb", 0)
