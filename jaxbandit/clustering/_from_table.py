"""Arms from a table, with a row for each measurement or for each of its values."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, warn
from jaxbandit._data import (
    Groups,
    Kind,
    Source,
    Table,
    data_columns,
    find_column,
    read_table,
    warn_of_stray_values,
    without_codes,
    without_totals,
)
from jaxbandit._engine.machine import require_memory
from jaxbandit.clustering._arms import LARGEST
from jaxbandit.clustering._measured import MeasuredArms

_VALUE = re.compile(r"(?i)(^|[\W_])(values?|val|result|measure(ment)?|reading|amount)($|[\W_])")
_VARIABLE = re.compile(r"(?i)variable|analyte|feature|metric|parameter|marker|gene|protein|trait")
_MOSTLY, _RARE = 0.5, 1e-3


def widened(table: Table, item: str, variable: str, value: str) -> tuple[Table, pd.DataFrame]:
    """An item's n-th values of its variables make its n-th row."""
    values = table.numbers(value).copy()
    table.refuse(np.abs(values) > LARGEST, value, "is too large. Rescale it.")
    variables = table.groups(variable, np.ones(len(values), bool), variable)
    for rows in pd.Series(values).groupby(variables.codes).indices.values():
        own = dataclasses.replace(table, cells=table.cells.iloc[rows])
        values[rows] = without_codes(own, value, values[rows], item)
        warn_of_stray_values(own, value, values[rows], item)
    items = table.labels(item)[0]
    repeats = pd.Series(values).groupby([items, variables.codes]).cumcount().to_numpy()
    _, firsts, rows = np.unique(
        repeats * len(items) + items, return_index=True, return_inverse=True
    )
    require_memory(32 * len(firsts) * len(variables.names), "The table", f"check {variable!r}")
    wide = np.full((len(firsts), len(variables.names)), np.nan)
    wide[rows, variables.codes] = values
    order = firsts.argsort()
    kept = dataclasses.replace(table, cells=table.cells.iloc[firsts[order]])
    return kept, pd.DataFrame(wide[order], columns=variables.names)


def warn_if_long(table: Table, texts: list[str], values: pd.DataFrame, items: np.ndarray) -> None:
    """Of a column of text that varies within items, and sets what a feature's cell means."""
    deviations = values - values.groupby(items).transform("mean")
    for name in texts:
        codes = table.labels(name)[0]
        kinds = pd.Series(codes).groupby(items).nunique()
        if (kinds > 1).mean() < _MOSTLY or 2 * len(set(codes.tolist())) > len(codes):
            continue
        explained = deviations.groupby(codes).transform("mean").var() / deviations.var()
        levels, freedom = len(set(codes.tolist())) - 1, len(codes) - len(kinds)
        for feature, share in explained.items():
            chance = special.betainc(max(freedom - levels, 1) / 2, levels / 2, max(1 - share, 0))
            is_named_so = _VARIABLE.search(name) and _VALUE.search(feature)
            if is_named_so or (share > _MOSTLY and chance < _RARE):
                warn(
                    f"An item's values of {feature!r} are averaged over different kinds of "
                    f"{name!r}. If each kind is a feature of its own, give --variable {name} "
                    f"--value {feature} (in Python, variable= and value=)."
                )
                return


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
    standardize = checks.flag("standardize", standardize)
    names = [item] if group is None else [item, group]
    asked, ignored = _listed(() if features is None else features), _listed(ignore)
    if features is not None and not asked:
        raise InputError("features is empty: name at least one column, or leave it out")
    if asked and ignored:
        raise InputError("Give either the features to use or those to ignore, and not both")
    reading = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    if variable is None and value is None:
        table = read_table(
            source, labels=names + ignored, numbers=asked, others=not asked, **reading
        )
        table, values, left_out = _from_wide(table, names + ignored, asked)
    elif variable is None or value is None:
        raise InputError("A long table needs both --variable and --value (variable= and value=)")
    else:
        table = read_table(source, labels=[*names, variable], numbers=[value], **reading)
        table, values = widened(without_totals(table, item, [value]), item, variable, value)
        values, left_out = _chosen_variables(table, item, values, asked, ignored)
    codes, every_item = table.labels(item)

    filled = values.fillna(values.groupby(codes).transform("mean"))
    usable = (values.notna().any(axis=1) & filled.notna().all(axis=1)).to_numpy()
    gaps = values.columns[values[~usable].isna().any()]
    lacking = " or ".join(map(str, gaps)) if 0 < len(gaps) <= 3 else "value of some feature"
    items = table.groups(item, usable, lacking)
    if len(items.names) < 2:
        raise InputError(f"Column {item!r} names one usable item only: there is nothing to group")
    if empty := int(values[usable].isna().sum().sum()):
        warn(
            f"Filled {empty:,} empty cell{'s' * (empty > 1)} of {table.source} with the item's own "
            "mean of that column."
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
    item = named[0]
    table = without_totals(table, item, asked, ignored=named[1:])
    codes = table.labels(item)[0]
    left_out: dict[str, str] = {}
    if asked:
        values = pd.DataFrame({name: table.numbers(name) for name in asked})
    else:
        values, left_out = _measurements(table, named, codes)
    for name in values:
        table.refuse(values[name].abs().to_numpy() > LARGEST, name, "is too large. Rescale it.")
        values[name] = without_codes(table, name, values[name].to_numpy(), item)
        warn_of_stray_values(table, name, values[name].to_numpy(), item)
    texts = [
        name for name in table.others(named) if left_out.get(name) in (Kind.TEXT, Kind.IDENTIFIER)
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
        raise InputError(f"Every variable of {table.source} is ignored: keep one")
    return _complete(values.drop(columns=named), table.labels(item)[0])


def _measurements(
    table: Table, named: Sequence[str], codes: np.ndarray
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The columns that look like measurements, and why each of the others does not."""
    columns, kinds = data_columns(table, named, codes)
    if not columns:
        reasons = "".join(f"; {name!r} is {kind}" for name, kind in list(kinds.items())[:10])
        raise InputError(
            f"{table.source} has no column that looks like a measurement{reasons}. "
            "Name them with --features (in Python, features=)."
        )
    frame, incomplete = _complete(pd.DataFrame(columns), codes)
    return frame, {name: kind.value for name, kind in kinds.items()} | incomplete


def _complete(frame: pd.DataFrame, codes: np.ndarray) -> tuple[pd.DataFrame, dict[str, str]]:
    present = frame.notna().groupby(codes).any()
    absent = (~present[present.any(axis=1)]).sum()
    if absent.all():
        return frame, {}  # no column is complete, so it is items that must go
    left_out = dict.fromkeys(absent.index[absent > 0], "empty for some items")
    return frame.loc[:, absent == 0], left_out


def _true_groups(table: Table, column: str, items: Groups) -> list[str]:
    codes, names = table.checked_labels(column)
    texts = np.array(names, object)[codes]
    table.refuse(items.rows & (texts == ""), column, "should name the item's group. Fill it in.")
    first = texts[items.rows][np.unique(items.codes, return_index=True)[1]]
    differs = np.zeros(len(texts), bool)
    differs[items.rows] = texts[items.rows] != first[items.codes]
    table.refuse(differs, column, "is not the group of this item's first row. Give it one group.")
    return first.tolist()
