"""Elimination on many arms, against the same procedures a step at a time."""

import jax
import numpy as np
import pytest

from jaxbandit import identification
from jaxbandit.bandits import Bernoulli, Custom, FromPrior, Gaussian
from jaxbandit.identification import SequentialHalving, SuccessiveRejects, _simulate
from tests.support import agrees

MEANS = np.linspace(0.3, 0.7, 33)


@pytest.mark.parametrize(
    ("bandit", "procedure"),
    [
        (Bernoulli(MEANS), SuccessiveRejects(300)),
        (Bernoulli(MEANS), SequentialHalving(600)),
        (Gaussian(MEANS, 0.3), SequentialHalving(20_000, keep=True)),
        (FromPrior(lambda key: jax.random.uniform(key, (33,))), SuccessiveRejects(33)),
    ],
    ids=["rejects", "halving", "long", "prior"],
)
@pytest.mark.thorough(unless="rejects")
def test_rounds_have_the_law_of_steps(bandit, procedure, monkeypatch):
    rounds = identification.simulate(bandit, procedure, 2048, shuffle=True).data
    monkeypatch.setattr(_simulate, "FEWEST_ARMS", 34)
    steps = identification.simulate(bandit, procedure, 2048, seed=1).data
    assert (rounds.driver.item(), steps.driver.item()) == ("rounds", "blocks")
    assert (rounds.pulls_used == steps.pulls_used).all()
    for name in ("pulls", "answer_rate"):
        error = np.hypot(rounds[f"{name}_se"], steps[f"{name}_se"])
        assert agrees(rounds[name], steps[name], error + 1e-3, 4.5)


def test_ties_are_fair_and_a_run_depends_on_no_other():
    result, fewer = (
        identification.simulate(Bernoulli(np.zeros(33)), SuccessiveRejects(200), runs, shuffle=True)
        for runs in (4096, 7)
    )
    assert agrees(result.answer_rate, 1 / 33, np.sqrt(32 / 33**2 / 4096))
    assert (result.answer[:, :7] == fewer.answer).all()


def test_a_reward_that_is_nan_is_reported():
    def sampler(key, arm):
        return jax.numpy.where(jax.random.uniform(key) < 1e-6, np.nan, 1.0)

    with pytest.raises(ValueError, match="NaN"):
        identification.simulate(Custom(sampler, np.ones(33)), SuccessiveRejects(10**5), 128)
