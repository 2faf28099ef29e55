"""Each package has one internal interface: `_internal` if it is public, or else its `__init__`."""

import ast

import pytest

from tests.support import ROOT

SOURCE = ROOT / "jaxbandit"
PACKAGES = sorted(path.parent.name for path in SOURCE.glob("*/__init__.py"))


def imported(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def trespasses(source, own):
    return [
        ".".join(parts)
        for parts in (name.split(".") for name in imported(source))
        if parts[0] == "jaxbandit"
        and len(parts) > 2
        and parts[1] in set(PACKAGES) - {own}
        and any(part.startswith("_") and part != "_internal" for part in parts[2:])
    ]


@pytest.mark.parametrize("package", ["", *PACKAGES])
def test_no_import_reaches_into_another_package(package):
    modules = list((SOURCE / package).glob("*.py"))
    assert modules
    assert [name for m in modules for name in trespasses(m.read_text("utf-8"), package)] == []


def test_the_check_sees_each_spelling():
    source = (
        "import jaxbandit.policies._stats\n"
        "from jaxbandit.policies import _stats, UCB\n"
        "from jaxbandit.policies._stats import Stats\n"
        "from jaxbandit.policies._internal import folded\n"
    )
    assert len(trespasses(source, "regret")) == 3
    assert trespasses(source, "policies") == []
