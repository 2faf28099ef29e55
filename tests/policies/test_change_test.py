import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbandit as jb
from jaxbandit.policies._restarting import Hull
from tests.policies.forgetting import likelihood_ratio
from tests.policies.table import CASES, first_departure


@jax.jit
def statistics(sums):
    def step(hull, point):
        return hull.with_split(*point), hull.statistic(*point)

    sizes = jnp.arange(1.0, len(sums) + 1)
    return jax.lax.scan(step, Hull.empty((), "f4"), (sizes, sums))[1]


def test_the_statistic_after_fifty_zeros():
    found = statistics(np.repeat([0.0, 1.0], [50, 4]).cumsum())
    assert found[-2:].tolist() == pytest.approx([11.528, 14.259], abs=1e-3)


@given(st.integers(0, 2**32), st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_the_hull_loses_no_split(seed, before, after, are_coins):
    rng, means = np.random.default_rng(seed), np.repeat([before, after], 1000)
    x = rng.binomial(1 if are_coins else 8, means) / (1 if are_coins else 8)
    found = statistics(x.cumsum())
    for n in (2, 77, 1003, 2000):
        assert found[n - 1] == pytest.approx(likelihood_ratio(x[:n]), rel=1e-4, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("SlidingWindowUCB", jb.policies.SlidingWindowUCB(33)),
        ("DiscountedUCB", jb.policies.DiscountedUCB(0.97, 0.11)),
        ("MonitoredUCB", jb.policies.MonitoredUCB(16, 99, 0.2)),
        ("GLRKLUCB", jb.policies.GLRKLUCB(0.05, 0.1, every=2)),
    ],
)
@pytest.mark.thorough(unless=r"wrong0")
def test_the_rules_see_a_wrong_constant(name, wrong):
    pulls = jb.replay(CASES[name].bandit, wrong, horizon=400, run=3)
    assert first_departure(CASES[name].allowed, pulls.arm, pulls.reward, 3) is not None
