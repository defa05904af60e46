"""How many of a task's sessions stand below a given value at a given checkpoint."""

import numpy as np

from elosim.arrays import Bools, Floats, Ints
from elosim.trajectories.panel import Panel


def ranks_of(panel: Panel) -> Ints:
    """[session, checkpoint] Whole numbers in the order of the values; NaN ranks above them all."""
    ranks = np.unique(panel.values, return_inverse=True)[1].reshape(panel.values.shape)
    return ranks.astype(np.int64)


class Standings:
    """The ranks [session, column] that are `present`, sorted once for many look-ups."""

    def __init__(self, ranks: Ints, present: Bools, task: Ints, above_all: int) -> None:
        self._columns, self._span = ranks.shape[1], above_all
        groups = task[:, None] * self._columns + np.arange(self._columns)
        self._keys = np.sort((groups * self._span + ranks)[present])
        self.sizes = np.bincount(groups[present], minlength=groups.max() + 1)  # [task x column]
        self._starts = np.cumsum(self.sizes) - self.sizes

    def below(self, ranks: Ints, task: Ints, column: Ints, tied: Floats | float) -> Floats:
        """How many rank lower, plus the share `tied` of those that rank the same."""
        lower, same = self.counts(ranks, task, column)
        return np.asarray(lower + tied * same)

    def counts(self, ranks: Ints, task: Ints, column: Ints) -> tuple[Ints, Ints]:
        """How many rank lower, and how many the same."""
        group = task * self._columns + column
        keys = group * self._span + ranks
        lower = np.searchsorted(self._keys, keys)
        same = np.searchsorted(self._keys, keys, side="right") - lower
        return lower - self._starts[group], same
