"""The model that `fit` chose, and what is known of its risk."""

import dataclasses
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit.holdout._losses import Matrix, as_numbers
from jaxbandit.holdout._select import Selection
from jaxbandit.holdout._training import Layers, logits
from jaxbandit.results import exact_interval


def feature_matrix(features: Matrix) -> Floats:
    return _checks.array("features", as_numbers("features", features, "feature"))


class Scaler(NamedTuple):
    """Standardises in float64, so that the features' units cost float32 no digits."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, features: Floats) -> "Scaler":
        shifted = features - features[0]  # a constant column becomes exactly 0
        size = np.abs(shifted).max(axis=0)
        unit = shifted / np.where(size > 0, size, 1)
        # A column that training never saw vary tells the model nothing, in any unit.
        scale = np.where(size > 0, size * unit.std(axis=0), np.inf)
        return cls(features[0] + size * unit.mean(axis=0), scale)

    def __call__(self, features: Floats) -> np.ndarray:
        return ((features - self.centre) / self.scale).clip(-1e15, 1e15).astype(np.float32)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """What `fit` returns.

    Attributes:
        selection: The choice on the validation part, with its bounds.
        candidates: A row for each: `model`, `learning_rate`, `weight_decay`, `epochs` and
            `validation_risk`.
        validation_losses: A data frame of 0–1 losses, for `race` or `Resampled`.
        parts: The rows of the data in each of "train", "validation" and "test".
        test_risk: The choice's share of errors on the test part, or NaN if there is none.
    """

    selection: Selection
    candidates: pd.DataFrame
    validation_losses: pd.DataFrame
    parts: dict[str, np.ndarray]
    test_risk: float
    _layers: Layers
    _scaler: Scaler
    _classes: np.ndarray
    _columns: list[Hashable] | None

    @property
    def best(self) -> str:
        """The name of the chosen candidate: its row in `candidates`."""
        return self.selection.best

    def test_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Clopper and Pearson's interval for the choice's true risk, from the test part."""
        n = len(self.parts["test"])
        low, high = exact_interval(round(self.test_risk * n) if n else 0, n, level)
        return float(low), float(high)

    def predict(self, features: Matrix) -> np.ndarray:
        """The chosen model's classes, shape (examples,), for features as `fit` took them."""
        if self._columns is not None and isinstance(features, pd.DataFrame):
            if absent := [name for name in self._columns if name not in features.columns]:
                raise InputError(f"features lacks the column {absent[0]!r}, which fit was given")
            if features.columns.tolist() != self._columns:
                features = features[self._columns]
        values, width = feature_matrix(features), len(self._scaler.centre)
        if values.shape[1] != width:
            raise InputError(f"features has {values.shape[1]} columns: give the {width} of the fit")
        return self._classes[logits(self._layers, self._scaler(values)).argmax(axis=1)]

    def __repr__(self) -> str:
        text = (
            f"Chose {self.best} among {len(self.candidates):,} candidates\nValidation risk "
            f"{self.selection.risks.min():.4f} on {len(self.parts['validation']):,} examples"
        )
        if size := len(self.parts["test"]):
            interval = "95% interval {:.4f} to {:.4f}".format(*self.test_interval())
            text += f"\nTest risk {self.test_risk:.4f} on {size:,} examples, {interval}"
        return text
