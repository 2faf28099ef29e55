"""The netCDF file of a result."""

import contextlib
import hashlib
import io
import json
import numbers
from pathlib import Path

import xarray as xr

from jaxbandit._core.errors import InputError
from jaxbandit._core.files import PathLike, replacing

# Raising this number needs a migration in `upgrade`, and a saved file in the tests.
FORMAT_VERSION = 1

#: The variables that hold a user's own observations.
RAW_DATA = "samples", "reward_table"

# HDF5 checks only arrays of numbers. The seal after its end covers the rest, such as the names.
_SEAL = b"jaxbandit-sha256"
_SEAL_BYTES = len(_SEAL) + hashlib.sha256().digest_size


def write_dataset(data: xr.Dataset, path: PathLike, raw_data: bool | None) -> None:
    """By default, raw data are written only over a file that they were read from."""
    if raw_data is None:
        raw_data = Path(path).expanduser().resolve() in data.encoding.get("read_from", ())
    image = file_image(data if raw_data else data.drop_vars(RAW_DATA, errors="ignore"))
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(image)
        file.write(_SEAL + hashlib.sha256(image).digest())


def file_image(data: xr.Dataset) -> memoryview:
    # Made in memory, since HDF5 does not survive a full disk. `to_netcdf` would ask any Dask
    # cluster that happens to be connected for a lock.
    image = io.BytesIO()
    checked = {
        name: {"fletcher32": True}
        for name, each in data.variables.items()
        if each.dtype.kind in "biuf" and each.ndim and each.size
    }
    with contextlib.closing(xr.backends.H5NetCDFStore.open(image, "w", lock=False)) as store:
        data.dump_to_store(store, encoding=checked)
    return image.getbuffer()


def read_dataset(path: PathLike) -> xr.Dataset:
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}: give the path of a saved result")
    if _seal_is_broken(path):
        raise InputError(
            f"{path} is damaged: its checksum does not match. Copy it again from where it was "
            "saved, or run the study again."
        )
    try:
        with xr.open_dataset(path, engine="h5netcdf", phony_dims="sort") as data:
            version = data.attrs.get("format_version")
            if version == FORMAT_VERSION and isinstance(data.attrs["study"], str):
                json.loads(data.attrs.get("parameters", "{}"))
                whole = data.load().drop_encoding()
                if any(name in whole for name in RAW_DATA):
                    whole.encoding["read_from"] = [path.resolve()]
                return whole
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # damage can strike any of the three libraries that read it
        raise not_a_result(path) from error
    if isinstance(version, numbers.Integral) and int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this jaxbandit reads up to "
            f"{FORMAT_VERSION}: upgrade jaxbandit, unless the file is damaged"
        )
    raise not_a_result(path)


def not_a_result(path: PathLike) -> InputError:
    return InputError(
        f"{path} is not a jaxbandit result, or is damaged: give a file written by `save`"
    )


def _seal_is_broken(path: Path) -> bool:
    """A file has none if it is older, or if another program has written it."""
    with path.open("rb") as file:
        size = file.seek(max(path.stat().st_size - _SEAL_BYTES, 0))
        if file.read(len(_SEAL)) != _SEAL:
            return False
        digest = file.read()
        file.seek(0)
        return hashlib.sha256(file.read(size)).digest() != digest
