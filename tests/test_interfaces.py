"""No package reaches into another: not for a private module, and not for a private attribute."""

import ast
import collections

from tests.support import ROOT

SOURCE = ROOT / "jaxbandit"
TREES = {
    path.relative_to(SOURCE): ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")
}


def package_of(path):
    return path.parts[1 if path.parts[0] == "_studies" else 0]


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def private_imports(tree, own):
    names = [x.name for node in ast.walk(tree) if isinstance(node, ast.Import) for x in node.names]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return [
        ".".join(parts)
        for parts in (name.split(".") for name in names)
        if parts[0] == "jaxbandit" and parts[1:2] != [own] and any(map(is_private, parts[2:]))
    ]


def members(tree):
    for kind in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
        for node in ast.walk(kind):
            if isinstance(node, ast.FunctionDef):
                yield node.name
            elif isinstance(getattr(node, "ctx", None), ast.Store):
                yield getattr(node, "attr", None) or getattr(node, "id", None)


def private_reads(tree):
    """Of any object but `self`, its class and its bases."""
    return {
        node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and is_private(node.attr)
        and ast.unparse(node.value) not in ("self", "cls", "super()")
    }


def test_no_import_reaches_into_another_package():
    assert [x for path, tree in TREES.items() for x in private_imports(tree, path.parts[0])] == []


def test_no_private_attribute_is_read_across_packages():
    homes = collections.defaultdict(set)
    for path, tree in TREES.items():
        for name in members(tree):
            homes[name].add(package_of(path))
    reads = [(path, name) for path, tree in TREES.items() for name in private_reads(tree)]
    assert [(path, x) for path, x in reads if homes[x] and package_of(path) not in homes[x]] == []


def test_the_checks_see_each_spelling():
    tree = ast.parse(
        "import jaxbandit.policies._ucb\n"
        "from jaxbandit.policies import _ucb, UCB\n"
        "from jaxbandit.policies._ucb import UCB\n"
        "from jaxbandit._protocol.stats import Stats\n"
        "self._own, bandit._game(), self.bandit._means\n"
    )
    assert len(private_imports(tree, "cli")) == 3
    assert private_imports(tree, "policies") == []
    assert private_reads(tree) == {"_game", "_means"}
