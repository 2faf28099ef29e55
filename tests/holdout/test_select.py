import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxbandit import holdout


def test_an_array_gives_places_and_a_frame_gives_names():
    losses = np.array([[1, 0, 0], [1, 0.5, 0.25], [0, 0, 0.25]])
    plain, named = holdout.select(losses), holdout.select(pd.DataFrame(losses, columns=[*"abc"]))
    assert (plain.best, plain.index, named.best, named.index) == (1, 1, "b", 1)
    assert plain.risks.tolist() == named.risks.tolist() == [2 / 3, 1 / 6, 1 / 6]
    assert named.risks["a"] == 2 / 3


def test_narrow_types_are_summed_in_full():
    losses = np.full((100_000, 2), 0.25, np.float16)
    losses[7, 1] = 0
    assert holdout.select(losses).best == 1


@given(st.integers(2, 1000), st.floats(0.02, 0.9), st.floats(1e-6, 0.9))
def test_validation_size_is_the_least_that_is_enough(count, excess, delta):
    n = holdout.validation_size(count, excess, delta)
    assert (count - 1) * np.exp(-n * excess**2 / 2) <= delta
    assert (count - 1) * np.exp(-(n - 1) * excess**2 / 2) > delta


def test_bounds_worked_by_hand():
    losses = np.zeros((1000, 3))
    losses[:10, 1] = losses[:500, 2] = 1
    choice, level = holdout.select(losses), np.log(4 / 0.1)
    assert choice.excess_bound(0.1) == pytest.approx(np.sqrt(2 * np.log(20) / 1000))
    paired = np.sqrt(2 * losses[:, 1].var(ddof=1) * level / 1000) + 14 * level / 2997 - 0.01
    assert choice.paired_excess_bound(0.1) == pytest.approx(paired)
    assert holdout.select(losses[:, ::2]).paired_excess_bound() == 0
    assert holdout.select(losses[:, :1]).excess_bound() == 0
    assert holdout.select(losses[:1]).excess_bound() == 1


def test_bounds_cover_opposite_rules():
    """The hardest case. The worse rule wins one time in seven, and the bounds must allow for it."""
    errors = np.random.default_rng(0).random((400, 2000)) < 0.488
    choices = [holdout.select(np.stack([row, ~row], axis=1)) for row in errors]
    misled = [choice for choice in choices if choice.best == 1]
    assert len(misled) > 0.05 * len(choices)
    for bound in holdout.Selection.excess_bound, holdout.Selection.paired_excess_bound:
        assert sum(bound(choice, 0.05) < 0.024 for choice in misled) <= 0.05 * len(choices)


@pytest.mark.parametrize("entry", [holdout.select, holdout.race, holdout.Resampled])
@pytest.mark.parametrize(
    ("losses", "message"),
    [
        ([[0, 1], [np.nan, 0]], "NaN for candidate 0 on example 1"),
        ({"a": [0, 1], "b": [0, 1.5]}, r"1.5 for candidate 'b' on example 1.*\[0, 1\]"),
        (pd.DataFrame({"a": pd.array([True, None])}), "NaN"),
        ([[0, -0.1]], "-0.1"),
        ([], "empty"),
        (np.zeros((0, 3)), "empty"),
        (pd.DataFrame(columns=["a"]), "empty"),
        ([0, 1], "a column for each candidate"),
        ([[0, 1], [0]], "different lengths"),
        ({"a": [0, 1], "b": [0]}, "different lengths"),
        (pd.DataFrame([[0, 1]], columns=["a", "a"]), "two candidates named 'a'"),
        (pd.DataFrame({"id": ["x"], "a": [0]}), "column 'id'"),
        ([["0", "1"]], "numbers only"),
        (np.ma.masked_equal([[0, 1]], 1), "masked"),
    ],
)
def test_bad_losses_are_refused(entry, losses, message):
    with pytest.raises((ValueError, TypeError), match=message):
        entry(losses)


@pytest.mark.parametrize("classes", [np.arange(5), np.arange(5) / 2, np.array([*"abcde"])])
def test_predictions_of_any_classes(classes):
    codes = np.random.default_rng(0).integers(5, size=(200, 4))
    choice = holdout.select_from_predictions(classes[codes[:, 1:]], classes[codes[:, 0]])
    np.testing.assert_array_equal(choice.risks, (codes[:, 1:] != codes[:, :1]).mean(axis=0))


def test_true_one_and_one_point_zero_are_one_class():
    predictions = pd.DataFrame({"a": [True, False], "b": [1.0, 1.0]})
    assert holdout.select_from_predictions(predictions, [1, 0]).risks.tolist() == [0, 0.5]


@pytest.mark.parametrize(
    ("predictions", "labels", "message"),
    [
        ([[0], [1]], [0, 1, 1], "2 rows"),
        ([[0], [1]], [0, np.nan], "labels have NaN"),
        ([["a"], [np.nan]], ["a", "b"], "NaN or a missing value on example 1"),
        ([[0.2], [0.9]], [0, 1], "probabilities"),
        ([["0"], ["1"]], [0, 1], "own coding"),
        ([[0], [1]], ["cat", "dog"], "own coding"),
        (np.zeros((0, 2)), [], "empty"),
        (pd.DataFrame({"a": [0, 1]}), pd.Series([1, 0], index=[1, 0]), "different orders"),
    ],
)
def test_bad_predictions_are_refused(predictions, labels, message):
    with pytest.raises(ValueError, match=message):
        holdout.select_from_predictions(predictions, labels)


def test_another_coding_of_the_classes_gets_a_warning():
    with pytest.warns(UserWarning, match="50% of the predictions"):
        holdout.zero_one_losses([[-1], [1]], [0, 1])
