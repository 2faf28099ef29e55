"""The netCDF file of a result."""

import contextlib
import io
import numbers
from pathlib import Path

import xarray as xr

from jaxbandit._files import PathLike, replacing

# Raising this number needs a migration in `read_dataset`, and a saved file in the tests.
FORMAT_VERSION = 1


def write_dataset(data: xr.Dataset, path: PathLike) -> None:
    # Made in memory, since HDF5 does not survive a full disk. `to_netcdf` would ask any Dask
    # cluster that happens to be connected for a lock.
    image = io.BytesIO()
    with contextlib.closing(xr.backends.H5NetCDFStore.open(image, "w", lock=False)) as store:
        data.dump_to_store(store)
    with replacing(path) as scratch:
        scratch.write_bytes(image.getbuffer())


def read_dataset(path: PathLike) -> xr.Dataset:
    path = Path(path).expanduser()
    if not path.is_file():
        raise ValueError(f"There is no file {path}: give the path of a saved result")
    not_a_result = f"{path} is not a jaxbandit result, or is damaged: give a file written by `save`"
    try:
        with xr.open_dataset(path, engine="h5netcdf", phony_dims="sort") as data:
            version = data.attrs.get("format_version")
            if version == FORMAT_VERSION and "study" in data.attrs:
                return data.load().drop_encoding()
    except (OSError, ValueError, KeyError) as error:
        raise ValueError(not_a_result) from error
    if isinstance(version, numbers.Integral) and int(version) > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this jaxbandit reads up to "
            f"{FORMAT_VERSION}: upgrade jaxbandit"
        )
    raise ValueError(not_a_result)
