import re

import pytest


@pytest.fixture
def select(command, tmp_path):
    def run(text, *options, encoding="utf-8"):
        (tmp_path / "models.csv").write_text(text, encoding)
        return command("select", tmp_path / "models.csv", *options)

    return run


def risks(out):
    return {name: float(x) for name, x in re.findall(r"^(\S+) +([\d.]+) +[\d.]+$", out, re.M)}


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
        ("y\n1\n", ["--label", "y"], "no column left"),
    ],
)
def test_bad_input_gets_one_line(select, text, options, message):
    status, _, err = select(text, *options)
    assert (status, err.count("\n")) == (2, 1)
    assert message in err
