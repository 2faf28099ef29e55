"""A look far along each field, since regret is flat where a policy is nearly greedy or random."""

import contextlib
from collections.abc import Callable

from jaxbandit._checks import Floats
from jaxbandit.policies._internal import AnyPolicy
from jaxbandit.results import paired
from jaxbandit.tuning._fields import Fields

_LEVEL = 0.99


def clearly_better(
    fields: Fields, place: Floats, regrets: Callable[[AnyPolicy], Floats]
) -> Floats | None:
    """The best of the distant places, if it beats this one. `regrets` has the same runs for all."""
    own, found = regrets(fields.policy_at(place)), []
    for distant in fields.distant(place):
        with contextlib.suppress(ValueError):  # so far out, a policy may overflow
            found.append((paired(own - regrets(fields.policy_at(distant)), _LEVEL, 0), distant))
    better = [(gain.difference, distant) for gain, distant in found if gain.low > 0]
    return max(better, key=lambda each: each[0])[1] if better else None
