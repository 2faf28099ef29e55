"""A real experiment's table gives what the rules give by hand."""

import dataclasses
import json

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxbandit as jb
from jaxbandit.experiments import Design, analyse
from tests.experiments import twin

COLUMNS = {"period": "day", "arm": "page", "successes": "sales", "trials": "visitors"}
FLAGS = "--period day --arm page --successes sales --trials visitors --control old"
PLAN = Design([200, 400, 600], stop="lift")


def frame(sales, visitors):
    """Each is (periods, K)."""
    day, arm = np.indices(np.shape(sales)).reshape(2, -1)
    pages = np.array(["old", "new", "other"])[arm]
    columns = {"day": day + 1, "page": pages, "sales": sales, "visitors": visitors}
    return pd.DataFrame({name: np.ravel(values) for name, values in columns.items()})


HAND = frame([[10, 16], [8, 44], [6, 70]], [[100, 100], [40, 160], [20, 180]])
CLEAR = frame([[10, 40], [8, 70]], [[100, 100], [40, 160]])


def now(table=HAND, design=PLAN, **options):
    return analyse(table, design, **{"control": "old", **COLUMNS, **options})


def margins(found):
    lifts = found.history.xs("new", level="arm")
    return (lifts.high - lifts.lift).to_numpy()


def test_the_example_by_hand():
    found = now()
    assert found.history.lift.xs("new", level="arm").tolist() == pytest.approx(
        [0.06, 0.066667, 0.072222], abs=1e-6
    )
    assert margins(found) == pytest.approx([0.173354, 0.110662, 0.090501], rel=1e-5)
    assert found.lifts.loc["old"].tolist() == [0, 0, 0]
    assert (found.stop, found.winner, found.totals["mean"]["old"]) == (True, None, 0.15)
    assert not now(HAND[:4]).stop
    assert now(HAND[::-1]).lifts.sort_index().equals(found.lifts.sort_index())


def test_unplanned_periods_take_the_limit_and_the_last_is_cut():
    errors = np.array([0.049943, 0.045087, 0.04516]) * np.sqrt(900 / np.array([200, 400, 600]))
    assert margins(now(design=Design([900]))) == pytest.approx(2.2414 * errors, rel=1e-4)
    found = now(design=Design([250]))
    h = np.sqrt([200 * 50, 50 * 32])
    assert found.lifts.lift["new"] == pytest.approx(h @ [0.06, 0.075] / h.sum())
    assert (found.stop, found.totals.pulls.sum()) == (True, 400)
    assert "after the planned size, and are left out: '3'" in found.notes[0]


def test_with_a_delay_the_periods_between_looks_are_no_looks():
    found = now(design=Design([200, 600], delay=200))
    assert found.history.index.unique("period").tolist() == ["1", "3"]
    assert margins(found)[-1] == pytest.approx(
        0.04516 * jb.theory.obrien_fleming_constant([200, 600]), rel=1e-4
    )


@given(
    st.lists(
        st.lists(
            st.tuples(st.sampled_from([0, 30, 50, 400]), st.floats(0.1, 0.6)),
            min_size=3,
            max_size=3,
        ),
        min_size=1,
        max_size=4,
    ),
    st.floats(0, 1 / 3),
)
def test_any_table_agrees_with_the_twin(periods, floor):
    visitors, rates = np.transpose([[(40, 0.3)] * 3, *periods], (2, 0, 1))
    sales = np.round(visitors * rates)
    found = now(frame(sales, visitors), Design([9000], floor=floor), cumulative=False)
    cells = np.stack([visitors, sales, sales], axis=1)[:, :, None]
    lift, margin = twin.lifts(cells, 9000, stats.norm.isf(0.05 / 8))
    assert np.allclose(found.lifts, np.vstack([lift, lift - margin, lift + margin]).T)
    everyone = np.ones((1, 3), bool)
    q = twin.chances(*cells.sum(axis=0), everyone, True)
    assert np.allclose(found.shares, twin.floored(q, everyone, floor, 1)[0], atol=2e-3)
    assert found.shares.sum() == pytest.approx(1)
    assert found.shares.min() >= floor


def test_a_winner_in_either_direction():
    found, lower = now(CLEAR), now(CLEAR, minimise=True)
    assert (found.stop, found.winner, lower.winner) == (True, "new", "old")
    assert np.allclose(lower.lifts, found.lifts)
    assert lower.shares.tolist() == pytest.approx([0.9, 0.1])
    assert repr(found).startswith("Stop: 'new' has won after 400 of the planned 600 pulls")
    assert "control's 12.9%" in " ".join(repr(found).split())


def test_a_trend_withholds_a_winner_by_the_chance_of_being_best():
    design = Design([10**5], stop=0.99)
    trend = frame([[100, 100], [40, 360]], [[10_000, 10_000], [2000, 18_000]])
    found = now(trend, design)
    assert found.totals.chance["new"] > 0.99
    assert (found.winner, found.stop, found.lifts.lift["new"]) == (None, False, 0)
    assert "assumes constant rates" in found.notes[0]
    assert now(CLEAR, design).winner == "new"


def test_a_dropped_arm_has_no_share_until_it_gets_traffic_again():
    sales, visitors = [[30, 32, 5], [0, 0, 0], [30, 30, 70]], np.full((3, 3), 100)
    visitors[1, 2] = 0
    design = Design([5000], drop=0.01)
    assert now(frame(sales[:2], visitors[:2]), design).shares["other"] == 0
    assert now(frame(sales, visitors), design).shares["other"] > 0.5


def test_empty_tables_and_new_arms_get_even_shares():
    names = ["old", "new", "other"]
    assert now(HAND[:0], arms=names).shares.to_dict() == dict.fromkeys(names, 1 / 3)
    assert now(frame([[0] * 3], [[0] * 3])).shares.tolist() == [1 / 3] * 3
    assert now(HAND[:0]).shares.to_dict() == {"old": 1}
    held = dataclasses.replace(PLAN, control_share=0.5)
    assert now(HAND[:0], held, arms=names).shares.tolist() == [0.5, 0.25, 0.25]
    listed = pd.concat([CLEAR, pd.DataFrame({"page": ["other"]})])
    for found in (now(CLEAR, arms=["other"]), now(listed)):
        assert found.shares.tolist() == pytest.approx([0.1, 0.9 * 0.6 / (0.6 + 1 / 3), 0.9 / 2.8])
        assert found.lifts.loc["other"].isna().all()
    assert now(CLEAR, Design([600], stop=0.9), arms=["other"]).winner is None


def test_periods_that_are_still_waiting():
    late = pd.concat([HAND[:4], frame([[0, 2]], [[20, 180]]).assign(day=3)])
    assert "--waiting 1" in now(late).notes[0]
    blank = late.assign(sales=late.sales.where(late.day < 3))
    for table in (late, blank):
        found = now(table, waiting=1)
        assert found.lifts.equals(now(HAND[:4]).lifts)
        assert (found.stop, "planned size is reached" in found.notes[1]) == (False, True)
    assert now(waiting=9).shares.tolist() == [0.5, 0.5]


def log_of(table):
    rows = table.loc[table.index.repeat(table.visitors)]
    return rows.assign(x=1.0 * (rows.groupby(level=0).cumcount() < rows.sales))[
        ["day", "page", "x"]
    ]


def test_rows_summaries_and_running_totals_give_what_counts_give():
    log, expected = log_of(HAND), now().lifts
    of_a_log = {"successes": None, "trials": None, "reward": "x"}
    stamped = log.assign(
        day=[f"2026-03-0{d} 10:{i % 60:02}:{i // 60:02}" for i, d in enumerate(log.day)]
    )
    assert np.allclose(now(stamped, **of_a_log).lifts, expected)
    revenue = log.assign(x=1e6 + 40 * log.x)
    assert np.allclose(now(revenue, **of_a_log).lifts, 40 * expected)
    summary = revenue.groupby(["day", "page"], sort=False).x.agg(["mean", "std", "size"])
    found = now(summary.reset_index(), successes=None, mean="mean", sd="std", trials="size")
    assert np.allclose(found.lifts, 40 * expected)
    totals = HAND.assign(**HAND.groupby("page")[["sales", "visitors"]].cumsum())
    assert np.allclose(now(totals, cumulative=True).lifts, expected)


def test_running_totals_are_never_added_up_in_silence():
    totals = HAND.assign(**HAND.groupby("page")[["sales", "visitors"]].cumsum())
    with pytest.raises(jb.InputError, match="may be running totals"):
        now(totals, Design([9000]))
    with pytest.raises(jb.InputError, match="may be running totals"):  # 600 pulls, or 400
        now(totals[:4])
    with pytest.warns(jb.JaxbanditWarning, match="--cumulative"):
        now(totals[:4], Design([9000]))
    assert now(GROWING, Design([40, 120, 300])).stop
    halves = pd.concat([totals.assign(device="phone"), totals.assign(device="desk")])
    assert now(halves, Design([9000]), cumulative=True).totals.pulls.tolist() == [320, 880]


def test_a_control_alone_has_not_won():
    for design in (PLAN, Design([600], stop=0.9)):
        found = now(HAND[:1], design)
        assert (found.stop, found.winner, found.shares.tolist()) == (False, None, [1])


def test_an_arm_that_was_switched_off():
    table = frame([[10, 12, 30], [10, 14, 0]], [[100] * 3, [100, 100, 0]])
    assert "no pulls in the last period: 'other'" in now(table).notes[0]
    found = now(table, retired="other")
    assert found.shares.tolist() == pytest.approx(
        [*now(table[table.page != "other"]).shares, 0], abs=1e-5
    )
    assert found.lifts.equals(now(table).lifts)


@pytest.mark.parametrize(
    "days",
    [["27.02", "28.02", "01.03"], pd.to_timedelta([9, 10, 11], "D")],
    ids=["dotted", "durations"],
)
def test_periods_in_other_spellings_newest_first(days):
    found = now(HAND.assign(day=np.repeat(days, 2))[::-1], waiting=1)
    assert found.lifts.sort_index().equals(now(HAND[:4]).lifts.sort_index())


def test_minutes_in_a_log_are_no_periods():
    log = log_of(HAND).sample(frac=1, random_state=0)
    stamps = [f"2026-03-0{day} 10:{i % 30:02}" for i, day in enumerate(log.day)]
    found = now(log.assign(day=stamps), successes=None, trials=None, reward="x", waiting=1)
    assert found.totals.pulls.sum() == 400


def test_rows_of_one_user_count_for_less():
    log = log_of(HAND).assign(user_id=np.arange(600))
    options = {"successes": None, "trials": None, "reward": "x"}
    found = now(log.iloc[np.arange(2400) // 4], Design([2400]), **options)
    assert margins(found) == pytest.approx(margins(now(log, Design([600]), **options)), rel=0.02)
    assert "go together" in found.notes[0]


def test_few_successes_are_named_and_none_leave_the_lift_open():
    found = now(frame([[0, 0]], [[100, 100]]))
    assert found.lifts.loc["new"].tolist() == [0, -1, 1]
    assert "few successes or failures: 'old', 'new'" in found.notes[0]


GROWING = frame([[1, 2], [3, 5], [9, 9]], [[20, 20], [40, 40], [90, 90]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": None}, "Name the control"),
        ({"control": "Old"}, "Did you mean 'old'"),
        ({"period": None}, "column of the periods"),
        ({"design": 600}, "must be a Design"),
        ({"design": Design([600], floor=0.6)}, "more than 1"),
        ({"cumulative": True}, "'old' in period '2'"),
        ({"retired": "old"}, "retired arm"),
        ({"table": GROWING}, "--no-cumulative"),
        ({"table": HAND.assign(sales=[None, 1, 2, 3, 4, 5])}, "--empty-as 0"),
        ({"table": HAND.assign(day=[None, 1, 2, 2, 3, 3])}, "row's period"),
        ({"table": HAND.assign(sales=HAND.visitors + 1)}, "swapped"),
        ({"successes": None, "trials": None, "reward": "sales"}, "--successes and --trials"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(jb.InputError, match=message):
        now(**options)


@pytest.fixture
def allocate(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, options):
        (tmp_path / "t.csv").write_text(text)
        return command("allocate", "t.csv", *FLAGS.split(), *options.split())

    return run


def test_allocate_writes_the_split_for_a_program(allocate, tmp_path):
    text = HAND[:4].replace("new", "=new").to_csv(index=False)
    status, out, err = allocate(text, "--size 600 --looks 3 --floor 20% --out s.json --plot s.png")
    assert (status, err) == (0, "")
    assert out.startswith("Go on")
    assert "12.9%" in out
    assert "+6.7  -4.4 to +17.7" in " ".join(out.splitlines()).replace("   ", "  ")
    saved = json.loads((tmp_path / "s.json").read_text())
    assert saved["shares"] == pytest.approx({"old": 0.2, "=new": 0.8})
    assert (saved["stop"], saved["winner"]) == (False, None)
    assert matplotlib.image.imread("s.png").std() > 0.03
    allocate(text, "--size 600 --out s.csv")
    assert pd.read_csv("s.csv").set_index("arm").share.to_dict() == {"old": 0.1, "'=new": 0.9}


def test_allocate_reads_a_file_as_people_save_it(allocate):
    dates = {1: "30/12/2026", 2: "31/12/2026", 3: "01/01/2027"}
    saved = HAND.assign(day=HAND.day.map(dates)).sort_values("visitors", kind="stable")
    body = saved.rename(columns=str.upper).to_csv(index=False, sep=";")
    status, out, _ = allocate(f"\ufeffCheckout test\n\n{body}\n;Total;154;600\n", "--size 600")
    assert (status, out) == (0, allocate(HAND.to_csv(index=False), "--size 600")[1])


def test_allocate_starts_from_a_header_and_needs_the_size(allocate):
    header = "day,page,sales,visitors\n"
    status, out, _ = allocate(header, "--size 600 --new b --plot s.png --out s.json")
    assert (status, out.count("50.0%")) == (0, 2)
    assert "--size" in allocate(header, "")[2]
    assert "overwrite" in allocate(header, "--size 9 --out t.csv")[2]


def test_a_retired_arm_cannot_win():
    table = frame([[10, 40, 11], [8, 70, 9]], [[100, 100, 100], [40, 160, 40]])
    assert now(table).winner == "new"
    assert (now(table, retired=["new"]).winner, now(table, retired=["new"]).stop) == (None, False)


@pytest.mark.parametrize("name", ["id", "Unnamed: 0", "row_id"])
def test_a_row_number_changes_nothing(name):
    sales = np.repeat(np.linspace(35, 70, 14).round(), 2).reshape(14, 2)
    table, plan = frame(sales, np.full((14, 2), 3500)), Design([200_000])
    assert now(table.assign(**{name: table.index}), plan).lifts.equals(now(table, plan).lifts)


def test_the_whole_of_a_first_day_waits():
    times = pd.date_range("2026-03-02 08:00", periods=300, freq="2min")
    rows = pd.DataFrame({"at": times, "page": ["old", "new"] * 150, "sale": [0, 1] * 150})
    found = analyse(rows, PLAN, control="old", period="at", arm="page", reward="sale", waiting=1)
    assert found.shares.tolist() == [0.5, 0.5]


def test_allocate_can_be_told_not_to_stop(command, tmp_path):
    CLEAR.to_csv(tmp_path / "t.csv", index=False)
    line = ["allocate", tmp_path / "t.csv", *FLAGS.split(), "--size", 600]
    assert "has won" in command(*line)[1]
    assert "has won" not in command(*line, "--no-stop")[1]
