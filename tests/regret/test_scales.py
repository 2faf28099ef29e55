"""A scale that is left out comes from the bandit, and one that is given is obeyed."""

import jax
import numpy as np
import pandas as pd
import pytest

import jaxbandit as jb
from jaxbandit import policies as p
from jaxbandit.bandits import Bernoulli, Gaussian
from jaxbandit.contextual import Disjoint, LinUCB, Log

NOISY = Gaussian([1.0, 0.0], 2.9)


def study(bandit, policies):
    return jb.simulate(bandit, policies, 300, 64, times=[])


@pytest.mark.filterwarnings("ignore:.*sigma far from")
def test_a_result_has_the_scale_that_was_used():
    policies = [p.UCB(), p.UCB(sigma=2.9), p.UCB(delta=0.1, sigma=1), p.Uniform()]
    result = study(NOISY, policies)
    np.testing.assert_array_equal(result.scale_used, [2.9, 2.9, 1, np.nan])
    assert result.scale_from_data.values.tolist() == [True, False, False, False]
    np.testing.assert_array_equal(result.final_regret[0], result.final_regret[1])
    assert result.summary().index.tolist() == [repr(policy) for policy in policies]
    assert "scale_used" in result.summary()


@pytest.mark.parametrize("bandit", [Bernoulli([0.1, 0.05]), Gaussian([10.0, 0.0])])
def test_the_textbooks_scale_stays_on_zero_to_one_and_on_unit_noise(bandit):
    result = study(bandit, p.UCB())
    assert result.scale_used.item() == 1
    assert "scale_used" not in result.summary()


def test_a_sweep_over_the_noise_has_one_name_for_a_policy():
    swept = jb.sweep(lambda sigma: study(Gaussian([1.0, 0.0], sigma), p.UCB()), {"sigma": [2, 3]})
    assert swept.data.scale_used.values.ravel().tolist() == [2, 3]


def test_a_loaded_result_replays_with_its_scale(tmp_path):
    (result := study(NOISY, {"ucb": p.UCB()})).save(tmp_path / "r.nc")
    pd.testing.assert_frame_equal(
        jb.load(tmp_path / "r.nc").replay("ucb", 3), result.replay("ucb", 3)
    )


def test_replay_takes_the_scale_from_the_log():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"arm": rng.integers(2, size=2000), "r": rng.normal(0, 50, 2000)})
    used = Log(frame, "arm", "r", uniform=True).replay(p.UCB(), runs=4).scale_used.item()
    assert used == pytest.approx(frame.groupby("arm").r.std(ddof=0).max())


@pytest.mark.parametrize("unit", [1e-37, 1e39])
def test_thompson_leaps_over_batches_in_any_unit(unit):
    def regret(unit):
        bandit, policy = Gaussian([0.2 * unit, 0], unit), p.Thompson("gaussian")
        result = jb.simulate(bandit, policy, 10**4, 64, times=[], batch=1000, method="leap")
        return result.summary().regret.item() / unit

    assert regret(unit) == pytest.approx(regret(2.0), rel=0.01)


def test_a_users_own_preparation_runs_once():
    class Percent(p.UCB1):
        c: float = 50.0

        def __post_init__(self):
            super().__post_init__()
            object.__setattr__(self, "c", self.c / 100)

    assert study(NOISY, {"own": Percent()}).parameters["policies"]["own"]["arguments"]["c"] == 0.5


def test_a_scale_that_is_left_out_has_a_gradient_too():
    def chance(policy):
        state = policy.update(policy.update(policy.init(2, 10), 0, 1.0), 1, 0.0)
        return policy.probabilities(state)[0]

    assert jax.grad(chance)(p.Softmax()).temperature == pytest.approx(-np.e / (1 + np.e) ** 2)


@pytest.mark.parametrize(("size", "is_textbook"), [(1, True), (20, False)])
def test_on_unit_noise_a_model_keeps_the_textbooks_scale_unless_the_means_are_large(
    size, is_textbook
):
    world = Disjoint(size * np.array([[1, 0.25], [1, -0.25]]), sigma=1.0, intercept=True)
    assert (study(world, LinUCB()).scale_used.item() == 1) == is_textbook
