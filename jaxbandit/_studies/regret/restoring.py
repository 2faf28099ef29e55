"""A result's bandit and policies, from their records. A file holds no code."""

import numpy as np
import xarray as xr

from jaxbandit import bandits, contextual, policies
from jaxbandit._core.parameters import built, exported, is_description
from jaxbandit._core.types import Json
from jaxbandit._protocol.policy import AnyPolicy, Learner
from jaxbandit.bandits import Bandit

_BANDITS = {name: getattr(bandits, name) for name in bandits.__all__}
_BANDITS |= {"Shared": contextual.Shared, "Disjoint": contextual.Disjoint}  # a table is not stored
_POLICIES = exported(policies, Learner) | exported(contextual, Learner)


def restored_bandit(record: dict[str, Json], data: xr.Dataset) -> Bandit | None:
    """None if the file does not hold its function, or its observations."""
    kind = _BANDITS.get(record["type"])
    if not isinstance(kind, type) or not issubclass(kind, Bandit) or _holds_code(record):
        return None
    names = data["arm"].values.tolist()
    if kind is bandits.RewardTable:
        return (
            bandits.RewardTable(data.reward_table.values, names=names)
            if "reward_table" in data
            else None
        )
    if kind is bandits.Empirical and "samples" in data:
        samples = np.split(data["samples"].values, data["sample_size"].values.cumsum()[:-1])
        return bandits.Empirical(dict(zip(names, samples, strict=True)))
    return None if kind is bandits.Empirical else kind(**record["arguments"], names=names)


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
