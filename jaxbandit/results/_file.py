"""The netCDF file of a result."""

import contextlib
import numbers
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import xarray as xr

# Raising this number needs a migration in `read_dataset`, and a saved file in the tests.
FORMAT_VERSION = 1

PathLike = str | os.PathLike[str]


def writable(path: PathLike) -> Path:
    """Refuse a path that cannot be written, so that no work is done for nothing."""
    path = Path(path).expanduser()
    if path.exists() and not path.is_file():
        raise ValueError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: its folder is read-only. Choose another.")
    return path


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a scratch path, which takes the place of `path` only once it is written in full."""
    path = writable(path).resolve()
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_dataset(data: xr.Dataset, path: PathLike) -> None:
    with replacing(path) as scratch:
        data.to_netcdf(scratch, engine="h5netcdf")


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
