"""Write api.md from the docstrings of the public names."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jaxbandit as jb

PAGE = Path(__file__).with_name("api.md")


def signature(item: Any) -> str:
    if inspect.isabstract(item) or (inspect.isclass(item) and issubclass(item, jb.Result | int)):
        return ""
    parameters = inspect.signature(item).parameters.values()
    shown = [
        p.replace(annotation=p.empty) for p in parameters if p.name != "self" and p.name[0] != "_"
    ]
    return re.sub(r"<[^>]*>", "...", str(inspect.Signature(shown)))


def prose(item: Any) -> str:
    """A docstring as Markdown."""
    text = inspect.getdoc(item) or ""
    if dataclasses.is_dataclass(item) and text.startswith(f"{item.__name__}("):
        return ""
    text = re.sub(
        r"(?m)^Args:\n((?:    .*\n?)+)",
        lambda m: re.sub(r"(?m)^    (\S[^:]*):", r"- `\1`:", m[1]),
        text,
    )
    text = re.sub(r"(?m)^ {8}(?=\w)", "  ", text)
    return re.sub(r"(?m)^>>> .*(?:\n.+)*", lambda m: f"```pycon\n{m[0]}\n```", text)


def members(kind: type, public: list[Any]) -> Iterator[str]:
    """Those of a class and of its private bases. A public base has an entry of its own."""
    inherited = {name for base in kind.__mro__[1:] if base in public for name in dir(base)}
    owners = [base for base in kind.__mro__ if base.__module__.startswith("jaxbandit")]
    for name in sorted({name for base in owners for name in vars(base) if name[0] != "_"}):
        member = getattr(kind, name)
        if name in inherited and not (name in vars(kind) and member.__doc__):
            continue
        if isinstance(member, property) or inspect.isroutine(member):
            call = "" if not callable(member) else signature(member)
            yield f"**`.{name}{call}`** {prose(member)}".strip()


def page() -> str:
    packages = [jb, *(item for name in jb.__all__ if inspect.ismodule(item := getattr(jb, name)))]
    public = [getattr(package, name) for package in packages for name in package.__all__]
    parts = ["# API reference", "Generated from the docstrings by `docs/generate_api.py`."]
    for package in packages:
        parts += [f"## {package.__name__}", prose(package)]
        for name in sorted(package.__all__, key=str.casefold):
            if callable(item := getattr(package, name)):
                parts += [
                    f"### {package.__name__}.{name}",
                    f"`{name}{signature(item)}`",
                    prose(item),
                ]
                parts += members(item, public) if inspect.isclass(item) else []
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
