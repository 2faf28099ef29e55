"""The base result, its file and the plot style. Internal: it may change between releases."""

from jaxbandit.results._file import file_image, not_a_result, read_dataset
from jaxbandit.results._intervals import (
    Comparison,
    exact_interval,
    half_width,
    interval,
    paired,
    spread_note,
    unseen_share,
)
from jaxbandit.results._result import Result, concat, provenance, scale_fields

__all__ = [
    "Comparison",
    "Result",
    "concat",
    "exact_interval",
    "file_image",
    "half_width",
    "interval",
    "not_a_result",
    "paired",
    "provenance",
    "read_dataset",
    "scale_fields",
    "spread_note",
    "unseen_share",
]
