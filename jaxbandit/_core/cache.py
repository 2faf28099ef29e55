"""JAX's compilation cache, by which a study that was compiled before starts sooner."""

import os
import sys
import warnings
from pathlib import Path

import platformdirs

from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.files import PathLike

MOST_BYTES = 200 * 10**6
_FOLDER = "jax_compilation_cache_dir"


def cache_compilations(folder: PathLike | None = None) -> Path:
    """Keep compiled programs on disk, so that a new process need not compile them again.

    It sets JAX's own cache, for all that this process compiles from now on, and gives its folder.
    By default that is the one which JAX was already given, or else the one that the commands use,
    in your cache folder. The latter keeps at most 200 MB. Whoever can write there can run code as
    you, so a folder that this call makes is yours alone.

    >>> import jaxbandit as jb
    >>> jb.cache_compilations().is_dir()
    True
    """
    if folder is None and (chosen := _setting(_FOLDER)):
        return Path(chosen)
    if not isinstance(folder, str | os.PathLike | None):
        raise InputTypeError(f"folder must be a path, got {folder!r}")
    usual = platformdirs.user_cache_path("jaxbandit", appauthor=False) / "compiled"
    place = usual if folder is None else Path(folder).expanduser().absolute()
    try:
        for each in (place.parent, place):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot keep a cache in {place} ({error}): give another folder") from None
    settings = {_FOLDER: str(place), "jax_persistent_cache_min_compile_time_secs": 0}
    # JAX would delete files to keep a folder small, so only our own gets a limit.
    _set(settings | ({"jax_compilation_cache_max_size": MOST_BYTES} if folder is None else {}))
    # JAX compiles whatever it cannot read from the cache.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    return place


def _setting(name: str) -> str | None:
    jax = sys.modules.get("jax")
    return os.environ.get(name.upper()) if jax is None else getattr(jax.config, name)


def _set(settings: dict[str, object]) -> None:
    """Until JAX is imported, through the environment, so that a command can still fail at once."""
    for name, value in settings.items():
        if name != _FOLDER and name.upper() in os.environ:
            continue
        if "jax" in sys.modules:
            sys.modules["jax"].config.update(name, value)
        else:
            os.environ[name.upper()] = str(value)
    if "jax" in sys.modules:
        from jax.experimental.compilation_cache import compilation_cache

        compilation_cache.reset_cache()  # JAX looks at its settings only once
