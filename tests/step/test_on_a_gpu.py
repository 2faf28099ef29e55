"""What only a GPU can check. `make gpu` runs these, and then the benchmarks."""

import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit._engine.drivers import mosaic
from tests.policies.table import every_case
from tests.step.own import Forgetful, Perturbed, Scratch, Sorting
from tests.support import agrees, has_gpu

pytestmark = [
    pytest.mark.skipif(not has_gpu(), reason="there is no GPU"),
    pytest.mark.filterwarnings("error:The scanned driver"),
]
COINS = jb.bandits.Bernoulli(np.linspace(0.05, 0.95, 10))


def driver_if_it_agrees_with_the_cpu(bandit, policy, **options):
    gpu, cpu = (
        jb.simulate(bandit, policy, 1000, 4096, seed, device=device, **options).data
        for seed, device in enumerate(("gpu", "cpu"))
    )
    assert (gpu.device.item(), cpu.device.item()) == ("gpu", "cpu")
    for name in ("regret", "realised_regret", "pulls"):
        error = np.hypot(gpu[f"{name}_se"], cpu[f"{name}_se"])
        assert agrees(gpu[name], cpu[name], error + 1e-9, 5)
    return gpu.driver.item()


@every_case
def test_every_policy_has_its_law(case):
    assert driver_if_it_agrees_with_the_cpu(case.bandit, case.policy) in ("fused", "scanned")


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize(
    "policy",
    [
        *(getattr(jb.policies, name)() for name in ("UCB1", "KLUCB", "Thompson")),
        *(Forgetful(), Perturbed(), Scratch()),
    ],
    ids=str,
)
def test_both_drivers_have_the_law(policy, fused, monkeypatch):
    if fused and not mosaic.supports(jax.devices("gpu")[0]):
        pytest.skip("the kernel needs an A100 or a later card")
    monkeypatch.setattr(mosaic, "supports", lambda device: fused)
    assert driver_if_it_agrees_with_the_cpu(COINS, policy) == ("fused" if fused else "scanned")


def test_whole_arrays_and_leaps_have_the_law():
    assert driver_if_it_agrees_with_the_cpu(COINS, Sorting()) == "scanned"
    assert driver_if_it_agrees_with_the_cpu(COINS, jb.policies.UCB1(), method="leap") == "leaps"


def test_a_game_has_its_law():
    study = jb.games.SeveralPlayers(COINS, 3), jb.games.MCTopM(jb.policies.UCB1()), 1000, 4096
    gpu, cpu = jb.simulate(*study, device="gpu"), jb.simulate(*study, seed=1, device="cpu")
    assert gpu.device.item() == "gpu"
    assert agrees(gpu.regret, cpu.regret, np.hypot(gpu.regret_se, cpu.regret_se), 5)


def test_a_small_study_leaves_the_gpu_alone_and_a_large_one_takes_it():
    script = """
import jax, jaxbandit as jb
bandit = jb.bandits.FromPrior(lambda key: jax.random.uniform(key, (5,)))
assert jb.simulate(bandit, jb.policies.UCB1(), 100).device.item() == "cpu"
assert not jax.devices("gpu")[0].memory_stats()["peak_bytes_in_use"]
assert jb.simulate(bandit, jb.policies.Thompson(), 10_000, 2**18).device.item() == "gpu"
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
