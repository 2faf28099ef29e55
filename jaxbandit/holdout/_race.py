"""Hold-out selection that stops evaluating a candidate once it is clearly beaten.

The guarantee is stated and proved in docs/holdout.md, whose symbols are used here.
"""

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterable

import numpy as np
import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.files import PathLike
from jaxbandit._data import UNIT
from jaxbandit._engine.machine import require_memory
from jaxbandit._studies.selection.losses import (
    Candidates,
    Matrix,
    as_numbers,
    loss_matrix,
    require_within,
)

_LEAST_BATCH = 32
_GROWTH = 0.05  # of the examples read, in each batch: what a drop can come late by
_MOST_CELLS = 2**22  # in a batch
_LEADERS = 8  # each candidate is tested against these
_BETS = 16

_Evaluate = Callable[[np.ndarray, np.ndarray], Floats]


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Race:
    """What `race` returns. Fields of shape (N,) are series if the candidates have names.

    Attributes:
        best: The winner's name, or its place if it has none.
        index: Its place, in either case.
        evaluations: How many losses were read.
        share_read: The same, as a share of all the losses.
        survivors: The candidates never dropped. If there are several, the examples ran out, and
            the winner is the one of least mean loss.
        examples_read: For each candidate, shape (N,).
        risks: Each candidate's mean loss on the examples that it saw, shape (N,). When a
            candidate stops depends on its losses, so these are biased.
    """

    best: Hashable
    index: int
    evaluations: int
    share_read: float
    survivors: list[Hashable]
    examples_read: np.ndarray | pd.Series
    risks: np.ndarray | pd.Series

    def __repr__(self) -> str:
        return (
            f"Race(best={self.best!r}, evaluations={self.evaluations}, "
            f"share_read={self.share_read:.3g}, {len(self.survivors)} of {len(self.risks)} left)"
        )


def race(
    losses: Matrix | PathLike | Callable[[np.ndarray, np.ndarray], Matrix],
    delta: float = 0.05,
    seed: int = 0,
    *,
    n_examples: int | None = None,
    n_candidates: int | None = None,
    names: Iterable[Hashable] | None = None,
) -> Race:
    """Find the candidate that `select` would, with probability 1 − δ, from few of the losses.

    The examples are read in a random order, and a candidate is dropped once its paired
    differences from a leader pass a time-uniform, variance-aware bound.

    Args:
        losses: What `select` takes, or a function `evaluate(candidates, examples)`. That gets two
            arrays of places, and returns losses in [0, 1] of shape (len(examples),
            len(candidates)). It is never asked for the same loss twice.
        seed: Sets the order of the examples.
        n_examples, n_candidates: For a function, how many there are.
        names: For a function, the candidates' names, in place of `n_candidates`.

    >>> losses = np.random.default_rng(0).random((10_000, 3)) < [0.4, 0.1, 0.5]
    >>> outcome = race(losses)
    >>> outcome.best, outcome.share_read < 0.05
    (1, True)
    """
    delta = checks.fraction("delta", delta)
    seed = checks.seed(seed)
    given = n_examples, n_candidates, names
    evaluate, (size, count), candidates = (
        _from_function(losses, *given) if callable(losses) else _from_matrix(losses, *given)
    )
    require_memory(
        8 * size + 48 * count**2,
        f"A race of {count:,} candidates on {size:,} examples",
        "race fewer candidates at a time, or on fewer examples",
    )
    order = np.random.default_rng(seed).permutation(size)
    field = _Field(size, count, delta)
    totals, read = np.zeros(count), np.zeros(count, np.int64)
    while len(field.alive) > 1 and field.read < size:
        field.add(evaluate(field.alive.copy(), order[field.read :][: field.next_batch()].copy()))
        totals[field.alive], read[field.alive] = field.totals, field.read
        field.drop_beaten()
    winner = int(field.alive[field.totals.argmin()])
    return Race(
        best=candidates.name(winner),
        index=winner,
        evaluations=int(read.sum()),
        share_read=int(read.sum()) / (size * count),
        survivors=[candidates.name(place) for place in field.alive],
        examples_read=candidates.labelled(read, "examples_read"),
        risks=candidates.labelled(totals / np.where(read > 0, read, np.nan), "risk"),
    )


class _Field:
    """The candidates still in the race. Entry [k, j] of a matrix is about k's loss minus j's."""

    def __init__(self, size: int, count: int, delta: float) -> None:
        self.alive, self.read, self.totals = np.arange(count), 0, np.zeros(count)
        self._size = size
        self._products = np.zeros((count, count))
        self._allowance = np.zeros((count, count))  # at least C
        self._bets = np.geomspace(0.9, 0.9 / math.sqrt(size), _BETS)  # λ
        self._level = math.log(_BETS * max(count - 1, 1)) - math.log(delta)

    def next_batch(self) -> int:
        count = len(self.alive)
        rows = max(min(int(_GROWTH * self.read), _MOST_CELLS // count), _LEAST_BATCH)
        rows = min(rows, self._size - self.read)
        # In a square batch, a function that returns the transpose would go unnoticed.
        return rows - (rows == count)

    def add(self, losses: Floats) -> None:
        # Without replacement, a good start for k makes the examples that remain worse for k. Its
        # greatest lead over j in this batch is bounded through their leads over the mean.
        before = self.totals + losses.cumsum(axis=0) - losses
        before -= before.mean(axis=1, keepdims=True)
        lead = (before.max(axis=0) - before.min(axis=0)[:, None]).clip(min=0)
        self._allowance += lead * np.sum(1 / (self._size - self.read - np.arange(len(losses))))
        self._products += losses.T @ losses
        self.totals = self.totals + losses.sum(axis=0)
        self.read += len(losses)

    def drop_beaten(self) -> None:
        leaders = np.argsort(self.totals, kind="stable")[:_LEADERS]
        deficits = self.totals[:, None] - self.totals[leaders] - self._allowance[:, leaders]
        own = self._products.diagonal()
        squares = (own[:, None] + own[leaders] - 2 * self._products[:, leaders]).clip(min=0)
        bets = self._bets
        evidence = deficits[..., None] * bets + squares[..., None] * (np.log1p(-bets) + bets)
        kept = (np.exp(np.minimum(evidence - self._level, 1)).sum(axis=-1) < 1).all(axis=1)
        kept[leaders[0]] = True  # it trails no one, but a δ next to 1 leaves no room for rounding
        if not kept.all():
            pairs = np.ix_(kept, kept)
            self.alive, self.totals = self.alive[kept], self.totals[kept]
            self._products, self._allowance = self._products[pairs], self._allowance[pairs]


def _from_matrix(
    losses: Matrix | PathLike,
    n_examples: int | None,
    n_candidates: int | None,
    names: Iterable[Hashable] | None,
) -> tuple[_Evaluate, tuple[int, ...], Candidates]:
    values, candidates = loss_matrix(losses)
    rows, columns = values.shape
    if names is not None or n_examples not in (None, rows) or n_candidates not in (None, columns):
        raise InputError(
            "n_examples, n_candidates and names describe a function, but losses is a matrix of "
            f"shape {values.shape}: leave them out"
        )
    return lambda places, examples: values[np.ix_(examples, places)], values.shape, candidates


def _from_function(
    function: Callable[..., Matrix],
    n_examples: int | None,
    n_candidates: int | None,
    names: Iterable[Hashable] | None,
) -> tuple[_Evaluate, tuple[int, ...], Candidates]:
    if n_examples is None or (n_candidates is None and names is None):
        raise InputTypeError("losses is a function, so give n_examples, and n_candidates or names")
    names = None if names is None else list(names)
    count = checks.integer(
        "n_candidates", len(names or ()) if n_candidates is None else n_candidates
    )
    if names is not None and len(names) != count:
        raise InputError(f"names has {len(names)} entries for n_candidates={count}: give one each")
    candidates = Candidates.of("names", names)

    def evaluate(places: np.ndarray, examples: np.ndarray) -> Floats:
        what, shape = "The function's answer", (len(examples), len(places))
        values = as_numbers(what, function(places, examples), "candidate")
        if values.shape != shape:
            raise InputError(
                f"{what} has shape {values.shape}, not {shape}: return a row for each example "
                "asked for, and a column for each candidate"
            )
        require_within(what, values, candidates, UNIT, part=(examples, places))
        return values

    return evaluate, (checks.integer("n_examples", n_examples), count), candidates
