import os

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxbandit._data.columns import Kind, judged
from jaxbandit._data.files import csv_text, read_table
from jaxbandit._data.numbers import Spellings
from jaxbandit._data.time import in_time_order

CLEAN = "arm,day,gain\nNA,1,0.5\n007,2,1234.25\ncafé,3,-2\n"
EXPECTED = ["NA", "007", "café"], [0.5, 1234.25, -2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def contents(path, **options):
    table = read_table(path, labels=["arm"], numbers=["gain"], **options)
    codes, names = table.labels("arm")
    return [names[code] for code in codes], table.numbers("gain").tolist()


@pytest.fixture
def read(tmp_path):
    def read(text, written_as="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(written_as))
        return contents(tmp_path / "t.csv", **options)

    return read


VARIANTS = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "grouped with points": GERMAN.replace("1234", "1.234"),
    "grouped with spaces": GERMAN.replace("1234", "1\u202f234"),
    "grouped with commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "case and spaces": CLEAN.replace("arm,day,gain", " ARM ,Day,Gain ").replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": 'Trial 7, spring\n"a note",,\n\n' + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "trailing separators": CLEAN.replace("\n", ",\n").replace("gain,", "gain"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "typeset minus and currency": CLEAN.replace("-2", "−$2"),
    "percent": CLEAN.replace("0.5", "50%"),
    "quoted line break": CLEAN.replace(",2,", ',"two\nlines",'),
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_files_as_people_save_them(read, text):
    assert read(text) == EXPECTED


def test_a_workbook(tmp_path):
    rows = [["Trial 7", None], [None, None], ["Arm", "Gain"], *zip(*EXPECTED, strict=True)]
    pd.DataFrame(rows).to_excel(tmp_path / "t.xlsx", header=False, index=False)
    assert contents(tmp_path / "t.xlsx") == EXPECTED


def test_labels_that_all_look_like_numbers_stay_text(read):
    assert read("arm,gain\n007,1\n7,2\n1.50,3\n1e3,4\n")[0] == ["007", "7", "1.50", "1e3"]
    assert read("arm,gain\ntrue,1\nFALSE,2\n")[0] == ["true", "FALSE"]


def test_a_point_is_ambiguous_too_where_commas_do_not_separate(read):
    with pytest.raises(ValueError, match=r"'1\.319' is ambiguous"):
        read("arm;gain\na;1.319\nb;610\n")
    assert read("arm;gain\na;1.319\nb;610\n", decimal=",")[1] == [1319, 610]


def test_words_for_yes_and_no(read):
    assert read("arm,gain\na,Yes\na,no\na,TRUE\na,false\n")[1] == [1, 0, 1, 0]


@pytest.mark.parametrize("text", ['arm,gain\na,"1,234"\n', "arm;gain\na;1,234\n"])
def test_an_ambiguous_number_needs_its_option(read, text):
    with pytest.raises(ValueError, match=r"line 2, column 'gain': '1,234' is ambiguous.*--decimal"):
        read(text)
    assert (read(text, decimal=".")[1], read(text, decimal=",")[1]) == ([1234], [1.234])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_option(read, encoding):
    with pytest.raises(ValueError, match="--encoding"):
        read(CLEAN, written_as=encoding)
    assert read(CLEAN, written_as=encoding, encoding=encoding) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "a,4,inf\n", "line 5, column 'gain': 'inf'"),
        ("Title\n" + CLEAN + '\n"a\nb",4,1\na,5,lots\n', "line 9, column 'gain': 'lots'"),
        (GERMAN + "a;4;1.5\n", "line 5.*decimal comma"),
        (CLEAN + "a,4,1,5\n", "line 5 has 4 cells"),
        (CLEAN + "a,1,1\n" * 300 + "a,4,1,5,6,7\n", "line 305 has 6 cells"),
        (CLEAN + '"a,4,1\n', "unclosed quote"),
        (CLEAN.replace("gain", "gains"), "no column 'gain'. Did you mean 'gains'"),
        (CLEAN.replace("day", "gain"), "2 columns named"),
        ("arm,gain\n", "no rows"),
        ("\n", "is empty"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_table_over_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "t.csv").touch()
    os.truncate(tmp_path / "t.csv", 3 * 10**9)
    with pytest.raises(ValueError, match="limit of 2 GB"):
        contents(tmp_path / "t.csv")


@given(st.floats(-1e9, 1e9), st.sampled_from([".,", ",.", ", ", ".'"]))
def test_any_spelling_of_a_number_reads_back(value, marks):
    spellings = Spellings([f"{value:,.2f}".translate(str.maketrans(".,", marks))])
    assert spellings.evident_mark() == marks[0]
    assert spellings.read(marks[0])[0] == float(f"{value:.2f}")


@pytest.mark.parametrize(
    ("column", "periods"),
    [
        ("period", "50 51 52 1 2 3"),
        ("week", "W51 W53 W1 W2"),
        ("month", "11 12 1 2"),
        ("day", "29 30 1 2 3"),
        ("week", "1 2 4 12"),
        ("month", "Nov Dec Jan Feb"),
        ("day", "30-Dec 31-Dec 1-Jan"),
        ("week", "2025-W52 2026-W2 2026-W10"),
        ("quarter", "Q4-2025 Q1-2026 Q2-2026"),
    ],
)
def test_periods_run_over_the_turn_of_the_year_however_they_are_sorted(column, periods):
    periods = periods.split()
    for labels in (periods, periods[::-1], sorted(periods)):
        assert [labels[place] for place in in_time_order(labels, column)] == periods


def test_a_whole_year_starts_with_its_first_row():
    weeks = [str(1 + (30 + week) % 52) for week in range(52)]
    assert in_time_order(weeks, "week") == list(range(52))


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("glycemic_index", "1.5 2.5 3.1", Kind.DATA),
        ("epoch_10", "3 1 2", Kind.DATA),
        ("userId", "7 9 7", Kind.IDENTIFIER),
        ("n", "1 2 3 4", Kind.COUNTER),
        ("seen", "2026-01-02 2026-01-03", Kind.TIME),
        ("level", "<0.5 <0.5 <LOD 3.2", Kind.MIXED),
        ("level", "n.d. n.d. n.d. 1.1 1.2 1.3 1.4 1.5", Kind.MIXED),
        ("age", "<30 30-60 >60", Kind.TEXT),
        ("well", "1 2 A1 A2 B1 B2", Kind.TEXT),
    ],
)
def test_what_a_column_holds(name, cells, kind):
    table = read_table(pd.DataFrame({name: cells.split()}), others=True)
    assert judged(table, name).kind is kind


def test_written_labels_are_never_formulas():
    frame = pd.DataFrame({"=item": ["=1+1", "@a", "plain"], "x": [-1.5, 0, 2]})
    assert csv_text(frame) == "'=item,x\n'=1+1,-1.5\n'@a,0.0\nplain,2.0\n"
