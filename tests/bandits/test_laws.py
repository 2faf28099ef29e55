import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxbandit._engine.compiling import pinned_settings
from jaxbandit._engine.runner.job import Chunk
from jaxbandit.bandits import (
    Bandit,
    Bernoulli,
    Beta,
    Empirical,
    Exponential,
    Gaussian,
    Poisson,
    StudentT,
    Uniform,
)


@jax.jit
def _draws(sampler, arms):
    noise = sampler.noise(Chunk(np.uint64(0), 0, len(arms)).streams(), jnp.array(0))
    return jax.vmap(sampler.reward)(noise, arms)


def draws(bandit, arm, dtype):
    with pinned_settings():
        return np.asarray(_draws(bandit._game(np.dtype(dtype)), np.full(100_000, arm, "i4")), float)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_each_arm_has_its_law(dtype):
    assert stats.kstest(draws(Gaussian([0, 5], 2), 1, dtype), stats.norm(5, 2).cdf).pvalue > 1e-4
    coins = Bernoulli([0, 0.3, 1])
    assert (draws(coins, 0, dtype).max(), draws(coins, 2, dtype).min()) == (0, 1)
    assert stats.binomtest(int(draws(coins, 1, dtype).sum()), 100_000, 0.3).pvalue > 1e-4
    values, counts = np.unique(
        draws(Empirical([[9], [1, 2, 3], [7]]), 1, dtype), return_counts=True
    )
    assert values.tolist() == [1, 2, 3]
    assert stats.chisquare(counts).pvalue > 1e-4


def test_a_very_rare_reward_gets_64_bits():
    bandit = Bernoulli([1e-8, 1e-12])
    assert bandit.traits.float32_steps < 10
    np.testing.assert_allclose(bandit._game(np.float64).thresholds / 2**63, bandit.means, 1e-7)


def test_equal_observations_give_no_gap():
    assert not Empirical([[0.1] * 3, [0.1] * 10]).gaps.any()
    assert not Empirical([[0.1, 0.2, 0.3], [0.3, 0.2, 0.1]]).gaps.any()


def test_a_bandit_is_not_changed_from_outside():
    means = np.array([0.5, 0.1])
    bandit = Gaussian(means)
    means[0] = 9
    assert bandit.means[0] == 0.5
    with pytest.raises(ValueError, match="read-only"):
        bandit.means[0] = 9


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Gaussian([]), "at least one"),
        (lambda: Gaussian([[1, 2]]), "flat list"),
        (lambda: Gaussian([0, np.nan]), r"means\[1\] must be finite"),
        (lambda: Gaussian([0], sigma=-1), "sigma"),
        (lambda: Gaussian([1e200]), "overflow"),
        (lambda: Gaussian([0, 1], names=["a"]), "one for each"),
        (lambda: Gaussian([0, 1], names=["a", "a"]), "its own name"),
        (lambda: Bernoulli([0.5, 1.2]), r"means\[1\] must be in \[0, 1\], got 1.2"),
        (lambda: Bernoulli(["many"]), "numbers only"),
        (lambda: Empirical({"a": [1], "b": []}), r"samples\['b'\]"),
        (lambda: Empirical([[1, np.inf]]), "finite"),
        (lambda: Empirical([]), "empty"),
    ],
)
def test_bad_arguments_are_refused(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


@pytest.mark.parametrize(
    ("bandit", "law"),
    [
        (Gaussian([0, 1], [1, 3]), stats.norm(1, 3)),
        (Exponential([1, 1e-9]), stats.expon(scale=1e-9)),
        (Exponential([1, 1e9]), stats.expon(scale=1e9)),
        (Uniform([0, -1], [1, 3]), stats.uniform(-1, 4)),
        (Uniform([0, 1e6], [1, 1e6 + 1]), stats.uniform(1e6, 1)),
        (Beta([1, 0.05], 3), stats.beta(0.05, 3)),
        (Beta([1, 2e8], 1e8), stats.beta(2e8, 1e8)),
        (StudentT([0, 1], 1.1, 2), stats.t(1.1, 1, 2)),
        (StudentT([0, 1], 1e9), stats.t(1e9, 1)),
        (Poisson([1, 0.01]), stats.poisson(0.01)),
        (Poisson([1, 9.9]), stats.poisson(9.9)),
        (Poisson([1, 30]), stats.poisson(30)),
        (Poisson([1, 1e8]), stats.poisson(1e8)),
    ],
    ids=lambda each: repr(each) if isinstance(each, Bandit) else "",
)
@pytest.mark.thorough(unless=r"Poisson|Beta|Student")
def test_further_laws_at_small_and_large_parameters(bandit, law):
    rewards = draws(bandit, 1, "f8" if bandit.traits.float32_steps < 1000 else "f4")
    levels = law.cdf(rewards)
    if isinstance(bandit, Poisson):
        levels -= np.random.default_rng(0).random(len(rewards)) * (levels - law.cdf(rewards - 1))
    assert stats.kstest(levels, "uniform").pvalue > 1e-4
    assert (bandit.means[1], bandit.stds[1]) == pytest.approx((law.mean(), law.std()))
