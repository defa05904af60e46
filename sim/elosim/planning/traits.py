"""What the fit matches: four traits of each step of a pilot, from ranks within tasks."""

import numpy as np

from elosim.arrays import Floats, Ints
from elosim.compiled import compiled
from elosim.planning.prior import Shapes
from elosim.trajectories.panel import Panel

# The share of sessions that improve; a session's score against the others a step before; and how
# far the order of the sessions has changed since a step before, and since LAG steps before.
TRAITS = ("improved", "won", "shuffled", "drifted")
LAG = 5


class Layout:
    """A pilot's tasks, depths and ties, which are laid over every pilot that is simulated."""

    def __init__(self, panel: Panel) -> None:
        order = np.argsort(panel.task, kind="stable")
        self.values = panel.values[order]
        self.depths = panel.depths[order]
        self._starts = np.append(np.unique(panel.task[order], return_index=True)[1], len(order))
        tasks = np.split(self.values, self._starts[1:-1])
        self.reached = np.array([(~np.isnan(task)).sum(axis=0) for task in tasks])  # [task, point]
        self.ties = [_ties(task) for task in tasks]
        levels = [np.arange(count) for count in self.reached.sum(axis=1)]
        for own, ties in zip(levels, self.ties, strict=True):
            for start, stop in ties:
                own[start:stop] = start
        self._levels = np.concatenate(levels)

    @property
    def sessions(self) -> Ints:
        """[step] How many sessions reach its end beside another of their task."""
        return np.asarray(np.where(self.reached > 1, self.reached, 0).sum(axis=0)[1:])

    def traits(self, values: Floats) -> Floats:
        """[pilot, trait, step] of best scores [pilot, session, checkpoint]."""
        sums = [_sums(pilot, self.depths, self._starts, self._levels) for pilot in values]
        return np.asarray(np.array(sums) / self.sessions)


def steadied(traits: Floats) -> Floats:
    """Traits on scales where their noise depends little on their size."""
    shares = traits * np.array([1, 2, 1, 1])[:, None] - np.array([0, 1, 0, 0])[:, None]
    return np.asarray(np.arcsin(np.sqrt(np.clip(shares, 0, 1))))


def expected(shapes: Shapes) -> Floats:
    """[agent, trait, step] Roughly the traits of a large pilot without ties."""
    luck, warming = shapes.luck, np.diff(shapes.warmth)
    rises, scale = np.diff(luck), np.exp(shapes.taper * (luck + 0.5))
    width = np.sqrt(scale**2 + 0.7 * shapes.spread**2)
    middle = (scale[:, 1:] + scale[:, :-1]) / 2
    gain = 2 * (middle * rises + warming) / (width[:, 1:] + width[:, :-1])
    traits = [np.where(warming > 0, 1, -np.expm1(-rises)), (1 + np.tanh(gain / 2)) / 2]
    free = scale / width
    held = np.sqrt(np.maximum(1 - free**2, 0))
    for lag in (1, LAG):
        since = np.maximum(np.arange(1, luck.shape[1]) - lag, 0)
        kept = 3 / (1 + 2 * np.exp(np.minimum(luck[:, 1:] - luck[:, since], 30)))
        traits.append((1 - held[:, 1:] * held[:, since] - free[:, 1:] * free[:, since] * kept) / 2)
    return np.stack(traits, axis=1)


def _ties(values: Floats) -> Ints:
    """[tie, 2] Where, among one task's sorted values, lie those that sessions share or lack."""
    present = ~np.isnan(values)
    fresh = present & np.column_stack([present[:, 0], values[:, 1:] != values[:, :-1]])
    levels, counts = np.unique(values[present], return_counts=True)
    shared = (np.unique(values[fresh], return_counts=True)[1] > 1) | (levels == -np.inf)
    return np.column_stack([counts.cumsum() - counts, counts.cumsum()]).compress(shared, axis=0)


@compiled
def _sums(values: Floats, depths: Ints, starts: Ints, levels: Ints) -> Floats:
    """[trait, step] Summed over sessions. `levels` ranks each place in a task's order."""
    points = values.shape[1]
    sums, offset = np.zeros((4, points - 1)), 0
    for task in range(len(starts) - 1):
        own, deep = values[starts[task] : starts[task + 1]], depths[starts[task] : starts[task + 1]]
        ranks, count = _ranks(own, deep, levels[offset:]), deep.sum()
        offset += count
        for end in range(1, points):
            there = np.flatnonzero(deep > end)
            n = len(there)
            if n < 2:
                break
            late, early = ranks[:, end][there], ranks[:, end - 1][there]
            long_ago = ranks[:, max(end - LAG, 0)][there]
            among_late, among_early = _below(late, count), _below(early, count)
            among_long_ago, most = _below(long_ago, count), (n * n - 1) / 3
            for s in range(n):
                improved = late[s] > early[s]
                sums[0, end - 1] += improved
                sums[1, end - 1] += (among_early[late[s]] - 0.5 - 0.5 * improved) / (n - 1)
                sums[2, end - 1] += (among_late[late[s]] - among_early[early[s]]) ** 2 / most
                sums[3, end - 1] += (among_late[late[s]] - among_long_ago[long_ago[s]]) ** 2 / most
    return sums


@compiled
def _ranks(values: Floats, depths: Ints, levels: Ints) -> Ints:
    """[session, checkpoint] The level at each value's place in the order. Equals share a place."""
    # A session holds each value for a run of checkpoints, so only the runs need sorting.
    held, where = np.empty(depths.sum()), np.empty((depths.sum(), 3), dtype=np.int64)
    runs = 0
    for s in range(len(values)):
        for c in range(depths[s]):
            if c == 0 or values[s, c] != values[s, c - 1]:
                held[runs], where[runs, 0], where[runs, 1] = values[s, c], s, c
                runs += 1
            where[runs - 1, 2] = c + 1
    ranks, place = np.zeros(values.shape, dtype=np.int64), 0
    for run in np.argsort(held[:runs]):
        s, start, stop = where[run, 0], where[run, 1], where[run, 2]
        for c in range(start, stop):
            ranks[s, c] = levels[place + (stop - start) // 2]
        place += stop - start
    return ranks


@compiled
def _below(ranks: Ints, count: int) -> Floats:
    """[rank] How many of `ranks` are lower, with half of those that are equal."""
    below, total = np.zeros(count), 0.0
    for rank in ranks:
        below[rank] += 1
    for rank in range(count):
        total += below[rank]
        below[rank] = total - below[rank] / 2
    return below
