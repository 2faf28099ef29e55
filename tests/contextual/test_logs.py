"""Estimates from logs: published values, coverage where the truth is known, and bad input."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jaxbandit._studies.logs.estimates import mean_of
from jaxbandit.contextual import LinUCB, Log
from tests.claims.evaluate import made_log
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


def test_the_variances_on_mushrooms():
    table, rng = pd.read_csv(shared_data("mushroom.csv")), np.random.default_rng(0)
    value, estimates = 8004 / 8124, []
    for _ in range(100):
        rows, arms = (
            table.sample(1000, replace=True, random_state=rng),
            rng.choice(["e", "p"], 1000),
        )
        log = log_of(pd.DataFrame({"arm": arms, "r": rows["class"].to_numpy() == arms, "p": 0.5}))
        estimates.append(log.evaluate(np.where(rows.odor.isin([*"aln"]), "e", "p")).estimate[:2])
    spreads = np.array([0.0316, 0.0054])
    assert agrees(np.mean(estimates, axis=0), value, spreads / 100**0.5)
    assert agrees(np.std(estimates, axis=0), spreads, spreads / 200**0.5)


def test_the_intervals_are_no_wider_than_they_need_be():
    frame = made_log(np.random.default_rng(0))
    table = log_of(frame).evaluate(1 * (frame.x < 0)).drop(index="dm")
    assert (table.high - table.low).tolist() == pytest.approx(2 * 1.96 * table.se, rel=0.1)


def test_counts_give_what_their_rows_give():
    frame = made_log(np.random.default_rng(0)).assign(p=lambda rows: rows.p.round(1))
    frame["x"] = np.where(frame.x < 0, "left", "right")
    counts = frame.groupby(["x", "arm", "p"]).r.agg(won="sum", n="size").reset_index()
    logs = (
        log_of(frame, context="x"),
        Log(counts, "arm", None, "p", successes="won", trials="n", context="x"),
    )
    rows, summed = (log.evaluate(1 * (log.column("x") == "left")) for log in logs)
    assert np.allclose(rows.iloc[:2, :5], summed.iloc[:2, :5])
    assert agrees(summed.estimate, rows.estimate, rows.se / 20)
    with pytest.raises(ValueError, match="no counts"):
        logs[1].replay(LinUCB())


def test_the_sparse_ridge_is_the_plain_one():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"arm": rng.integers(3, size=90), "r": rng.normal(size=90), "p": 1 / 3})
    log = log_of(
        frame.assign(shop=rng.integers(40, size=90), x=rng.random(90)),
        context=["shop", "x"],
        categories="shop",
    )
    x, folds, expected = log._features.values, log._rows.folds, np.empty((90, 3))
    for fold, arm in np.ndindex(5, 3):
        mean, seen = frame.r[folds != fold].mean(), (folds != fold) & (frame.arm == arm)
        gram = x[seen].T @ x[seen] + np.eye(x.shape[1])
        expected[folds == fold, arm] = mean + x[folds == fold] @ np.linalg.solve(
            gram, (frame.r[seen] - mean) @ x[seen]
        )
    for target in (2, np.array([0.2, 0.3, 0.5]), rng.dirichlet([1] * 3, 90)):
        assert np.allclose(log.evaluate(target).estimate, log.evaluate(target, expected).estimate)


@pytest.mark.parametrize("chances", [[1 / 3] * 3, [0.5, 0.3, 0.2]])
def test_counts_that_contradict_the_probabilities_are_refused(chances):
    arms = np.repeat([0, 1, 2], [300, 262, 38])
    with pytest.raises(ValueError, match="contradict column 'p'"):
        log_of(pd.DataFrame({"arm": arms, "r": np.arange(600) % 2, "p": np.take(chances, arms)}))


@pytest.mark.parametrize("others", ["a", "ab"])
def test_the_interval_allows_for_rows_in_which_an_arm_was_never_offered(others):
    # In half of the rows it pays 0.4, and in the rest it may pay anything from 0 to 1.
    rng, size = np.random.default_rng(0), 20_000
    arms = np.append(rng.choice(["a", "new"], size), rng.choice([*others], size))
    chances = np.repeat([0.5, 1 / len(others)], size)
    log = log_of(pd.DataFrame({"arm": arms, "r": rng.random(2 * size) < 0.4, "p": chances}))
    with pytest.warns(UserWarning, match="could not make about (49|50|51)%"):
        table = log.evaluate("new")
    assert np.allclose(table[["low", "high"]], [0.2, 0.7], atol=0.025)
    assert log.compare("new")[2:4] == pytest.approx((-0.2, 0.3), abs=0.025)


@pytest.mark.parametrize("last", ["Total,,10,7", "Total,,,7", "Total,,0.5,7", "Mean,,0.5,0.35"])
def test_a_total_that_is_named_in_another_column_is_left_out(last, tmp_path):
    rows = [f"2025-03-{1 + i:02},{'ab'[i % 2]},0.5,{int(i < 7)}" for i in range(20)]
    (tmp_path / "l.csv").write_text("\n".join(["date,arm,p,r", *rows, last]))
    with pytest.warns(UserWarning, match="totals at line 22"):
        assert log_of(tmp_path / "l.csv").evaluate("a").estimate["ips"] == 0.4


def test_a_code_for_no_data_is_no_reward():
    frame = made_log(np.random.default_rng(0))
    frame.loc[3, "r"] = -999
    with pytest.warns(UserWarning, match="code"), pytest.raises(ValueError, match="row 3, column"):
        log_of(frame)
    with pytest.warns(UserWarning, match="code for no data"):
        assert len(log_of(frame, empty_as="skip")) == 999


@given(st.integers(0, 40), st.integers(200, 5000))
def test_on_clicks_the_interval_is_clopper_and_pearsons(clicks, rows):
    found = mean_of(1.0 * (np.arange(rows) < clicks), (0, 1), 0.95)
    exact = stats.binomtest(clicks, rows).proportion_ci()
    assert found[2:] == pytest.approx(exact, rel=0.03, abs=0.03 / rows)


class Memoriser:
    def fit(self, features, rewards):
        self.seen = dict(zip(map(bytes, features), rewards, strict=True))

    def predict(self, features):
        return np.array([self.seen.get(bytes(row), 7.0) for row in features])


@pytest.mark.filterwarnings("ignore:.*the weights average")
def test_a_model_never_scores_a_row_that_it_was_fitted_on():
    frame = made_log(np.random.default_rng(0), law=np.random.Generator.normal)
    assert log_of(frame, context="x").evaluate(frame.arm, Memoriser()).estimate["dm"] == 7
    log = log_of(frame, context="x")
    bumped = log_of(frame.assign(r=frame.r + 100 * (frame.index == 5)), context="x")
    before, after = (each._weighted("", 1, each._model(None)).predicted for each in (log, bumped))
    assert (before.logged[5], before.targeted[5]) == (after.logged[5], after.targeted[5])
    assert (before.logged != after.logged).mean() > 0.7


def test_a_context_mends_the_direct_method():
    from sklearn.linear_model import LogisticRegression

    frame = made_log(np.random.default_rng(0), rows=20_000)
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
    frame = made_log(np.random.default_rng(0))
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


def test_a_split_that_changes_within_the_day_is_no_difference():
    times = pd.date_range("2026-03-02", periods=8, freq="12h").repeat(2)
    trials, rates = np.tile([900, 100, 100, 900], 4), np.tile([0.1, 0.1, 0.5, 0.5], 4)
    table = pd.DataFrame({"at": times, "ad": ["a", "b"] * 8, "n": trials, "clicks": trials * rates})
    log = Log(table, arm="ad", successes="clicks", trials="n", period="at")
    assert log.evaluate("a").estimate[["ips", "dr"]].values == pytest.approx(0.3, abs=0.005)


def test_a_code_for_no_data_is_not_an_empty_reward():
    table = pd.DataFrame({"ad": ["a", "b"] * 50, "p": 0.5, "paid": [1.0, 2.0, 3.0, 4.0] * 25})
    table.loc[[0, 1], "paid"] = -999, np.nan
    with pytest.warns(UserWarning, match="999"):
        assert len(Log(table, arm="ad", reward="paid", probability="p", empty_as=0)) == 99


def test_running_totals_are_not_added_up():
    rng = np.random.default_rng(0)
    daily = pd.DataFrame({"day": np.arange(28) // 2, "ad": ["a", "b"] * 14, "n": 500})
    daily["won"] = rng.binomial(500, 0.05, 28)
    totals = daily.assign(**daily.groupby("ad")[["n", "won"]].cumsum())
    columns = {"arm": "ad", "successes": "won", "trials": "n", "period": "day"}
    expected = Log(daily, **columns).evaluate("a")
    assert Log(totals, **columns, cumulative=True).evaluate("a").equals(expected)
    assert Log(totals, **columns, pool=True).summary().rows.sum() == 105_000
    with pytest.warns(UserWarning, match="running totals"):
        named = Log(totals.rename(columns={"n": "cum_n"}), **columns | {"trials": "cum_n"})
    assert named.evaluate("a").equals(expected)


def test_a_ragged_target_is_refused():
    with pytest.raises(ValueError, match="rows of different lengths"):
        log_of(SMALL).evaluate([[0.5, 0.5], [1]])
