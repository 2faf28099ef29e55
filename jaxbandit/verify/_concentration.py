"""Rynkiewicz's tools: how far an empirical risk strays from the true one."""

import math

import numpy as np
from scipy import special

from jaxbandit import theory
from jaxbandit._types import FloatOrArray
from jaxbandit.verify._rows import Findings, at_most, check, equal, printed


def _tails(n: int, risk: float, t: FloatOrArray) -> FloatOrArray:
    """The larger of P(L̂ − L ≥ t) and P(L − L̂ ≥ t)."""
    above = special.bdtrc(np.ceil(n * (risk + t) - 1e-9) - 1, n, risk)
    most = np.floor(n * (risk - t) + 1e-9)
    return np.maximum(above, np.where(most >= 0, special.bdtr(most, n, risk), 0))


@check("From tails to means", "V has the tail 1 ∧ C exp(−λt) or 1 ∧ C exp(−λt²); C = 5, λ = 3.")
def tails_to_means(effort: int) -> Findings:
    t, stated = np.linspace(0, 12, 200_001), (math.log(5) + 1) / 3
    first, second = (np.trapezoid(np.minimum(1, 5 * np.exp(-3 * t**power)), t) for power in (1, 2))
    bound = theory.exponential_tail_mean_bound(5, 3)
    yield at_most("(1)", "E V ≤ (log C + 1)/λ", first, bound, stated)
    bound = theory.gaussian_tail_mean_bound(5, 3)
    yield at_most("(2)", "E V ≤ √((log C + 1)/λ)", second, bound, math.sqrt(stated))
    text = "P(max Vₖ > ε) ≤ Σ P(Vₖ > ε), for ten events of probability 0.01"
    yield at_most("(3)", text, 1 - 0.99**10, theory.union_bound([0.01] * 10), 0.1)


@check("Hoeffding and Bernstein", "n = 100 losses of 0 or 1, with L = 0.2 and t from 0.05 to 0.3.")
def deviations(effort: int) -> Findings:
    n, risk, t = 100, 0.2, np.linspace(0.05, 0.3, 6)
    tails, variance = _tails(n, risk, t), risk * (1 - risk)
    text, bound = "Each tail of L̂ − L is ≤ exp(−2nt²)", theory.hoeffding_tail(n, t)
    yield at_most("Lemma 1", text, tails, bound, np.exp(-2 * n * t**2))
    largest = (1 - special.bdtr(np.arange(n), n, 0.5) ** 20).sum() / n - 0.5
    text = "E max (L̂ − L) ≤ √(log N/(2n)), for 20 independent rules with L = ½"
    bound = theory.hoeffding_maximum_bound(n, 20)
    yield at_most("Lemma 2", text, largest, bound, math.sqrt(math.log(20) / (2 * n)))
    text = "Each tail of n(L̂ − L), beyond u = nt, is ≤ exp(−u²/(2nv + 2u/3))"
    stated = np.exp(-((n * t) ** 2) / (2 * n * variance + 2 * n * t / 3))
    yield at_most("Lemma 3", text, tails, theory.bernstein_tail(n, t, variance), stated)

    rare, far = 0.001, 0.015
    tail, text = _tails(n, rare, far), "tails ≤ exp(−{}), at L = 0.001 and t = 0.015"
    bound = math.exp(-((n * far) ** 2) / (2 * (n * rare + 2 * far / 3)))
    yield printed(at_most("§4.1 tails", text.format("n²t²/(2(nL + 2t/3))"), tail, bound))
    bound, stated = (
        theory.bernstein_tail(n, far, rare),
        np.exp(-n * far**2 / (2 * (rare + far / 3))),
    )
    yield at_most("§4.1 tails", "The " + text.format("nt²/(2(L + t/3))"), tail, bound, stated)
    text = "Beyond aL + ε they are ≤ exp(−3anε/8), here at a = ½"
    bound, stated = theory.bernstein_relative_tail(n, t, 0.5), np.exp(-3 * n * t / 16)
    yield at_most("§4.1 tails", text, _tails(n, risk, risk / 2 + t), bound, stated)

    reach, level = theory.bernstein_deviation(n, 0.05, variance), math.log(20)
    text = "The deviation is √(2v log(1/δ)/n) + 2b log(1/δ)/(3n)"
    yield equal("(12)", text, reach, math.sqrt(2 * variance * level / n) + 2 * level / (3 * n))
    yield at_most("(12)", "It is exceeded with probability ≤ δ", _tails(n, risk, reach), 0.05)


CHECKS = (tails_to_means, deviations)
