"""What `jaxbandit compare` simulates, and what each bandit gains over the best A/B test."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit import theory
from jaxbandit._core.errors import InputError
from jaxbandit._protocol.bandit import noise_scale
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._studies.observed.arms import Observed
from jaxbandit._studies.regret import RegretResult, simulate
from jaxbandit.bandits import Bandit, Bernoulli
from jaxbandit.cli._catalogue import defaults_for, parse_policy
from jaxbandit.policies import ETC, Floored, Policy, Thompson, Uniform, suited_to

_TEST_SIZES = 5
_TAIL = 0.025


class Gain(NamedTuple):
    """A policy's lead in reward over the best A/B test.

    One more run would gain from `low` to `high`, with the chance `coverage`, and would lose with
    the chance `worse`. `wrong` is how often the policy settles on an arm that is not the best.
    """

    name: str
    expected: float
    low: float
    high: float
    coverage: float
    worse: float
    wrong: float


class Contest(NamedTuple):
    """`tests` has the pulls that each A/B test gives an arm before it decides, by the test's name.

    `powered` is the size of the test that has the usual power, or None if the best arms tie.
    """

    result: RegretResult
    tests: dict[str, int]
    rivals: dict[str, Policy]
    powered: int | None

    @classmethod
    def run(
        cls,
        observed: Observed,
        truth: str,
        horizon: int | None,
        runs: int,
        seed: int = 0,
        feedback: Feedback | None = None,
        specs: Sequence[str] = (),
        sizes: Sequence[int] = (),
        floor: float = 0.0,
    ) -> "Contest":
        """Without `specs` or `sizes`, the policies and the tests are those that suit the arms."""
        bandit, horizon = observed.under(truth, horizon), horizon or int(observed.sizes.sum())
        sizes = sorted(sizes) or _round_sizes(bandit, horizon, feedback)
        named = {f"A/B test, ETC(m={m})": m for m in sizes}
        powered = _powered_size(observed.bandit)
        if powered is not None and powered * bandit.n_arms <= horizon:
            named[f"powered A/B test, ETC(m={powered})"] = powered
        tests = {name: _ab_test(m, bandit, horizon, feedback) for name, m in named.items()}
        asked = [parse_policy(spec, defaults_for(bandit)) for spec in specs]
        chosen: list[Policy] = asked or list(suited_to(bandit).values())
        chosen = [Floored(each, floor) if floor else each for each in chosen]  # type: ignore[arg-type]
        rivals = {repr(each): each for each in chosen}
        policies = {"even split, Uniform()": Uniform(), **tests, **rivals}
        batch, delay, chances = feedback or Feedback(1, 0)
        lag = delay if chances is None else chances
        result = simulate(bandit, policies, horizon, runs, seed, batch=batch, delay=lag)
        return cls(result, {name: test.m for name, test in tests.items()}, rivals, powered)

    def table(self) -> pd.DataFrame:
        """An exact value replaces the runs' own, as it counts rare failures that they missed."""
        table = self.result.summary()
        simulated, regret = table.exact.isna(), table.exact.fillna(table.regret)
        return table.assign(
            regret=regret,
            margin=(table.high - table.regret).where(simulated, 0),
            total_reward=table.total_reward + table.regret - regret,
            note=table.note.where(simulated, ""),
        )

    @property
    def best_test(self) -> str:
        return str(self.table().regret[list(self.tests)].idxmin())

    @property
    def best_rival(self) -> str:
        return str(self.table().regret[list(self.rivals)].idxmin())

    @property
    def thompson(self) -> str | None:
        return next((name for name in self.rivals if self.kind(name) == Thompson.__name__), None)

    def kind(self, name: str) -> str:
        """The class of a policy, whatever its floor."""
        policy = self.rivals.get(name)
        return (
            type(policy.policy).__name__ if isinstance(policy, Floored) else name.partition("(")[0]
        )

    def floor(self, name: str) -> float:
        policy = self.rivals[name]
        return policy.floor if isinstance(policy, Floored) else 0.0

    def gain(self, name: str) -> Gain:
        table, test, finals = self.table(), self.best_test, self.result.final_regret
        gains = np.sort((finals.sel(policy=test) - finals.sel(policy=name)).values)
        # A further run is as likely to fall in any one of the gaps between these as in another.
        rank = max(int(_TAIL * (len(gains) + 1)), 1)
        return Gain(
            name,
            float(table.regret[test] - table.regret[name]),
            float(gains[rank - 1]),
            float(gains[-rank]),
            min(1 - 2 * rank / (len(gains) + 1), 1 - 2 * _TAIL),
            float(np.mean(gains < -1e-9 * np.abs(gains).max())),
            1 - float(table.best_arm_rate[name]),
        )


def _ab_test(m: int, bandit: Bandit, horizon: int, feedback: Feedback | None) -> ETC:
    """Like the bandits, it uses all that has arrived, and waits for no straggler."""
    ETC(m).check_study(bandit, horizon)
    if feedback is None:
        return ETC(m)
    each = math.ceil(_decision_time(m * bandit.n_arms, feedback) / bandit.n_arms)
    return ETC(min(each, max(horizon // bandit.n_arms, 1)), wait=False)


def _decision_time(pulls: int, feedback: Feedback) -> int:
    """The first update that can bring news of the last of these pulls."""
    batch, delay, chances = feedback
    least_lag = 0 if chances is None else int(np.flatnonzero(chances)[0])
    return (math.ceil(pulls / batch) + least_lag) * batch + delay


def _arrived(time: int, feedback: Feedback) -> float:
    """The number of rewards to expect by then."""
    batch, delay, chances = feedback
    batches = (time - delay) // batch
    if chances is None:
        return batches * batch
    return batch * float(chances @ np.maximum(batches - np.arange(len(chances)), 0))


def _round_sizes(bandit: Bandit, horizon: int, feedback: Feedback | None) -> list[int]:
    """Round sizes about the best one, so that the A/B test is not set up to lose."""
    n_arms, feedback = bandit.n_arms, feedback or Feedback(1, 0)
    most = max(horizon // n_arms, 1)
    ladder = [m for power in range(13) for digit in (1, 2, 5) if (m := digit * 10**power) <= most]
    # Sizes that decide at the same update are the same test.
    by_time = {_decision_time(m * n_arms, feedback): m for m in ladder}
    if len(by_time) <= _TEST_SIZES:
        return list(by_time.values())
    sigma = float(np.sqrt(np.mean(bandit.stds**2))) or noise_scale(bandit)
    gaps = bandit.gaps - bandit.gaps.min()

    def regret(time: int) -> float:
        """A normal approximation is enough to find the neighbourhood."""
        known = int(np.clip(_arrived(time, feedback) // n_arms, 1, most))
        waiting = max(min(time, horizon) - known * n_arms, 0)
        left = max(horizon - waiting, known * n_arms)
        return theory.etc_regret(-gaps, known, left, sigma) + waiting * gaps.mean()

    best = np.argmin([regret(time) for time in by_time])
    first = int(np.clip(best - _TEST_SIZES // 2, 0, len(by_time) - _TEST_SIZES))
    return list(by_time.values())[first : first + _TEST_SIZES]


def _powered_size(bandit: Bandit) -> int | None:
    try:
        stds = None if isinstance(bandit, Bernoulli) else bandit.stds
        return theory.fixed_sample_size(bandit.means, stds)
    except InputError:  # the leading arms tie
        return None
