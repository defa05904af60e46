"""All that the posterior sees of a panel: summaries of ranks within tasks, on each rung."""

import numpy as np

from elosim.arrays import Floats, Ints
from elosim.compiled import compiled
from elosim.inference.ladder import FIELD, RUNGS, Ladder
from elosim.trajectories.panel import Panel

# Of one checkpoint. "Next" is the next longer checkpoint, and "last" is the longest.
CHANCES = (
    "its split against the field",
    "its split against one session",
    "its split against the next split",
    "a session against another at the next",
    "a session against another three further on",
    "a session against another at the last",
    "the best of four against the best of four at the next",
)
SHARES = (
    "sessions that improve by the next",
    "sessions that improve by the last",
    "how far the order lasts to the next",
    "how far the order lasts to the last",
    "how much more often leaders improve",
    "how far up the order improvements land",
    "pairs that tie",
    "sessions that tie with the leader",
    "sessions at a ceiling that others share",
    "sessions at the lowest score",
    "where the leader would stand at the last",
    "where the last's worst would stand here",
)
RANKED = len(CHANCES) + len(SHARES)
DISPUTED = np.array([1, 3, 5, 7])  # summaries whose spread between tasks is kept as well
# Then the design: sessions, tasks, sessions a task, the grid's step, how far the nearest checkpoint
# is from the rung, and the sessions that a start-up cost forgoes.
SIZE = RANKED + len(DISPUTED)
GAP, WIDTH = SIZE + 4, SIZE + 6
MOST_SESSIONS, MOST_TASKS = 512, 32  # in a training pilot; more count as this many
MORE = 4  # each training pilot has a twin with this many times the sessions


def summarise(panel: Panel, ladder: Ladder) -> Floats:
    """[rung, WIDTH] The first checkpoint must be one that two sessions of some task reach."""
    order = np.argsort(panel.task, kind="stable")
    starts = np.flatnonzero(np.diff(panel.task[order], prepend=-1, append=-1))
    values = panel.values[order]
    reached = np.add.reduceat(~np.isnan(values), starts[:-1], dtype=np.int64)
    reached[reached < 2] = 0  # [task, checkpoint] a session without a rival has no rank
    at = ladder.rung_of(panel.checkpoints[reached.any(axis=0)])
    rungs = np.arange(RUNGS)
    nearest = np.abs(at - rungs[:, None]).argmin(axis=1)
    columns = np.unique(nearest)[::-1]  # longest first, like the rungs

    sessions = ladder.sessions(panel.checkpoints[columns])
    sessions /= sessions[0]
    field = np.abs(np.log(sessions / FIELD[:, None])).argmin(axis=1)
    pooled = _pooled(np.ascontiguousarray(values[:, columns].T), starts, sessions, field)
    chances = np.clip(pooled[:, : len(CHANCES)], 0.003, 0.997)
    pooled[:, : len(CHANCES)] = np.log(chances / (1 - chances)) / 2
    counts = reached[:, columns]
    # Tasks past the most in training are not counted, and so neither are their sessions.
    tasks = np.count_nonzero(counts, axis=0)
    tasks, each = np.minimum(tasks, MOST_TASKS), counts.sum(axis=0) / tasks
    design = (
        np.log(np.minimum(tasks * each, MOST_SESSIONS)) / 2 - 1,
        np.log(tasks) / 2,
        np.log(np.minimum(each, MOST_SESSIONS)) / 2 - 1,
        np.minimum(np.diff(at[columns], prepend=at[columns[0]]), 6) - 1,
    )
    known = np.column_stack([pooled, *design])
    place = np.interp(rungs, at[columns], np.arange(len(columns)))
    below, share = place.astype(np.int64), (place % 1)[:, None]
    on_rungs = (1 - share) * known[below] + share * known[np.minimum(below + 1, len(known) - 1)]
    gap = np.arcsinh(np.clip(at[nearest] - rungs, -RUNGS, RUNGS))
    # Without a start-up cost this is 0 on every rung.
    forgone = np.log(ladder.each[0] / ladder.each / ladder.sessions(ladder.each))
    return np.column_stack([on_rungs, gap, np.arcsinh(forgone)])


@compiled
def _pooled(values: Floats, starts: Ints, sessions: Floats, field: Ints) -> Floats:
    """[column, summary] Means over tasks, weighted by sessions, then the DISPUTED spreads."""
    sums = np.zeros((3, len(values), RANKED))
    for task in range(len(starts) - 1):
        own = values[:, starts[task] : starts[task + 1]]
        found = _of_task(own, sessions, field)
        for column in range(len(values)):
            weight = (~np.isnan(own[column])).sum()
            for kind in range(RANKED):
                if not np.isnan(found[column, kind]):
                    for power in range(3):
                        sums[power, column, kind] += weight * found[column, kind] ** power
    pooled = np.zeros((len(values), RANKED + len(DISPUTED)))
    for column in range(len(values)):
        for kind in range(RANKED):
            pooled[column, kind] = sums[1, column, kind] / max(sums[0, column, kind], 1)
        for extra, kind in enumerate(DISPUTED):
            square = sums[2, column, kind] / max(sums[0, column, kind], 1)
            pooled[column, RANKED + extra] = 4 * max(square - pooled[column, kind] ** 2, 0) ** 0.5
    return pooled


@compiled
def _of_task(values: Floats, sessions: Floats, field: Ints) -> Floats:
    """[column, RANKED] From one task's values [column, session]; NaN where it has no rivals."""
    found = np.full((len(values), RANKED), np.nan)
    ordered = [np.sort(row[~np.isnan(row)]) for row in values]
    last = sum([len(row) < 2 for row in ordered])  # a task may end before the others do
    if last == len(values):
        return found
    top, lowest, final = max([row[-1] for row in ordered[last:]]), ordered[-1][0], ordered[last]
    capped = len(final) > 1 and final[-2] == top
    for j in range(last, len(values)):
        here, k, count = ordered[j], sessions[j], len(ordered[j])
        near, far = max(j - 1, last), max(j - 3, last)
        row = found[j]
        row[:] = 0
        for rival in field:
            rival = max(rival, last)
            row[0] += _beats(here, k, ordered[rival], sessions[rival]) / len(field)
        row[1] = _beats(here, k, final, sessions[last])
        row[2] = _beats(here, k, ordered[near], sessions[near])
        for kind, other in enumerate((near, far, last)):
            # Games against a session's own future are taken out again.
            pairs, games = len(ordered[other]), count * len(ordered[other])
            own = (values[j] == values[other]).sum() / 2
            row[3 + kind] = (games * _beats(here, 1, ordered[other], 1) - own) / (games - pairs)
        row[6] = _beats(here, 4, ordered[near], 4)
        for session in range(values.shape[1]):
            value = values[j, session]
            if np.isnan(value):
                continue
            lead = _standing(here, value)
            for kind, other in enumerate((near, last)):
                later, weight = values[other, session], 1 / len(ordered[other])
                if not np.isnan(later):
                    row[7 + kind] += 2 * weight * (later > value)
                    row[9 + kind] += 3 * weight * lead * _standing(ordered[other], later)
                    if kind == 0 and later > value:
                        row[11] += 3 * weight * lead
                        row[12] += 2 * weight * _standing(here, later)
            equal = np.searchsorted(here, value, "right") - np.searchsorted(here, value)
            row[13] += 2 * (equal - 1) / (count - 1) / count
            row[14] += 2 * (equal - 1) / (count - 1) / equal * (value == here[-1])
            row[15] += 2 * (capped and value == top) / count
            row[16] += 2 * (value == lowest) / count
        row[17], row[18] = _standing(final, here[-1]), _standing(here, final[0])
    return found


@compiled
def _standing(ordered: Floats, value: float) -> float:
    """From -1, below all the sorted values, to 1, above them all."""
    below = np.searchsorted(ordered, value) + np.searchsorted(ordered, value, "right")
    return float(below / len(ordered) - 1)


@compiled
def _beats(own: Floats, draws: float, rival: Floats, rival_draws: float) -> float:
    """How the best of so many draws from one sorted sample scores against that of another."""
    score = before = under = 0.0  # `under` is the rival's distribution function after `passed`
    passed = 0
    for i, value in enumerate(own):
        if i + 1 < len(own) and own[i + 1] == value:
            continue
        halves = 0.0
        for inclusive in (False, True):
            start = passed
            while passed < len(rival) and (
                rival[passed] < value or (inclusive and rival[passed] == value)
            ):
                passed += 1
            if passed > start:
                under = (passed / len(rival)) ** rival_draws
            halves += under / 2
        upto = ((i + 1) / len(own)) ** draws
        score += (upto - before) * halves
        before = upto
    return score
