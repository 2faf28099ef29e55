"""Spend a fixed budget on the arms whose group is most in doubt."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._parameters import static
from jaxbandit.clustering._fit import START_SWEEPS, Model, leads, spectral_start
from jaxbandit.clustering._pool import Pool
from jaxbandit.clustering._procedure import MAX_BUDGET, Procedure, best, evenly, when
from jaxbandit.clustering._repair import repaired
from jaxbandit.montecarlo import Stream

_ROUNDS, _SWEEPS = 24, 3
_NARROWING = 5  # the first round pulls this many times as many arms as the last
_LAST_REPAIR = 16


class _State(NamedTuple):
    round: Array
    wanted: Array
    pool: Pool
    scores: Array
    stream: Stream


class AdaptiveMargin(Procedure):
    """Spend exactly `budget` ≥ 2n pulls, most often on the arms of least margin.

    It needs neither the separation nor sigma. Two thirds of the budget are spread evenly and give
    a spectral start. Each of 24 rounds then pulls the arms whose margin, their best score less
    their second best, is least beside what a new pull could change: a quarter of the arms at
    first, a twentieth at last. The mixture is refitted after each round, and a centre that is of
    little use is moved to where a group seems to have been missed.

    >>> import jax
    >>> procedure = AdaptiveMargin(n_groups=2, budget=30)
    >>> procedure.request(procedure.init(5, 3, jax.random.key(0))).tolist()
    [4, 4, 4, 4, 4]
    """

    n_groups: int = static()
    budget: int

    def __post_init__(self) -> None:
        self._require("n_groups", _checks.integer, 2)
        self._require("budget", _checks.integer, 1, MAX_BUDGET)

    def init(self, n_arms: int, dim: int, key: Array) -> _State:
        self._check_sizes(n_arms, pulls_per_arm=2)
        wanted = jnp.full(n_arms, self._even_pulls(n_arms), int)
        scores = jnp.zeros((self.n_groups, n_arms))
        return _State(jnp.int32(0), wanted, Pool.empty(n_arms, dim), scores, Stream.from_key(key))

    def request(self, state: _State) -> Array:
        return state.wanted

    def update(self, state: _State, sums: ArrayLike, squares: ArrayLike) -> _State:
        pool = state.pool.absorb(state.wanted, sums, squares)
        first, stream = state.round == 0, state.stream.at(state.round)
        scores = when(
            first, lambda _: spectral_start(pool.means, self.n_groups, stream), state.scores
        )
        model = Model.of(pool, scores)
        scores = model.swept(scores, jnp.where(first, START_SWEEPS, _SWEEPS))
        scores = repaired(model, scores, stream.at(0, 1), state.round <= _LAST_REPAIR)
        wanted = self._allot(state.round, _doubts(model, pool.counts, scores))
        return _State(state.round + 1, wanted, pool, scores, state.stream)

    def done(self, state: _State) -> Array:
        return state.round > _ROUNDS

    def labels(self, state: _State) -> Array:
        return best(state.scores)

    def _even_pulls(self, n_arms: int) -> int:
        return 2 * self.budget // (3 * n_arms)

    def _allot(self, round: Array, doubts: Array) -> Array:
        n_arms = len(doubts)
        most, rest = -(-n_arms // 4), self.budget - n_arms * self._even_pulls(n_arms)
        budget = jnp.where(round < _ROUNDS, evenly(rest, round, _ROUNDS), 0)
        among = jnp.ceil(n_arms / 4 * _NARROWING ** (-round / (_ROUNDS - 1))).astype(int)
        chosen = lax.top_k(doubts.astype(jnp.float32), most)[1]
        pulls = evenly(budget, jnp.arange(most), jnp.minimum(among, most))
        return jnp.zeros(n_arms, int).at[chosen].set(pulls, unique_indices=True)


def _doubts(model: Model, counts: Array, scores: Array) -> Array:
    """Minus each margin, in units of what one more pull could change it by.

    An arm that is well measured, and truly lies between two groups, gains nothing from more pulls.
    """
    # The root of the precision that a pull adds, 1/(τ² + v/(N+1)) − 1/(τ² + v/N), times √v.
    ratio = model.spread / jnp.maximum(model.noise, jnp.finfo(counts.dtype).tiny ** 0.4)
    margins = leads(scores).max(axis=0)
    return -margins * jnp.sqrt(1 + counts * ratio) * jnp.sqrt(1 + (counts + 1) * ratio)
