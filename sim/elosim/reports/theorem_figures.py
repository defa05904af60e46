"""A theorem's simulations over its exact laws, with their differences beneath."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from elosim.reports.figures import COLOURS, MARKERS, REFERENCE, budget_axis, panels, styled
from elosim.theorems.experiments import Line, Plot, Theorem
from elosim.theorems.suite import Findings
from elosim.theorems.verdicts import PROBABILITY_MARGIN

_DIGIT_TICKS = (0, 1, 3, 9, 30, 100, 300)
_DODGE = 0.014  # of the axis, between series whose intervals would hide each other


@styled
def theorem_figure(theorem: Theorem, findings: Findings) -> Figure:
    count = len(theorem.plots)
    figure, axes = panels(2 * count, count, (3.7, 2.4), sharex="col", height_ratios=(5, 2))
    points = findings.points[findings.points["theorem"] == theorem.number]
    for i, (key, plot) in enumerate(theorem.plots.items()):
        own = points[points["plot"] == key]
        _draw(axes[i], axes[count + i], theorem, key, own, findings.reach)
        _frame(axes[i], axes[count + i], plot)
    return figure


def _draw(
    top: Axes, bottom: Axes, theorem: Theorem, key: str, points: pd.DataFrame, reach: float
) -> None:
    # Digits are drawn at 1 + digits on a log axis, which spreads out the small budgets.
    offset = 1 if theorem.plots[key].scale == "digits" else 0
    low, high = points["x"].min() + offset, points["x"].max() + offset
    smooth = np.geomspace(low, high, 50)
    if reference := theorem.plots[key].reference:
        top.plot(smooth, [reference(point - offset) for point in smooth], **REFERENCE)
    experiments = [experiment for experiment in theorem.experiments if experiment.plot == key]
    shared = isinstance(experiments[0], Line)  # all series of such a plot have the same law
    for i, experiment in enumerate(experiments):
        own = points[points["series"] == experiment.label]
        x, error = own["x"] + offset, reach * own["mcse"]
        style: dict[str, Any] = {"color": COLOURS[i], "marker": MARKERS[i], "linestyle": "none"}
        exact = [experiment.law(point - offset) for point in smooth]
        top.plot(smooth, exact, color=REFERENCE["color"] if shared else COLOURS[i], linewidth=1)
        size = 4 + 2 * (len(experiments) - 1 - i) * shared
        top.plot(
            x, own["measured"], label=experiment.label, markersize=size, fillstyle="none", **style
        )
        dodged = x * (high / low) ** (_DODGE * (i - (len(experiments) - 1) / 2))
        bottom.errorbar(
            dodged, own["measured"] - own["exact"], error, markersize=3, elinewidth=1, **style
        )
    if not shared:
        bottom.axhspan(-PROBABILITY_MARGIN, PROBABILITY_MARGIN, color="#eeeeee", zorder=0)


def _frame(top: Axes, bottom: Axes, plot: Plot) -> None:
    top.set(title=plot.title, ylabel=plot.y)
    bottom.axhline(0, color=REFERENCE["color"], linewidth=0.6, zorder=1)
    bottom.set_ylabel("Difference")
    budget_axis(bottom, plot.x)
    if plot.scale == "digits":
        names = [f"1e{digits}" if digits > 1 else str(10**digits) for digits in _DIGIT_TICKS]
        bottom.set_xticks(np.add(_DIGIT_TICKS, 1), names)
        bottom.minorticks_off()
    bottom.legend(
        *top.get_legend_handles_labels(),
        loc="upper center",
        bbox_to_anchor=(0.5, -0.5),
        ncols=2,
        fontsize=8,
        handletextpad=0.1,
        columnspacing=0.6,
    )
