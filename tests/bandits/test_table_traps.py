"""Tables that a plain sum of rows would get wrong."""

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbandit as jb
from jaxbandit import InputError
from jaxbandit._data.time import in_time_order
from jaxbandit.bandits import Gaussian, from_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COUNTS = {"arm": "arm", "successes": "won", "trials": "shown"}
LOG = {"arm": "arm", "reward": "x"}
SUMMARY = {"arm": "arm", "mean": "m", "sd": "s", "trials": "n"}


@pytest.fixture
def read(tmp_path):
    def read(*lines, **options):
        (tmp_path / "t.csv").write_text("\n".join(lines))
        bandit = from_table(tmp_path / "t.csv", **options)
        return dict(zip(bandit.names, bandit.means.tolist(), strict=True))

    return read


RAMP = [(1, "a", 9000, 900), (1, "b", 1000, 120), (2, "a", 5000, 100), (2, "b", 5000, 150)]


@pytest.mark.parametrize("columns", [["week", "arm", "shown", "won"], ["arm", "shown", "won"]])
def test_a_sum_that_reverses_the_order_is_refused(columns):
    frame = pd.DataFrame(RAMP, columns=["week", "arm", "shown", "won"])[columns]
    # Mantel and Haenszel's weights are 900 and 2,500, on differences of −0.02 and −0.01.
    with pytest.raises(InputError, match=r"reverses.*\+0.0264.*-0.0126.*--period.*--pool"):
        from_table(frame, **COUNTS)
    assert from_table(frame, **COUNTS, pool=True).means.tolist() == [1000 / 14000, 270 / 6000]


def ramp_log():
    rows = [(day, arm, int(i < won)) for day, arm, shown, won in RAMP for i in range(shown)]
    frame = pd.DataFrame(rows, columns=["day", "arm", "x"])
    seconds = 86_400 * frame.day + np.random.default_rng(0).integers(86_400, size=len(frame))
    return frame.drop(columns="day"), pd.to_datetime(1_767_225_600 + seconds, unit="s")


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Day", lambda times: times.dt.day),
        ("when", lambda times: times),
        ("Zeitpunkt", lambda times: times.dt.strftime("%d.%m.%Y %H:%M")),
        ("seen", lambda times: times.dt.strftime("%Y-%m-%dT%H:%M:%S+02:00")),
        ("ts", lambda times: times.astype("M8[ms]").astype("int64")),
        ("ds", lambda times: times.dt.strftime("%Y%m%d")),
        ("x1", lambda times: times.dt.strftime("%Y%m%dT%H%M%SZ")),
        ("x2", lambda times: times.dt.strftime("%d/%b/%Y:%H:%M:%S")),
        ("timestamp", lambda times: (times - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)),
    ],
)
def test_a_log_is_checked_within_its_days(name, written, tmp_path):
    frame, times = ramp_log()
    frame.assign(**{name: written(times)}).to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=f"reverses.*--period {name}"):
        from_table(path, **LOG)
    bandit = from_table(path, **LOG, period=name)
    assert bandit.segment_means.tolist() == [[0.1, 0.12], [0.02, 0.03]]


def test_one_blank_time_does_not_hide_a_ramp_up():
    frame, times = ramp_log()
    with pytest.raises(InputError, match="reverses"):
        from_table(frame.assign(ts=times.where(frame.index != 5)), **LOG)


def test_a_ramp_up_within_one_day_is_checked_by_the_hour():
    frame, times = ramp_log()
    frame["at"] = times.dt.strftime("2026-03-01 0%d:%M").str.replace(" 00", " 0")
    assert from_table(frame, **LOG, period="at").lengths.tolist() == [10_000, 10_000]


def test_a_time_that_follows_from_the_reward_is_no_period():
    frame, times = ramp_log()
    frame["bought_at"], frame["time"] = times.where(frame.x == 1), 5 + 60 * frame.x
    frame["last_seen"], frame["day_1_retained"], frame["funnel_stage"] = times, frame.x, frame.x
    assert from_table(frame, **LOG).means.tolist() == [1000 / 14000, 270 / 6000]


def test_a_distorted_gap_with_the_same_leader_is_taken_within_periods():
    rows = [(1, "a", 9000, 1800), (1, "b", 1000, 170), (2, "a", 5000, 300), (2, "b", 5000, 150)]
    frame = pd.DataFrame(rows, columns=["week", "arm", "shown", "won"])
    with pytest.warns(UserWarning, match=r"distorts their gap.*The second is used"):
        assert -np.diff(from_table(frame, **COUNTS).means) == pytest.approx(0.03)


def test_counts_given_as_rewards_are_refused_if_their_rates_disagree():
    rows = [(day, *row) for day in range(4) for row in [("a", 900, 27 + day), ("b", 100, 6)]]
    frame = pd.DataFrame(rows, columns=["day", "arm", "views", "x"])
    with pytest.raises(InputError, match="'a' leads for each row, but 'b'"):
        from_table(frame, **LOG)
    assert from_table(frame.assign(views=900), **LOG).means.tolist() == [28.5, 6]


@given(st.integers(0, 2**32), st.integers(6, 30), st.integers(2, 5))
def test_days_with_a_steady_split_get_no_warning(seed, days, arms):
    rng = np.random.default_rng(seed)
    shown = rng.multinomial(rng.integers(2000, 9000, days), rng.dirichlet([20] * arms))
    won = rng.binomial(shown, rng.uniform(0.02, 0.2, (days, 1)))
    day, arm = np.indices(shown.shape).reshape(2, -1)
    frame = pd.DataFrame({"day": day, "arm": arm, "shown": shown.ravel(), "won": won.ravel()})
    assert from_table(frame, **COUNTS).means.tolist() == (won.sum(0) / shown.sum(0)).tolist()


@pytest.mark.parametrize("step", [1, -1])
def test_running_totals_are_warned_of(read, step):
    rows = [
        f"{d},{arm},{100 * d},{won * d}" for d in (1, 2, 3) for arm, won in [("a", 3), ("b", 4)]
    ]
    with pytest.warns(UserWarning, match=r"running totals.*1,200 trials.*600 trials"):
        read("day,arm,shown,won", *rows[::step], **COUNTS)


def test_running_totals_that_would_make_a_verdict_need_a_word():
    days = np.repeat(np.arange(1, 15), 2)
    frame = pd.DataFrame({"day": days, "arm": list("ab") * 14, "shown": 500 * days})
    frame["won"] = days * np.tile([15, 17], 14)
    with pytest.raises(InputError, match=r"--cumulative.*--pool"):
        from_table(frame, **COUNTS)
    daily = from_table(frame[::-1], **COUNTS, cumulative=True, period="day")
    assert (daily.lengths == 1000).all()
    assert np.allclose(daily.segment_means, [0.034, 0.03])
    with pytest.warns(UserWarning, match="last row is taken as its total: 14,000 trials"):
        from_table(frame.rename(columns={"won": "cum_won"}), **COUNTS | {"successes": "cum_won"})
    frame.loc[6, "won"] = 0
    with pytest.raises(InputError, match=r"row 6.*no running total"):
        from_table(frame, **COUNTS, cumulative=True)


def test_segments_sorted_by_size_are_no_running_totals(read):
    rows = [
        f"{land},{arm},{n},{n // 10}"
        for land, n in [("us", 900), ("uk", 300), ("fr", 50)]
        for arm in "ab"
    ]
    assert read("land,arm,shown,won", *rows, **COUNTS) == {"a": 0.1, "b": 0.1}


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize("total", ["Total,600,66", ",600,66", "NULL,600,66", ",600,66,Grand total"])
def test_a_total_is_left_out_wherever_it_stands(read, total, place):
    rows = ["a,100,10", "b,200,50", "(not set),300,6"]
    rows.insert(place, total)
    with pytest.warns(UserWarning, match=f"totals at line {place + 2}"):
        assert read("arm,shown,won", *rows, **COUNTS) == {"a": 0.1, "b": 0.25, "(not set)": 0.02}


def test_an_arm_may_be_called_all(read):
    assert read("arm,shown,won", "all,10,1", "some,10,2", "none,10,4", **COUNTS)["all"] == 0.1


def test_subtotals_are_left_out_or_named(tmp_path):
    rows = [("a", "All", 30, 9), ("a", "pc", 10, 1), ("a", "tv", 20, 8)]
    frame = pd.DataFrame([*rows, ("b", "pc", 10, 2)], columns=["arm", "device", "shown", "won"])
    with pytest.warns(UserWarning, match="totals at row 0"):
        assert from_table(frame, **COUNTS).means.tolist() == [0.3, 0.2]
    frame.loc[0, "shown"] = 29
    with pytest.raises(ValueError, match="row 0: these look like totals"):
        from_table(frame, **COUNTS)


@pytest.mark.parametrize("rows", [['a,"2,000",60', 'b,"1,500",30'], ["a;2.000;60", "b;1.500;30"]])
def test_counts_settle_their_own_separator(read, rows):
    header = "arm,shown,won".replace(",", rows[0][1])
    assert read(header, *rows, **COUNTS) == {"a": 0.03, "b": 0.02}


def test_one_value_for_each_arm_is_no_log(read):
    with pytest.raises(ValueError, match="--mean, --sd and --trials"):
        read("arm,x", "a,0.7", "b,0.9", **LOG)


@given(st.lists(st.lists(st.integers(-99, 99), min_size=2, max_size=6), min_size=1, max_size=2))
def test_summaries_pool_to_the_figures_of_the_whole_sample(parts):
    rows = [("a", np.mean(part), np.std(part, ddof=1), len(part)) for part in parts]
    bandit = from_table(pd.DataFrame(rows, columns=["arm", "m", "s", "n"]), **SUMMARY)
    whole = np.concatenate(parts)
    assert isinstance(bandit, Gaussian)
    assert (*bandit.means, *bandit.stds) == pytest.approx((whole.mean(), whole.std(ddof=1)))


def test_a_posterior_shrinks_summaries_together():
    frame = pd.DataFrame({"arm": list("abcd"), "m": [1.0, 1.2, 0.8, 1.1], "s": 9.0, "n": 1000})
    assert 0 < np.ptp(from_table(frame, **SUMMARY, truth="posterior").means) < 0.3


@pytest.mark.parametrize(
    ("row", "message"),
    [("b,1,-2,9", "negative"), ("b,1,,9", "Fill it in"), ("b,1,,1", "one trial")],
)
def test_impossible_summaries_are_refused(read, row, message):
    with pytest.raises(ValueError, match=message):
        read("arm,m,s,n", "a,1,2,9", row, **SUMMARY)


def test_empty_rewards_can_mean_zero(read):
    lines = "arm,x", "a,30", "a,", "a,", "a,", "a,", "b,20", "b,20", "b,", "b,"
    with pytest.raises(InputError, match=r"'b' leads.*--empty-as 0.*'a' leads.*--empty-as skip"):
        read(*lines, **LOG)
    with pytest.warns(UserWarning, match="Skipped 6 rows"):
        assert read(*lines, **LOG, empty_as="skip") == {"a": 30, "b": 20}
    assert read(*lines, **LOG, empty_as=0) == {"a": 6, "b": 10}


@pytest.mark.parametrize(
    ("lines", "options", "means"),
    [
        (["arm,shown,won", "a,90,9", "a,900,", "b,90,5"], COUNTS, {"a": 9 / 990, "b": 5 / 90}),
        (["a,b", "9,5", ",5", ",5", "7,5", ",5"], {"wide": True}, {"a": 4, "b": 5}),
    ],
)
def test_empty_cells_that_decide_the_leader_are_refused_in_every_layout(
    read, lines, options, means
):
    with pytest.raises(InputError, match="--empty-as 0"):
        read(*lines, **options)
    assert read(*lines, **options, empty_as=0) == means


@pytest.mark.parametrize("code", [-999, 9999, -99.9])
def test_a_code_for_no_data_is_named_and_left_out(read, code):
    with pytest.warns(UserWarning, match=f"line 3.*{code}, for arm 'a'.*code for no data"):
        means = read("arm,x", "a,1", f"a,{code}", "a,2", "b,3", "b,4", "b,2", **LOG)
    assert means == {"a": 1.5, "b": 3}
    with pytest.warns(UserWarning, match="code for no data"):
        assert read("a,b", f"{code},3", *["1,4", "2,2"] * 3, wide=True) == means


def test_a_count_or_a_price_may_end_in_nines(read):
    assert read("arm,x", "a,0", "a,9", "a,19", "a,29", "a,49", "a,999", **LOG) == {"a": 1105 / 6}
    with pytest.warns(UserWarning, match=r"line 3.*code for no data"):
        assert read("arm,shown,won", "a,9999,99", "a,50,-999", **COUNTS) == {"a": 99 / 9999}


def test_long_identifiers_stay_apart(tmp_path, read):
    ids = pd.array([2**60 + 1, 2**60 + 2, 2**60 + 1, 2**60 + 2, None], "Int64")
    table = pyarrow.table({"arm": pyarrow.array(ids), "x": [1.5, 2.5, 2.5, 3.5, None]})
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    assert from_table(tmp_path / "t.parquet", **LOG).names == (str(2**60 + 1), str(2**60 + 2))
    with pytest.raises(InputError, match=r"row 0.*lost digits"):
        from_table(table.to_pandas(), **LOG)
    with pytest.raises(InputError, match=r"line 2.*lost digits"):
        read("arm,x", "1.15292E+18,1", "1.15292E+18,2", **LOG)


def test_a_formula_with_no_stored_value_is_refused_only_where_it_is_read(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for row in [("arm", "x", "y"), ("a", 2, 3), ("a", 4, "=B3*2")]:
        book.active.append(row)
    book.save(path)
    assert from_table(path, **LOG).means.tolist() == [3]
    for options in ({"arm": "arm", "reward": "y"}, {"wide": True}):
        with pytest.raises(InputError, match=r"line 3, column 'y'.*Open the workbook"):
            from_table(path, **options)


def test_a_column_for_each_arm(read):
    assert read("a,b", "1,2", "3,5", "8,", wide=True) == {"a": 4, "b": 3.5}
    with pytest.warns(UserWarning, match=r"not arms: 'user_id'.*'note'"):
        assert read("user_id,a,note", "7,1,x", "9,2,y", wide=True) == {"a": 1.5}
    with pytest.warns(UserWarning, match="totals at line 4"):
        assert read("a,b,", "1,2,", "3,6,", "4,8,Total", wide=True) == {"a": 2, "b": 4}
    with pytest.raises(ValueError, match="leave out arm"):
        read("a,b", "1,2", wide=True, arm="a")


@pytest.mark.parametrize("ending", ["csv.gz", "CSV.GZ", "csv.zip", "tsv.bz2", "csv.xz", "parquet"])
def test_packed_files_are_read_by_their_ending(tmp_path, ending):
    frame, path = pd.DataFrame({"arm": list("aabb"), "x": [1.5, 2, 3, 4]}), tmp_path / f"t.{ending}"
    if ending == "parquet":
        frame.to_parquet(path)
    else:
        frame.to_csv(path, index=False, sep="\t" if "tsv" in ending else ",")
    assert from_table(path, **LOG).means.tolist() == [1.75, 3.5]
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(ValueError, match=r"cannot be unpacked|not a Parquet file"):
        from_table(path, **LOG)


def test_a_workbooks_numbers_stay_numbers_and_hidden_sheets_stay_hidden(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for name, values in {"old": [7, 9], "new": [1.125, "2,5"], "broken": [1, "#DIV/0!"]}.items():
        sheet = book.create_sheet(name)
        for row in [("arm", "x"), *(("a", value) for value in values)]:
            sheet.append(row)
    del book["Sheet"]
    book["old"].sheet_state, book.active = "hidden", 1
    book.save(path)
    assert from_table(path, **LOG).means.tolist() == [1.8125]
    assert from_table(path, **LOG, sheet="OLD").means.tolist() == [8]
    with pytest.raises(ValueError, match=r"line 3.*#DIV/0!"):
        from_table(path, **LOG, sheet="broken")
    with pytest.raises(ValueError, match="other sheets are 'old', 'broken'"):
        from_table(path, arm="arm", reward="y")


@pytest.mark.parametrize(
    "weeks",
    [(9, 10), ("week 9", "week 10"), ("2026-01-31", "2026-02-01"), ("31/01/2026", "01/02/2026")],
)
def test_periods_are_replayed_in_the_order_of_time(weeks):
    frame = pd.DataFrame(RAMP[::-1], columns=["week", "arm", "shown", "won"])
    frame["week"] = [weeks[each - 1] for each in frame.week]
    bandit = from_table(frame, **COUNTS, period="week")
    assert bandit.segment_means.tolist() == [[0.12, 0.1], [0.03, 0.02]]
    assert (bandit.names, bandit.lengths.tolist()) == (("b", "a"), [10_000, 10_000])


def test_a_period_that_is_unclear_or_lacks_an_arm_is_refused(read):
    days = "03/01/2026", "01/02/2026", "02/01/2026"
    with pytest.raises(ValueError, match="day or the month first"):
        read("day,arm,shown,won", *(f"{day},a,9,1" for day in days), **COUNTS, period="day")
    with pytest.raises(ValueError, match=r"no day has every arm.*--pool"):
        read("day,arm,shown,won", "1,a,9,1", "2,b,9,1", **COUNTS, period="day")


def test_the_periods_that_lack_an_arm_are_left_out_aloud(read):
    lines = "day,arm,shown,won", "1,a,10,9", "2,a,10,1", "2,b,10,2"
    with pytest.warns(UserWarning, match=r"'b' has no trial in day '1'.*1 of 2, with 67%"):
        assert read(*lines, **COUNTS, period="day") == {"a": 0.1, "b": 0.2}


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("month", ["Nov-25", "Dec-25", "Jan-26"]),
        ("month", ["11/25", "12/25", "01/26"]),
        ("day", ["12/30", "12/31", "1/1", "1/2"]),
        ("day", ["30.12.", "31.12.", "01.01."]),
        ("day", ["1", "3", "7", "30"]),
        ("month", ["1", "3", "12"]),
    ],
)
def test_periods_around_new_year_keep_their_order_even_if_sorted_as_text(column, labels):
    for written in (labels, sorted(labels)):
        assert [written[place] for place in in_time_order(written, column)] == labels


@pytest.mark.parametrize("prices", [[99], [99.99], [10, 99], [5, 10, 15, 20, 99]])
def test_a_price_of_99_is_no_code(prices):
    revenue = np.resize([0] * 50 + prices, 1000)
    frame = pd.DataFrame({"arm": "a", "revenue": revenue})
    frame = pd.concat([frame, frame.assign(arm="b")])
    assert from_table(frame, arm="arm", reward="revenue").means == pytest.approx(revenue.mean())


@given(st.integers(0, 1000))
def test_a_column_that_follows_from_the_counts_is_no_segment(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"day": np.arange(60) // 2, "arm": ["a", "b"] * 30, "shown": 1000})
    frame["won"] = rng.binomial(1000, [0.03, 0.036] * 30)
    wider = frame.assign(ctr=frame.won / 1000, revenue=20 * frame.won)
    assert (from_table(wider, **COUNTS).means == from_table(frame, **COUNTS).means).all()


def test_traffic_that_shrinks_is_no_running_total(read):
    rows = [f"{week},{arm},{8000 >> week},{240 >> week}" for week in range(3) for arm in "ab"]
    rows[0] = "0,a,8000,1640"
    assert read("week,arm,shown,won", *rows, **COUNTS) == {"a": 0.13, "b": 0.03}


def test_running_totals_with_a_starved_arm_or_twice_for_a_day():
    rows = [(day, "a", 30 * day**2, 1000 * day**2) for day in (1, 2, 3)]
    rows += [(day, "b", 10 + day, 1000 + 100 * day) for day in (1, 2, 3)]
    table = pd.DataFrame(rows, columns=["day", "arm", "won", "shown"])
    columns = {"arm": "arm", "successes": "won", "trials": "shown"}
    with pytest.warns(jb.JaxbanditWarning, match="running totals"):
        assert jb.bandits.from_table(table, **columns).means == pytest.approx([0.03, 13 / 1300])
    with pytest.raises(jb.InputError, match="several running totals"):
        jb.bandits.from_table(pd.concat([table, table]), **columns, cumulative=True)


@pytest.mark.parametrize("won", ["won", "cum_won"])
@pytest.mark.parametrize("devices", [("phone", "desk"), (1, 2)])
def test_each_segment_has_running_totals_of_its_own(won, devices):
    rows = [
        (f"2026-03-0{day}", arm, device, "sale" * (day > 2), wins * day, shown * day)
        for day in range(1, 6)
        for arm in "ab"
        for device, wins, shown in zip(devices, (10, 40), (500, 200), strict=True)
    ]
    table = pd.DataFrame(rows, columns=["date", "arm", "device", "note", won, "shown"])
    with pytest.warns(jb.JaxbanditWarning, match="21,000 trials.* total: 7,000 trials"):
        assert from_table(table, **COUNTS | {"successes": won}).means == pytest.approx(1 / 14)


def test_named_running_totals_that_fall_are_not_added_up(read):
    lines = "day,arm,cum_won,shown", "1,a,9,100", "1,b,5,100", "2,a,8,200", "2,b,9,200"
    with pytest.raises(InputError, match=r"line 4.*no running total.*--pool"):
        read(*lines, **COUNTS | {"successes": "cum_won"})


def test_a_reward_that_may_be_a_code_is_refused():
    gifts = np.resize([0] * 20 + [5, 10, 20] * 2 + [99], 540)
    frame = pd.DataFrame({"arm": ["a", "b"] * 270, "x": gifts, "x amount": gifts})
    with pytest.raises(InputError, match=r"'99' may be a code for no data.*'amount'"):
        from_table(frame, **LOG)
    assert from_table(frame, arm="arm", reward="x amount").means == pytest.approx(169 / 27)
    with pytest.warns(UserWarning, match="code for no data"):
        from_table(frame.assign(x=np.resize([*range(11), 99], 540)), **LOG)


def test_months_of_several_years_may_have_gaps():
    labels = list(pd.date_range("2024-11", "2026-01", freq="MS").delete(5).strftime("%b-%y"))
    for written in (labels, sorted(labels)):
        assert [written[place] for place in in_time_order(written, "month")] == labels


@pytest.mark.parametrize("spelling", ["%Y%m%d%H", "%Y%m%d%H%M%S"])
def test_hours_written_as_one_number_are_no_unix_times(spelling):
    hours = pd.date_range("2026-03-01", periods=72, freq="h").repeat(4).strftime(spelling)
    frame = pd.DataFrame({"hour": hours.astype(int), "arm": ["a", "b"] * 144, "x": [0, 0, 1] * 96})
    assert from_table(frame, **LOG, period="hour").lengths.tolist() == [96] * 3


def test_an_arm_may_be_named_like_a_statistic(read):
    rows = [*["DE,1", "DE,0"] * 5, "SE,1", *["SE,0"] * 3]
    assert read("arm,x", *rows, **LOG) == {"DE": 0.5, "SE": 0.25}
