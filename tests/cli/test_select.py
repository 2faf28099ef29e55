import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support import shared_case


@pytest.fixture
def select(command, tmp_path):
    def run(text, *options, encoding="utf-8"):
        (tmp_path / "models.csv").write_text(text, encoding)
        return command("select", tmp_path / "models.csv", *options)

    return run


def risks(out):
    return {name: float(x) for name, x in re.findall(r"^(\S+) +([\d.]+) +[\d.]+", out, re.M)}


def test_the_same_cells_as_losses_and_as_predictions(select):
    text = "y,a,b\n" + "1,1,0\n1,1,0\n1,1,1\n0,0,0\n" * 50
    status, out, _ = select(text, "--losses", "--ignore", "y", "--delta", "0.01")
    assert (status, risks(out)) == (0, {"b": 0.25, "a": 0.75})
    assert "Chosen: b\n" in out
    assert "0.2146" in out  # √(2 log 100/200)
    assert "the chosen model is the best one" in out
    status, out, _ = select(text, "--label", "Y")
    assert (status, risks(out)) == (0, {"a": 0, "b": 0.5})


@pytest.mark.parametrize(
    "text",
    [
        "y,a,b\ncat,cat,dog\n dog,dog ,dog\n",
        "y,a,b\n1,1.0,True\n0,0.0,True\n",
        "y,a,b\nNA,NA,EU\nEU,EU,EU\n",
        "y;a;b\nyes;yes;no\nno;no;no\n",
    ],
)
def test_classes_as_people_spell_them(select, text):
    status, out, _ = select(text, "--label", "y")
    assert (status, risks(out)) == (0, {"a": 0, "b": 0.5})
    assert "do not prove" in out


def test_a_spreadsheet_with_an_index_and_a_tie(select):
    text = ";forêt;b\n0;0,5;1\n1;0,5;0\n"
    status, out, err = select(text, "--losses", "--encoding", "cp1252", encoding="cp1252")
    assert (status, risks(out)) == (0, {"forêt": 0.5, "b": 0.5})
    assert "Chosen: forêt (the first of 2 that tie)" in out
    assert "Left out column 1" in err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n0,1\n", [], "either --losses"),
        ("a,b\n0,1\n", ["--losses", "--label", "a"], "either --losses"),
        ("a,b\n0,1\n", ["--losses", "--delta", "1"], "--delta"),
        ("a,b\n0,1\n0,2\n", ["--losses"], "line 3, column 'b': '2' is not a loss"),
        ("a,b\n0,1\nNaN,1\n", ["--losses"], "line 3, column 'a': 'NaN' is missing"),
        ("a,b\n0,1\n1\n", ["--losses"], "line 3, column 'b': an empty cell"),
        ("id,b\nx,1\n", ["--losses"], "--ignore"),
        ("a,a\n0,1\n", ["--losses"], "2 columns named 'a'"),
        ("a,b\n", ["--losses"], "no rows"),
        ("y,a\n1,0.8\n", ["--label", "y"], "probabilities"),
        ("y,a\ncat,cat\ndog,NA\n", ["--label", "y"], "line 3, column 'a'"),
        ("y,a\n1,1\n", ["--label", "z"], "no column 'z'"),
        ("a,b\n0,1\n", ["--losses", "--metric", "brier"], "give --label"),
        ("a,b\n0,1\n", ["--scores", "--range", "5", "1"], "lower end first"),
        ("a,b\n0,7\n", ["--scores"], "--range LOW HIGH"),
        ("y,a\n1,0\n", ["--label", "y", "--metric", "log-loss"], "infinite"),
        ("y,a\n1,80\n", ["--label", "y", "--metric", "brier"], "must lie in [0, 1]"),
        ("y,a\n2,0.5\n", ["--label", "y", "--metric", "brier"], "must be 0 or 1"),
        ("y,a\n1,1\n", ["--label", "y", "--metric", "acuracy"], "Did you mean 'accuracy'"),
        ("y\n1\n", ["--label", "y"], "no column left"),
    ],
)
def test_bad_input_gets_one_line(select, text, options, message):
    status, _, err = select(text, *options)
    assert (status, err.count("\n")) == (2, 1)
    assert message in err


def test_a_long_table_in_any_order_gives_what_the_wide_one_does(select, tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).integers([1, 3, 3], [8, 11, 11], (60, 3)))
    wide = wide.set_axis(["small", "=mid", "large"], axis=1).rename_axis("question_id")
    long = wide.reset_index().melt("question_id", var_name="LLM").sample(frac=1, random_state=0)
    options = "--scores", "--range", 1, 10, "--out", tmp_path / "out.csv"
    status, out, err = select(wide.to_csv(), *options)
    assert (status, "identifies the examples" in err) == (0, True)
    assert select(long.to_csv(index=False), *options, "--model", "llm")[1] == out
    assert out.splitlines()[1].startswith("It is tied with")
    assert "more examples would separate" in out
    written = pd.read_csv(tmp_path / "out.csv", index_col="model")
    assert written.tied.to_dict() == {"'=mid": True, "large": True, "small": False}
    assert written["mean score"]["small"] == pytest.approx(wide.small.mean())
    assert "no row for" in select(long[1:].to_csv(index=False), *options, "--model", "llm")[2]
    twice = pd.concat([long, long[:1]]).to_csv(index=False)
    assert "line 182" in select(twice, *options, "--model", "llm")[2]


def test_examples_that_come_in_groups(select):
    right = np.repeat([[0, 1], [1, 0], [1, 1]], [130, 80, 90], axis=0)
    wide = pd.DataFrame(right, columns=["a", "b"]).assign(sample_id=np.arange(300) // 10)
    text, means = wide.to_csv(index=False), wide.groupby("sample_id").mean()
    status, _, error = select(text, "--scores")
    assert (status, "--group sample_id" in error) == (2, True)
    out = select(text, "--scores", "--group", "sample_id")[1]
    assert "It is tied with" in out
    assert f"p = {stats.ttest_rel(means.a, means.b).pvalue:.2g})" in out
    assert select(text, "--scores", "--ignore", "sample_id")[1] == out
    assert "the best one" in select(text, "--scores", "--ignore", "sample_id", "--independent")[1]
    long = wide.melt("sample_id", var_name="model").to_csv(index=False)
    assert select(long, "--scores", "--model", "model", "--group", "sample_id")[1] == out


def test_a_long_table_with_a_column_of_groups_is_not_certified_unasked(select):
    rows = [
        f"{i},{model},d{i // 5},{int(i % 9 < right)}"
        for i in range(90)
        for model, right in [("a", 2), ("b", 7)]
    ]
    text = "\n".join(["id,model,document,score", *rows])
    options = "--scores", "--model", "model", "--value", "score"
    assert "--group document" in select(text, *options)[2]
    assert "in 18 groups" in select(text, *options, "--group", "document")[1]


def test_models_may_have_names_like_those_of_other_columns(select):
    text = "y,epoch_10,bm25_index,prompt\n" + "cat,cat,dog,cat\ndog,dog,dog,cat\n" * 3
    _, out, error = select(text, "--label", "y")
    assert (risks(out), error) == ({"epoch_10": 0, "bm25_index": 0.5, "prompt": 0.5}, "")


def test_a_code_for_no_data_is_no_score(select):
    status, _, error = select(
        "a,b\n" + "1,2\n3,4\n" * 5 + "-999,1", "--scores", "--range", "-inf", "inf"
    )
    assert (status, "line 12, column 'a': '-999' is missing" in error) == (2, True)


def test_long_predictions(select):
    text = "row,net,y,guess\n1,a,cat,cat\n1,b,cat,dog\n2,b,dog,dog\n2,a,dog,dog\n"
    options = "--label", "y", "--model", "net", "--example", "row"
    assert risks(select(text, *options)[1]) == {"a": 0, "b": 0.5}
    assert "differs between" in select(text.replace("2,a,dog", "2,a,cat"), *options)[2]


def test_a_doubtful_choice_is_never_certified(select):
    status, out, err = select("a_accuracy,b_accuracy\n" + "0,1\n" * 200, "--losses")
    assert (status, "--scores" in err, "not to be trusted" in out) == (0, True, True)
    assert not re.search("best one|at most|exact", out)


@pytest.mark.parametrize(
    ("name", "options", "means", "said"),
    [
        ("class_codes", "--label truth", [0.05, 0.5], "Chosen: careful"),
        ("accuracies", "--scores", [0.782, 0.732, 0.55], "Chosen: large_accuracy"),
        ("judge_scores", "--scores --range 1 10", [6.9, 6.676, 5.762], "Chosen: large"),
        ("long_scores", "--scores --model model", [0.782, 0.732, 0.55], "Chosen: large"),
        ("probabilities", "--label truth --metric brier", [0.09717, 0.09768, 0.15339], "tied"),
        ("probabilities", "--label truth --metric log-loss", [0.3388, 0.3397, 0.47362], "tied"),
        ("whole_number_regression", "--label truth", None, "74 ordered values"),
        ("whole_number_regression", "--label truth --metric mae", [0.9545, 14.0725], "best one"),
        ("rare_class", "--label truth", None, "predicts one class only"),
        ("rare_class", "--label truth --metric balanced-accuracy", [0.9306, 0.7583, 0.5], "xgb"),
        ("repeated_questions", "--scores --group sample_id", None, "t-test, p = 0.26"),
        ("clear_win", "--losses", None, "20 to 2 (exact paired test, p = 0.00012)"),
    ],
)
def test_awkward_files(command, name, options, means, said):
    status, out, err = command("select", shared_case(f"{name}.csv"), *options.split())
    assert (status, said in out + err) == (0, True)
    assert means is None or list(risks(out).values()) == pytest.approx(means, abs=6e-5)


def test_a_model_called_student_is_not_left_out(select):
    marks = np.random.default_rng(0).integers([50, 70], [80, 100], (60, 2))
    text = pd.DataFrame(marks, columns=["teacher", "student"]).to_csv(index=False)
    for options in ([], ["--independent"]):
        status, _, error = select(text, "--scores", "--range", "0", "100", *options)
        assert (status, "rename it, as student_model" in error) == (2, True)


def test_a_footer_of_statistics_holds_no_examples(select):
    scores = pd.DataFrame({"a": [1] * 14 + [0] * 6, "b": [0, 1] * 9 + [0, 0]}).rename_axis("id")
    footer = scores.agg(["mean", "median", "std", "min", "max", "count"]).round(2)
    expected = select(scores.to_csv(), "--scores")[1]
    assert select(scores.to_csv() + footer.to_csv(header=False), "--scores")[1] == expected
    assert "Examples: 21" in select(scores.to_csv() + "Max,1,1", "--scores")[1]
