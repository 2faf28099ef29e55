"""Policies that are made from another."""

import copy
from typing import Self

from jaxbandit._errors import InputTypeError
from jaxbandit.bandits import Bandit
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._index import RandomIndexPolicy
from jaxbandit.policies._scoring import ScoringPolicy, keeps


class Wrapper(RandomIndexPolicy):
    """It keeps the checks of the index policy that it wraps."""

    policy: ScoringPolicy

    def __post_init__(self) -> None:
        if not (
            isinstance(self.policy, ScoringPolicy) and keeps(self.policy, ScoringPolicy, "select")
        ):
            raise InputTypeError(
                f"{type(self).__name__} needs a policy that chooses by its index, such as UCB1(), "
                f"got {self.policy!r}"
            )

    @property
    def unpulled_go_first(self) -> bool:
        return False  # the wrapper's index sees to it

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        self.policy.check_study(bandit, horizon)

    def _facing(self, bandit: Bandit, horizon: int) -> Self:
        faced = copy.copy(self)
        vars(faced)["policy"] = self.policy._facing(bandit, horizon)
        return faced

    @property
    def _knows_the_arms(self) -> bool:
        return self.policy._knows_the_arms

    @property
    def _assumption(self) -> Assumption:
        return self.policy._assumption
