"""Tables that a plain sum of rows would get wrong."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
def test_a_sum_that_reverses_the_order_is_warned_of_and_left_as_it_is(columns):
    frame = pd.DataFrame(RAMP, columns=["week", "arm", "shown", "won"])[columns]
    # Mantel and Haenszel's weights are 900 and 2,500, on differences of −0.02 and −0.01.
    with pytest.warns(UserWarning, match=r"split.*changed.*reverses.*\+0.0264.*-0.0126"):
        assert from_table(frame, **COUNTS).means.tolist() == [1000 / 14000, 270 / 6000]


def test_a_log_is_checked_within_its_periods():
    rows = [(day, arm, int(i < won)) for day, arm, shown, won in RAMP for i in range(shown)]
    with pytest.warns(UserWarning, match="reverses.*'Day'"):
        from_table(pd.DataFrame(rows, columns=["Day", "arm", "x"]), **LOG)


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
    with pytest.warns(UserWarning, match="running totals.*1,200 trials.*600 trials"):
        read("day,arm,shown,won", *rows[::step], **COUNTS)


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
    with pytest.warns(UserWarning, match="Skipped 6 rows.*--empty-as 0"):
        assert read(*lines, **LOG) == {"a": 30, "b": 20}
    assert read(*lines, **LOG, empty_as=0) == {"a": 6, "b": 10}


def test_a_code_for_no_data_is_named(read):
    with pytest.warns(UserWarning, match="line 3.*-999, for arm 'a'.*code for no data"):
        read("arm,x", "a,1", "a,-999", "a,2", "b,3", "b,4", "b,2", **LOG)


def test_a_column_for_each_arm(read):
    assert read("a,b", "1,2", "3,5", "8,", wide=True) == {"a": 4, "b": 3.5}
    with pytest.warns(UserWarning, match="not arms: 'user_id'.*'note'"):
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
    with pytest.raises(ValueError, match="'b' has no trial in day '2'"):
        read("day,arm,shown,won", "1,a,9,1", "1,b,9,1", "2,a,9,1", **COUNTS, period="day")
