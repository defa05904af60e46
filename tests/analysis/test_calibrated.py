"""Small versions of the calibrated method's studies. Each limit allows 3.5 Monte Carlo errors,
which a method that meets its target passes all but 1 time in 4,000."""

import numpy as np
import pytest
from scipy.stats import binom

import elosim
from elosim.agents.catalogue import Recipe
from elosim.agents.design import Design
from elosim.analysis.diagnostics import diagnose
from elosim.rating.options import Pipeline
from elosim.rating.pipeline import rate_curves

KNEE = {"agent": "diminishing", "inflection": "8M"}
STICKY = {"agent": "sticky", "warmup": "20M"}


def measured(agents, design, estimators=("calibrated",), **pipeline):
    study = {"agents": agents, "design": design, "estimators": estimators, "replicates": 120}
    return elosim.run(study | {"pipeline": {"resamples": 100, **pipeline}}, jobs=1)


def at_least(result, measure, target):
    rows = result.summary[result.summary["measure"] == measure].dropna(subset="estimate")
    assert len(rows)
    assert (rows["estimate"] + 3.5 * rows["mcse"] >= target).all(), rows


@pytest.mark.parametrize(
    "design", [{"sessions": 5}, {"tasks": 4}, {"sessions": 6, "systems": 2}], ids=str
)
def test_bands_and_sets_hold_the_truth(design):
    result = measured([KNEE, STICKY], design, mode="joint" if "systems" in design else "self")
    at_least(result, "rating_coverage", 0.93)
    at_least(result, "slope_coverage", 0.93)
    at_least(result, "set_coverage", 0.92)
    at_least(result, "plausible_coverage", 0.92)


def test_the_papers_band_fails_that_check():
    with pytest.raises(AssertionError):
        at_least(measured({"agent": "steady"}, {}, ["last_peak"]), "rating_coverage", 0.93)


def test_slowing_is_seldom_claimed_of_sampling():
    summary = measured({"agent": "steady"}, {"sessions": [5, 30]}).summary
    claimed = summary[summary["measure"] == "false_slowing"]["estimate"] * 120
    assert len(claimed) == 2
    assert (claimed <= binom.isf(1 / 4000, 120, 0.05)).all()


def test_regret_is_below_both_of_the_papers_rules():
    agents = [KNEE, STICKY, {"agent": "steady", "slope": 520}]
    ranking = measured(agents, {"sessions": 10}, ["calibrated", "last_peak", "slope_rule"]).ranking
    assert ranking["arm"][0] == "calibrated"
    assert (ranking["difference"][1:] > 2 * ranking["difference_mcse"][1:]).all()


def test_the_set_narrows_as_sessions_grow():
    summary = measured(KNEE, {"sessions": [5, 50]}).summary
    few, many = summary[summary["measure"] == "set_width"]["estimate"]
    assert many < few / 2


def crashing(budgets, rng):
    """A slope of 600, but three sessions in ten never score."""
    draws = np.log(np.diff(budgets**1.5, prepend=0)) + rng.gumbel(size=budgets.shape)
    return np.where(rng.random((len(budgets), 1)) < 0.3, -np.inf, draws)


def milestones(budgets, rng):
    moments = np.array([1e6, 4e6, 6e7]) * rng.lognormal(0, 0.2, (len(budgets), 1, 3))
    return (budgets[..., None] > moments).sum(axis=2) + rng.normal(0, 0.01, (len(budgets), 1))


@pytest.mark.parametrize("agent", [crashing, milestones])
def test_agents_with_no_elo_scale_are_not_oversplit(agent):
    (advice,) = measured({"agent": agent}, {"tasks": 14}).ranking.itertuples()
    assert advice.estimate + 3.5 * advice.mcse < 150  # by the curve alone, both lose more


def test_no_gain_is_promised_at_a_ceiling():
    log = elosim.simulate("steady", settings={"slope": 800, "faults": "capped(at=6)"}).table
    advice = elosim.analyze(log).to_dict()["systems"][0]["allocation"]
    assert advice["sessions"] == 1
    assert max(split["gain"] for split in advice["worth"]) == pytest.approx(0, abs=0.01)


def warned(kind, agent, design, trials):
    settings, rng = dict(agent), np.random.default_rng(3)
    built = Recipe.of(settings.pop("agent"), settings).build()
    panels = (Design(**design).draw(built, rng) for _ in range(trials))
    pipeline = Pipeline("paper", resamples=0)
    return sum(kind in diagnose(rate_curves(panel, pipeline, rng)[0]) for panel in panels)


def two_basins(budgets, rng):
    draws = np.log(np.diff(budgets, prepend=0)) + rng.gumbel(size=budgets.shape)
    return draws + 100 * rng.integers(2, size=(len(budgets), 1))


@pytest.mark.parametrize(
    ("kind", "agent", "design"),
    [
        ("ties", {"agent": "steady", "faults": "pass_fail(at=5)"}, {"sessions": 20}),
        ("ceiling", {"agent": "steady", "faults": "capped(at=5)"}, {"sessions": 20}),
        ("sticky", {"agent": "sticky"}, {"sessions": 30}),
        ("misfit", {"agent": two_basins}, {"sessions": 100}),
        ("tasks", KNEE | {"faults": "task_spread(factor=6)"}, {"tasks": 6, "sessions": 10}),
    ],
)
def test_a_warning_fires_with_cause_and_seldom_without(kind, agent, design):
    assert warned(kind, agent, design, 20) >= 14
    assert warned(kind, KNEE, design, 60) <= binom.isf(1 / 4000, 60, 0.04)


def test_few_sessions_are_warned_of():
    assert [warned("few", KNEE, {"sessions": n}, 1) for n in (5, 10)] == [1, 0]
