"""Finished chunks on disk, under a key made from everything that decides a job's results."""

import contextlib
import functools
import hashlib
import importlib.metadata
import inspect
import io
import pickle
import types
import zipfile
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from jaxbandit._core.errors import warn
from jaxbandit._core.files import replacing, writable
from jaxbandit._core.users_code import is_ours
from jaxbandit._engine.runner.job import Job, Moments
from jaxbandit._engine.runner.task import Outcome, Task

FORMAT_VERSION = 1


def fingerprint(job: Job, seed: int) -> str:
    """The number of runs is left out, so that more runs can build on fewer."""
    digest = hashlib.sha256(_installation())
    _Digester(digest).dump((job, job.code_digest, seed))
    return digest.hexdigest()[:32]


@functools.cache
def _installation() -> bytes:
    """The package's own source, which its version number need not tell apart, and its libraries."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[2].rglob("*.py")):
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


class Checkpoint:
    """The chunks of one job: `folder/v1-STUDY-BACKEND-WIDTH/FIRST-SIZE.npz`, each a NumPy record.

    Whoever writes a chunk writes the same bytes, atomically, so processes can share a folder.
    """

    def __init__(self, folder: Path, study: str, backend: str, width: int) -> None:
        self._root, self._folder = folder, folder / f"v{FORMAT_VERSION}-{study}-{backend}-{width}"

    @staticmethod
    def backends(folder: Path, study: str) -> set[str]:
        """Those on which the job has been begun."""
        return {path.name.split("-")[2] for path in folder.glob(f"v{FORMAT_VERSION}-{study}-*")}

    def load(self, task: Task) -> Outcome | None:
        path = self._path(task)
        if not path.exists():
            return None
        try:
            with zipfile.ZipFile(path) as archive:  # reading it whole checks its checksum
                return _outcome(np.load(io.BytesIO(archive.read("chunk.npy"))), task)
        except Exception:  # damage can strike the parser of the archive or of the array
            warn(f"The checkpoint {path} is damaged, so it is computed again")
            return None

    def save(self, task: Task, outcome: Outcome) -> None:
        arrays = {f"moments:{name}": np.stack(each[1:]) for name, each in outcome.moments.items()}
        arrays |= {f"kept:{name}": values for name, values in outcome.kept.items()}
        arrays[f"backend:{outcome.backend}"] = np.zeros((), np.int8)
        layout = [(field, values.dtype, values.shape) for field, values in arrays.items()]
        # No wait for the disk: a chunk that a crash truncates is noticed, and computed again.
        with self._writing(), replacing(self._path(task), durable=False) as scratch:
            np.savez(scratch, chunk=np.array(tuple(arrays.values()), layout))

    def prepare(self, task: Task) -> None:
        """Before the task is begun, so that no work is done that cannot be kept."""
        with self._writing():
            writable(self._path(task))

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            yield
        except (OSError, ValueError) as error:
            raise OSError(
                f"Cannot write a checkpoint in {self._root} ({error}). What is already there is "
                "unharmed: free some space or choose a writable folder, and run again."
            ) from error

    def _path(self, task: Task) -> Path:
        return self._folder / f"{task.chunk.first}-{task.size}.npz"


def _outcome(record: np.ndarray, task: Task) -> Outcome:
    moments, kept, backend = {}, {}, task.backend
    for field in record.dtype.names or ():
        kind, name = field.split(":", 1)
        if kind == "kept":
            kept[name] = record[field]
        elif kind == "moments":
            moments[name] = Moments(task.size, *record[field])
        else:
            backend = name
    if moments.keys() != set(task.job.averaged):
        raise LookupError
    return Outcome(moments, kept, backend)
