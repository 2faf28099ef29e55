"""Bandits whose rounds have a context, and logs of past decisions.

`jaxbandit.simulate` plays the worlds. In the policies' rules, x is an arm's vector of d features,
y is a reward, there are K arms, and t rewards have been learnt.
"""

from jaxbandit._protocol.policy import ContextualPolicy
from jaxbandit._studies.logs.log import Log
from jaxbandit._studies.logs.result import ReplayResult
from jaxbandit.contextual._labelled import Labelled, from_table
from jaxbandit.contextual._linear import OFUL, LinTS, LinUCB, Ridge, SquareCB
from jaxbandit.contextual._logistic_thompson import LogisticThompson
from jaxbandit.contextual._neural import Neural
from jaxbandit.contextual._worlds import Disjoint, Shared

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
