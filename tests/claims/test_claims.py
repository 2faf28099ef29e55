"""Under default settings, false claims stay within their level, and real differences are found."""

import pytest
from scipy import stats

from tests.claims import compare, select
from tests.claims.table import TABLE

pytestmark = pytest.mark.filterwarnings("ignore::jaxbandit.JaxbanditWarning")


def too_often_false(claims, trial, tries):
    """A rate that is right fails this once in 1,000 seeds."""
    rates = claims.rates(trial, tries)
    return {
        name: rate
        for name, rate in rates.items()
        if rate * tries > stats.binom.isf(1e-3, tries, claims.levels[name])
    }


@pytest.mark.thorough(
    unless=r"^quick-(difference|power|ranking|live|allocate-a trend|certified-in other)"
    r"|^quick-.*-(mostly zeros|clicks)$"
)
@pytest.mark.parametrize(
    ("name", "data"), [(name, data) for name, claims in TABLE.items() for data in claims.data]
)
@pytest.mark.parametrize("effort", ["quick", "full"])
def test_false_claims_are_as_rare_as_stated(effort, name, data):
    claims = TABLE[name]
    tries = claims.quick_tries if effort == "quick" else max(claims.tries // 3, 50)
    assert too_often_false(claims, claims.data[data], tries) == {}


@pytest.mark.parametrize("name", TABLE)
def test_a_clear_difference_is_found(name):
    claims = TABLE[name]
    assert min(claims.rates(claims.clear, min(claims.quick_tries, 20)).values()) >= 0.9


@pytest.mark.parametrize(
    ("name", "trial"),
    [
        ("difference", compare.differ(compare.ramp_up, lambda rows: compare.read(rows, pool=True))),
        ("difference", compare.differ(lambda rng: compare.visits(rng).drop(columns="user_id"))),
        ("power", compare.sized_from_rates(0.1, 0.14, factor=0.4)),
        ("ranking", select.grouped([25] * 60, is_told=False)),
    ],
    ids=["pooled", "users unnamed", "too small", "groups unnamed"],
)
def test_the_count_catches_a_careless_reading(name, trial):
    assert too_often_false(TABLE[name], trial, TABLE[name].quick_tries)
