import io
import re

import matplotlib.image
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit._core.parameters import exported
from jaxbandit.cli import main
from jaxbandit.cli._catalogue import parse_policy
from jaxbandit.policies import ETC, UCB, UCB1
from tests.support import shared_case, shared_data

LOG = [
    "compare",
    "log.csv",
    "--arm",
    "route",
    "--reward",
    "minutes",
    "--horizon",
    "300",
    "--runs",
    "20",
]
OBSERVED = "--truth", "observed"
COUNTS = "--arm", "page", "--successes", "sales", "--trials", "visits"


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{route},{base + i % 3}" for route, base in [("bus", 30), ("bike", 20)] for i in range(9)
    ]
    (tmp_path / "log.csv").write_text("\n".join(["route,minutes", *rows, "bus,"]))


def test_the_main_job_on_the_headlines(command):
    columns = "--arm headline --successes clicks --trials impressions --horizon 1e5 --runs 256"
    file = shared_data("upworthy_5_headlines.csv")
    status, out, _ = command("compare", file, *columns.split(), "--out", "r.nc", "--plot", "r.png")
    summary, verdict = jb.load("r.nc").summary(), out.partition("\n\n")[0]
    assert status == 0
    assert summary.low["Greedy()"] > summary.high["A/B test, ETC(m=1000)"]
    assert re.search(r"more clicks \(\+\d.*from -\d+ to \d+.*Thompson sampling would", verdict)
    assert matplotlib.image.imread("r.png").std() > 0.05


def test_close_arms_get_a_warning(command):
    columns = "--arm item_id --reward click --horizon 100 --runs 5 --policy UCB1 --test-size 1"
    file = shared_data("obd_random_men.csv")
    _, out, _ = command("compare", file, *columns.split(), "--truth", "observed")
    assert "cannot tell the leading arm, '0', apart from '30'" in out
    assert "--truth posterior" in out


def test_a_posterior_truth_and_the_suited_policies(command):
    status, out, _ = command(*LOG, "--minimise", "--test-size", 1, "--out", "r.nc")
    result = jb.load("r.nc")
    assert (status, result.regret.long_name) == (0, "Bayesian regret")
    assert "Greedy()" in out
    assert "Thompson(family='gaussian', sigma=0.816, prior=None)" in out
    assert result.arm_mean.values == pytest.approx([-31, -21], abs=0.3)


def test_list_shows_every_policy_with_its_rule_and_assumptions(command):
    entries = [entry for entry in command("list")[1].split("\n\n") if "\n    " in entry]
    names = [
        *exported(jb.policies, jb.policies.Policy),
        *exported(jb.contextual, jb.contextual.ContextualPolicy),
    ]
    assert sorted(entry.split("(")[0] for entry in entries) == sorted(names)
    assert all("\n    Assumes " in entry for entry in entries)


@pytest.mark.parametrize(("flags", "total"), [([], 9290), (["--minimise"], 6310)])
def test_totals_are_in_the_files_own_terms(command, flags, total):
    _, out, err = command(*LOG, "--test-size", 1, "--policy", "ucb1", *OBSERVED, *flags)
    assert re.search(rf"ETC\(m=1\) +10.0 +0.0 +{total:,}.0 +100.0%", out)
    assert ("Warning: Skipped 1 row with no minutes" in err, "Warning" in out) == (True, False)
    assert "UCB1(sigma=0.816)" in out


def test_the_demo_and_show(command):
    status, out, _ = command("demo", "--out", "new/folder")
    assert status == 0
    assert repr(jb.load("new/folder/demo.nc")) in out
    assert matplotlib.image.imread("new/folder/demo.png").std() > 0.05
    assert repr(jb.load("new/folder/demo.nc")) in command("show", "new/folder/demo.nc")[1]


@pytest.mark.parametrize(
    ("spec", "policy"),
    [
        ("ETC(m=5)", ETC(5)),
        ("etc(5)", ETC(5)),
        ("ucb:delta=0.1", UCB(0.1, 3)),
        ("UCB1(2)", UCB1(2)),
    ],
)
def test_policy_specs(spec, policy):
    assert parse_policy(spec, {"sigma": 3.0}) == policy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*LOG, "--policy", "UBC1"], "Did you mean 'UCB1'"),
        ([*LOG, "--policy", "UCB1(sigma=len('ab'))"], "plain values"),
        ([*LOG, "--policy", "ETC"], "'m'"),
        ([*LOG, "--test-size", "200"], "Lower m to 150"),
        ([*LOG, "--test-size", "0"], "--test-size"),
        ([*LOG, "--empty-as", "none"], "a number, such as 0, or skip"),
        ([*LOG, "--pool", "--period", "day"], "only one"),
        ([*LOG, "--horizon", "many"], "--horizon"),
        ([*LOG, "--horizon", "1e13"], "at most"),
        ([*LOG, "--arm", "rout"], "Did you mean 'route'"),
        ([*LOG, "--out", "log.csv"], "overwrite"),
        ([*LOG, "--out", "nowhere/r.nc"], "no folder"),
        ([*LOG, "--plot", "r.doc"], "--plot"),
        ([*LOG[:2], *LOG[4:]], "--arm"),
        (["compare", "missing.csv", *LOG[2:]], "does not exist"),
        (["show", "log.csv"], "not a jaxbandit result"),
        (["demo", "--out", "log.csv"], "log.csv"),
    ],
    ids=lambda value: " ".join(value[-2:]) if isinstance(value, list) else "",
)
def test_bad_input_gets_one_line_and_status_2(command, arguments, message):
    status, _, err = command(*arguments)
    errors = [line for line in err.splitlines() if not line.startswith("Warning: Skipped")]
    assert (status, len(errors)) == (2, 1)
    assert message in err


def test_a_summary_of_amounts_can_be_minimised(command, tmp_path):
    (tmp_path / "sums.csv").write_text("route,m,s,n\nbus,31,1,90\nbike,21,1,90\n")
    columns = "--arm route --mean m --sd s --trials n --horizon 300 --runs 20 --minimise"
    _, out, err = command(
        "compare", "sums.csv", *columns.split(), "--test-size", 1, "--policy", "greedy", *OBSERVED
    )
    assert re.search(r"ETC\(m=1\) +10.0 +exact +6,310.0", out)
    assert not err


def test_output_survives_a_narrow_encoding(monkeypatch):
    narrow = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr("sys.stdout", narrow)
    with pytest.raises(SystemExit, match="0"):
        main(["list"])
    assert b"UCB1" in narrow.buffer.getvalue()


@pytest.mark.parametrize(
    ("flags", "gain"), [([], "3.0 more sales (+1.5%)"), (["--minimise"], "3.0 fewer sales (-75%)")]
)
@pytest.mark.thorough
def test_periods_batches_and_a_verdict_to_quote(command, tmp_path, flags, gain):
    # The powered test cycles for 8 visits, and the bandit for the 2 before its first update.
    (tmp_path / "ab.csv").write_text(
        "week,page,sales,visits\n1,a,0,90\n1,b,10,10\n2,a,0,50\n2,b,50,50"
    )
    options = *COUNTS, *OBSERVED, "--period", "week", "--batch", 2, "--test-size", 25
    policy = "--policy", "CountPending(greedy)"
    _, out, err = command("compare", "ab.csv", *options, *policy, *flags, "--plot", "r.png")
    assert out.startswith(
        f"Over 200 visits, the bandit CountPending would give about {gain} than the best A/B test. "
        "The gain could really be anywhere from 3.0 to 3.0 (95% of cases)"
    )
    assert "ignores the noise in the data" in out.partition("\n")[0]
    assert (err, matplotlib.image.imread("r.png").std() > 0.05) == ("", True)


def test_the_verdict_is_made_of_the_runs_own_gains(command, tmp_path):
    (tmp_path / "ab.csv").write_text("page,sales,visits\nold,30,200\nnew,55,200")
    options = *COUNTS, "--horizon", 2000, "--runs", 399, "--test-size", 50, "--out", "r.nc"
    verdict = command("compare", "ab.csv", *options)[1].partition("\n\n")[0]
    result = jb.load("r.nc")
    table = result.summary()
    test, best = table.regret.filter(like="A/B").idxmin(), table.regret.iloc[-4:].idxmin()
    gains = np.sort(result.final_regret.sel(policy=test) - result.final_regret.sel(policy=best))
    stated = re.search(
        r"about (\S+) more sales \((\S+)%\).*? from (\S+) to (\S+) .*?worse is (\d+)%", verdict
    )
    share = 100 * gains.mean() / table.total_reward[test]
    expected = gains.mean(), share, gains[9], gains[-10], 100 * np.mean(gains < 0)
    assert list(map(float, stated.groups())) == pytest.approx(expected, abs=0.51)
    assert result.regret.long_name == "Bayesian regret"
    assert "Thompson sampling" in verdict
    assert "settles on a wrong page" in verdict
    assert not re.search(r"\w\(|=", verdict)


def test_equal_arms_get_no_promise_in_the_text_or_on_the_slide(command, tmp_path):
    (tmp_path / "ab.csv").write_text("page,sales,visits\n$a$,30,200\nb,38,200")
    options = *COUNTS, "--horizon", 2000, "--runs", 399, "--test-size", 50, "--plot", "r.svg"
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        out = command("compare", "ab.csv", *options)[1]
    for text in (out, (tmp_path / "r.svg").read_text("utf-8")):
        assert "The data do not show that one page differs from another" in text
        assert "more sales" not in text
        assert "$a$" in text


@pytest.mark.thorough(unless="weeks")
@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("equal_arms", "--arm v --successes clicks --trials n --horizon 10000", "^The data do not"),
        ("noise_as_drift", "--period day", "^The data do not"),
        ("weeks_over_new_year", "--period period --truth observed", r"50 to 3(.|\n)*=1000\) +430"),
        ("arm_starts_late", "--period week", "from 2 to 3"),
        ("missing_code", "--arm v --reward y --horizon 2000", r"B +54\.8"),
    ],
)
def test_awkward_files(command, name, options, said):
    columns = "" if "--arm" in options else "--arm ad --successes clicks --trials views"
    few = "--runs 64 --policy ucb1 --test-size 1000"
    out = command("compare", shared_case(f"{name}.csv"), *f"{options} {columns} {few}".split())[1]
    assert re.search(said, out)


def test_a_late_test_decides_on_what_has_arrived(command):
    columns = "--arm headline --successes clicks --trials impressions --horizon 140000 --runs 1024"
    late = "--batch 10000 --delay 0.5,0.3,0.2 --test-size 2000 --policy uniform --out r.nc"
    file = shared_data("upworthy_5_headlines.csv")
    command("compare", file, *columns.split(), *late.split(), *OBSERVED)
    row = jb.load("r.nc").summary().loc["A/B test, ETC(m=2000)"]
    assert abs(row.regret - 150) < 4 * np.hypot(row.se, 4)


def test_a_bug_keeps_its_traceback(command, monkeypatch):
    monkeypatch.setattr("jaxbandit.cli._compare_study.simulate", lambda *_, **__: int("bug"))
    with pytest.raises(ValueError, match="invalid literal"):
        command(*LOG)


def test_a_floor_turns_thompsons_win_into_a_loss(command):
    columns = "--arm headline --successes clicks --trials impressions --horizon 1e5 --batch 1000"
    options = *columns.split(), "--policy", "thompson", "--runs", 512, *OBSERVED
    file = shared_data("upworthy_5_headlines.csv")
    free, floored = (command("compare", file, *options, *x)[1] for x in ([], ["--floor", "5%"]))
    assert re.search(r"Thompson sampling would give about \d+ more clicks", free)
    assert re.search(r"Thompson sampling would give about \S+ fewer clicks", floored)
    assert "each headline at least 5%" in floored
