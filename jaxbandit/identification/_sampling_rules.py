"""The rules that reach a fixed confidence in few pulls: top-two, Track-and-Stop and LUCB."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxbandit._core import checks
from jaxbandit._core.errors import InputTypeError
from jaxbandit._core.parameters import static
from jaxbandit._core.users_code import overrides
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.streams import Stream
from jaxbandit._families import FAMILIES, Given
from jaxbandit.bandits import Bandit
from jaxbandit.identification._evidence import Estimates, Meeting
from jaxbandit.identification._fixed_confidence import FixedConfidence
from jaxbandit.identification._procedure import Goal, Procedure, highest
from jaxbandit.policies import Stats, argmax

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
        checks.choice("leader", self.leader, ("empirical", "thompson"))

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


class _Plan(NamedTuple):
    """Each arm's weight over that of the `leader`, which is −1 if they must be started afresh."""

    ratios: Array
    leader: Array


class TrackAndStop(FixedConfidence):
    """Pulls argmax t wₐ − Nₐ, where w are the optimal weights of the means seen so far.

    An arm with Nₐ ≤ √t − K/2 goes first, and before that one of the arms that share the best mean.
    As δ falls, its pulls come down to the lower bound: see `theory.characteristic_time`. The
    weights take one Newton step at each pull, which costs no more pulls than solving for them.

    >>> TrackAndStop(delta=0.1, family="gaussian", sigma=2.0)
    TrackAndStop(delta=0.1, family='gaussian', sigma=2.0, stopping='mixture')
    """

    def init_extra(self, stats: Stats) -> _Plan:
        """The weights so far: `stats.extra.ratios` has each arm's over the leader's."""
        return _Plan(jnp.ones_like(stats.counts), jnp.int32(-1))

    def sample(self, stats: Stats, key: Array) -> tuple[Array, _Plan]:
        """The arm, and the weights after their step."""
        leader, arms = argmax(stats.means, key), Estimates.of(stats)
        best, is_rival = arms.at(leader), arm_numbers(arms.means) != leader
        gaps = jnp.where(is_rival, best.means - arms.means + self.epsilon, jnp.inf)
        least = gaps.min()
        ratios = unfused(
            jnp.where(leader == stats.extra.leader, stats.extra.ratios, _first_ratios(gaps, least))
        )
        meeting = self._meeting(
            best._replace(weights=jnp.ones_like(least)), arms._replace(weights=ratios)
        )
        ratios = newton_step(ratios, meeting, is_rival)

        is_starved = stats.counts.min() <= jnp.sqrt(stats.t) - stats.n_arms / 2
        pulls_per_weight = jnp.where(is_starved, 0, stats.t / ratios.sum())
        arm = argmax(pulls_per_weight * ratios - stats.counts, key)
        return jnp.where(least > 0, arm, leader), _Plan(ratios, jnp.where(least > 0, leader, -1))


def _first_ratios(gaps: Array, least: Array) -> Array:
    """Exact for Gaussian arms whose gaps are all equal."""
    closeness = (least / gaps) ** 2
    ratios = unfused(closeness / (2 - closeness))
    return ratios / jnp.sqrt((ratios**2).sum())


def newton_step(ratios: Array, meeting: Meeting, is_rival: Array) -> Array:
    """Towards p + xq equal for all the rivals, and Σ p/q = 1, where p and q are the divergences."""
    per_q = 1 / meeting.second
    quotient = meeting.first * per_q
    height = quotient + ratios  # (p + xq)/q
    slope = height * meeting.bend * per_q / (1 + ratios)  # of p/q in x
    above, below = (jnp.where(is_rival, x, 0) for x in (slope * height - quotient, slope * per_q))
    above, below, per_q, quotient = unfused((above, below, per_q, quotient))
    moved = (1 + above.sum()) / below.sum() * per_q - quotient
    moved = jnp.where(jnp.abs(moved) < jnp.inf, jnp.clip(moved, ratios / 4, 2 * ratios), ratios)
    return unfused(jnp.where(is_rival, jnp.clip(moved, 1e-15, 1e15), 1))


class LUCB(FixedConfidence):
    """Pulls the lowest lower end among the `top` best means, then the highest upper end outside.

    Arm a's interval is {q: Nₐ d(mₐ, q) ≤ β}, and it stops once those two ends overlap by at most
    ε. **The mixture threshold has no proof for these intervals**, and the result says so. Take
    `stopping="kaufmann-koolen"` for one that has.

    >>> LUCB(delta=0.1, top=2).goal.top
    2
    """

    top: int = static(default=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("top", checks.integer)

    @property
    def goal(self) -> Goal:
        """The `top` best arms, to within `epsilon`."""
        return Goal(self.top, self.epsilon)

    def init_extra(self, stats: Stats) -> Array:
        """The second arm of a pair while it waits for its pull, and otherwise −1."""
        return jnp.int32(-1)

    def sample(self, stats: Stats, key: Array) -> tuple[Array, Array]:
        """The next arm of the pair, and the one that then waits."""
        inside, outside = (argmax(ends, key) for ends in self._ends(stats, key))
        is_new = stats.extra < 0
        return jnp.where(is_new, inside, stats.extra), jnp.where(is_new, outside, -1)

    def stop(self, stats: Stats, key: Array) -> Array:
        """Whether the intervals have parted, between two pairs of pulls."""
        inside, outside = self._ends(stats, key)
        overlap = inside.max() + outside.max() - self._mirror
        return (stats.extra < 0) & (overlap <= self.epsilon)

    def _ends(self, stats: Stats, key: Array) -> tuple[Array, Array]:
        """The lower ends inside the top, mirrored, and the upper ends outside. Others are −∞."""
        inside, counts = highest(stats.means, self.goal.top, key), stats.counts
        level = self.required_evidence(stats, counts, counts) / counts
        means = jnp.where(inside, self._mirror - stats.means, stats.means)
        ends = unfused(FAMILIES[self.family].upper(means, level, Given(self.sigma)))
        return jnp.where(inside, ends, -jnp.inf), jnp.where(inside, -jnp.inf, ends)

    @property
    def _mirror(self) -> int:
        """x ↦ `_mirror` − x keeps the family, and turns lower ends into upper ones."""
        return int(self.family == "bernoulli")

    def _prepared(self, n_arms: int, cap: int, bandit: Bandit | None) -> Self:
        if "evidence" in (own := overrides(self)) and not {"sample", "stop"} & set(own):
            raise InputTypeError(
                f"{type(self).__name__} overrides evidence, which would be ignored: LUCB compares "
                "intervals. Override required_evidence, sample or stop."
            )
        return super()._prepared(n_arms, cap, bandit)

    def _guarantee(self, bandit: Bandit | None) -> str:
        return "unproved" if self.stopping == "mixture" else super()._guarantee(bandit)

    def _scratch(self, n_arms: int) -> int:
        return Procedure._scratch(self, n_arms)
