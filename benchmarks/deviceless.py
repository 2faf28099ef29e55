"""Compile both GPU drivers to an H100's machine code, on a machine that has no GPU.

`make deviceless` installs the compilers and runs it. Its arguments name the policies to try. It
runs no GPU code, so it shows that a kernel builds, and how many registers it needs.
"""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

# The plugin must not look for a driver, and Mosaic must pass on what its assembler says.
os.environ.update(JAX_PLATFORMS="cpu", MOSAIC_GPU_DUMP_PTXAS="1")

import jax
import numpy as np
import timing
from jax.experimental import topologies
from nvidia import cu13

import jaxbandit as jb
from jaxbandit._engine.compiling import on_host
from jaxbandit._engine.drivers import DRIVERS, Span
from jaxbandit._engine.runner import Chunk
from jaxbandit._studies.regret.methods import job_for
from jaxbandit._studies.regret.study import Study

BANDIT, HORIZON, RUNS = jb.bandits.Bernoulli(np.linspace(0.05, 0.95, 10)), 10_000, 4096
USUAL = "UCB1", "KLUCB", "IMED", "Thompson"
MOST_SPILLED_BYTES = 64
H100 = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "registers_per_block_limit": 2**16,
    "registers_per_core_limit": 2**16,
    "shared_memory_per_block": 48 * 1024,
    "shared_memory_per_block_optin": 227 * 1024,
    "shared_memory_per_core": 228 * 1024,
    "l2_cache_size": 50 * 2**20,
    "device_memory_size": 85 * 10**9,
    "memory_bandwidth": 335 * 10**10,
    "cuda_compute_capability": "{ major: 9 feature_extension: ACCELERATED_FEATURES }",
}


def absent_card() -> jax.NamedSharding:
    facts = " ".join(f"{name}: {value}" for name, value in H100.items())
    target = f'platform_name: "CUDA" device_description_str: "H100" gpu_device_info {{ {facts} }}'
    card = topologies.get_topology_desc(platform="cuda", target_config=target, topology="1x1x1")
    return jax.NamedSharding(jax.sharding.Mesh(card.devices, "card"), jax.P())


def build(driver: str, policy: jb.policies.Policy, folder: Path) -> None:
    """With the arguments that a study on a GPU would give the driver."""
    job = job_for(policy, Study.checked(BANDIT, [policy], HORIZON, None), "step")
    with mock.patch("jaxbandit._engine.drivers.play.runs_on_cpu", return_value=False):
        chunk = job.start(Chunk(np.uint64(0), 0, RUNS))
    play, card = chunk.runs, absent_card()
    arguments = (
        play.match,
        play.streams,
        play.state,
        Span(0, HORIZON, 0, chunk.window),
        play.records,
    )
    kernel = jax.jit(DRIVERS[driver].__wrapped__, in_shardings=card, out_shardings=card)
    lowered = kernel.lower(*jax.eval_shape(lambda: arguments))
    lowered.compile({"xla_dump_to": str(folder), "xla_dump_emitter_re": "ptx"})


def assembler_report(driver: str, policy: jb.policies.Policy) -> str:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        # Mosaic writes to the process's own output, where Python cannot redirect it.
        terminal = os.dup(1)
        os.dup2(log.fileno(), 1)
        try:
            with on_host():
                build(driver, policy, Path(folder))
            for ptx in Path(folder).glob("*.ptx") if driver == "scanned" else ():
                command = [Path(cu13.__path__[0], "bin", "ptxas"), "-v", "-arch=sm_90a", ptx]
                subprocess.run(command, cwd=folder, stderr=subprocess.STDOUT, check=True)
        finally:
            ctypes.CDLL(None).fflush(None)
            os.dup2(terminal, 1)
        log.seek(0)
        return log.read()


if __name__ == "__main__":
    timing.print_machine()
    spills = []
    for name in sys.argv[1:] or USUAL:
        for driver in ("fused", "scanned"):
            began = time.process_time()
            report = assembler_report(driver, getattr(jb.policies, name)())
            registers, spilled = (
                max(map(int, re.findall(pattern, report)))
                for pattern in (r"Used (\d+) registers", r"(\d+) bytes spill stores")
            )
            seconds = time.process_time() - began
            print(
                f"{name}, {driver}: {registers} registers, compiled in {seconds:.0f} s", flush=True
            )
            timing.print_target("bytes spilled", spilled, most=MOST_SPILLED_BYTES)
            spills.append(spilled)
    sys.exit(max(spills) > MOST_SPILLED_BYTES)
