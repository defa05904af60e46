"""Each system's curve, inflection point and advice. Studies and `analyze` both call this."""

from dataclasses import dataclass

import numpy as np

from elosim.allocation.advice import Advice, Spending, paper_advice
from elosim.inflection.estimate import Inflection
from elosim.inflection.paper import last_peak
from elosim.rating.curve import Curve
from elosim.rating.options import Pipeline
from elosim.rating.pipeline import rate_curves
from elosim.trajectories.panel import Panel


@dataclass(frozen=True)
class SystemAnalysis:
    curve: Curve
    inflection: Inflection
    advice: Advice | None  # None where the data give no ground for any


def analyze_panel(
    panel: Panel, pipeline: Pipeline, spending: Spending, rng: np.random.Generator
) -> list[SystemAnalysis]:
    return [conclude(curve, pipeline, spending) for curve in rate_curves(panel, pipeline, rng)]


def conclude(curve: Curve, pipeline: Pipeline, spending: Spending) -> SystemAnalysis:
    """What the pipeline's method reads from a curve that it rated."""
    inflection = last_peak(curve)
    return SystemAnalysis(curve, inflection, paper_advice(inflection, curve.budgets, spending))
