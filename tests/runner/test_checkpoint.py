import errno
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxbandit as jb
from jaxbandit._engine.runner.checkpoint import fingerprint
from jaxbandit.bandits import Bernoulli
from jaxbandit.clustering._job import ClusteringJob
from jaxbandit.policies import UCB, UCB1

USUAL = {
    "bandit": Bernoulli([0.6, 0.5, 0.2]),
    "policies": {"p": UCB1()},
    "horizon": 100,
    "runs": 600,
    "device": "cpu",
}
BONUS = np.zeros(3, "f4")


class Counting(ThreadPoolExecutor):
    computed = 0

    def submit(self, *arguments):
        self.computed += 1
        return super().submit(*arguments)


@pytest.fixture
def study(tmp_path):
    """Gives the data, and the number of chunks that had to be computed."""

    def study(**changes):
        with Counting(2) as executor:
            result = jb.simulate(**USUAL | changes, checkpoint=tmp_path, executor=executor)
        return result.data, executor.computed

    return study


def plain(**changes):
    return jb.simulate(**USUAL | changes).data


@pytest.mark.parametrize("kept", [{}, {"keep_runs": True}, {"quantiles": [0.5]}])
def test_resuming_and_adding_runs_reuse_chunks_and_give_the_same_bits(study, kept):
    assert study(**kept)[1] == 3
    for runs, computed in [(600, 0), (1024, 2)]:
        data, count = study(runs=runs, **kept)
        assert count == computed
        assert data.identical(plain(runs=runs, **kept))


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"horizon": 101},
        {"times": [5]},
        {"method": "leap"},
        {"bandit": Bernoulli([0.6, 0.5, 0.2 + 1e-9])},
        {"policies": {"p": UCB1(1 + 1e-6)}},
        {"policies": {"p": UCB()}},
    ],
    ids=str,
)
def test_a_changed_study_reuses_nothing(study, change):
    study()
    assert study(**change)[1] >= 3


def test_a_change_to_a_closed_over_array_is_seen(study, monkeypatch):
    class Biased(jb.policies.IndexPolicy):
        def index(self, stats):
            return stats.means + jax.lax.cond(
                stats.t > 0, lambda: jnp.asarray(BONUS), lambda: jnp.zeros(3, "f4")
            )

    study(policies=Biased())
    assert study(policies=Biased())[1] == 0
    monkeypatch.setitem(globals(), "BONUS", np.array([0, 0, 9], "f4"))
    data, computed = study(policies=Biased())
    assert (computed, data.pulls[0].values.tolist()) == (3, [1, 1, 98])


@pytest.mark.parametrize(
    "damage", [lambda b: b[:100], lambda b: b"", lambda b: b[:2000] + b"x" * 8 + b[2008:]]
)
def test_a_damaged_chunk_is_computed_again_with_a_warning(study, tmp_path, damage):
    first, _ = study()
    chunk = next(tmp_path.rglob("256-*.npz"))
    chunk.write_bytes(damage(chunk.read_bytes()))
    with pytest.warns(UserWarning, match="damaged"):
        data, computed = study()
    assert (computed, data.identical(first), study()[1]) == (1, True, 0)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failed_write_is_clear_and_harms_nothing(study, tmp_path, monkeypatch, code):
    study(runs=512)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.npz")}

    def fail(path, **arrays):
        path.write_text("half")
        raise OSError(code, "cannot")

    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(OSError, match=r"Cannot write a checkpoint.*unharmed"):
        study()
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.npz")} == before


def test_a_file_is_no_checkpoint_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match="must be a folder"):
        plain(checkpoint=tmp_path / "file" / "below")


def test_another_process_can_share_the_folder_and_be_killed(study, tmp_path):
    script = f"""
import jaxbandit as jb
jb.simulate(jb.bandits.Bernoulli([0.6, 0.5, 0.2]), jb.policies.UCB1(), 5000, 10**7, device="cpu",
            workers=1, checkpoint={str(tmp_path)!r})
"""
    with subprocess.Popen([sys.executable, "-c", script]) as other:
        try:
            while len(list(tmp_path.glob("*/[0-9]*.npz"))) < 3 and other.poll() is None:
                time.sleep(0.05)
            data, computed = study(horizon=5000, runs=5120)
        finally:
            other.kill()
    assert computed <= 17
    assert data.identical(plain(horizon=5000, runs=5120))
    assert study(horizon=5000, runs=5120)[1] == 0


def test_a_study_begun_here_goes_on_with_an_executor(tmp_path):
    given = USUAL["bandit"], jb.identification.TopTwo(delta=0.1), 8
    jb.identification.simulate(*given, device="cpu", checkpoint=tmp_path)
    with Counting(1) as executor:
        jb.identification.simulate(*given, device="cpu", checkpoint=tmp_path, executor=executor)
    assert executor.computed == 0


def test_looking_at_the_arms_does_not_change_their_study():
    rows = pd.DataFrame({"vial": list("aabb"), "kind": list("xxyy"), "pH": [6.9, 7.1, 3.8, 4.2]})
    arms = jb.clustering.from_table(rows, item="vial", group="kind")
    job = ClusteringJob(jb.clustering.SymmetricPair(), arms)
    before = fingerprint(job, 0)
    assert arms.centers.shape == (2, 1)
    assert fingerprint(job, 0) == before
    other = jb.clustering.from_table(rows.assign(pH=rows.pH**2), item="vial", group="kind")
    assert fingerprint(ClusteringJob(job.procedure, other), 0) != before
