"""One step of a bandit's protocol, and the drivers that loop over it.

Internal, but for `rollout` and `Rollout`, which `jaxbandit` itself exports.
"""

from jaxbandit.step._drivers import DRIVERS, Play, begin, step_cost
from jaxbandit.step._edition import policy_edition
from jaxbandit.step._faults import choice_fault, reward_fault
from jaxbandit.step._feedback import Feedback
from jaxbandit.step._metrics import Dynamic, OwnCurves, Totals
from jaxbandit.step._noise import Streams, streams_of
from jaxbandit.step._player import state_size
from jaxbandit.step._rollout import Rollout, rollout
from jaxbandit.step._schedule import STRETCH, Span, written
from jaxbandit.step._step import Game, Rules

__all__ = [
    "DRIVERS",
    "STRETCH",
    "Dynamic",
    "Feedback",
    "Game",
    "OwnCurves",
    "Play",
    "Rollout",
    "Rules",
    "Span",
    "Streams",
    "Totals",
    "begin",
    "choice_fault",
    "policy_edition",
    "reward_fault",
    "rollout",
    "state_size",
    "step_cost",
    "streams_of",
    "written",
]
