"""LinUCB."""

from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.contextual._ridge import Ridge, RidgePolicy


class LinUCB(RidgePolicy):
    """Score: xᵀθ̂ + α√(xᵀV⁻¹x), where V = λI + Σxxᵀ and θ̂ = V⁻¹Σxy. With α = 0 it is greedy.

    Assumes mean rewards that are linear in the features. α is in the rewards' unit, and λ is
    `ridge`.

    If the context has a vector for each arm, the arms share one model, unless `shared=False`.
    Otherwise each arm has its own. The state is a `Ridge`. Li, Chu, Langford and Schapire, *A
    Contextual-Bandit Approach to Personalized News Article Recommendation* (2010).

    >>> policy = LinUCB(alpha=1.0)
    >>> state = policy.update(policy.init(n_arms=2, dim=2, horizon=100), [1, 0], 0, reward=1.0)
    >>> [round(score, 3) for score in policy.scores(state, [1, 0]).tolist()]
    [1.207, 1.0]
    """

    alpha: float = scale(default=1.0, unit="model")
    ridge: float = 1.0

    def __post_init__(self) -> None:
        self._check_fields()
        self._require("alpha", _checks.real, 0)

    def _scores(self, state: Ridge, context: Array, key: Array | None) -> Array:
        return self.predictions(state, context) + self.alpha * self.widths(state, context)
