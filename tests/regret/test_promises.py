"""Reproducibility, bounded memory, no global effect, and refusals."""

import json
import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit._engine.runner import task
from jaxbandit.bandits import Gaussian
from jaxbandit.policies import ETC, UCB, UCB1
from tests.support import ROOT

BANDIT = Gaussian([0.5, 0.3, 0.0])


def study(**changes):
    usual = {"bandit": BANDIT, "policies": {"a": UCB1()}, "horizon": 300, "runs": 600}
    return jb.simulate(**usual | {"device": "cpu"} | changes)


@pytest.mark.parametrize(
    "change",
    [
        {"runs": 5},
        {"runs": 1000},
        {"policies": {"b": UCB(), "a": UCB1()}},
        {"times": [7, 100]},
        {"keep_runs": True, "quantiles": [0.5]},
    ],
    ids=str,
)
def test_a_run_depends_on_its_own_study_seed_and_number_alone(change):
    usual, changed = (r.final_regret.sel(policy="a").values for r in (study(), study(**change)))
    shared = min(len(usual), len(changed))
    np.testing.assert_array_equal(usual[:shared], changed[:shared])


def test_workers_and_pauses_change_no_bit(monkeypatch):
    usual = study(workers=1)
    monkeypatch.setattr(task, "_CALL_SECONDS", 0)
    assert study(workers=3).data.identical(usual.data)


def test_seeds_and_chunks_give_independent_runs():
    seeds = [0, 1, 2**32 + 1, 2**64 - 1]
    runs = np.concatenate(
        [study(seed=s, runs=512).final_regret.values.reshape(2, 256) for s in seeds]
    )
    assert np.abs(np.corrcoef(runs) - np.eye(8)).max() < 4.5 / np.sqrt(256)


def test_the_users_settings_change_no_result():
    usual = study()
    settings = {
        "jax_enable_x64": True,
        "jax_default_prng_impl": "rbg",
        "jax_threefry_partitionable": False,
        "jax_numpy_rank_promotion": "raise",
        "jax_numpy_dtype_promotion": "strict",
        "jax_debug_nans": True,
    }
    before = {name: getattr(jax.config, name) for name in settings}
    try:
        for name, value in settings.items():
            jax.config.update(name, value)
        assert study().data.identical(usual.data)
    finally:
        for name, value in before.items():
            jax.config.update(name, value)


def test_import_and_use_change_nothing_global():
    script = """
import os, random, jax, matplotlib, numpy as np
matplotlib.use("Agg")
jax.devices()
def snapshot():
    return (dict(jax.config.values), dict(os.environ), random.getstate(),
            np.random.get_state()[1].tolist(), dict(matplotlib.rcParams), jax.numpy.ones(1).dtype)
before = snapshot()
import jaxbandit as jb
jb.simulate(jb.bandits.Gaussian([1e6, 1e6 + 1]), jb.policies.UCB1(), 10, 10).plot()
assert snapshot() == before
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_memory_grows_with_neither_the_horizon_nor_the_curves():
    """A byte for each pull of the long study is 51 MB, and the curves of the many runs 72 MB."""
    command = [sys.executable, "-m", "tests.regret.memory_peaks"]
    rises = json.loads(subprocess.check_output(command, cwd=ROOT))
    assert rises["long"] < 25e6
    assert rises["many"] < 25e6
    assert rises["kept"] > 50e6  # so the gauge does see curves that are kept


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"horizon": 0}, "horizon must be at least 1"),
        ({"horizon": 10**12 + 1}, "horizon must be at most"),
        ({"horizon": 10.5}, "whole number"),
        ({"runs": 0}, "runs"),
        ({"runs": True}, "runs"),
        ({"runs": 10**11}, "GB of memory.*lower runs"),
        ({"runs": 10**9, "keep_runs": True}, "GB of memory.*keep_runs"),
        ({"seed": -1}, "seed"),
        ({"seed": 2**64}, "seed"),
        ({"workers": 0}, "workers"),
        ({"times": [0, 5]}, "times"),
        ({"times": [301]}, "times"),
        ({"times": [1.5]}, "times"),
        ({"quantiles": [95]}, "quantiles"),
        ({"method": "stpe"}, "Did you mean 'step'"),
        ({"device": "abacus"}, "no such device"),
        ({"executor": 4}, "executor"),
        ({"bandit": [0.5, 0.3]}, "bandit must"),
        ({"policies": []}, "empty"),
        ({"policies": UCB1}, r"write UCB1\("),
        ({"policies": "ucb"}, "instances of Policy"),
        ({"policies": [UCB1(), UCB1()]}, "distinct names"),
        ({"policies": ETC(101)}, "Lower m to 100"),
    ],
    ids=str,
)
def test_bad_input_is_refused_by_name(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        study(**change)
