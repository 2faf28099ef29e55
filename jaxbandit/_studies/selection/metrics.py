"""From predictions and true labels to a figure for each example, by a metric's name."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._data import UNIT, Codes, ModelTable, Scale
from jaxbandit._studies.selection import distances
from jaxbandit._studies.selection.losses import (
    Candidates,
    Column,
    Judged,
    Matrix,
    as_frame,
    as_numbers,
    encoded_labels,
    of_classes,
    of_probabilities,
    require_within,
)
from jaxbandit._studies.selection.select import Selection, chosen_from

#: Each with its heading in a table.
METRICS = {
    "error": "error rate",
    "accuracy": "accuracy",
    "balanced-accuracy": "balanced accuracy",
    "brier": "Brier score",
    "log-loss": "log loss",
    "absolute-error": "mean absolute error",
    "squared-error": "mean squared error",
}
OF_CLASSES = None, "error", "accuracy", "balanced-accuracy"
_OTHER_NAMES = {"mae": "absolute-error", "mse": "squared-error", "logloss": "log-loss"}
_OTHER_NAMES |= {"absolute": "absolute-error", "squared": "squared-error", "brier-score": "brier"}


def select_from_predictions(
    predictions: Matrix,
    labels: Column,
    *,
    metric: str | None = None,
    range: Sequence[float] | None = None,
    groups: Column | str | None = None,
) -> Selection:
    """Choose the model whose `predictions` (examples, candidates) best match `labels` (examples,).

    | `metric` | a prediction p is | an example with the label y counts |
    |---|---|---|
    | "error", "accuracy" | a class | 1 if p ≠ y; 1 if p = y |
    | "balanced-accuracy" | a class | 1 if p = y, with equal weight for each true class |
    | "brier", "log-loss" | the probability that y is 1 | (p − y)²; −log of the probability of y |
    | "absolute-error", "squared-error" | an amount | the size of p − y; its square |

    By default it is the error, with a warning if the labels look like amounts. If amounts and their
    predictions lie in a known `range`, give it, so that the excess bounds apply. `groups` is as for
    `select`.

    >>> predictions = {"a": ["cat", "dog", "cat"], "b": ["cat", "dog", "eel"]}
    >>> select_from_predictions(predictions, ["cat", "dog", "eel"]).best
    'b'
    """
    metric = checked_metric(metric)
    if range is not None and metric not in ("absolute-error", "squared-error"):
        raise InputError("A range is for losses, scores or amounts: leave it out for this metric")
    predictions, groups = distances.split_off(predictions, groups)
    if isinstance(predictions, Mapping):
        predictions = as_frame("predictions", predictions, labels)
    if metric in OF_CLASSES:
        judged = Judged.of(predictions, labels)
        return _of_classes(judged, metric, distances.encoded(groups, predictions))
    values = as_numbers("predictions", predictions, "candidate")
    candidates = Candidates.of("predictions", getattr(predictions, "columns", None))
    codes, distinct = encoded_labels(labels, "predictions", predictions)
    truth = checks.array("labels", distinct)[codes]
    groups = distances.encoded(groups, predictions)
    if metric in ("brier", "log-loss"):
        return _of_probabilities(values, truth, candidates, metric, groups)
    scale, power = Scale.checked(False, range), 1 + (metric == "squared-error")
    require_within("predictions", values, candidates, scale, "prediction")
    if not (inside := scale.holds(truth)).all():
        raise InputError(f"A label is {truth[inside.argmin()]:g}, outside the range {scale.span}")
    losses, scale = np.abs(values - truth[:, None]) ** power, Scale(high=scale.width**power)
    require_within("The loss", losses, candidates, scale)
    return Selection(losses, candidates, scale=scale, groups=groups)


def chosen_in(
    table: ModelTable,
    scores: bool,
    range: Sequence[float] | None,
    label: str | None,
    metric: str | None,
    are_independent: bool,
) -> Selection:
    """From predictions of the column `label`, or else from losses or scores.

    A spare column that the losses show to group the examples is allowed for.
    """

    def choose(groups: Codes | None) -> Selection:
        if label is None:
            return chosen_from(table, Scale.checked(scores, range or (0, 1)), groups)
        predictions, labels = table.predictions(label, are_classes=metric in OF_CLASSES)
        return select_from_predictions(
            predictions, labels, metric=metric, range=range, groups=groups
        )

    choice = choose(table.groups)
    columns = {} if are_independent or table.groups is not None else table.possible_groups()
    if (name := choice._most_telling(columns)) is None:
        return choice
    warn(
        f"Examples with the same {name!r} go together, so they are taken as groups, as by --group "
        f"{name}. If its values are fixed kinds that new examples would share, give --independent."
    )
    return choose(columns[name])


def checked_metric(metric: str | None) -> str | None:
    if metric is None:
        return None
    name = re.sub(r"[ _]", "-", str(metric).strip().lower())
    return checks.choice("metric", _OTHER_NAMES.get(name, name), METRICS)


def _of_classes(judged: Judged, metric: str | None, groups: Codes | None) -> Selection:
    doubts, scores = judged.doubts, metric not in (None, "error")
    if metric is None:
        doubts = [*of_classes(judged.predictions, judged.truth, judged.classes), *doubts]
    choice = Selection(
        1 - judged.losses if scores else judged.losses,
        judged.candidates,
        scale=Scale(scores),
        strata=judged.truth if metric == "balanced-accuracy" else None,
        doubts=doubts,
        groups=groups,
    )
    chosen = judged.predictions[:, choice.index]
    if len(judged.classes) > 1 and (chosen == chosen[0]).all():
        advice = " If the rare classes matter, use --metric balanced-accuracy (in Python, metric=)."
        warn(
            f"The choice, {choice.best!r}, predicts one class only."
            + advice * (metric != "balanced-accuracy")
        )
    return choice


def _of_probabilities(
    chances: Floats, outcomes: Floats, candidates: Candidates, metric: str, groups: Codes | None
) -> Selection:
    if len(others := np.setdiff1d(outcomes, [0, 1])):
        raise InputError(f"For {metric}, each label must be 0 or 1, and not {others[0]:g}")
    require_within("predictions", chances, candidates, UNIT, "probability")
    doubts = list(of_probabilities(chances, outcomes, candidates))
    if metric == "brier":
        return Selection(
            (chances - outcomes[:, None]) ** 2, candidates, doubts=doubts, groups=groups
        )
    given = np.where(outcomes[:, None] == 1, chances, 1 - chances)
    if not given.all():
        row, place = np.argwhere(given == 0)[0]
        raise InputError(
            f"Candidate {candidates.name(place)!r} gives the true label of example {row} a "
            "probability of 0, so its log loss is infinite: clip the probabilities, or use brier"
        )
    return Selection(
        -np.log(given), candidates, scale=Scale(high=math.inf), doubts=doubts, groups=groups
    )
