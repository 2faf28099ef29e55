"""How a result records its bandit and its policies, and gets them back."""

from typing import Any

import numpy as np
import xarray as xr

from jaxbandit import bandits
from jaxbandit.bandits import Bandit, Empirical
from jaxbandit.policies import Policy
from jaxbandit.policies._policy import built_in_policies


def bandit_record(bandit: Bandit) -> dict[str, Any]:
    """For the `parameters` attribute. Observations can be many, so they go in `bandit_fields`."""
    arguments = {} if isinstance(bandit, Empirical) else bandit._arguments()
    return {"type": type(bandit).__name__, "arguments": arguments}


def bandit_fields(bandit: Bandit) -> dict[str, Any]:
    fields: dict[str, Any] = {"arm_mean": ("arm", np.array(bandit.means))}
    if isinstance(bandit, Empirical):
        fields["samples"] = "observation", np.concatenate(bandit.samples)
        fields["sample_size"] = "arm", [len(sample) for sample in bandit.samples]
    return fields


def restored_bandit(record: dict[str, Any], data: xr.Dataset) -> Bandit:
    names = data["arm"].values.tolist()
    if record["type"] == "Empirical":
        samples = np.split(data["samples"].values, data["sample_size"].values.cumsum()[:-1])
        return Empirical(dict(zip(names, samples, strict=True)))
    kinds = {name: getattr(bandits, name) for name in bandits.__all__ if name[0].isupper()}
    return kinds[record["type"]](**record["arguments"], names=names)


def restored_policy(record: dict[str, Any]) -> Policy | None:
    """None for a user's own policy: a file holds no code."""
    if "module" in record:
        return None
    return built_in_policies()[record["type"]](**record["arguments"])
