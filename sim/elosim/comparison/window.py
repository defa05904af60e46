"""The budgets at which systems are compared unless others are asked for."""

from dataclasses import replace

import numpy as np

from elosim.arrays import Floats
from elosim.comparison.footing import logged_at, schedule, thinned
from elosim.trajectories.grid import RATIO, default_grid, reach
from elosim.trajectories.panel import Panel
from elosim.trajectories.table import Trajectories


def default_panel(table: Trajectories, through: float | None) -> Panel:
    """Each system from where half of its scoring sessions have a score to where they thin out.

    Any earlier, a system that merely logs its first score sooner would sweep every game.
    """
    panel = thinned(table, _fair(table, default_grid(table, through)))
    scored, values = panel.values > -np.inf, panel.values.copy()
    # A system that scores only after another has ended must still meet it.
    early = panel.checkpoints < min(reach(table).min(), through or np.inf) / RATIO
    for system in range(len(table.systems)):
        own = panel.system == system
        firsts = scored[own & scored.any(axis=1)].argmax(axis=1)
        if len(firsts):
            values[own, : min(int(np.median(firsts)), early.sum())] = np.nan
    return replace(panel, values=values)


def _fair(table: Trajectories, grid: Floats) -> Floats:
    """Moved to where the system with the stalest scores logs, if that evens their ages."""
    taken = np.log(logged_at(table, grid))
    logged = schedule(table, int(taken.mean(axis=1).argmin()))
    if logged is None:
        return grid
    nearest = logged[np.abs(np.log(logged / grid[:, None])).argmin(axis=1)]
    moved = np.unique(np.where((logged[0] <= grid) & (grid <= logged[-1]), nearest, grid))
    uneven = np.ptp(np.log(logged_at(table, moved)), axis=0).mean()
    return moved if uneven < np.ptp(taken, axis=0).mean() / 2 else grid
