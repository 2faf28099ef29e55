"""Mend a fit that has spent two centres on one group and missed another.

Sweeps cannot leave such a fit, and k-means prefers it when the groups are very unequal.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit.clustering._fit import Model, memberships
from jaxbandit.clustering._procedure import when
from jaxbandit.montecarlo import Stream

_DIRECTIONS, _PURSUIT_STEPS, _SWEEPS = 8, 8, 12
_WEAK = 0.3  # a group's worth, as a share of the mean worth
_MISFIT = 0.1  # τ², as a share of the variance of an arm's mean


def repaired(model: Model, scores: Array, stream: Stream, allowed: Array) -> Array:
    """Move the least useful centre to where the arms fit worst, if that raises the likelihood."""
    members = memberships(scores)
    # What the log-likelihood would lose without each group, once the others took up its share.
    kept = jnp.log(jnp.maximum(1 - members, 1e-6)).sum(axis=1)
    worth = scores.shape[1] * jnp.log(jnp.maximum(1 - members.mean(axis=1), 1e-6)) - kept
    suspect = (worth.min() < _WEAK * worth.mean()) | (model.spread * model.weights.min() > _MISFIT)
    dropped = (jnp.arange(len(scores)) == worth.argmin())[:, None]

    def attempt(scores: Array) -> Array:
        rest = memberships(jnp.where(dropped, -jnp.inf, scores))
        found = _hidden_group(model, rest, stream)[None]
        trial = model.swept(model.scores(jnp.where(dropped, found, rest * (1 - found))), _SWEEPS)
        gain = (jax.nn.logsumexp(trial, axis=0) - jax.nn.logsumexp(scores, axis=0)).sum()
        return jnp.where(gain > 0, trial, scores)

    return when(allowed & suspect, attempt, scores)


def _hidden_group(model: Model, members: Array, stream: Stream) -> Array:
    """Memberships (n,) of the arms that stand out together, in one direction, from their centres."""
    residuals = model.points - members.T @ model.centers(members)
    residuals = residuals * jnp.sqrt(model.weights)[:, None]
    lengths = (residuals**2).sum(axis=1)[None]

    def project(_: int, heights: Array) -> Array:
        pull = jnp.minimum(jnp.maximum(heights, 0), 4) ** 2
        directions = pull @ residuals
        # As in the fit, an arm is measured along the direction that the other arms give.
        along = directions @ residuals.T - pull * lengths
        size = (directions**2).sum(axis=1, keepdims=True) - pull * (2 * along + pull * lengths)
        fresh = along * lax.rsqrt(jnp.maximum(size, 1e-2))
        return (heights + 3 * fresh) / 4

    places = jnp.arange(_DIRECTIONS * len(residuals), dtype=jnp.uint32).reshape(_DIRECTIONS, -1)
    heights = lax.fori_loop(0, _PURSUIT_STEPS, project, stream.normal(places, 0, lengths.dtype))
    chosen = heights[(jnp.maximum(heights, 0) ** 3).sum(axis=1).argmax()]
    return jax.nn.sigmoid(4 * (chosen - jnp.minimum(2, 0.7 * chosen.max())))
