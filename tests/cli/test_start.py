"""What a command imports before it answers, and its compilation cache."""

import os
import subprocess
import sys

import pytest

from jaxbandit._core.cache import MOST_BYTES
from jaxbandit._studies.selection.metrics import METRICS
from jaxbandit.cli import _select

SMALL = (
    "compare ab.csv --arm arm --successes won --trials shown --horizon 2 --runs 8 --policy etc:1"
)


@pytest.fixture
def fresh(tmp_path):
    """Run Python in a new process, whose cache folder is `tmp_path / "cache"`."""
    (tmp_path / "ab.csv").write_text("arm,won,shown\na,30,100\nb,20,100\n")
    usual = {name: value for name, value in os.environ.items() if not name.startswith("JAX")}

    def run(*arguments, **variables):
        environment = usual | {"XDG_CACHE_HOME": str(tmp_path / "cache")} | variables
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, *arguments], check=False, **options)

    return run


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("--help", 0),
        ("select --help", 0),
        ("compare ab.csv --horison 10", 2),
        ("compare ab.csv --arm arm", 2),
        ("compare ab.csv --horizon 10 --runs 0", 2),
        ("compare ab.csv --horizon 10 --plot regret.jpg", 2),
        ("size 3%", 2),
        ("cluster ab.csv --item arm --groups many", 2),
    ],
)
def test_help_and_mistakes_need_no_large_library(fresh, line, status):
    done = fresh("-X", "importtime", "-m", "jaxbandit", *line.split())
    imported = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert done.returncode == status
    assert "typer" in imported
    assert not imported & {"jax", "pandas", "xarray", "matplotlib", "scipy"}


def test_the_help_lists_every_metric():
    assert _select._METRICS.split(", ") == list(METRICS)


@pytest.mark.each_jax
@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the folder only there")
def test_a_second_run_compiles_nothing_and_a_damaged_cache_does_no_harm(fresh, tmp_path):
    def entries():
        return sorted((tmp_path / "cache" / "jaxbandit").rglob("*-cache"))

    first = fresh("-m", "jaxbandit", *SMALL.split())
    assert (first.returncode, first.stderr) == (0, "")
    kept = entries()
    assert kept
    assert {folder.stat().st_mode & 0o777 for folder in kept[0].parents[:2]} == {0o700}
    second = fresh("-m", "jaxbandit", *SMALL.split(), JAX_LOG_COMPILES="1")
    assert second.stdout == first.stdout
    assert second.stderr.count("cache hit") == second.stderr.count("Finished XLA compilation") > 0
    for entry in kept:
        entry.write_bytes(entry.read_bytes()[:50])
    third = fresh("-m", "jaxbandit", *SMALL.split())
    assert (third.returncode, third.stdout, third.stderr) == (0, first.stdout, "")


REPORT = """
import os, sys
from jaxbandit.cli import main
try:
    main(sys.argv[1:])
finally:
    print(*(os.environ.get(f"JAX_COMPILATION_CACHE_{name}") for name in ("DIR", "MAX_SIZE")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the folder only there")
@pytest.mark.parametrize(
    ("flags", "variables", "expected"),
    [
        ([], {}, f"/cache/jaxbandit/compiled {MOST_BYTES}"),
        (["--no-cache"], {}, "None None"),
        ([], {"JAXBANDIT_NO_CACHE": "1"}, "None None"),
        ([], {"JAX_COMPILATION_CACHE_DIR": "mine"}, "mine None"),
        ([], {"XDG_CACHE_HOME": "/dev/null/home"}, "None None"),
    ],
)
def test_where_the_cache_is(fresh, tmp_path, flags, variables, expected):
    done = fresh("-c", REPORT, *flags, "size", "3%", **variables)
    assert done.stdout.strip().endswith(expected)
    assert done.stderr.startswith("Error: Give a rate")
    assert (tmp_path / "cache").exists() == ("compiled" in expected)


def test_a_command_inside_a_program_leaves_its_settings_alone(command, monkeypatch):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    assert command("list")[0] == 0
    assert "JAX_COMPILATION_CACHE_DIR" not in os.environ


CACHING = """
import jax, jaxbandit as jb
hits = []
jax.monitoring.register_event_listener(lambda name, **_: hits.append(name.endswith("cache_hits")))
jax.numpy.zeros(3)
assert not jax.config.jax_compilation_cache_dir
folder = jb.cache_compilations()
jax.jit(lambda x: x + 1)(2)
print(folder.name, oct(folder.stat().st_mode)[-3:], any(hits))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the folder only there")
def test_one_call_turns_the_cache_on_even_after_jax_has_compiled(fresh):
    said = [fresh("-c", CACHING).stdout.strip() for _ in range(2)]
    assert said == ["compiled 700 False", "compiled 700 True"]


def test_a_reader_that_leaves_early_costs_no_file(tmp_path):
    (tmp_path / "m.csv").write_text("a,b\n" + "1,0\n0,0\n" * 20)
    reading, writing = os.pipe()
    os.close(reading)
    line = [sys.executable, "-m", "jaxbandit", "select", "m.csv", "--scores", "--out", "o.csv"]
    done = subprocess.run(line, cwd=tmp_path, stdout=writing, check=False)
    os.close(writing)
    assert (done.returncode, (tmp_path / "o.csv").exists()) == (0, True)
