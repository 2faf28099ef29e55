"""Compile both GPU drivers to machine code, on a machine that has no GPU.

`make gpu-check` installs the compilers and runs it. It runs no GPU code. It shows that each kernel
builds, and counts the instructions of a step, the registers and the spills. It fails on a
compiler's error, or on heavy spilling.
"""

import argparse
import collections
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import timing
from jax.experimental import topologies
from nvidia import cu13

import jaxbandit as jb
from jaxbandit._engine.compiling import on_host
from jaxbandit._engine.drivers import DRIVERS, scanned
from jaxbandit._engine.runner import Chunk
from jaxbandit._studies.regret.methods import job_for
from jaxbandit._studies.regret.study import Study

BANDIT, HORIZON, RUNS = jb.bandits.Bernoulli(np.linspace(0.05, 0.95, 10)), 10_000, 4096
USUAL = "UCB1", "KLUCB", "Thompson", "OwnPolicy"
MOST_SPILLED_BYTES = 64
TOOLS = Path(cu13.__path__[0], "bin")
CARDS = {"A100": (8, 0), "RTX-40": (8, 9), "H100": (9, 0), "B200": (10, 0), "RTX-50": (12, 0)}
# Only the compute capability changes the code. XLA wants the rest too, which are an H100's.
SIZES = {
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
}


class OwnPolicy(jb.policies.RandomIndexPolicy):
    def index(self, stats: jb.policies.Stats, key: jax.Array) -> jax.Array:
        noise = jax.random.uniform(key, stats.means.shape, stats.means.dtype)
        return stats.means + noise * jnp.sqrt(jnp.log(stats.t) / stats.counts)


class Code(NamedTuple):
    """Each kernel's instructions by their addresses, and the most that any of them needs."""

    kernels: dict[str, dict[int, str]]
    registers: int
    spilled: int


def absent_card(name: str) -> jax.NamedSharding:
    major, minor = CARDS[name]
    extension = "ACCELERATED_FEATURES" if major >= 9 else "NONE"
    capability = f"{{ major: {major} minor: {minor} feature_extension: {extension} }}"
    facts = SIZES | {"cuda_compute_capability": capability}
    details = " ".join(f"{fact}: {value}" for fact, value in facts.items())
    target = f'platform_name: "CUDA" device_description_str: "card" gpu_device_info {{ {details} }}'
    card = topologies.get_topology_desc(platform="cuda", target_config=target, topology="1x1x1")
    return jax.NamedSharding(jax.sharding.Mesh(card.devices, "card"), jax.P())


def build(driver: str, policy: jb.policies.Policy, card: str, folder: Path) -> str:
    """Leaves PTX in `folder`, and gives XLA's program. The arguments are those of a study."""
    job = job_for(policy, Study.checked(BANDIT, [policy], HORIZON, None), "step")
    with mock.patch("jaxbandit._studies.regret.stepping.begin") as begin:
        job.start(Chunk(np.uint64(0), 0, RUNS))
    match, streams, span, records = begin.call_args.args
    state = jax.eval_shape(scanned.first_state, match, streams)
    os.environ.update(MOSAIC_GPU_DUMP_PTX="1", MOSAIC_GPU_DUMP_TO=str(folder / "fused"))
    (folder / "fused").mkdir()
    there = absent_card(card)
    kernel = jax.jit(DRIVERS[driver].__wrapped__, in_shardings=there, out_shardings=there)
    forms = jax.eval_shape(lambda *given: given, match, streams, state, span, records)
    options = {"xla_dump_to": str(folder / "scanned"), "xla_dump_emitter_re": "ptx"}
    return kernel.lower(*forms).compile(options if driver == "scanned" else {}).as_text()


def assembled(folder: Path) -> Code:
    def output(tool: str, *arguments: object) -> str:
        done = subprocess.run(
            [TOOLS / tool, *arguments], capture_output=True, text=True, check=True
        )
        return done.stdout + done.stderr

    kernels, said = {}, ""
    for ptx in folder.glob("*.ptx"):
        target, cubin = re.findall(r"\.target (\w+)", ptx.read_text())[0], ptx.with_suffix(".cubin")
        said += output("ptxas", "-v", f"-arch={target}", "-o", cubin, ptx)
        _, *parts = re.split(r"^\.text\.(\S+):$", output("nvdisasm", "-c", cubin), flags=re.M)
        kernels |= dict(zip(parts[::2], map(instructions_in, parts[1::2]), strict=True))
    registers, spilled = (
        max(map(int, re.findall(pattern, said)))
        for pattern in (r"Used (\d+) registers", r"(\d+) bytes spill stores")
    )
    return Code(kernels, registers, spilled)


def instructions_in(listing: str) -> dict[int, str]:
    """A branch gets the address of its label."""
    labels = dict(re.findall(r"^(\.L\w+):\s+/\*(\w+)\*/", listing, re.M))
    return {
        int(address, 16): re.sub(r"`\((\.L\w+)\)", lambda label: labels.get(label[1], ""), text)
        for address, text in re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?) *;", listing)
        if text != "NOP"
    }


def inner_loop(kernel: dict[int, str]) -> list[str]:
    """The longest of the loops that hold no other."""
    jumps = ((at, re.search(r"\bBRA.* (\w+)$", text)) for at, text in kernel.items())
    loops = [(int(to[1], 16), at) for at, to in jumps if to and int(to[1], 16) < at]
    inner = [(a, z) for a, z in loops if not any(a <= b and y < z for b, y in loops)]
    first, last = max(inner, key=lambda loop: loop[1] - loop[0])
    return [text for at, text in kernel.items() if first <= at <= last]


def scanned_step(program: str, code: Code) -> tuple[list[str], str]:
    """The instructions of the kernels that a step launches, and what else it costs."""
    (body, turns), *_ = re.findall(r'body=%([\w.\-]+).*?"known_trip_count":{"n":"(\d+)"', program)
    text = program.split(f"\n%{body} (")[1].split("\n}")[0]
    launched = re.findall(r"%([\w.\-]+) = .* fusion\(", text)
    steps, copies = scanned.ROUND // int(turns), len(re.findall(r" copy\(", text))
    every = [
        x for name in launched for x in code.kernels.get(re.sub(r"\W", "_", name), {}).values()
    ]
    return every[::steps], f", {len(launched) / steps:g} kernels, {copies / steps:g} copies"


def check(name: str, driver: str, card: str, profile: bool) -> bool:
    policy = (OwnPolicy if name == "OwnPolicy" else getattr(jb.policies, name))()
    as_on_a_gpu = mock.patch("jaxbandit._engine.accumulators.runs_on_cpu", return_value=False)
    with tempfile.TemporaryDirectory() as folder, on_host(), as_on_a_gpu:
        began = time.process_time()
        program = build(driver, policy, card, Path(folder))
        seconds, code = time.process_time() - began, assembled(Path(folder, driver))
    if driver == "fused":
        step, more = inner_loop(*code.kernels.values()), ""
    else:
        step, more = scanned_step(program, code)
    print(
        f"{name}, {driver}: {len(step)} instructions{more} a step, {code.registers} registers, "
        f"{code.spilled} bytes spilled, compiled in {seconds:.0f} s",
        flush=True,
    )
    if profile:
        kinds = collections.Counter(re.sub(r"^@\S+ ", "", text).split()[0] for text in step)
        print("  ", ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()))
    if (name, driver) == ("UCB1", "fused"):
        timing.print_target("instructions in UCB1's fused step", len(step), most=400)
    return code.spilled <= MOST_SPILLED_BYTES


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="*", default=USUAL)
    parser.add_argument("--card", choices=CARDS, default="H100")
    parser.add_argument("--driver", choices=["fused", "scanned"])
    parser.add_argument("--profile", action="store_true", help="count each kind of instruction")
    given = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")  # or the plugin looks for a driver, and gives up
    drivers = [given.driver] if given.driver else ["fused", "scanned"]
    cases = [(name, driver) for name in given.policies for driver in drivers]
    sys.exit(not all([check(*case, given.card, given.profile) for case in cases]))  # noqa: C419
