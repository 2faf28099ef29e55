"""A real cluster on loopback, with worker processes."""

import subprocess
import sys

from tests.support import ROOT

SCRIPT = """
import cloudpickle, os, psutil, signal, sys, threading, time
import jax.numpy as jnp, numpy as np
from distributed import Client, LocalCluster
import jaxbandit as jb
from jaxbandit.cli import main

class Mine(jb.policies.IndexPolicy):
    c: float = 2.0
    def index(self, stats):
        return stats.means + jnp.sqrt(self.c * jnp.log(stats.t) / stats.counts)

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    study = jb.bandits.Bernoulli([0.6, 0.5, 0.2]), Mine(1.5), 500, 256 * 40
    loopback = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0")
    options = dict(threads_per_worker=1, worker_dashboard_address="127.0.0.1:0", **loopback)
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        executor, calls = client.get_executor(), []
        submit, victim = executor.submit, next(iter(cluster.workers.values()))

        pid = victim.pid

        def submit_and_kill(*arguments):
            calls.append(None)
            if len(calls) == 20:
                os.kill(pid, signal.SIGKILL)
            return submit(*arguments)

        executor.submit = submit_and_kill
        remote = jb.simulate(*study, executor=executor, workers=2, device="cpu")
        assert len(calls) >= 40 and not psutil.pid_exists(pid)
        assert remote.data.identical(jb.simulate(*study, device="cpu").data)

        sizes, executor = [], client.get_executor()
        submit = executor.submit

        def submit_and_weigh(work, *arguments):
            sizes.append(len(cloudpickle.dumps(work)))
            return submit(work, *arguments)

        executor.submit = submit_and_weigh
        table = jb.bandits.Empirical(dict(zip("ab", np.random.default_rng(0).random((2, 10**5)))))
        remote = jb.simulate(table, *study[1:3], 1024, executor=executor, device="cpu")
        assert len(sizes) == 4 and max(sizes) < 10**4
        assert remote.data.identical(jb.simulate(table, *study[1:3], 1024, device="cpu").data)

        def busy():
            return sum(client.run(lambda dask_worker: len(dask_worker.state.executing)).values())

        def interrupt():
            while not busy():
                time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt, daemon=True).start()
        try:
            jb.simulate(study[0], study[1], 10**9, 10**4, times=[], executor=client.get_executor())
        except KeyboardInterrupt:
            deadline = time.monotonic() + 30  # each chunk would take hours
            while busy():
                assert time.monotonic() < deadline
                time.sleep(0.05)
            print("Cancelled")
        main(["run", sys.argv[1], "--scheduler", cluster.scheduler_address])
"""


def test_a_policy_from_main_survives_a_killed_worker_and_ctrl_c_frees_the_workers(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    (tmp_path / "job.py").write_text(SCRIPT)
    arguments = [sys.executable, "job.py", ROOT / "examples" / "holdout.toml"]
    done = subprocess.run(
        arguments, cwd=tmp_path, capture_output=True, text=True, timeout=400, check=False
    )
    assert done.returncode == 0, done.stderr
    assert ("Cancelled" in done.stdout, "Wrote holdout.nc" in done.stdout) == (True, True)
