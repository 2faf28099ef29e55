"""What a step needs of a world that shows a context."""

from typing import Any, NamedTuple, Protocol

from jax import Array

from jaxbandit.montecarlo import Stream


class Scene(NamedTuple):
    """One round. The policy sees the `context`, but not the arms' `means` or what is `hidden`."""

    context: Array
    means: Array
    hidden: Any = None


class ShowingWorld(Protocol):
    """Like a `Sampler`, with a fresh scene in each round."""

    def noise(self, stream: Stream, steps: Array) -> Any: ...

    def scene(self, noise: Any) -> Scene: ...

    def paid(self, scene: Scene, noise: Any, arm: Array) -> Array: ...


def shows(world: object) -> bool:
    return hasattr(world, "scene")
