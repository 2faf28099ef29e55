"""JAX's compilation cache, by which a command that was run before starts sooner.

It is set through the environment, which JAX reads when it is imported. So `--help` need not import
JAX, and a program that imports jaxbandit is left alone.
"""

import os
import shutil
from pathlib import Path

import platformdirs

MOST_BYTES = 200 * 10**6
_FOLDER = "JAX_COMPILATION_CACHE_DIR"


def switch_on() -> None:
    """Unless the user has a cache of their own, or the folder cannot be made."""
    if _FOLDER in os.environ:
        return
    try:
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds code that will be run
    except OSError:
        return
    os.environ[_FOLDER] = str(_folder())
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(MOST_BYTES))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def has_failed(warning: str) -> bool:
    """Whether JAX could not read or write our cache. It then compiles as if there were none."""
    return "persistent compilation cache" in warning and os.environ.get(_FOLDER) == str(_folder())


def clear() -> None:
    """JAX never replaces an entry, so one that a full disk has cut short would fail for ever."""
    shutil.rmtree(_folder(), ignore_errors=True)


def _folder() -> Path:
    return platformdirs.user_cache_path("jaxbandit", appauthor=False) / "compiled"
