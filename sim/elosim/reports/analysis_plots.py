"""Figures of an analysis. Each system has a panel of its own, smaller when there are many."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from elosim.analysis.systems import SystemAnalysis
from elosim.rating.solver import SAMPLING_SLOPE
from elosim.reports.figures import COLOURS, MARKERS, REFERENCE, budget_axis, label, panels, styled

MOST_PANELS = 60
BLUE, ORANGE = COLOURS[:2]


@styled
def curves(systems: Sequence[SystemAnalysis], unit: str, joint: bool) -> Figure:
    figure, axes = _grid(systems, unit.capitalize(), "Joint Elo" if joint else "Self Elo", joint)
    for panel, system in axes:
        curve, found = system.curve, system.inflection
        first, last = curve.budgets[[0, -1]]
        panel.fill_between(curve.budgets, curve.low, curve.high, color=BLUE, alpha=0.2, lw=0)
        panel.plot(curve.budgets, curve.elo, "o-", color=BLUE, ms=3, label="Rating")
        sampling = curve.elo[0] + SAMPLING_SLOPE * np.log10(curve.budgets / first)
        panel.plot(curve.budgets, sampling, label="Sampling", **REFERENCE)
        if found.high is not None:
            panel.axvspan(found.low or first, min(found.high, last), color=ORANGE, alpha=0.1, lw=0)
        if found.budget is not None:
            panel.axvline(found.budget, color=ORANGE, linewidth=1.2)
        budget_axis(panel, "")
    axes[0][0].legend(loc="upper left")
    return figure


@styled
def slopes(systems: Sequence[SystemAnalysis], unit: str) -> Figure:
    figure, axes = _grid(systems, unit.capitalize(), "Elo per decade")
    for panel, system in axes:
        c = system.curve
        panel.fill_between(c.budgets, c.slope_low, c.slope_high, color=BLUE, alpha=0.2, lw=0)
        panel.plot(c.budgets, c.slope, "o-", color=BLUE, ms=3)
        panel.axhline(SAMPLING_SLOPE, **REFERENCE)
        budget_axis(panel, "")
    return figure


@styled
def worth(systems: Sequence[SystemAnalysis]) -> Figure:
    figure, axes = _grid(systems, "Sessions", "Elo over one session")
    for panel, system in axes:
        advice = system.advice
        assert advice is not None
        assert advice.worth is not None
        sessions, gain = advice.worth.sessions, advice.worth.gain
        panel.fill_between(
            sessions, advice.worth.low, advice.worth.high, color=BLUE, alpha=0.2, lw=0
        )
        panel.plot(sessions, gain, "o-", color=BLUE, mfc="white", ms=3, lw=1)
        plausible, chosen = np.isin(sessions, advice.plausible), sessions == advice.sessions
        panel.plot(sessions[plausible], gain[plausible], "o", color=BLUE, ms=3.5)
        panel.plot(sessions[chosen], gain[chosen], "D", color=ORANGE, ms=6)
        panel.axhline(0, **REFERENCE)
        panel.set_xlim(0.9, max(1.1 * sessions[-1], 2.2))
        budget_axis(panel, "")
    return figure


@styled
def together(systems: Sequence[SystemAnalysis], unit: str) -> Figure:
    """Whole curves where each can have a colour, and otherwise their last ratings."""
    ranked = sorted((system.curve for system in systems), key=lambda curve: -curve.elo[-1])
    if len(ranked) <= len(COLOURS):
        figure, (panel,) = panels(size=(7, 4))
        for curve, colour, marker in zip(ranked, COLOURS, MARKERS, strict=False):
            panel.fill_between(curve.budgets, curve.low, curve.high, color=colour, alpha=0.1, lw=0)
            panel.plot(
                curve.budgets, curve.elo, color=colour, marker=marker, label=label(curve.name)
            )
        figure.legend(loc="outside right upper")
        panel.set_ylabel("Joint Elo")
        budget_axis(panel, unit.capitalize())
        return figure
    ranked = ranked[: 2 * MOST_PANELS]
    figure, (panel,) = panels(size=(7.5, 1 + 0.18 * len(ranked)))
    y = np.arange(len(ranked))
    panel.hlines(y, [c.low[-1] for c in ranked], [c.high[-1] for c in ranked], color=BLUE, lw=1)
    panel.plot([curve.elo[-1] for curve in ranked], y, "o", color=BLUE)
    panel.set_yticks(y, [label(curve.name, 44) for curve in ranked], fontsize=8)
    panel.set(xlabel="Joint Elo at its last checkpoint", ylim=(len(y) - 0.3, -0.7))
    return figure


def _grid(
    systems: Sequence[SystemAnalysis], x: str, y: str, one_scale: bool = False
) -> tuple[Figure, list[tuple[Axes, SystemAnalysis]]]:
    shown = systems[:MOST_PANELS]
    count = len(shown)
    columns, size = (
        (2, (4.4, 3.0)) if count <= 4 else (3, (3.2, 2.5)) if count <= 12 else (5, (2.1, 1.6))
    )
    figure, axes = panels(count, columns, (6, 3.8) if count == 1 else size, sharey=one_scale)
    for panel, system in zip(axes, shown, strict=True):
        panel.set_title(label(system.curve.name, 30), fontsize=10 if count <= 12 else 8)
        if count > 12:  # minor ticks take most of the time to draw
            panel.set_xscale("log")
            panel.minorticks_off()
    if count < len(systems):
        figure.suptitle(f"The first {count} of {len(systems)} systems; the tables have them all")
    figure.supxlabel(label(x), fontsize=10)
    figure.supylabel(y, fontsize=10)
    return figure, list(zip(axes, shown, strict=True))
