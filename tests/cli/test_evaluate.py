import numpy as np
import pandas as pd
import pytest

from tests.support import shared_data

COLUMNS = "--arm", "ad", "--reward", "click", "--probability", "p"


@pytest.fixture
def log(tmp_path, monkeypatch):
    """Each ad suits half of the visitors, and a new model knows which."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    suited, shown = rng.choice(["=a", "$b$"], (2, 4000))
    click = rng.random(4000) < np.where(suited == shown, 0.3, 0.1)
    frame = pd.DataFrame({"ad": shown, "click": 1 * click, "p": "50%", "=model": suited})
    frame.to_csv("log.csv", sep=";", index=False)
    return frame


def test_each_kind_of_target_is_judged(command, log, tmp_path):
    targets = "--choices", "=model", "--always", "$b$", "--even"
    status, out, _ = command(
        "evaluate", "log.csv", *COLUMNS, *targets, "--out", "e.csv", "--plot", "e.png"
    )
    assert status == 0
    assert out.startswith("Following =model would beat the policy that made the log, and every")
    assert "Following =model is better than always $b$" in out
    assert "Always $b$ is not shown to be better or worse" in out
    table = pd.read_csv("e.csv", index_col=[0, 1]).estimate
    assert table["even traffic", "ips"] == pytest.approx(log.click.mean())
    agreed = log.click[log.ad == log["=model"]]
    assert table["following =model", "snips"] == pytest.approx(agreed.mean())
    assert (tmp_path / "e.png").exists()
    assert "=model is worse" in command("evaluate", "log.csv", *COLUMNS, *targets, "--minimise")[1]


@pytest.mark.usefixtures("log")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--always", "c"), "never chose"),
        (("--choices", "modle"), "Did you mean '=model'"),
        (("--uniform",), "Give either"),
        (("--level", "95"), "--level must lie"),
        (("--out", "log.csv"), "overwrite"),
    ],
)
def test_bad_options_get_one_line(command, options, message):
    status, out, error = command("evaluate", "log.csv", *COLUMNS, *options)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error


def test_a_table_of_counts(command, log):
    counts = log.groupby(["=model", "ad", "p"]).click.agg(clicks="sum", views="size").reset_index()
    counts.to_csv("counts.csv", index=False)
    options = "--arm", "ad", "--probability", "p", "--choices", "=model"
    status, _, error = command("evaluate", "counts.csv", *options, "--reward", "clicks")
    assert (status, "--successes clicks --trials views" in error) == (2, True)
    out = command("evaluate", "counts.csv", *options, "--successes", "clicks", "--trials", "views")[
        1
    ]
    assert out.startswith("Following =model would beat")


def test_the_open_bandit_log(command):
    columns = "--arm", "item_id", "--reward", "click", "--probability", "propensity_score"
    out = command("evaluate", shared_data("obd_thompson_men_context.csv"), *columns)[1]
    for part in ("0.003009", "0.000774", "0.003189", "655.7", "a few rows carry"):
        assert part in out
