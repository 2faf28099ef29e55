"""Rows that come in groups, such as a user's visits, and so say less than their number suggests."""

import re

import numpy as np
import pandas as pd

from jaxbandit.tables._columns import Kind, kind_by_name
from jaxbandit.tables._header import words_of
from jaxbandit.tables._numbers import MISSING
from jaxbandit.tables._table import Codes, Table

_GROUP = re.compile(
    r"(user|visitor|customer|client|account|session|subject|participant|patient|store|shop|site"
    r"|school|cluster|source|document|doc|question|prompt|person|member|player|student|employee"
    r"|email|household|family|company|team|seller|merchant|branch|clinic|hospital|classroom|city"
    r"|town|village|region|market)( ?(id|name|no|number))?|uid"
)


def names_a_group(name: str) -> bool:
    """Whether a column of this name would say who or what a row is about."""
    return kind_by_name(name) is Kind.IDENTIFIER or bool(_GROUP.fullmatch(words_of(name)))


def group_codes(table: Table, column: str) -> Codes:
    """Each row's group, counted from 0. A row that names none is a group of its own."""
    codes, names = table.labels(column)
    alone = len(names) + np.arange(len(codes))
    return pd.factorize(np.where(np.isin(names, MISSING)[codes], alone, codes))[0]
