"""Users' optax optimisers."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from optax import GradientTransformation


def checked_optimizer(name: str, value: object, advice: str = "") -> "GradientTransformation":
    if not all(callable(getattr(value, method, None)) for method in ("init", "update")):
        raise TypeError(
            f"{name} must be an optax optimiser, such as optax.adam(0.05), got {value!r}.{advice}"
        )
    return value
