"""Means and standard errors in float64, merged chunk by chunk."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxbandit._checks import Floats
from jaxbandit._types import AnyArray
from jaxbandit.montecarlo._compile import compiled


def _reduced(values: AnyArray, runs: int) -> tuple[AnyArray, AnyArray]:
    values = values[..., :runs].astype(np.float64, copy=False)
    # Measured from the first run, identical runs have a variance of exactly 0.
    shifted = values - values[..., :1]
    offset = shifted.mean(axis=-1, keepdims=True)
    shifted -= offset
    shifted *= shifted
    return values[..., 0] + offset[..., 0], shifted.sum(axis=-1)


_compiled_reduced = compiled(_reduced, static_argnums=1)


class Moments(NamedTuple):
    """The mean of `runs` values, and the sum of their squared deviations from it."""

    runs: int
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, values: AnyArray, runs: int | None = None) -> "Moments":
        """Reduce the first `runs` on the last axis of an array, on the device that holds it."""
        runs = values.shape[-1] if runs is None else runs
        reduce = _reduced if isinstance(values, np.ndarray) else _compiled_reduced
        return cls(runs, *map(np.asarray, reduce(values, runs)))

    @classmethod
    def joined(cls, pieces: Sequence["Moments"]) -> "Moments":
        """Successive pieces of one field, over the same runs."""
        if len(pieces) == 1:
            return pieces[0]
        runs, means, squares = zip(*pieces, strict=True)
        return cls(runs[0], np.concatenate(means), np.concatenate(squares))

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of runs (Chan, Golub and LeVeque's update)."""
        runs = self.runs + other.runs
        step = other.mean - self.mean
        squares = self.squares + other.squares + step**2 * (self.runs * other.runs / runs)
        return Moments(runs, self.mean + step * (other.runs / runs), squares)

    @property
    def standard_error(self) -> Floats:
        """Of the mean. It is NaN for a single run, which says nothing of the spread."""
        if self.runs < 2:
            return np.full_like(self.mean, np.nan)
        return np.sqrt(self.squares / (self.runs * (self.runs - 1)))
