import inspect
import pickle

import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit import identification as ident
from jaxbandit.identification import Status
from tests.identification.table import CASES, EASY, H, every_case, simulate


def coins(means, seed):
    rng = np.random.default_rng(seed)
    return lambda arm: rng.random() < means[arm]


def first_departure(case, run):
    n, sums = np.zeros((2, run.n_arms))
    for t, (arm, reward) in enumerate(zip(run.arms, run.rewards, strict=True)):
        if t >= run.n_arms and n.all():
            m = sums / n
            if case.stops(n, m) or (case.allowed and arm not in case.allowed(n, m)):
                return t
        n[arm] += 1
        sums[arm] += reward
    return None if case.stops(n, sums / n) else run.pulls_used


def test_the_table_has_every_procedure():
    kinds = {kind for name in ident.__all__ if inspect.isclass(kind := getattr(ident, name))}
    concrete = {k for k in kinds if issubclass(k, ident.Procedure) and not inspect.isabstract(k)}
    assert {type(case.procedure) for case in CASES.values()} == concrete


@every_case
@pytest.mark.thorough(unless=r"TopTwo|LUCB|Stopped|Halving|APT")
def test_a_live_run_follows_the_rule_step_by_step(case):
    run = ident.run(case.procedure, coins(EASY, 1), 5)
    assert first_departure(case, run) is None
    assert (run.status, run.answer in (1, (1,))) == (Status.STOPPED, True)
    assert case.pulls in (None, sorted(run.pulls))
    assert pickle.loads(pickle.dumps(case.procedure)) == case.procedure


@pytest.mark.parametrize("wrong", [ident.TopTwo(**H | {"delta": 0.01}), ident.RoundRobin(**H)])
def test_the_step_by_step_check_sees_another_rule(wrong):
    assert first_departure(CASES["TopTwo"], ident.run(wrong, coins(EASY, 1), 5)) is not None


@every_case
@pytest.mark.thorough(unless=r"TopTwo|Rejects")
def test_a_run_depends_on_no_other_and_means_of_0_and_1_are_found(case):
    bandit = jb.bandits.Bernoulli(EASY)
    few, many = (simulate(bandit, case.procedure, runs, shuffle=True) for runs in (37, 2100))
    for name in ("pulls_used", "answer", "simple_regret"):
        assert np.array_equal(few[name], many[name][:37])
    assert many.correct.mean() > 0.9
    assert many.pulls.sum() == pytest.approx(many.pulls_used.mean())

    sure = simulate(jb.bandits.Bernoulli([0, 0, 1, 0, 0]), case.procedure, 64, shuffle=True)
    assert sure.correct.all()
    assert sure.answer_rate.values.tolist() == [0, 0, 1, 0, 0]


@every_case
@pytest.mark.thorough(unless=r"0.0-.*Rejects")
@pytest.mark.filterwarnings("ignore:The best arms tie")
@pytest.mark.parametrize("mean", [0.0, 1.0])
def test_arms_that_are_all_alike_end_at_the_cap_or_with_any_answer(case, mean):
    bandit = jb.bandits.Bernoulli([mean] * 5)
    result = simulate(bandit, case.procedure, 2000, cap=400, shuffle=False)
    if isinstance(case.procedure, ident.FixedConfidence):
        assert (result.status == Status.CAPPED).all()
        assert (result.pulls_used == 400).all()
        assert result.correct.isnull().all()
    else:
        assert result.correct.all()
    if result.answer[0] >= 0:
        shares = np.bincount(result.answer, minlength=5) / 2000
        assert np.abs(shares - 0.2).max() < 4 * np.sqrt(0.16 / 2000)


@every_case
def test_one_arm_is_refused_unless_it_has_a_threshold_to_reach(case):
    if isinstance(case.procedure, ident.APT):
        assert ident.run(case.procedure, lambda arm: 1, 1).answer == (0,)
        return
    with pytest.raises(ValueError, match="one arm only"):
        simulate(jb.bandits.Bernoulli([0.5]), case.procedure, 4)
    with pytest.raises(ValueError, match="one arm only"):
        ident.run(case.procedure, lambda arm: 1, 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        *(
            (lambda delta=delta: ident.TopTwo(delta), "delta")
            for delta in (0, 1, -0.1, 5, float("nan"))
        ),
        (lambda: ident.TopTwo(sigma=2.0), "would be ignored"),
        (lambda: ident.TopTwo(epsilon=1), "below 1"),
        (lambda: ident.TopTwo(stopping="mixtures"), "mixture"),
        (lambda: ident.TopTwo(leader="best"), "empirical"),
        (lambda: ident.LUCB(top=5), "nothing to choose"),
        (lambda: ident.EvenBudget(4), "at least 5 pulls"),
        (lambda: ident.SuccessiveRejects(4), "at least 5 pulls"),
        (lambda: ident.SequentialHalving(14), "at least 15 pulls"),
        (lambda: ident.UCBE(4, 1.0), "at least 5 pulls"),
        (lambda: ident.APT(4, 0.5), "at least 5 pulls"),
        (lambda: ident.EvenBudget(50, top=2, threshold=0.5), "leave one out"),
        (lambda: ident.Stopped("UCB1"), "policy must be"),
        (jb.policies.UCB1, "Procedure"),
    ],
)
def test_bad_procedures_are_refused(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        simulate(jb.bandits.Bernoulli(EASY), make(), 4)


def test_bad_studies_are_refused_or_warned_of():
    with pytest.raises(ValueError, match='family="gaussian"'):
        simulate(jb.bandits.Gaussian([1, 0]), ident.TopTwo(), 4)
    with pytest.raises(ValueError, match="no fixed means"):
        simulate(jb.bandits.Piecewise([[1, 0], [0, 1]], [5, 5]), ident.TopTwo(), 4)
    with pytest.raises(ValueError, match="cut every run"):
        simulate(jb.bandits.Bernoulli(EASY), ident.EvenBudget(100), 4, cap=50)
    with pytest.raises(ValueError, match="a pull of each"):
        simulate(jb.bandits.Bernoulli(EASY), ident.TopTwo(), 4, cap=4)
    with pytest.warns(UserWarning, match="best arms tie"):
        simulate(jb.bandits.Bernoulli([0.5] * 5), ident.TopTwo(**H), 4, cap=50, shuffle=True)


def test_a_failed_instrument_loses_no_pull():
    whole, measure, calls = ident.run(ident.TopTwo(**H), coins(EASY, 2), 5), coins(EASY, 2), []

    def flaky(arm):
        calls.append(arm)
        if len(calls) == 20:
            raise KeyboardInterrupt
        return measure(arm)

    with pytest.raises(KeyboardInterrupt) as stop:
        ident.run(ident.TopTwo(**H), flaky, 5)
    assert (stop.value.run.status, stop.value.run.pulls_used) == (Status.INTERRUPTED, 19)
    with pytest.warns(UserWarning, match="only a guess"):
        capped = ident.run(ident.TopTwo(**H), flaky, 5, cap=30, resume=stop.value.run)
    resumed = ident.run(ident.TopTwo(**H), flaky, 5, resume=capped)
    assert resumed.arms.tolist() == whole.arms.tolist()
    assert len(calls) == whole.pulls_used + 1
    assert "heuristic" in repr(resumed)
    with pytest.raises(ValueError, match="departs"):
        ident.run(ident.TopTwo(**H), flaky, 5, seed=1, resume=whole)


@pytest.mark.parametrize("reward", [float("nan"), 2.0, [0, 1], None, "one"])
def test_a_bad_measurement_is_refused(reward):
    with pytest.raises((ValueError, TypeError), match=r"measure\(0\)"):
        ident.run(ident.TopTwo(**H), lambda arm: reward, 5, cap=10)


def test_a_live_run_never_assumes_sigma_and_withdraws_a_guarantee_that_is_contradicted():
    rng = np.random.default_rng(0)

    def run(**sigma):
        return ident.run(
            ident.TopTwo(family="gaussian", **sigma), lambda arm: rng.normal(20 * arm, 10), 3
        )

    with pytest.raises(jb.InputError, match="needs sigma"):
        run()
    with pytest.warns(jb.JaxbanditWarning, match="noisier than sigma=1"):
        assert run(sigma=1).guarantee == "contradicted"
    assert run(sigma=10).guarantee == "proved"
