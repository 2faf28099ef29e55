"""Read any saved result."""

from jaxbandit._errors import InputError
from jaxbandit._files import PathLike
from jaxbandit.results import Result, read_dataset
from jaxbandit.sweeps import KINDS, SweepResult

_KINDS = KINDS | {SweepResult._study: SweepResult}


def load(path: PathLike) -> Result:
    """The result that `save` wrote to `path`, read whole into memory. No code in a file is run.

    >>> load("missing.nc")
    Traceback (most recent call last):
    jaxbandit.InputError: There is no file missing.nc: give the path of a saved result
    """
    data = read_dataset(path)
    study = data.attrs["study"]
    if study not in _KINDS:
        raise InputError(f"{path} holds an unknown study, {study!r}: upgrade jaxbandit")
    return _KINDS[study](data)
