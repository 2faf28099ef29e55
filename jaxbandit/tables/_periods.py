"""The order in time of a column's periods, however the rows are sorted."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

_NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*)")


def in_time_order(labels: Sequence[str], column: str) -> list[int]:
    """The places of `labels`, earliest first. Words that tell no order stay as they were met."""
    as_met = list(range(len(labels)))
    numbered = [match for label in labels if (match := _NUMBERED.fullmatch(label))]
    if len(numbered) == len(labels) and len({(m[1].casefold(), m[3]) for m in numbered}) == 1:
        return sorted(as_met, key=lambda place: float(numbered[place][2]))
    orders = {order for dayfirst in (False, True) if (order := _as_dates(labels, dayfirst))}
    if len(orders) > 1 and tuple(as_met) not in orders:
        raise ValueError(
            f"In column {column!r}, dates such as {labels[0]!r} may have the day or the month "
            "first, and that decides their order: write them as 2026-11-30, or sort the rows"
        )
    return list(orders.pop()) if len(orders) == 1 else as_met


def _as_dates(labels: Sequence[str], dayfirst: bool) -> tuple[int, ...] | None:
    if dayfirst and re.match(r"\d{4}", labels[0]):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the format that it guesses
        dates = pd.to_datetime(pd.Index(labels), dayfirst=dayfirst, errors="coerce", utc=True)
    return None if dates.hasnans else tuple(np.argsort(dates, kind="stable").tolist())
