"""Read any saved result."""

from jaxbandit._core.errors import InputError
from jaxbandit._core.files import PathLike
from jaxbandit._results import Result, read_dataset
from jaxbandit._studies.sweeps import SweepResult
from jaxbandit._studies.upgrading import KINDS, result_from


def load(path: PathLike) -> Result:
    """The result that `save` wrote to `path`, read whole into memory. No code in a file is run.

    >>> load("missing.nc")
    Traceback (most recent call last):
    jaxbandit.InputError: There is no file missing.nc: give the path of a saved result
    """
    data = read_dataset(path)
    study = data.attrs["study"]
    if study == "sweep":  # each point is upgraded as it is taken out
        return SweepResult(data)
    if study not in KINDS:
        raise InputError(f"{path} holds an unknown study, {study!r}: upgrade jaxbandit")
    return result_from(data)
