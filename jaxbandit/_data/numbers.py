"""The one grammar of numbers: decimal commas, grouped digits, percentages, yes and no."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxbandit._core.checks import Floats

Mask = NDArray[np.bool_]

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "nan", "NaN", "NULL", "null")
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_WORDS |= dict.fromkeys(map(str.casefold, MISSING), np.nan)
_OTHER_MARK = {".": ",", ",": "."}
_BOUND = r"[<>≤≥~]=? ?"
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")


class Spellings:
    """Cells of text, and which of them are numbers under each decimal mark."""

    def __init__(self, cells: Iterable[str]) -> None:
        text = pd.Series(list(cells), dtype=object).str.normalize("NFKC").str.strip().str.casefold()
        text = text.str.replace("−", "-").str.replace(r"^(-?)[$€£] ?| ?[$€£]$", r"\1", regex=True)
        self._percent = text.str.endswith("%").to_numpy(bool)
        self._is_word = text.isin(_WORDS).to_numpy()
        self._text = text.str.replace(r"(?<=\d) ?%$", "", regex=True)
        self._fits = {
            mark: self._text.str.fullmatch(_grammar(mark)).to_numpy(bool) for mark in _OTHER_MARK
        }

    @property
    def are_numbers(self) -> Mask:
        """In digits, under either mark."""
        return self._fits["."] | self._fits[","]

    @property
    def are_bounds(self) -> Mask:
        """Such as <0.5 or <LOD, which an instrument writes beyond its range."""
        return self._text.str.match(_BOUND).to_numpy(bool)

    @property
    def begin_as_numbers(self) -> Mask:
        """As an amount with its unit does."""
        start = f"(?:{_BOUND})?(?:{_grammar('.')}|{_grammar(',')})"
        return self._text.str.match(start).to_numpy(bool)

    def evident_mark(self) -> str | None:
        """The decimal mark of the first cell that can be read in one way only, such as 0,5."""
        telling = self._fits["."] != self._fits[","]
        if not telling.any():
            return None
        return "." if self._fits["."][telling.argmax()] else ","

    def depend_on(self, marks: str) -> Mask:
        """The cells, such as 1,234, that hold one of `marks` and can be read in both ways."""
        return (
            self._fits["."] & self._fits[","] & self._text.str.contains(f"[{marks}]").to_numpy(bool)
        )

    def read(self, mark: str) -> Floats:
        """NaN for a cell that is empty or marked as missing, and infinity for any other text."""
        fits = self._fits[mark]
        values = np.full(len(fits), np.inf)
        plain = self._text[fits].str.replace(f"[{_OTHER_MARK[mark]} '’]", "", regex=True)
        values[fits] = plain.str.replace(",", ".").to_numpy(np.float64)
        values[self._is_word] = self._text[self._is_word].map(_WORDS).to_numpy(np.float64)
        return np.where(self._percent, values / 100, values)


def small_number(text: str) -> float | None:
    """A number under 1,000, in which any mark is therefore a decimal mark. None for other text."""
    spelling = Spellings([text])
    value = spelling.read("," if "," in text else ".")[0]
    return float(value) if spelling.are_numbers[0] and np.isfinite(value) else None


def as_whole(label: str) -> int | None:
    """A label that is a whole number, even if a gap in its column has turned 1 into 1.0."""
    whole = _WHOLE.fullmatch(label)
    return int(whole[1]) if whole else None


def _grammar(mark: str) -> str:
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[mark]} '’][0-9]{{3}})+|[0-9]+)"
    return rf"[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?"
