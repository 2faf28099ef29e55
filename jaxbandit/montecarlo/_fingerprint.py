"""A key made from everything that decides a job's results."""

import functools
import hashlib
import importlib.metadata
import inspect
import pickle
import types
from pathlib import Path

import jax

from jaxbandit._users_code import is_ours
from jaxbandit.montecarlo._job import Job


def fingerprint(job: Job, seed: int) -> str:
    """The number of runs is left out, so that more runs can build on fewer."""
    digest = hashlib.sha256(_installation())
    _Digester(digest).dump((job, job.edition, seed))
    return digest.hexdigest()[:32]


@functools.cache
def _installation() -> bytes:
    """The package's own source, which its version number need not tell apart, and its libraries."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    for name in ("jax", "jaxlib", "numpy", "scipy"):
        digest.update(importlib.metadata.version(name).encode())
    return digest.digest()


class _Digester(pickle.Pickler):
    """Pickle serves as a walk over a job's values. Classes and functions count by their names."""

    def __init__(self, digest: "hashlib._Hash") -> None:
        super().__init__(types.SimpleNamespace(write=digest.update), protocol=4)
        self.fast = True  # or the bytes would depend on which equal objects are the same object

    def persistent_id(self, value: object) -> str | None:
        if not callable(value) or isinstance(value, jax.tree_util.Partial):
            return None
        named = value if hasattr(value, "__qualname__") else type(value)
        return f"{getattr(named, '__module__', '')}.{named.__qualname__}"

    def reducer_override(self, value: object) -> tuple[type, tuple[()], dict[str, object]]:
        """Without cached properties, which tell only what has been asked of an object so far."""
        kind = type(value)
        if not (is_ours(kind) and (cached := _cached_properties(kind))):
            return NotImplemented
        return kind, (), {name: field for name, field in vars(value).items() if name not in cached}


def _cached_properties(kind: type) -> set[str]:
    members = inspect.getmembers(kind, lambda each: isinstance(each, functools.cached_property))
    return {name for name, _ in members}
