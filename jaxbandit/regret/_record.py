"""How a result records its bandit and its policies, and gets them back. A file holds no code."""

from typing import Any

import xarray as xr

from jaxbandit import bandits
from jaxbandit.bandits import Bandit
from jaxbandit.policies import Policy
from jaxbandit.policies._internal import built_in_policies


def bandit_record(bandit: Bandit) -> dict[str, Any]:
    return {"type": type(bandit).__name__, "arguments": bandit._arguments()}


def restored_bandit(record: dict[str, Any], data: xr.Dataset) -> Bandit | None:
    kind = getattr(bandits, record["type"]) if record["type"] in bandits.__all__ else None
    if not isinstance(kind, type) or not issubclass(kind, Bandit) or _holds_code(record):
        return None
    return kind._restored(record["arguments"], data)


def restored_policy(record: dict[str, Any]) -> Policy | None:
    if _holds_code(record):
        return None
    return built_in_policies()[record["type"]](**record["arguments"])


def _holds_code(record: dict[str, Any]) -> bool:
    return "module" in record or any(isinstance(x, dict) for x in record["arguments"].values())
