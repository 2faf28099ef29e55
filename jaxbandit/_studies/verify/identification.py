"""Best-arm identification: what no rule can beat, and the errors that a rule promises."""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special, stats

from jaxbandit import bandits, identification, theory
from jaxbandit._studies.verify.rows import (
    Chart,
    Findings,
    at_least,
    at_most,
    check,
    equal,
    mean,
    share,
)
from jaxbandit.identification import IdentificationResult, Procedure

_MEANS = np.array([0.7, 0.3, 0.3])
_GAP, _DELTAS = 0.4, np.array([0.1, 1e-2, 1e-4, 1e-8, 1e-16])
_NEAR_TIE, _NEAR_TIE_CAP = (0.500001, 0.5), 1000


def _study(
    bandit: bandits.Bandit, procedures: Mapping[str, Procedure], runs: int, cap: int | None = None
) -> IdentificationResult:
    return identification.simulate(bandit, procedures, runs, cap=cap, shuffle=True, progress=False)


@check(
    "The fewest pulls that find the best arm",
    "Gaussian arms with means (0.7, 0.3, 0.3) and σ = ½, and δ from 0.1 to 10⁻¹⁶ "
    "(Garivier and Kaufmann, 2016).",
)
def lower_bound(effort: int) -> Findings:
    time, weights = theory.characteristic_time(_MEANS, "gaussian", 0.5)
    text = "With equal gaps, T* = 2σ²(1 + √(K − 1))²/Δ², and w*₁ = 1/(1 + √(K − 1))"
    stated = (1 + math.sqrt(2)) ** 2 / (2 * _GAP**2)
    yield equal("T*", text, [time, weights[0]], [stated, 1 / (1 + math.sqrt(2))], 1e-6)
    tracking = {f"{d}": identification.TrackAndStop(d, "gaussian", 0.5) for d in _DELTAS}
    pulls = mean(_study(bandits.Gaussian(_MEANS, 0.5), tracking, 256 * effort).pulls_used.values)
    bounds = [theory.identification_lower_bound(time, delta) for delta in _DELTAS]
    divergences = special.rel_entr(_DELTAS, 1 - _DELTAS) + special.rel_entr(1 - _DELTAS, _DELTAS)
    text = "Track-and-Stop, like any rule that keeps δ, has E τ ≥ T* kl(δ, 1 − δ)"
    yield at_least("Lower bound", text, pulls, bounds, stated * divergences)
    yield Chart(
        "The gap narrows as δ falls",
        "log(1/δ)",
        "mean pulls",
        -np.log(_DELTAS),
        {"Track-and-Stop": pulls},
        bounds={"T* kl(δ, 1 − δ)": bounds},
    )


@check(
    "Stopping at a fixed confidence",
    f"Two Bernoulli arms {_NEAR_TIE}, pulled in turn up to {_NEAR_TIE_CAP:,} times in all, with "
    "δ = 0.1. A near-tie is where a threshold errs the most.",
)
def near_tie(effort: int) -> Findings:
    thresholds = {
        "mixture": lambda t: math.log(2 * t / 0.1),
        "heuristic": lambda t: math.log((1 + math.log(t)) / 0.1),
    }
    rules = {
        name: identification.RoundRobin(0.1, stopping=name)
        for name in (*thresholds, "kaufmann-koolen")
    }
    study = _study(bandits.Bernoulli(_NEAR_TIE), rules, 2048 * effort, _NEAR_TIE_CAP)
    for name in ("mixture", "kaufmann-koolen"):
        wrong = share(study.correct.sel(procedure=name).values == 0)
        yield at_most("δ-correctness", f"With the {name} threshold, P(wrong) ≤ δ", wrong, 0.1)
    for name, threshold in thresholds.items():
        stopped = share(study.status.sel(procedure=name).values == 0)
        law = _chance_of_stopping([threshold(t) for t in range(2, _NEAR_TIE_CAP + 1)])
        unproved = ", which has no proof," * (name == "heuristic")
        text = f"The {name} threshold{unproved} stops as often as its exact law says"
        yield equal("Stopping rule", text, stopped, law)


def _chance_of_stopping(thresholds: list[float]) -> float:
    """For two fair coins tossed in turn, by the joint law of their heads, from the second toss."""
    law = np.array([[0.5, 0.5]])
    for threshold in thresholds:
        law = (np.pad(law, ((0, 1), (0, 0))) + np.pad(law, ((1, 0), (0, 0)))).T / 2
        rows, columns = law.shape
        pooled = _log_likelihoods(rows + columns - 2)
        # Row i of this view is pooled[i:i + columns]: the two coins' heads, added.
        pooled = np.lib.stride_tricks.sliding_window_view(pooled, columns)
        evidence = _log_likelihoods(rows - 1)[:, None] + _log_likelihoods(columns - 1) - pooled
        law[evidence > threshold] = 0
    return 1 - law.sum()


def _log_likelihoods(tosses: int) -> np.ndarray:
    """At its maximum, for 0, 1, ... heads."""
    heads = np.arange(tosses + 1)
    return special.xlogy(heads, heads / tosses) + special.xlogy(heads, heads / tosses)[::-1]


@check(
    "Errors on a fixed budget",
    "Bernoulli arms with means (0.7, 0.3, 0.3), or the first two of them (Audibert, Bubeck and "
    "Munos, 2010).",
)
def fixed_budget(effort: int) -> Findings:
    rules = {
        "rejects": identification.SuccessiveRejects(103),
        "ucbe": identification.UCBE(4000, 148.0),
    }
    wrong = _study(bandits.Bernoulli(_MEANS), rules, 512 * effort).correct.values == 0
    bound = theory.successive_rejects_bound(_MEANS, 103)
    text = "P(wrong) ≤ ½K(K − 1) exp(−(n − K)/(ℓH₂)), at n = 103"
    yield at_most("Successive Rejects", text, share(wrong[0]), bound, 3 * math.exp(-25 * _GAP**2))
    bound = theory.ucbe_bound(_MEANS, 4000, 148.0)
    text = "P(wrong) ≤ 2nK exp(−2α/25), at n = 4000 and α = 148"
    yield at_most("UCB-E", text, share(wrong[1]), bound, 24_000 * math.exp(-11.84))

    rules = {"rejects": identification.SuccessiveRejects(12)}
    wrong = _study(bandits.Bernoulli(_MEANS[:2]), rules, 8192 * effort).correct.values == 0
    # Each arm has 5 pulls. The best one's wins and the other's losses add up to a binomial.
    law = stats.binom.cdf(4, 10, 0.7) + stats.binom.pmf(5, 10, 0.7) / 2
    text = "On two arms, at n = 12, it errs as often as its exact law says"
    yield equal("Successive Rejects", text, share(wrong[0]), law)


CHECKS = (lower_bound, near_tie, fixed_budget)
