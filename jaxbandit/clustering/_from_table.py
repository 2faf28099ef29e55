"""Arms from a table with a row for each measurement."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxbandit import _checks, tables
from jaxbandit.clustering._arms import LARGEST
from jaxbandit.clustering._long import warn_if_long, widened
from jaxbandit.clustering._measured import MeasuredArms
from jaxbandit.tables import Groups, Source, Table, find_column, read_table


def from_table(
    source: Source,
    *,
    item: str,
    features: Sequence[str] | str | None = None,
    group: str | None = None,
    ignore: Sequence[str] | str = (),
    variable: str | None = None,
    value: str | None = None,
    standardize: bool = True,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> MeasuredArms:
    """Arms that resample the rows of a file (CSV, .xlsx or Parquet) or a data frame, by item.

    Args:
        item: The column that names what was measured.
        features: The measured columns. By default all the numeric ones, except identifiers,
            times, counters, constants and those that some item lacks altogether: see `left_out`.
        group: The column of true groups, which `simulate` needs and no procedure sees.
        ignore: Columns that are no features.
        variable, value: For a long table, the column that names a feature and the one that has its
            value. `features` and `ignore` can then name such features.
        standardize: Give each feature a mean of 0 and a variance of 1 over all the rows.
        decimal: "." or ",", which settles a number such as 1,234.
        encoding: For a file that is not in UTF-8.
        sheet: A workbook's sheet. By default, the first visible one.

    An empty cell takes its item's mean of that feature. A row is skipped if it is all empty, or
    if its item has no value at all of some feature. A code for no data, such as −999, counts as
    empty, and rows of totals are left out. Each of these raises a warning.

    >>> rows = pd.DataFrame({"vial": list("aabb"), "try": [1, 2, 1, 2], "pH": [6.9, 7.1, 3.8, 4.2]})
    >>> arms = from_table(rows, item="vial", standardize=False)
    >>> arms.means.tolist(), arms.left_out
    ([[7.0], [4.0]], {'try': 'a counter'})
    """
    standardize = _checks.flag("standardize", standardize)
    names = [item] if group is None else [item, group]
    asked, ignored = _listed(() if features is None else features), _listed(ignore)
    if features is not None and not asked:
        raise ValueError("features is empty: name at least one column, or leave it out")
    if asked and ignored:
        raise ValueError("Give either the features to use or those to ignore, and not both")
    reading = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    if variable is None and value is None:
        table = read_table(
            source, labels=names + ignored, numbers=asked, others=not asked, **reading
        )
        table, values, left_out = _from_wide(table, names + ignored, asked)
    elif variable is None or value is None:
        raise ValueError("A long table needs both --variable and --value (variable= and value=)")
    else:
        table = read_table(source, labels=[*names, variable], numbers=[value], **reading)
        table, values = widened(_without_totals(table, names, [value]), item, variable, value)
        values, left_out = _chosen_variables(table, item, values, asked, ignored)
    codes, every_item = table.labels(item)

    filled = values.fillna(values.groupby(codes).transform("mean"))
    usable = (values.notna().any(axis=1) & filled.notna().all(axis=1)).to_numpy()
    gaps = values.columns[values[~usable].isna().any()]
    lacking = " or ".join(map(str, gaps)) if 0 < len(gaps) <= 3 else "value of some feature"
    items = table.groups(item, usable, lacking)
    if len(items.names) < 2:
        raise ValueError(f"Column {item!r} names one usable item only: there is nothing to group")
    if empty := int(values[usable].isna().sum().sum()):
        warnings.warn(
            f"Filled {empty:,} empty cell{'s' * (empty > 1)} of {table.source} with the item's own "
            "mean of that column.",
            stacklevel=2,
        )
    rows = filled[usable].to_numpy(np.float64)
    offsets = rows.mean(axis=0) * standardize
    scales = np.where(standardize & (np.ptp(rows, axis=0) > 0), rows.std(axis=0), 1)
    kept = {"", *items.names}
    return MeasuredArms(
        (rows - offsets) / scales,
        items.codes,
        items.names,
        [str(name) for name in values],
        None if group is None else _true_groups(table, group, items),
        left_out,
        [name for code in pd.unique(codes) if (name := every_item[code]) not in kept],
        standardize,
        offsets=offsets,
        scales=scales,
    )


def _listed(names: Sequence[str] | str) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _from_wide(
    table: Table, named: Sequence[str], asked: Sequence[str]
) -> tuple[Table, pd.DataFrame, dict[str, str]]:
    """The item's column is the first that is `named`."""
    table, item = _without_totals(table, named, asked), named[0]
    codes = table.labels(item)[0]
    left_out: dict[str, str] = {}
    if asked:
        values = pd.DataFrame({name: table.numbers(name) for name in asked})
    else:
        values, left_out = _measurements(table, named, codes)
    for name in values:
        table.refuse(values[name].abs().to_numpy() > LARGEST, name, "is too large. Rescale it.")
        values[name] = tables.without_codes(table, name, values[name].to_numpy(), item)
        tables.warn_of_stray_values(table, name, values[name].to_numpy(), item)
    texts = [
        name for name in table.others(named) if left_out.get(name) in ("text", "an identifier")
    ]
    warn_if_long(table, texts, values, codes)
    return table, values, left_out


def _chosen_variables(
    table: Table, item: str, values: pd.DataFrame, asked: Sequence[str], ignored: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    names = list(values.columns)
    named = [names[find_column(names, name, table.source)] for name in (*asked, *ignored)]
    if asked:
        return values[list(dict.fromkeys(named))], {}
    if not set(names) - set(named):
        raise ValueError(f"Every variable of {table.source} is ignored: keep one")
    return _complete(values.drop(columns=named), table.labels(item)[0])


def _without_totals(table: Table, named: Sequence[str], asked: Sequence[str]) -> Table:
    columns: dict[str, np.ndarray | None] = {name: table.numbers(name) for name in asked}
    for name in () if asked else table.others(named):
        try:
            columns[name] = None if tables.reason_in_name(name) else table.numbers(name)
        except ValueError:  # it may be the word "Total" that is no number
            columns[name] = None
    numbers = [values for values in columns.values() if values is not None]
    if not numbers:
        return table
    texts = [name for name, values in columns.items() if values is None]
    return tables.without_totals(table, named[0], np.column_stack(numbers), texts)


def _measurements(
    table: Table, named: Sequence[str], codes: np.ndarray
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The columns that look like measurements, and why each of the others does not."""
    taken = {find_column(table.columns, name, table.source) for name in named}
    columns, left_out = {}, {}
    for place, name in enumerate(table.columns):
        if place in taken:
            continue
        if reason := tables.reason_in_name(name):
            left_out[name or f"column {place + 1}"] = reason
        elif (values := tables.numbers_unless_text(table, name)) is None:
            left_out[name] = "text"
        elif reason := _unfit(pd.Series(values), codes):
            left_out[name] = reason
        else:
            columns[name] = values
    if not columns:
        reasons = "".join(f"; {name!r} is {why}" for name, why in list(left_out.items())[:10])
        raise ValueError(
            f"{table.source} has no column that looks like a measurement{reasons}. "
            "Name them with --features (in Python, features=)."
        )
    frame = pd.DataFrame(columns)
    # A table may be sorted by its only measurement.
    ordered = {name: why for name in frame if (why := tables.reason_in_order(frame[name].dropna()))}
    if len(ordered) < len(columns):
        frame, left_out = frame.drop(columns=list(ordered)), left_out | ordered
    frame, incomplete = _complete(frame, codes)
    return frame, left_out | incomplete


def _complete(frame: pd.DataFrame, codes: np.ndarray) -> tuple[pd.DataFrame, dict[str, str]]:
    present = frame.notna().groupby(codes).any()
    absent = (~present[present.any(axis=1)]).sum()
    if absent.all():
        return frame, {}  # no column is complete, so it is items that must go
    left_out = dict.fromkeys(absent.index[absent > 0], "empty for some items")
    return frame.loc[:, absent == 0], left_out


def _unfit(values: pd.Series, codes: np.ndarray) -> str:
    codes, values = codes[values.notna()], values.dropna()
    if values.nunique() <= 1:
        return "constant" if len(values) else "empty"
    if (values % 1 != 0).any():
        return ""
    by_item = values.groupby(codes)
    sizes, distinct, span = by_item.size(), by_item.nunique(), by_item.max() - by_item.min() + 1
    repeated = sizes > 1
    if repeated.any() and (distinct == 1).all():
        return "an identifier"
    # A counter has no repeats, and few gaps, within each item or else over the whole table.
    if repeated.any() and (distinct == sizes).all() and sizes.sum() >= 0.75 * span.sum():
        return "a counter"
    return "a counter" if tables.is_counter(values) else ""


def _true_groups(table: Table, column: str, items: Groups) -> list[str]:
    codes, names = table.checked_labels(column)
    texts = np.array(names, object)[codes]
    table.refuse(items.rows & (texts == ""), column, "should name the item's group. Fill it in.")
    first = texts[items.rows][np.unique(items.codes, return_index=True)[1]]
    differs = np.zeros(len(texts), bool)
    differs[items.rows] = texts[items.rows] != first[items.codes]
    table.refuse(differs, column, "is not the group of this item's first row. Give it one group.")
    return first.tolist()
