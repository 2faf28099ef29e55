import _thread
import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbandit as jb
from jaxbandit._engine import runner
from jaxbandit._engine.runner.job import Moments
from jaxbandit._engine.runner.plan import Plan, width_within
from tests.runner.counting import Counting


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=30), st.data())
def test_merged_moments_are_those_of_all_the_values(noise, data):
    values = 1e6 + np.array(noise)
    cut = data.draw(st.integers(1, len(values) - 1))
    merged = Moments.of(values[:cut]).merged(Moments.of(values[cut:]))
    assert merged.mean == pytest.approx(values.mean(), rel=1e-14)
    assert merged.standard_error == pytest.approx(
        np.std(noise, ddof=1) / len(noise) ** 0.5, abs=1e-9
    )


@pytest.mark.parametrize("workers", [1, 3])
def test_padding_is_dropped_and_chunks_are_gathered_in_order(workers):
    (outcome,) = runner.run([Counting()], Plan(runs=10, seed=0, workers=workers))
    assert outcome.kept["value"].tolist() == list(range(10))
    assert outcome.kept["curve"].tolist() == np.outer([1, 2, 3], range(6)).tolist()
    assert outcome.moments["curve"].mean.tolist() == [4.5, 9.0, 13.5]


def test_chunks_in_flight_are_bounded():
    class Watching(ThreadPoolExecutor):
        futures, most = [], 0

        def submit(self, *arguments):
            self.futures.append(super().submit(*arguments))
            self.most = max(self.most, sum(not future.done() for future in self.futures))
            return self.futures[-1]

    with Watching(1) as executor:
        runner.run([Counting()], Plan(runs=400, seed=0, workers=2, executor=executor))
    assert len(executor.futures) == 100
    assert executor.most <= 8


def test_other_processes_give_the_same_bits():
    study = jb.bandits.Bernoulli([0.6, 0.5, 0.2]), jb.policies.UCB1(), 100, 600
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        remote = jb.simulate(*study, device="cpu", executor=executor)
    assert remote.data.identical(jb.simulate(*study, device="cpu").data)


def test_ctrl_c_stops_a_long_study(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    timer = threading.Timer(2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        jb.simulate(jb.bandits.Bernoulli([0.5, 0.4]), jb.policies.UCB1(), 10**8, method="step")
    workers = [thread for thread in threading.enumerate() if thread.name.startswith("jaxbandit")]
    for worker in workers:
        worker.join(60)
    assert not any(worker.is_alive() for worker in workers)


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), (None, False)])
def test_progress_bar(progress, shown, capsys):
    runner.run([Counting()], Plan(runs=10, seed=0, progress=progress))
    out, err = capsys.readouterr()
    assert (out, "100%" in err) == ("", shown)


def test_several_devices_share_the_chunks_and_give_the_same_bits():
    script = """
import jax
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 3)
import jaxbandit as jb
from jaxbandit._studies.regret.job import RegretJob
used, finish = set(), RegretJob.finish
RegretJob.finish = lambda job, state: used.add(state.totals.pulls.device.id) or finish(job, state)
study = jb.bandits.Bernoulli([0.6, 0.5]), jb.policies.UCB1(), 100, 1000
several = jb.simulate(*study)
assert used == {0, 1, 2}, used
assert several.data.identical(jb.simulate(*study, device=jax.devices()[1]).data)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("per_run", "width"), [(1, 256), (16, 256), (17, 128), (32, 128), (33, 64), (10**6, 64)]
)
def test_a_width_is_the_largest_power_of_two_that_fits_within_its_limits(per_run, width):
    assert width_within(4096, per_run, least=64, most=256) == width
