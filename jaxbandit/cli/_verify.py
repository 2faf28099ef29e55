"""`jaxbandit verify`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from jaxbandit._files import make_folder, replacing, unused, writable
from jaxbandit.cli._output import say


def verify(
    quick: Annotated[bool, typer.Option("--quick", help="The same rows, from fewer runs.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the report.")] = Path(),
) -> None:
    """Check every statement of the two sources, and write verify.html. A failure exits with 1."""
    make_folder(out)
    report = writable(unused(out / "verify.html"))

    from jaxbandit import verify as checking

    width = shutil.get_terminal_size((140, 24)).columns
    sources: dict[str, list[checking.Section]] = {source: [] for source in checking.SOURCES}
    with checking.runner(quick) as run:
        for source, checks in checking.SOURCES.items():
            say(f"{source}\n")
            for section in map(run, checks):
                sources[source].append(section)
                say(f"{section.check.title}. {section.check.setting}")
                for line in checking.table(section.rows, width):
                    has_failed = line.endswith(checking.Verdict.FAILS.value)
                    typer.secho(line, fg="red" if has_failed else None)
                say()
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
