"""Policies named on the command line, such as "UCB(sigma=0.1)". No text is evaluated."""

import ast
import inspect
from typing import Any

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit.bandits import Bandit
from jaxbandit.policies import Policy
from jaxbandit.policies._internal import ForgettingPolicy, built_in_policies, family_of, noise_scale

_WORDS = {"true": True, "false": False, "none": None}


def defaults_for(bandit: Bandit) -> dict[str, Any]:
    return {"sigma": noise_scale(bandit), "family": family_of(bandit)}


def parse_policy(spec: str, defaults: dict[str, Any]) -> Policy:
    """`spec` is NAME, NAME(key=value, ...) or NAME:key=value,... `defaults` fill what it omits."""
    opening = min((spec.find(mark) for mark in "(:" if mark in spec), default=len(spec))
    name, rest = spec[:opening].strip(), spec[opening:].strip()
    kinds = built_in_policies()
    kind = next((kinds[known] for known in kinds if _key(known) == _key(name)), None)
    if kind is None:
        raise InputError(f"--policy {name!r} is unknown. {_checks.alternatives(name, kinds)}")
    signature = inspect.signature(kind)
    usage = f"{kind.__name__}({', '.join(f'{key}=...' for key in signature.parameters)})"
    try:
        call = ast.parse(f"f{rest}" if rest.startswith("(") else f"f({rest[1:]})", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise SyntaxError
        keywords = {str(keyword.arg): _value(keyword.value, defaults) for keyword in call.keywords}
        if len(keywords) < len(call.keywords):
            raise SyntaxError
        given = signature.bind(
            *(_value(each, defaults) for each in call.args), **keywords
        ).arguments
    except (SyntaxError, RecursionError):
        raise InputError(
            f"Cannot read --policy {spec!r}: write {usage}, with plain values"
        ) from None
    except TypeError as error:
        raise InputError(f"--policy {spec!r}: {error}. Write {usage}") from None
    if issubclass(kind, ForgettingPolicy):  # their sigma is the width of the rewards' range
        defaults = {} if defaults.get("family") == "bernoulli" else {"sigma": 2 * defaults["sigma"]}
    arguments = {key: defaults[key] for key in defaults.keys() & signature.parameters} | given
    if arguments.get("family", "gaussian") != "gaussian" and "sigma" not in given:
        del arguments["sigma"]
    return kind(**arguments)


def _key(name: str) -> str:
    return name.casefold().replace("-", "").replace("_", "")


def _value(node: ast.expr, defaults: dict[str, Any]) -> Any:
    named = node.func if isinstance(node, ast.Call) else node
    if isinstance(named, ast.Name) and _key(named.id) in map(_key, built_in_policies()):
        return parse_policy(ast.unparse(node), defaults)  # one that a wrapper holds
    if isinstance(node, ast.Name):  # a shell has taken the quotes off a word
        return _WORDS.get(node.id.lower(), node.id)
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise SyntaxError from None
