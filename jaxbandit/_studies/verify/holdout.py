"""Rynkiewicz's tools, and his oracle inequalities on a model that is solved exactly."""

import math

import numpy as np
from scipy import special

from jaxbandit import holdout, theory
from jaxbandit._core.types import FloatOrArray
from jaxbandit._studies.verify.rows import (
    Chart,
    Findings,
    algebra,
    at_most,
    check,
    equal,
    estimate,
    mean,
    printed,
    share,
    trend,
)

_THRESHOLDS, _MARGIN = np.linspace(0.12, 0.92, 9), 0.5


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


TOOLS = (tails_to_means, deviations)


@check(
    "Oracle inequalities",
    f"N = 9 thresholds from 0.12 to 0.92, Massart's margin h = {_MARGIN}, and n from 30 to 1000. "
    "ê and ẽ are the excess risks of the choice and of the best candidate.",
)
def oracle(effort: int) -> Findings:
    n, runs = np.array([30, 100, 300, 1000]), 16_384 * effort
    problem = holdout.Thresholds(_THRESHOLDS, _MARGIN)
    excess, log_n = _MARGIN * np.abs(_THRESHOLDS - 0.5), math.log(len(_THRESHOLDS))
    chosen = excess[holdout.simulate(problem, n, runs, progress=False).choice.values]
    exact, best = theory.threshold_holdout_excess(_THRESHOLDS, n, _MARGIN), excess.min()
    # At the largest size, wrong choices are too rare for an interval to be trusted.
    yield equal("Hold-out", "E ê is that of the exact law", mean(chosen[:-1]), exact[:-1])
    x, coins = np.random.default_rng(7).random((2, 1000 * effort, n[0], 1))
    losses = (x > _THRESHOLDS) != ((x > 0.5) != (coins < (1 - _MARGIN) / 2))
    selected = mean(excess[[holdout.select(each).index for each in losses]])
    yield equal(
        "Hold-out", "So it is when holdout.select is given the points' losses", selected, exact[0]
    )

    slow = theory.holdout_slow_bound(n, 9, best_excess=best)
    root, doubled = np.sqrt(log_n / (2 * n)), theory.holdout_slow_bound(n, 9, printed=True)
    yield at_most("§3.2 mean", "E ê − ẽ ≤ 2√(log N/(2n))", exact - best, doubled, 2 * root)
    yield at_most("§3.2 mean", "The 2 can go: E ê ≤ ẽ + √(log N/(2n))", exact, slow, best + root)
    yield algebra("§3.2 mean", "In the remark it is log N, not N, that equals V log n")

    risk, part = best + (1 - _MARGIN) / 2, np.linspace(0, 1, 20_001)[1:, None]
    small, a = theory.holdout_small_risk_bound(n, 9, risk, best_excess=best), part[:-1]
    stated = best + 16 * (log_n + 1) / (3 * a * (1 - a) * n) + 2 * a * risk / (1 - a**2)
    text = "E ê ≤ ẽ + 16(log N + 1)/(3a(1 − a)n) + 2aL/(1 − a²), at the best a"
    yield at_most("§4.1 mean", text, exact, small, stated.min(axis=0))

    tau = 1 / (n * _MARGIN)
    cost, noise = (
        8 / (3 * n) + 4 * tau / part,
        theory.holdout_noise_bound(n, 9, tau, best_excess=best),
    )
    text = "E ê ≤ (1 + θ)[ẽ + (8/(3n) + 4τ*/θ)(log N + 1)], at the best θ"
    yield at_most("Theorem", text, exact, noise, ((1 + part) * (best + cost * (log_n + 1))).min(0))
    level = theory.holdout_noise_bound(n, 9, tau, best_excess=best, delta=0.05)
    stated = ((1 + part) * (best + cost * math.log(9 / 0.05))).min(axis=0)
    yield equal("Theorem", "For δ = 0.05, log(N/δ) replaces log N + 1", level, stated, 1e-5)
    text = "ê exceeds that with probability ≤ δ"
    yield at_most("Theorem", text, share(chosen > level[:, None]), 0.05)
    bounds = {"§3.2, without the 2": slow, "§4.1": small, "Theorem": noise}
    title = "Hold-out under its three bounds"
    yield Chart(title, "n", "E ê", n, {"simulated": mean(chosen)}, {"exact": exact}, bounds)


@check(
    "Two opposite rules",
    "For the tail, their risks are 0.4 and 0.6, n = 101 and ε = 0.19. For the Theorem, X is "
    "constant, the risks are 0.495 and 0.505, and n = 10,001.",
)
def opposite_rules(effort: int) -> Findings:
    wrong, spread = special.bdtrc(50, 101, 0.4), 101 * 0.19**2
    text = "P(ê − ẽ > ε) ≤ 2N exp(−2nε²)"
    yield printed(at_most("§3.2 tail", text, wrong, 4 * math.exp(-2 * spread)))
    text, bound = "P(ê − ẽ > ε) ≤ (N − 1) exp(−nε²/2)", theory.holdout_excess_tail(101, 2, 0.19)
    yield at_most("§3.2 tail", text, wrong, bound, math.exp(-spread / 2))

    n, margin = 10_001, 0.01
    excess = margin * special.bdtrc(n // 2, n, 0.495)
    text = "a condition on Var 1{f ≠ f*}, which is 0 here, bounds E ê for every θ"
    yield printed(at_most("Theorem", text, excess, 2 * 8 / (3 * n) * (math.log(2) + 1)))
    tau = theory.holdout_tau(n, lambda e: math.sqrt(e / margin))
    text = "The condition √P(f ≠ f*) ≤ w(e(f)) does"
    yield at_most("Theorem", text, excess, theory.holdout_noise_bound(n, 2, tau))
    text = "τ* solves w(ε) = √(nε); for w(ε) = √(ε/h), their ratio at every ε"
    yield printed(equal("Theorem", text, 1 / math.sqrt(n * margin), 1))
    yield equal("Theorem", "τ* solves w(ε) = ε√n, so it is 1/(nh)", tau, 1 / (n * margin))


@check(
    "Fast rates",
    f"h = {_MARGIN}, H = hα, and nine thresholds that close in as n goes from 10³ to 10⁶.",
)
def rates(effort: int) -> Findings:
    n, alpha, scale = 10 ** np.arange(3, 7), 0.5, _MARGIN / 2
    text = "P(f ≠ f*) ≤ (e(f)/H)^α in this model, here at α = ½"
    bound = (theory.threshold_excess_risk(_THRESHOLDS, _MARGIN, alpha) / scale) ** alpha
    stated = 0.5**alpha * np.abs(2 * _THRESHOLDS - 1)
    yield at_most("Corollary", text, np.abs(_THRESHOLDS - 0.5), bound, stated)
    root = theory.holdout_tau(n, lambda e: (e / scale) ** (alpha / 2))
    tau = theory.holdout_tsybakov_tau(n, alpha, scale)
    yield printed(equal("Corollary", "τ* = (nH^α)^(+1/(2 − α))", root[0], 1 / tau[0]))
    yield equal("Corollary", "w(ε) = ε√n has the root τ* = (nH^α)^(−1/(2 − α))", root, tau)
    points, taus = {}, {}
    for alpha in (1.0, 0.5):
        problem = holdout.ShrinkingThresholds(_MARGIN, alpha)
        study = holdout.simulate(problem, n, 8192 * effort, progress=False)
        values, errors = study.excess_risk.values, study.excess_risk_se.values
        ends = np.hypot(*(errors / values)[[0, -1]])
        slope = estimate(np.log(values[-1] / values[0]) / math.log(1000), ends / math.log(1000))
        text = f"At α = {alpha:g}, the slope of log E ê in log n is −1/(2 − α)"
        yield trend("Corollary", text, slope, -1 / (2 - alpha))
        points[f"E ê, α = {alpha:g}"] = estimate(values, errors)
        taus[f"τ*, α = {alpha:g}"] = study.tau.values
    yield Chart("The excess risk falls as τ* does", "n", "excess risk", n, points, {}, taus)


CHECKS = (oracle, opposite_rules, rates)
