"""`jaxbandit verify`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from jaxbandit import verify as checking
from jaxbandit.cli._output import say
from jaxbandit.results import replacing, writable


def verify(
    quick: Annotated[bool, typer.Option("--quick", help="The same rows, from fewer runs.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the report.")] = Path(),
) -> None:
    """Check every statement of the two sources, and write verify.html. A failure exits with 1."""
    out.expanduser().mkdir(parents=True, exist_ok=True)
    report = writable(out / "verify.html")
    width = shutil.get_terminal_size((140, 24)).columns
    sources = {}
    with checking.runner(quick) as run:
        for source, checks in checking.SOURCES.items():
            say(f"{source}\n")
            sources[source] = [_shown(run(check), width) for check in checks]
    sections = [section for each in sources.values() for section in each]
    say(checking.tally(sections))
    failed = checking.failures(sections)
    for check, row in failed:
        say(f"Failed: {check.title}, {row.item}: {row.statement}")
    with replacing(report) as scratch:
        scratch.write_text(checking.page(sources, quick), encoding="utf-8")
    say(f"Wrote {report}")
    if failed:
        raise typer.Exit(1)


def _shown(section: checking.Section, width: int) -> checking.Section:
    say(f"{section.check.title}. {section.check.setting}")
    for line in checking.table(section.rows, width):
        typer.secho(line, fg="red" if line.endswith(checking.Verdict.FAILS.value) else None)
    say()
    return section
