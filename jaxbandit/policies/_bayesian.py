"""Policies that go by a posterior of each arm's mean."""

import functools
import math
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import scale, static
from jaxbandit._core.users_code import overrides
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import gamma
from jaxbandit._families import Given
from jaxbandit._families.best_chance import LEAST_SHAPE, chances_of_best
from jaxbandit._protocol.index import IndexPolicy, RandomIndexPolicy, Shortcuts
from jaxbandit._protocol.policy import Assumption
from jaxbandit._protocol.stats import Stats, blank_stats
from jaxbandit.policies._divergence import FamilyPolicy

_LEAST_FOR_CHANCES = 0.01  # of a prior's shape


class BayesianPolicy(FamilyPolicy):
    prior: tuple[float, float] | None = None

    _uses_likelihood: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prior is not None:
            self._require("prior", self._checked_prior)

    def _checked_prior(self, name: str, prior: object) -> tuple[float, float]:
        values = checks.vector(name, prior)
        if len(values) != 2:
            raise InputError(f"prior must be a pair of numbers, got {prior!r}")
        first = checks.real if self.family == "gaussian" else checks.positive
        return first("prior[0]", values[0]), checks.positive("prior[1]", values[1])

    @property
    def _given(self) -> Given:
        return Given(self.sigma, self.prior)


class Thompson(BayesianPolicy, RandomIndexPolicy):
    """Draw each arm's mean from its posterior, and pull the arm with the largest draw.

    Assumes rewards of its `family`: "bernoulli" (0 or 1), "gaussian" (with `sigma`), "poisson" or
    "exponential".

    | family | `prior` | by default |
    |---|---|---|
    | bernoulli | (a, b) of a beta law | (1, 1) |
    | gaussian | (mean, deviation) of a normal law | flat |
    | poisson | (shape, rate) of a gamma law for the mean | Jeffreys's, (1/2, 0) |
    | exponential | (shape, rate) of a gamma law for 1/mean | Jeffreys's, (0, 0) |

    The last three defaults are no probability laws, so with them each arm is first pulled once.
    Thompson, *On the likelihood that one unknown probability exceeds another in view of the
    evidence of two samples* (1933).

    >>> Thompson(prior=(1, 50))
    Thompson(family='bernoulli', prior=(1.0, 50.0))
    """

    @property
    def unpulled_go_first(self) -> bool:
        return self.prior is None and not self._family.proper

    @jax.jit
    def index(self, stats: Stats, key: Array) -> Array:
        return self._family.draw(stats, Stream.of(key), self._given)

    def probabilities(self, state: Stats) -> Array:
        """The chance that `select` returns each arm, shape (K,): its chance of being the best.

        It is ∫ fₐ Π F_b over the other arms b, by quadrature, and is right to about 1e-5.

        >>> policy = Thompson()
        >>> state = policy.update(policy.init(2, 100), 0, 1.0)
        >>> round(float(policy.probabilities(state)[0]), 4)
        0.6667
        """
        if "index" in overrides(self):
            raise InputTypeError(
                f"{type(self).__name__} overrides index, so it needs probabilities of its own"
            )
        if self._least_shape < _LEAST_FOR_CHANCES:
            raise InputError(
                f"probabilities needs a prior whose shapes are at least {_LEAST_FOR_CHANCES}, got "
                f"{self.prior}: raise them"
            )
        with jax.enable_x64(True):  # in float32, the densities of large counts would cancel
            fineness = math.ceil(LEAST_SHAPE / self._least_shape)
            return _chances_in_float64(self, state, fineness)

    @property
    def shortcuts(self) -> Shortcuts:
        is_known = self.family in ("bernoulli", "gaussian") and self._least_shape >= LEAST_SHAPE
        return Shortcuts(
            statistics_only=True,
            chances=self._chances if is_known else None,
            posterior=(self.family, self.sigma, self.prior),
        )

    @property
    def _least_shape(self) -> float:
        if self.family == "gaussian" or self.prior is None or checks.is_traced(self.prior):
            return LEAST_SHAPE
        return min(self.prior) if self.family == "bernoulli" else self.prior[0]

    def _chances(self, stats: Stats, fineness: int = 1) -> Array:
        laws = self._family.log_concave(*self._family.posterior(stats, self._given))
        unpulled = (stats.counts == 0) & self.unpulled_go_first
        chances = chances_of_best(laws, fineness=fineness)
        return jnp.where(unpulled.any(), unpulled / unpulled.sum(), chances)


@functools.partial(jax.jit, static_argnames="fineness")
def _chances_in_float64(policy: Thompson, stats: Stats, fineness: int) -> Array:
    dtype, both = stats.horizon.dtype, (policy, stats.with_extra(None))
    policy, stats = jax.tree.map(lambda x: x.astype(jnp.float64), both)
    return policy._chances(stats, fineness).astype(dtype)


class BayesUCB(BayesianPolicy, IndexPolicy):
    """Index: the quantile 1 − 1/(t + 1) of the posterior of the arm's mean.

    Assumes rewards of its `family`, with a `prior` as for Thompson.

    Kaufmann, Cappé and Garivier, *On Bayesian Upper Confidence Bounds for Bandit Problems* (2012).

    >>> BayesUCB("poisson")
    BayesUCB(family='poisson', prior=None)
    """

    @jax.jit
    def index(self, stats: Stats) -> Array:
        return self._family.quantile(stats, 1 / (stats.t + 1), self._given)


class _History(NamedTuple):
    """Each arm's rewards in groups. Of the K × atoms rows, arm a has those from a × atoms."""

    anchors: Array  # a group's first reward
    groups: Stats  # of the rewards' distances below the bound


class NonParametricThompson(RandomIndexPolicy):
    """Average each arm's rewards and one more, equal to `bound`, under uniformly random
    (Dirichlet) weights, and pull the arm with the largest average.

    Assumes rewards of at most `bound`.

    Equal rewards are stored together, so memory does not grow with the horizon. That is exact while
    an arm has paid at most `atoms` distinct values. A further value joins the nearest group, whose
    inner spread is drawn as a normal, which keeps the average's exact mean and variance. The cost
    is proportional to `atoms`: 2 are enough for rewards of 0 or 1. Riou and Honda, *Bandit
    Algorithms Based on Thompson Sampling for Bounded Reward Distributions* (2020).

    >>> NonParametricThompson(bound=5.0, atoms=5)
    NonParametricThompson(bound=5.0, atoms=5)
    """

    bound: float = scale(default=1.0, unit="top")
    atoms: int = static(default=12)

    def __post_init__(self) -> None:
        self._require("bound", checks.real)
        self._require("atoms", checks.integer, 1, 1024)

    @property
    def unpulled_go_first(self) -> bool:
        return False

    @jax.jit
    def index(self, stats: Stats, key: Array) -> Array:
        groups, arms = stats.extra.groups, stats.counts
        sizes, stream = groups.counts, Stream.of(key)

        def by_arm(values: Array) -> Array:
            return values.reshape(len(arms), self.atoms).sum(axis=1)

        # The weights of a group's members, each exponential, add up to a gamma variable.
        weights = jnp.where(sizes > 0, gamma(unfused(stream.at(0)), jnp.maximum(sizes, 1)), 0)
        inner = jnp.sqrt(by_arm(weights**2 * groups.variances / (sizes + 1)))
        noise = inner * stream.normal(arm_numbers(arms), 1, arms.dtype)
        for_bound = -jnp.log(stream.uniform(arm_numbers(arms), 2, arms.dtype))
        return -(by_arm(weights * groups.means) + noise) / (by_arm(weights) + for_bound)

    def init_extra(self, stats: Stats) -> _History:
        groups = blank_stats(stats.n_arms * self.atoms, stats.horizon, stats.t.dtype)
        return _History(groups.counts, groups)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _History:
        anchors, groups = stats.extra
        reward = reward.astype(anchors.dtype)
        used = groups.counts.reshape(-1, self.atoms)[arm] > 0
        distance = jnp.abs(anchors.reshape(-1, self.atoms)[arm] - reward)
        # An equal reward's group, or else an empty group, or else the nearest.
        cost = jnp.where(used, jnp.where(distance == 0, -2, distance), -1)
        row = arm * self.atoms + jax.lax.argmin(cost, 0, arm.dtype)
        opened = (arm_numbers(anchors) == row) & (groups.counts == 0)
        return _History(jnp.where(opened, reward, anchors), groups.after(row, self.bound - reward))

    @property
    def assumption(self) -> Assumption:
        return Assumption(high=self.bound)
