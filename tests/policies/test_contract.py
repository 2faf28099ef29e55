import dataclasses
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit._core.parameters import exported
from jaxbandit.policies import ETC, UCB, UCB1, AnytimeUCB, IndexPolicy
from tests.policies.table import CASES, cases, every_case, every_policy, first_departure
from tests.support import agrees

# Their weights depend on the order of the pulls, and not only on each arm's own history.
PATH_DEPENDENT = tuple(
    getattr(jb.policies, name)
    for name in (
        "GradientBandit",
        "Exp3",
        "Exp3IX",
        "Exp3S",
        "TsallisINF",
        "DiscountedUCB",
        "DiscountedThompson",
    )
)
MEANS = [0.6, 0.5, 0.2]
KEYS = jax.random.split(jax.random.key(0), 4000)


def after(policy, n_arms, pulls):
    state = policy.init(n_arms, 100)
    for arm, reward in pulls:
        state = policy.update(state, arm, reward)
    return state


def shares(policy, state, n_arms):
    arms = jax.vmap(policy.select, (None, 0))(state, KEYS)
    return np.bincount(arms, minlength=n_arms) / len(KEYS)


def test_the_table_has_every_policy():
    assert {type(case.policy) for case in CASES.values()} == set(
        exported(jb.policies, jb.policies.Policy).values()
    )


@cases(lambda name, case: case.allowed)
@pytest.mark.thorough(unless=r"^[A-Za-z0-9]+$|KLUCB-gaussian")
def test_the_kernel_follows_the_rule_step_by_step(case):
    pulls = jb.replay(case.bandit, case.policy, horizon=400, run=3)
    assert first_departure(case.allowed, pulls.arm, pulls.reward, 3) is None


@every_policy
@pytest.mark.thorough(unless=r"^(UCB1|ETC|Thompson|Exp3|SlidingWindowUCB)$")
def test_a_users_own_scan_follows_the_rule_under_strict_settings(case):
    payouts = np.random.default_rng(0).binomial(1, MEANS, (200, 3)).astype(np.float32)

    def play(policy, horizon):
        def step(state, inputs):
            arm = policy.select(state, inputs[0])
            return policy.update(state, arm, inputs[1][arm]), (arm, inputs[1][arm])

        return jax.lax.scan(step, policy.init(3, horizon), (KEYS[:200], payouts))[1]

    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        arms, rewards = jax.jit(play)(case.policy, 200)
    assert set(arms.tolist()) <= {0, 1, 2}
    if case.allowed:
        assert first_departure(case.allowed, np.asarray(arms), np.asarray(rewards), 3) is None


def test_the_step_by_step_check_sees_a_wrong_constant():
    pulls = jb.replay(jb.bandits.Bernoulli(MEANS), UCB1(sigma=0.51), horizon=400)
    assert first_departure(CASES["UCB1"].allowed, pulls.arm, pulls.reward, 3) is not None


@cases(lambda name, case: "-" not in name and not isinstance(case.policy, PATH_DEPENDENT))
@pytest.mark.thorough(unless=r"^(UCB1|Greedy|Thompson|IMED|EpsilonGreedy|Softmax)$")
def test_arms_with_the_same_history_are_chosen_equally_often(case):
    state = after(case.policy, 2, [(0, 1.0), (1, 0.0), (0, 0.0), (1, 1.0)] * 2)
    assert agrees(shares(case.policy, state, 2), 0.5, np.sqrt(0.25 / len(KEYS)))


@cases(lambda name, case: "-" not in name and case.allowed)
@pytest.mark.thorough(unless=r"^(UCB1|IMED|Greedy|Thompson-gaussian)$")
def test_an_unpulled_arm_goes_first(case):
    assert case.policy.select(after(case.policy, 3, [(0, 1.0), (1, 1.0)]), KEYS[0]) == 2


@every_case
def test_a_policy_is_an_immutable_pytree_that_pickles(case):
    leaves, structure = jax.tree.flatten(case.policy)
    assert jax.tree.unflatten(structure, leaves) == case.policy
    if getattr(case.policy, "optimizer", None) is None:  # optax's closures need cloudpickle
        assert pickle.loads(pickle.dumps(case.policy)) == case.policy
    jax.tree.unflatten(structure, [object()] * len(leaves))  # placeholders are not validated
    with pytest.raises(dataclasses.FrozenInstanceError):
        case.policy.sigma = 2.0


@pytest.mark.parametrize(
    ("arm", "reward", "named"),
    [
        (2, 1.0, "arm"),
        (-1, 1.0, "arm"),
        (0.5, 1.0, "arm"),
        (0, np.nan, "reward"),
        (0, np.inf, "reward"),
    ],
)
def test_a_bad_live_pull_is_refused(arm, reward, named):
    with pytest.raises(ValueError, match=named):
        UCB1().update(UCB1().init(2, 100), arm, reward)


@pytest.mark.parametrize(
    ("build", "named"),
    [
        (lambda: ETC(0), "m must"),
        (lambda: ETC(2.5), "m must"),
        (lambda: ETC.tuned(0.0, 100), "gap"),
        (lambda: UCB(delta=1.5), "delta"),
        (lambda: UCB1(sigma=-1), "sigma"),
        (lambda: AnytimeUCB(sigma=float("nan")), "sigma"),
        (lambda: UCB1(sigma="1"), "sigma"),
        (lambda: jb.policies.KLUCB("bernouli"), "Did you mean 'bernoulli'"),
        (lambda: jb.policies.Thompson(sigma=2), "would be ignored"),
        (lambda: jb.policies.Thompson(prior=(0, 1)), "prior"),
        (lambda: jb.policies.EpsilonGreedy(1.5), "epsilon"),
        (lambda: jb.policies.Exp3(0), "gamma"),
        (lambda: jb.policies.GradientBandit(0.1), "learning_rate="),
    ],
)
def test_bad_parameters_are_refused(build, named):
    with pytest.raises((ValueError, TypeError), match=named):
        build()


def test_parameters_can_be_traced():
    state = after(UCB1(), 2, [(0, 1.0), (1, 0.0)])
    indices = jax.vmap(lambda sigma: UCB1(sigma).index(state))(jnp.array([1.0, 2.0]))
    np.testing.assert_allclose(indices[:, 1], np.sqrt(2 * np.log(2)) * np.array([1, 2]), 1e-6)


def test_etc_tuned():
    assert ETC.tuned(0.5, 1000, sigma=0.5).m == 61  # ⌈8 log 2000⌉
    assert ETC.tuned(0.01, 1000).m == 500


def test_a_tiny_delta_and_a_huge_horizon_keep_their_size():
    state = UCB().update(UCB().init(1, 10**12), 0, 0.0)
    assert UCB().index(state)[0] == pytest.approx(np.sqrt(4 * np.log(1e12)), 1e-6)
    assert UCB(delta=1e-60).index(state)[0] == pytest.approx(np.sqrt(2 * np.log(1e60)), 1e-6)


def test_unpulled_arms_go_first_in_random_order_whatever_the_index():
    class Stubborn(IndexPolicy):
        def index(self, stats):
            return jnp.where(stats.counts > 0, jnp.inf, jnp.nan)

    found = shares(Stubborn(), after(Stubborn(), 4, [(1, 1.0)]), 4)
    assert found[1] == 0
    assert agrees(found[[0, 2, 3]], 1 / 3, np.sqrt(2 / 9 / len(KEYS)))


def test_live_float32_statistics_stay_right_past_two_to_the_24():
    policy, steps = UCB1(), 2**24 + 1000
    pull = lambda _, state: policy.update(state, 0, 0.1)  # noqa: E731
    state = jax.lax.fori_loop(0, steps, pull, policy.init(1, steps))
    assert (state.t, state.counts[0]) == (steps, steps)
    assert state.means[0] == pytest.approx(0.1, 1e-6)


def test_suited_policies_scale_with_the_noise():
    clicks = jb.policies.suited_to(jb.bandits.Bernoulli([0.01, 0.005]))
    yields = jb.policies.suited_to(jb.bandits.Gaussian([9000, 8000], sigma=1500))
    assert (clicks["Thompson"].family, yields["Thompson"].sigma) == ("bernoulli", 1500)
    assert (clicks["UCB1"].sigma, yields["UCB1"].sigma) == (0.0995, 1500)
