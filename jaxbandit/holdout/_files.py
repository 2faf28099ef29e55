"""Tables of models: a column for each, or a row for each model and example."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxbandit import tables
from jaxbandit.holdout._scale import UNIT, Scale
from jaxbandit.tables import MISSING, Source, Table, find_column, is_blank, read_table

_IGNORE = (
    "If this column is not a model, leave it out with --ignore. If it names each row's model, give "
    "it as --model."
)
_MISSING = "is missing. Fill it in, or delete the row: all models need the same examples."


class Long(NamedTuple):
    """The columns of a table with a row for each model and example. None is to be found."""

    model: str
    example: str | None = None
    value: str | None = None


class ModelTable(NamedTuple):
    """The `columns` that hold figures, and how to lay them out with a column for each model."""

    table: Table
    columns: list[str]
    widened: Callable[[list[np.ndarray]], pd.DataFrame]
    per_example: Callable[[np.ndarray, str], np.ndarray]

    @classmethod
    def read(
        cls, source: Source, named: Sequence[str], long: Long | None = None, **options: Any
    ) -> "ModelTable":
        """The `named` columns hold no model."""
        keys = [name for name in (long or ())[:2] if name is not None]
        table = read_table(source, labels=[*named, *keys], others=True, **options)
        table = tables.without_closing_totals(table)
        rest = _other_columns(table, [*named, *keys])
        if long is not None:
            return _long_table(table, long, rest)
        models = [name for name in rest if not _identifies_examples(table, name)]
        if not models:
            raise ValueError(f"{table.source} has no column left for a model: give one for each")
        return cls(
            table,
            models,
            lambda columns: pd.DataFrame(dict(zip(models, columns, strict=True))),
            lambda values, name: values,
        )

    def figures(self, scale: Scale = UNIT) -> pd.DataFrame:
        """Losses or scores."""
        columns = [_numbers(self.table, name) for name in self.columns]
        for name, values in zip(self.columns, columns, strict=True):
            fault = f"is not a {scale.noun} in {scale.span}."
            fix = "Give the scale with --range LOW HIGH (in Python, range=), where HIGH may be inf."
            self.table.refuse(~scale.holds(values), name, f"{fault} {fix} {_IGNORE}")
        return self.widened(columns)

    def predictions(self, label: str, are_classes: bool = True) -> tuple[pd.DataFrame, np.ndarray]:
        """Classes are numbers if the labels are, so that 1 and 1.0 agree, and otherwise text."""
        names = [label, *self.columns]
        if are_classes and not _are_numbers(self.table, label):
            labels, *columns = _words(self.table, names)
        else:
            labels = _numbers(self.table, label, "This metric needs numbers as labels.")
            columns = [_numbers(self.table, name) for name in self.columns]
        return self.widened(columns), self.per_example(labels, label)


def _other_columns(table: Table, named: Sequence[str]) -> list[str]:
    taken = {find_column(table.columns, name, table.source) for name in named}
    for place, name in enumerate(table.columns):
        if not name and not is_blank(table.cells[place]).all():
            warnings.warn(f"Left out column {place + 1}, which has no name.", stacklevel=4)
    return [name for place, name in enumerate(table.columns) if name and place not in taken]


def _identifies_examples(table: Table, name: str) -> bool:
    """By its name and its cells, since a model may well be called bm25_index."""
    if not tables.reason_in_name(name) or len(table.cells) < 3:
        return False
    codes, texts = table.labels(name)
    if len(set(codes.tolist())) < len(codes):
        return False
    values = pd.to_numeric(pd.Series(texts[:100]).str.replace(",", "."), errors="coerce")
    if (values % 1 > 0).any():
        return False
    warnings.warn(f"Left out column {name!r}, which identifies the examples.", stacklevel=4)
    return True


def _long_table(table: Table, long: Long, rest: list[str]) -> ModelTable:
    def only(option: str, options: list[str]) -> str:
        if len(options) != 1:
            raise ValueError(
                f"Name the {option} column with --{option}. {table.source} has {rest}."
            )
        return options[0]

    given = None if long.value is None else find_column(table.columns, long.value, table.source)
    rest = [name for name in rest if given is None or name != table.columns[given]]
    example = long.example or only("example", list(filter(tables.reason_in_name, rest)))
    value = long.value or only("value", [name for name in rest if name != example])
    every_row = np.ones(len(table.cells), bool)
    models, examples = (table.groups(name, every_row, name) for name in (long.model, example))
    shape = len(examples.names), len(models.names)
    cells = np.ravel_multi_index((examples.codes, models.codes), shape)
    fix = "Keep one row for each model and example, such as their mean."
    table.refuse(pd.Index(cells).duplicated(), example, f"is repeated for this model. {fix}")
    if len(cells) < shape[0] * shape[1]:
        model = np.bincount(models.codes).argmin()
        absent = np.setdiff1d(np.arange(shape[0]), examples.codes[models.codes == model])[0]
        raise ValueError(
            f"{table.source} has no row for {long.model} {models.names[model]!r} and {example} "
            f"{examples.names[absent]!r}: all models need the same examples"
        )
    rows = cells.argsort().reshape(shape)

    def per_example(values: np.ndarray, name: str) -> np.ndarray:
        first = values[rows[:, 0]]
        table.refuse(values != first[examples.codes], name, "differs between this example's rows.")
        return first

    return ModelTable(
        table,
        [value],
        lambda columns: pd.DataFrame(columns[0][rows], None, models.names),
        per_example,
    )


def _are_numbers(table: Table, label: str) -> bool:
    """Not if that would merge two of the true labels, such as 0215 and 215, or 1.1 and 1.10."""
    codes, texts = table.checked_labels(label)
    try:
        values = table.numbers(label)
    except ValueError:
        return False
    spelt = np.array([text.casefold() for text in texts], object)[codes]
    is_exact = not (np.abs(values) > 2**53).any()
    return is_exact and pd.Series(spelt).groupby(values).nunique().le(1).all()


def _numbers(table: Table, name: str, advice: str = _IGNORE) -> np.ndarray:
    try:
        values = table.numbers(name)
    except ValueError as error:
        if table.columns.count(name) > 1:
            raise
        raise ValueError(f"{error} {advice}") from None
    table.refuse(np.isnan(values), name, _MISSING)
    return values


def _words(table: Table, names: Sequence[str]) -> list[np.ndarray]:
    read = map(table.checked_labels, names)
    columns = [np.array(texts, object)[codes] for codes, texts in read]
    # NA can be a class, such as North America, if it is both a label and a prediction.
    classes = set(columns[0]) & set().union(*columns[1:]) - {""}
    missing = set(MISSING) - classes
    for name, column in zip(names, columns, strict=True):
        table.refuse(pd.Index(column).isin(missing), name, _MISSING)
    return columns
