"""Thuot's section 1.4 and annex: tail bounds, codes, and mixtures of Gaussians."""

import itertools
import math

import numpy as np
from scipy import special

from jaxbandit import classification, theory
from jaxbandit._core.checks import Floats
from jaxbandit._studies.verify.rows import (
    Chart,
    Findings,
    algebra,
    at_least,
    at_most,
    check,
    definition,
    equal,
    printed,
    share,
)


@check("Subgaussian tails", "Gaussians with σ = 2, and variables in [0, 1].")
def subgaussian(effort: int) -> Findings:
    yield definition("Definition 7", "X is σ-subgaussian if E exp(λX) ≤ exp(λ²σ²/2) for all λ")
    epsilon = np.linspace(0.5, 4, 8)
    for item, text, n in (
        ("Lemma 8", "P(X ≥ ε) ≤ exp(−ε²/(2σ²))", 1),
        ("Corollary 9", "A mean of n = 10 draws has tails ≤ exp(−nε²/(2σ²))", 10),
    ):
        tail, stated = special.ndtr(-epsilon * math.sqrt(n) / 2), np.exp(-n * epsilon**2 / 8)
        yield at_most(item, text, tail, theory.subgaussian_tail_bound(epsilon, n, 2), stated)
    sigma, rates = theory.bounded_subgaussian_sigma(0, 1), np.linspace(1, 8, 8)
    text = "X in [a, b] is (b − a)/2-subgaussian: E exp(X), for X ≡ 1"
    yield printed(at_most("Lemma 10", text, math.e, math.exp(sigma**2 / 2)))
    text, bound = "X − EX is: E exp(λ(X − EX)), for a fair coin", np.exp((rates * sigma) ** 2 / 2)
    yield at_most("Lemma 10", text, np.cosh(rates / 2), bound, np.exp(rates**2 / 8))
    text = "So a mean of n = 100 coins has tails ≤ exp(−2nε²), here at ε = 0.1"
    bound = theory.bounded_mean_tail_bound(0.1, 100)
    yield at_most("Lemma 10", text, special.bdtrc(59, 100, 0.5), bound, math.exp(-2))


@check("Gaussian quadratic forms", "S and A are the identity, d = 1000 and x = 3.")
def quadratic_forms(effort: int) -> Findings:
    d, x, xs, identity = 1000, 3, np.arange(1, 33) / 4, np.eye(1000)
    level, bound = theory.chi_square_threshold(d, x), math.exp(-x)
    yield equal("Lemma 43", "The level is d + 2√(dx) + 2x", level, d + 2 * math.sqrt(d * x) + 2 * x)
    yield at_most("Lemma 43", "χ² reaches it with chance ≤ e⁻ˣ", special.chdtrc(d, level), bound)

    # One small matrix makes the operator norm the larger term.
    small, terms = np.diag([2.0, 1.0]), (math.sqrt(8 * x * d), 8 * x)
    text = "P(εᵀSε − tr S > √(8x) ‖S‖_F {} 8x ‖S‖_op) ≤ e⁻ˣ"
    yield printed(at_most("Lemma 44", text.format("∧"), special.chdtrc(d, d + min(terms)), bound))
    curve = theory.gaussian_quadratic_form_threshold(identity, xs)
    levels = [curve[xs == x][0], theory.gaussian_quadratic_form_threshold(small, x)]
    yield at_most("Lemma 44", text.format("∨"), special.chdtrc(d, d + levels[0]), bound)
    yield equal("Lemma 44", "The level is that maximum", levels, [max(terms), 16 * x])

    random, runs = np.random.default_rng(6), 100_000 * effort
    products = np.sqrt(random.chisquare(d, runs)) * random.standard_normal(runs)
    text, terms = "P(εᵀAε′ > 2√x ‖A‖_F {} 4x ‖A‖_op) ≤ e⁻ˣ", (2 * math.sqrt(x * d), 4 * x)
    yield printed(at_most("Corollary 45", text.format("∧"), share(products > min(terms)), bound))
    levels = [theory.gaussian_bilinear_form_threshold(each, x) for each in (identity, small)]
    yield at_most("Corollary 45", text.format("∨"), share(products > levels[0]), bound)
    yield equal("Corollary 45", "The level is that maximum", levels, [max(terms), 8 * x])

    tails = {
        "with ∨": special.chdtrc(d, d + curve),
        "with ∧, as printed": special.chdtrc(d, d + np.minimum(np.sqrt(8 * xs * d), 8 * xs)),
    }
    title = "Lemma 44 needs the maximum"
    yield Chart(title, "x", "tail", xs, {}, tails, {"exp(−x)": np.exp(-xs)}, "linear")


@check("Chernoff's bounds", "X is binomial, with 400 trials and mean μ = 20.")
def chernoff(effort: int) -> Findings:
    up, down = np.arange(5, 100, 5) / 20, np.arange(5, 20) / 20
    upper, lower = theory.chernoff_upper_tail_bound, theory.chernoff_lower_tail_bound
    text = "(1) P(X > (1 + δ)μ) ≤ (e^δ/(1 + δ)^(1 + δ))^μ"
    tail, stated = (
        special.bdtrc(20 + np.rint(20 * up), 400, 0.05),
        np.exp(up) / (1 + up) ** (1 + up),
    )
    yield at_most("Lemma 46", text, tail, upper(20, up), stated**20)
    yield algebra("Lemma 46", "(2) needs δ < 1, for (1 − δ)^(1 − δ) to be defined")
    text = "(2) P(X < (1 − δ)μ) ≤ (e^−δ/(1 − δ)^(1 − δ))^μ"
    tail = special.bdtr(19 - np.rint(20 * down), 400, 0.05)
    stated = (np.exp(-down) / (1 - down) ** (1 - down)) ** 20
    yield at_most("Lemma 46", text, tail, lower(20, down), stated)
    far = np.geomspace(1.01, 100, 200)
    rates = -np.log(upper(1, far)), -np.log(upper(1, far, simple=True))
    text = "(3) For δ > 1, the exponent of (1) is ≥ 0.7μδ log δ, here at μ = 1"
    yield at_least("Lemma 46", text, *rates, 0.7 * far * np.log(far))
    text, simple = "(4) Bound (2) is ≤ exp(−δ²μ/2)", lower(20, down, simple=True)
    yield at_most("Lemma 46", text, lower(20, down), simple, np.exp(-10 * down**2))


TAILS = (subgaussian, quadratic_forms, chernoff)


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
