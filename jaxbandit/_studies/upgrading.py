"""A study's result from its stored dataset, which an earlier release may have written."""

import json

import numpy as np
import xarray as xr

from jaxbandit._results import Result, series_of
from jaxbandit._studies.logs.replay import ORDERS
from jaxbandit._studies.logs.result import ReplayResult
from jaxbandit._studies.regret import (
    REGRET_NAMES,
    GameResult,
    RegretResult,
    restored_bandit,
    restored_policy,
    unseen_regret,
)
from jaxbandit.classification import ClassificationResult
from jaxbandit.clustering import ClusteringResult
from jaxbandit.experiments import ExperimentResult
from jaxbandit.holdout import HoldoutResult
from jaxbandit.identification import IdentificationResult

KINDS: dict[str, type[Result]] = {
    "classification": ClassificationResult,
    "clustering": ClusteringResult,
    "experiments": ExperimentResult,
    "game": GameResult,
    "holdout": HoldoutResult,
    "identification": IdentificationResult,
    "regret": RegretResult,
    "replay": ReplayResult,
}


def result_from(data: xr.Dataset) -> Result:
    return KINDS[data.attrs["study"]](upgrade(data))


def upgrade(data: xr.Dataset) -> xr.Dataset:
    """With each field that is newer than the file. No other code allows for older files."""
    data, study = data.copy(), data.attrs["study"]
    for dim in series_of(data):
        _fill(data, dim, device=data.attrs["backend"])
        if study not in ("classification", "experiments"):
            _fill(data, dim, scale_used=np.nan, scale_from_data=False)
    if study == "regret":
        _upgrade_regret(data)
    if study == "clustering":
        _fill(data, "procedure", lower_bound=np.nan)
    if study == "replay":
        _fill(data, "policy", design_effect=1.0, effective_groups=np.inf)
    if study == "replay" and not json.loads(data.attrs["parameters"])["shuffle"]:
        _fill_table(data, "shuffled_reward", "order", np.arange(ORDERS))
    return data


def _upgrade_regret(data: xr.Dataset) -> None:
    record = json.loads(data.attrs["parameters"])
    if "bandit_kind" not in data.attrs:
        by_class = {"Piecewise": "piecewise", "Markov": "markov"}.get(record["bandit"]["type"])
        by_label = next(
            kind for kind, name in REGRET_NAMES.items() if name == data.regret.long_name
        )
        data.attrs["bandit_kind"] = (
            by_label if "module" in record["bandit"] else by_class or by_label
        )
    _fill(data, "policy", why_stepped="", driver=np.where(data.method == "leap", "leaps", "blocks"))
    if data.attrs["bandit_kind"] == "prior":
        _fill_table(data, "ranked_pulls", "arm_rank", 1 + np.arange(data.sizes["arm"]))
    if "run_regret" in data and "run_pulls" not in data:
        _fill_runs(data)
    if "unseen_regret" not in data:
        bandit, unseen = restored_bandit(record["bandit"], data), []
        for name in data["policy"].values:
            policy, own = restored_policy(record["policies"][name]), data.sel(policy=name)
            unseen.append(0.0 if bandit is None else unseen_regret(bandit, policy, own))
        data["unseen_regret"] = "policy", unseen


def _fill_runs(data: xr.Dataset) -> None:
    """With NaN, for what `keep_runs` did not yet keep."""
    names = {name for name in data if f"{name}_se" in data} - {"realised_regret"}
    names |= {"arm_mean"} if data.attrs["bandit_kind"] == "prior" else set()
    for name in sorted(map(str, names)):
        if f"run_{name}" not in data:
            blank = xr.full_like(data[name], np.nan).drop_attrs().expand_dims(run=data["run"])
            data[f"run_{name}"] = blank.transpose("policy", "run", ..., missing_dims="ignore")


def _fill(data: xr.Dataset, dim: str, **values: object) -> None:
    for name, value in values.items():
        if name not in data:
            data[name] = dim, np.full(data.sizes[dim], value)


def _fill_table(data: xr.Dataset, name: str, dim: str, labels: np.ndarray) -> None:
    """With NaN, for figures that were never measured."""
    if name not in data:
        data[name] = ("policy", dim), np.full((data.sizes["policy"], len(labels)), np.nan)
        data.coords[dim] = labels
