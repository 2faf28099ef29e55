"""The base result, its file, its tables and the style of its plots."""

from jaxbandit._results.file import file_image, not_a_result, read_dataset
from jaxbandit._results.intervals import (
    Comparison,
    exact_interval,
    half_width,
    interval,
    paired,
    spread_note,
    unseen_share,
)
from jaxbandit._results.joining import series_of
from jaxbandit._results.result import Result, caveats_of, concat, provenance, scale_fields
from jaxbandit._results.tables import laid_out

__all__ = [
    "Comparison",
    "Result",
    "caveats_of",
    "concat",
    "exact_interval",
    "file_image",
    "half_width",
    "interval",
    "laid_out",
    "not_a_result",
    "paired",
    "provenance",
    "read_dataset",
    "scale_fields",
    "series_of",
    "spread_note",
    "unseen_share",
]
