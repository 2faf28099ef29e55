"""The public names and their signatures change only on purpose.

After such a change, rewrite the list with `python tests/test_public_surface.py`.
"""

import inspect
import re
from pathlib import Path

import jaxbandit as jb

LIST = Path(__file__).with_name("public_surface.txt")


def signature(item):
    if not callable(item) or inspect.isabstract(item):
        return ""
    if inspect.isclass(item) and issubclass(item, jb.Result | int | Exception):
        return ""
    shown = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(item).parameters.values()
        if each.name != "self" and each.name[0] != "_"
    ]
    return re.sub(r"<[^>]*>", "...", str(inspect.Signature(shown)))


def members(kind, public):
    """Those of a class and of its private bases. A public base has lines of its own."""
    inherited = {name for base in kind.__mro__[1:] if base in public for name in dir(base)}
    owners = [base for base in kind.__mro__ if base.__module__.startswith("jaxbandit")]
    for name in sorted({name for base in owners for name in vars(base) if name[0] != "_"}):
        member = getattr(kind, name)
        is_new = name not in inherited or (name in vars(kind) and member.__doc__)
        if is_new and (isinstance(member, property) or inspect.isroutine(member)):
            yield name + signature(member)


def surface():
    packages = [jb, *filter(inspect.ismodule, (getattr(jb, name) for name in jb.__all__))]
    public = {
        f"{package.__name__}.{name}": getattr(package, name)
        for package in packages
        for name in package.__all__
    }
    yield "jaxbandit"
    for name, item in sorted(public.items()):
        yield name + signature(item)
        if inspect.isclass(item):
            yield from (f"{name}.{each}" for each in members(item, list(public.values())))


def test_the_public_surface_is_as_listed():
    listed = LIST.read_text("utf-8").splitlines()
    assert list(surface()) == listed, "if that is meant, run python tests/test_public_surface.py"


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in surface()), "utf-8")
