"""Bandit policies: immutable parameters with the pure functions `init`, `select` and `update`.

In their rules, an arm has N pulls, with mean m and variance V (divided by N). There are K arms,
t completed pulls, and a horizon n.
"""

from jaxbandit.policies._ada_ucb import AdaUCB
from jaxbandit.policies._anytime_ucb import AnytimeUCB
from jaxbandit.policies._argmax import argmax
from jaxbandit.policies._bayes_ucb import BayesUCB
from jaxbandit.policies._count_pending import CountPending
from jaxbandit.policies._discounted_thompson import DiscountedThompson
from jaxbandit.policies._discounted_ucb import DiscountedUCB
from jaxbandit.policies._epsilon_greedy import EpsilonGreedy
from jaxbandit.policies._etc import ETC
from jaxbandit.policies._exp3 import Exp3
from jaxbandit.policies._exp3ix import Exp3IX
from jaxbandit.policies._exp3s import Exp3S
from jaxbandit.policies._glr_klucb import GLRKLUCB
from jaxbandit.policies._gradient_bandit import GradientBandit
from jaxbandit.policies._greedy import Greedy
from jaxbandit.policies._imed import IMED
from jaxbandit.policies._index import IndexPolicy, RandomIndexPolicy, monotone
from jaxbandit.policies._klucb import KLUCB
from jaxbandit.policies._monitored_ucb import MonitoredUCB
from jaxbandit.policies._moss import MOSS
from jaxbandit.policies._nonparametric_thompson import NonParametricThompson
from jaxbandit.policies._policy import Policy, Ticket
from jaxbandit.policies._restart_oracle import RestartOracle
from jaxbandit.policies._sliding_window_ucb import SlidingWindowUCB
from jaxbandit.policies._softmax import Softmax
from jaxbandit.policies._stats import Stats
from jaxbandit.policies._successive_elimination import SuccessiveElimination
from jaxbandit.policies._suited import suited_to
from jaxbandit.policies._thompson import Thompson
from jaxbandit.policies._tsallis_inf import TsallisINF
from jaxbandit.policies._ucb import UCB
from jaxbandit.policies._ucb1 import UCB1
from jaxbandit.policies._ucb_tuned import UCBTuned
from jaxbandit.policies._ucbv import UCBV
from jaxbandit.policies._uniform import Uniform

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
    "BayesUCB",
    "CountPending",
    "DiscountedThompson",
    "DiscountedUCB",
    "EpsilonGreedy",
    "Exp3",
    "Exp3IX",
    "Exp3S",
    "GradientBandit",
    "Greedy",
    "IndexPolicy",
    "MonitoredUCB",
    "NonParametricThompson",
    "Policy",
    "RandomIndexPolicy",
    "RestartOracle",
    "SlidingWindowUCB",
    "Softmax",
    "Stats",
    "SuccessiveElimination",
    "Thompson",
    "Ticket",
    "TsallisINF",
    "UCBTuned",
    "Uniform",
    "argmax",
    "monotone",
    "suited_to",
]
