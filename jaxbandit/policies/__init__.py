"""Bandit policies: immutable parameters with the pure functions `init`, `select` and `update`.

In their rules, an arm has N pulls, with mean m and variance V (divided by N). There are K arms,
t completed pulls, and a horizon n.
"""

from jaxbandit._engine.argmax import argmax
from jaxbandit._protocol.capabilities import Wrapper, monotone
from jaxbandit._protocol.index import IndexPolicy, RandomIndexPolicy, Shortcuts
from jaxbandit._protocol.policy import Assumption, Policy, Ticket
from jaxbandit._protocol.stats import Stats
from jaxbandit.policies._adversarial import Exp3, Exp3IX, Exp3S, TsallisINF
from jaxbandit.policies._baselines import ETC, SuccessiveElimination, Uniform
from jaxbandit.policies._bayesian import BayesUCB, NonParametricThompson, Thompson
from jaxbandit.policies._divergence import IMED, KLUCB
from jaxbandit.policies._forgetting import DiscountedThompson, DiscountedUCB, SlidingWindowUCB
from jaxbandit.policies._greedy import EpsilonGreedy, Greedy
from jaxbandit.policies._restarting import GLRKLUCB, MonitoredUCB
from jaxbandit.policies._sampling import GradientBandit, Softmax
from jaxbandit.policies._suited import suited_to
from jaxbandit.policies._ucb import MOSS, UCB, UCB1, UCBV, AdaUCB, AnytimeUCB, UCBTuned
from jaxbandit.policies._wrappers import CountPending, Floored, RestartOracle

__all__ = [
    "ETC",
    "GLRKLUCB",
    "IMED",
    "KLUCB",
    "MOSS",
    "UCB",
    "UCB1",
    "UCBV",
    "AdaUCB",
    "AnytimeUCB",
    "Assumption",
    "BayesUCB",
    "CountPending",
    "DiscountedThompson",
    "DiscountedUCB",
    "EpsilonGreedy",
    "Exp3",
    "Exp3IX",
    "Exp3S",
    "Floored",
    "GradientBandit",
    "Greedy",
    "IndexPolicy",
    "MonitoredUCB",
    "NonParametricThompson",
    "Policy",
    "RandomIndexPolicy",
    "RestartOracle",
    "Shortcuts",
    "SlidingWindowUCB",
    "Softmax",
    "Stats",
    "SuccessiveElimination",
    "Thompson",
    "Ticket",
    "TsallisINF",
    "UCBTuned",
    "Uniform",
    "Wrapper",
    "argmax",
    "monotone",
    "suited_to",
]
