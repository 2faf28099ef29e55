"""A user's policy can declare all that a built-in one does, and is told of a shortcut it loses."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit import policies as p
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._studies.regret.methods import job_for, why_stepped
from jaxbandit._studies.regret.recording import Curves
from jaxbandit._studies.regret.study import Study
from tests.support import agrees

COINS = jb.bandits.Bernoulli([0.6, 0.4])


class Relayed(p.UCB1):
    def update(self, state, arm, reward):
        return super().update(state, arm, reward)


class Bolder(p.UCB1):
    def index(self, stats):
        return stats.means + 1 / stats.counts


class Renamed(p.UCB1):
    pass


class Counting(p.Thompson):
    def init_extra(self, stats):
        return stats.t


class Reordered(p.ETC):
    def index(self, stats):
        return super().index(stats)


class Promised(p.UCB1):
    shortcuts = p.Shortcuts(statistics_only=True)

    def note(self, stats, arm):
        return stats.t


class Even(p.IndexPolicy):
    unpulled_go_first = False
    shortcuts = p.Shortcuts(rounds=math.inf)

    def index(self, stats):
        return -stats.counts - stats.pending


class Lottery(p.RandomIndexPolicy):
    """Pulls arm 1 one time in four."""

    unpulled_go_first = False
    shortcuts = p.Shortcuts(statistics_only=True, chances=lambda stats: jnp.array([0.75, 0.25]))

    def index(self, stats, key):
        return jnp.array([jax.random.uniform(key), 0.25])


BATCHES = {"feedback": Feedback(10**5, 0)}


@pytest.mark.parametrize(
    ("policy", "setting", "method", "why"),
    [
        (Renamed(), {}, "leap", ""),
        (Promised(), {}, "leap", ""),
        (Even(), {}, "leap", ""),
        (Relayed(), {}, "step", "it overrides update"),
        (Relayed(), BATCHES, "step", "it overrides update"),
        (Bolder(), {}, "step", "its own index is not marked @monotone"),
        (Reordered(10), {}, "step", "it overrides index"),
        (Counting(), BATCHES, "step", "it overrides init_extra"),
        (Counting(), {}, "step", "it overrides init_extra"),
        (p.UCB1(), {"record": Curves.checked("optimal_rate")}, "step", "record= needs every pull"),
        (p.UCBV(), {}, "step", ""),
        (Relayed(), {"horizon": 1000}, "step", ""),
    ],
    ids=str,
)
def test_a_lost_shortcut_has_a_reason(policy, setting, method, why):
    job = job_for(policy, Study.checked(COINS, [policy], 10**7, [])._replace(**setting), "auto")
    assert (job.method, why_stepped(job, "auto")) == (method, why)


def test_the_result_shows_the_reason(tmp_path):
    jb.simulate(COINS, {"<mine>": Relayed()}, 50_000, 2, times=[]).save(tmp_path / "a.nc")
    result = jb.load(tmp_path / "a.nc")
    assert repr(result).endswith("<mine> was stepped, and did not leap, as it overrides update.")
    assert "&lt;mine&gt; was stepped" in result._repr_html_()


def test_declared_chances_leap_with_their_law():
    result = jb.simulate(COINS, Lottery(), 10**6, 64, times=[], batch=10**5)
    assert result.method.item() == "leap"
    assert agrees(result.regret.item(), 0.2 * 0.25 * 10**6, result.regret_se.item())


def test_a_users_scale_and_assumption_are_those_of_a_built_in_policy():
    class Mine(p.IndexPolicy):
        sigma: float = jb.scale(default=1.0)

        def index(self, stats):
            return stats.means + self.sigma * jnp.sqrt(2 * jnp.log(stats.t) / stats.counts)

    bandit = jb.bandits.Gaussian([50, 0], 100)
    result = jb.simulate(bandit, {"mine": Mine(), "built in": p.UCB1()}, 100, 8)
    np.testing.assert_array_equal(*result.final_regret)
    assert result.scale_used.values.tolist() == [100, 100]
    with pytest.warns(jb.JaxbanditWarning, match="sigma far from"):
        jb.simulate(bandit, Mine(1.0), 100, 8)
    with pytest.raises(jb.InputError, match="unit"):
        jb.scale(default=1.0, unit="metres")


def test_a_repr_leaves_out_a_keyword_only_field_at_its_default():
    class Mine(p.UCB1):
        bias: float = dataclasses.field(default=0.0, kw_only=True)

    assert (repr(Mine()), repr(Mine(bias=1.0))) == ("Mine(sigma=1.0)", "Mine(sigma=1.0, bias=1.0)")


def test_late_feedback_on_a_state_that_is_not_stats_names_the_fix():
    class Boxed(p.UCB1):
        def init(self, n_arms, horizon):
            return (super().init(n_arms, horizon),)

    with pytest.raises(jb.InputTypeError, match="keep your own state in `extra`"):
        jb.simulate(COINS, Boxed(), 10, 2, delay=1)
