"""Signs that a table of models is miscoded. Each is given as a sentence."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from jaxbandit import tables
from jaxbandit._checks import Floats
from jaxbandit.holdout._losses import Candidates
from jaxbandit.holdout._scale import Scale

_SCORES = {"accuracy", "acc", "score", "scores", "correct", "f1", "auc", "precision", "recall"}
_SCORES |= {"bleu", "rouge", "reward", "rating", "pass", "passed", "success"}
_LOSSES = {"loss", "losses", "logloss", "error", "errors", "err", "wrong", "incorrect", "brier"}
_LOSSES |= {"mse", "mae", "rmse", "nll", "wer", "cost", "perplexity"}
_FEWEST_FOR_A_COUNTER = 12
_FEWEST_AMOUNTS, _MANY_CLASSES, _FEWEST_MISSES = 6, 20, 10
_SUSPICIOUS = 3  # standard errors


def of_counters(values: Floats, candidates: Candidates) -> Iterator[str]:
    if len(values) >= _FEWEST_FOR_A_COUNTER:
        for place in np.flatnonzero(np.ptp(values, axis=0) >= len(values) - 1):
            if tables.is_counter(pd.Series(values[:, place])):
                yield (
                    f"Column {candidates.name(place)!r} looks like the examples' numbers, and not "
                    "a model. Leave it out with --ignore."
                )


def of_names(names: Sequence[str], scale: Scale) -> Iterator[str]:
    for name in names:
        words = set(re.findall(r"[a-z]+\d*", tables.words_of(name)))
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
