"""Tables of models: a column for each, or a row for each model and example."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.types import FloatOrArray
from jaxbandit._data.cells import without_codes
from jaxbandit._data.columns import Kind, group_codes, judged, kind_by_name, names_a_group
from jaxbandit._data.files import Source, read_table
from jaxbandit._data.header import find_column, words_of
from jaxbandit._data.numbers import MISSING
from jaxbandit._data.table import Codes, Table, is_blank
from jaxbandit._data.totals import without_totals

LARGEST = 1e100  # whose square can be summed
_IGNORE = (
    "If this column is not a model, give it as --group if it names each row's group, as --model if "
    "it names each row's model, or else leave it out with --ignore."
)
_MISSING = "is missing. Fill it in, or delete the row: all models need the same examples."
_FEW_VALUES = 12  # as many as a model's scores or classes often have


class Scale(NamedTuple):
    """Each figure lies in [low, high]. Higher is better for `scores`, and lower for losses."""

    scores: bool = False
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def checked(cls, scores: bool, range: Sequence[float] | None) -> "Scale":
        try:
            low, high = map(float, (-math.inf, math.inf) if range is None else range)
        except (TypeError, ValueError):
            raise InputTypeError(
                f"range must be two numbers, such as (1, 10), got {range!r}"
            ) from None
        if not low < high:
            raise InputError(f"The range is from {low:g} to {high:g}: give its lower end first")
        return cls(checks.flag("scores", scores), low, high)

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def noun(self) -> str:
        return "score" if self.scores else "loss"

    @property
    def span(self) -> str:
        return f"[{max(self.low, -LARGEST):g}, {min(self.high, LARGEST):g}]"

    def holds(self, values: FloatOrArray) -> NDArray[np.bool_]:
        return (values >= max(self.low, -LARGEST)) & (values <= min(self.high, LARGEST))


UNIT = Scale()


class Long(NamedTuple):
    """The columns of a table with a row for each model and example. None is to be found."""

    model: str
    example: str | None = None
    value: str | None = None


class ModelTable(NamedTuple):
    """The `columns` that hold figures. `rows` has the row of each example, and in a long table of
    each of its `models`, so its shape is (examples, 1) or (examples, models).

    `groups` has each example's group, if the user named them. `spare` are the other columns.
    """

    table: Table
    columns: list[str]
    rows: Codes
    models: list[str] | None = None
    spare: Sequence[str] = ()
    groups: Codes | None = None

    @classmethod
    def read(
        cls,
        source: Source,
        ignored: Sequence[str],
        long: Long | None = None,
        label: str | None = None,
        group: str | None = None,
        has_said: bool = False,
        **options: Any,
    ) -> "ModelTable":
        """A column that seems to group the examples is refused, unless it is used or ignored,
        or the user `has_said` in another way how the examples go together.
        """
        named = [name for name in (label, group, *ignored, *(long or ())[:2]) if name is not None]
        table = read_table(source, labels=list(dict.fromkeys(named)), others=True, **options)
        table = without_totals(table)
        rest = _other_columns(table, named, may_group=group is None and not has_said)
        if long is None:
            left_out = {name: why for name in rest if (why := _what_else(table, name, label))}
            models = [name for name in rest if name not in left_out]
            if not models:
                raise InputError(
                    f"{table.source} has no column left for a model: give one for each"
                )
            for name in left_out:
                _refuse_possible_model(table, name, models)
            found = cls(table, models, np.arange(len(table.cells))[:, None], None, [*left_out])
        else:
            found, left_out = _long_table(table, long, rest, group is not None), {}
        if group is not None:
            codes = table.groups(group, np.ones(len(table.cells), bool), group).codes
            found = found._replace(groups=found.per_example(codes, group))
        if group is not None or not has_said:
            found._refuse_unused_groups()
        for name, why in left_out.items():
            warn(f"Left out column {name!r}, which {why}.")
        return found._replace(spare=[*found.spare, *ignored])

    def possible_groups(self) -> dict[str, Codes]:
        """The spare columns that have one value for each example, and some value for several."""
        found = {}
        for name in self.spare:
            codes = group_codes(self.table, name)[self.rows]
            if (codes == codes[:, :1]).all() and 1 < len(np.unique(codes)) < len(codes):
                found[name] = pd.factorize(codes[:, 0])[0]
        return found

    def _refuse_unused_groups(self) -> None:
        for name, codes in self.possible_groups().items():
            count = codes.max() + 1
            if self.groups is not None:  # only larger groups, made of these, would change anything
                is_larger = (pd.Series(codes).groupby(self.groups).nunique() == 1).all()
                if not is_larger or count > self.groups.max():
                    continue
            if names_a_group(name):
                raise InputError(
                    f"Column {name!r} of {self.table.source} has {count:,} values for "
                    f"{len(codes):,} examples, so they seem to come in groups, and to be worth "
                    f"less than independent ones. Give --group {name} (in Python, groups=). "
                    f"If it has no bearing on them, give --ignore {name}."
                )

    def widened(self, columns: list[np.ndarray]) -> pd.DataFrame:
        if self.models is None:
            return pd.DataFrame(dict(zip(self.columns, columns, strict=True)))
        return pd.DataFrame(columns[0][self.rows], None, self.models)

    def per_example(self, values: np.ndarray, name: str) -> np.ndarray:
        first, differs = values[self.rows[:, 0]], np.zeros(len(values), bool)
        differs[self.rows] = values[self.rows] != first[:, None]
        self.table.refuse(differs, name, "differs between this example's rows.")
        return first

    def figures(self, scale: Scale = UNIT) -> pd.DataFrame:
        """Losses or scores."""
        read = _numbers if np.isfinite(scale.high) else _amounts  # 99 is a fine score out of 100
        columns = [read(self.table, name) for name in self.columns]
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
            read = _numbers if are_classes else _amounts
            labels = read(self.table, label, "This metric needs numbers as labels.")
            columns = [read(self.table, name) for name in self.columns]
        return self.widened(columns), self.per_example(labels, label)


def _other_columns(table: Table, named: Sequence[str], may_group: bool) -> list[str]:
    taken = {find_column(table.columns, name, table.source) for name in named}
    for place, name in enumerate(table.columns):
        if not name and not (blank := is_blank(table.cells[place])).all():
            if may_group and not blank.any() and 1 < table.cells[place].nunique() <= len(blank) / 2:
                raise InputError(
                    f"Column {place + 1} of {table.source} has no name, and its values repeat, so "
                    "the examples seem to come in groups. Give it a name, and give that as --group "
                    "(in Python, groups=). If it has no bearing on them, delete it."
                )
            warn(f"Left out column {place + 1}, which has no name.")
    return [name for place, name in enumerate(table.columns) if name and place not in taken]


def _what_else(table: Table, name: str, label: str | None) -> str:
    """What a column is, if it is no model. It takes its name and its cells to say so."""
    is_named_so = kind_by_name(name) or names_a_group(name)
    if not is_named_so or len(table.cells) < 3:
        return ""
    if label is not None and set(table.labels(name)[1]) <= set(table.labels(label)[1]):
        return ""  # it predicts classes, as bert_pred_id would
    (kind, values), distinct = judged(table, name), len(set(table.labels(name)[0].tolist()))
    if values is not None and (values % 1 > 0).any():
        return ""
    if distinct == len(table.cells):
        return "identifies the examples"
    words = words_of(name)
    if kind is Kind.TIME:
        return "is a time" * (" " not in words or distinct > _FEW_VALUES)
    is_plain = kind is Kind.IDENTIFIER and not words.endswith("index")
    return "names groups of examples" * (is_plain or distinct > _FEW_VALUES)


def _refuse_possible_model(table: Table, name: str, models: Sequence[str]) -> None:
    """A column called student may number the students, or have marks like those of teacher."""
    if kind_by_name(name) or len(words_of(name).split()) > 1:
        return
    kind, own = judged(table, name)
    if own is None or kind is not Kind.DATA:
        return
    for other in models:
        marks = judged(table, other).values
        if marks is None or (marks % 1 > 0).any() or len(np.unique(marks)) <= 2:
            continue
        if np.nanmax(own) > np.nanmin(marks) and np.nanmin(own) < np.nanmax(marks):
            raise InputError(
                f"Column {name!r} of {table.source} may be a model, or say whose each example is. "
                f"If it is a model, rename it, as {name}_model. If not, give --group {name} (in "
                f"Python, groups=), or --ignore {name}."
            )


def _long_table(table: Table, long: Long, rest: list[str], may_repeat: bool) -> ModelTable:
    def only(option: str, options: list[str]) -> str:
        if len(options) != 1:
            raise InputError(
                f"Name the {option} column with --{option}. {table.source} has {rest}."
            )
        return options[0]

    given = None if long.value is None else find_column(table.columns, long.value, table.source)
    rest = [name for name in rest if given is None or name != table.columns[given]]
    identifiers = [name for name in table.columns if kind_by_name(name) is Kind.IDENTIFIER]
    example = long.example or only(
        "example", [name for name in rest if name in identifiers] or identifiers
    )
    value = long.value or only("value", [name for name in rest if not kind_by_name(name)])
    every_row = np.ones(len(table.cells), bool)
    models, examples = (table.groups(name, every_row, name) for name in (long.model, example))
    turns = pd.Series(models.codes).groupby([examples.codes, models.codes]).cumcount().to_numpy()
    table.refuse(
        (turns > 0) & (not may_repeat),
        example,
        f"is repeated for this model. If each was tried several times, give --group {example}.",
    )
    tries, firsts = pd.factorize(examples.codes.astype(np.int64) * len(turns) + turns)
    shape = len(firsts), len(models.names)
    if len(tries) < shape[0] * shape[1]:
        model = np.bincount(models.codes).argmin()
        absent, turn = divmod(
            firsts[np.setdiff1d(tries, tries[models.codes == model])[0]], len(turns)
        )
        raise InputError(
            f"{table.source} has {'too few rows' if turn else 'no row'} for {long.model} "
            f"{models.names[model]!r} and {example} {examples.names[absent]!r}: all models need "
            "the same examples"
        )
    rows = np.ravel_multi_index((tries, models.codes), shape).argsort().reshape(shape)
    spare = [name for name in rest if name not in (example, value) and rest.count(name) == 1]
    return ModelTable(table, [value], rows, models.names, spare)


def _are_numbers(table: Table, label: str) -> bool:
    """Not if that would merge two of the true labels, such as 0215 and 215, or 1.1 and 1.10."""
    codes, texts = table.checked_labels(label)
    try:
        values = table.numbers(label)
    except InputError:
        return False
    spelt = np.array([text.casefold() for text in texts], object)[codes]
    is_exact = not (np.abs(values) > 2**53).any()
    return is_exact and pd.Series(spelt).groupby(values).nunique().le(1).all()


def _numbers(table: Table, name: str, advice: str = _IGNORE) -> np.ndarray:
    try:
        values = table.numbers(name)
    except InputError as error:
        if table.columns.count(name) > 1:
            raise
        raise InputError(f"{error} {advice}") from None
    table.refuse(np.isnan(values), name, _MISSING)
    return values


def _amounts(table: Table, name: str, advice: str = _IGNORE) -> np.ndarray:
    values = without_codes(table, name, _numbers(table, name, advice))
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
