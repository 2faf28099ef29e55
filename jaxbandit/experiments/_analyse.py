"""`analyse`: from a real experiment's table to its next split and its lifts."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.parameters import with_fields
from jaxbandit._data import Source, labels_of, name_running_totals
from jaxbandit._studies.observed.layouts import Choices, Layout, layout_of
from jaxbandit.experiments._analysis import Analysis
from jaxbandit.experiments._design import Design, for_arms
from jaxbandit.experiments._record import Record, read_record
from jaxbandit.experiments._replay import Replay

_LEAST_GROWTH = 1.3  # of the traffic, in a short table of running totals
_SETTLE = (
    "If they are running totals, give --cumulative, and otherwise --no-cumulative (in Python, "
    "cumulative=True or cumulative=False)."
)


def analyse(
    table: Source,
    design: Design,
    *,
    control: str | None = None,
    period: str | None = None,
    arm: str | None = None,
    reward: str | None = None,
    successes: str | None = None,
    trials: str | None = None,
    mean: str | None = None,
    sd: str | None = None,
    arms: Iterable[str] | None = None,
    retired: Iterable[str] | None = None,
    waiting: int = 0,
    minimise: bool = False,
    cumulative: bool | None = None,
    empty_as: float | Literal["skip"] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Analysis:
    """The next split, the lifts with their intervals, and whether to stop, from the table so far.

    `table` is a file or a data frame, with the columns that `bandits.from_table` takes. Each period
    is a look, and the split must not have changed within one. If the periods do not end at the
    design's looks, the intervals widen to hold for looks at any times.

    In a period of n pulls, with N₁ of the arm and N₀ of the control, the difference of their means
    has the weight √(n N₁N₀/(N₁ + N₀)). The period that crosses the planned size is the last.

    Args:
        control: The control's name.
        period: The column of the periods, such as the date.
        arms: Any arms that have no rows yet. A row with no trials names one too.
        retired: Any arms that were switched off, and so get no share.
        waiting: The number of newest periods to leave out, as their outcomes are still to come.
        minimise: Whether lower outcomes are better.
        cumulative: Whether the rows hold running totals. If they look so, it must be given.
        empty_as, decimal, encoding, sheet: As for `bandits.from_table`.

    >>> import pandas as pd
    >>> rows = [(1, "old", 10, 100), (1, "new", 16, 100), (2, "old", 8, 40), (2, "new", 44, 160)]
    >>> table = pd.DataFrame(rows, columns=["day", "page", "sales", "visitors"])
    >>> now = analyse(table, Design(looks=[200, 400, 600]), control="old", period="day",
    ...               arm="page", successes="sales", trials="visitors")
    >>> now.shares.round(3).to_dict()
    {'old': 0.1, 'new': 0.9}
    >>> now.lifts.loc["new"].round(4).tolist()
    [0.0667, -0.044, 0.1773]
    """
    if not isinstance(design, Design):
        raise InputTypeError(
            f"design must be a Design, such as Design(looks=[5000]), got {design!r}"
        )
    if period is None:
        raise InputError(
            "Name the column of the periods, such as the date, with period=. Without it, a trend "
            "would pass for a lift."
        )
    if control is None and not isinstance(design.control, str):
        raise InputError('Name the control, as in control="old": the order of the rows cannot tell')
    (control,) = _as_labels("control", [design.control if control is None else control])
    cumulative = None if cumulative is None else checks.flag("cumulative", cumulative)
    reading = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    choices = Choices(reading, empty_as, pool=True, minimise=checks.flag("minimise", minimise))
    columns = dict(arm=arm, reward=reward, successes=successes, trials=trials, mean=mean, sd=sd)  # noqa: C408
    layout = layout_of(table, columns | {"period": period}, choices)
    if cumulative and trials is None:
        raise InputError("cumulative is for a table with a column of trials: leave it out")
    record = read_record(layout, checks.integer("waiting", waiting, 0), cumulative)
    more, gone = _as_labels("arms", arms), _as_labels("retired", retired)
    record = record.with_arms(more if record.arms or control in more else [control, *more])
    design = for_arms(with_fields(design, control=control), record.arms)
    for name in gone:
        checks.choice("A retired arm", name, [each for each in record.arms if each != control])

    def analysed(record: Record) -> Analysis:
        return Replay(record, design, minimise, gone).analysis()

    if cumulative is False or trials is None:
        return analysed(record)
    added = record.as_running_totals()
    if isinstance(added, str):
        if cumulative:
            raise InputError(f"The counts of {added} do not follow from running totals: mend them")
        return analysed(record)
    if cumulative or not _look_cumulative(record, design, layout):
        return analysed(added if cumulative else record)
    found, other = analysed(record), analysed(added)
    is_evident = len(record.periods) > 2 or name_running_totals(layout.figures)
    if is_evident or (found.stop, found.winner) != (other.stop, other.winner):
        raise InputError(f"The counts only grow, so they may be running totals. {_SETTLE}")
    warn(f"The counts only grow, but are taken as each period's own. {_SETTLE}")
    return found


def _look_cumulative(record: Record, design: Design, layout: Layout) -> bool:
    """Of counts that never fall. That can happen by chance, or under looks that spread out."""
    traffic = record.cells.sizes.sum(axis=1)
    if len(traffic) < 2 or name_running_totals(layout.figures):
        return len(traffic) > 1
    is_planned = np.array_equal(traffic.cumsum(), design.looks[: len(traffic)])
    return not is_planned and traffic[-1] > traffic[0] * (_LEAST_GROWTH if len(traffic) < 4 else 1)


def _as_labels(argument: str, names: object) -> list[str]:
    """As a table's would be spelt."""
    codes, texts = labels_of(pd.Series(checks.texts(argument, names), dtype=object))
    return [texts[code] for code in codes]
