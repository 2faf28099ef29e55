"""`Thompson.probabilities`, and the floor that `Floored` keeps."""

import jax
import numpy as np
import pytest
from scipy import integrate, stats

import jaxbandit as jb
from jaxbandit import policies as p
from jaxbandit._protocol.stats import from_totals
from tests.support import agrees

COUNTS, SUMS = np.array([3.0, 40, 10**6]), np.array([1.0, 14, 3 * 10**5])


def state(counts=COUNTS, sums=SUMS):
    return from_totals(*np.float32([counts, sums, 0 * sums]), np.float32(10**7), None)


def integrated(laws):
    """Over each arm's own quantiles."""
    u = stats.norm.cdf(np.linspace(-7, 7, 40_001))
    return [
        integrate.trapezoid(np.prod([x.cdf(law.ppf(u)) for x in laws if x is not law], axis=0), u)
        for law in laws
    ]


@pytest.mark.parametrize(
    ("policy", "law"),
    [
        (p.Thompson(), lambda n, s: stats.beta(1 + s, 1 + n - s)),
        (p.Thompson("poisson"), lambda n, s: stats.gamma(s + 0.5, scale=1 / n)),
        (p.Thompson("exponential"), lambda n, s: stats.invgamma(n, scale=s)),
        (p.Thompson("gaussian", 0.5), lambda n, s: stats.norm(s / n, 0.5 / n**0.5)),
    ],
    ids=["bernoulli", "poisson", "exponential", "gaussian"],
)
def test_thompsons_probabilities_in_float32(policy, law):
    expected = integrated(list(map(law, COUNTS, SUMS)))
    assert policy.probabilities(state()).tolist() == pytest.approx(expected, abs=2e-4)


def test_they_hold_under_a_users_trace_and_for_a_prior_with_a_long_tail():
    policy, counts = p.Thompson(prior=(0.05, 2)), np.array([10.0, 1000, 0])
    states = jax.tree.map(lambda x: x[None], state(counts, 0 * counts))
    found = jax.jit(jax.vmap(policy.probabilities))(states)[0]
    assert found.dtype == np.float32
    assert found.tolist() == pytest.approx(
        integrated([stats.beta(0.05, 2 + n) for n in counts]), abs=2e-4
    )
    assert p.Thompson("gaussian").probabilities(state(counts, counts)).tolist() == [0, 0, 1]


def test_a_floored_policy_pulls_as_its_probabilities_say():
    policy, keys = p.Floored(p.Thompson(), 0.1), jax.random.split(jax.random.key(0), 20_000)
    losing = state(sums=SUMS * [1, 1, 0])
    chances = np.asarray(policy.probabilities(losing))
    assert chances == pytest.approx(0.1 + 0.7 * p.Thompson().probabilities(losing))
    pulls = np.bincount(jax.jit(jax.vmap(policy.select, (None, 0)))(losing, keys)) / len(keys)
    assert agrees(pulls, chances, np.sqrt(chances * (1 - chances) / len(keys)))


def test_it_leaps_over_batches_and_pays_for_its_floor():
    bandit = jb.bandits.Bernoulli([0.6, 0.5, 0.2])
    result = jb.simulate(bandit, p.Floored(p.Greedy(), 0.05), 10**9, 64, batch=10**8, times=[])
    exact = 10**8 * (1 / 3 + 9 * 0.05) * bandit.gaps.sum()
    assert result.method.item() == "leap"
    assert agrees(result.regret.item(), exact, result.regret_se.item())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: p.Floored(p.Thompson(), 0.4).select(state(), jax.random.key(0)), "more than 1"),
        (lambda: jb.simulate(jb.bandits.Bernoulli([0, 0, 1]), p.Floored(p.UCB1(), 0.4), 9), "1/3"),
        (lambda: jb.tune(jb.bandits.Bernoulli([0, 1]), p.Floored(p.Softmax(), 0.1), 9), "sweep"),
        (lambda: p.Floored(p.Exp3(), 0.1), "its own chances"),
        (lambda: p.Floored(p.NonParametricThompson(), 0.1).probabilities(state()), "no formula"),
        (lambda: p.Thompson(prior=(1e-3, 1)).probabilities(state()), "at least 0.01"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(jb.InputError, match=message):
        call()
