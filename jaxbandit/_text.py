"""The one printer of tables."""

from collections.abc import Sequence

from tabulate import tabulate


def laid_out(
    header: Sequence[str], rows: Sequence[Sequence[str]], n_labels: int = 1, form: str = "plain"
) -> str:
    """The first `n_labels` columns go to the left, and the figures after them to the right."""
    sides = ["left" if place < n_labels else "right" for place in range(len(header))]
    if form == "plain":  # as a row, the header is not padded
        return tabulate([header, *rows], (), form, disable_numparse=True, colalign=sides)
    return tabulate(rows, header, form, disable_numparse=True, colalign=sides)
