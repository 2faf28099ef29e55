import gc
import re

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
    parser.addoption("--thorough", action="store_true", help="also run the tests marked thorough")


def pytest_collection_modifyitems(config, items):
    def is_usual(item):
        mark = item.get_closest_marker("thorough")
        kept = mark and mark.kwargs.get("unless")
        return not mark or (kept and re.search(kept, item.callspec.id))

    if not config.getoption("--thorough"):
        config.hook.pytest_deselected(items=[item for item in items if not is_usual(item)])
        items[:] = filter(is_usual, items)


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
