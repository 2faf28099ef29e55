"""A result's bandit and policies, from their records. A file holds no code."""

from typing import Any

import xarray as xr

from jaxbandit import bandits
from jaxbandit._builder import built, is_description
from jaxbandit.bandits import Bandit
from jaxbandit.policies import Policy
from jaxbandit.policies._internal import built_in_policies


def restored_bandit(record: dict[str, Any], data: xr.Dataset) -> Bandit | None:
    kind = getattr(bandits, record["type"]) if record["type"] in bandits.__all__ else None
    if not isinstance(kind, type) or not issubclass(kind, Bandit) or _holds_code(record):
        return None
    return kind._restored(record["arguments"], data)


def restored_policy(record: dict[str, Any]) -> Policy | None:
    if _holds_code(record):
        return None
    return built(_as_table(record), lambda _, kind, given: built_in_policies()[kind](**given))


def _as_table(value: Any) -> Any:
    if not is_description(value):
        return value
    return {"type": value["type"]} | {name: _as_table(x) for name, x in value["arguments"].items()}


def _holds_code(record: dict[str, Any]) -> bool:
    inner = (each for each in record["arguments"].values() if isinstance(each, dict))
    return "module" in record or any(not is_description(x) or _holds_code(x) for x in inner)
