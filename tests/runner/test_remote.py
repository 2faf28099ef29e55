"""Workers that fail, or that have other devices than the caller, played by one process."""

import pickle
from concurrent.futures import Executor, Future

import jax
import numpy as np
import psutil
import pytest

import jaxbandit as jb
from jaxbandit._engine import machine, runner
from jaxbandit._engine.runner import task
from jaxbandit._engine.runner.job import Workload
from jaxbandit._engine.runner.plan import Plan
from tests.runner.counting import Counting


class Wide(Counting):
    workload = Workload(1.0)
    width = 64


class Faulty(Counting):
    def start(self, chunk):
        raise ValueError("the job's own")


class Cluster(Executor):
    """`fates` and `gpus` say what befalls each call in turn, and whether its worker has a GPU."""

    def __init__(self, fates=(), gpus=()):
        self.fates, self.gpus, self.calls = iter(fates), iter(gpus), 0

    def submit(self, function, *arguments):
        future, fate, self.calls = Future(), next(self.fates, None), self.calls + 1
        found = {"cpu": jax.devices("cpu"), "gpu": jax.devices("cpu") * next(self.gpus, 0)}
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(machine, "devices_of", found.get)
            if fate == "cancelled":
                future.cancel()
                future.set_running_or_notify_cancel()
            elif fate:
                future.set_exception(fate)
            else:
                try:
                    future.set_result(pickle.loads(pickle.dumps(function))(*arguments))
                except ValueError as error:
                    future.set_exception(pickle.loads(pickle.dumps(error)))
        return future


def run(job, cluster, runs=12, **options):
    return runner.run([job], Plan(runs=runs, seed=0, executor=cluster, **options))[0]


def test_chunks_that_the_cluster_lost_are_made_again():
    cluster = Cluster(["cancelled", TypeError("lost"), None, OSError("killed")])
    assert run(Counting(), cluster).kept["value"].tolist() == list(range(12))
    assert cluster.calls == 6


def test_a_cluster_that_keeps_failing_ends_the_study():
    with pytest.raises(OSError, match="lost the same runs 4 times"):
        run(Counting(), Cluster(["cancelled"] * 9), runs=4)


def test_a_jobs_own_error_is_not_tried_again():
    with pytest.raises(ValueError, match="job's own"):
        run(Faulty(), cluster := Cluster(), runs=4)
    assert cluster.calls == 1


@pytest.mark.parametrize(
    ("gpus", "backend"), [([1] * 4, "gpu"), ([0, 1, 1, 0], "cpu and gpu"), ([], "cpu")]
)
def test_each_worker_uses_what_it_has_and_a_checkpoint_remembers(gpus, backend, tmp_path):
    for cluster in Cluster(gpus=gpus), Cluster(gpus=gpus[:2]):
        outcome = run(Wide(), cluster, runs=250, workers=2, checkpoint=tmp_path)
        assert (outcome.backend, outcome.kept["value"].tolist()) == (backend, list(range(250)))
        assert outcome.kept["curve"][2].tolist() == [0, 3, 6, 9, 12, 15]
        assert outcome.moments["value"].squares == pytest.approx(250 * np.var(range(250)))


def test_a_caller_without_a_gpu_can_ask_for_the_workers_own():
    assert run(Counting(), Cluster(gpus=[1, 1]), device="gpu", workers=1).backend == "gpu"
    with pytest.raises(ValueError, match="a worker has none"):
        run(Counting(), Cluster(), device="gpu", workers=1)


def test_code_that_differs_on_a_worker_is_refused():
    job = Counting()
    vars(job)["code_digest"] = "the caller's"
    with pytest.raises(ValueError, match="something else on a worker"):
        task.require_same_code(job)


def test_a_containers_limits_count(monkeypatch):
    monkeypatch.setattr("dask.system.cpu_count", lambda: 37)
    assert Plan(runs=1, seed=0, device="cpu").workers == 37
    used = psutil.Process().memory_info().rss
    monkeypatch.setattr("distributed.system.memory_limit", lambda: used + 10**8)
    with pytest.raises(ValueError, match=r"1\.6 GB of memory, and 0\.1 GB is free"):
        jb.simulate(jb.bandits.Bernoulli([0.1, 0.2]), jb.policies.UCB1(), 10, runs=10**8)
