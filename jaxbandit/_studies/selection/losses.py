"""A user's matrix of losses or of predicted classes, checked, and signs that it is miscoded."""

import numbers
import os
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.files import PathLike
from jaxbandit._data import UNIT, ModelTable, Scale, is_counter, words_of

_SCORES = {"accuracy", "acc", "score", "scores", "correct", "f1", "auc", "precision", "recall"}


#: A row for each example: an array, a data frame, nested lists, or a dict of columns.
Matrix: TypeAlias = Any
#: An entry for each example: an array, a series or a list.
Column: TypeAlias = Any


class Candidates(NamedTuple):
    """Candidates go by their `names` if they have any, and otherwise by their places."""

    names: pd.Index | None

    @classmethod
    def of(cls, argument: str, names: Iterable[Hashable] | None) -> "Candidates":
        if names is None:
            return cls(None)
        index = pd.Index(names)
        if index.has_duplicates:
            repeated = index[index.duplicated()].tolist()[0]
            raise InputError(f"{argument} has two candidates named {repeated!r}: rename one")
        return cls(index)

    def name(self, place: int | np.integer) -> Any:
        return int(place) if self.names is None else self.names[[place]].tolist()[0]

    def labelled(self, values: np.ndarray, what: str) -> np.ndarray | pd.Series:
        return values if self.names is None else pd.Series(values, self.names, name=what)


def as_frame(
    argument: str, columns: Mapping[Hashable, Column], labels: Column | None = None
) -> pd.DataFrame:
    """Series whose indexes differ are aligned, but only if every column and `labels` has one."""
    lengths = {name: np.size(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(
            f"{argument} has columns of different lengths, {lengths}: "
            "evaluate every candidate on the same examples"
        )
    together = [*columns.values(), *([] if labels is None else [labels])]
    indexes = [each.index for each in columns.values() if isinstance(each, pd.Series)]
    if all(index.equals(indexes[0]) for index in indexes):
        return pd.DataFrame(columns)
    if all(isinstance(each, pd.Series) and each.index.is_unique for each in together):
        order = together[-1].index
        if all(index.isin(order).all() and len(index) == len(order) for index in indexes):
            return pd.DataFrame(columns, order)
    raise InputError(
        f"{argument} holds series whose indexes differ, so their examples cannot be matched. Give "
        "every column, and any labels, as a series with the same entries in its index, or pass "
        ".to_numpy() of each to pair them by position."
    )


def as_matrix(argument: str, given: Matrix, column: str, dtype: type | None = None) -> np.ndarray:
    """`given` as an array with a row for each example and at least one `column`."""
    try:
        values = np.asarray(given, dtype)
    except ValueError:
        raise InputError(f"{argument} has rows of different lengths: give a matrix") from None
    if values.size == 0:
        raise InputError(f"{argument} is empty: give at least one example and one {column}")
    if values.ndim != 2:
        raise InputError(
            f"{argument} has shape {values.shape}: give a row for each example and a column for "
            f"each {column}"
        )
    if np.ma.is_masked(given):
        raise InputError(f"{argument} has masked entries: fill them in, or drop their rows")
    return values


def as_numbers(argument: str, given: Matrix, column: str) -> Floats:
    """Like `as_matrix`, in float64. A missing value becomes NaN."""
    if isinstance(given, pd.DataFrame) and given.size:
        given = given.infer_objects()
        for name, dtype in given.dtypes.items():
            if dtype.kind not in "biuf":
                raise InputTypeError(
                    f"{argument} has {dtype} in column {name!r}: give numbers only"
                )
        return given.to_numpy(np.float64, na_value=np.nan)
    values = as_matrix(argument, given, column)
    try:
        if values.dtype.kind in "biufOV":  # bfloat16 counts as V
            return values.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        pass
    raise InputTypeError(f"{argument} must hold real numbers only, got an array of {values.dtype}")


def loss_matrix(losses: Matrix | PathLike, scale: Scale = UNIT) -> tuple[Floats, Candidates]:
    """From an array, a data frame, a dict of columns or the path of a table."""
    if isinstance(losses, str | os.PathLike):
        losses = ModelTable.read(losses, ()).figures(scale)
    elif isinstance(losses, Mapping):
        losses = as_frame("losses", losses)
    values = as_numbers("losses", losses, "candidate")
    candidates = Candidates.of("losses", getattr(losses, "columns", None))
    require_within("losses", values, candidates, scale)
    return values, candidates


def require_within(
    argument: str,
    values: Floats,
    candidates: Candidates,
    scale: Scale,
    noun: str | None = None,
    part: tuple[np.ndarray, np.ndarray] | None = None,
) -> None:
    """If `values` are only a `part` of the matrix, it has the places of their rows and columns."""
    if scale.holds(values.min()) and scale.holds(values.max()):
        return
    row, column = np.unravel_index(np.argmin(scale.holds(values)), values.shape)
    value = float(values[row, column])
    if part is not None:
        row, column = part[0][row], part[1][column]
    fault, fix = (
        ("NaN", "fill it in, or drop that example")
        if np.isnan(value)
        else (repr(value), "rescale or clip them")
    )
    raise InputError(
        f"{argument} has {fault} for candidate {candidates.name(column)!r} on example {row}, but "
        f"each {noun or scale.noun} must lie in {scale.span}: {fix}"
    )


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
    checks.same_order(labels=labels, **{argument: rows})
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


_SCORES |= {"bleu", "rouge", "reward", "rating", "pass", "passed", "success"}
_LOSSES = {"loss", "losses", "logloss", "error", "errors", "err", "wrong", "incorrect", "brier"}
_LOSSES |= {"mse", "mae", "rmse", "nll", "wer", "cost", "perplexity"}
_FEWEST_FOR_A_COUNTER = 12
_FEWEST_AMOUNTS, _MANY_CLASSES, _FEWEST_MISSES = 6, 20, 10
_SUSPICIOUS = 3  # standard errors


def of_counters(values: Floats, candidates: Candidates) -> Iterator[str]:
    if len(values) >= _FEWEST_FOR_A_COUNTER:
        for place in np.flatnonzero(np.ptp(values, axis=0) >= len(values) - 1):
            if is_counter(pd.Series(values[:, place])):
                yield (
                    f"Column {candidates.name(place)!r} looks like the examples' numbers, and not "
                    "a model. Leave it out with --ignore."
                )


def of_names(names: Sequence[str], scale: Scale) -> Iterator[str]:
    for name in names:
        words = set(re.findall(r"[a-z]+\d*", words_of(name)))
        is_loss = bool(words & _LOSSES)  # a "Brier score" is a loss
        if is_loss if scale.scores else not is_loss and words & _SCORES:
            other = Scale(not scale.scores)
            yield (
                f"Column {name!r} is named as a {other.noun}, but was read as a {scale.noun}, so "
                f"the order may be reversed. Use --{'scores' if other.scores else 'losses'} (in "
                f"Python, scores={other.scores}), or rename the column."
            )
            return


def of_classes(predictions: np.ndarray, truth: np.ndarray, classes: np.ndarray) -> Iterator[str]:
    """Numbers are amounts if most are rare, or if a model's misses are mostly near misses."""
    if classes.dtype.kind not in "iuf" or len(classes) < _FEWEST_AMOUNTS:
        return
    are_rare = len(classes) > _MANY_CLASSES and np.median(np.bincount(truth)) <= 2
    labels = classes[truth].astype(float)
    by_chance = np.abs(labels - np.random.default_rng(0).permutation(labels))

    def is_near(column: np.ndarray) -> bool:
        misses = np.abs(column.astype(float) - labels)
        misses = misses[misses > 0]
        return len(misses) >= _FEWEST_MISSES and np.median(misses) < by_chance.mean() / 2

    if are_rare or any(map(is_near, predictions.T)):
        yield (
            f"The labels' {len(classes):,} ordered values look like amounts, and not classes: a "
            "near miss has counted as a full error. Use --metric absolute-error or squared-error "
            "(in Python, metric=). If they are classes, say so with --metric accuracy."
        )


def of_probabilities(chances: Floats, outcomes: Floats, candidates: Candidates) -> Iterator[str]:
    centred = outcomes - outcomes.mean()
    noise = chances.std(axis=0) * np.linalg.norm(centred)
    for place in np.flatnonzero(centred @ chances < -_SUSPICIOUS * noise - 1e-6)[:1]:
        yield (
            f"Candidate {candidates.name(place)!r} gives lower probabilities where the label is 1. "
            "Check that it holds the probability of 1, and not that of 0."
        )
