"""Thuot's sections 1 and 2: three policies, and the upper bounds on their regret."""

import math
from collections.abc import Callable

import numpy as np
import xarray as xr

from jaxbandit import bandits, policies, theory
from jaxbandit._core.checks import Floats
from jaxbandit._core.types import FloatOrArray
from jaxbandit._studies import regret
from jaxbandit._studies.verify.rows import (
    Chart,
    Findings,
    Measured,
    Row,
    algebra,
    at_least,
    at_most,
    check,
    definition,
    equal,
    estimate,
    mean,
    printed,
    standard_error,
)

# Every study has three Gaussian arms, so that each policy compiles once.
MEANS, SIGMA, HORIZON = np.array([2.0, 1.0, 0.0]), 2.0, 2000
GAPS = MEANS[0] - MEANS[1:]
SETTING = f"Gaussian arms with means (2, 1, 0), σ = {SIGMA:g} and n = {HORIZON}."


def play(
    policy: policies.Policy, runs: int, means: Floats = MEANS, horizon: int = HORIZON
) -> xr.Dataset:
    """The fields of one policy's study."""
    times = np.geomspace(horizon / 100, horizon, 12).round().astype(int)
    bandit = bandits.Gaussian(means, SIGMA)
    result = regret.simulate(bandit, policy, horizon, runs, times=times, progress=False)
    return result.data.isel(policy=0)


def plain_ucb(level: Callable[[int], float], runs: int) -> tuple[Floats, Floats]:
    """The index μ̂ + σ√(2 level(t)/T) in NumPy. Gives the pulls and reward sums, each (K, runs)."""
    random, each = np.random.default_rng(1), np.arange(runs)
    sums = random.normal(MEANS[:, None], SIGMA, (len(MEANS), runs))
    pulls = np.ones_like(sums)
    for t in range(len(MEANS) + 1, HORIZON + 1):
        arm = (sums / pulls + SIGMA * np.sqrt(2 * level(t) / pulls)).argmax(axis=0)
        sums[arm, each] += MEANS[arm] + SIGMA * random.standard_normal(runs)
        pulls[arm, each] += 1
    return pulls, sums


def log_f(t: FloatOrArray) -> FloatOrArray:
    return np.log(1 + t * np.log(t) ** 2)


def _g(a: FloatOrArray) -> FloatOrArray:
    return a + np.sqrt(np.pi * a) + 1


def _against_plain(item: str, study: xr.Dataset, level: Callable[[int], float]) -> Row:
    plain = GAPS @ plain_ucb(level, study.sizes["run"])[0][1:]
    measured = mean(study.final_regret, standard_error(plain))
    return equal(item, "Rₙ is that of a plain NumPy loop", measured, plain.mean())


@check("Regret", f"{SETTING} The policy is ETC with m = 20.")
def decomposition(effort: int) -> Findings:
    policy, runs = policies.ETC(m=20), 2048 * effort
    study = play(policy, runs).isel(t=-1)
    realised = estimate(study.realised_regret, study.realised_regret_se)
    yield definition("Definition 1", "The regret is Rₙ = nμ* − E ΣXₜ")
    yield at_least("Lemma 2", "Rₙ ≥ 0", realised, 0)
    tied = play(policy, runs, np.ones(3)).isel(t=-1)
    no_regret = estimate(tied.realised_regret, tied.realised_regret_se)
    yield equal("Lemma 2", "Rₙ = 0 if every arm played is optimal", no_regret, 0)
    yield definition("Definition 3", "The gap Δᵢ = μ* − μᵢ, and the number of pulls Tᵢ")
    total = theory.regret_decomposition(MEANS, study.pulls.values)
    yield equal("Theorem 4", "nμ* − E ΣXₜ = Σ Δᵢ E Tᵢ(n)", realised, total)
    yield equal("Theorem 4", "Σ Δᵢ E Tᵢ(n) is the mean pseudo-regret", study.regret, total, 1e-6)
    yield definition("Definition 5", "A policy is a sequence of kernels πₜ")


@check("Explore then commit", f"{SETTING} m runs from 2 to 256. Two arms have gaps from 0.1 to 4.")
def explore_then_commit(effort: int) -> Findings:
    ms: np.ndarray = 2 ** np.arange(1, 9)
    exact = np.array([theory.etc_regret(MEANS, m, HORIZON, SIGMA) for m in ms])
    bound = np.array([theory.etc_bound(MEANS, m, HORIZON, SIGMA) for m in ms])
    # Beyond m = 32, wrong commitments are too rare for an interval to be trusted.
    simulated = mean([play(policies.ETC(m=int(m)), 4096 * effort).final_regret for m in ms[:5]])
    yield equal("Algorithm 1", "Rₙ = Σ Δᵢ [m + (n − mk) pᵢ]", simulated, exact[:5])
    pulls = play(policies.ETC(m=600), 256).pulls[1:]
    yield equal("Algorithm 1", "A losing arm is pulled m = 600 times", pulls, 600)
    wrong = np.exp(-np.outer(ms, GAPS**2) / (4 * SIGMA**2)) @ GAPS
    stated = ms * GAPS.sum() + (HORIZON - 3 * ms) * wrong
    text = "Rₙ ≤ m ΣΔᵢ + (n − mk) ΣΔᵢ exp(−mΔᵢ²/(4σ²))"
    yield at_most("Theorem 11", text, exact, bound, stated)

    gaps = np.array([0.1, 1.0, 2.0, 4.0])
    wanted = 8 * SIGMA**2 * math.log(2 * HORIZON) / gaps**2
    tuned = [policies.ETC.tuned(gap, HORIZON, SIGMA).m for gap in gaps]
    yield algebra("Two arms", "The gap is Δ = μ₁ − μ₂ > 0; the print has the other sign")
    yield equal("Two arms", "m = ⌈8σ² log(2n)/Δ²⌉", tuned[1:], np.ceil(wanted[1:]))
    yield at_most(
        "Two arms",
        "Rₙ ≤ nΔ ∧ (8σ² log(2n)/Δ + Δ + σ)",
        [theory.etc_regret([g, 0], m, HORIZON, SIGMA) for g, m in zip(gaps, tuned, strict=True)],
        [theory.etc_tuned_bound(gap, HORIZON, SIGMA) for gap in gaps],
        np.minimum(HORIZON * gaps, wanted * gaps + gaps + SIGMA),
    )
    points = {"simulated": Measured(*(np.append(part, [np.nan] * 3) for part in simulated))}
    title = "ETC can explore too little, or too much"
    bounds = {"Theorem 11": bound}
    yield Chart(title, "m", "regret", ms, points, {"exact": exact}, bounds, yscale="linear")


@check("UCB", f"{SETTING} δ = 1/n².")
def ucb(effort: int) -> Findings:
    study, log_n = play(policies.UCB(sigma=SIGMA), 2048 * effort), math.log(HORIZON)
    measured, start = mean(study.final_regret), 3 * GAPS.sum()
    yield _against_plain("Algorithm 2", study, lambda t: 2 * log_n)
    bound = theory.ucb_bound(MEANS, HORIZON, SIGMA)
    stated = start + (16 * SIGMA**2 * log_n / GAPS).sum()
    yield at_most("Theorem 12", "Rₙ ≤ 3 ΣΔᵢ + Σ 16σ² log n/Δᵢ", measured, bound, stated)
    bound = theory.ucb_gap_free_bound(MEANS, HORIZON, SIGMA)
    stated = start + 8 * SIGMA * math.sqrt(3 * HORIZON * log_n)
    yield at_most("Theorem 13", "Rₙ ≤ 8σ√(nk log n) + 3 ΣΔᵢ", measured, bound, stated)


@check(
    "Asymptotically optimal UCB",
    f"{SETTING} f(t) = 1 + t log²t and g(a) = a + √(πa) + 1. Lemma 14 has a = 3 and ε = 1.",
)
def anytime_ucb(effort: int) -> Findings:
    study = play(policies.AnytimeUCB(sigma=SIGMA), 2048 * effort)
    t, curve = study.t.values, estimate(study.regret, study.regret_se)
    yield _against_plain("Algorithm 3", study, log_f)

    steps = np.arange(1, 301)
    walks = np.random.default_rng(2).normal(0, SIGMA, (2000 * effort, len(steps))).cumsum(axis=1)
    count = mean((walks / steps + SIGMA * np.sqrt(6 / steps) >= 1).sum(axis=1))
    text = "E #{t: μ̂ₜ + σ√(2a/t) ≥ ε} ≤ 1 + 2σ²g(a)/ε²"
    bound = theory.exceedance_bound(3, 1, SIGMA)
    yield at_most("Lemma 14", text, count, bound, 1 + 2 * SIGMA**2 * _g(3))

    def with_epsilon(part: Floats | float) -> Floats:
        """Theorem 15's bracket is 1 + this × σ²/Δ², at ε = part × Δ."""
        return 5 / part**2 + 2 * _g(log_f(t)) / (1 - part) ** 2

    def total(factor: Floats) -> Floats:
        return GAPS.sum() + SIGMA**2 * factor * (1 / GAPS).sum()

    sharp = theory.anytime_ucb_bound(MEANS, t, SIGMA)
    stated = total(with_epsilon(np.linspace(0.01, 0.99, 5000)[:, None]).min(axis=0))
    text = "Rₙ ≤ Σ inf Δᵢ [1 + 5σ²/ε² + 2σ²g(log f(n))/(Δᵢ − ε)²]"
    yield at_most("Theorem 15", text, curve, sharp, stated)

    b, simple = with_epsilon(0.5), theory.anytime_ucb_simple_bound(MEANS, t, SIGMA)
    text, no_pi = "ε = Δᵢ/2 gives Bₙ = 8 log f + 8√(log f) + 28", 8 * (log_f(t) + log_f(t) ** 0.5)
    yield printed(equal("Corollary 16", text, b, no_pi + 28))
    text = "Rₙ ≤ Σ (Δᵢ + σ²Bₙ/Δᵢ), with Bₙ = 8 log f + 8√(π log f) + 28"
    yield at_most("Corollary 16", text, curve, simple, total(b))
    free = theory.anytime_ucb_gap_free_bound(MEANS, t, SIGMA)
    stated = GAPS.sum() + 2 * SIGMA * np.sqrt(3 * t * b)
    yield at_most("Corollary 16", "Rₙ ≤ ΣΔᵢ + 2σ√(nkBₙ)", curve, free, stated)
    n = 2 ** np.arange(1, 40)
    ratio = (theory.anytime_ucb_simple_bound([1, 0], n) - 1) / np.log(n)
    yield at_most("Corollary 16", "Bₙ/log n ≤ 65 for n ≥ 2", ratio, 65)
    bounds = {"Theorem 15": sharp, "Corollary 16": simple, "Corollary 16, gap-free": free}
    yield Chart("Algorithm 3 under its bounds", "n", "regret", t, {"simulated": curve}, {}, bounds)


CHECKS = (decomposition, explore_then_commit, ucb, anytime_ucb)
