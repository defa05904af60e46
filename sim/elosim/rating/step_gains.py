"""Two estimates of what each step of budget gains, in log odds, for deciding on a split.

`from_records` is precise, and assumes a Bradley-Terry family. `from_tails` assumes nothing of
the kind, and is noisy. Both read only the order of one system's values within each task.
"""

import numpy as np

from elosim.arrays import Floats
from elosim.compiled import compiled
from elosim.rating.standings import Standings, ranks_of
from elosim.trajectories.panel import Panel

PSEUDO_SESSIONS = 0.15  # that improve as often as sampling does; they keep every gain finite
PSEUDO_GAMES = 0.2
SESSIONS_PER_POWER = 3  # the best of k is estimated only where there are 3 k sessions


def from_records(panel: Panel) -> Floats:
    """[step] The gains that maximise the rank likelihood of the sessions' improvements.

    In a Bradley-Terry family each step makes a draw of some strength. Going down a task's
    improvements from the best, each is owed to its own step with a chance in proportion to that
    strength, among all steps of all sessions that had not yet passed it.
    """
    ranks, present = ranks_of(panel), ~np.isnan(panel.values)
    span = int(ranks.max()) + 1
    lowest = np.full(len(panel.tasks), span)
    np.minimum.at(lowest, panel.task, ranks.min(axis=1))
    # The lowest value of a task stands for "no better than this": failures often share it.
    before = np.column_stack([lowest[panel.task], ranks[:, :-1]])
    session, step = np.nonzero(present & (ranks > before))
    task, rank = panel.task[session], ranks[session, step]
    order = np.lexsort((rank, task))
    task, rank = task[order], rank[order]
    # Efron's rule: tied improvements leave the field one after another, in equal shares.
    keys = task * span + rank
    first = np.searchsorted(keys, keys)
    tied = (np.arange(len(keys)) - first + 1) / (np.searchsorted(keys, keys, "right") - first)
    columns = np.arange(ranks.shape[1])
    field = Standings(ranks, present, panel.task, span).below(
        rank[:, None], task[:, None], columns, tied[:, None]
    )
    records = np.bincount(step, minlength=len(columns)).astype(float)
    strengths = _maximise(field, records, panel.checkpoints / panel.checkpoints[0])
    return np.asarray(np.diff(np.log(strengths.cumsum())))


@compiled
def _maximise(field: Floats, records: Floats, budgets: Floats) -> Floats:
    """Strengths [checkpoint] by minorise-maximise. `field` is [improvement, checkpoint]."""
    size = len(records)
    strengths, won, exposed = budgets.copy(), np.empty(size), np.empty(size)
    for c in range(1, size):
        strengths[c] -= budgets[c - 1]
    for _ in range(500):
        for c in range(size):
            won[c], exposed[c] = records[c], 0.0
        for e in range(len(field)):
            total = 0.0
            for c in range(size):
                total += field[e, c] * strengths[c]
            for c in range(size):
                exposed[c] += field[e, c] / total
        so_far = strengths[0]
        for c in range(1, size):
            stalled = PSEUDO_SESSIONS * budgets[c - 1] / budgets[c]
            won[c] += PSEUDO_SESSIONS - stalled
            for earlier in range(c):
                won[earlier] += stalled * strengths[earlier] / so_far
            so_far += strengths[c]
            for earlier in range(c + 1):
                exposed[earlier] += PSEUDO_SESSIONS / so_far
        change = 0.0
        for c in range(size):
            updated = won[c] / exposed[c] * exposed[0] / won[0]
            change = max(change, abs(updated / strengths[c] - 1))
            strengths[c] = updated
        if change < 1e-4:
            break
    return strengths


def from_tails(panel: Panel, total: float) -> tuple[Floats, Floats]:
    """[step] Gains when the best of `total` / budget sessions is kept, and effective sample sizes.

    The best of k sessions at a step's end meets the best of k at its start. That is a game
    between single sessions, weighted by (F G)^(k - 1) at the winner's value, where F and G are
    the two distributions. Games within one session are left out.
    """
    ranks, present = ranks_of(panel), ~np.isnan(panel.values[:, 1:])
    span, task, column = int(ranks.max()) + 1, panel.task[:, None], np.arange(present.shape[1])
    early, late = ranks[:, :-1], ranks[:, 1:]
    at_start, at_end = (Standings(r, present, panel.task, span) for r in (early, late))
    rivals = at_end.sizes[task * len(column) + column]
    present &= rivals > 1
    rivals = np.maximum(rivals, 1)
    wanted = total / np.sqrt(panel.checkpoints[1:] * panel.checkpoints[:-1])
    power = np.maximum(np.minimum(wanted, rivals / SESSIONS_PER_POWER), 1)

    points = []
    for own, other, peers, opponents in (
        (late, early, at_end, at_start),
        (early, late, at_start, at_end),
    ):
        beaten = opponents.below(own, task, column, 0.5) - (np.sign(own - other) + 1) / 2
        place = peers.below(own, task, column, 0.5) + 0.5
        weight = np.where(present, place * (beaten + 1) / rivals**2, 1) ** (power - 1)
        points.append((present * weight * beaten).sum(axis=0))
    ratio = panel.checkpoints[1:] / panel.checkpoints[:-1]
    gains = np.log((points[0] + PSEUDO_GAMES * ratio) / (points[1] + PSEUDO_GAMES))
    return gains, (present / power).sum(axis=0)
