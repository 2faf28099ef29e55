import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import jaxbandit as jb
from tests.support import ROOT

SMALL = """study = "regret"
horizon = 100
runs = 10
[bandit]
type = "Bernoulli"
means = [0.6, 0.5, 0.2]
[policies."=ucb"]
type = "UCB1"
"""


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *options):
        (tmp_path / "e.toml").write_bytes(text.encode())
        return command("run", "e.toml", *options)

    return run


@pytest.mark.parametrize(
    "kind",
    [
        "regret",
        "identification",
        "classification",
        "clustering",
        "holdout",
        "contextual",
        "experiments",
        "games",
    ],
)
@pytest.mark.thorough(unless=r"holdout|classification")
def test_each_example_runs_resumes_and_is_printed_back(run, command, kind):
    text = (ROOT / "examples" / f"{kind}.toml").read_text()
    assert run(text, "--plot", "e.png", "--checkpoint", "chunks")[0] == 0
    assert run(text, "--out", "again.nc", "--checkpoint", "chunks")[0] == 0
    assert jb.load("again.nc").data.identical(jb.load("e.nc").data)
    assert text in command("show", "e.nc")[1]
    assert command("show", "e.nc", "--experiment")[1] == text


def test_a_file_gives_the_bits_of_the_same_call(run):
    run("\ufeff" + (SMALL + "[sweep]\nbandit.means.0 = [0.7, 0.9]").replace("\n", "\r\n"))
    direct = jb.simulate(
        jb.bandits.Bernoulli([0.9, 0.5, 0.2]), {"=ucb": jb.policies.UCB1()}, 100, 10
    )
    assert jb.load("e.nc").sel(**{"bandit.means.0": 0.9}).data.identical(direct.data)


def test_a_data_file_is_found_beside_the_experiment(run, command, tmp_path):
    table = 'type = "from_table"\nsource = "log.csv"\narm = "a"\nreward = "x"'
    run(SMALL.replace('type = "Bernoulli"\nmeans = [0.6, 0.5, 0.2]', table))
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "log.csv").write_text("a,x\nNA,1\n007,0\n+1,0\n")
    shutil.move("e.toml", "study")
    assert command("run", "study/e.toml")[0] == 0
    command("show", "e.nc", "--csv", "pulls.csv", "--field", "pulls", "--field", "pulls_se")
    exported = pd.read_csv("pulls.csv", dtype={"arm": str}, keep_default_na=False)
    assert exported.arm.tolist() == ["NA", "007", "'+1"]
    assert (set(exported.policy), exported.pulls.sum()) == ({"'=ucb"}, 100)
    command("show", "e.nc", "--csv", "summary.csv")
    assert pd.read_csv("summary.csv").regret.item() == jb.load("e.nc").regret[0, -1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("horizon", "horizn", "key horizn is unknown. Did you mean 'horizon'"),
        ("horizon = 100", "", "key horizon is missing"),
        ("study", "Study", "Did you mean 'study'"),
        ('"regret"', '"regert"', "Did you mean 'regret'"),
        ('"regret"', "[1]", "study is [1]"),
        ("means", "mean", "key bandit.mean is unknown. Did you mean 'means'"),
        ('"UCB1"', "\"__import__('os')\"", "policies.=ucb.type is"),
        ('type = "UCB1"', 'tpye = "UCB1"', "Did you mean 'type'"),
        ("0.6", "1.6", "in [bandit], means[0] must be in [0, 1]"),
        ("100", '"100"', "horizon must be a number"),
        ("runs = 10", "runs = = 10", "line 3"),
        ("[bandit]", '[sweep]\n"bandt.means" = [[1]]\n[bandit]', "Did you mean 'bandit'"),
        ("[bandit]", "[sweep]\nhorizon = [10, 0]\n[bandit]", "at {'horizon': 0}"),
        ("runs = 10", "#" * 10**6, "limit of 1 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_name_their_key(run, old, new, message):
    status, _, err = run(SMALL.replace(old, new))
    assert (status, err.count("\n")) == (2, 1)
    assert message in err


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_limits_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    script = """
import os, resource, psutil, pytest, jax
import jaxbandit as jb
from jaxbandit.cli import main
jax.devices()
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
study = jb.bandits.Gaussian([1, 0]), jb.policies.UCB()
for call in [
    lambda: jb.simulate(*study, horizon=10**12 + 1),
    lambda: jb.simulate(*study, horizon=10**6, runs=10**6, keep_runs=True),
    lambda: jb.simulate(*study, horizon=10**9, times=range(1, 10**9)),
    lambda: jb.bandits.from_table("huge", arm="a", reward="x"),
    lambda: jb.load("huge"),
]:
    open("huge", "w").truncate(3 * 10**9)
    with pytest.raises(ValueError, match="at most|GB|not a jaxbandit result"):
        call()
main(["run", "huge"])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (done.returncode, "limit of 1 MB" in done.stderr) == (2, True), done.stderr


def test_a_file_that_was_not_named_is_not_replaced(run, tmp_path):
    (tmp_path / "e.nc").write_text("precious")
    assert "Wrote e-2.nc" in run(SMALL)[1]
    assert (tmp_path / "e.nc").read_text() == "precious"


def test_nor_is_one_that_appears_during_the_study(run, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "jaxbandit.cli._run.say", lambda _: (tmp_path / "e.nc").write_text("precious")
    )
    assert "Wrote e-2.nc" in run(SMALL)[1]
    assert (tmp_path / "e.nc").read_text() == "precious"


@pytest.mark.parametrize("sweep", ["", '[sweep]\n"bandit.source" = ["other.csv", "data.csv"]'])
def test_the_experiments_own_data_are_not_replaced(run, tmp_path, sweep):
    (tmp_path / "data.csv").write_text("precious")
    bandit = f'type = "from_table"\nsource = "{"other" if sweep else "data"}.csv"'
    text = SMALL.replace('type = "Bernoulli"\nmeans = [0.6, 0.5, 0.2]', bandit) + sweep
    assert "would overwrite the input" in run(text, "--out", tmp_path / "data.csv")[2]
    assert (tmp_path / "data.csv").read_text() == "precious"


def test_a_study_that_cannot_be_saved_is_kept_elsewhere(run, tmp_path, monkeypatch):
    def replace(scratch, target, replace=Path.replace):
        if target.parent == tmp_path:
            raise OSError(28, "No space left on device")
        return replace(scratch, target)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    status, output, errors = run(SMALL)
    (spare,) = tmp_path.glob("jaxbandit-*/e.nc")
    assert (status, "=ucb" in output, jb.load(spare).summary().index[0]) == (1, True, "=ucb")
    assert str(tmp_path / "e.nc") in errors
    assert str(spare) in errors


@pytest.mark.parametrize("key", ["delay", "quantiles"])
def test_a_ragged_list_is_named(run, key):
    status, _, errors = run(f"{key} = [[1], [1, 2]]\n{SMALL}")
    assert (status, f"{key} must hold numbers only" in errors) == (2, True)
