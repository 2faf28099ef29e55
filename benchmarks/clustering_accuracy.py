"""The error tables of docs/clustering.md, none of which depends on the machine's speed.

Name the parts to run: balanced, hard, certified, or real (followed by the folder of the files).
"""

import sys
import warnings
from pathlib import Path

import timing

from jaxbandit import clustering, theory
from jaxbandit.clustering import AdaptiveMargin, Certified, GaussianArms, UniformKMeans

RUNS = 128
# n, K, d, pulls an arm, separation, and the error of the NumPy prototype of AdaptiveMargin.
BALANCED = [
    (1000, 4, 20, 3, 1.1, 0.0180),
    (1000, 4, 20, 10, 0.6, 0.0151),
    (300, 3, 1000, 3, 1.5, 0.0085),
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


def compare(label: str, arms: clustering.Arms, pulls: int, runs: int = RUNS) -> float:
    options = arms.n_groups, pulls * arms.n_arms
    result = clustering.simulate(arms, [AdaptiveMargin(*options), UniformKMeans(*options)], runs)
    table, worst = result.summary()[["error", "se"]] * 100, 100 * result.error.values[0].max()
    adaptive, even = (f"{error:.2f} ± {se:.2f}" for error, se in table.to_numpy())
    print(
        f"{label}, T/n={pulls}: adaptive {adaptive} (worst {worst:.1f}), k-means {even}", flush=True
    )
    return table["error"].iloc[0] / 100


def balanced() -> None:
    for n, k, dim, pulls, s, prototype in BALANCED:
        oracle = 100 * theory.simplex_bayes_risk(s * pulls**0.5, k)
        label = f"n={n}, K={k}, d={dim}, s={s} (oracle {oracle:.2f})"
        error = compare(label, GaussianArms.simplex(n, k, dim, s), pulls)
        timing.print_target("AdaptiveMargin / its prototype", error / prototype, most=1.3)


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


if __name__ == "__main__":
    words = iter(sys.argv[1:] or ["balanced", "hard", "certified"])
    for word in words:
        if word == "real":
            real(next(words))
        else:
            {"balanced": balanced, "hard": hard, "certified": certified}[word]()
