import re

import matplotlib.image
import pytest

import jaxbandit as jb

WEB = "1% 1.4% 1% 1% 0.9% --size 98000 --looks 14 --floor 5% --runs 1024"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("page,sales,visits\nnew,500,1000\nold,400,1000\n")


def words(command, line):
    status, out, err = command("design", *line.split())
    assert (status, err) == (0, "")
    return " ".join(out.split())


def test_the_first_lines_give_the_gain_and_its_cost(command):
    text = words(command, f"{WEB} --no-stop --out d.nc --plot d.png")
    figures = re.match(
        r".*? (\d+) more successes \(\+(\d+)%\).*? costs power.*? (\d+)%.*? (\d+)%", text
    )
    # An outside program has 1,243.1 successes against 1,038.6, and powers of 49.3% and 83.2%.
    assert list(map(int, figures.groups())) == pytest.approx([204.5, 19.7, 49.3, 83.2], abs=6)
    summary = jb.load("d.nc").summary()
    assert summary.total_reward["trend, no difference", "adaptive"] == pytest.approx(1470, abs=5)
    assert "from 1% to 2%" in text
    assert matplotlib.image.imread("d.png").std() > 0.03


def test_a_table_needs_its_control_and_gives_what_its_rates_give(command):
    table, plan = "t.csv --arm page --successes sales --trials visits", "--size 900 --runs 2000"
    assert "--control" in command("design", *f"{table} {plan}".split())[2]
    lines = f"{table} --control old", "40% 50%", "60% 50% --minimise"
    texts = [words(command, f"{line} {plan}") for line in lines]
    gains = [float(re.search(r"average (\S+) (more|fewer)", text)[1]) for text in texts]
    assert gains == pytest.approx([gains[1]] * 3, abs=1)
    assert " fewer " in texts[2]
    assert "from 60% to 80%" in texts[2]
    assert "nothing to gain" in words(command, f"40% 40% {plan}")


def test_a_table_of_revenue(command, tmp_path):
    steps = {"a": 5, "b": 3}
    rows = [f"{page},{(i % steps[page] == 0) * (10 + i)}" for page in steps for i in range(300)]
    (tmp_path / "t.csv").write_text("\n".join(["page,spent", *rows]))
    text = words(command, "t.csv --arm page --reward spent --control a --size 2000 --runs 256")
    assert re.search(r"more spent \(\+\d", text)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("3% 4%", "--size"),
        ("3% 4% --size 100 --floor 60%", "more than 1"),
        ("3% 4% --size 100 --floor 5", "write 5%"),
        ("3% 4% --size 5", "at most 5"),
        ("t.csv --arm page --successes sales --trials visits --size 99 --control Old", "'old'"),
    ],
)
def test_bad_input(command, line, message):
    status, _, error = command("design", *line.split())
    assert (status, message in error) == (2, True), error
