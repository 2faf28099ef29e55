"""`jaxbandit list`."""

import inspect
import textwrap

from jaxbandit.cli._output import say


def list_policies() -> None:
    """Show every policy with its parameters, its rule and its assumptions."""

    from jaxbandit import contextual
    from jaxbandit.policies._internal import built_in_policies

    say("An arm has N pulls, with mean m and variance V. There are K arms, t completed pulls,")
    say("and a horizon n.")
    _describe(built_in_policies())
    say("\nThese need a context, and are for Python and experiment files.")
    say("An arm has a vector x, and y is a reward.")
    _describe(built_in_policies(contextual))


def _describe(kinds: dict[str, type]) -> None:
    for name, kind in sorted(kinds.items(), key=lambda item: item[0].casefold()):
        parameters = inspect.signature(kind).parameters.values()
        plain = [each.replace(annotation=each.empty) for each in parameters]
        say(f"\n{name}{inspect.Signature(plain)}")
        # A policy's docstring opens with a paragraph for each of the two.
        for paragraph in (inspect.getdoc(kind) or "").split("\n\n")[:2]:
            say(textwrap.indent(textwrap.fill(paragraph.replace("`", ""), 92), "    "))
