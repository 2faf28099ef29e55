"""Estimates of a fixed policy's mean reward from a log, their intervals, and doubts about them."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit._checks import Floats
from jaxbandit.contextual._reward_model import Predicted
from jaxbandit.contextual._rows import Rows
from jaxbandit.results import Comparison, half_width

_NAMES = "ips", "snips", "dm", "dr"
_FEW_ROWS, _FEW_CARRIERS = 30, 10
_FAR = 4  # standard errors
_ROUNDING = 0.01  # of the mean weight


class Estimate(NamedTuple):
    estimate: float
    se: float
    low: float
    high: float


def mean_of(terms: Floats, unseen: tuple[float, float], level: float) -> Estimate:
    """Each end of the interval allows for one more term, as far out as `unseen` on its side.

    An end is a quantile of the mean under flat Dirichlet weights, by its first three moments. For
    terms of 0 or 1 that is close to Clopper and Pearson's limit, and it is safe where a few clicks
    or large weights make the mean skewed, or where no row has a click at all.
    """
    mean, size = float(terms.mean()), len(terms)
    deviations = terms - mean
    squares, cubes = float(deviations @ deviations), float(deviations**2 @ deviations)
    widening = half_width(1, size, level) / special.ndtri((1 + level) / 2)  # Student's

    def end(further: float, chance: float) -> float:
        count, shift = size + 1, (further - mean) / (size + 1)
        second = (squares + size * count * shift**2) / count
        third = (cubes - 3 * shift * squares + (size**3 - size) * shift**3) / count
        if not second**1.5 > 0:
            return mean
        skew = 2 * third / second**1.5 * math.sqrt(count + 1) / (count + 2)
        spread = widening * math.sqrt(second / (count + 1))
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


class Weighted(NamedTuple):
    """A log's rewards, with the weights w = π(a|x)/p of a target and a model's predictions."""

    rows: Rows
    weights: Floats
    predicted: Predicted

    @property
    def effective_size(self) -> float:
        return _effective_size(self.weights)

    @property
    def typical_weight(self) -> float:
        """That of a row which the target would have chosen."""
        return float(self.weights @ self.weights / self.weights.sum())

    @property
    def rewards(self) -> Floats:
        return self.rows.rewards

    @property
    def doubly_robust_terms(self) -> Floats:
        return self.predicted.targeted + self.weights * (self.rewards - self.predicted.logged)

    def table(self, level: float) -> pd.DataFrame:
        rewards, weights, (least, most) = self.rewards, self.weights, self.rows.reward_range
        weight, mean_weight = self.typical_weight, weights.mean()

        def around(terms: Floats, weight: float) -> Estimate:
            mean = terms.mean()
            return mean_of(
                terms, (mean + weight * (least - mean), mean + weight * (most - mean)), level
            )

        ratio = weights @ rewards / weights.sum()
        ips = mean_of(weights * rewards, (weight * min(least, 0), weight * max(most, 0)), level)
        snips = around(ratio + weights * (rewards - ratio) / mean_weight, weight / mean_weight)
        dr, direct = around(self.doubly_robust_terms, weight), float(self.predicted.targeted.mean())
        # The direct method is as wrong as its model, which only the doubly robust estimate shows.
        error = math.hypot(dr.se, direct - dr.estimate)
        dm = Estimate(direct, error, min(dr.low, direct), max(dr.high, direct))
        table = pd.DataFrame([ips, snips, dm, dr], pd.Index(_NAMES, name="estimator"))
        if self.rows.are_clicks:
            table["low"] = np.minimum(table.low.clip(0, 1), table.estimate)
            table["high"] = np.maximum(table.high.clip(0, 1), table.estimate)
        doubt = self.doubt()
        misfit = "the reward model does not fit, so the direct method is biased" * (
            not dr.low <= direct <= dr.high
        )
        notes = [doubt, doubt, "; ".join(filter(None, [misfit, doubt])), doubt]
        return table.assign(ess=self.effective_size, note=notes)

    def minus(self, other: "Weighted", level: float) -> Comparison:
        terms, gaps = (
            self.doubly_robust_terms - other.doubly_robust_terms,
            self.weights - other.weights,
        )
        surprises = np.array(self.rows.reward_range) - self.rewards.mean()
        # One more row, which favours either target, and has either extreme reward.
        parts = gaps[gaps > 0], gaps[gaps < 0]
        unseen = np.outer([x @ x / x.sum() if len(x) else 0 for x in parts], surprises)
        unseen += terms.mean()
        estimate = mean_of(terms, (unseen.min(), unseen.max()), level)
        return Comparison(*estimate, self.doubt() or other.doubt())

    def doubt(self) -> str:
        """Why every estimate is unsafe, or "" if it is not."""
        weights, size = self.weights, len(self.weights)
        mean, error = weights.mean(), weights.std() / math.sqrt(size)
        doubts = []
        # How many rows the variance in effect rests on, which is the number of clicks if they are
        # rare and their weights equal.
        carriers = _effective_size((weights * (self.rewards - np.median(self.rewards))) ** 2)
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
        if abs(mean - 1) > _FAR * error + _ROUNDING:
            doubts.append(
                f"the weights average {mean:.3g} where 1 is expected, so the probabilities are "
                "wrong, or the target makes choices that the logging policy seldom or never made"
            )
        return "; ".join(doubts)


def _effective_size(weights: Floats) -> float:
    if not weights.any():
        return 0.0
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))
