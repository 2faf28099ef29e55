"""Users' optax optimisers."""

from typing import TYPE_CHECKING

from jaxbandit._errors import InputTypeError

if TYPE_CHECKING:
    from optax import GradientTransformation


def checked_optimizer(name: str, value: object, advice: str = "") -> "GradientTransformation":
    if not all(callable(getattr(value, method, None)) for method in ("init", "update")):
        raise InputTypeError(
            f"{name} must be an optax optimiser, such as optax.adam(0.05), got {value!r}.{advice}"
        )
    return value
