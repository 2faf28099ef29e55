"""Thuot's section 3: classifying Gaussian points. σ is 1, so that s is the separation."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from jaxbandit import classification, theory
from jaxbandit._core.types import FloatOrArray
from jaxbandit._studies.verify.rows import (
    Chart,
    Findings,
    Measured,
    at_least,
    at_most,
    check,
    equal,
    mean,
    printed,
    share,
    trend,
)

_GRID = "s from 0.5 to 6, n from 6 to 600 and d from 2 to 1000"
_S, _N, _D = np.meshgrid([0.5, 1.5, 3, 6], [6, 60, 600], [2, 30, 1000])
_SIZES = np.array([6, 18, 60, 180, 600])


def exponent(s: FloatOrArray, n: FloatOrArray, d: FloatOrArray) -> FloatOrArray:
    """Theorem 32's M."""
    return np.minimum(s**2 / 8, n * s**4 / (16 * d))


def class_error_bound(s: FloatOrArray, m: FloatOrArray, d: FloatOrArray, k: int) -> FloatOrArray:
    """Theorem 38's U_K."""
    return (k - 1) * np.exp(-(s**4) / (2 * (s**2 * (1 + 1 / m) + d * (2 * m + 1) / (4 * m**2))))


def _risks(mixture: classification.Mixture, rule: classification.Classifier, runs: int) -> Measured:
    return mean(classification.simulate(mixture, rule, _SIZES, runs, progress=False).run_risk[0])


def _bayes_errors(mixture: classification.Mixture, points: int) -> Measured:
    (x, y), rule = mixture.sample(points), classification.Bayes(mixture)
    return share(rule.predict(rule.fit(), x) != y)


@check("Known centres", "σ = 1 and s = 1.5, with K = 2 or 5. The bounds have s from 0.5 to 6.")
def known_centres(effort: int) -> Findings:
    points, s = 100_000 * effort, np.linspace(0.5, 6, 12)
    pair = classification.Mixture.symmetric(3, 1.5)
    x, rule = pair.sample(2000)[0], classification.Bayes(pair)
    differ = rule.predict(rule.fit(), x) != pair.posterior(x).argmax(axis=1)
    yield equal("Lemma 28", "Points where Bayes is not the larger posterior", differ.sum(), 0)
    risk = theory.two_class_bayes_risk(1.5)
    yield equal("Lemma 29", "Centres ±Δ have Bayes risk Φ(−s)", _bayes_errors(pair, points), risk)

    five = classification.Mixture.simplex(5, 4, 1.5)
    x, rule = five.sample(2000)[0], classification.Bayes(five)
    nearest = ((x[:, None] - five.centers) ** 2).sum(axis=2).argmin(axis=1)
    differ = rule.predict(rule.fit(), x) != nearest
    yield equal("Lemma 35", "Points where Bayes is not the nearest centre", differ.sum(), 0)
    text = "Equidistant centres have risk 1 − ∫ φ(z) Φ(z + √2 s)ᴷ⁻¹ dz"
    yield equal("Theorem 36", text, _bayes_errors(five, points), theory.simplex_bayes_risk(1.5, 5))
    exact, bound = theory.simplex_bayes_risk(s, 5), theory.simplex_bayes_risk_bound(s, 5)
    text = "That risk is ≤ 2K exp(−r²/(8σ²)), with r = √2 sσ"
    yield at_most("Theorem 36", text, exact, bound, 10 * np.exp(-(s**2) / 4))
    line = _bayes_errors(classification.Mixture(3.0 * np.arange(5)[:, None]), points)
    text = "Evenly spaced centres on a line have risk 2(1 − 1/K) Φ(−s)"
    yield equal("Theorem 36", text, line, theory.collinear_bayes_risk(1.5, 5))
    ks = np.geomspace(2, 10**6, 12).astype(int)
    apart = [theory.simplex_bayes_risk(1.5, k) for k in ks]
    lined = [theory.collinear_bayes_risk(1.5, k) for k in ks]
    text = "Equidistant centres need s ≳ √log K: their risk at K = 10⁶"
    yield trend("Theorem 36", text, apart[-1], 1)
    text = "The print asks it of all centres, but on a line the risk stays put: at K = 10⁶"
    yield trend("Theorem 36", text, lined[-1], 2 * special.ndtr(-1.5))

    bound, stated = theory.known_centers_risk_bound(s, 5), 4 * special.ndtr(-s)
    yield at_most("Theorem 37", "Any K centres have risk ≤ (K − 1) Φ(−s)", exact, bound, stated)
    enough = theory.known_centers_separation(5, 0.01)
    text = "δ = 0.01 asks for 2s = √(8 log(2K/δ))"
    yield equal("Theorem 37", text, 2 * enough, math.sqrt(8 * math.log(1000)))
    yield at_most("Theorem 37", "The risk is then ≤ δ", theory.simplex_bayes_risk(enough, 5), 0.01)
    title, curves = "The layout decides whether K matters", {"equidistant": apart, "line": lined}
    yield Chart(title, "K", "Bayes risk at s = 1.5", ks, exact=curves, yscale="linear")


@check(
    "The symmetric plug-in rule",
    f"Simulated at s = 3 and d = 200. The bounds have {_GRID}, and M = s²/8 ∧ ns⁴/(16d).",
)
def plug_in(effort: int) -> Findings:
    random, rule = np.random.default_rng(3), classification.SymmetricPlugIn()
    differ = 0
    for *train, new in random.normal(size=(100, 5, 3)):
        model = rule.fit(np.array(train), [1, 1, -1, -1])
        posterior = theory.symmetric_pair_posterior(np.array([[1, 1, -1, -1]]).T * train, [new], 1)
        differ += (rule.predict(model, new) == 1) != (posterior[0] > 0.5)
    yield equal("Lemma 30", "Cases where it is not Bayes for Δ uniform on a sphere", differ, 0)
    simulated = _risks(classification.Mixture.symmetric(200, 3.0), rule, 8192 * effort)
    curve = theory.plug_in_risk(3, _SIZES, 200)
    yield equal("Lemma 30", "Its risk is R = E Φ(−s C(s√n))", simulated, curve)
    estimates = random.normal([0.5, 0], 1 / math.sqrt(10), (100_000 * effort, 2))
    text = "At an angle ψ = 1, it differs from Bayes with probability Φ(−s√n |cos ψ|)"
    opposed = share(estimates @ [math.cos(1), math.sin(1)] < 0)
    yield equal("Lemma 31", text, opposed, theory.plug_in_disagreement(0.5, 10, 1))

    risk, m, grid = theory.plug_in_risk(_S, _N, _D), exponent(_S, _N, _D), (_S, _N, _D)
    bound = theory.plug_in_risk_bound(*grid)
    yield at_most("Theorem 32", "R ≤ 2 exp(−M)", risk, bound, 2 * np.exp(-m))
    sharp = theory.negative_inner_product_bound(_S, 1, 1 / 60, _D)
    yield at_most(
        "Theorem 32",
        "The mended step: R ≤ exp(−s⁴/(2W)), with W = s²(1 + 1/n) + d/n, at n = 60",
        theory.plug_in_risk(_S, 60, _D),
        sharp,
        np.exp(-(_S**4) / (2 * (_S**2 * 61 / 60 + _D / 60))),
    )
    sharp = theory.plug_in_risk_bound(*grid, sharp=True)
    yield at_most("Theorem 32", "That bound is ≤ exp(−1.6M)", sharp, np.exp(-1.6 * m))
    bound = theory.plug_in_risk_lower_bound(*grid)
    yield at_least("Theorem 33", "R ≥ 0.15 exp(−32M)", risk, bound, 0.15 * np.exp(-32 * m))
    jensen = special.ndtr(-_S * np.sqrt((1 + _N * _S**2) / (_D + _N * _S**2)))
    bound = theory.plug_in_risk_lower_bound(*grid, sharp=True)
    yield at_least("Theorem 33", "R ≥ Φ(−s√((1 + ns²)/(d + ns²)))", risk, bound, jensen)
    bounds = {
        "Theorem 32": theory.plug_in_risk_bound(3, _SIZES, 200),
        "Theorem 32, sharp": theory.plug_in_risk_bound(3, _SIZES, 200, sharp=True),
    }
    title = "The plug-in rule at s = 3 and d = 200"
    yield Chart(title, "n", "risk", _SIZES, {"simulated": simulated}, {"exact": curve}, bounds)


def nearest_mean_errors(
    s: float, d: int, own: int, rival: int, runs: int, random: np.random.Generator
) -> NDArray[np.bool_]:
    """Whether a point is nearer to the mean of `rival` points than to that of its `own` class."""
    v, w = 1 + 1 / own, 1 + 1 / rival
    x, first, second, z = random.standard_normal((4, runs))
    # Off the centres' axis, the two offsets are noise of variances v and w, and covariance 1.
    length, rest = random.chisquare(d - 1, runs), w - 1 / v
    to_own = (x - first / math.sqrt(own)) ** 2 + v * length
    to_rival = (x + 2 * s - second / math.sqrt(rival)) ** 2 + rest * random.chisquare(d - 2, runs)
    return to_rival + (np.sqrt(length / v) + math.sqrt(rest) * z) ** 2 < to_own


@check(
    "The nearest mean",
    f"Simulated at s = 3 and d = 200. The bounds have {_GRID}. The counter-example has s = 20, "
    "d = 10⁴ and n = 4.",
)
def nearest_mean(effort: int) -> Findings:
    random, rule, runs = np.random.default_rng(4), classification.NearestMean(), 8192 * effort
    bound = theory.nearest_mean_two_class_bound(20, 4, 10**4)
    uneven = [nearest_mean_errors(20, 10**4, *counts, runs, random) for counts in ((1, 3), (3, 1))]
    text = "no condition on the counts, here 1 and 3"
    yield printed(at_most("Theorem 34", text, share(np.concatenate(uneven)), bound))
    even = theory.nearest_mean_risk(20, 4, 10**4)
    yield at_most("Theorem 34", "It holds for equal counts, here 2 and 2", even, bound)
    yield at_most(
        "Theorem 34",
        "With equal counts, risk ≤ exp(−(s² ∧ ns⁴/d)/7)",
        theory.nearest_mean_risk(_S, _N, _D),
        theory.nearest_mean_two_class_bound(_S, _N, _D),
        np.exp(-np.minimum(_S**2, _N * _S**4 / _D) / 7),
    )
    simulated = _risks(classification.Mixture.symmetric(200, 3.0), rule, runs)
    text = "That risk is E Φ(−s C(s√n)/√(1 + 1/n))"
    yield equal("Theorem 34", text, simulated, theory.nearest_mean_risk(3, _SIZES, 200))

    three = _risks(classification.Mixture.simplex(3, 200, 3.0), rule, runs)
    bound = theory.nearest_mean_risk_bound(3, _SIZES, 200, 3)
    text = "Three classes have risk ≤ U_K = (K − 1) exp(−s⁴/(2W))"
    yield at_most("Theorem 38", text, three, bound, class_error_bound(3, _SIZES / 3, 200, 3))
    yield at_most(
        "Theorem 38",
        "U_K ≤ K exp(−(2/11)(s² ∧ ns⁴/(Kd)))",
        theory.nearest_mean_risk_bound(_S, _N, _D, 3),
        theory.nearest_mean_simple_bound(_S, _N, _D, 3),
        3 * np.exp(-2 / 11 * np.minimum(_S**2, _N * _S**4 / (3 * _D))),
    )
    needed = theory.nearest_mean_separation(60, [10**7, 10**8], 0.01, 3)
    text = "Remark: the s needed grows as a power of d that is ¼, not the printed ½"
    yield trend("Theorem 38", text, math.log10(needed[1] / needed[0]), 0.25)


CHECKS = (known_centres, plug_in, nearest_mean)
