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


@pytest.mark.thorough
def test_many_poor_arms_favour_the_adaptive_test(command):
    _, out, _ = command("size", "50%", "45%", *["5%"] * 14, "--runs", 128)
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
