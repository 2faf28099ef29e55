"""One look of one run. The simulation and the analysis of a real experiment both use it."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import Pytree, static, with_fields
from jaxbandit._core.types import Operand
from jaxbandit._core.users_code import holds_users_code
from jaxbandit._engine.compiling import digest_of_trace, in_any_run, on_host
from jaxbandit._families.best_chance import chances_of_best
from jaxbandit.experiments._design import Design, Look
from jaxbandit.experiments._evidence import Evidence, Outcomes


class Decision(NamedTuple):
    """`shares` are those for going on. They are NaN if a user's method gave nonsense."""

    look: Look
    shares: Array
    winner: Array
    stops: Array


class Rules(Pytree):
    """A design that knows its arms. `reach` is its intervals' constant times √(planned size)."""

    design: Design
    reach: Operand
    are_coins: bool = static()

    @classmethod
    def of(cls, design: Design, constant: float, are_coins: bool) -> "Rules":
        reach = constant * math.sqrt(design.size)
        if not holds_users_code(design):  # so that all looks share a compilation
            design = with_fields(design, looks=(), calibration=None)
        return cls(design, reach, are_coins)

    @property
    def control(self) -> Operand:
        return self.design.control

    def trace_code(self, n_arms: int) -> str:
        if not holds_users_code(self.design):
            return ""
        with on_host():
            arguments = Evidence.blank(n_arms), np.ones(n_arms, bool), np.int64(1)
            return digest_of_trace(Rules.decide, self, *arguments)

    def decide(self, evidence: Evidence, is_in: Array, number: Array) -> Decision:
        design, outcomes, n_arms = self.design, evidence.outcomes, len(is_in)
        is_in, chances = self._survivors(outcomes, is_in)
        lifts = evidence.lifts(self.control, self.reach, self.are_coins)
        look = Look(number, outcomes.sizes, outcomes.means, is_in, chances, *lifts)
        weights = checks.returned("weights", design.weights(look), (n_arms,), "one for each arm")
        winner = checks.returned("winner", design.winner(look), (), "one arm, or -1")
        stops = checks.returned("stops", design.stops(look), (), "True or False")
        are_valid = ((weights >= 0) & (weights < jnp.inf) | ~is_in).all()
        is_an_arm = (winner >= -1) & (winner < n_arms) & (winner % 1 == 0)
        shares = jnp.where(are_valid & is_an_arm, self.limited(weights, is_in), jnp.nan)
        return Decision(look, shares, winner.astype(int), stops.astype(bool))

    def limited(self, weights: Array, is_in: Array) -> Array:
        """Shares in proportion to `weights`, but for the floor and the control's own share."""
        floor, share = self.design.floor, self.design.control_share
        kept = 0.0 if share is None else share
        is_free, weights = is_in & ~self._is_held(len(is_in)), jnp.maximum(weights * 1.0, 1e-300)

        def scaled(is_low: Array) -> Array:
            rest = jnp.where(is_free & ~is_low, weights, 0)
            room = 1 - kept - floor * is_low.sum()
            return jnp.where(is_low, floor, jnp.where(is_free, rest / rest.sum() * room, 0))

        def too_low(is_low: Array) -> Array:
            return is_free & (scaled(is_low) < floor)

        is_low = lax.while_loop(
            lambda is_low: in_any_run(too_low(is_low).any()),
            lambda is_low: is_low | too_low(is_low),
            jnp.zeros_like(is_free),
        )
        return jnp.where(is_in & ~is_free, jnp.where(is_free.any(), kept, 1), scaled(is_low))

    def _is_held(self, n_arms: int) -> Array:
        return (jnp.arange(n_arms) == self.control) & (self.design.control_share is not None)

    def _survivors(self, outcomes: Outcomes, is_in: Array) -> tuple[Array, Array]:
        """The arms that stay in, and the chance that each is the best of them."""
        posterior, drop = outcomes.posterior(self.are_coins), self.design.drop
        if drop is None:
            return is_in, chances_of_best(posterior, is_in)

        def pruned(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            chances = chances_of_best(posterior, is_in := state[0])
            is_weak = chances < jnp.minimum(drop, chances.max() * (1 - 1e-6))  # a leader stays
            leaving = is_in & is_weak & ~self._is_held(len(is_in))
            return is_in & ~leaving, chances, leaving.any()

        first = is_in, jnp.zeros(len(is_in)), jnp.array(True)
        return lax.while_loop(lambda state: in_any_run(state[2]), pruned, first)[:2]


def design_fault(design: Design, n_arms: int, number: int) -> InputError:
    return InputError(
        f"At look {number:,}, {type(design).__name__} gave weights that are negative, infinite or "
        f"NaN, or a winner that is no whole number from -1 to {n_arms - 1}: mend it. An arm that "
        "has not met the control has a lift of NaN."
    )
