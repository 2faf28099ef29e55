import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxbandit import holdout
from jaxbandit.holdout._race import _Field


def coin_losses(risks, size, seed=0):
    return np.random.default_rng(seed).random((size, len(risks))) < risks


@pytest.mark.parametrize("seed", range(3))
def test_forty_candidates_need_under_a_tenth_of_the_losses(seed):
    losses = coin_losses(np.linspace(0.5, 0.1, 40), 50_000, seed)
    outcome = holdout.race(losses, seed=seed)
    assert outcome.best == 39
    assert outcome.evaluations < 0.1 * losses.size


def opposite_leaders():
    """They disagree on every example, and differ by two in all."""
    first = np.arange(1000) < 499
    return np.stack([~first, first], axis=1)


def rare_large_differences():
    """The best loses a little nearly always, so early variances say that it is safe to drop."""
    rare = np.arange(1000) < 31
    return np.stack([rare, 0.03 + 0 * rare], axis=1)


@pytest.mark.parametrize(
    "losses",
    [opposite_leaders(), rare_large_differences(), coin_losses([0.3, 0.3, 0.301, 0.5], 1000)],
)
@pytest.mark.thorough
def test_close_leaders_are_missed_no_more_often_than_delta(losses):
    best = losses.mean(axis=0).argmin()
    assert np.mean([holdout.race(losses, 0.2, seed).best != best for seed in range(200)]) <= 0.2


def test_the_truly_best_survives_fresh_samples():
    outcomes = [holdout.race(coin_losses([0.3, 0.301], 1000, seed), 0.2) for seed in range(200)]
    assert np.mean([0 not in outcome.survivors for outcome in outcomes]) <= 0.2


def test_the_drop_comes_when_the_documented_rule_says():
    size, delta = 10**6, 0.05
    field, bets = _Field(size, 3, delta), np.geomspace(0.9, 0.9 / np.sqrt(size), 16)
    for t in itertools.count(1):
        field.add(np.array([[0.1, 0.2, 0.1]]))
        field.drop_beaten()
        wealth = np.exp(bets * 0.1 * t - (-np.log(1 - bets) - bets) * 0.01 * t).mean()
        assert (1 in field.alive) == (wealth < 2 / delta)
        if 1 not in field.alive:
            break
    assert field.alive.tolist() == [0, 2]


def test_the_allowance_covers_drawing_without_replacement():
    losses, field = np.random.default_rng(0).random((90, 3)), _Field(100, 3, 0.05)
    for batch in np.split(losses, [7, 40]):
        field.add(batch)
    before = losses.cumsum(axis=0) - losses
    leads = (before[:, None, :] - before[:, :, None]).clip(min=0)
    needed = (leads / (100 - np.arange(90))[:, None, None]).sum(axis=0)
    assert needed.max() > 1
    assert np.all(field._allowance >= needed)


def test_a_function_is_asked_for_just_the_losses_counted():
    losses = coin_losses([0.4, 0.1, 0.15, 0.6], 5000)
    asked = np.zeros(losses.shape, int)

    def evaluate(candidates, examples):
        asked[np.ix_(examples, candidates)] += 1
        return losses[np.ix_(examples, candidates)]

    lazy = holdout.race(evaluate, seed=3, n_examples=5000, names="abcd")
    eager = holdout.race(pd.DataFrame(losses, columns=[*"abcd"]), seed=3)
    assert (lazy.best, lazy.survivors, asked.max()) == ("b", ["b"], 1)
    assert lazy.evaluations == eager.evaluations == asked.sum()
    np.testing.assert_array_equal(lazy.examples_read, asked.sum(axis=0))
    np.testing.assert_allclose(lazy.risks, (losses * asked).sum(axis=0) / asked.sum(axis=0))


def test_the_order_of_the_file_does_not_mislead():
    losses = np.repeat([[1, 0], [0, 1]], [1000, 3000], axis=0)
    assert holdout.race(losses).best == 0
    assert len({holdout.race(losses, seed=seed).evaluations for seed in range(8)}) > 1


@given(st.integers(1, 70), st.integers(1, 40), st.integers(0, 100))
def test_small_races_agree_with_select(size, count, seed):
    losses = coin_losses([0.5] * count, size, seed)
    assert holdout.race(losses, 1e-6, seed).best == holdout.select(losses).best


@pytest.mark.parametrize(
    ("evaluate", "message"),
    [
        (lambda c, e: np.zeros((len(c), len(e))), "a row for each example"),
        (lambda c, e: np.full((len(e), len(c)), np.nan), "NaN"),
        (lambda c, e: np.full((len(e), len(c)), 2), r"\[0, 1\]"),
    ],
)
def test_a_bad_function_is_refused(evaluate, message):
    with pytest.raises(ValueError, match=message):
        holdout.race(evaluate, n_examples=32, n_candidates=32)
    with pytest.raises(TypeError, match="n_examples"):
        holdout.race(evaluate)
