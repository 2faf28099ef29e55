"""Writing a file without ever leaving half of it."""

import contextlib
import itertools
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from jaxbandit._core.errors import InputError

PathLike = str | os.PathLike[str]


def writable(path: PathLike) -> Path:
    """Refuse a path that cannot be written, so that no work is done for nothing."""
    path = Path(path).expanduser()
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: it is read-only. Give another name.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another folder.") from None
    return path


def unused(path: Path) -> Path:
    """For a file that the user did not name: this name, or else the first free one like it."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(x for x in itertools.chain([path], numbered) if not os.path.lexists(x.expanduser()))


def make_folder(path: PathLike) -> None:
    try:
        Path(path).expanduser().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {path}: {error.strerror}. Choose another one."
        ) from None


def readable(path: PathLike, what: str) -> Path:
    """Refuse a path that is no file, or that cannot be opened. `what` should have been there."""
    path = Path(path).expanduser()
    if not os.path.isfile(path):  # noqa: PTH113 - unlike Path's, it takes any name
        problem = "is not a regular file" if os.path.exists(path) else "does not exist"  # noqa: PTH110
        raise InputError(f"{path} {problem}: give the path of {what}")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path} may not be read: change its permissions, or give a copy")
    return path


@contextlib.contextmanager
def replacing(path: PathLike, durable: bool = True) -> Iterator[Path]:
    """Give a scratch path, which takes the place of `path` only once it is written in full."""
    path = writable(path).resolve()
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        if path.exists():  # before it holds anything, as the file may be a private one
            scratch.touch(0o600)
            shutil.copymode(path, scratch)
        yield scratch
        if durable:
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)
