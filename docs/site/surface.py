"""What the reference needs to know, and cannot read from the source without running it.

The fields of a policy become its constructor's arguments only when its class is made. Private
bases have no entry, so their methods are shown on the public classes that inherit them. Types and
constants have private names, so the reference shows no annotations, and defaults by their values.
"""

import importlib
import inspect
import re

import griffe


class PublicSurface(griffe.Extension):
    def on_object(self, *, obj, **_):
        if obj.docstring and "```" not in obj.docstring.value:
            obj.docstring.value = as_markdown(obj.docstring.value)

    def on_package(self, *, pkg, **_):
        if pkg.name != "jaxbandit":
            return
        public = list(public_objects(pkg))
        for value, entry, _ in public:
            if entry.is_function:
                entry.parameters = parameters(value)
        entries = {value: entry for value, entry, _ in public if entry.is_class}
        links = {value: griffe.ExprName(entry.name, home) for value, entry, home in public}
        shown = {kind: methods(kind, entries) for kind in entries}  # before any entry changes
        for kind, entry in entries.items():
            entry.members.clear()
            for name, method in shown[kind].items():
                self.on_object(obj=method)  # griffe passes over an alias
                entry.set_member(name, griffe.Alias(name, method))
            entry.bases = [links[base] for base in nearest_bases(kind, entries)]
            if has_a_public_constructor(kind):
                arguments = griffe.Parameters(griffe.Parameter("self"), *parameters(kind))
                entry.set_member("__init__", griffe.Function("__init__", parameters=arguments))


def as_markdown(text):
    """Markdown takes a doctest for a quotation, and griffe takes `a, b:` for a name and a type."""

    def as_list(arguments):
        items = re.sub(r"(?m)^    (\S[^:]*):", r"- `\1`:", arguments[1])
        return re.sub(r"(?m)^ +", "  ", items)

    text = re.sub(r"(?m)^Args:\n((?:    .*\n?)+)", as_list, text)
    return re.sub(r"(?m)^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", text)


def public_objects(package):
    """Each class and function in `__all__`, or in that of a package there, its entry and home."""
    module = importlib.import_module(package.path)
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_objects(package[name])
        elif callable(value):
            entry = package[name]
            yield value, entry.final_target if entry.is_alias else entry, package.path


def has_a_public_constructor(kind):
    """Results come from studies and files, and errors are raised for the user."""
    is_result = any(base.__name__ == "Result" for base in kind.__mro__)
    return not (inspect.isabstract(kind) or issubclass(kind, int | Exception) or is_result)


def nearest_bases(kind, public):
    bases = [base for base in kind.__mro__[1:] if base in public]
    return [base for base in bases if not any(base in other.__mro__[1:] for other in bases)]


def methods(kind, entries):
    """The public methods and properties, but for those that a public base already describes."""
    inherited = {name for base in nearest_bases(kind, entries) for name in dir(base)}
    found = {}
    for name, member in entries[kind].all_members.items():
        is_method = member.is_function or "property" in member.labels
        is_new = name not in inherited or (name in vars(kind) and member.docstring)
        if is_method and is_new and not name.startswith("_"):
            found[name] = member.final_target if member.is_alias else member
            if not member.docstring:
                others = filter(None, (base.members.get(name) for base in entries[kind].mro()))
                found[name].docstring = next((m.docstring for m in others if m.docstring), None)
    return found


def parameters(function):
    def described(given):
        default = re.sub(r"<[^>]*>", "...", repr(given.default))
        return griffe.Parameter(
            given.name,
            kind=griffe.ParameterKind(given.kind.description),
            default=None if given.default is given.empty else default,
        )

    every = inspect.signature(function).parameters.values()
    return griffe.Parameters(*(described(each) for each in every if each.name[0] != "_"))
