"""The most that a split can gain over one session, from their games alone.

The advice adds up steps on one Elo scale. This assumes no scale, so it catches agents that have
none: those at a ceiling, and those that every long session carries past a milestone.
"""

import numpy as np
from scipy.special import gammaln, logit

from elosim.arrays import Floats, Ints
from elosim.rating.solver import ELO_PER_LOGIT
from elosim.rating.standings import Standings, ranks_of
from elosim.trajectories.panel import REACH, Panel

DOUBT = 1.5  # standard errors, in the split's favour


def most_gain(panel: Panel, each: Floats, sessions: Ints) -> Floats:
    """[split] Elo, for `sessions` of `each` budget. The first split is one session.

    If the best of k short sessions beats a long one with chance p, then by Jensen's inequality
    the best of K does with at most 1 - (1 - p)^(K / k). Budgets round in the split's favour.
    """
    long = max(int(np.searchsorted(panel.checkpoints, each[0] / REACH, "right")) - 1, 0)
    short, column = np.unique(np.searchsorted(panel.checkpoints, each * REACH), return_inverse=True)
    ranks, present = ranks_of(panel), ~np.isnan(panel.values)
    standings = Standings(ranks, present, panel.task, int(ranks.max()) + 1)
    ranks, task = ranks[present[:, long]], panel.task[present[:, long], None]
    columns, own = np.minimum(short, long), ranks[:, [long]]
    # All are [long session, short checkpoint], among the other sessions of its task.
    lower, same = standings.counts(own, task, columns)
    others = standings.sizes[task * present.shape[1] + columns] - 1
    below = np.array([lower + same - 1, lower - (ranks[:, columns] < own)])  # unbeaten; beaten

    k = np.clip(np.median(others, axis=0).astype(np.int64)[column], 1, sessions)
    others, below = others[:, column], below[..., column]
    used = others >= k
    logs = gammaln(np.arange(others.max() + k.max() + 1) + 1)
    ways = logs[below] - logs[np.maximum(below - k, 0)]
    every = logs[others] - logs[np.maximum(others - k, 0)]
    all_below = np.exp(np.where(used & (below >= k), ways - every, -np.inf))
    count = np.maximum(used.sum(axis=0), 1)
    # The chance to win, and to win or tie. Their mean is the expected score.
    seen = 1 - all_below.sum(axis=1) / count
    # One lucky short session wins many of these games, so they count for less as wins grow.
    chances = 1 - (1 - _wilson(seen, count / (1 + 4 * seen * k))) ** (sessions / k)
    chances[:, short[column] >= long] = 1
    chances[0] = np.minimum(chances[0], 1 - _at_ceiling(panel, long))
    return np.asarray(ELO_PER_LOGIT * logit(chances.mean(axis=0)))


def _at_ceiling(panel: Panel, checkpoint: int) -> float:
    """The share of sessions that have their task's top score there, and share it."""
    top = np.full(len(panel.tasks), -np.inf)
    np.maximum.at(top, panel.task, np.fmax.reduce(panel.values, axis=1, initial=-np.inf))
    values = panel.values[:, checkpoint]
    counts = np.bincount(panel.task, (values == top[panel.task]) & (values > -np.inf))
    return float(counts[counts > 1].sum() / (~np.isnan(values)).sum())


def _wilson(share: Floats, count: Floats) -> Floats:
    """The upper limit."""
    spare = DOUBT**2 / count
    margin = np.sqrt(spare * np.maximum(share * (1 - share), 0) + spare**2 / 4)
    return np.asarray(np.minimum((share + spare / 2 + margin) / (1 + spare), 1))
