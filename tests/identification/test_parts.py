"""The evidence, the thresholds, the ranking, and procedures of a user's own."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.scipy.special import xlogy

import jaxbandit as jb
from jaxbandit import identification as ident
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.drivers import play, scanned
from jaxbandit._engine.drivers.play import DRIVERS
from jaxbandit._protocol.stats import at_time, blank_stats
from jaxbandit.identification import _evidence
from jaxbandit.identification._procedure import highest
from jaxbandit.policies import argmax
from tests.identification.table import EASY, H, evidence, simulate

ARM = st.tuples(st.floats(0, 6), st.floats(0, 1) | st.sampled_from([0, 1, 0.5, 1e-3]))


@functools.partial(jax.jit, static_argnums=0)
def evidence_in_float32(epsilon, counts, wins):
    arms = _evidence.Estimates(counts, wins / counts, (counts - wins) / counts)
    high, low = arms.at(0), arms.at(slice(1, 2))
    return _evidence.evidence(high, low, ident.TopTwo(epsilon=epsilon)._meeting(high, low))[0]


@pytest.mark.parametrize("epsilon", [0.0, 0.003, 0.2])
@settings(max_examples=150)
@given(first=ARM, second=ARM, is_close=st.booleans())
@pytest.mark.thorough
def test_the_evidence_keeps_its_digits_in_float32(epsilon, first, second, is_close):
    counts = np.round(10 ** np.array([first[0], second[0]]))
    rates = np.array([first[1], first[1] * (1 - second[1] / 100) if is_close else second[1]])
    wins = np.round(counts * rates)
    exact = evidence(counts, wins / counts, 0, 1, epsilon)
    found = evidence_in_float32(epsilon, *np.float32([counts, wins]))
    assert exact * (0.995 if epsilon else 0.9999) - 2e-3 <= found <= exact * 1.0001 + 2e-3


def test_the_compiled_evidence_is_right_at_every_step():
    """Small counts give ratios such as 3/2, where the logarithm changes its exponent."""

    class Watched(ident.RoundRobin):
        def stop(self, stats, key):
            def fit(n, wins):
                return xlogy(wins, wins / n) + xlogy(n - wins, 1 - wins / n)

            n, wins = stats.counts, stats.sums
            plain = fit(n, wins).sum() - fit(n.sum(), wins.sum())
            return ~(jnp.abs(self.evidence(stats, argmax(stats.means, key)).min() - plain) < 1e-3)

    result = simulate(jb.bandits.Bernoulli([0.51, 0.5]), Watched(), 4096, cap=300)
    assert (result.status == ident.Status.CAPPED).all()
    assert result.guarantee == "unproved"


@pytest.mark.parametrize(
    ("stopping", "family", "value"),
    [
        ("heuristic", "bernoulli", 4.53),
        ("mixture", "bernoulli", 12.39),
        ("mixture", "gaussian", 10.32),
        ("kaufmann-koolen", "bernoulli", 33.66),
        ("kaufmann-koolen", "gaussian", 16.33),
    ],
)
def test_each_threshold_on_four_arms_of_a_thousand_pulls(stopping, family, value):
    stats = at_time(blank_stats(4, 10**6, np.dtype("f4")), jnp.int32(4000))
    found = ident.TopTwo(0.1, family, stopping=stopping).required_evidence(stats, 1000.0, 1000.0)
    assert found == pytest.approx(value, abs=0.006)


def test_the_calibration_functions():
    found = [f(x) for f in (_evidence.calibration, _evidence.gaussian_calibration) for x in (1, 5)]
    assert found == pytest.approx([9.10452, 15.19140, 2.50709, 6.75732], abs=2e-5)


@pytest.mark.parametrize("n_arms", [6, 70])
@given(data=st.data())
def test_the_highest_are_as_many_as_asked_and_no_lower_than_the_rest(n_arms, data):
    values = np.float32(data.draw(st.lists(st.integers(0, 3), min_size=n_arms, max_size=n_arms)))
    count = data.draw(st.integers(1, n_arms - 1))
    chosen = np.asarray(jax.jit(highest)(values, count, jax.random.key(count)))
    assert chosen.sum() == count
    assert values[chosen].min() >= values[~chosen].max()


def test_a_sampling_rule_of_ones_own_keeps_the_proof():
    class Fewest(ident.FixedConfidence):
        def sample(self, stats, key):
            return jnp.argmin(stats.counts)

    bandit = jb.bandits.Bernoulli(EASY)
    own, built_in = (simulate(bandit, kind(0.1), 200) for kind in (Fewest, ident.RoundRobin))
    assert own.guarantee == "proved"
    assert np.array_equal(own.pulls_used, built_in.pulls_used)


@pytest.mark.thorough(unless=r"stop")
@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        ("sample", lambda stats, key: argmax(stats.means * jnp.nan, key), "out of range"),
        ("stop", lambda stats, key: stats.means > 0, "one boolean"),
        ("recommend", lambda stats, key: jnp.int32(7), "recommend must return"),
    ],
)
def test_a_faulty_part_is_named(part, value, message):
    faulty = type("Faulty", (ident.EvenBudget,), {part: lambda self, *given: value(*given)})
    with pytest.raises((ValueError, TypeError), match=message):
        simulate(jb.bandits.Bernoulli(EASY), faulty(20), 8)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "procedure",
    [ident.RoundRobin(**H), ident.TopTwo(**H), ident.SuccessiveRejects(100)],
    ids=lambda procedure: type(procedure).__name__,
)
def test_a_gpus_driver_gives_the_same_runs(procedure, monkeypatch):
    bandit = jb.bandits.Bernoulli(EASY)
    on_cpu = simulate(bandit, procedure, 300, shuffle=True)
    monkeypatch.setattr(play, "runs_on_cpu", lambda: False)
    monkeypatch.setattr(play, "_trusted", {})
    rolled = functools.partial(scanned.advance.__wrapped__, unroll=1)
    monkeypatch.setitem(DRIVERS, "scanned", compiled(rolled, static_argnames="attempts"))
    other = simulate(bandit, procedure, 300, shuffle=True)
    assert (on_cpu.driver, other.driver) == ("blocks", "scanned")
    # A last bit may round another way, and so settle a tie between two challengers.
    assert (on_cpu.pulls_used == other.pulls_used).mean() > 0.85
    assert (on_cpu.answer == other.answer).mean() > 0.95
