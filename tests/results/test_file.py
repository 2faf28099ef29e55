import numpy as np
import pytest
import xarray as xr

import jaxbandit as jb
from jaxbandit.results import replacing, spread_note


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
