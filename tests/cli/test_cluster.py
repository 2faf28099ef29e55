import re

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jaxbandit import clustering
from tests.support import shared_case, shared_data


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


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("japanese_vowels.csv", "--item utterance", 4),
        ("mice_protein.csv", "--item mouse --features SOD1_N,CaNA_N", 2),
        ("../cases/skewed_cloud.csv", "--item item", 1),
        ("../cases/one_marker_of_three.csv", "--item sample", 2),
        ("../cases/one_marker_of_six.csv", "--item sample", 2),
    ],
)
@pytest.mark.thorough(unless=r"mice|skewed")
def test_auto_counts_the_real_groups(command, tmp_path, name, options, count):
    out = tmp_path / "groups.csv"
    command("cluster", shared_data(name), *options.split(), "--groups", "auto", "--out", out)
    assert pd.read_csv(out).group.max() == count


@pytest.fixture
def assay(tmp_path):
    """Sixteen samples in alternate groups, which differ in m1 alone."""
    rng, path = np.random.default_rng(0), tmp_path / "assay.csv"
    rows = [
        (f"$S{sample}$", analyte, round(level + rng.normal(0, 0.1), 3))
        for sample in range(16)
        for analyte, level in [
            ("m0", 100),
            ("m1", 5 + 3 * (sample % 2)),
            ("junk", 20 * rng.random()),
        ]
        for _ in range(3)
    ]
    rows[4] = (*rows[4][:2], -999)
    pd.DataFrame(rows, columns=["sample", "analyte", "conc"]).to_csv(path, index=False)
    return path


def test_a_long_table(command, assay, tmp_path):
    options = assay, "--item", "sample", "--groups", 2
    assert "--variable analyte --value conc" in command("cluster", *options)[2]
    long = ["--variable", "Analyte", "--value", "conc", "--ignore", "junk", "--no-standardise"]
    files = "--out", tmp_path / "g.csv", "--plot", tmp_path / "g.png"
    status, out, errors = command("cluster", *options, *long, *files, "--next", 5)
    assert (status, "line 6" in errors) == (0, True)
    assert pd.read_csv(files[1]).group.tolist() == [1, 2] * 8
    assert re.search(r"group +items +m1 +m0\n1 +8 +(4\.9|5\.0).* +(99\.9|100)", out)
    assert "The data show groups" in out
    assert "would no longer change the answer" in out
    assert matplotlib.image.imread(files[3]).std() > 0.02


@pytest.mark.parametrize("groups", [3, "auto"])
def test_items_that_differ_are_not_yet_groups(command, tmp_path, groups):
    rng = np.random.default_rng(0)
    typical = stats.norm.ppf(stats.qmc.Halton(3, scramble=False).random(41)[1:])
    means = np.repeat(typical * [9, 2, 1], 2, axis=0)
    frame = pd.DataFrame(rng.normal(means, 0.01), columns=list("abc")).assign(
        vial=np.arange(80) // 2
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    files = "--out", tmp_path / "g.csv", "--plot", tmp_path / "g.png"
    options = "--item", "vial", "--groups", groups, "--ignore", "c", "--next", 4
    status, out, _ = command("cluster", tmp_path / "t.csv", *options, *files)
    assert (status, "The data show no groups" in out, "really differ" in out) == (0, True, False)
    assert "Columns used (2" in out
    assert pd.read_csv(files[1]).group.max() == (3 if groups == 3 else 1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("sentinel.csv", "--item sample"),
        ("key_columns.csv", "--item item"),
        ("long_assay.csv", "--item sample --variable analyte --value value"),
    ],
)
@pytest.mark.thorough
def test_awkward_files_whose_groups_alternate(command, tmp_path, name, options):
    out = tmp_path / "groups.csv"
    command("cluster", shared_case(name), *options.split(), "--groups", 2, "--out", out)
    groups = pd.read_csv(out).group.tolist()
    assert groups == [1, 2] * (len(groups) // 2)
