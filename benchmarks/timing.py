"""Timing for the benchmarks. Only ratios from one run of one machine mean anything."""

import ctypes
import multiprocessing
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple


class Timing(NamedTuple):
    seconds: float
    compile_seconds: float


def race(contenders: Mapping[str, Callable[[], Any]], rounds: int = 5) -> dict[str, Timing]:
    """Each one's best time, and what its first call took beyond that.

    They take turns, so that a slow spell of the machine falls on all of them.
    """
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, call in contenders.items():
            began = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - began)
    return {
        name: Timing(min(rest), max(first - min(rest), 0)) for name, (first, *rest) in times.items()
    }


def cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def pin(allowed: Iterable[int]) -> None:
    """Hold every thread of this process to these cores."""
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        try:
            os.sched_setaffinity(int(thread), allowed)
        except ProcessLookupError:
            continue  # it has just ended


def on_cores(count: int, function: Callable[..., Any], *arguments: Any, isa: str = "") -> Any:
    """Call `function` in a fresh process that sees `count` cores and no accelerator.

    `isa` names the widest instructions that XLA may use, such as "AVX2".
    """
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _confine, (cores()[:count], isa)) as pool:
        return pool.submit(function, *arguments).result()


def has_avx512() -> bool:
    return "avx512f" in Path("/proc/cpuinfo").read_text()


def cold_start(*arguments: Any) -> float:
    """The seconds that a command takes, with its imports and its compiling."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "jaxbandit", "--no-cache", *arguments]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def c_function(file: str, name: str) -> Callable[..., float]:
    """Compile a file of this folder. The function takes ints and returns a double."""
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name(file), Path(folder) / "library.so"
        options = ["-O3", "-march=native", "-shared", "-fPIC"]
        subprocess.run(["cc", *options, source, "-lm", "-o", library], check=True)
        function = getattr(ctypes.CDLL(str(library)), name)
    function.restype = ctypes.c_double
    return function


def _confine(allowed: list[int], isa: str) -> None:
    if isa:
        os.environ["XLA_FLAGS"] = f"--xla_cpu_max_isa={isa}"
    import jax

    jax.config.update("jax_platforms", "cpu")
    pin(allowed)


def print_machine() -> None:
    versions = f"Python {platform.python_version()}, JAX {version('jax')}"
    print(f"{platform.machine()}, {len(cores())} cores, {versions}")


def print_speeds(
    timings: Mapping[str, Timing], work: Mapping[str, float], unit: str
) -> dict[str, float]:
    speeds = {name: work[name] / timing.seconds for name, timing in timings.items()}
    for name, timing in timings.items():
        print(
            f"  {name:<44} {speeds[name]:12,.2f} {unit}   compiling {timing.compile_seconds:4.1f} s"
        )
    return speeds


def print_target(
    what: str, value: float, least: float | None = None, most: float | None = None
) -> None:
    met = (least is None or value >= least) and (most is None or value <= most)
    target = f"at least {least:g}" if most is None else f"at most {most:g}"
    print(
        f"  {what:<44} {value:12,.2f}   target {target}: {'met' if met else 'MISSED'}", flush=True
    )
