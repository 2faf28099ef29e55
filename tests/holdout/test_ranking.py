"""The paired intervals, the tied set, the metrics, and signs of a miscoded table."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from sklearn import metrics

from jaxbandit import holdout
from tests.support import shared_data

TRIES, DELTA = 600, 0.1


def coins(rng, n, risks):
    """Models that mostly err on the same examples."""
    shared = np.where(
        rng.random((n, len(risks))) < 0.7, rng.random((n, 1)), rng.random((n, len(risks)))
    )
    return holdout.select(shared < risks)


def skewed(rng, n, risks):
    errors = (rng.normal(size=(n, 1)) + rng.normal(size=(n, len(risks)))) * np.sqrt(
        np.divide(risks, 2)
    )
    return holdout.select_from_predictions(errors, np.zeros(n), metric="squared-error")


def balanced(rng, n, risks):
    labels = np.arange(n) % 20 == 0
    chances = np.where(labels[:, None], 1.8, 0.2) * risks
    predictions = labels[:, None] ^ (rng.random(chances.shape) < chances)
    return holdout.select_from_predictions(predictions, labels, metric="balanced accuracy")


@pytest.mark.filterwarnings("ignore:The choice")
@pytest.mark.thorough(unless=r"^(coins|skewed)-40-risks1")
@pytest.mark.parametrize(
    "risks", [[0.2, 0.2], [0.2, 0.2, 0.2, 0.25, 0.4], [0.01, 0.03], [0.3] * 12]
)
@pytest.mark.parametrize(
    ("draw", "n"),
    [(coins, 8), (coins, 40), (coins, 2000), (skewed, 40), (skewed, 2000), (balanced, 400)],
)
def test_the_intervals_cover_and_the_best_is_among_the_tied(draw, n, risks):
    rng, distances, missed, lost = np.random.default_rng(0), np.subtract(risks, min(risks)), 0, 0
    for _ in range(TRIES):
        ranking = draw(rng, n, risks).ranking(DELTA).sort_index()
        missed += ((distances < ranking.low) | (distances > ranking.high)).any()
        lost += not ranking.tied[0]
    assert stats.binomtest(max(missed, lost), TRIES, DELTA, "greater").pvalue > 1e-3


def test_for_two_models_the_interval_is_no_wider_than_the_paired_t_interval():
    scores = np.random.default_rng(0).normal([5, 5.3], 1, (5000, 2))
    row = holdout.select(scores, scores=True, range=None).ranking().loc[0]
    wanted = stats.ttest_rel(scores[:, 1], scores[:, 0]).confidence_interval()
    assert (row.low, row.high) == pytest.approx(wanted, abs=3e-4)


@given(st.integers(0, 40), st.integers(1, 40), st.integers(0, 30))
def test_two_models_with_0_1_losses_get_the_exact_test(first, second, alike):
    choice = holdout.select([[0, 1]] * first + [[1, 0]] * second + [[1, 1]] * alike)
    wanted = stats.binomtest(first, first + second).pvalue
    assert choice.paired_test == pytest.approx((max(first, second), min(first, second), wanted))
    assert (len(choice.tied()) == 1) == (wanted <= 0.05)


@given(arrays(float, st.tuples(st.integers(1, 30), st.integers(1, 5)), elements=st.integers(1, 10)))
def test_scores_mirror_losses_on_any_scale(scores):
    as_scores = holdout.select(scores + 0.0, scores=True, range=(0, 16))
    as_losses = holdout.select(1 - scores / 16)
    if not as_scores.doubts:
        ours, theirs = as_scores.ranking(), as_losses.ranking()
        assert ours.tied.iloc[0]
        assert ((ours.low <= ours.behind + 1e-9) & (ours.behind <= ours.high + 1e-9)).all()
        assert ours.high.sort_index().tolist() == pytest.approx(16 * theirs.high.sort_index())
        assert as_scores.paired_excess_bound() == pytest.approx(
            16 * as_losses.paired_excess_bound()
        )


def test_the_examples_said_to_be_needed_have_their_power():
    seen = [[0, 1]] * 14 + [[1, 0]] * 8 + [[0, 0]] * 178
    total = 200 + int(holdout.select(seen).ranking().more_examples[1])
    wins, losses, _ = np.random.default_rng(0).multinomial(total, [0.07, 0.04, 0.89], 4000).T
    power = np.mean(2 * stats.binom.cdf(losses, wins + losses, 0.5) <= 0.05)
    assert power == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    ("metric", "theirs", "kind"),
    [
        ("accuracy", metrics.accuracy_score, "classes"),
        ("balanced_accuracy", metrics.balanced_accuracy_score, "classes"),
        ("Brier", metrics.brier_score_loss, "chances"),
        ("log loss", metrics.log_loss, "chances"),
        ("mae", metrics.mean_absolute_error, "amounts"),
        ("squared-error", metrics.mean_squared_error, "amounts"),
    ],
)
def test_each_metric_is_scikit_learns(metric, theirs, kind):
    rng = np.random.default_rng(0)
    labels = rng.choice(
        2 if kind == "chances" else 3, 300, p=[0.8, 0.2] if kind == "chances" else [0.7, 0.2, 0.1]
    )
    noisy = labels[:, None] + rng.normal(0, [0.9, 0.3], (300, 2))
    predictions = {
        "classes": noisy.round().clip(0, 2),
        "chances": stats.norm.cdf(2 * noisy - 1),
        "amounts": noisy,
    }[kind]
    choice = holdout.select_from_predictions(predictions, labels, metric=metric)
    assert choice.means == pytest.approx([theirs(labels, column) for column in predictions.T])
    assert choice.tied() == [1]
    assert choice.has_excess_bounds == (metric in ("accuracy", "Brier"))


@given(st.integers(0, 1000), st.integers(2, 9))
def test_copies_of_the_examples_in_groups_add_nothing(seed, copies):
    losses = np.random.default_rng(seed).random((400, 3)) ** [1, 1.1, 1.2]
    plain = holdout.select(losses)
    grouped = holdout.select(losses.repeat(copies, axis=0), groups=np.arange(400).repeat(copies))
    ours, theirs = grouped.ranking(), plain.ranking()
    assert np.allclose(ours[["mean", "low", "high"]], theirs[["mean", "low", "high"]], atol=1e-4)
    assert (grouped.n_groups, grouped.excess_bound()) == (400, plain.excess_bound())
    totals = ours.more_examples / copies + 400, theirs.more_examples + 400
    assert totals[0].tolist() == pytest.approx(totals[1].tolist(), rel=0.01, nan_ok=True)


def test_the_forecasts_grouped_by_state():
    rows = pd.read_csv(shared_data("forecasts_2018.csv"))
    chances = rows.pivot(index="race", columns="version", values="Democrat_WinProbability")
    won, states = rows.groupby("race").Democrat_Won.first(), chances.index.str[:2]
    choice = holdout.select_from_predictions(
        chances.assign(state=states), won, metric="brier", groups="state"
    )
    assert choice.means.tolist() == pytest.approx([0.031740, 0.028399, 0.036109], abs=1e-6)
    gaps = (chances.lite - won) ** 2 - (chances.deluxe - won) ** 2
    error = np.linalg.norm((gaps - gaps.mean()).groupby(states).sum()) / len(gaps)
    row = choice.ranking().loc["lite"]
    assert (
        2.24 < (row.high - gaps.mean()) / error < 3
    )  # Bonferroni's z, and a margin for few states
    assert (choice.n_groups, choice.has_excess_bounds) == (50, False)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([1, 2], "one group for each"),
        ([1, None, 2], "example 1"),
        ([7] * 3, "one group"),
        ("g", "no names"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises(ValueError, match=message):
        holdout.select(np.eye(3), groups=groups)


def miscoded():
    rng = np.random.default_rng(0)
    right, amounts = rng.random((500, 2)) < [0.3, 0.9], rng.poisson(20, 500) * (np.arange(500) % 2)
    near = {"good": amounts + rng.choice([-1, 1], 500), "zero": 0 * amounts}
    yield "named as a score", lambda: holdout.select(pd.DataFrame(right, columns=["aAcc", "b"]))
    yield (
        "named as a loss",
        lambda: holdout.select({"a_loss": right[:, 0], "b": right[:, 1]}, scores=True),
    )
    yield "look like amounts", lambda: holdout.select_from_predictions(near, amounts)
    yield (
        "numbers",
        lambda: holdout.select({"n": range(500), "b": amounts}, scores=True, range=None),
    )
    yield (
        "no label's class",
        lambda: holdout.select_from_predictions(
            {"a": ["X"] * 50 + ["y"] * 50, "b": list("xy") * 50}, list("xy") * 50
        ),
    )
    yield (
        "probability of 1",
        lambda: holdout.select_from_predictions(0.9 - 0.8 * right, right[:, 0], metric="brier"),
    )


@pytest.mark.parametrize(("message", "choose"), list(miscoded()))
def test_a_doubt_rules_no_rival_out(message, choose):
    with warnings.catch_warnings(record=True, action="always") as seen:
        choice = choose()
    assert message in str(seen[0].message)
    assert len(choice.tied()) == 2
    assert choice.paired_excess_bound() >= 1


def test_many_classes_are_not_taken_for_amounts():
    rng = np.random.default_rng(0)
    labels = rng.integers(100, size=5000)
    guesses = np.where(
        rng.random((5000, 2)) < [0.5, 0.7], labels[:, None], rng.integers(100, size=(5000, 2))
    )
    assert holdout.select_from_predictions(guesses, labels).tied() == [1]
