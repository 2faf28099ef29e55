"""Top-two sampling: a leader, or the arm that is hardest to tell from it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.identification._fixed_confidence import FixedConfidence
from jaxbandit.montecarlo import Stream
from jaxbandit.policies import Stats, argmax
from jaxbandit.policies._internal import FAMILIES, Given

_COIN = 2**31  # an address in the step's key that neither ties nor posterior draws reach


class _Turns(NamedTuple):
    """What each pair (leader, challenger) owes its challenger, shape (K, K), and the last pair."""

    owed: Array
    leader: Array
    challenger: Array


class TopTwo(FixedConfidence):
    """Pulls a leader l half of the time, and otherwise its challenger.

    With `leader="empirical"`, l has the best mean and the challenger is argmin Z(l, a) + log Nₐ
    (EB-TCI). With ε > 0 the logarithm is left out, and each pair takes turns in place of a coin
    (EB-TCε). With `"thompson"`, l is the best of a posterior draw and the challenger is
    argmin Z(l, a) (T3C).

    >>> TopTwo(delta=0.1, leader="thompson").leader
    'thompson'
    """

    leader: str = "empirical"

    def __post_init__(self) -> None:
        super().__post_init__()
        _checks.choice("leader", self.leader, ("empirical", "thompson"))

    def init_extra(self, stats: Stats) -> _Turns | None:
        """For EB-TCε, whose turn it is in each pair."""
        if self._is_exact or self.leader == "thompson":
            return None
        return _Turns(jnp.zeros((stats.n_arms,) * 2, jnp.float32), jnp.int32(0), jnp.int32(0))

    def sample(self, stats: Stats, key: Array) -> Array | tuple[Array, _Turns]:
        """The leader or the challenger."""
        stream, scores = Stream.of(key), stats.means
        if self.leader == "thompson":
            scores = FAMILIES[self.family].draw(stats, stream, Given(self.sigma))
        leader = argmax(scores, key)
        cost = self.evidence(stats, leader)
        if self.leader == "empirical" and self._is_exact:
            cost += jnp.log(stats.counts)  # or a best arm that starts badly would starve
        challenger = argmax(-cost, key)
        if isinstance(turns := stats.extra, _Turns):
            is_due = turns.owed[leader, challenger] + 0.5 >= 0
            return jnp.where(is_due, challenger, leader), _Turns(turns.owed, leader, challenger)
        return jnp.where(stream.cheap_bits(jnp.uint32(_COIN)) & 1 == 1, leader, challenger)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _Turns | None:
        """Each choice owes the challenger half a pull."""
        if not isinstance(turns := stats.extra, _Turns):
            return turns
        change = jnp.where(arm == turns.challenger, jnp.float32(-0.5), jnp.float32(0.5))
        return turns._replace(owed=turns.owed.at[turns.leader, turns.challenger].add(change))
