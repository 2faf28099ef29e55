"""Estimates of a fixed policy's mean reward from a log, their intervals, and doubts about them."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit._core.checks import Floats
from jaxbandit._data import Codes
from jaxbandit._results import Comparison, half_width
from jaxbandit._studies.logs.models import Predicted
from jaxbandit._studies.logs.rows import Rows

_NAMES = "ips", "snips", "dm", "dr"
_FEW_ROWS, _FEW_CARRIERS = 30, 10
_FAR = 4  # standard errors
_ROUNDING = 0.01  # of the mean weight
_SURE = 0.998  # the level at which the weights must fall short of 1
_TELLING = 0.1  # the p-value below which groups of rows are taken to go together


class Estimate(NamedTuple):
    estimate: float
    se: float
    low: float
    high: float


def mean_of(
    terms: Floats,
    unseen: tuple[float, float],
    level: float,
    repeats: Floats | None = None,
    units: float = math.inf,
) -> Estimate:
    """Each end of the interval allows for one more term, as far out as `unseen` on its side.

    An end is a quantile of the mean under flat Dirichlet weights, by its first three moments. For
    terms of 0 or 1 that is close to Clopper and Pearson's limit, and it is safe where a few clicks
    or large weights make the mean skewed, or where no row has a click at all. Each term counts
    `repeats` times, and their spread is known from at most so many independent `units`.
    """
    repeats = np.ones(len(terms)) if repeats is None else repeats
    size = max(float(repeats.sum()), 2)
    mean = float(repeats @ terms / repeats.sum())
    squares, cubes = (float(repeats @ (terms - mean) ** power) for power in (2, 3))
    student = half_width(1, round(min(size, units)), level) / special.ndtri((1 + level) / 2)

    def end(further: float, chance: float) -> float:
        count, shift = size + 1, (further - mean) / (size + 1)
        second = (squares + size * count * shift**2) / count
        third = (cubes - 3 * shift * squares + (size**3 - size) * shift**3) / count
        if not second**1.5 > 0:
            return mean
        skew = 2 * third / second**1.5 * math.sqrt(count + 1) / (count + 2)
        spread = student * math.sqrt(second / (count + 1))
        return float(mean + shift + spread * _skewed_quantile(chance, skew))

    low = end(min(unseen[0], mean), (1 - level) / 2)
    high = end(max(unseen[1], mean), (1 + level) / 2)
    return Estimate(mean, math.sqrt(squares / (size * (size - 1))), min(low, mean), max(high, mean))


def _skewed_quantile(chance: float, skew: float) -> float:
    """Of a gamma law or its mirror image, with mean 0 and variance 1 (Pearson's type III)."""
    if abs(skew) < 1e-3:
        return special.ndtri(chance)
    shape = 4 / skew**2
    return (special.gammaincinv(shape, chance if skew > 0 else 1 - chance) - shape) * skew / 2


def _mean_in(rows: Rows, terms: Floats, unseen: tuple[float, float], level: float) -> Estimate:
    inflation, units = design_effect(rows, terms)
    return mean_of(terms, unseen, level, rows.repeats / inflation, units)


def design_effect(rows: Rows, terms: Floats) -> tuple[float, float]:
    """Kish's factor on the variance of terms that go together, and how many groups measure it."""
    deviations, inflation, units = terms - rows.mean(terms), 1.0, math.inf
    squares = rows.repeats @ deviations**2
    for codes in rows.groups.values() if squares else ():
        shares = np.bincount(codes, rows.repeats) / rows.counts.sum()
        totals, count = np.bincount(codes, rows.repeats * deviations), max(1 / (shares @ shares), 2)
        ratio = (totals**2 / (1 - shares)).sum() / squares
        if ratio > inflation and special.chdtrc(count - 1, ratio * (count - 1)) < _TELLING:
            inflation, units = ratio, count
    return inflation, units


@dataclasses.dataclass(frozen=True)
class Weighted:
    """A log's rewards, with the weights w = π(a|x)/p of a target and a model's predictions."""

    rows: Rows
    weights: Floats
    predicted: Predicted
    segments: Sequence[Codes] = ()  # each record's value of some columns of the context

    @property
    def effective_size(self) -> float:
        return _effective_size(self.weights, self.rows.repeats)

    @property
    def rewards(self) -> Floats:
        return self.rows.rewards

    @functools.cached_property
    def doubly_robust_terms(self) -> Floats:
        return self.predicted.targeted + self.weights * (self.rewards - self.predicted.logged)

    @functools.cached_property
    def silent_share(self) -> float:
        """Of the target's choices, those that the logging policy could not have made."""
        return (
            1 - self.rows.mean(self.weights) if self._falls_short else self.rows.mean(self._barred)
        )

    @functools.cached_property
    def _barred(self) -> Floats:
        """The target's chance of an arm that was not on offer.

        That shows where the logged arm was certain, and where a segment's weights fall short of 1.
        A mean of weights has a subgaussian lower tail, with their mean square as its variance.
        """
        rows, weights = self.rows, self.weights
        barred = np.where(rows.chances == 1, 1 - weights, 0)
        for codes in () if rows.are_even else self.segments:
            sizes = np.maximum(np.bincount(codes, rows.repeats), 1)
            means, squares = (
                np.bincount(codes, rows.repeats * x) / sizes for x in (weights, weights**2)
            )
            surprise = math.log(len(sizes) * len(self.segments) / (1 - _SURE))
            slack = np.sqrt(2 * surprise * np.maximum(squares, rows.mean(weights**2)) / sizes)
            short = np.where(1 - means > slack + _ROUNDING, 1 - means, 0)
            barred = np.where(barred > 0, barred, short[codes] * (rows.chances < 1))
        return barred

    @functools.cached_property
    def _falls_short(self) -> bool:
        """The weights average the share of the target's choices that were possible."""
        if self.rows.are_even:
            return False
        covered = self.weights + self._barred
        unseen = 0, 1 / self.rows.chances[self.weights > 0].min()
        return _mean_in(self.rows, covered, unseen, _SURE).high < 1 - _ROUNDING

    def _terms_if(self, reward: float) -> Floats:
        """For the mean reward, if that is what the choices pay of which the log says nothing."""
        blind = reward + self.weights * (self.rewards - reward)
        return (
            blind
            if self._falls_short
            else np.where(self._barred > 0, blind, self.doubly_robust_terms)
        )

    def table(self, level: float) -> pd.DataFrame:
        rows, rewards, weights = self.rows, self.rewards, self.weights
        (least, most), mean_weight = rows.reward_range, rows.mean(weights)
        weight = rows.mean(weights**2) / mean_weight  # of a row that the target would have chosen

        def around(terms: Floats, weight: float) -> Estimate:
            mean = rows.mean(terms)
            unseen = mean + weight * (least - mean), mean + weight * (most - mean)
            return _mean_in(rows, terms, unseen, level)

        ratio = rows.mean(weights * rewards) / mean_weight
        unseen = weight * min(least, 0), weight * max(most, 0)
        ips = _mean_in(rows, weights * rewards, unseen, level)
        snips = around(ratio + weights * (rewards - ratio) / mean_weight, weight / mean_weight)
        dr, direct = around(self.doubly_robust_terms, weight), rows.mean(self.predicted.targeted)
        # The direct method is as wrong as its model, which only the doubly robust estimate shows.
        error = math.hypot(dr.se, direct - dr.estimate)
        dm = Estimate(direct, error, min(dr.low, direct), max(dr.high, direct))
        table = pd.DataFrame([ips, snips, dm, dr], pd.Index(_NAMES, name="estimator"))
        if self.silent_share:
            table["low"] = np.minimum(table.low, around(self._terms_if(least), weight).low)
            table["high"] = np.maximum(table.high, around(self._terms_if(most), weight).high)
        if rows.are_clicks:
            table["low"] = np.minimum(table.low.clip(0, 1), table.estimate)
            table["high"] = np.maximum(table.high.clip(0, 1), table.estimate)
        doubt = "; ".join(filter(None, [self.doubt(), self.silence()]))
        misfit = "the reward model does not fit, so the direct method is biased" * (
            not dr.low <= direct <= dr.high
        )
        notes = [doubt, doubt, "; ".join(filter(None, [misfit, doubt])), doubt]
        return table.assign(ess=self.effective_size, note=notes)

    def minus(self, other: "Weighted", level: float) -> Comparison:
        rows, gaps, (least, most) = self.rows, self.weights - other.weights, self.rows.reward_range
        # One more row, which favours either target, and has either extreme reward. Joint intervals
        # reach far into the tails, so its weight is typical of the rows that make the variance.
        parts = np.maximum(gaps, 0), np.minimum(gaps, 0)
        typical = [rows.mean(part**3) / (rows.mean(part**2) or 1) for part in parts]
        surprises = np.outer(typical, np.array([least, most]) - rows.mean(self.rewards))

        def around(terms: Floats) -> Estimate:
            unseen = rows.mean(terms) + surprises
            return _mean_in(rows, terms, (unseen.min(), unseen.max()), level)

        found = around(self.doubly_robust_terms - other.doubly_robust_terms)
        if self.silent_share or other.silent_share:
            low = around(self._terms_if(least) - other._terms_if(most)).low
            high = around(self._terms_if(most) - other._terms_if(least)).high
            found = found._replace(low=min(low, found.estimate), high=max(high, found.estimate))
        return Comparison(*found, self.doubt() or other.doubt())

    def silence(self) -> str:
        if not self.silent_share:
            return ""
        return (
            f"the weights average {self.rows.mean(self.weights):.3g} where 1 is expected, as the "
            f"logging policy could not make about {100 * self.silent_share:.2g}% of the target's "
            "choices. The estimate only guesses what those pay, and the interval allows for any "
            "reward from {:g} to {:g}".format(*self.rows.reward_range)
        )

    def doubt(self) -> str:
        """Why even the interval is unsafe, or "" if it is not."""
        rows, weights, doubts = self.rows, self.weights, []
        mean = rows.mean(weights)
        error = math.sqrt(rows.mean((weights - mean) ** 2) / rows.counts.sum())
        # How many rows the variance in effect rests on, which is the number of clicks if they are
        # rare and their weights equal.
        median = np.quantile(self.rewards, 0.5, weights=rows.repeats, method="inverted_cdf")
        carriers = _effective_size((weights * (self.rewards - median)) ** 2, rows.repeats)
        if self.effective_size < _FEW_ROWS:
            doubts.append(f"a few rows carry the estimate: in effect {self.effective_size:.1f}")
        elif not np.ptp(self.rewards):
            doubts.append(f"every reward is {self.rewards[0]:g}, so the log cannot rank policies")
        elif not carriers:
            doubts.append("a few rows carry the estimate, and may be missing: it shows no spread")
        elif carriers < _FEW_CARRIERS:
            doubts.append(
                f"a few rows carry the estimate: its spread comes from about {carriers:.0f} of them"
            )
        if mean - 1 > _FAR * error + _ROUNDING:
            doubts.append(
                f"the weights average {mean:.3g} where 1 is expected, so the probabilities are "
                "wrong, or the target was made from the logged choices"
            )
        return "; ".join(doubts)


def _effective_size(weights: Floats, repeats: Floats) -> float:
    if not weights.any():
        return 0.0
    scaled = weights / weights.max()
    return float((repeats @ scaled) ** 2 / (repeats @ scaled**2))
