"""The errors for what a tally shows to have gone wrong."""

from jaxbandit._errors import InputError
from jaxbandit.bandits import Bandit
from jaxbandit.policies._internal import NAN_ADVICE, AnyPolicy, ScoringPolicy, keeps


def reward_fault(bandit: Bandit, steps: int) -> InputError:
    if bandit._limits is not None:
        return InputError(
            f"The algorithm needs {bandit._limits}, but within the first {steps:,} steps "
            f"{bandit!r} had a reward that is out of that range, or a reward or a mean that is NaN "
            "or infinite: mend it, or use an algorithm that takes a sigma"
        )
    return InputError(
        f"{bandit!r} had a reward or a mean that is NaN, infinite or out of its range within the "
        f"first {steps:,} steps: mend it"
    )


def choice_fault(policy: AnyPolicy, n_arms: int, steps: int) -> InputError:
    when = f"within the first {steps:,} steps"
    if policy._nan_advice:
        return InputError(f"{policy!r} could not choose an arm {when}. {policy._nan_advice}")
    if keeps(policy, ScoringPolicy, "select"):
        return InputError(f"{policy!r} had a NaN index {when}. {NAN_ADVICE}")
    return InputError(
        f"{policy!r} selected an arm out of range {when}. Its select must return 0 to "
        f"{n_arms - 1}. For a NaN, `argmax` and an index policy's select return -1."
    )
