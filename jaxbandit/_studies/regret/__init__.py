"""The regret study."""

from jaxbandit._studies.regret.games.result import GameResult
from jaxbandit._studies.regret.known import unseen_regret
from jaxbandit._studies.regret.restoring import restored_bandit, restored_policy
from jaxbandit._studies.regret.result import RegretResult
from jaxbandit._studies.regret.rollouts import Rollout, rollout
from jaxbandit._studies.regret.simulating import REGRET_NAMES, simulate
from jaxbandit._studies.regret.stepping import replay

__all__ = [
    "REGRET_NAMES",
    "GameResult",
    "RegretResult",
    "Rollout",
    "replay",
    "restored_bandit",
    "restored_policy",
    "rollout",
    "simulate",
    "unseen_regret",
]
