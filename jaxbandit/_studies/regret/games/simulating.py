"""`simulate` for a game: check the study, run it, and gather the fields that mean something."""

import hashlib
import inspect
from collections.abc import Iterable, Mapping

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import Parameters, describe, named
from jaxbandit._core.types import Json
from jaxbandit._core.users_code import digest_of_function, holds_users_code, is_ours
from jaxbandit._engine import runner
from jaxbandit._engine.runner import Plan
from jaxbandit._protocol.any_game import Agent, Game
from jaxbandit._protocol.bandit import description_of
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._protocol.policy import ContextualPolicy, Policy
from jaxbandit._results import provenance, scale_fields
from jaxbandit._studies.regret.games.job import GameJob
from jaxbandit._studies.regret.games.pairing import AnyAgent, Table, policy_in
from jaxbandit._studies.regret.games.result import CODE, GameResult
from jaxbandit._studies.regret.job import drivers_of
from jaxbandit._studies.regret.recording import (
    Curves,
    Gathered,
    Keeping,
    in_this_python,
    recorded_steps,
    shared_shapes,
)
from jaxbandit._studies.regret.study import warn_of_scale

_MOST_RECORDED = 400  # numbers in a field; a larger array may be the user's data
_OWN_NAMES = "cumulative_reward", "rounds"


def refuse_options(feedback: Feedback | None, shuffle: bool = False, method: str = "auto") -> None:
    if feedback is not None:
        raise InputError(
            "A game takes no batch or delay, as only the game knows what of its observation can "
            "wait: keep a queue in its state, and hand the feedback over when it is due"
        )
    if checks.flag("shuffle", shuffle):
        raise InputError(
            "A game takes no shuffle, as only the game knows where its arms are: draw their order "
            "in its init. The built-in agents favour no arm."
        )
    if checks.choice("method", method, ("auto", "step", "leap")) == "leap":
        raise InputError(
            'A game cannot leap, as any action may change what follows: use method="auto"'
        )


def refuse_agents(bandit: object, policies: Iterable[object]) -> None:
    """For a study whose first argument is no game."""
    for agent in (each for each in policies if isinstance(each, Agent)):
        hint = (
            f"{bandit.__name__}(...)"
            if inspect.isclass(bandit)
            else "games.SeveralPlays(bandit, 2)"
        )
        raise InputTypeError(f"{agent!r} plays a game, such as {hint}, got {bandit!r}")


def simulate_game(
    game: Game,
    agents: AnyAgent | Iterable[AnyAgent] | Mapping[str, AnyAgent],
    horizon: int,
    times: ArrayLike | None,
    record: Curves,
    keeping: Keeping,
    plan: Plan,
) -> GameResult:
    given: dict[str, AnyAgent] = named("policies", agents, Agent, Policy, ContextualPolicy)
    table = Table(game, checks.horizon(horizon))
    steps = recorded_steps(times, table.horizon)
    jobs = {
        name: GameJob(table.paired(agent, record.own), steps, record, keeping)
        for name, agent in given.items()
    }
    chosen = {name: job.pairing.agent for name, job in jobs.items()}
    pulls = [
        job.form.curves["arm_pulls"] for job in jobs.values() if "arm_pulls" in job.form.curves
    ]
    has_pulls = len(pulls) == len(jobs)
    _check_curves(record, has_pulls)
    n_arms = pulls[0].size if has_pulls else table.n_arms or 0
    arms = table.bandit.names if table.bandit else range(n_arms)
    checks.storable("The bandit", arms)
    shapes = shared_shapes({name: job.shapes for name, job in jobs.items()})
    keeping.check_room(len(jobs), plan.runs, len(steps), shapes, n_arms)
    for policy in map(policy_in, chosen.values()):
        if policy and table.bandit and table.pays_bandit:
            warn_of_scale(policy, table.bandit)

    outcomes = runner.run(list(jobs.values()), plan)
    found = Gathered(outcomes, keeping)
    data = found.regret("regret").assign(found.curves(shapes, n_arms))
    if has_pulls:
        data.update(found.averaged("pulls", ("arm",), "mean pulls"))
    if "cumulative_reward" in data:
        data.cumulative_reward.attrs["long_name"] = "reward so far"
        data["total_reward"] = "policy", data.cumulative_reward.values[:, -1]
    if next(iter(jobs.values())).form.is_over is not None:
        data["rounds"] = ("policy", "run"), found.by_run("rounds"), {"long_name": "rounds played"}
    if table.bandit and table.pays_bandit:
        data["arm_mean"] = "arm", table.bandit.means
    data = data.assign(
        method=("policy", ["step"] * len(jobs)),
        driver=("policy", [drivers_of(outcome) for outcome in outcomes]),
        device=("policy", [outcome.backend for outcome in outcomes]),
        precision=("policy", [job.pairing.seat.dtype.name for job in jobs.values()]),
        **scale_fields("policy", given, chosen),
    ).assign_coords(policy=list(jobs), t=steps, run=np.arange(plan.runs))
    if "arm" in data.dims:
        data.coords["arm"] = list(arms)
    described, digests = _description(table)
    parameters = {"bandit": described, "policies": chosen, "horizon": table.horizon}
    data.attrs = provenance(
        GameResult._study, plan, outcomes, "step", parameters, digests | record.digests()
    )
    data.attrs |= {"horizon": table.horizon, "bandit_kind": "game"}
    return GameResult(data)


def _check_curves(record: Curves, has_pulls: bool) -> None:
    for name in record.names:
        if name in _OWN_NAMES:
            raise InputError(f"record has the name {name!r}, which a result uses itself: rename it")
        if name in record.built_in and not (name == "arm_pulls" and has_pulls):
            lacking = "counts no pulls" if name == "arm_pulls" else "tells no arm's mean"
            raise InputError(
                f"{name!r} cannot be recorded, as this game {lacking}. Keep what you need in its "
                'state, and record {"name": lambda agent_state, game_state: ...}.'
            )


def _description(table: Table) -> tuple[Json, dict[str, str]]:
    """The game's record, and digests of what that leaves out."""
    game = jax.tree.map(_abridged, table.given)
    record, digests = describe(game), {}
    if table.bandit and "bandit" in record["arguments"]:
        described = description_of(table.bandit)
        record["arguments"]["bandit"], digests = describe(described.record), described.digests
    if holds_users_code(table.given):
        digests = digests | {in_this_python(CODE): digest_of_function(_code_of(table.given))}
    return record, digests


def _code_of(part: Parameters) -> list[object]:
    """The user's methods and class constants, and any code in its fields."""
    members = [
        getattr(member, "fget", member)
        for kind in type(part).__mro__
        if not is_ours(kind)
        for name, member in vars(kind).items()
        if not name.startswith(("__", "_abc"))
    ]
    fields = vars(part).values()
    inner = [_code_of(each) for each in fields if isinstance(each, Parameters)]
    return [*members, *inner, *filter(callable, fields)]


def _abridged(leaf: ArrayLike) -> object:
    if np.size(leaf) <= _MOST_RECORDED:
        return leaf
    values = np.ascontiguousarray(leaf)
    return {"shape": values.shape, "sha256": hashlib.sha256(values.data).hexdigest()}
