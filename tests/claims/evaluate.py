"""The claims of `evaluate`."""

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit._studies.logs.log import estimates_of
from jaxbandit.cli._evaluate_report import Verdict
from jaxbandit.contextual import Log
from tests.claims.row import Claims


def click(rng, means):
    return 1.0 * (rng.random(len(means)) < means)


def made_log(rng, scale=1.0, steepness=1, law=click, rows=1000):
    """Arm 0 is worth half of the scale, as arm 1 is, and taking arm 1 where x < 0 is worth 5/8."""
    x = rng.uniform(-1, 1, rows)
    arm = rng.random(rows) < special.expit(steepness * x)
    chance = special.expit(np.where(arm, steepness, -steepness) * x)
    means = scale * np.column_stack([0.5 + 0 * x, (1 - x) / 2])
    reward = law(rng, means[np.arange(rows), 1 * arm])
    return pd.DataFrame({"arm": 1 * arm, "r": reward, "p": chance, "x": x})


def outcome(log, targets, values, logged):
    """`values` are the targets' true ones, and `logged` is that of the logging policy."""
    first = next(iter(targets))
    table = estimates_of(log, targets[first], None, 0.95)
    verdict = Verdict.of(log, targets, 0.95, minimise=False)
    gaps = [(verdict.gains[name], values[name] - logged) for name in targets]
    gaps += [(lead, values[a] - values[b]) for (a, b), lead in verdict.leads.items()]
    missed = (values[first] < table.low) | (values[first] > table.high)
    return *missed, any(not found.low <= gap <= found.high for found, gap in gaps)


def contextual(scale=1.0, steepness=1, law=click, offset=0):
    x = np.linspace(-1, 1, 10_001)
    logged = offset + scale * (0.5 - np.mean(special.expit(steepness * x) * x) / 2)
    values = {"rule": offset + scale * 5 / 8, "0": offset + scale / 2, "1": offset + scale / 2}

    def trial(rng):
        frame = made_log(rng, scale, steepness, law)
        log = Log(frame.assign(r=frame.r + offset), "arm", "r", "p")
        return outcome(log, {"rule": 1 * (frame.x < 0), "0": 0, "1": 1}, values, logged)

    return trial


def of_two_arms(draw, values=(0.2, 0.2), logged=0.2, **columns):
    columns = columns or {"reward": "r", "probability": "p"}
    return lambda rng: outcome(
        Log(draw(rng), "arm", **columns),
        {"1": 1, "0": 0},
        dict(zip("01", values, strict=True)),
        logged,
    )


def logged_with(rng, chances, means):
    """`chances` are those of arm 1, and `means` has a column for each arm."""
    arm = 1 * (rng.random(len(chances)) < chances)
    reward = click(rng, np.broadcast_to(means, (len(arm), 2))[np.arange(len(arm)), arm])
    return pd.DataFrame({"arm": arm, "r": reward, "p": np.where(arm, chances, 1 - chances)})


def drifting(rng):
    return logged_with(rng, np.linspace(0.1, 0.9, 1000), np.linspace(0.35, 0.05, 1000)[:, None])


def returning_users(rng):
    users = np.repeat(np.arange(80), 12)
    arms = rng.integers(2, size=80)[users]
    reward = click(rng, rng.beta(1, 4, 80)[users])
    return pd.DataFrame({"arm": arms, "r": reward, "p": 0.5, "user_id": users})


def never_offered(rng):
    """Arm 1 pays 0.3 where it was shown, and nothing where it was not."""
    is_offered = rng.random(1000) < 0.6
    return logged_with(rng, 0.5 * is_offered, np.column_stack([[0.2] * 1000, 0.3 * is_offered]))


def never_on_one_screen(rng):
    """Of three arms, arm 1 pays 0.25 where it was shown, and nothing on the rare third screen."""
    screen = rng.choice(["desk", "phone", "tv"], 4000, p=[0.46, 0.46, 0.08])
    arm = np.where(screen == "tv", 2 * rng.integers(2, size=4000), rng.integers(3, size=4000))
    frame = {"arm": arm, "r": click(rng, 0.2 + 0.05 * (arm == 1)), "screen": screen}
    return pd.DataFrame(frame).assign(p=np.where(screen == "tv", 1 / 2, 1 / 3))


def daily_counts(rng):
    second = np.linspace(100, 900, 10).astype(int)
    shown = np.column_stack([1000 - second, second])
    won = rng.binomial(shown, np.linspace(0.35, 0.05, 10)[:, None])
    day, arm = np.indices(shown.shape).reshape(2, -1)
    return pd.DataFrame({"day": day, "arm": arm, "n": shown.ravel(), "won": won.ravel()})


def finds_the_better_arm(rng):
    log = Log(logged_with(rng, np.full(2000, 0.5), [0.1, 0.3]), "arm", "r", "p")
    verdict = Verdict.of(log, {"0": 0, "1": 1}, 0.95, minimise=False)
    is_best = verdict.headline().endswith("every other target too.")
    return *(estimates_of(log, 1, None, 0.95).low > 0.2), is_best


def purchases(rng, means):
    return 10 * (rng.random(len(means)) < 0.1) * rng.exponential(means)


ESTIMATES = Claims(
    "evaluate",
    dict.fromkeys(["IPS", "SNIPS", "Direct method", "Doubly robust", "The verdicts"], 0.05),
    {
        "clicks": contextual(),
        "about five clicks in all": contextual(0.01),
        "weights of up to 150": contextual(0.2, 5),
        "other units": contextual(100, law=lambda rng, means: rng.normal(means, 100), offset=1e4),
        "skewed, and mostly zeros": contextual(steepness=2, law=purchases),
        "no difference, and drifting": of_two_arms(drifting),
        "grouped": of_two_arms(returning_users),
        "an arm that was not always offered": of_two_arms(never_offered, (0.2, 0.18), 0.23),
        "never offered in one segment": of_two_arms(
            never_on_one_screen,
            (0.2, 0.23),
            0.2 + 0.05 * 0.92 / 3,
            reward="r",
            probability="p",
            context=["screen"],
        ),
        "daily counts": of_two_arms(daily_counts, successes="won", trials="n", period="day"),
    },
    finds_the_better_arm,
    quick_tries=60,
)
