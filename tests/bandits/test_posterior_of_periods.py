"""The posterior of a table's periods takes noise for noise, and drift for drift."""

import jax
import numpy as np
import pandas as pd
import pytest

import jaxbandit as jb
from jaxbandit._engine.runner.job import Chunk
from jaxbandit._protocol.bandit import instances_of
from tests.support import agrees, standard_error


def posterior(rng, rates, shown):
    day, arm = np.indices(rates.shape).reshape(2, -1)
    won = rng.binomial(shown, rates).ravel()
    frame = pd.DataFrame({"day": day, "arm": arm, "won": won, "n": shown})
    columns = {"arm": "arm", "successes": "won", "trials": "n", "period": "day"}
    return jb.bandits.from_table(frame, **columns, truth="posterior"), won.reshape(
        rates.shape
    ) / shown


def draws(bandit):
    with jax.enable_x64():
        return instances_of(bandit, Chunk(np.uint64(1), 0, 256), np.dtype("f8")).segments


def test_noise_is_not_replayed_as_drift():
    bandit, observed = posterior(np.random.default_rng(0), np.full((30, 3), 0.03), 120)
    assert draws(bandit).std(axis=0).mean() < observed.std(axis=0).mean() / 2
    assert bandit.segment_means.std(axis=0).max() < observed.std(axis=0).min() / 4


def test_its_intervals_hold_gaps_that_swing_as_its_prior_has_it():
    rng, inside = np.random.default_rng(0), []
    for _ in range(150):
        swing = rng.integers(2) * min(abs(0.02 * rng.standard_cauchy()), 0.1)  # an error is 0.02
        parts = rng.normal(0, 0.03, (30, 1)), rng.normal(0, 0.02, 3), rng.normal(0, swing, (30, 3))
        rates = np.clip(0.4 + sum(parts), 0, 1)
        drawn, gaps = draws(posterior(rng, rates, 600)[0]), rates[:, 0] - rates[:, 1]
        low, high = np.quantile(drawn[:, 0] - drawn[:, 1], [0.1, 0.9], axis=-1)
        inside.append(np.mean((low <= gaps) & (gaps <= high)))
    assert agrees(np.mean(inside), 0.8, standard_error(inside), z=3)


def test_each_run_meets_its_own_means_whether_it_steps_or_leaps(tmp_path):
    bandit, _ = posterior(np.random.default_rng(0), np.linspace([0.2, 0.6], [0.7, 0.3], 4), 50)
    results = [
        jb.simulate(bandit, jb.policies.Uniform(), 300, 256, seed=1, method=method)
        for method in ("step", "leap")
    ]
    expected = 50 * np.ptp(draws(bandit)[:3], axis=1).sum(axis=0)
    for result in results:
        assert result.final_regret.values[0] == pytest.approx(expected)
    results[0].save(tmp_path / "r.nc")
    assert jb.load(tmp_path / "r.nc").summary().equals(results[0].summary())
    assert jb.rollout(bandit, jb.policies.Uniform(), 300, jax.random.key(0)).regret[-1] > 0
