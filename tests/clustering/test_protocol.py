"""The round protocol, the runner and the result, mostly through a user's own procedure."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from scipy import stats

import jaxbandit as jb
from jaxbandit import clustering
from jaxbandit._engine.compiling import pinned_settings
from jaxbandit._engine.runner.job import Chunk
from jaxbandit.clustering import GaussianArms, KnownCenters, Procedure
from jaxbandit.clustering._job import ClusteringJob
from tests.support import agrees, standard_error

ARMS = GaussianArms.symmetric(20, 2, separation=0.5)


class Walk(Procedure):
    """Pull each arm until the sum of its first coordinate leaves (−height, height)."""

    height: float = 1.0
    step: int = 1
    budget: int = 10**6

    def init(self, n_arms, dim, key):
        return jnp.zeros(n_arms)

    def request(self, state):
        return self.step * (jnp.abs(state) < self.height)

    def update(self, state, sums, squares):
        return state + sums[:, 0]

    def done(self, state):
        return (jnp.abs(state) >= self.height).all()

    def labels(self, state):
        return jnp.where(state > 0, 7, -7)


class Halves(Walk):
    def labels(self, state):
        return jnp.arange(len(state)) // 10


class Scores(Walk):
    def labels(self, state):
        return state


@pytest.fixture(scope="module")
def result():
    return clustering.simulate(ARMS, {"low": Walk(1), "$high$": Walk(3)}, runs=1000)


def test_a_users_procedure_matches_a_plain_loop(result):
    walks = np.random.default_rng(0).normal(0.5, 1, (20_000, 150)).cumsum(axis=1)
    stops = (np.abs(walks) >= 3).argmax(axis=1)
    own = result.data.sel(procedure="$high$")
    wrong = walks[np.arange(len(walks)), stops] < 0
    for ours, plain in [(own.error.values, wrong), (own.pulls_used.values / 20, stops + 1)]:
        assert agrees(ours.mean(), plain.mean(), np.hypot(*map(standard_error, (ours, plain))))
    assert clustering.error(own.first_labels, own.true_labels) == own.error[0]
    assert own.first_pulls.sum() == own.pulls_used[0]


def test_the_order_of_the_arms_gives_nothing_away():
    row = clustering.simulate(ARMS, Halves(), runs=1000).summary().iloc[0]
    expected = stats.hypergeom(20, 10, 10).expect(lambda j: np.minimum(j, 10 - j) / 10)
    assert agrees(row["error"], expected, row["se"])


def test_a_run_depends_on_its_seed_and_number_alone(result):
    alone = clustering.simulate(ARMS, Walk(3), runs=70, workers=1)
    assert alone.pulls_used.values[0].tolist() == result.pulls_used.values[1, :70].tolist()
    other = clustering.simulate(ARMS, Walk(3), runs=70, seed=2**32)
    assert (other.pulls_used.values != alone.pulls_used.values).any()


def test_a_pickled_job_gives_the_same_runs_a_round_at_a_time(result):
    job, done = pickle.loads(pickle.dumps(ClusteringJob(Walk(1), ARMS))), 0
    with pinned_settings():
        state = job.start(Chunk(np.uint64(0), 0, job.width))
        while done < 1:
            state, done, *_ = job.advance(state, 1)
        pulls = job.finish(state)["pulls_used"]
    assert pulls.tolist() == result.pulls_used.values[0, : job.width].tolist()


def test_new_numbers_do_not_recompile(compilations):
    for height, separation in [(1, 1.0), (2.5, 2.0)]:
        compilations.clear()
        result = clustering.simulate(GaussianArms.symmetric(20, 2, separation), Walk(height), 8)
    assert (result.error.max(), compilations) == (0, [])


@pytest.mark.parametrize(
    ("procedure", "pulls"),
    [
        (clustering.UniformKMeans(2, 45), 45),
        (clustering.SymmetricPair(), 40),
        (clustering.Representatives(2, 5.0, 0.5), 60),
    ],
    ids=repr,
)
@pytest.mark.thorough(unless=r"Representatives")
def test_procedures_run_under_a_users_jit_vmap_and_overlong_scan(procedure, pulls):
    means = jnp.repeat(jnp.array([[3.0, 4], [-3, -4]]), 10, axis=0)

    def one_run(procedure, key):
        def play(state, _):
            counts = procedure.request(state)
            return procedure.update(state, counts[:, None] * means, 25.0 * counts), counts.sum()

        state, spent = jax.lax.scan(play, procedure.init(20, 2, key), length=5)
        return procedure.labels(state), procedure.done(state), spent.sum()

    keys = jax.random.split(jax.random.key(0), 3)
    batched = jax.jit(jax.vmap(one_run, (None, 0)))
    labels, done, spent = batched(procedure, keys)
    assert [clustering.error(each, means[:, 0]) for each in labels] == [0, 0, 0]
    assert done.all()
    assert spent.tolist() == [pulls] * 3


@pytest.mark.parametrize(
    ("procedure", "message"),
    [
        (Walk(step=-1), "ask for 0 or more"),
        (Walk(budget=21), "over its budget"),
        (Scores(), "labels returned float64"),
        (clustering.AdaptiveMargin(2, 39), "at least 40"),
        (clustering.UniformKMeans(21, 100), "lower n_groups"),
        (clustering.Representatives(2, 1.0, 0.01), "raise delta"),
        (KnownCenters(20, centers=[[0.0], [1.0]]), "needs centers"),
    ],
    ids=repr,
)
def test_faulty_procedures_are_refused_in_simulation_and_live(procedure, message):
    with pytest.raises((ValueError, TypeError), match=message):
        clustering.simulate(ARMS, procedure, runs=4)
    with pytest.raises((ValueError, TypeError), match=message):
        clustering.run(procedure, ARMS.instrument(), 20, 2)


@pytest.mark.parametrize(
    ("values", "message"),
    [(np.zeros(2), r"shape \(2,\)"), ([[0, np.nan]], r"measure\(0, 1\)\[0, 1\] must be finite")],
)
def test_a_faulty_instrument_is_named(values, message):
    with pytest.raises(ValueError, match=message):
        clustering.run(Walk(), lambda arm, count: values, 20, 2)


def test_a_live_run_warns_of_its_status():
    procedure = clustering.Representatives(2, separation=50, delta=0.5)
    with pytest.warns(UserWarning, match="fewer representatives"):
        run = clustering.run(procedure, ARMS.instrument(), 20, 2)
    assert run.status is clustering.Status.TOO_FEW_REPRESENTATIVES


def test_a_result_is_saved_whole_and_drawn(result, tmp_path):
    result.save(tmp_path / "result.nc")
    loaded = jb.load(tmp_path / "result.nc")
    xr.testing.assert_identical(loaded.data, result.data)
    assert repr(loaded) == repr(result)
    row = loaded.summary().loc["low"]
    assert loaded.plot().lines[0].get_xydata().tolist() == [[row["pulls"] / 20, row["error"]]]
    heights = [patch.get_data().values.sum() for patch in loaded.plot_pulls("low").patches]
    assert sum(heights) == result.pulls_used[0, 0]


def test_errors_are_drawn_against_separation_and_budget():
    procedures = [Walk(budget=1000), Walk(budget=2000)]
    results = [
        clustering.simulate(GaussianArms.symmetric(20, 2, 2 * s, 2), procedures, 64)
        for s in (1, 0.5)
    ]
    line = clustering.plot_error(results).lines[0]
    assert line.get_xdata() == pytest.approx([0.5, 1])
    assert line.get_ydata()[0] > line.get_ydata()[1]
    assert [len(line.get_xdata()) for line in results[0].plot().lines] == [2]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_live_run_resumes_and_measures_nothing_twice(failure):
    def instrument(fails_at=None):
        rng, calls = np.random.default_rng(0), []

        def measure(arm, count):
            calls.append(count)
            if len(calls) == fails_at:
                raise failure
            return rng.normal(3 * (arm % 2), 1, (count, 2))

        return measure, calls

    procedure, (measure, calls) = clustering.AdaptiveMargin(2, 100), instrument(15)
    with pytest.raises(failure) as caught:
        clustering.run(procedure, measure, 10, 2)
    so_far = caught.value.run
    assert (so_far.status.name, so_far.pulls.sum()) == ("INTERRUPTED", sum(calls[:14]))
    with pytest.raises(jb.InputError, match="resume departs") as refused:
        clustering.run(procedure, measure, 10, 3, resume=so_far)
    assert refused.value.run is so_far
    resumed = clustering.run(procedure, measure, 10, 2, resume=so_far)
    whole = clustering.run(procedure, instrument()[0], 10, 2)
    np.testing.assert_array_equal(resumed.means, whole.means)
    assert sum(calls) - calls[14] == whole.pulls.sum()


def test_a_live_run_never_assumes_sigma():
    with pytest.raises(jb.InputError, match="needs sigma"):
        clustering.run(clustering.ACB(2, 1.0), lambda arm, count: np.zeros(count), 10, 1)


def test_every_runs_labels_can_be_kept():
    arms = clustering.GaussianArms.symmetric(n_arms=20, dim=5, separation=0.5)
    result = clustering.simulate(arms, clustering.KnownCenters(30), runs=100, keep_runs=True)
    errors = [clustering.error(labels, arms.labels) for labels in result.run_labels.values[0]]
    assert errors == result.error.values[0].tolist()
    assert (result.run_pulls.sum("arm") == 30).all()
    assert (result.run_pulls.isel(run=0) == result.first_pulls).all()
