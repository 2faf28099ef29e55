"""What a step needs of a bandit: its arms are fixed, or they move, or it shows a context."""

from typing import NamedTuple, Protocol, TypeGuard

from jax import Array

from jaxbandit._types import PyTree
from jaxbandit.montecarlo import Stream


class Sampler(Protocol):
    """A pytree of a bandit's parameters in the kernel's dtype, which turns noise into rewards.

    It is written for one run. Its leaves are `PerRun` if the runs' bandits differ.
    """

    def noise(self, stream: Stream, steps: Array) -> PyTree:
        """What can be drawn before the arm is known: leaves in the shape of `steps`."""

    def reward(self, noise: PyTree, arm: Array) -> Array:
        """What `arm` pays, given one step's noise."""


class MovingWorld(Protocol):
    """Like a `Sampler`, with the functions of an `Environment`. Its noise is drawn in bulk."""

    def init(self, stream: Stream) -> PyTree: ...

    def noise(self, stream: Stream, steps: Array) -> PyTree: ...

    def expected(self, state: PyTree, t: Array) -> Array: ...

    def pull(self, state: PyTree, t: Array, arm: Array, noise: PyTree) -> tuple[PyTree, Array]: ...


def moves(world: object) -> TypeGuard[MovingWorld]:
    return hasattr(world, "pull")


class Scene(NamedTuple):
    """One round. The policy sees the `context`, but not the arms' `means` or what is `hidden`."""

    context: Array
    means: Array
    hidden: PyTree = None


class ShowingWorld(Protocol):
    """Like a `Sampler`, with a fresh scene in each round."""

    def noise(self, stream: Stream, steps: Array) -> PyTree: ...

    def scene(self, noise: PyTree) -> Scene: ...

    def paid(self, scene: Scene, noise: PyTree, arm: Array) -> Array: ...


def shows(world: object) -> TypeGuard[ShowingWorld]:
    return hasattr(world, "scene")


World = Sampler | MovingWorld | ShowingWorld
