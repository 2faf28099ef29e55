"""A result's bandit and policies, from their records. A file holds no code."""

import xarray as xr

from jaxbandit import bandits, contextual
from jaxbandit._builder import built, is_description
from jaxbandit._types import Json
from jaxbandit.bandits import Bandit
from jaxbandit.policies._internal import AnyPolicy, built_in_policies

_BANDITS = {name: getattr(bandits, name) for name in bandits.__all__}
_BANDITS |= {"Shared": contextual.Shared, "Disjoint": contextual.Disjoint}  # a table is not stored
_POLICIES = built_in_policies() | built_in_policies(contextual)


def restored_bandit(record: dict[str, Json], data: xr.Dataset) -> Bandit | None:
    kind = _BANDITS.get(record["type"])
    if not isinstance(kind, type) or not issubclass(kind, Bandit) or _holds_code(record):
        return None
    return kind._restored(record["arguments"], data)


def restored_policy(record: dict[str, Json]) -> AnyPolicy | None:
    if _holds_code(record):
        return None
    return built(_as_table(record), lambda _, kind, given: _POLICIES[kind](**given))


def _as_table(value: Json) -> Json:
    if not is_description(value):
        return value
    return {"type": value["type"]} | {name: _as_table(x) for name, x in value["arguments"].items()}


def _holds_code(record: dict[str, Json]) -> bool:
    inner = (each for each in record["arguments"].values() if isinstance(each, dict))
    return "module" in record or any(not is_description(x) or _holds_code(x) for x in inner)
