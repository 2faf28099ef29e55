"""The error tables of docs/clustering.md, none of which depends on the machine's speed.

Name the parts to run: balanced, many, hard, fresh, certified, or real (followed by the folder of
the files).
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import timing

from jaxbandit import clustering, theory
from jaxbandit.clustering import (
    AdaptiveMargin,
    AdaptiveOracle,
    Certified,
    GaussianArms,
    Supervised,
    UniformKMeans,
)

RUNS = 128
# n, K, d, pulls an arm, separation, and the error of the NumPy prototype of AdaptiveMargin.
BALANCED = [
    (1000, 4, 20, 3, 1.1, 0.0180),
    (1000, 4, 20, 10, 0.6, 0.0151),
    (300, 3, 1000, 3, 1.1, None),
    (300, 3, 1000, 3, 1.3, None),
    (300, 3, 1000, 3, 1.5, 0.0085),
    (300, 3, 1000, 3, 1.7, None),
    (300, 3, 1000, 10, 0.82, 0.0073),
    (600, 10, 200, 3, 1.5, 0.0123),
    (600, 10, 200, 10, 0.82, 0.0113),
]
HARD = [  # at n=1000, K=4, d=20: the weights, pulls an arm, and separation
    ((70, 20, 7, 3), 3, 1.1),
    ((70, 20, 7, 3), 10, 0.6),
    ((91, 3, 3, 3), 3, 1.1),
    (None, 2, 0.5),
    (None, 3, 0.5),
    (None, 5, 0.5),
]


def compare(
    label: str, arms: clustering.Arms, pulls: int, runs: int = RUNS, *others: type
) -> float:
    budget = pulls * arms.n_arms
    procedures = {
        kind.__name__: kind(arms.n_groups, budget) for kind in (AdaptiveMargin, UniformKMeans)
    }
    procedures |= {kind.__name__: kind(budget) for kind in others}
    result = clustering.simulate(arms, procedures, runs)
    table, worst = result.summary()[["error", "se"]] * 100, 100 * result.error.values[0].max()
    cells = (f"{name} {error:.2f} ± {se:.2f}" for name, (error, se) in table.iterrows())
    print(f"{label}, T/n={pulls}: {', '.join(cells)}; the first's worst {worst:.1f}", flush=True)
    return table["error"].iloc[0] / 100


def with_yardsticks(n: int, k: int, dim: int, pulls: int, s: float, runs: int = RUNS) -> float:
    oracle = 100 * theory.simplex_bayes_risk(s * pulls**0.5, k)
    label = f"n={n}, K={k}, d={dim}, s={s} (KnownCenters {oracle:.2f})"
    arms = GaussianArms.simplex(n, k, dim, s)
    return compare(label, arms, pulls, runs, Supervised, AdaptiveOracle)


def balanced() -> None:
    for *setting, prototype in BALANCED:
        error = with_yardsticks(*setting)
        if prototype:
            timing.print_target("AdaptiveMargin / its prototype", error / prototype, most=1.3)


def many() -> None:
    error = with_yardsticks(1200, 40, 2000, 10, 1.5, runs=32)
    timing.print_target("AdaptiveMargin's error, in percent", 100 * error, most=10)
    with_yardsticks(1200, 40, 2000, 10, 1.35, runs=16)


def fresh(shapes: int = 20, seed: int = 1) -> None:
    """Shapes drawn at random, each at separations about the spectral threshold."""
    rng = np.random.default_rng(seed)
    for _ in range(shapes):
        k = round(np.exp(rng.uniform(np.log(2), np.log(30))))
        n = int(rng.integers(max(80, 10 * k), 500))
        dim = round(np.exp(rng.uniform(np.log(30), np.log(1500))))
        pulls, ratio = rng.choice([2, 3, 5, 10, 20]), rng.choice([1, 3, 10])
        print(f"n={n}, K={k}, d={dim}, T/n={pulls}, largest group {ratio} times the least")
        pair = {"adaptive": AdaptiveMargin(k, pulls * n), "even": UniformKMeans(k, pulls * n)}
        for factor in (0.7, 1.0, 1.3, 1.8, 2.5):
            s = factor * theory.spectral_threshold(n, k, dim, pulls)
            arms = GaussianArms.simplex(n, k, dim, s, weights=np.geomspace(1, ratio, k))
            result = clustering.simulate(arms, pair, runs=32)
            (ours, even), found = 100 * result.error.mean("run").values, result.compare(*pair)
            verdict = "WORSE" if found.low > 0 else "better" if found.high < 0 else "level"
            figures = f"{ours:5.1f} against {even:5.1f} (se {100 * found.se:.1f})"
            print(f"  {factor} times the threshold: {figures}, {verdict}", flush=True)


def hard() -> None:
    for weights, pulls, s in HARD:
        compare(
            f"weights {weights}, s={s}", GaussianArms.simplex(1000, 4, 20, s, 1, weights), pulls
        )


def certified() -> None:
    for n, k, dim, s, runs in [(1000, 4, 20, 0.6, 200), (300, 3, 1000, 0.82, 32)]:
        for delta in (0.1, 0.01):
            procedures = [
                Certified(k, delta, 1.0),
                Certified(k, delta, 1.0, even=True),
                Certified(k, delta),
            ]
            result = clustering.simulate(GaussianArms.simplex(n, k, dim, s), procedures, runs)
            failures, _, unaided = ((result.error > 0) | (result.status != 0)).sum("run").values
            ours, even, estimating = result.pulls_used.mean("run").values / n
            print(
                f"n={n}, K={k}, d={dim}, s={s}, delta={delta}: {failures} failures in {runs} runs"
            )
            print(f"  {ours:.1f} pulls an arm, and {even:.1f} if even")
            print(f"  with sigma=None: {unaided} failures, and {estimating:.1f} pulls an arm")
            timing.print_target("pulls / those of even sampling", ours / even, most=0.6)


def real(folder: str) -> None:
    warnings.simplefilter("ignore", UserWarning)
    for name, item, group, features in [
        ("japanese_vowels.csv", "utterance", "speaker", None),
        ("mice_protein.csv", "mouse", "Behavior", ["SOD1_N", "CaNA_N"]),
    ]:
        arms = clustering.from_table(Path(folder, name), item=item, group=group, features=features)
        for pulls in (2, 3, 5, 20):
            compare(name, arms, pulls, runs=256)


PARTS = {part.__name__: part for part in (balanced, many, hard, fresh, certified)}

if __name__ == "__main__":
    words = iter(sys.argv[1:] or list(PARTS))
    for word in words:
        if word == "real":
            real(next(words))
        else:
            PARTS[word]()
