import re

import matplotlib.image
import pytest

import jaxbandit as jb


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("page;sales;visitors\nold;300;1000\nnew;500;1000\n")


TABLE = ["t.csv", "--arm", "page", "--successes", "sales", "--trials", "visitors"]


@pytest.mark.parametrize(
    "rates", ["3% 3.01%", "0.03 0.0301", "3,01% 3%", ".97 .9699", "3e-2 0,0301 --minimise"]
)
def test_rates_as_people_type_them(command, rates):
    status, out, _ = command("size", *rates.split(), "--alpha", "5%", "--power", "0,8")
    assert status == 0
    assert f"{jb.theory.fixed_sample_size([0.03, 0.0301]):,} visitors an arm" in out
    assert "too long to simulate" in out


def test_a_table_gives_what_its_rates_give(command):
    _, typed, _ = command("size", "30%", "50%", "--runs", 200)
    status, out, _ = command("size", *TABLE, "--runs", 200, "--out", "s.nc", "--plot", "s.png")
    assert (status, typed in out) == (0, True)
    assert "91 visitors an arm, 182 in all" in out
    assert "The fixed test is the cheaper one" in out
    result = jb.load("s.nc")
    assert result.most_pulls.values.tolist() == [728, 728]
    median = result.summary()["median"].iloc[0]
    assert re.search(rf"RoundRobin +{median} .* {result.correct[0].sum().item() / 200:.1%}", out)
    assert matplotlib.image.imread("s.png").std() > 0.05


def test_several_variants_against_a_control(command, tmp_path):
    # (z(0.0125) + z(0.2))² (0.1 × 0.9 + 0.12 × 0.88)/0.02² = 4,647.9
    first = "A fixed test needs 4,648 visitors an arm, 13,944 in all.\n"
    for rates in ("10% 12% 12%", "10% 12% 12.01%"):
        assert command("size", *rates.split())[1].startswith(first)
    (tmp_path / "t.csv").write_text("page,sales,visitors\nb,1200,1e4\nold,1000,1e4\nc,1200,1e4")
    assert "name it with --control" in command("size", *TABLE)[2]
    assert command("size", *TABLE, "--control", "old")[1].startswith(first)


def test_a_table_of_amounts(command, tmp_path):
    rows = [f"{page},{base + i % 7}" for page, base in [("a", 0.5), ("b", 3)] for i in range(50)]
    (tmp_path / "t.csv").write_text("\n".join(["page,spent", *rows]))
    status, out, _ = command("size", "t.csv", "--arm", "page", "--reward", "spent", "--runs", 64)
    assert (status, "RoundRobin" in out) == (0, True)


def test_many_poor_arms_favour_the_adaptive_test(command):
    _, out, _ = command("size", "50%", "40%", *["2%"] * 14, "--runs", 128)
    assert "Bonferroni" in out
    assert "The adaptive test is usually the cheaper one" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("3 3.5", "write 3%"),
        ("3%", "two or more"),
        ("0.03,0.035", "with spaces"),
        ("0.5 0.6%", "all alike"),
        ("3% three", "'three'"),
        ("3% 3%", "tie"),
        ("3% 4% --alpha 95%", "false alarm"),
        ("3% 4% --power 80", "write 80%"),
        ("3% 4% --power 1", "--power"),
        ("3% 4% --arm page", "need one FILE"),
        ("missing.csv --wide", "missing.csv"),
        ("3% 3.01% --plot s.png", "nothing for --out or --plot"),
    ],
)
def test_bad_input(command, arguments, message):
    status, _, error = command("size", *arguments.split())
    assert (status, message in error) == (2, True), error


@pytest.mark.parametrize(("horizon", "fits"), [(182, True), (181, False)])
@pytest.mark.thorough(unless=r"True")
def test_compare_adds_the_powered_test_if_it_fits(command, horizon, fits):
    options = f"--horizon {horizon} --runs 8 --policy UCB1 --test-size 5 --out c.nc"
    _, out, _ = command("compare", *TABLE, *options.split())
    assert ("powered A/B test, ETC(m=91)" in jb.load("c.nc").policy) == fits
    assert ("horizon is too short" in out) != fits


def test_five_looks_save_a_sixth_and_tests_with_no_planned_size_cost_more(command):
    out = " ".join(command("size", "3%", "3.5%", "--runs", 16)[1].split())
    found = re.search(r"group-sequential test needs (\S+) .* at most 40,610. It looks 5 times", out)
    assert int(found[1].replace(",", "")) == pytest.approx(32_770, abs=400)  # 4 standard errors
    assert "the group-sequential test above saves 17%" in out
