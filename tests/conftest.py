import gc
import os
import re
from pathlib import Path

import jax
import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import HealthCheck, settings

from jaxbandit.cli import main

matplotlib.use("Agg")
gc.set_threshold(50_000)  # JAX's caches grow large, and each full collection searches them
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also run the cases marked thorough")
    parser.addoption("--quick-compiler", action="store_true", help="have XLA optimise less")


def pytest_configure(config):
    """These compile three times as fast, into slower code. JAX 0.11 has lost the first."""
    if config.getoption("--quick-compiler") and jax.__version_info__ < (0, 11):
        os.environ["XLA_FLAGS"] = (
            "--xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=1 "
            "--xla_llvm_disable_expensive_passes=true --xla_cpu_parallel_codegen_split_count=1"
        )


def pytest_collection_modifyitems(config, items):
    """Without --thorough or -k, a marked function keeps the cases in `unless`, or its first."""
    kept, left_out, seen = [], [], set()
    for item in items:
        mark, function = item.get_closest_marker("thorough"), item.nodeid.partition("[")[0]
        if mark and not hasattr(item, "callspec"):
            raise pytest.UsageError(f"{function} has only one case, which cannot be thorough")
        pattern = mark and mark.kwargs.get("unless")
        is_usual = re.search(pattern, item.callspec.id) if pattern else function not in seen
        (kept if not mark or is_usual else left_out).append(item)
        seen.add(function)
    lost = seen - {item.nodeid.partition("[")[0] for item in kept}
    if lost and not any("[" in argument for argument in config.args):
        raise pytest.UsageError(f"No case matches `unless` in {sorted(lost)}")
    if not (config.getoption("--thorough") or config.getoption("-k")):
        config.hook.pytest_deselected(items=left_out)
        items[:] = kept


@pytest.fixture(scope="module", autouse=True)
def _forget_old_compilations():
    """Each kernel maps memory of its own, and Linux ends a process at 65,530 such maps."""
    yield
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > 40_000:
        jax.clear_caches()
        gc.collect()


@pytest.fixture(scope="session", autouse=True)
def _share_compilations(tmp_path_factory, worker_id):
    """Compiling is most of the tests' time, so workers and subprocesses share it."""
    base = tmp_path_factory.getbasetemp()
    folder = str((base if worker_id == "master" else base.parent) / "compilations")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in [
            ("jax_compilation_cache_dir", folder),
            ("jax_persistent_cache_min_compile_time_secs", 0.1),
        ]:
            jax.config.update(name, value)
            patch.setenv(name.upper(), str(value))
        yield


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def compilations():
    """A list that grows with each program that JAX hands to the compiler."""
    seen = []

    def listen(event, seconds, **details):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            seen.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture
def command(capsys):
    """Run the command line in this process: gives its exit status, output and errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code, *capsys.readouterr())

    return run
