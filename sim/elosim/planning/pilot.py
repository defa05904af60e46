"""One system's sessions, cut to what a plan needs, and what they leave in doubt."""

from dataclasses import dataclass, replace

import numpy as np

from elosim.analysis.systems import mostly_unscored
from elosim.budgets import format_budget
from elosim.errors import InputError, listed, unknown
from elosim.planning.fit import Fit
from elosim.planning.traits import Layout
from elosim.rating.curve import Curve
from elosim.rating.options import Pipeline
from elosim.rating.pipeline import rate_curves
from elosim.trajectories.grid import RATIO, default_grid, without_slivers
from elosim.trajectories.panel import REACH, Panel, best_so_far
from elosim.trajectories.table import Trajectories

LEAST_CHECKPOINTS = 8  # kept from a pilot that has them, however far it is from the budget
MOST_SESSIONS = 3_000
FEW_SESSIONS = 20
MANY_TIES = 0.05
POOR_MATCH = 0.01


@dataclass(frozen=True)
class Pilot:
    panel: Panel
    curve: Curve
    fit: Fit

    @classmethod
    def of(cls, panel: Panel, fit: Fit, rng: np.random.Generator) -> "Pilot":
        return cls(panel, rate_curves(panel, Pipeline(), rng)[0], fit)

    def doubts(self, logged: int, deepest: float) -> list[str]:
        """Warnings about a pilot taken from `logged` sessions, for budgets up to `deepest`."""
        found = _doubts(self.panel, logged, deepest)
        if self.fit.match < POOR_MATCH:
            found.append(
                "The fitted agents do not behave quite like the pilot, so the forecasts are a "
                "rough guide. The report's figure shows where they differ."
            )
        return found


def one_system(table: Trajectories, system: str | None) -> Trajectories:
    if system is None and len(table.systems) > 1:
        raise InputError(
            f"the pilot has {len(table.systems)} systems, and a plan is for one. Choose with "
            f"--system: {listed(table.systems)}"
        )
    if system is not None and system not in table.systems:
        raise unknown("system", system, table.systems)
    index = 0 if system is None else table.systems.index(system)
    kept = table.system == index
    rows = kept[table.session]
    return replace(
        table,
        systems=(table.systems[index],),
        sessions=tuple(name for name, own in zip(table.sessions, kept, strict=True) if own),
        system=np.zeros(kept.sum(), dtype=np.int64),
        task=table.task[kept],
        ends=table.ends[kept],
        session=(np.cumsum(kept) - 1)[table.session[rows]],
        budgets=table.budgets[rows],
        scores=table.scores[rows],
    )


def on_grid(table: Trajectories, first: float, budget: float) -> Panel:
    """At the checkpoints of `analyze`, without those far below `first` or far above `budget`."""
    grid = default_grid(table, budget)
    grid = grid[without_slivers(grid)]
    if budget < RATIO * grid[0]:
        raise InputError(
            f"the pilot's curve starts at {format_budget(grid[0])}, so it says nothing on how to "
            f"split a budget of {format_budget(budget)}"
        )
    grid = grid[: max(int((grid <= RATIO**2 * budget).sum()), LEAST_CHECKPOINTS)]
    start = min(int(np.searchsorted(grid, first / REACH)) - 1, len(grid) - LEAST_CHECKPOINTS)
    return best_so_far(table, grid[max(start, 0) :])


def usable(panel: Panel, rng: np.random.Generator) -> Panel:
    """The sessions and checkpoints at which some session has a rival on its task."""
    panel = panel.take(panel.depths > 1)
    if len(panel.task) > MOST_SESSIONS:  # whole tasks where possible, so that rivals stay
        order = np.lexsort((rng.random(len(panel.task)), rng.random(len(panel.tasks))[panel.task]))
        share = max(MOST_SESSIONS // len(np.unique(panel.task)), 10)
        by_task = panel.task[order]
        starts = np.flatnonzero(np.diff(by_task, prepend=-1))
        place = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
        panel = panel.take(np.sort(order[place < share][:MOST_SESSIONS]))
    panel = panel.take(np.bincount(panel.task)[panel.task] > 1)
    if not len(panel.task):
        raise InputError(
            "a pilot needs two sessions on one task that each reach two checkpoints. With less, "
            "assume an agent with --agent"
        )
    panel = panel.at(slice(1 + np.count_nonzero(Layout(panel).sessions)))
    if mostly_unscored(panel):
        raise InputError(
            f"most sessions of {panel.systems[0]} never rise above the lowest score, so no agent "
            "can be fitted to them. Run a longer pilot, or assume an agent with --agent"
        )
    return panel


def _doubts(panel: Panel, logged: int, deepest: float) -> list[str]:
    count, last = len(panel.task), panel.checkpoints[-1]
    found = []
    if last < REACH * deepest:
        found.append(
            f"The pilot's curve ends at {format_budget(last)}, short of {format_budget(deepest)}. "
            "What the agent does beyond it is a guess, and the forecasts rest on that guess."
        )
    if count < FEW_SESSIONS:
        found.append(
            f"{count} sessions leave the agent in much doubt. Go by the range of each regret as "
            "well as by its mean."
        )
    if count < logged:
        found.append(
            f"The fit uses {count:,} of {logged:,} sessions. It takes at most {MOST_SESSIONS:,}, "
            "each of which reaches two checkpoints and has a rival on its task."
        )
    if short := int((panel.depths < len(panel.checkpoints)).sum()):
        found.append(
            f"{short} of {count} sessions end before {format_budget(last)}. The fit takes their "
            "ends as unrelated to their scores, and planned sessions run to their full depth."
        )
    if never := int((~(panel.values > -np.inf).any(axis=1)).sum()):
        found.append(f"{never} of {count} sessions never score. Planned sessions fail as often.")
    layout = Layout(panel)
    tied = sum(np.diff(ties).sum() for ties in layout.ties) - (panel.values == -np.inf).sum()
    if (rate := tied / layout.depths.sum()) > MANY_TIES:
        ends = zip(layout.ties, layout.reached.sum(axis=1), strict=True)
        capped = any(len(ties) and ties[-1, 1] == total for ties, total in ends)
        found.append(
            f"{rate:.0%} of the pilot's best scores are shared between sessions, and planned "
            "sessions tie in the same places."
            + " A task's top score, where it is shared, is taken for a ceiling."
            * bool(capped)
        )
    return found
