"""The budgets at which systems are compared unless others are asked for."""

from dataclasses import replace

import numpy as np

from elosim.comparison.footing import thinned
from elosim.trajectories.grid import RATIO, default_grid, reach
from elosim.trajectories.panel import Panel
from elosim.trajectories.table import Trajectories


def default_panel(table: Trajectories, through: float | None) -> Panel:
    """Each system from where half of its scoring sessions have a score to where they thin out.

    Any earlier, a system that merely logs its first score sooner would sweep every game.
    """
    panel = thinned(table, default_grid(table, through))
    scored, values = panel.values > -np.inf, panel.values.copy()
    # A system that scores only after another has ended must still meet it.
    early = panel.checkpoints < min(reach(table).min(), through or np.inf) / RATIO
    for system in range(len(table.systems)):
        own = panel.system == system
        firsts = scored[own & scored.any(axis=1)].argmax(axis=1)
        if len(firsts):
            values[own, : min(int(np.median(firsts)), early.sum())] = np.nan
    return replace(panel, values=values)
