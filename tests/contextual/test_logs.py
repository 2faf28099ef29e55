"""Estimates from logs: published values, coverage where the truth is known, and bad input."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from jaxbandit.contextual import LinUCB, Log
from jaxbandit.contextual._estimates import mean_of
from tests.support import agrees, shared_data

pytestmark = pytest.mark.filterwarnings("ignore:.*a few rows carry")

SMALL = pd.DataFrame({"arm": list("abab"), "r": [1, 0, 0, 1], "p": [0.25, 0.5, 0.5, 0.75]})


def log_of(frame, **options):
    return Log(frame, "arm", "r", "p", **options)


def open_bandit(name):
    path = shared_data(f"obd_{name}_men_context.csv")
    return Log(path, arm="item_id", reward="click", probability="propensity_score")


def test_the_estimates_are_those_of_obp():
    even, thompson = open_bandit("random"), open_bandit("thompson")
    rule, rising = np.where(even.column("user_feature_0") == "c", 0, 30), np.arange(1, 35) / 595
    for log, target, expected, error, ess in [
        (even, 0, [0.013600, 0.014706, 0.007115, 0.014135], 0.006799, 272),
        (even, rule, [0.013600, 0.015094, 0.006155, 0.014215], 0.006799, 265),
        (
            even,
            np.tile(rising, (10_000, 1)),
            [0.005011, 0.005017, 0.003329, 0.004999],
            838e-6,
            7610.1,
        ),
        (thompson, np.full(34, 1 / 34), [0.003009, 0.003189, 0.004589, 0.003240], 774e-6, 655.7),
    ]:
        table = log.evaluate(target, (thompson if log is even else even).summary().mean_reward)
        assert table.index.tolist() == ["ips", "snips", "dm", "dr"]
        assert table.estimate.round(6).tolist() == expected
        assert (round(table.se["ips"], 6), round(table.ess["ips"], 1)) == (error, ess)
    with pytest.warns(UserWarning, match="about 4 of them"):
        even.evaluate(0)


@pytest.mark.thorough
def test_the_variances_on_mushrooms():
    table, rng = pd.read_csv(shared_data("mushroom.csv")), np.random.default_rng(0)
    value, estimates = 8004 / 8124, []
    for _ in range(500):
        rows, arms = (
            table.sample(1000, replace=True, random_state=rng),
            rng.choice(["e", "p"], 1000),
        )
        log = log_of(pd.DataFrame({"arm": arms, "r": rows["class"].to_numpy() == arms, "p": 0.5}))
        estimates.append(log.evaluate(np.where(rows.odor.isin([*"aln"]), "e", "p")).estimate[:2])
    spreads = np.array([0.0316, 0.0054])
    assert agrees(np.mean(estimates, axis=0), value, spreads / 500**0.5)
    assert agrees(np.std(estimates, axis=0), spreads, spreads / 1000**0.5)


#: Each has a scale of the means, how steeply the logging policy follows x, and a law of rewards.
SETTINGS = {
    "clicks": (1, 1, lambda rng, mean: rng.random(len(mean)) < mean),
    "rare clicks": (0.01, 1, lambda rng, mean: rng.random(len(mean)) < mean),
    "large weights": (0.2, 5, lambda rng, mean: rng.random(len(mean)) < mean),
    "gaussian": (1, 1, lambda rng, mean: rng.normal(mean)),
    "revenue": (1, 2, lambda rng, m: 10 * (rng.random(len(m)) < 0.1) * rng.exponential(m)),
}


def made_log(rng, scale, steepness, law, rows=1000):
    """Taking arm 1 where x < 0 is worth 5/8 of the scale."""
    x = rng.uniform(-1, 1, rows)
    arm = rng.random(rows) < special.expit(steepness * x)
    chance = special.expit(np.where(arm, steepness, -steepness) * x)
    reward = law(rng, scale * np.where(arm, (1 - x) / 2, 0.5))
    return pd.DataFrame({"arm": 1 * arm, "r": reward, "p": chance, "x": x})


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.thorough(unless="rare")
@pytest.mark.filterwarnings("ignore:.*every reward is 0")
@pytest.mark.filterwarnings("ignore:.*the weights average")
def test_the_intervals_cover_the_truth(name):
    rng, logs, covered = np.random.default_rng(0), 150 if name == "rare clicks" else 1000, []
    scale = SETTINGS[name][0]
    for _ in range(logs):
        frame = made_log(rng, *SETTINGS[name])
        log, target = log_of(frame), 1 * (frame.x < 0)
        table, gain = log.evaluate(target), log.compare(target, 0)
        inside = (table.low <= scale * 5 / 8) & (scale * 5 / 8 <= table.high)
        covered.append([*inside, gain.low <= scale / 8 <= gain.high])
    coverage, error = np.mean(covered, axis=0), (0.95 * 0.05 / logs) ** 0.5
    assert coverage.min() > 0.95 - 3 * error
    if name in ("clicks", "gaussian"):  # where nothing excuses a wide interval
        assert coverage[[0, 1, 3, 4]].max() < 0.985


@given(st.integers(0, 40), st.integers(200, 5000))
def test_on_clicks_the_interval_is_clopper_and_pearsons(clicks, rows):
    found = mean_of(1.0 * (np.arange(rows) < clicks), (0, 1), 0.95)
    exact = stats.binomtest(clicks, rows).proportion_ci()
    assert found[2:] == pytest.approx(exact, rel=0.02, abs=0.03 / rows)


class Memoriser:
    def fit(self, features, rewards):
        self.seen = dict(zip(map(bytes, features), rewards, strict=True))

    def predict(self, features):
        return np.array([self.seen.get(bytes(row), 7.0) for row in features])


@pytest.mark.filterwarnings("ignore:.*the weights average")
def test_a_model_never_scores_a_row_that_it_was_fitted_on():
    frame = made_log(np.random.default_rng(0), *SETTINGS["gaussian"])
    assert log_of(frame, context="x").evaluate(frame.arm, Memoriser()).estimate["dm"] == 7
    log = log_of(frame, context="x")
    bumped = log_of(frame.assign(r=frame.r + 100 * (frame.index == 5)), context="x")
    before, after = (each._weighted("", 1, each._model(None)).predicted for each in (log, bumped))
    assert (before.logged[5], before.targeted[5]) == (after.logged[5], after.targeted[5])
    assert (before.logged != after.logged).mean() > 0.7


def test_a_context_mends_the_direct_method():
    from sklearn.linear_model import LogisticRegression

    frame = made_log(np.random.default_rng(0), *SETTINGS["clicks"], rows=20_000)
    target = 1 * (frame.x < 0)
    assert "biased" in log_of(frame).evaluate(target).note["dm"]
    for model in (None, LogisticRegression()):
        table = log_of(frame, context=["x"]).evaluate(target, model)
        assert agrees(table.estimate, 5 / 8, table.se["ips"])


def test_every_form_of_a_target_agrees():
    log = log_of(SMALL.iloc[::-1])
    forms = "b", ["b"] * 4, [0, 1.0], {"b": 1}, {"b": 1, "new": 0}, np.tile([0, 1], (4, 1))
    frame = pd.DataFrame({"b": 1.0, "a": 0.0}, SMALL.index[::-1])
    for target in (*forms, frame):
        assert log.evaluate(target, [0.1, 0.3]).estimate.tolist() == pytest.approx(
            [1 / 3, 0.4, 0.3, 0.3 + (0.7 / 0.75 - 0.3 / 0.5) / 4]
        )
    with pytest.raises(ValueError, match="different orders"):
        log.evaluate(SMALL.arm)


def test_the_gain_is_over_the_logging_policy():
    frame = made_log(np.random.default_rng(0), *SETTINGS["clicks"])
    log = log_of(frame)
    expected = log.evaluate(0).estimate["dr"] - frame.r.mean()
    assert log.compare(0).difference == pytest.approx(expected)
    assert log.compare(0, 0)[:4] == (0, 0, 0, 0)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("", "an empty cell is no probability"),
        ("NA", "is no probability"),
        ("0", "'0' cannot be the probability"),
        ("-0.5", "cannot be the probability"),
        ("50", "'50' is above 1.*percentages"),
        ("150%", "is above 1"),
        ("half", "not a finite number"),
    ],
)
def test_a_bad_probability_names_its_line(cell, message, tmp_path):
    (tmp_path / "l.csv").write_text(f"arm,r,p\na,1,0.5\n\nb,0,{cell}\na,0,0.5\n")
    with pytest.raises(ValueError, match=f"line 4, column 'p': .*{message}"):
        log_of(tmp_path / "l.csv")


@pytest.mark.parametrize(
    "text",
    [
        "arm,r,p\na,1,25%\nb,0,0.5\na,0,50 %\nb,1,75%\n",
        "Export\n\nARM;R;P\r\na;yes;0,25\r\nb;no;0,5\r\n;;\r\na;no;0,5\r\nb;yes;7,5E-1\r\n",
    ],
)
def test_a_log_as_people_save_it(text, tmp_path):
    (tmp_path / "l.csv").write_text(text)
    assert log_of(tmp_path / "l.csv").evaluate("a").equals(log_of(SMALL).evaluate("a"))


def test_probabilities_that_cannot_be_right_are_named():
    frame = pd.DataFrame({"arm": np.arange(4000) % 200, "r": np.arange(4000) % 3})
    with pytest.warns(UserWarning, match="If they are percentages"):
        log = log_of(frame.assign(p=0.5))
    with pytest.warns(UserWarning, match="weights average 0.01"):
        log.evaluate(0)
    with pytest.warns(UserWarning, match="rounded or too small"):
        log_of(frame.assign(p=0.004))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Log(SMALL, "arm", "r"), "Give either"),
        (lambda: log_of(SMALL.assign(r=[1, None, 0, 1])), "row 1.*empty_as=0"),
        (lambda: log_of(SMALL.assign(arm=["a", "", "a", "b"])), "row 1.*names no arm"),
        (lambda: log_of(SMALL, context="r"), "log's own"),
        (lambda: log_of(SMALL).evaluate("c"), "never chose"),
        (lambda: log_of(SMALL).evaluate(list("abcb")), "'c' for row 2"),
        (lambda: log_of(SMALL).evaluate(list("baba")), "no evidence"),
        (lambda: log_of(SMALL).evaluate([0.5, 0.6]), "adds up to 1.1"),
        (lambda: log_of(SMALL).evaluate(np.ones((4, 3)) / 3), r"give shape \(2,\) or \(4, 2\)"),
        (lambda: log_of(SMALL).evaluate("a", {"a": 1}), "no value for arm 'b'"),
        (lambda: log_of(SMALL).evaluate(list("aba")), "one for each of the 4 rows"),
        (lambda: log_of(SMALL).evaluate(["a", None, "a", "a"]), "no arm for row 1"),
        (lambda: log_of(SMALL).evaluate({"a": 0}), "adds up to 0"),
        (lambda: log_of(SMALL).evaluate("a", Memoriser), "with its brackets"),
        (lambda: log_of(SMALL).evaluate(LinUCB()), "use replay"),
        (lambda: Log(SMALL.iloc[[1] + [0] * 50], "arm", "r", uniform=True), "not uniform"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("cells", "arms"),
    [
        ("10.0 2.0 2 1.0", (1, 2, 10)),
        ("10 2.5 2.5 1.0", ("1", "2.5", "10")),
        ("1.10 1.1 1.1 1.2", ("1.1", "1.10", "1.2")),
        ("v 1.0 1.0 10", ("1.0", "10", "v")),
    ],
)
def test_arms_that_are_numbers_are_in_their_order(cells, arms):
    log = log_of(SMALL.assign(arm=cells.split()))
    assert log.arms == arms
    assert log.evaluate(cells.split()[0]).estimate["snips"] == 1


def test_a_word_for_no_data_is_no_silent_arm():
    with pytest.raises(ValueError, match=r"row 2.*'NA' names no arm"):
        log_of(SMALL.assign(arm=["1", "2", "NA", "2"]))
    with pytest.warns(UserWarning, match="'NA' is taken as a name"):
        assert log_of(SMALL.assign(arm=["EU", "NA"] * 2)).arms == ("EU", "NA")


def test_a_reordered_target_is_refused_for_a_file_too(tmp_path):
    SMALL.to_csv(tmp_path / "l.csv")
    with pytest.raises(ValueError, match="different orders"):
        log_of(tmp_path / "l.csv").evaluate(SMALL.sort_values("r").arm)


def test_equal_rewards_are_named():
    with pytest.warns(UserWarning, match="every reward is 5"):
        log_of(pd.concat([SMALL] * 20).assign(r=5, p=0.5)).evaluate("a")
