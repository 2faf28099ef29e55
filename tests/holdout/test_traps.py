"""Predictions and losses that could be paired or counted wrongly."""

import pandas as pd
import pytest

from jaxbandit import holdout
from jaxbandit._data.models import ModelTable
from jaxbandit.classification import NearestMean

TRUTH = pd.Series(["cat", "dog", "eel"], index=[30, 10, 20])
SORTED = TRUTH.sort_index()


def read_predictions(path, label):
    return ModelTable.read(path, (), label=label).predictions(label)


@pytest.fixture
def file(tmp_path):
    def file(*lines):
        (tmp_path / "t.csv").write_text("\n".join(lines))
        return tmp_path / "t.csv"

    return file


def test_series_are_matched_by_their_index():
    choice = holdout.select_from_predictions({"a": TRUTH, "b": SORTED}, TRUTH)
    assert choice.risks.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("second", "labels"),
    [
        (SORTED, TRUTH.to_numpy()),
        (SORTED.reset_index(drop=True), TRUTH),
        (SORTED, TRUTH.reset_index(drop=True)),
    ],
)
def test_series_that_cannot_be_matched_are_refused(second, labels):
    with pytest.raises(ValueError, match="indexes differ"):
        holdout.select_from_predictions({"a": TRUTH, "b": second}, labels)


def test_a_classifier_refuses_labels_in_another_order():
    with pytest.raises(ValueError, match="different orders"):
        NearestMean().fit(pd.DataFrame({"x": [1.0, 2.0, 3.0]}, TRUTH.index), SORTED)


@pytest.mark.parametrize(
    ("first", "second"), [("07", "7"), ("1.10", "1.1"), (str(2**60), str(2**60 + 1))]
)
def test_two_spellings_among_the_true_labels_are_two_classes(file, first, second):
    path = file("truth,merges,right", f"{first},{second},{first}", f"{second},{second},{second}")
    choice = holdout.select_from_predictions(*read_predictions(path, "truth"))
    assert choice.risks.tolist() == [0.5, 0]


@pytest.mark.parametrize("last", ["Total,2,4", ",2,4", "Mean,0.4,0.8", ",0.4,0.8"])
def test_a_closing_total_is_no_example(file, last):
    rows = [f",{a},{b}" for a, b in ["01", "11", "00", "01", "11"]]
    with pytest.warns(UserWarning, match="totals at line 7"):
        choice = holdout.select(file(",a,b", *rows, last))
    assert (choice.n_examples, choice.risks.tolist()) == (5, [0.4, 0.8])


@pytest.mark.parametrize("row", ["#N/A,cat", "cat,#VALUE!"])
def test_a_spreadsheets_error_is_no_class(file, row):
    with pytest.raises(ValueError, match=r"line 3.*spreadsheet's error"):
        read_predictions(file("truth,a", "cat,dog", row), "truth")


def test_groups_in_an_index_or_in_a_column_with_no_name_are_not_passed_over(tmp_path):
    frame = pd.DataFrame({"a": [0, 1] * 10, "b": [1, 1] * 10}, pd.Index([*"vwxyz"] * 4))
    frame.to_csv(tmp_path / "t.csv")
    for losses in (tmp_path / "t.csv", frame.rename_axis("sample_id")):
        with pytest.raises(ValueError, match="seem to come in groups"):
            holdout.select(losses)


def test_a_score_of_99_is_no_code_within_its_range(file):
    path = file("a,b", *(f"{row},{row + 1}" for row in range(9)), "99,0")
    assert holdout.select(path, scores=True, range=(0, 100)).means.tolist() == [13.5, 4.5]


def test_a_model_may_be_named_like_an_identifier(file):
    path = file("label_id,bert_pred_id,gpt_pred_id", "0,0,1", "1,1,1", "2,2,0", "1,1,2")
    assert list(read_predictions(path, "label_id")[0]) == ["bert_pred_id", "gpt_pred_id"]
