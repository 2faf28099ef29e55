"""Sequential clustering: Thuot's section 4, and the lower bound at a fixed confidence."""

import math

import numpy as np
import xarray as xr
from scipy import special

from jaxbandit import clustering, theory
from jaxbandit._core.checks import Floats
from jaxbandit._studies.verify.classification import class_error_bound, exponent
from jaxbandit._studies.verify.rows import (
    Chart,
    Findings,
    at_least,
    at_most,
    check,
    definition,
    equal,
    mean,
    printed,
    share,
    standard_error,
)


def _study(arms: clustering.Arms, procedure: clustering.Procedure, runs: int) -> xr.Dataset:
    return clustering.simulate(arms, procedure, runs, progress=False).data.isel(procedure=0)


@check(
    "Two opposite groups",
    "n = 20 arms, d = 5 and σ = 1. Simulated at s from 0.5 to 2; the bounds have s up to 8.",
)
def symmetric_pair(effort: int) -> Findings:
    n, d, s = 20, 5, np.array([0.5, 1.0, 1.5, 2.0])
    every = [clustering.GaussianArms.symmetric(n, d, each) for each in s]
    studies = [_study(arms, clustering.SymmetricPair(), 2048 * effort) for arms in every]
    errors, exact = np.array([each.error for each in studies]), theory.symmetric_pair_error(s, n, d)
    yield definition("Definition 39", "err is the share of arms misplaced, at the best relabelling")
    yield equal("Algorithm 4", "It spends 2n pulls", studies[0].pulls_used, 2 * n)
    yield equal("Algorithm 4", "E err is that of its exact law", mean(errors), exact)
    recovery = theory.symmetric_pair_recovery(s, n, d)
    yield equal("Algorithm 4", "P(err = 0) = E (1 − p)ⁿ⁻¹", share(errors == 0), recovery)

    wide = np.linspace(0.5, 8, 16)
    error, risk = theory.symmetric_pair_error(wide, n, d), theory.plug_in_risk(wide, n + 1, d)
    recovery, tail = theory.symmetric_pair_recovery(wide, n, d), np.exp(-exponent(wide, n, d))
    sharp = theory.symmetric_pair_error_bound(wide, n, d, sharp=True)
    text = "the proof equates E err with the arms' mean error, here at s = 0.5"
    yield printed(equal("Lemma 40", text, error[0], sharp[0]))
    yield at_most("Lemma 40", "E err ≤ (1 − 1/n) R(s, n + 1, d)", error, sharp, (1 - 1 / n) * risk)
    bound = theory.symmetric_pair_error_bound(wide, n, d)
    yield at_most("Lemma 40", "E err ≤ 2 exp(−M)", error, bound, 2 * tail)
    text = "P(err = 0) ≥ 1 − (n − 1) R(s, n + 1, d)"
    bound = theory.symmetric_pair_recovery_bound(wide, n, d, sharp=True)
    yield at_least("Lemma 40", text, recovery, bound, 1 - (n - 1) * risk)
    bound = theory.symmetric_pair_recovery_bound(wide, n, d)
    yield at_least("Lemma 40", "P(err = 0) ≥ 1 − 2n exp(−M)", recovery, bound, 1 - 2 * n * tail)
    points, bounds = {"simulated": mean(errors)}, {"Lemma 40, sharp": sharp[:4]}
    title = "Algorithm 4 and its exact law"
    yield Chart(title, "s", "E err", s, points, {"exact": exact}, bounds, "linear", "linear")


@check(
    "The posterior of Algorithm 4",
    "n = 5 arms in the plane, with s = 2. The first arm gives (−0.2, 0) five times, then (2, 0). "
    "The second gives (0.1, −2), and the others (2, 2). p is the posterior of the second's label.",
)
def posterior(effort: int) -> Findings:
    first = np.array([[-0.2, 0]] * 5 + [[2, 0]])
    others = np.array([[0.1, -2], [2, 2], [2, 2], [2, 2]])
    early = theory.symmetric_pair_posterior(first[:-1], others[:1], 2)[0]
    text = "the label is Bayes given the first n pulls and its arm's: p ≥ ½"
    yield printed(at_least("Lemma 41", text, early, 0.5))
    alone = theory.symmetric_pair_posterior(first, others[:1], 2)[0]
    yield at_least("Lemma 41", "It is, given the first n + 1 pulls and its arm's", alone, 0.5)
    full = theory.symmetric_pair_posterior(first, others, 2)[0]
    yield at_most("Lemma 41", "Given all the pulls, it need not be: p ≤ ½", full, 0.5)
    angles = np.linspace(0, 2 * np.pi, 512, endpoint=False)
    circle = 2 * np.array([np.cos(angles), np.sin(angles)])
    rest = np.cosh(others[1:] @ circle).prod(axis=0)
    same, opposite = (np.cosh((e * others[0] + first.sum(axis=0)) @ circle) @ rest for e in (1, -1))
    yield printed(equal("Lemma 41", "the full posterior is sign I(+1)", full, np.sign(same)))
    text = "The full posterior is I(+1)/(I(+1) + I(−1)), by quadrature"
    yield equal("Lemma 41", text, same / (same + opposite), full)


_ARMS, _GROUPS, _DIM, _DELTA, _S = 1200, 3, 10, 0.01, 3.2


def _plain_last_steps(arms: clustering.Arms, runs: int) -> Floats:
    """Steps 3 and 4 in NumPy, given one representative a group: each run's expected error."""
    random, centres = np.random.default_rng(5), arms.centers
    found = centres + random.normal(0, math.sqrt(_GROUPS / _ARMS), (runs, *centres.shape))
    points = centres[0] + random.standard_normal((runs, 1000, _DIM))
    scores = points @ found.swapaxes(1, 2) - (found**2).sum(axis=2)[:, None] / 2
    return (scores.argmax(axis=2) != 0).mean(axis=1)


@check(
    "K groups",
    f"n = {_ARMS} arms in K = {_GROUPS} equidistant groups, d = {_DIM}, δ = {_DELTA} and s = {_S}.",
)
def representatives(effort: int) -> Findings:
    runs, sigmas = 256 * effort, np.array([0.1, 1.0, 5.0])

    def arms(sigma: float) -> clustering.Arms:
        return clustering.GaussianArms.simplex(_ARMS, _GROUPS, _DIM, _S * sigma, sigma)

    def study(sigma: float, radius: float) -> xr.Dataset:
        return _study(arms(sigma), clustering.Representatives(_GROUPS, radius, _DELTA), runs)

    drawn = math.ceil(32 / 9 * _GROUPS * math.log(_GROUPS / _DELTA))
    sizes = theory.representatives_sizes(_ARMS, _GROUPS, _DELTA)
    yield equal("Algorithm 5", "It draws N = ⌈(32/9) K log(K/δ)⌉ arms", sizes.n_candidates, drawn)
    studies = [study(sigma, _S * sigma) for sigma in sigmas]
    spent = drawn * (_ARMS // drawn) + _GROUPS * (_ARMS // _GROUPS) + _ARMS
    text = "It spends N⌊n/N⌋ + K⌊n/K⌋ + n ≤ 3n pulls"
    yield equal("Algorithm 5", text, studies[1].pulls_used.max(), spent)

    bound = theory.representatives_error_bound(_S, _ARMS, _DIM, _DELTA, _GROUPS)
    as_printed = np.array([study(sigma, _S * sigma**2 / 2).error for sigma in sigmas])
    for place in (0, 2):
        text = f"the radius σΔ/2 meets Theorem 42, here at σ = {sigmas[place]:g}"
        yield printed(at_most("Algorithm 5", text, mean(as_printed[place]), bound))
    errors, plain = np.array([each.error for each in studies]), _plain_last_steps(arms(1), runs)
    text = "With the radius Δ, at σ = 0.1, 1 and 5, E err is that of a NumPy loop"
    yield equal("Algorithm 5", text, mean(errors, standard_error(plain)), plain.mean())

    level, wide = math.log(drawn / _DELTA), 1000
    text = "the proof's step P(χ² > d + √(8dℓ) ∧ 8ℓ) ≤ exp(−ℓ), here at d = 1000"
    tail = special.chdtrc(wide, wide + min(math.sqrt(8 * wide * level), 8 * level))
    yield printed(at_most("Theorem 42", text, tail, math.exp(-level)))
    least = theory.representatives_separation(_ARMS, _DIM, _DELTA, _GROUPS) ** 2
    stated = 4 * (_DIM + 2 * math.sqrt(_DIM * level) + 2 * level) / (_ARMS // drawn)
    yield at_least("Theorem 42", "Its condition, s² ≥ 4(d + 2√(dℓ) + 2ℓ)/T", _S**2, least, stated)
    stated = 2 * _DELTA + class_error_bound(_S, _ARMS // _GROUPS, _DIM, _GROUPS)
    yield at_most("Theorem 42", "E err ≤ 2δ + U_K", mean(errors), bound, stated)
    points = {"radius Δ": mean(errors), "radius σΔ/2, as printed": mean(as_printed)}
    title = "The printed radius depends on the unit"
    yield Chart(title, "σ", "E err", sigmas, points, bounds={"Theorem 42": bound})


@check(
    "Clustering at a fixed confidence",
    "n = 12 arms in two groups of 9 and 3, d = 3 and δ = 0.05, at s from 0.5 to 2.",
)
def fewest_pulls(effort: int) -> Findings:
    item, sizes, delta, s = "Yang, Zhong and Tan", [9, 3], 0.05, np.array([0.5, 1.0, 2.0])
    every = [clustering.GaussianArms.simplex(12, 2, 3, each, weights=sizes) for each in s]
    studies = [_study(arms, clustering.Certified(2, delta), 64 * effort) for arms in every]
    bounds = np.array([each.lower_bound for each in studies])
    divergence, w = (1 - 2 * delta) * math.log(1 / delta - 1), np.linspace(0, 1, 10**6)[1:-1]
    stated = 2 * np.maximum(9 / w + 1 / (1 - w), 3 / (1 - w) + 1 / w).min() / (2 * s) ** 2
    pulls = mean([each.pulls_used for each in studies])
    text = "Certified makes at least T* kl(δ, 1 − δ) pulls on average"
    yield at_least(item, text, pulls, bounds, stated * divergence)
    equidistant = clustering.GaussianArms.simplex(300, 5, 4, 0.5).centers
    bound = theory.clustering_lower_bound(equidistant, [60] * 5, delta) / divergence
    yield equal(item, "For K equal groups, T* = σ²(n + K)/(2Δ²)", round(bound, 5), 305 / 0.5)
    title = "The pulls of Certified, and the fewest possible"
    yield Chart(title, "s", "pulls", s, {"Certified": pulls}, bounds={"lower bound": bounds})


CHECKS = (symmetric_pair, posterior, representatives)
