"""Games: any action, any feedback and your own regret, for `jaxbandit.simulate` and `rollout`."""

from jaxbandit._protocol.any_game import Agent, Game, Observation, Spec
from jaxbandit.games._agents import MCTopM, RhoRand, Selfish, Top
from jaxbandit.games._lists import Cascade, SeveralPlayers, SeveralPlays

__all__ = [
    "Agent",
    "Cascade",
    "Game",
    "MCTopM",
    "Observation",
    "RhoRand",
    "Selfish",
    "SeveralPlayers",
    "SeveralPlays",
    "Spec",
    "Top",
]
