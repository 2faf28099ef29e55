"""Thuot's section 2: divergences, and what no policy can beat."""

import math

import numpy as np
from scipy import special

from jaxbandit import policies, theory
from jaxbandit._studies.verify.regret import (
    GAPS,
    HORIZON,
    MEANS,
    SETTING,
    SIGMA,
    log_f,
    plain_ucb,
    play,
)
from jaxbandit._studies.verify.rows import (
    Chart,
    Findings,
    Measured,
    at_least,
    check,
    definition,
    equal,
    estimate,
    mean,
    share,
    trend,
)


@check(
    "Divergences",
    f"{SETTING} Algorithm 3 plays on that bandit ν, and on ν′, whose second mean is 1.2. "
    "L is the product of the rewards' likelihood ratios, ν′ over ν.",
)
def divergences(effort: int) -> Findings:
    runs, other = 2048 * effort, np.array([2.0, 1.2, 0.0])
    pulls, sums = plain_ucb(log_f, runs)
    log_ratio = (other - MEANS) @ (sums - pulls * (other + MEANS)[:, None] / 2) / SIGMA**2
    there = play(policies.AnytimeUCB(sigma=SIGMA), runs, other).isel(arm=1)
    centre = float(there.pulls)  # E L = 1, so centring changes only the variance
    reweighted = mean(np.exp(log_ratio) * (pulls[1] - centre) + centre, there.pulls_se.values)
    text = "The kernels πₜ cancel from a ratio of densities, so E[L T₂] on ν is E T₂ on ν′"
    yield equal("Theorem 6", text, reweighted, centre)

    z, weights = np.polynomial.hermite_e.hermegauss(8)
    integral = np.average(((z + 3 / SIGMA) ** 2 - z**2) / 2, weights=weights)
    text = "D(P, Q) = E log(dP/dQ) is (μ − μ′)²/(2σ²) for Gaussians"
    yield equal("Definition 17", text, integral, theory.kl_gaussian(3, 0, SIGMA))
    shift = np.linspace(0, 6, 25)
    yield at_least(
        "Theorem 18",
        "P(A) + Q(not A) ≥ exp(−D(P, Q))/2, for two Gaussians and the best A",
        2 * special.ndtr(-shift / 2),
        theory.bretagnolle_huber(shift**2 / 2),
        np.exp(-(shift**2) / 2) / 2,
    )
    each = theory.kl_gaussian(MEANS, other, SIGMA)
    total = theory.divergence_decomposition(pulls.mean(axis=1), each)
    yield equal("Theorem 19", "D(ν, ν′) = Σ E Tᵢ(n) D(Pᵢ, P′ᵢ)", mean(-log_ratio), total)


@check(
    "Minimax bounds",
    f"The two hard Gaussian bandits, with k = 3, σ = {SIGMA:g} and n = {HORIZON}. "
    "Theorem 27 has δ = 0.05, and takes B for Algorithm 3 from Corollary 16.",
)
def minimax(effort: int) -> Findings:
    runs, root = 512 * effort, math.sqrt(2 * HORIZON)
    yield definition("Definition 20", "The worst-case regret is the supremum over a class")
    yield definition("Definition 21", "The minimax regret is its infimum over the policies")
    gap, pair = SIGMA / root, theory.hard_pair(3, HORIZON, SIGMA)
    text = "The hard means are (Δ, 0, 0) and (Δ, 0, 2Δ), with Δ = (σ/2)√((k − 1)/n)"
    yield equal("Theorem 22", text, np.array(pair), [[gap, 0, 0], [gap, 0, 2 * gap]])
    bound = theory.minimax_lower_bound(3, HORIZON, SIGMA)
    chosen = policies.ETC(m=200), policies.UCB(sigma=SIGMA), policies.AnytimeUCB(sigma=SIGMA)
    for number, policy in enumerate(chosen, start=1):
        first = play(policy, runs, pair[0])
        second = play(policy, runs, theory.hard_pair(3, HORIZON, SIGMA, first.pulls.values)[1])
        worse = max(first.final_regret.values, second.final_regret.values, key=np.mean)
        text = f"Algorithm {number} has Rₙ ≥ σ√((k − 1)n)/27 on one of them"
        yield at_least("Theorem 22", text, mean(worse), bound, SIGMA * root / 27)

    b = theory.anytime_ucb_gap_free_bound([SIGMA, 0, 0], HORIZON, SIGMA) / (SIGMA * root)
    level = theory.high_probability_lower_bound(3, HORIZON, 0.05, b, SIGMA)
    text = "The level is r = (σ/4) [n ∧ √((k − 1)n) log(1/(4δ))/B]"
    yield equal("Theorem 27", text, level, SIGMA / 4 * min(HORIZON, root * math.log(5) / b))
    text = "On some bandit, the pseudo-regret reaches r with probability ≥ δ"
    yield at_least("Theorem 27", text, share(worse >= level), 0.05)


@check("The asymptotic bound", f"Algorithm 3 on means (2, 1, 0), with σ = {SIGMA:g}.")
def asymptotic(effort: int) -> Findings:
    yield definition("Definition 23", "An unstructured class is a product of sets of laws")
    yield definition("Definition 24", "A consistent policy has Rₙ = o(nᵖ) for every p > 0")
    yield definition("Definition 25", "d_inf is the least divergence to a law of mean above μ*")
    horizon = 40_000 if effort == 1 else 10**8
    study = play(policies.AnytimeUCB(sigma=SIGMA), 256, horizon=horizon)
    n = study.t.values
    ratio = estimate(study.regret / np.log(n), study.regret_se / np.log(n))
    limit = theory.lai_robbins_constant(MEANS, sigma=SIGMA)
    text = f"liminf Rₙ/log n ≥ Σ 2σ²/Δᵢ, which Algorithm 3 attains; here n = {horizon:,}"
    last = Measured(*(part[-1] for part in ratio))
    yield trend("Theorem 26", text, last, limit, (2 * SIGMA**2 / GAPS).sum())
    yield Chart(
        "At these horizons the limit is still far off",
        "n",
        "regret / log n",
        n,
        {"Algorithm 3": ratio},
        bounds={"Theorem 26": limit},
        yscale="linear",
    )


CHECKS = (divergences, minimax, asymptotic)
