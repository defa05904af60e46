"""From the log of a run that is going on, and the logs of a pilot, to what a policy sees."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from elosim.errors import InputError, listed
from elosim.policies.pilot import Pilot
from elosim.policies.state import Session, Terms
from elosim.readers.logs import Logs
from elosim.trajectories.grid import default_grid
from elosim.trajectories.panel import best_so_far
from elosim.trajectories.table import Trajectories

OVER = ("finished", "crashed", "ended")  # as the status of a session's last row
STANDSTILL = 3  # rows without a score at a session's last budget: two orders that spent nothing
UNNAMED = "task"


def sessions_of(
    logs: Logs, running: Mapping[str, float], ended: Collection[str], terms: Terms
) -> tuple[Session, ...]:
    """In the order of their names, with s2 before s10, so that row order leaves no trace."""
    table = logs.table
    for role, names in (("system", table.systems), ("task", table.tasks)):
        if len(names) > 1:
            raise InputError(
                f"a run is one system on one task, and the log has the {role}s {listed(names)}. "
                f"Choose one with --{role}"
            )
    blank = (table.scores == -np.inf) & (table.budgets == table.ends[table.session])
    stuck = np.bincount(table.session[blank], minlength=len(table.ends)) >= STANDSTILL
    statuses = logs.last_status or [""] * len(stuck)
    over = {
        *ended,
        *(n for n, s, t in zip(table.sessions, stuck, statuses, strict=True) if s or t in OVER),
    }

    logged = {name: _session(table, i) for i, name in enumerate(table.sessions)}
    sessions = []
    for name in sorted({*logged, *running, *ended}, key=_natural):
        session = logged.get(name) or Session(name, 0.0, np.empty(0), np.empty(0))
        until = running.get(name)
        if name in over or (until is None and not terms.resumable):
            session = replace(session, ended=True)
        elif until is not None and (terms.resumable or not session.reached(until)):
            session = replace(session, until=until)
        sessions.append(session)
    return tuple(sessions)


def pilot_of(
    earlier: Trajectories, run: Trajectories, task: str | None, terms: Terms
) -> Pilot | None:
    """None if it has no two sessions to compare. `task` is the run's, if that was given."""
    system = run.systems[0] if run.systems else None
    if len(earlier.systems) > 1 and system not in earlier.systems:
        raise InputError(
            f"the pilot has the systems {listed(earlier.systems)}. Choose one with --system"
        )
    own = earlier.system == (earlier.systems.index(system) if system in earlier.systems else 0)
    scored = own[earlier.session] & (earlier.scores > -np.inf) & (earlier.budgets > 0)
    if not scored.any() or np.bincount(earlier.task[own]).max() < 2:
        return None
    panel = best_so_far(earlier, default_grid(earlier, terms.longest)).only(
        int(earlier.system[own][0])
    )

    task = task or (run.tasks[0] if run.tasks else UNNAMED)
    if len(earlier.tasks) == 1 and UNNAMED in (task, *earlier.tasks):
        task = earlier.tasks[0]
    same = own & (np.array(earlier.tasks)[earlier.task] == task)
    return Pilot(panel, tuple(_session(earlier, i) for i in np.flatnonzero(same).tolist()))


def _session(table: Trajectories, index: int) -> Session:
    rows = table.session == index
    return Session.of(
        table.sessions[index], table.budgets[rows], table.scores[rows], table.ends[index]
    )


def _natural(name: str) -> tuple[list[str], str]:
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name
