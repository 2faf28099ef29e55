"""From predicted classes and true labels to 0–1 losses."""

import numbers
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError, warn
from jaxbandit.holdout._losses import Candidates, Column, Matrix, as_frame, as_matrix


class Judged(NamedTuple):
    """`truth` has each label's place among the `classes`. `doubts` are signs of another coding."""

    losses: Floats
    candidates: Candidates
    predictions: np.ndarray
    truth: np.ndarray
    classes: np.ndarray
    doubts: list[str]

    @classmethod
    def of(cls, predictions: Matrix, labels: Column) -> "Judged":
        values = as_matrix("predictions", predictions, "candidate", _kept_type(predictions))
        candidates = Candidates.of("predictions", getattr(predictions, "columns", None))
        truth, classes = encoded_labels(labels, "predictions", predictions)
        losses, doubts = np.empty(values.shape), []
        for place, column in enumerate(values.T):
            what = f"predictions of candidate {candidates.name(place)!r}"
            found = _as_classes(what, column, classes.tolist())
            losses[:, place] = found != truth
            if (share := np.mean(found < 0)) > 0.25:
                doubts.append(
                    f"{share:.0%} of the {what} are no label's class, such as "
                    f"{column[found < 0][:1].tolist()[0]!r}, and count as errors. Check that it is "
                    "a model, and that it codes the classes as the labels do."
                )
        return cls(losses, candidates, values, truth, classes, doubts)


def zero_one_losses(predictions: Matrix, labels: Column) -> np.ndarray | pd.DataFrame:
    """1 where a prediction differs from its label, and otherwise 0, for any number of classes.

    `predictions` has shape (examples, candidates), and `labels` (examples,). Classes are numbers
    or text. A data frame or a dict gives a data frame, and an array gives an array.

    >>> zero_one_losses([[2, 0], [2, 2]], labels=[2, 0]).tolist()
    [[0.0, 1.0], [1.0, 1.0]]
    """
    if isinstance(predictions, Mapping):
        predictions = as_frame("predictions", predictions, labels)
    losses, candidates, *_, doubts = Judged.of(predictions, labels)
    for doubt in doubts:
        warn(doubt)
    if candidates.names is None:
        return losses
    return pd.DataFrame(losses, getattr(predictions, "index", None), candidates.names)


def encoded_labels(labels: Column, argument: str, rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each label's place among the classes, and the classes. There must be one for each row."""
    values = np.asarray(labels, _kept_type(labels))
    if values.shape not in ((len(rows),), (len(rows), 1)):
        raise InputError(
            f"labels has shape {values.shape}, but {argument} has {len(rows):,} rows: "
            "give one label for each example, so that the lengths match"
        )
    _checks.same_order(labels=labels, **{argument: rows})
    codes, classes = _factorized("labels", values.ravel())
    return codes, pd.Index(classes).infer_objects().to_numpy()


def _kept_type(given: object) -> type | None:
    """NumPy would turn the numbers and NaNs of a list into text, if any text were among them."""
    return object if isinstance(given, list | tuple) else None


def _factorized(what: str, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes, distinct = pd.factorize(values)
    if codes.min() < 0:
        raise InputError(
            f"The {what} have NaN or a missing value on example {codes.argmin()}: "
            "fill it in, or drop that example"
        )
    return codes, distinct


def _as_classes(what: str, column: np.ndarray, classes: list[Hashable]) -> np.ndarray:
    """Places among the `classes`, or −1. Scores, or another coding, would all count as errors."""
    codes, distinct = _factorized(what, column)
    places = {label: place for place, label in enumerate(classes)}
    kinds = {isinstance(label, str) for label in classes}
    strangers = [value for value in distinct.tolist() if value not in places]
    for value in strangers:
        is_score = isinstance(value, numbers.Real) and not float(value).is_integer()
        if is_score or isinstance(value, str) not in kinds:
            raise InputError(
                f"The {what} hold {value!r}, but the labels are classes such as {classes[0]!r}: "
                "give classes in the labels' own coding, not scores or probabilities. To judge "
                "probabilities or amounts, name a --metric such as brier or absolute-error."
            )
    return np.array([places.get(value, -1) for value in distinct.tolist()])[codes]
