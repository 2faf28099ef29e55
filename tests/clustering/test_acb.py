import numpy as np
import pytest

from jaxbandit import clustering
from jaxbandit.clustering import ACB, GaussianArms, Status
from jaxbandit.clustering._acb import _quantile
from tests.support import agrees, standard_error


def test_its_sizes():
    assert _quantile(1000, 0.05 / (40 * 190)) == pytest.approx(138.342, abs=1e-3)
    assert ACB(10, 0.5, 0.1, squared=False).sizes(200, 1000).of_an_arm == 175
    assert ACB(3, 0.5, 0.1).sizes(60, 10) == (47, 16, 2, 149, 231, 367)
    assert ACB(3, 1.5, 0.1, sigma=3.0, squared=False).sizes(60, 10).of_an_arm == 61


@pytest.mark.thorough(unless="^shape0-True")
@pytest.mark.parametrize(
    ("shape", "squared", "pulls", "se", "failures", "their_runs"),
    [
        ((60, 3, 10), True, 14667, 42, 0.027, 2000),
        ((60, 3, 10), False, 5203, 12, 0.047, 2000),
        ((200, 10, 1000), True, 117414, 370, 1 / 300, 300),
        ((200, 10, 1000), False, 92724, 329, 0, 300),
    ],
)
def test_against_an_independent_simulation(shape, squared, pulls, se, failures, their_runs):
    procedure = ACB(shape[1], 0.5, 0.1, squared=squared)
    data = clustering.simulate(GaussianArms.simplex(*shape, 0.5), procedure, their_runs).data
    used, rate = data.pulls_used.values[0], float((data.error > 0).mean())
    assert agrees(used.mean(), pulls, np.hypot(se, standard_error(used)))
    assert agrees(rate, failures, np.sqrt(2 * max(rate, failures) / their_runs))


def test_too_few_groups_end_the_search():
    with pytest.warns(UserWarning, match="fewer representatives"):
        run = clustering.run(
            ACB(3, 1.0, sigma=1.0), lambda arm, count: np.full((count, 2), arm % 2 * 9), 8, 2
        )
    assert run.status == Status.TOO_FEW_REPRESENTATIVES


@pytest.mark.parametrize(
    ("options", "message"),
    [({"separation": 1e-9}, "raise separation"), ({"smallest_share": 0.6}, "share")],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        ACB(**{"n_groups": 2, "separation": 1.0} | options).sizes(10, 2)
