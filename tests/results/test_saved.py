"""What a release has saved must open, whole, in every later one. Never regenerate these files."""

from pathlib import Path

import pytest
import xarray as xr

import jaxbandit as jb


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
        ("v1-sweep", 2.5625),
    ],
)
def test_a_saved_result_opens_whole(name, last_figure, tmp_path):
    path = Path(__file__).parent / "saved" / f"{name}.nc"
    result, stored = jb.load(path), xr.load_dataset(path, engine="h5netcdf")
    for field, values in stored.variables.items():
        assert getattr(result, field).variable.equals(values)
    assert result.summary().iloc[-1, 0] == pytest.approx(last_figure)
    assert result.plot().has_data()
    result.save(tmp_path / "again.nc", raw_data=True)
    assert jb.load(tmp_path / "again.nc").data.identical(result.data)
