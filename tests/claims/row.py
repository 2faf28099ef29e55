"""The form of the table of claims."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np


class Claims(NamedTuple):
    """What one call claims under default settings, and the data on which that is tried.

    `levels` has each claim's allowed rate of being false. Each function in `data` draws one data
    set whose truth is known, and says for each claim whether it was false, or with what chance.
    `clear` draws data with a clear real difference, and says for each claim whether it was found.
    """

    command: str
    levels: Mapping[str, float]
    data: Mapping[str, Callable[[np.random.Generator], tuple]]
    clear: Callable[[np.random.Generator], tuple]
    tries: int = 1000
    quick_tries: int = 100

    def rates(self, trial, tries):
        rng = np.random.default_rng(0)
        outcomes = np.array([trial(rng) for _ in range(tries)], float)
        return dict(zip(self.levels, outcomes.mean(axis=0), strict=True))
