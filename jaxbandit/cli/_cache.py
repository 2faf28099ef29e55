"""JAX's compilation cache, by which a command that was run before starts sooner.

It is set through the environment, which JAX reads when it is imported. So `--help` need not import
JAX, and a program that imports jaxbandit is left alone.
"""

import contextlib
import os
import warnings

import platformdirs

MOST_BYTES = 200 * 10**6
_FOLDER = "JAX_COMPILATION_CACHE_DIR"


def switch_on() -> None:
    """Unless the user has a cache of their own."""
    if _FOLDER in os.environ:
        return
    folder = platformdirs.user_cache_path("jaxbandit", appauthor=False) / "compiled"
    with contextlib.suppress(OSError):  # no command needs it
        for each in (folder.parent, folder):  # they hold code that will be run
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.environ[_FOLDER] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(MOST_BYTES))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # JAX compiles whatever it cannot read from the cache.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
