"""Bandits whose rounds have a context, and logs of past decisions.

`jaxbandit.simulate` plays the worlds. In the policies' rules, x is an arm's vector of d features,
y is a reward, there are K arms, and t rewards have been learnt.
"""

from jaxbandit.contextual._labelled import Labelled, from_table
from jaxbandit.contextual._linear_worlds import Disjoint, Shared
from jaxbandit.contextual._lints import LinTS
from jaxbandit.contextual._linucb import LinUCB
from jaxbandit.contextual._log import Log
from jaxbandit.contextual._logistic_thompson import LogisticThompson
from jaxbandit.contextual._neural import Neural
from jaxbandit.contextual._oful import OFUL
from jaxbandit.contextual._replay_result import ReplayResult
from jaxbandit.contextual._ridge import Ridge
from jaxbandit.contextual._squarecb import SquareCB
from jaxbandit.policies._internal import ContextualPolicy

__all__ = [
    "OFUL",
    "ContextualPolicy",
    "Disjoint",
    "Labelled",
    "LinTS",
    "LinUCB",
    "Log",
    "LogisticThompson",
    "Neural",
    "ReplayResult",
    "Ridge",
    "Shared",
    "SquareCB",
    "from_table",
]
