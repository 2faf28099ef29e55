"""One step of a bandit's protocol, and the drivers that loop over it.

Internal, but for `rollout` and `Rollout`, which `jaxbandit` itself exports.
"""

from jaxbandit.step import _player as player
from jaxbandit.step import _stopping as stopping
from jaxbandit.step._compacting import compacted, conclusions, statuses, unrecorded
from jaxbandit.step._drivers import DRIVERS, Play, begin, workload
from jaxbandit.step._edition import policy_edition, procedure_edition
from jaxbandit.step._faults import choice_fault, reward_fault
from jaxbandit.step._feedback import Feedback
from jaxbandit.step._metrics import Dynamic, OwnCurves, Totals
from jaxbandit.step._noise import Noise, Streams, noise_at, streams_of
from jaxbandit.step._player import as_traced, plays_alone, state_size
from jaxbandit.step._rollout import Rollout, rollout
from jaxbandit.step._schedule import STRETCH, Span, first_runs, marked, written
from jaxbandit.step._shuffle import arm_order, shuffled
from jaxbandit.step._step import Carry, Game, Rules, first_run, seeded, step

__all__ = [
    "DRIVERS",
    "STRETCH",
    "Carry",
    "Dynamic",
    "Feedback",
    "Game",
    "Noise",
    "OwnCurves",
    "Play",
    "Rollout",
    "Rules",
    "Span",
    "Streams",
    "Totals",
    "arm_order",
    "as_traced",
    "begin",
    "choice_fault",
    "compacted",
    "conclusions",
    "first_run",
    "first_runs",
    "marked",
    "noise_at",
    "player",
    "plays_alone",
    "policy_edition",
    "procedure_edition",
    "reward_fault",
    "rollout",
    "seeded",
    "shuffled",
    "state_size",
    "statuses",
    "step",
    "stopping",
    "streams_of",
    "unrecorded",
    "workload",
    "written",
]
