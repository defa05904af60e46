"""Figures of a plan."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from elosim.planning.forecast import Forecast
from elosim.planning.pilot import Pilot
from elosim.planning.traits import LAG, TRAITS
from elosim.reports.figures import COLOURS, MARKERS, REFERENCE, budget_axis, label, panels, styled

BLUE, ORANGE = COLOURS[:2]
TITLES = {
    "improved": "Share of sessions that improve",
    "shuffled": "Change of order in a step",
    "drifted": f"Change of order in {LAG} steps",
}


@styled
def cost(designs: pd.DataFrame, max_regret: float, unit: str) -> Figure:
    figure, (panel,) = panels(size=(7, 4.2))
    family = designs["design"].str.partition("x")[2].str.replace(":", ", ")
    for i, (name, own) in enumerate(designs.groupby(family, sort=False)):
        x, y, colour = own["tokens"], own["regret"], COLOURS[i % len(COLOURS)]
        panel.vlines(x, own["regret_low"], own["regret_high"], color=colour, lw=1, alpha=0.5)
        panel.plot(x, y, color=colour, marker=MARKERS[i % len(MARKERS)], label=f"of {name}")
        for point, sessions in zip(zip(x, y, strict=True), own["sessions"], strict=True):
            panel.annotate(str(sessions), point, (4, 4), textcoords="offset points", color=colour)
    panel.axhline(max_regret, **REFERENCE)
    panel.set(ylabel="Expected regret (Elo)", ylim=(0, None))
    panel.legend(title="Sessions")
    budget_axis(panel, label(f"Cost of the study ({unit})"))
    return figure


@styled
def fitted(pilot: Pilot, forecast: Forecast, unit: str) -> Figure:
    figure, (first, *rest) = panels(4, 2, (4.4, 2.9), sharex=True)
    curve, budgets = pilot.curve, pilot.panel.checkpoints
    lines = first.plot(budgets, np.array([t.curve for t in forecast.truths]).T, color=ORANGE)
    for line in lines:
        line.set(alpha=0.25, linewidth=0.7)
    first.fill_between(curve.budgets, curve.low, curve.high, color=BLUE, alpha=0.2, lw=0)
    (own,) = first.plot(curve.budgets, curve.elo, "o-", color=BLUE, ms=3)
    first.legend([own, lines[0]], ["Pilot", "Fitted agents"], loc="upper left")
    first.set_title("Self Elo")
    for panel, (name, title) in zip(rest, TITLES.items(), strict=True):
        trait = TRAITS.index(name)
        low, high = np.quantile(pilot.fit.simulated[:, trait], [0.05, 0.95], axis=0)
        panel.fill_between(budgets[1:], low, high, color=ORANGE, alpha=0.25, lw=0)
        panel.plot(budgets[1:], pilot.fit.observed[trait], "o-", color=BLUE, ms=3)
        panel.set(title=title, ylim=(-0.02, None))
    for panel in (first, *rest):
        budget_axis(panel, "")
    figure.supxlabel(label(unit.capitalize()), fontsize=10)
    return figure
