"""The GPU's drivers, as far as a CPU can check them. `test_on_a_gpu.py` has the rest."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from jax.experimental.pallas import mosaic_gpu

import jaxbandit as jb
from jaxbandit._engine import accumulators
from jaxbandit._engine.argmax import best_by_count
from jaxbandit._engine.batching.lanes import LaneProgram, NoLanesError
from jaxbandit._engine.batching.vectors import Vectors
from jaxbandit._engine.compiling import on_host
from jaxbandit._engine.drivers import fused, mosaic, scanned, trial
from jaxbandit._engine.drivers import play as choice
from jaxbandit._engine.drivers.play import DRIVERS, unrecorded
from jaxbandit._engine.drivers.schedule import Span, reading_of
from jaxbandit._engine.runner import task
from jaxbandit._engine.runner.job import Chunk
from jaxbandit._engine.step import marked
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._studies.regret.games.job import GameJob
from jaxbandit._studies.regret.games.pairing import Table
from jaxbandit._studies.regret.methods import job_for
from jaxbandit._studies.regret.recording import Curves, Keeping
from jaxbandit._studies.regret.study import Study
from jaxbandit.policies import ETC, UCB1, NonParametricThompson, Thompson
from tests.games.own import WINS, AnyPair, Duels, Knapsack
from tests.policies.table import CASES
from tests.step.own import Forgetful, Perturbed, Scratch, Sorting
from tests.support import agrees

TWO = jb.bandits.Bernoulli([0.6, 0.4])
# GLRKLUCB has too much state for lanes.
POLICIES = {n: case.policy for n, case in CASES.items() if "-" not in n and n != "GLRKLUCB"} | {
    "NonParametricThompson": NonParametricThompson(atoms=2),
    **{type(own).__name__: own for own in (Forgetful(), Perturbed(), Scratch())},
}
WIDTH, STEPS = 128, 60

needs_interpreter = pytest.mark.skipif(
    not hasattr(mosaic_gpu, "InterpretGPUParams"), reason="it came with JAX 0.11"
)


@pytest.fixture(autouse=True)
def _as_on_a_gpu(monkeypatch, request):
    if "hopper" not in request.fixturenames:  # the trial would compile one more program
        monkeypatch.setattr(choice, "Trial", lambda *_: None)
        monkeypatch.setattr(choice, "_trusted_driver", lambda *_: "scanned")
    monkeypatch.setattr(choice, "runs_on_cpu", lambda: False)
    monkeypatch.setattr(choice, "_trusted", {})
    monkeypatch.setattr(choice, "_warned", set())
    # Unrolled, the step would take a CPU minutes to compile.
    monkeypatch.setitem(DRIVERS, "scanned", functools.partial(scanned.advance, unroll=1))
    with on_host():
        yield


@pytest.fixture
def hopper(monkeypatch):
    monkeypatch.setattr(mosaic, "supports", lambda device: True)


@pytest.fixture
def interpreted(hopper, monkeypatch):
    jax.config.update("jax_enable_x64", True)  # the interpreter's own threads see no scope
    kernel = functools.partial(fused.advance, interpret=mosaic_gpu.InterpretGPUParams())
    monkeypatch.setitem(DRIVERS, "fused", kernel)
    yield
    jax.config.update("jax_enable_x64", False)


def under_both_drivers(study, monkeypatch):
    in_kernel = study()
    monkeypatch.setattr(choice, "_trusted", {})
    monkeypatch.setattr(choice, "_trusted_driver", lambda *_: "scanned")
    in_rounds = study()
    assert (in_kernel.driver.item(), in_rounds.driver.item()) == ("fused", "scanned")
    return in_kernel.drop_vars("driver"), in_rounds.drop_vars("driver")


def begun(policy, bandit=TWO, **more):
    job = job_for(policy, Study.checked(bandit, [policy], STEPS, None)._replace(**more), "step")
    state = job.start(Chunk(np.uint64(0), 0, WIDTH))
    return state.runs, Span(0, STEPS, 0, state.window)


def ordinary_pulls(play):
    """Under `jax.vmap`, so that it owes nothing to either layout. Shape (STEPS, K, WIDTH)."""

    def one_run(streams):
        def step(state, t):
            state = play.match.after(streams, state, t)
            return state, play.match.meter.read(state).pulls

        return jax.lax.scan(step, play.match.init(streams), jnp.arange(STEPS, dtype="i4"))[1]

    return jax.jit(jax.vmap(one_run, out_axes=-1))(play.streams._replace(common=None))


def pulls_in_lanes(play, attempts=STEPS + 20):
    """The clocks and pulls after each attempt."""
    first = scanned.runs_at(play.match, play.streams, play.state, unrecorded(0, STEPS))
    fixed = play.match, marked(play.streams)
    program = LaneProgram(
        lambda fixed, run: scanned.attempt(fixed, run, STEPS), fixed, first, first
    )

    def attempt(vectors, _):
        vectors = program(program.inputs, vectors, Vectors(jnp.zeros(WIDTH, "i4")))
        run = program.closed(vectors, first)
        return vectors, (run.t.values, reading_of(play.match.meter, run.state, WIDTH).pulls)

    return jax.lax.scan(attempt, program.opened(first), length=attempts)[1]


@pytest.mark.parametrize("policy", POLICIES.values(), ids=POLICIES)
@pytest.mark.thorough
def test_the_rewritten_step_makes_the_pulls_of_the_ordinary_one(policy):
    play, _ = begun(policy)
    clocks, pulls = jax.device_get(jax.jit(lambda: pulls_in_lanes(play))())
    expected = np.asarray(ordinary_pulls(play))
    assert (clocks[-1] == STEPS).all()
    assert isinstance(policy, ETC) or len(np.unique(pulls[:, 0], axis=1).T) > 1
    for run in range(WIDTH):
        moved = clocks[:, run] > 0
        assert (pulls[moved, :, run] == expected[clocks[moved, run] - 1, :, run]).all()


RICH = {
    "late": (ETC(3), TWO, {"feedback": Feedback(3, 2)}),
    "random delays": (jb.policies.Exp3(), TWO, {"feedback": Feedback.checked(2, [0.5, 0.5])}),
    "piecewise": (
        jb.policies.SlidingWindowUCB(5),
        jb.bandits.Piecewise([[0.9, 0.1], [0.1, 0.9]], [20, 80]),
        {
            "record": Curves.checked(
                ["optimal_rate", "arm_pulls", {"own": lambda state: state.means[0]}]
            )
        },
    ),
    "markov": (
        UCB1(),
        jb.bandits.Markov([[[0.9, 0.1], [0.3, 0.7]], [[0.5, 0.5]] * 2]),
        {"shuffle": True},
    ),
}


@pytest.mark.parametrize("name", RICH)
@pytest.mark.thorough
def test_the_whole_protocol_runs_in_lanes(name):
    policy, bandit, more = RICH[name]
    play, _ = begun(policy, bandit, **more | {"shuffle": False})
    clocks, pulls = jax.device_get(jax.jit(lambda: pulls_in_lanes(play, 2 * STEPS))())
    assert (clocks[-1] == STEPS).all()
    np.testing.assert_array_equal(pulls[-1], ordinary_pulls(play)[-1])


@pytest.mark.parametrize("name", RICH)
@pytest.mark.thorough
def test_the_whole_protocol_lowers_for_cuda(name):
    policy, bandit, more = RICH[name]
    assert "mosaic_gpu" in lowered_for_cuda(fused.play, *begun(policy, bandit, **more))


def lowered_for_cuda(function, play, span):
    kernel = jax.jit(function)
    traced = kernel.trace(play.match, play.streams, play.state, span, play.records)
    return traced.lower(lowering_platforms=("cuda",)).as_text()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.each_jax] * (name in ("ETC", "KLUCB", "Perturbed")))
        for name in POLICIES
        if name != "BayesUCB"  # Mosaic has no log-gamma function
    ],
)
@pytest.mark.thorough(unless=r"^(ETC|KLUCB|Thompson|Perturbed)$")
def test_the_kernel_lowers_for_cuda(name):
    assert "mosaic_gpu" in lowered_for_cuda(fused.play, *begun(POLICIES[name]))


def test_an_attempt_of_the_scanned_driver_has_no_loop_or_branch():
    play, _ = begun(NonParametricThompson(atoms=2), jb.bandits.Beta([2, 1], 1.0))
    run = scanned.runs_at(play.match, play.streams, play.state, unrecorded(0, STEPS))
    assert len(run.loops) == 2

    def attempt(run, until):
        layout = scanned.layout_of(play.match, play.streams, run, 1)
        return layout.attempt(layout.opened(run), until)

    text = jax.jit(attempt).trace(run, np.int32(9)).lower(lowering_platforms=("cuda",)).as_text()
    assert not re.findall(r"stablehlo\.(while|case|if|reduce)\b", text)  # and it is in lanes


@pytest.mark.parametrize(
    ("bandit", "policy"),
    [
        (TWO, Thompson()),
        (TWO, Sorting()),
        (jb.bandits.Empirical([[0.0, 1.0, 1.0], [0.3, 0.5]]), UCB1(0.5)),
        (jb.bandits.FromPrior(lambda key: jax.random.uniform(key, (80,))), UCB1(0.5)),
        (jb.bandits.Piecewise([[0.9, 0.1], [0.1, 0.9]], [80, 120]), CASES["GLRKLUCB"].policy),
    ],
    ids=["loops", "no lanes", "a table", "many arms", "a large state"],
)
@pytest.mark.thorough
def test_a_scanned_study_has_the_law_of_the_blocks(bandit, policy, monkeypatch):
    study = functools.partial(jb.simulate, bandit, policy, 200, 512, quantiles=[0.5], device="cpu")
    in_rounds = study().data
    monkeypatch.undo()
    blocks = study(seed=1).data
    assert (in_rounds.driver.item(), blocks.driver.item()) == ("scanned", "blocks")
    for name in ("regret", "realised_regret", "pulls"):
        error = np.hypot(in_rounds[f"{name}_se"], blocks[f"{name}_se"])
        assert agrees(in_rounds[name], blocks[name], error + 1e-9, 4.5)


def test_pauses_and_recorded_times_change_no_bit_of_a_scanned_run(monkeypatch):
    study = functools.partial(jb.simulate, TWO, Thompson(), 200, 256, keep_runs=True, device="cpu")
    usual = study()
    monkeypatch.setattr(task, "_CALL_SECONDS", 0)
    paused = study(times=[7, 64, 130])
    np.testing.assert_array_equal(usual.run_regret.sel(t=paused.data.t), paused.run_regret)


def test_rounds_of_a_whole_stretch_change_no_bit(monkeypatch):
    study = functools.partial(jb.simulate, TWO, UCB1(0.5), 200, 256, keep_runs=True, device="cpu")
    usual = study()
    monkeypatch.setattr(scanned, "_LONG_HORIZON", 0)
    np.testing.assert_array_equal(usual.run_regret, study().run_regret)


@needs_interpreter
@pytest.mark.each_jax
@pytest.mark.parametrize("policy", [UCB1(0.5), Thompson()], ids=str)
def test_the_interpreted_kernel_makes_the_scanned_drivers_study(policy, interpreted, monkeypatch):
    def study():
        times = [1, 2, 64, 65, 129]
        return jb.simulate(TWO, policy, 200, 256, times=times, keep_runs=True, device="cpu").data

    xr.testing.assert_identical(*under_both_drivers(study, monkeypatch))


@needs_interpreter
@pytest.mark.each_jax
def test_the_interpreted_kernel_takes_the_whole_protocol(interpreted, monkeypatch):
    def study():
        record = ["optimal_rate", "arm_pulls", {"own": lambda state: state.means[0]}]
        options = {"times": [1, 30], "batch": 2, "delay": 1, "record": record, "device": "cpu"}
        return jb.simulate(RICH["piecewise"][1], UCB1(0.5), 40, 256, **options).data

    xr.testing.assert_allclose(*under_both_drivers(study, monkeypatch))


def spoiling(runs):
    """A stand-in for the kernel, which gets the first `runs` of a chunk wrong."""

    right = functools.partial(scanned.advance, unroll=1)

    def advance(*arguments, attempts=scanned.ROUND):
        state, records, totals = right(*arguments, attempts=attempts)
        return state, records, totals._replace(reward=totals.reward.at[:runs].add(1))

    return advance


def failing(error):
    def advance(*arguments):
        raise error

    return advance


@pytest.mark.parametrize(
    ("kernel", "driver", "warning"),
    [
        (spoiling(7), "fused", None),
        (spoiling(10), "scanned", "4% of its trial runs"),
        (failing(RuntimeError("no ptxas")), "scanned", "RuntimeError: no ptxas"),
        (failing(NotImplementedError("lgamma")), "scanned", None),
        (failing(NoLanesError()), "scanned", None),
    ],
)
def test_the_kernel_is_tried_first(kernel, driver, warning, hopper, monkeypatch, recwarn):
    monkeypatch.setitem(DRIVERS, "fused", kernel)
    result = jb.simulate(TWO, [UCB1(0.5), Sorting()], 200, 600, device="cpu")
    assert result.driver.values.tolist() == [driver] * 2
    assert [warning in str(each.message) for each in recwarn] == [True] * bool(warning)


def test_a_named_device_that_plays_wrongly_is_an_error(hopper, monkeypatch):
    for driver in ("fused", "scanned"):
        monkeypatch.setitem(DRIVERS, driver, spoiling(10))
    with pytest.raises(RuntimeError, match=r'4% of its trial runs.*device="cpu"'):
        jb.simulate(TWO, UCB1(0.5), 200, 600, device="cpu")


def test_a_wide_chunk_is_tried_on_its_first_runs(hopper, monkeypatch):
    monkeypatch.setattr(trial, "_RUNS", 128)
    monkeypatch.setitem(DRIVERS, "fused", spoiling(0))
    prior = jb.bandits.FromPrior(lambda key: jax.random.uniform(key, (2,)))
    assert jb.simulate(prior, UCB1(0.5), 200, 256, device="cpu").driver.item() == "fused"


def test_shares_are_exact_although_a_gpu_divides_roughly(monkeypatch):
    monkeypatch.setattr(accumulators, "runs_on_cpu", lambda: False)
    rsqrt = jax.lax.rsqrt
    monkeypatch.setattr(jax.lax, "rsqrt", lambda x: rsqrt(x) * (1 + 2**-22))
    totals, counts = np.triu_indices(600)
    totals, counts = (np.concatenate([x, 7001 * x]).astype("f4") for x in (totals, counts))
    found = jax.jit(accumulators.per_count)(totals, counts)
    np.testing.assert_array_equal(found, totals / np.maximum(counts, 1))


def test_one_word_breaks_ties_evenly():
    words = np.linspace(0, 2**32 - 1, 3000).astype("u4")
    choose = jax.jit(jax.vmap(best_by_count, (None, 0)))
    arms = choose(np.array([2, 1, 2, -np.inf, 2], "f4"), words)
    assert np.bincount(arms).tolist() == [1000, 0, 1000, 0, 1000]
    assert (choose(np.array([2, 1, np.nan, 0, 2], "f4"), words) == -1).all()


def test_a_step_that_the_kernel_cannot_take_is_scanned_in_silence(hopper, recwarn):
    assert jb.simulate(TWO, Sorting(), 200, 5, device="cpu").driver.item() == "scanned"
    assert not recwarn.list


def test_a_nan_index_is_reported_by_a_scanned_study():
    class Broken(jb.policies.IndexPolicy):
        def index(self, stats):
            return jnp.sqrt(2 - stats.counts)

    with pytest.raises(ValueError, match="NaN index"):
        jb.simulate(TWO, Broken(), 50, 5, device="cpu")


@pytest.mark.parametrize(
    ("capability", "supported"),
    [("9.0", True), ("10.0", True), ("8.0", True), ("7.5", False), ("gfx942", False)],
)
def test_the_kernel_needs_an_a100_or_later(capability, supported):
    device = type("Device", (), {"platform": "gpu", "compute_capability": capability})
    assert mosaic.supports(device) == supported


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", sorted(mosaic._SPELT_OUT.keys() - {"pow"}))
@pytest.mark.thorough(unless=r"f4")
def test_what_is_spelt_out_for_the_kernel_is_right(name, dtype):
    sizes = np.concatenate([np.geomspace(1e-30, 50, 200), [0, 0.5, 1, 2, np.inf, np.nan]])
    inputs = [np.concatenate([sizes, -sizes]).astype(dtype)]
    if name.startswith("shift"):
        inputs = [np.array(each, dtype.replace("f", "i")) for each in ([-9, 9, -1], [1, 2, 31])]
    tolerance = 2e-6 if dtype == "f4" else 1e-13
    np.testing.assert_allclose(
        np.asarray(mosaic._SPELT_OUT[name](*map(jnp.asarray, inputs))),
        getattr(jax.lax, name)(*inputs),
        rtol=tolerance,
        atol=tolerance if name in ("erf_inv", "logistic") else 0,
    )


def test_a_power_is_spelt_out_for_any_signs():
    x, y = (each.ravel() for each in np.meshgrid([-2.0, 0, 0.5, 1, 3], [-3.0, -0.5, 0, 1, 2]))
    np.testing.assert_allclose(mosaic._pow(jnp.array(x), jnp.array(y)), jax.lax.pow(x, y), 1e-13)


FIVE = jb.bandits.Bernoulli([0.7, 0.6, 0.5, 0.4, 0.3])
GAMES = {
    "a budget": (Knapsack(20.0, 0.5), UCB1()),
    "duels": (Duels(WINS), AnyPair()),
    "a list": (jb.games.Cascade(FIVE.means, 2), jb.games.Top(UCB1())),
    "players": (jb.games.SeveralPlayers(FIVE, 2), jb.games.MCTopM(UCB1())),
    "players who draw": (jb.games.SeveralPlayers(TWO, 2), jb.games.RhoRand(Thompson())),
}


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.thorough
def test_a_scanned_game_has_the_law_of_the_blocks(name, monkeypatch):
    study = functools.partial(jb.simulate, *GAMES[name], STEPS, 512, device="cpu")
    in_rounds = study().data
    monkeypatch.undo()
    blocks = study(seed=1).data
    assert (in_rounds.driver.item(), blocks.driver.item()) == ("scanned", "blocks")
    error = np.hypot(in_rounds.regret_se, blocks.regret_se)
    assert agrees(in_rounds.regret, blocks.regret, error + 1e-9, 4.5)


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.thorough
def test_a_game_lowers_for_cuda(name):
    game, agent = GAMES[name]
    job = GameJob(Table(game, STEPS).paired(agent), np.array([9, STEPS]), Curves(), Keeping())
    play = job.start(Chunk(np.uint64(0), 0, WIDTH)).play
    assert "mosaic_gpu" in lowered_for_cuda(fused.play, play, Span(0, STEPS, 0, job._window(0)))


@needs_interpreter
@pytest.mark.each_jax
def test_the_interpreted_kernel_plays_a_game(interpreted, monkeypatch):
    def study():
        return jb.simulate(*GAMES["a budget"], STEPS, 256, times=[1, 30], device="cpu").data

    xr.testing.assert_identical(*under_both_drivers(study, monkeypatch))
