"""A classification problem, played as a bandit."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, DTypeLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.types import Operand
from jaxbandit._data import (
    Name,
    Source,
    labels_of,
    plain,
    read_features,
    read_table,
    sorted_labels,
    unnamed_rows,
    without_totals,
)
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.bandit import Averages
from jaxbandit._protocol.games import Scene, Scenes, Support, per_arm
from jaxbandit.contextual._worlds import World

_FEW_CLASSES, _MOST_CLASSES = 20, 1000
_MOST_OUTCOMES = 10**7  # classes × arms × equally likely rewards

Payoffs = Mapping[Any, Mapping[Any, ArrayLike]]


class _Scenes(Scenes):
    """`outcomes` is (classes, K, M): equally likely rewards, whose `averages` are (classes, K)."""

    features: Operand
    classes: Operand
    averages: Operand
    outcomes: Operand

    def noise(self, stream: Stream, steps: Array) -> tuple[Array, Array]:
        high, low = stream.at(steps)
        spare = stream.at(steps, 1).high
        return _below(len(self.classes), high, low), spare % self.outcomes.shape[-1]

    def deal(self, noise: tuple[Array, Array]) -> Scene:
        label = unfused(self.classes[noise[0]])
        return Scene(
            unfused(self.features[noise[0]]), unfused(self.averages[label]), (label, noise[1])
        )

    def reward(self, noise: Scene, arm: Array) -> Array:
        if self.outcomes.shape[-1] == 1:
            return per_arm(noise.means, arm)
        label, place = noise.luck
        return self.outcomes[label, arm, place]


def _below(count: int, high: Array, low: Array) -> Array:
    """Uniform on 0, …, count − 1, from all 64 bits if the trace allows them."""
    wide = jnp.result_type(jnp.uint64)
    return (((high.astype(wide) << 16 << 16) | low) % count).astype(jnp.int32)


class Labelled(World):
    """Each round shows a row of `features`, drawn with replacement. There is an arm for each class,
    and it pays 1 if the row's label is that class, and otherwise 0.

    `features` is (rows, d), and is shown as it is. `labels` is (rows,). The arms are in the order
    of their names. `payoffs` sets other arms and rewards, as `{arm: {class: reward}}`, where a list
    of rewards means that each is equally likely.

    >>> eat = {"edible": 5, "poisonous": [5, -35]}
    >>> game = {"eat": eat, "leave": {"edible": 0, "poisonous": 0}}
    >>> Labelled([[1, 0], [0, 1]], ["edible", "poisonous"], payoffs=game).means
    array([-5.,  0.])
    """

    def __init__(
        self,
        features: ArrayLike,
        labels: ArrayLike,
        *,
        payoffs: Payoffs | None = None,
        columns: Iterable[str] | None = None,
    ) -> None:
        checks.same_order(features=features, labels=labels)
        self._features = checks.array("features", features)
        shape = self._features.shape
        if len(shape) != 2 or not self._features.size or np.shape(labels) != shape[:1]:
            raise InputError(
                f"features has shape {shape}, and labels {np.shape(labels)}: give a row of "
                "features and one label for each example"
            )
        codes, names = labels_of(labels)
        if "" in (names[code] for code in np.unique(codes)):
            row = (codes == names.index("")).argmax()
            raise InputError(f"labels[{row}] is empty: fill it in, or drop its row")
        self._classes, classes = sorted_labels(codes, names)
        if not 2 <= len(classes) <= _MOST_CLASSES:
            held = f"{len(classes):,} distinct values" if classes[1:] else f"only {classes[0]!r}"
            raise InputError(
                f"The labels have {held}, and a bandit takes 2 to {_MOST_CLASSES:,} classes: give "
                "the column of classes, not one of amounts"
            )
        self._columns = tuple(map(str, range(shape[1]) if columns is None else columns))
        if len(self._columns) != shape[1]:
            raise InputError(f"columns must name each of the {shape[1]} features")
        self._context_shape, self._payoffs = shape[1:], payoffs
        self._measure(self._features)
        self._outcomes = np.eye(len(classes))[..., None]
        if payoffs is not None:
            self._outcomes = _outcomes(payoffs, classes)
        shares, means = np.bincount(self._classes), self._outcomes.mean(axis=2)
        spread = self._outcomes - np.average(means, 0, shares)[:, None]
        averages = Averages.of(means.T, np.sqrt((spread**2).mean(axis=2)).T, shares)
        low, high, _ = support = Support.of(self._outcomes)
        # A model's scale is as for rewards of 0 or 1, in the payoffs' own unit.
        self._conclude(averages, payoffs or classes, support, (high - low) / 2, max(-low, high))

    @property
    def features(self) -> Floats:
        """The contexts, shape (rows, d)."""
        return self._features

    @property
    def columns(self) -> tuple[str, ...]:
        """The name of each feature."""
        return self._columns

    def _arguments(self) -> dict[str, Any]:
        payoffs = {} if self._payoffs is None else {"payoffs": self._payoffs}
        return {"rows": len(self._features), "dim": self.dim, **payoffs}

    def _record(self) -> object:
        """With a digest of the table, by which `concat` tells it from another of its shape."""
        digest = hashlib.sha256(np.ascontiguousarray(self._features).data)
        digest.update(self._classes.astype(np.int64).tobytes())
        return {"type": "Labelled", "arguments": self._arguments(), "sha256": digest.hexdigest()}

    def _game(self, dtype: DTypeLike) -> _Scenes:
        features, outcomes = self._features.astype(dtype), self._outcomes.astype(dtype)
        return _Scenes(features, self._classes.astype(np.int32), outcomes.mean(axis=2), outcomes)


def _outcomes(payoffs: Payoffs, classes: Sequence[Name]) -> Floats:
    rows = list(payoffs.values()) if isinstance(payoffs, Mapping) else []
    if not (rows and all(isinstance(row, Mapping) for row in rows)):
        raise InputTypeError(f"payoffs must be {{arm: {{class: reward}}}}, got {payoffs!r}")
    names, cells = list(map(str, classes)), []
    for arm, rewards in payoffs.items():
        given = {str(c) if str(c) in names else plain(str(c)): c for c in rewards}
        for name in given:
            checks.choice(f"A class of payoffs[{arm!r}]", name, names)
        if missing := [name for name in names if name not in given]:
            raise InputError(f"payoffs[{arm!r}] has no reward for class {missing[0]!r}: add one")
        cells += [
            checks.vector(f"payoffs[{arm!r}][{name!r}]", checks.listed(rewards[given[name]]))
            for name in names
        ]
    length = math.lcm(*map(len, cells))
    if length * len(cells) > _MOST_OUTCOMES:
        raise InputError("payoffs has too many rewards: give its lists one length")
    table = np.array([np.resize(cell, length) for cell in cells])
    return table.reshape(len(payoffs), len(names), length).swapaxes(0, 1)


def from_table(
    source: Source,
    label: str,
    *,
    features: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    scale: float | None = None,
    payoffs: Payoffs | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Labelled:
    """A `Labelled` world from a CSV, .xlsx or Parquet file, or a data frame.

    Args:
        label: The column of classes. It is never among the features.
        features: The columns to show. By default they are all the others, but for those to
            `ignore` and those that look like identifiers or times, which a warning names.
        categories: Columns of numbers that are only codes. They and the columns of text get a
            feature for each value, which is 1 or 0. An empty cell is a value too.
        scale: Divide the columns of numbers by this. By default, a column is shifted and scaled
            to [0, 1] if it is not within [−1, 1], or varies by under 0.01. An empty cell gets its
            column's mean.
        payoffs: As for `Labelled`.
        decimal, encoding, sheet: As for `bandits.from_table`.

    A constant 1 comes first, unless a column of text or a constant column already provides one.

    >>> import pandas as pd
    >>> days = pd.DataFrame({"sky": ["sun", "rain"], "heat": [30, 10], "sold": ["ice", "tea"]})
    >>> world = from_table(days, label="sold")
    >>> world.names, world.columns
    (('ice', 'tea'), ('sky=rain', 'sky=sun', 'heat'))
    """
    wanted = [label, *checks.texts("features", features), *checks.texts("ignore", ignore)]
    categories = checks.texts("categories", categories)
    table = read_table(
        source, labels=wanted, others=True, decimal=decimal, encoding=encoding, sheet=sheet
    )
    table = without_totals(table, label)
    if (is_unlabelled := unnamed_rows(table, label)).all():
        raise InputError(f"{table.source} has no usable row: every row has no {label}")
    if is_unlabelled.any():
        where = table.places(is_unlabelled)
        warn(f"Skipped {where} of {table.source}, with no {label}.")
    table = table.only(~is_unlabelled)
    groups = table.groups(label, np.ones(len(table.cells), bool), label)
    columns = table.others(wanted) if features is None else checks.texts("features", features)
    found = read_features(table, columns, categories, scale, are_named=features is not None)
    found.check_for_copies(groups.codes, repr(label), features is not None)
    if _MOST_CLASSES >= len(groups.names) > max(len(groups.codes) / 2, _FEW_CLASSES):
        warn(
            f"Column {label!r} has {len(groups.names):,} values in {len(groups.codes):,} rows, and "
            "each becomes an arm. If it holds amounts or identifiers, give the column of classes."
        )
    labels = np.array(groups.names)[groups.codes]
    return Labelled(found.values, labels, payoffs=payoffs, columns=found.names)
