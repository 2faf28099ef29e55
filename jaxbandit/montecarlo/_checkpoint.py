"""Finished chunks on disk, so that a study can resume."""

import contextlib
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jaxbandit._errors import warn
from jaxbandit._files import replacing, writable
from jaxbandit.montecarlo._moments import Moments
from jaxbandit.montecarlo._task import Outcome, Task

FORMAT_VERSION = 1


class Shelf:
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
