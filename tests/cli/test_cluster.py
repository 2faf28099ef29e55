import pandas as pd
import pytest

from jaxbandit import clustering
from tests.support import shared_data


def grouped(command, tmp_path, name, item, truth, *options):
    file, out = shared_data(name), tmp_path / "groups.csv"
    status, printed, _ = command("cluster", file, "--item", item, "--out", out, *options)
    assert status == 0
    table = pd.read_csv(out, dtype={item: str}).set_index(item)
    true = pd.read_csv(file, dtype={item: str}).groupby(item)[truth].first()
    assert len(table) == len(true)
    return clustering.error(table["group"], true[table.index]), table, " ".join(printed.split())


def test_the_vowels_are_grouped_by_speaker_without_seeing_it(command, tmp_path):
    error, _, printed = grouped(
        command, tmp_path, "japanese_vowels.csv", "utterance", "speaker", "--groups", 4
    )
    assert error == 0
    assert "Columns used (12, standardised): lpc1," in printed
    assert "(an identifier): speaker" in printed
    assert "(a counter): frame" in printed


def test_the_mice_are_grouped_and_more_measurements_would_change_little(command, tmp_path):
    options = "--groups", 2, "--features", "SOD1_N, CaNA_N", "--next", 40
    error, table, printed = grouped(
        command, tmp_path, "mice_protein.csv", "mouse", "Behavior", *options
    )
    assert error == 0
    assert table["next"].sum() == 40
    assert table["next"].idxmax() in table["margin"].nsmallest(3).index
    assert "would change little" in printed
    assert "not probabilities" in printed


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "vials.csv"
    rows = ["=a;0,1;1000,5", "b;0,2;3000,5", "c;5,1;1100,5", "d;5,2;3100,5", "é;;"]
    path.write_text("\n".join(["vial;pH;mass", *rows]), "cp1252")
    return path


def test_a_european_file_with_an_empty_item_and_no_repeats(command, file, tmp_path):
    out = tmp_path / "out.csv"
    options = "--item", "vial", "--groups", 2, "--encoding", "cp1252", "--decimal", ","
    status, printed, _ = command("cluster", file, *options, "--no-standardise", "--out", out)
    assert status == 0
    assert "not grouped, for their empty cells: é" in printed
    assert "No item was measured twice" in printed
    table = pd.read_csv(out)
    assert table["vial"].tolist() == ["'=a", "b", "c", "d", "é"]
    assert table["group"].fillna(0).tolist() == [1, 2, 1, 2, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--groups", 1], "--groups must be at least 2"),
        (["--groups", 5], "only 4 distinct"),
        (["--groups", 2, "--next", 0], "--next must be at least 1"),
        (["--groups", 2, "--features", "pH,mas"], "Did you mean 'mass'"),
    ],
)
def test_bad_input_gets_one_line(command, file, options, message):
    status, _, errors = command("cluster", file, "--item", "vial", "--encoding", "cp1252", *options)
    assert status == 2
    assert message in errors
    assert errors.count("\n") - errors.count("Warning: ") == 1
