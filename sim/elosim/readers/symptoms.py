"""Warnings about logs that can be read, but probably mean something else."""

import unicodedata

import numpy as np

from elosim.arrays import Bools, Floats, Ints
from elosim.budgets import format_budget
from elosim.errors import listed
from elosim.trajectories.panel import REACH
from elosim.trajectories.table import Trajectories


def of_files(table: Trajectories, lengths: list[int], sources: list[str]) -> list[str]:
    """Files that each number their sessions from 1 would be merged without a word."""
    if len(lengths) == 1:
        return []
    file = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    home = np.zeros(len(table.ends), dtype=np.int32)
    home[table.session] = file
    if not (shared := home[table.session] != file).any():
        return []
    row = shared.argmax()
    session = table.session[row]
    return [
        f"Session {table.sessions[session]!r} is in both {sources[file[row]]} and "
        f"{sources[home[session]]}, and counts as one session. If the files hold different "
        "systems, tasks or sessions, say which with --from-name."
    ]


def of_order(table: Trajectories) -> list[str]:
    """Costs per call go up and down in file order, or stay the same."""
    session, budgets = table.session, table.budgets
    within = session[1:] == session[:-1]
    if len(within) - within.sum() >= len(table.ends):  # sessions take turns
        order = np.argsort(session, kind="stable")
        session, budgets = session[order], budgets[order]
        within = session[1:] == session[:-1]

    def somewhere(step: Bools) -> Bools:
        return np.bincount(session[1:][within & step], minlength=len(table.ends)) > 0

    # Parallel workers log slightly out of order, so a small dip does not count.
    uneven = somewhere(budgets[1:] > budgets[:-1]) & somewhere(budgets[1:] < REACH * budgets[:-1])
    if within.any() and (budgets[1:] == budgets[:-1])[within].all():
        seen = "Budgets never change within a session"
    elif uneven.any() and not _only_shuffled(table):
        seen = (
            f"Budgets go up and down within {uneven.sum():,} of {len(uneven):,} sessions, "
            f"such as {table.sessions[uneven.argmax()]!r}"
        )
    else:
        return []
    return [
        f"{seen}. They were read as cumulative, with the rows in any order. If each is the cost "
        "of one call, add --per-call to accumulate them."
    ]


def _only_shuffled(table: Trajectories) -> bool:
    """Whether, sorted by budget, the rows lie on one grid or hold a best score so far."""
    session, budgets, scores = _sorted_sample(table)
    within = np.diff(session) == 0
    if (budgets[1:] == budgets[:-1])[within].any():
        return False
    if len(table.ends) > 1 and len(np.unique(budgets)) == np.bincount(session).max():
        return True
    rises, falls = scores[1:] > scores[:-1], scores[1:] < scores[:-1]
    return bool(rises[within].sum() >= 10 and not falls[within].any())


def _sorted_sample(table: Trajectories) -> tuple[Ints, Floats, Floats]:
    """Session, budget and score of the first sessions' rows, which are enough to show a habit."""
    sample = table.session < np.searchsorted(np.bincount(table.session).cumsum(), 100_000) + 2
    session, budgets, scores = table.session[sample], table.budgets[sample], table.scores[sample]
    order = np.lexsort((scores, budgets, session))
    return session[order], budgets[order], scores[order]


def of_direction(table: Trajectories) -> list[str]:
    """Read the wrong way up, a session's first score is its best, and every split looks good."""
    session, _, scores = _sorted_sample(table)
    session, scores = session[scores > -np.inf], scores[scores > -np.inf]
    moved = (np.diff(session) == 0) & (scores[1:] != scores[:-1])
    task, fell = table.task[session[1:][moved]], (scores[1:] < scores[:-1])[moved]
    moves, falls = np.bincount(task), np.bincount(task, fell)
    if not len(wrong := np.flatnonzero((moves >= 15) & (falls >= 0.85 * moves))):
        return []
    tasks = listed(table.tasks[task] for task in wrong)
    remedy = "leave out" if table.signs[wrong[0]] < 0 else "add"
    return [
        f"Scores nearly always get worse within a session, on {tasks}. "
        f"If the direction is wrong, so is every result: {remedy} --lower-is-better."
    ]


def of_ends(table: Trajectories) -> list[str]:
    """If only improvements are logged, a session seems to stop at its last one."""
    last = table.budgets == table.ends[table.session]
    before, final = np.full((2, len(table.ends)), -np.inf)
    np.maximum.at(before, table.session, np.where(last, -np.inf, table.scores))
    np.maximum.at(final, table.session[last], table.scores[last])
    telling = before > -np.inf
    if not telling.any() or (final > before)[telling].mean() < 0.9:
        return []
    cell = np.unique(table.system * len(table.tasks) + table.task, return_inverse=True)[1]
    longest = np.zeros(cell.max() + 1)
    np.maximum.at(longest, cell, table.ends)
    if (table.ends >= 0.9 * longest[cell]).all():
        return []
    return [
        "Sessions end on their best score, at budgets from "
        f"{format_budget(table.ends.min())} to {format_budget(table.ends.max())}, so their ends "
        "look cut short. If only improvements were logged, state where they really ended with "
        "--end or --column end=NAME: otherwise those that stalled drop out and the curve is biased."
    ]


def of_zeros(table: Trajectories) -> list[str]:
    """Where lower is better, a crash logged as 0 beats every real score."""
    if (table.signs > 0).all() or not (zero := table.scores == 0).any():
        return []
    task = table.task[table.session]
    real = np.isfinite(table.scores) & ~zero
    best = np.full(len(table.tasks), -np.inf)
    np.maximum.at(best, task[real], table.scores[real])
    near = np.bincount(task[real & (table.scores > 1.9 * best[task])], minlength=len(best))
    # A true optimum of 0 is approached. A crash stands apart, with the real scores in a bunch.
    apart = (
        (table.signs < 0) & (best < 0) & (2 * near > np.bincount(task[real], minlength=len(best)))
    )
    if not (odd := zero & apart[task]).any():
        return []
    first = task[odd.argmax()]
    return [
        f"On {table.tasks[first]!r}, scores of exactly 0 rank best, far from the next best of "
        f"{-best[first]:g}. If they are crashes, leave them blank or mark them with --failed."
    ]


def of_names(table: Trajectories) -> list[str]:
    """A slip in one name would split a system, task or session in two."""
    warnings = []
    for role in ("systems", "tasks", "sessions"):
        spellings: dict[str, list[str]] = {}
        for name in dict.fromkeys(getattr(table, role)):
            plain = "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
            spellings.setdefault(plain, []).append(name)
        if twins := next((own for own in spellings.values() if len(own) > 1), None):
            names = listed(map(repr, twins))
            warnings.append(f"The {role} {names} are spelled almost alike, and are kept apart.")
    return warnings
