"""The choice of a device, with the CPU standing in for a GPU."""

import jax
import numpy as np
import pytest
import threadpoolctl

import jaxbandit as jb
from jaxbandit import classification, clustering, holdout
from jaxbandit._engine import machine, runner
from jaxbandit._engine.runner import plan
from jaxbandit._engine.runner.job import Workload
from jaxbandit._engine.runner.plan import Plan
from jaxbandit.policies import KLUCB, UCB1, Thompson, Uniform
from tests.runner.counting import Counting
from tests.support import ROOT, has_gpu

COINS = jb.bandits.Bernoulli([0.024, 0.021, 0.018, 0.012, 0.01])


@pytest.fixture
def hardware(monkeypatch):
    """Sixteen cores and a GPU. Gives the devices by backend, to change."""
    devices = dict.fromkeys(("cpu", "gpu"), jax.devices("cpu")[:1])
    monkeypatch.setattr(machine, "devices_of", lambda backend: devices.get(backend, []))
    monkeypatch.setattr(plan, "_said", set())
    monkeypatch.setattr(machine, "core_count", lambda: 16)
    return devices


@pytest.fixture
def chosen(hardware, monkeypatch):
    """The backends that a study would get, without running it."""

    def stop(jobs, plan):
        raise StopIteration([plan.place(job).backend for job in jobs])

    def chosen(simulate, *arguments, **options):
        with pytest.raises(StopIteration) as stopped:
            simulate(*arguments, **options)
        return stopped.value.value

    monkeypatch.setattr(runner, "run", stop)
    return chosen


class Heavy(Counting):
    workload = Workload(1.0)


def test_each_policy_goes_where_it_should_finish_first(chosen):
    policies = [Uniform(), UCB1(0.15), KLUCB(), Thompson()]
    assert chosen(jb.simulate, COINS, policies, 1000, 1024) == ["cpu"] * 4
    assert chosen(jb.simulate, COINS, policies, 10**5, 2048) == ["cpu"] * 4
    assert chosen(jb.simulate, COINS, policies, 10**5, 2**16) == ["cpu", "cpu", "gpu", "gpu"]
    assert chosen(jb.simulate, COINS, policies, 10**4, 2**22) == ["gpu"] * 4
    assert (
        chosen(jb.simulate, COINS, policies, 10**4, 2**20, workers=1, device="cpu") == ["cpu"] * 4
    )
    assert chosen(jb.simulate, COINS, UCB1(0.15), 10**6, 8, method="step") == ["cpu"]


@pytest.mark.parametrize(
    "study",
    [
        (
            classification.simulate,
            classification.Mixture.simplex(8, 50, 2.0),
            classification.NearestMean(),
            [99],
        ),
        (
            clustering.simulate,
            clustering.GaussianArms.simplex(300, 3, 50, 2.0),
            clustering.AdaptiveMargin(3, 3000),
        ),
        (holdout.simulate, holdout.Resampled(np.eye(3000, 40)), [2000]),
    ],
    ids=["classification", "clustering", "holdout"],
)
def test_every_kind_of_study_chooses(study, chosen):
    assert (chosen(*study, runs=100), chosen(*study, runs=2 * 10**7)) == (["cpu"], ["gpu"])


def test_only_a_gpu_is_chosen_unasked_as_others_lack_float64(hardware):
    hardware["tpu"] = hardware[None] = hardware.pop("gpu")
    assert Plan(runs=10**6, seed=0).place(Heavy()).backend == "cpu"


def test_a_device_that_is_asked_for_is_obeyed(hardware, monkeypatch):
    hardware["gpu"] = [type("Device", (), {"platform": "gpu", "memory_stats": lambda _: None})()]
    assert Plan(runs=1, seed=0, device="gpu").place(Counting()).backend == "gpu"
    del hardware["gpu"]
    with pytest.raises(ValueError, match="no such device"):
        Plan(runs=1, seed=0, device="gpu")


def test_a_job_that_stays_on_the_cpu_asks_the_gpu_nothing(hardware):
    hardware["gpu"] = [object()]
    assert runner.run([Counting()], Plan(runs=10, seed=0))[0].backend == "cpu"


def test_an_accelerator_gets_one_wide_batch_that_fits_its_memory(hardware, monkeypatch):
    hardware["gpu"] = hardware["gpu"] * 2
    assert Plan(runs=100_000, seed=0).place(Heavy()).width == 65_536
    monkeypatch.setattr(plan, "device_memory", lambda device: 100_000)
    assert Plan(runs=100_000, seed=0).place(Heavy()).width == 2048


def test_a_result_records_each_policys_device(hardware, monkeypatch, tmp_path):
    monkeypatch.setattr("jaxbandit._studies.regret.stepping.SteppingJob.workload", Workload(1.0))
    policies = {"leaps": Uniform(), "steps": Thompson()}
    monkeypatch.setattr("jaxbandit._studies.regret.methods._SHORTEST_LEAPT", 0)
    jb.simulate(COINS, policies, 300, 256, times=[]).save(tmp_path / "mixed.nc")
    result = jb.load(tmp_path / "mixed.nc")
    assert result.device.values.tolist() == ["cpu", "gpu"]
    assert (result.data.attrs["backend"], result.driver[0]) == ("cpu and gpu", "leaps")
    with pytest.raises(ValueError, match='needs device="cpu"'):
        result.replay("steps", steps=5)


@pytest.mark.parametrize(("first", "then", "backend"), [(8, 200, "cpu"), (200, 8, "gpu")])
def test_a_checkpoint_keeps_the_device_that_it_began_on(first, then, backend, hardware, tmp_path):
    def used(runs, **options):
        return runner.run([Heavy()], Plan(runs=runs, seed=0, **options))[0].backend

    assert used(first, checkpoint=tmp_path) == used(then, checkpoint=tmp_path) == backend
    assert used(then) != backend
    del hardware["gpu"]
    assert used(then, checkpoint=tmp_path) == "cpu"


class Fragile(Heavy):
    """A chunk that is wide enough for a GPU fails, from run 128 on."""

    bytes_per_run = 2**23

    def start(self, chunk):
        if chunk.width > self.width and chunk.first >= 128:
            raise RuntimeError("an illegal instruction")
        return super().start(chunk)


@pytest.mark.parametrize("workers", [1, 3])
def test_the_cpu_takes_over_from_a_gpu_that_nobody_asked_for(workers, hardware, tmp_path, recwarn):
    for _ in range(2):
        for outcome in runner.run([Fragile()] * 2, Plan(1001, 0, workers, checkpoint=tmp_path)):
            assert outcome.backend == "cpu and gpu"
            assert outcome.kept["value"].tolist() == list(range(1001))
            assert outcome.moments["value"].mean == pytest.approx(500)
    (warning,) = recwarn
    assert "goes on with the CPU. RuntimeError: an illegal instruction" in str(warning.message)


def test_a_card_that_cannot_tell_its_memory_is_left_alone(hardware, monkeypatch):
    def broken(device):
        raise jax.errors.JaxRuntimeError("it has fallen off the bus")

    monkeypatch.setattr(plan, "device_memory", broken)
    with pytest.warns(jb.JaxbanditWarning, match="off the bus"):
        assert Plan(runs=10**6, seed=0).place(Heavy()).backend == "cpu"


def test_a_card_that_is_slow_in_float64_gets_fewer_studies(hardware):
    class Wide(Counting):
        workload = Workload(0.1, cores_per_gpu=100)

    class Narrow(Counting):
        workload = Wide.workload._replace(in_float64=False)

    def backends(capability):
        facts = {"compute_capability": capability, "memory_stats": lambda _: None}
        hardware["gpu"] = [type("Device", (), facts)()]
        return [Plan(runs=2**14, seed=0).place(job).backend for job in (Wide(), Narrow())]

    assert (backends("9.0"), backends("8.9")) == (["gpu", "gpu"], ["cpu", "gpu"])


def test_the_real_error_is_given_when_cuda_fails_to_start(monkeypatch):
    errors, devices = [RuntimeError("Unable to initialize backend 'cuda': old driver")], jax.devices

    def local_devices(backend):
        """As in JAX, the first call raises it, whichever backend it asks for."""
        if errors or backend in ("gpu", "cuda"):
            raise errors.pop() if errors else RuntimeError("Unknown backend")
        return devices("cpu")

    monkeypatch.setattr(jax, "local_devices", local_devices)
    monkeypatch.setattr(machine, "_start_faults", [])
    monkeypatch.setattr(plan, "_said", set())
    with pytest.warns(jb.JaxbanditWarning, match="goes on with the CPU.*old driver"):
        assert runner.run([Counting()], Plan(runs=4, seed=0))[0].backend == "cpu"
    with pytest.raises(ValueError, match=r"did not start.*old driver"):
        Plan(runs=4, seed=0, device="gpu")


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
@pytest.mark.parametrize("name", ["compare", "size", "demo", "verify", "run"])
def test_the_commands_obey_a_device(name, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = "--arm=headline", "--successes=clicks", "--trials=impressions", "--horizon=1000"
    arguments = {
        "compare": [ROOT / "examples" / "headlines.csv", *columns],
        "size": ["10%", "30%"],
        "run": [ROOT / "examples" / "regret.toml"],
    }
    status, _, errors = command(name, *arguments.get(name, []), "--device", "gpu")
    assert (status, "finds no such device" in errors) == (2, True)


def test_blas_has_one_thread_while_a_study_runs():
    def threads():
        pools = threadpoolctl.threadpool_info()
        return max(each["num_threads"] for each in pools if each["user_api"] == "blas")

    class Watching(Counting):
        def finish(self, state):
            return {"value": np.full(4, threads())}

    with threadpoolctl.threadpool_limits(2, "blas"):
        assert (runner.run([Watching()], Plan(40, 0, workers=3))[0].kept["value"] == 1).all()
        assert threads() == 2
