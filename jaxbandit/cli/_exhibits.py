"""The commands that take no input: `demo`, `list` and `verify`."""

import inspect
import shutil
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from jaxbandit._core.files import make_folder, replacing, unused, writable
from jaxbandit.cli._options import Device
from jaxbandit.cli._output import save_plot, save_result, say


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the files.")] = Path(),
    device: Device = None,
) -> None:
    """Compare three policies on a small bandit, and write demo.png and demo.nc."""
    make_folder(out)
    writable(unused(out / "demo.nc"))

    from jaxbandit._studies.regret import simulate
    from jaxbandit.bandits import Gaussian
    from jaxbandit.policies import ETC, UCB, AnytimeUCB

    bandit = Gaussian([0.5, 0.3, 0.0], sigma=1.0)
    policies = {"ETC(m=200)": ETC(m=200), "UCB": UCB(), "AnytimeUCB": AnytimeUCB()}
    say(f"Algorithms 1 to 3 of Thuot's Problème de bandit et clustering, on {bandit!r}.\n")
    result = simulate(bandit, policies, horizon=10_000, runs=4096, device=device)
    say(f"{result!r}\n")
    save_plot(result.plot, unused(out / "demo.png"))
    save_result(result, unused(out / "demo.nc"))


def list_policies() -> None:
    """Show every policy with its parameters, its rule and its assumptions."""

    from jaxbandit import contextual, policies
    from jaxbandit._core.parameters import exported

    say("An arm has N pulls, with mean m and variance V. There are K arms, t completed pulls,")
    say("and a horizon n.")
    _describe(exported(policies, policies.Policy))
    say("\nThese need a context, and are for Python and experiment files.")
    say("An arm has a vector x, and y is a reward.")
    _describe(exported(contextual, contextual.ContextualPolicy))


def _describe(kinds: dict[str, type]) -> None:
    for name, kind in sorted(kinds.items(), key=lambda item: item[0].casefold()):
        parameters = inspect.signature(kind).parameters.values()
        plain = [each.replace(annotation=each.empty) for each in parameters]
        say(f"\n{name}{inspect.Signature(plain)}")
        # A policy's docstring opens with a paragraph for each of the two.
        for paragraph in (inspect.getdoc(kind) or "").split("\n\n")[:2]:
            say(textwrap.indent(textwrap.fill(paragraph.replace("`", ""), 92), "    "))


def verify(
    quick: Annotated[bool, typer.Option("--quick", help="The same rows, from fewer runs.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the report.")] = Path(),
    device: Device = None,
) -> None:
    """Check every statement of the two sources, and write verify.html. A failure exits with 1."""
    make_folder(out)
    writable(unused(out / "verify.html"))

    from jaxbandit._studies import verify as checking

    width = shutil.get_terminal_size((140, 24)).columns
    sources: dict[str, list[checking.Section]] = {source: [] for source in checking.SOURCES}
    with checking.runner(quick, device) as run:
        for source, checks in checking.SOURCES.items():
            say(f"{source}\n")
            for section in map(run, checks):
                sources[source].append(section)
                say(f"{section.check.title}. {section.check.setting}")
                for line in checking.table(section.rows, width):
                    has_failed = line.endswith(checking.Verdict.FAILS.value)
                    say(line, colour="red" if has_failed else None)
                say()
    sections = [section for each in sources.values() for section in each]
    say(checking.tally(sections))
    failed = checking.failures(sections)
    for check, row in failed:
        say(f"Failed: {check.title}, {row.item}: {row.statement}")
    report = unused(out / "verify.html")
    with replacing(report) as scratch:
        scratch.write_text(checking.page(sources, quick), encoding="utf-8")
    say(f"Wrote {report}")
    if failed:
        raise typer.Exit(1)
