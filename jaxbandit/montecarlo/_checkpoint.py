"""Finished chunks on disk, so that a study can resume."""

import warnings
import zipfile
from pathlib import Path

import numpy as np

from jaxbandit._files import replacing
from jaxbandit.montecarlo._moments import Moments
from jaxbandit.montecarlo._task import Outcome, Task

FORMAT_VERSION = 1


class Shelf:
    """The chunks of one job: `folder/v1-STUDY-BACKEND-KEY/FIRST-SIZE.npz`, each a NumPy record.

    Whoever writes a chunk writes the same bytes, atomically, so processes can share a folder.
    """

    def __init__(self, folder: Path, study: str, backend: str, key: str) -> None:
        self._root, self._folder = folder, folder / f"v{FORMAT_VERSION}-{study}-{backend}-{key}"

    @staticmethod
    def backends(folder: Path, study: str) -> set[str]:
        """Those on which the job has been begun."""
        return {path.name.split("-")[2] for path in folder.glob(f"v{FORMAT_VERSION}-{study}-*")}

    def load(self, task: Task) -> Outcome | None:
        path = self._path(task)
        if not path.exists():
            return None
        try:
            with path.open("rb") as file:
                record = np.load(file)["chunk"]  # the archive's checksum finds any damage
        except (
            OSError,
            ValueError,
            EOFError,
            LookupError,
            NotImplementedError,
            zipfile.BadZipFile,
        ):
            warnings.warn(
                f"The checkpoint {path} is damaged, so it is computed again", stacklevel=2
            )
            return None
        outcome = Outcome({}, {}, task.backend)
        for field in record.dtype.names:
            kind, name = field.split(":", 1)
            if kind == "kept":
                outcome.kept[name] = record[field]
            else:
                outcome.moments[name] = Moments(task.size, *record[field])
        return outcome

    def save(self, task: Task, outcome: Outcome) -> None:
        arrays = {f"moments:{name}": np.stack(each[1:]) for name, each in outcome.moments.items()}
        arrays |= {f"kept:{name}": values for name, values in outcome.kept.items()}
        layout = [(field, values.dtype, values.shape) for field, values in arrays.items()]
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            # No wait for the disk: a chunk that a crash truncates is noticed, and computed again.
            with replacing(self._path(task), durable=False) as scratch:
                np.savez(scratch, chunk=np.array(tuple(arrays.values()), layout))
        except (OSError, ValueError) as error:
            raise OSError(
                f"Cannot write a checkpoint in {self._root} ({error}). What is already there is "
                "unharmed: free some space or choose a writable folder, and run again."
            ) from error

    def _path(self, task: Task) -> Path:
        return self._folder / f"{task.chunk.first}-{task.size}.npz"
