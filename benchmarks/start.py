"""How soon a command answers, beside the time that the libraries take to import."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import timing

ROOT = Path(__file__).parents[1]
IMPORTS = "import jax, pandas, xarray, matplotlib.pyplot"
COLUMNS = "--arm headline --successes clicks --trials impressions"
SMALL = f"compare three.csv {COLUMNS} --horizon 2000 --runs 256"
COLD = {
    "demo": "demo --out demo",
    "compare": f"compare headlines.csv {COLUMNS} --horizon 100000 --runs 2048 --plot regret.png",
}


def python(folder: Path, *arguments: str, status: int = 0) -> None:
    """Run in `folder`, which also holds the compilation cache."""
    unwanted = ("JAX", "PYTHONDONTWRITEBYTECODE")
    usual = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    variables = usual | {"PYTHONPATH": str(ROOT), "XDG_CACHE_HOME": str(folder / "cache")}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=False)
    if done.returncode != status:
        raise RuntimeError(done.stderr.decode())


def jaxbandit(folder: Path, line: str, status: int = 0) -> None:
    python(folder, "-m", "jaxbandit", *line.split(), status=status)


def cold(folder: Path, line: str) -> None:
    shutil.rmtree(folder / "cache" / "jaxbandit", ignore_errors=True)
    jaxbandit(folder, line)


def beside_the_imports(folder: Path) -> None:
    targets = {
        "--help": (functools.partial(jaxbandit, folder, "--help"), 0.5),
        "a misspelt flag": (functools.partial(jaxbandit, folder, f"{SMALL} --sed", status=2), 0.5),
        "a small compare, run before": (functools.partial(jaxbandit, folder, SMALL), 2),
    }
    calls = {name: call for name, (call, _) in targets.items()}
    times = timing.race(calls | {"imports": functools.partial(python, folder, "-c", IMPORTS)})
    imports = times["imports"].seconds
    print(f"{IMPORTS}: {imports:.2f} s")
    for name, (_, most) in targets.items():
        timing.print_target(f"{name} / the imports", times[name].seconds / imports, most=most)


def from_cold(folder: Path) -> None:
    calls = {name: functools.partial(cold, folder, line) for name, line in COLD.items()}
    times = timing.race(calls | {"imports": functools.partial(python, folder, "-c", IMPORTS)}, 2)
    for name in COLD:
        seconds, ratio = times[name].seconds, times[name].seconds / times["imports"].seconds
        print(f"The README's {name} from a cold start: {seconds:.1f} s")
        timing.print_target("its time / the imports", ratio, most=6)


if __name__ == "__main__":
    timing.print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        table = shutil.copy(ROOT / "examples" / "headlines.csv", scratch)
        lines = Path(table).read_text().splitlines(keepends=True)
        Path(scratch, "three.csv").write_text("".join(lines[:4]))
        beside_the_imports(Path(scratch))
        from_cold(Path(scratch))
