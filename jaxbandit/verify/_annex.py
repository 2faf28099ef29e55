"""The rest of Thuot's annex: codes, and mixtures of Gaussians."""

import itertools
import math

import numpy as np
from scipy import special

from jaxbandit import classification, theory
from jaxbandit._checks import Floats
from jaxbandit.verify._measured import share
from jaxbandit.verify._rows import (
    Findings,
    algebra,
    at_least,
    at_most,
    check,
    definition,
    equal,
    printed,
)


@check("Entropy and codes", "P = (0.45, 0.25, 0.15, 0.1, 0.05), and Q is uniform.")
def codes(effort: int) -> Findings:
    p, q = np.array([0.45, 0.25, 0.15, 0.1, 0.05]), np.full(5, 0.2)
    yield equal(
        "Definition 47", "The entropy is H = −Σ pᵢ log pᵢ", theory.entropy(p), -p @ np.log(p)
    )
    yield definition("Definition 48", "A code gives each symbol a binary word")
    begun = sum(a.startswith(b) for a, b in itertools.permutations(theory.huffman_code(p), 2))
    yield equal("Definition 49", "A prefix code: Huffman's words that begin another", begun, 0)
    lengths = np.array(list(itertools.product(range(1, 5), repeat=5)))
    least = (lengths[(0.5**lengths).sum(axis=1) <= 1] @ p).min()  # Kraft's inequality
    length, bits = theory.huffman_length(p), -p @ np.log2(p)
    yield equal(
        "Theorem 50", "Huffman's mean length is the least of all prefix codes", length, least
    )
    low, high = theory.huffman_length_bounds(p)
    yield at_least("Theorem 50", "It is ≥ H₂", length, low, bits)
    yield at_most("Theorem 50", "It is ≤ H₂ + 1", length, high, bits + 1)
    three = theory.huffman_length(np.full(3, 1 / 3))
    text = "a fixed length is optimal for a uniform law, here on 3 symbols"
    yield printed(at_least("Theorem 50", text, three, 2))
    yield equal("Theorem 50", "Remark: the best code for them has length 5/3", three, 5 / 3)
    extra, text = q @ np.log(q / p), "a source Q, coded for P, costs {} more"
    yield printed(equal("Theorem 50", text.format("D(P, Q)"), extra, theory.kl_discrete(p, q)))
    yield equal("Theorem 50", "Remark: " + text.format("D(Q, P)"), extra, theory.kl_discrete(q, p))


def _log_joint(x: Floats, centres: Floats, variances: Floats, weights: Floats) -> Floats:
    """log πₖ gₖ(x), of shape (points, K)."""
    squares, d = ((x[:, None] - centres) ** 2).sum(axis=2), x.shape[1]
    return np.log(weights) - squares / (2 * variances) - d / 2 * np.log(2 * np.pi * variances)


@check(
    "Mixtures",
    "Weights (0.8, 0.2), centres (±1, 0) and σ = (1, 1.5). The risks have σ = 1 in both classes.",
)
def mixtures(effort: int) -> Findings:
    from scipy import optimize

    weights, centres, sigmas = (
        np.array([0.8, 0.2]),
        np.array([[1.0, 0], [-1, 0]]),
        np.array([1, 1.5]),
    )
    mixture = classification.Mixture(centres, sigmas, weights)
    x, y = mixture.sample(200)
    joint, own = np.exp(_log_joint(x, centres, sigmas**2, weights)), (np.arange(len(y)), y)
    density = np.exp(mixture.log_density(x))
    yield equal("Lemma 51", "The density is Σ πₖ gₖ", density, joint.sum(axis=1))

    def risk(power: int) -> float:  # of the rule that maximises π^power × g
        shift = power * math.log(4) / 2
        return weights @ special.ndtr([-1 - shift, -1 + shift])

    yield printed(at_most("Lemma 52", "the largest π² g has the least risk", risk(2), risk(1)))
    level = classification.Mixture(centres, 1.0, weights)
    (points, labels), bayes = level.sample(200_000 * effort), classification.Bayes(level)
    errors = share(bayes.predict(bayes.fit(), points) != labels)
    yield equal("Lemma 52", "The Bayes rule takes the largest πg: its risk", errors, risk(1))
    posterior = mixture.posterior(x)
    yield equal("Lemma 52", "The posterior is πg/Σ πₖ gₖ", posterior, joint / density[:, None])

    likelihood = np.log(density * posterior[own]).sum()
    of_sums = sum(np.log(joint[y == k, k].sum()) for k in (0, 1))
    yield printed(equal("Lemma 53", "a product of sums, in logarithms", likelihood, of_sums))
    text = "The likelihood is Πₖ Πᵢ πₖ gₖ(Xᵢ), in logarithms"
    yield equal("Lemma 53", text, likelihood, np.log(joint[own]).sum())

    def loss(free: Floats) -> float:
        parts = free[:4].reshape(2, 2), np.exp(free[4:6]), special.softmax([free[6], 0])
        return -_log_joint(x, *parts)[own].sum()

    rule = classification.GaussianMLE()
    model = rule.fit(x, y)
    fitted = _log_joint(x, model.centers, model.variances, model.weights)
    text = "π̂, θ̂ and σ̂² reach the log-likelihood's numerical maximum"
    yield equal("Lemma 54", text, fitted[own].sum(), -optimize.minimize(loss, np.zeros(7)).fun)
    yield algebra("Lemma 54", "The printed rule has a further π, as in Lemma 52")
    differ = (rule.predict(model, x) != fitted.argmax(axis=1)).sum()
    yield equal("Lemma 54", "Points not given to the largest π̂ĝ, with no further π", differ, 0)


CHECKS = (codes, mixtures)
