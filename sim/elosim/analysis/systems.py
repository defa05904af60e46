"""Each system's curve, inflection point and advice. Studies and `analyze` both call this."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from elosim.decisions.advice import Advice, Spending, paper_advice
from elosim.decisions.inflection import Estimator, Inflection
from elosim.decisions.paper import last_peak, slope_rule
from elosim.decisions.slowing import bounded
from elosim.decisions.split import least_regret
from elosim.rating.belief import Evidence
from elosim.rating.curve import Curve
from elosim.rating.options import Pipeline
from elosim.rating.pipeline import rate_curves
from elosim.trajectories.grid import without_slivers
from elosim.trajectories.panel import Panel

Rule = Literal["last_peak", "slope_rule"]
RULES: dict[Rule, Estimator] = {"last_peak": last_peak, "slope_rule": slope_rule}


@dataclass(frozen=True)
class SystemAnalysis:
    curve: Curve
    inflection: Inflection
    advice: Advice | None  # None where the data give no ground for any
    spending: Spending
    by_rule: dict[Rule, Inflection] = field(default_factory=dict)  # in the paper's method


def analyze_panel(
    panel: Panel, pipeline: Pipeline, spending: Spending, rng: np.random.Generator
) -> list[SystemAnalysis]:
    return [conclude(curve, pipeline, spending) for curve in rate_curves(panel, pipeline, rng)]


def conclude(
    curve: Curve, pipeline: Pipeline, spending: Spending, rule: Rule | None = None
) -> SystemAnalysis:
    """What the pipeline's method reads from a curve that it rated."""
    nothing = SystemAnalysis(curve, Inflection("undetermined"), None, spending)
    if not readable(curve):
        return nothing
    if pipeline.method == "paper":
        by_rule = {name: read(curve) for name, read in RULES.items()}
        inflection = by_rule[rule or "last_peak"]
        advice = paper_advice(inflection, curve.budgets, spending)
        return SystemAnalysis(curve, inflection, advice, spending, by_rule)

    # The 400 line is about a system's games against itself, whichever curve is shown.
    own = curve.alone if pipeline.mode == "joint" else curve
    if own is None or own.noise is None:
        return nothing
    # Checkpoints that only one session of each task reaches show nothing about the spread.
    panel = own.panel.at(np.append(True, own.noise.spare > 0))
    if len(without_slivers(panel.checkpoints)) < 2:
        return nothing
    evidence = Evidence(panel)
    return SystemAnalysis(curve, bounded(own, evidence), least_regret(evidence, spending), spending)


def readable(curve: Curve) -> bool:
    """Whether any rule has something to go on."""
    return len(without_slivers(curve.budgets)) > 1 and not mostly_unscored(curve.panel)


def mostly_unscored(panel: Panel) -> bool:
    """Whether most sessions, and all but a few, never rise above the lowest value of their task."""
    values = np.where(np.isnan(panel.values), -np.inf, panel.values)[panel.depths > 0]
    task = panel.task[panel.depths > 0]
    lowest = np.full(len(panel.tasks), np.inf)
    np.minimum.at(lowest, task, values[:, 0])
    risen = int((values.max(axis=1) > lowest[task]).sum())
    return risen < min(len(values) / 2, 10)
