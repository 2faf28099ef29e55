"""Pull until every label is right, with a given confidence."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import ndtri
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.parameters import static
from jaxbandit._core.users_code import jit_if_ours
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._assumptions import (
    against_equal_means,
    against_sigma,
    hidden_direction,
    pilot_pulls,
    sigma_bound,
)
from jaxbandit.clustering._fit import (
    START_SWEEPS,
    Model,
    Pool,
    certain,
    leads,
    memberships,
    one_hot,
    spectral_start,
)
from jaxbandit.clustering._procedure import MAX_BUDGET, Procedure, Status, best, when

_SURVEY, _TRIAL, _ELIMINATION, _PILOT = range(4)
# Shares of delta: for the anchors, for a false alarm of each of three checks, and for the labels.
_ANCHORS, _ALARM, _LABELS = 0.01, 0.01 / 3, 0.98
_SIGMA = 0.08  # taken from the labels' share, if sigma is estimated
_DEFAULT_PULLS_PER_ARM = 10_000
_LATE = 40  # rounds of elimination, after which the anchors' own means serve as centres


class _State(NamedTuple):
    phase: Array
    attempt: Array  # at finding anchors, and then the round of elimination
    level: Array  # the pulls of an arm that has always been active
    wanted: Array
    left: Array  # of the budget
    pool: Pool  # in units of sigma
    scores: Array
    centers: Array
    anchors: Array  # (K,) arms
    evidence: Array  # (K, n), against each label of each arm: infinite once it is dropped
    stream: Stream
    sigma: Array  # if it is to be estimated, 0 until then


class Certified(Procedure):
    """Stop once all the labels are right with probability 1 − `delta`. The separation is unknown.

    First it certifies K anchor arms to be of distinct groups. Then each arm is pulled until fresh
    comparisons with the anchors have ruled out all its labels but one. The guarantee needs exactly
    K groups, equal means within each, and Gaussian noise of at most `sigma` in every direction.

    Without `sigma`, or with "auto", it first pulls each arm twice or more, and uses an upper limit.
    That keeps the guarantee for even noise. Where the repeats show a noisier direction or arm, it
    raises the limit to match, but the guarantee is then not proved.

    Only a run whose `status` is `OK` is certified. It is not if the run would exceed `budget` (by
    default 10,000 pulls an arm), or if the data contradict `sigma` or the equal means. With `even`,
    settled arms are pulled like the others, which shows what adaptivity saves.

    >>> Certified(n_groups=3, delta=0.01)
    Certified(n_groups=3, delta=0.01, sigma=None, budget=None, even=False)
    """

    n_groups: int = static()
    delta: float
    sigma: float | None = None
    budget: int | None = None
    even: bool = False

    def __post_init__(self) -> None:
        self._require("n_groups", checks.integer, 2)
        self._require("delta", checks.fraction)
        self._require("delta", checks.real, 1e-30, 1)
        if isinstance(given := vars(self)["sigma"], str) and given == "auto":  # TOML has no None
            object.__setattr__(self, "sigma", None)
        if self.sigma is not None:
            self._require("sigma", checks.positive)
        self._require("even", checks.flag)
        if self.budget is not None:
            self._require("budget", checks.integer, 1, MAX_BUDGET)

    def init(self, n_arms: int, dim: int, key: Array) -> _State:
        is_known = self.sigma is not None
        pulls = 1 if is_known else pilot_pulls(n_arms, dim)
        self._check_sizes(n_arms, pulls_per_arm=1 if is_known else 2 * pulls)
        default = min(_DEFAULT_PULLS_PER_ARM * n_arms, 2**30)
        return _State(
            phase=jnp.int32(_SURVEY if is_known else _PILOT),
            attempt=jnp.int32(1),
            level=jnp.full((), 1 if is_known else 2 * pulls, int),
            wanted=jnp.full(n_arms, pulls, int),
            left=jnp.asarray(default if self.budget is None else self.budget, int),
            pool=Pool.empty(n_arms, dim),
            scores=jnp.zeros((self.n_groups, n_arms)),
            centers=jnp.zeros((self.n_groups, dim)),
            anchors=jnp.arange(self.n_groups, dtype=jnp.int32),
            evidence=jnp.zeros((self.n_groups, n_arms)),
            stream=Stream.from_key(key),
            sigma=jnp.zeros(()),
        )

    def request(self, state: _State) -> Array:
        return state.wanted

    @jax.jit
    def update(self, state: _State, sums: ArrayLike, squares: ArrayLike) -> _State:
        dtype = state.scores.dtype
        sums, squares = jnp.asarray(sums, dtype), jnp.asarray(squares, dtype)
        if self.sigma is not None:
            return self._updated(
                state._replace(sigma=jnp.asarray(self.sigma, dtype)), sums, squares
            )

        def calibrated(state: _State) -> _State:
            both = state.pool.absorb(state.wanted, sums, squares)
            sigma = sigma_bound(state.pool, both, jnp.asarray(_SIGMA * self.delta))
            return state._replace(pool=state.pool.in_units_of(sigma), sigma=sigma)

        def piloted(state: _State) -> _State:
            pool = state.pool.absorb(state.wanted, sums, squares)
            left = state.left - state.wanted.sum()
            return state._replace(phase=jnp.int32(_SURVEY), pool=pool, left=left)

        is_pilot = state.phase == _PILOT
        state = when(~is_pilot & (state.sigma == 0), calibrated, state)
        state = when(~is_pilot, lambda state: self._updated(state, sums, squares), state)
        return when(is_pilot, piloted, state)

    def _updated(self, state: _State, sums: Array, squares: Array) -> _State:
        dtype = state.scores.dtype
        sums, squares = sums / state.sigma, squares / state.sigma**2
        pool = state.pool.absorb(state.wanted, sums, squares)
        fresh = sums / jnp.maximum(state.wanted, 1).astype(dtype)[:, None]
        surveyed, tried = state.phase == _SURVEY, state.phase == _TRIAL
        passed = tried & self._anchors_differ(state, fresh)
        eliminating = passed | (state.phase == _ELIMINATION)
        pinned = _pinned(state.anchors, jnp.zeros_like(state.evidence))
        evidence = jnp.where(state.phase == _ELIMINATION, self._weighed(state, fresh), -pinned)
        evidence = jnp.where(eliminating, evidence, 0)

        stream = state.stream.at(state.attempt)
        scores = when(
            surveyed, lambda _: spectral_start(pool.means, self.n_groups, stream), state.scores
        )
        # A dropped label stays dropped in the fit, which also holds the anchors in their groups.
        barred = _barred(evidence)
        model = Model.of(pool, scores)
        scores = model.swept(scores, jnp.where(surveyed, START_SWEEPS, 2), barred)
        attempt = jnp.where(passed, 1, state.attempt + ~surveyed)
        # If one arm stands for two groups, their fresh means are the same and the trial fails.
        anchors = jnp.where(surveyed, leads(scores).argmax(axis=1).astype(jnp.int32), state.anchors)
        late = eliminating & (attempt > _LATE)
        centers = jnp.where(
            late, model.points[anchors], model.centers(memberships(scores + barred))
        )
        phase = jnp.where(eliminating, _ELIMINATION, jnp.where(surveyed, _TRIAL, _SURVEY))
        left = state.left - state.wanted.sum()
        state = state._replace(phase=phase.astype(jnp.int32), attempt=attempt, left=left, pool=pool)
        return self._planned(
            state._replace(scores=scores, centers=centers, anchors=anchors, evidence=evidence)
        )

    def done(self, state: _State) -> Array:
        return ~state.wanted.any()

    def labels(self, state: _State) -> Array:
        return best(state.scores + _barred(state.evidence))

    @jit_if_ours
    def status(self, state: _State) -> Array:
        threshold, pool = -jnp.log(_ALARM * self.delta), state.pool
        members = one_hot(self.labels(state), self.n_groups, state.scores)
        finished = (state.phase == _ELIMINATION) & ~_active(state.evidence).any()
        homeless = jnp.isinf(state.evidence).all(axis=0).any()
        variation = jnp.maximum(against_equal_means(pool, members), hidden_direction(pool, members))
        unequal = finished & (homeless | ~(variation < threshold))
        # Too much noise also looks like unequal means. All the repeats then tell which it is.
        noisy = ~(against_sigma(pool.within) < threshold)
        noisy |= unequal & (against_sigma(pool.scatter) > threshold)
        verdicts = Status.NOISIER_THAN_SIGMA, Status.UNEQUAL_MEANS, Status.CAPPED
        return jnp.select([noisy, unequal, ~finished], [each.value for each in verdicts])

    @property
    def _risk(self) -> float:
        return self.delta

    def _anchors_differ(self, state: _State, fresh: Array) -> Array:
        """Two anchors of one group give a standard normal, along a direction fitted earlier."""
        directions = state.centers[:, None] - state.centers[None]
        means, pulls = fresh[state.anchors], state.wanted[state.anchors[0]]
        gaps = (directions * (means[:, None] - means[None])).sum(axis=2)
        level = _ANCHORS * self.delta / (state.attempt * (state.attempt + 1.0))
        needed = -ndtri(level) * jnp.sqrt(2 * (directions**2).sum(axis=2) / pulls)
        return ((gaps > needed) | jnp.eye(self.n_groups, dtype=bool)).all()

    def _weighed(self, state: _State, fresh: Array) -> Array:
        """Add (⟨w, X − Y⟩ − ‖w‖²/2)/(1/m + 1/M), where w leads from the label to its best rival.

        X is the arm's fresh mean, of m pulls, and Y the anchor's, of M. For the true label the
        exponential of the sum is a martingale, whatever the quality of the fit.
        """
        n_groups, centers, dtype = self.n_groups, state.centers, fresh.dtype
        leader = best(state.scores)
        is_leader = one_hot(leader, n_groups, fresh) > 0
        second = best(jnp.where(is_leader, -jnp.inf, state.scores))
        rivals = jnp.where(is_leader, second[None], leader[None])
        own = jnp.arange(n_groups)[:, None]
        heights = centers @ (fresh - fresh[state.anchors[0]][None]).T
        at_anchors = heights[:, state.anchors]
        along = jnp.take_along_axis(heights, rivals, axis=0) - heights
        along -= at_anchors[rivals, own] - at_anchors[own, own]
        lengths = ((centers[:, None] - centers[None]) ** 2).sum(axis=2)[rivals, own]
        pulls = jnp.maximum(state.wanted, 1).astype(dtype)
        step = (along - lengths / 2) / (1 / pulls[None] + 1 / pulls[state.anchors][:, None])
        evidence = state.evidence + jnp.where(_active(state.evidence)[None], step, 0)
        share = _LABELS - _SIGMA * (self.sigma is None)
        threshold = jnp.log(len(fresh) / (share * self.delta))
        return jnp.where(evidence >= threshold, jnp.inf, evidence)

    def _planned(self, state: _State) -> _State:
        """With the next request, which is empty if the run is over or cannot afford it."""
        n_arms, level, active = len(state.wanted), state.level, _active(state.evidence)
        pulled = active | self.even
        phases = [state.phase == _SURVEY, state.phase == _TRIAL]
        step = jnp.select(phases, [(level + 1) // 2, 0], (level + 7) // 8)
        of_anchors = jnp.select(
            phases,
            [step, 2 * level * (n_arms / self.n_groups) ** 0.5],
            step * jnp.sqrt(jnp.maximum(pulled.sum() / self.n_groups, 1)),
        )
        wanted = jnp.where(pulled, step, 0)
        wanted = wanted.at[state.anchors].set(jnp.ceil(of_anchors).astype(int))
        going = active.any() & (wanted.sum() <= state.left)
        return state._replace(level=level + step, wanted=jnp.where(going, wanted, 0))


def _active(evidence: Array) -> Array:
    return (evidence < jnp.inf).sum(axis=0) > 1


def _barred(evidence: Array) -> Array:
    """−∞ for each dropped label, unless the arm has lost them all."""
    alive = evidence < jnp.inf
    return certain((alive | ~alive.any(axis=0, keepdims=True)).astype(evidence.dtype))


def _pinned(anchors: Array, zeros: Array) -> Array:
    """−∞ for each label of an anchor but its own."""
    return zeros.at[:, anchors].set(certain(jnp.eye(len(anchors), dtype=zeros.dtype)))
