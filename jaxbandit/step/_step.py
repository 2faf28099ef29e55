"""The protocol, for one run. Every driver loops over `step`, and none knows what is in it.

A part that a study does not use is None, and so is absent from its trace.
"""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._types import Operand, PolicyState, PyTree
from jaxbandit.bandits._internal import World, moves, shows
from jaxbandit.batching import as_dtypes_of
from jaxbandit.montecarlo import apart
from jaxbandit.policies import Policy
from jaxbandit.policies._internal import (
    AnyPolicy,
    ContextualPolicy,
    is_plain,
    seeing,
    totals_in_float64,
)
from jaxbandit.step import _player, _stopping
from jaxbandit.step._feedback import Feedback, Mail, empty_mail, exchange
from jaxbandit.step._metrics import OwnCurves, Reading, Tally, Totals
from jaxbandit.step._noise import Noise, Streams
from jaxbandit.step._stopping import Ending

_WORLD_CHANNEL, _SEED_CHANNEL = 1, 3  # of the policy's stream, whose own draws are on channel 0


class Game(NamedTuple):
    """What fixes the shapes of a step. `dtype` is that of the rewards and of their statistics.

    `room` is for the pulls that await delivery, and 0 if feedback is instant. If runs can `stop`,
    the policy is a `Stopper` and the horizon is its cap. `context` is the shape of the contexts.
    """

    n_arms: int
    dtype: np.dtype
    room: int = 0
    keeps_latest: bool = False
    curves: OwnCurves | None = None
    stops: bool = False
    context: tuple[int, ...] | None = None

    def blank_view(self, policy: AnyPolicy) -> Policy:
        """The policy in a context of zeros, which serves to find the shapes of its state."""
        return seeing(policy, None if self.context is None else jnp.zeros(self.context, self.dtype))


class Rules(NamedTuple):
    """What stays the same throughout a run. `world` is a `World` of any kind, and `policy` is an
    `AnyPolicy` or a `Stopper`. The step asks which, in ways that a type checker cannot follow.
    """

    world: Any
    policy: Any
    horizon: Operand
    feedback: Feedback | None = None


class Carry(NamedTuple):
    """What a step changes. There is no `tally` where the policy's own statistics serve as one."""

    state: PolicyState
    tally: Tally | None
    world: PyTree = None
    mail: Mail | None = None
    curves: OwnCurves | None = None
    ending: Ending | None = None

    @property
    def reading(self) -> Reading:
        assert self.tally is not None
        return Reading(self.tally, self.curves.of(self.state) if self.curves else None)

    @property
    def totals(self) -> Totals:
        return Totals(*totals_in_float64(self.state)) if self.tally is None else self.reading.totals


class Pull(NamedTuple):
    """`means` are the arms' at this step, if they change."""

    arm: Array
    reward: Array
    means: Array | None
    context: Array | None


def first_world(world: World, streams: Streams) -> PyTree:
    return world.init(streams.policy.at(0, _WORLD_CHANNEL)) if moves(world) else None


def first_carry(game: Game, rules: Rules, world: PyTree = None, *, own_tally: bool) -> Carry:
    """`world` is its first state, which can differ between runs."""
    policy: Any = game.blank_view(rules.policy)
    feedback, changing = rules.feedback, moves(rules.world) or shows(rules.world)
    tally = Tally.zero(game.n_arms, game.dtype, changing, game.keeps_latest)
    if game.stops:
        state, ending = _stopping.first_state(policy, game.n_arms, rules.horizon, game.dtype)
        return Carry(state, tally if own_tally else None, world, ending=ending)
    state = _player.first_state(policy, game.n_arms, rules.horizon, game.dtype, bool(feedback))
    mail = feedback and empty_mail(
        feedback, _player.blank_report(policy, state, game.dtype), game.room
    )
    is_usual = is_plain(policy) and not (feedback or changing or game.keeps_latest or game.curves)
    return Carry(state, None if is_usual and not own_tally else tally, world, mail, game.curves)


def seeded(policy: AnyPolicy, state: PolicyState, streams: Streams) -> PolicyState:
    """A run's own first state."""
    if not isinstance(policy, ContextualPolicy):
        return state
    key = streams.policy.at(0, _SEED_CHANNEL).keys()
    return as_dtypes_of(state, policy.seeded(state, key))


def first_run(game: Game, rules: Rules, streams: Streams) -> Carry:
    carry = first_carry(game, rules, first_world(rules.world, streams), own_tally=True)
    return carry._replace(state=seeded(rules.policy, carry.state, streams))


def outcome(policy: _stopping.Stopper, carry: Carry) -> PyTree:
    """All that a study reads of a carry. What does not reach it is never computed."""
    if carry.ending is None:
        return carry.totals
    return carry.totals, carry.ending.status, _stopping.answer(policy, carry.state, carry.ending)


def step(game: Game, rules: Rules, carry: Carry, t: Array, noise: Noise) -> tuple[Carry, Pull]:
    """Pull number `t`, from 0. The driver folds the carry's sums at least every 64 steps."""
    feedback, (state, tally, world, mail, _, ending) = rules.feedback, carry
    scene = rules.world.scene(noise.world) if shows(rules.world) else None
    context = scene and scene.context
    policy: Any = seeing(rules.policy, context)

    if ending:
        state, ending, arm = _stopping.choose(policy, state, ending, t, noise.policy.keys())
    else:
        arm = _player.choose(policy, state, None if feedback else t, noise, game.n_arms)
    arm = apart(arm)

    if scene:
        means, reward = scene.means, rules.world.paid(scene, noise.world, arm)
    elif moves(rules.world):
        means = rules.world.expected(world, t.astype(int))
        world, reward = rules.world.pull(world, t.astype(int), arm, noise.world)
    else:
        means, reward = None, rules.world.reward(noise.world, arm)
    reward = apart(jnp.asarray(reward, game.dtype))

    if ending:
        state, ending = _stopping.learn(policy, state, ending, arm, reward)
        arm, reward = _stopping.counted(ending, arm, reward)
    elif feedback and mail:
        state, ticket = _player.pulled(policy, state, arm)
        deliver = functools.partial(_player.deliver, policy)
        mail, state = exchange(feedback, mail, t, (ticket, reward), noise.delay, deliver, state)
    else:
        state = _player.learn(policy, state, t, arm, reward)

    tally = tally and tally.plus(arm, reward, means)
    return Carry(state, tally, world, mail, carry.curves, ending), Pull(arm, reward, means, context)
