"""Bandits that hold a function, and learn what it does from a pilot of trial draws."""

import abc
import copy

import jax
import numpy as np

from jaxbandit.bandits._bandit import Bandit
from jaxbandit.montecarlo import on_host, under

PILOT = np.uint64(0)  # the seed of the trial draws
SUSPICIOUS = 6  # standard errors between their mean and the one that was stated


class Piloted(Bandit):
    @abc.abstractmethod
    def _learn(self) -> None:
        """Run the pilot, and set every attribute that follows from it."""

    @property
    def _subgaussian_scale(self) -> float:
        return np.inf  # a pilot proves nothing

    def _run_pilot(self) -> None:
        self._edition = self._current_edition()
        # The bandit may be met under a trace, as in `rollout`.
        with on_host(), under(self._edition), jax.core.eval_context():
            self._learn()

    def _for_horizon(self, horizon: int) -> Bandit:
        """A global that the function reads may have changed since the pilot."""
        if self._current_edition() == self._edition:
            return self
        fresh = copy.copy(self)
        fresh._run_pilot()
        return fresh
